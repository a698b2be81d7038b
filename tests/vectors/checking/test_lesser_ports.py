"""Ports that need less than all of Orion: ranges, one zero, and another compiler's words for a panic."""

import json
import pickle

import pytest

import vectors
from fixedpoint import FP16x16
from tests.support import fpvec
from tests.vectors.fuzzing.test_hunt import hunt  # noqa: F401
from vectors import BadInput, Case, functions


def within(op, dtype="fp16x16", **ranges):
    return vectors.suites(op, dtype=dtype)[0].within(ranges)


def with_one_zero(case):
    """The answer of a port that is exact, but for having no negative zero."""
    args = {name: "0" if raw == "-0" else raw for name, raw in case.args.items()}
    answer = Case(case.op, case.dtype, args).answered().answer
    return {"ok": "0"} if answer == {"ok": "-0"} else answer


def test_every_case_lies_in_the_ranges_and_reaches_their_corners():
    suite = within("fp.mul", a="-100:100", b="0.5:2")
    points = [(int(case.args["a"]), int(case.args["b"])) for case in suite]
    assert all(abs(a) <= 6553600 and 32768 <= b <= 131072 for a, b in points)
    assert {(a, b) for a in (-6553600, 6553600) for b in (32768, 131072)} < set(points)
    assert list(pickle.loads(pickle.dumps(suite))) == list(suite)


def test_the_edges_that_lie_in_a_range_stay():
    edges = {case.id for case in vectors.generate("fp.exp", dtype="fp16x16") if case.flags}
    assert edges < {case.id for case in within("fp.exp", a=":")}


def test_a_vector_takes_a_range_whole_or_by_component():
    cases = list(within("vec2.dot", "cubit_f64", **{"a": "1:2", "a.y": "5"}))
    assert {case.args["a"][1] for case in cases} == {str(5 << 32)}
    assert all(1 << 32 <= int(case.args["a"][0]) <= 2 << 32 for case in cases)


def test_an_integer_takes_the_part_of_a_range_that_it_holds():
    assert {case.args["a"] for case in within("fp.from_u8", "cubit_f64", a="-100:2.5")} == {"0", "1", "2"}


def test_an_operator_of_tensors_takes_no_range():
    with pytest.raises(BadInput, match=r"not for tensor\.add"):
        within("tensor.add", self="0:1")


def halved(a: FP16x16) -> FP16x16:
    return a / 2


def test_a_mismatch_is_not_shrunk_out_of_its_range(hunt):  # noqa: F811
    for suite in (within("fp.neg", a="3:9"), *functions.suites(halved, {"a": "3:9"})):
        report = hunt(lambda case: {"ok": "7"}, suite)
        assert [catch.case["args"] for catch in report.catches] == [{"a": str(3 << 16)}]


@pytest.mark.parametrize("op", ["fp.mul", "fp.lt", "fp.sqrt"])
def test_a_port_with_one_zero_passes_only_on_request(hunt, op):  # noqa: F811
    cases = [case.with_answer(with_one_zero(case)) for case in vectors.generate(op, dtype="fp16x16")]
    strict, lenient = vectors.check(cases), vectors.check(cases, equal_zeros=True)
    assert lenient.ok and lenient.total == len(cases) and lenient.equal_zeros == strict.mismatched > 0
    assert str(lenient).endswith(f"0 unsupported, {strict.mismatched} equal but for the sign of zero")
    report = hunt(with_one_zero, op, equal_zeros=True)
    assert report.ok and report.equal_zeros == report.total - report.passed > 0


def test_equal_zeros_hide_no_wrong_value():
    def tensor(*data):
        return {"dtype": "fp16x16", "shape": [2], "data": list(data)}

    case = Case("tensor.neg", "fp16x16", {"self": tensor("-0", "5")}, {"ok": tensor("0", "5")})
    wrong_panic = Case("fp.div", "fp16x16", {"a": "1", "b": "-0"}, {"ok": "0"})
    assert vectors.check([case, wrong_panic], equal_zeros=True).mismatched == 2


def test_equal_zeros_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.json").write_text('{"op":"fp.mul","dtype":"fp16x16","args":{"a":"-1","b":"1"},"ok":"0"}')
    done = fpvec("check", "c.json", "--equal-zeros", "--json", "--junit", "j.xml")
    assert done.returncode == 0 and json.loads(done.stdout)["equal_zeros"] == 1
    assert 'tests="1" failures="0" errors="0"' in (tmp_path / "j.xml").read_text()


@pytest.mark.parametrize(
    ("case", "text", "agrees"),
    [
        (Case("fp.from_i8", "cubit_f64", {"a": "-128"}), "i8_neg Underflow", True),
        (Case("fp.from_i8", "cubit_f64", {"a": "-128"}), "i16_neg Underflow", False),
        (Case("fp.new_unscaled", "cubit_f128", {"mag": str(2**127), "sign": False}), "i128_mul Overflow", False),
    ],
)
def test_either_compilers_text_agrees(case, text, agrees):
    assert vectors.check([case.with_answer({"panic": text})]).ok is agrees
