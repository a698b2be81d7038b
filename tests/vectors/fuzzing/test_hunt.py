"""What a hunt asks, catches and reports. The port is a function here, except where the command is tested."""

import json
import os
import shlex
import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

import vectors
from fixedpoint import FP16x16
from fixedpoint.formats import FP16X16
from tests.support import fpvec
from tests.vectors.checking.test_evidence import rem_with_two_faults, without_range_checks
from vectors import BadInput, Case
from vectors.faults import FAULTS
from vectors.fuzzing import fuzz
from vectors.fuzzing.port import PortFailure
from vectors.fuzzing.sweeps import inputs_of, outward

posix_only = pytest.mark.skipif(os.name != "posix", reason="a port is run by a POSIX shell")


@pytest.fixture
def hunt(monkeypatch):
    """`fuzz`, with a function from a case that has the right answer to the port's answer."""

    def run(answer, *ops, dtype="fp16x16", count=300, **options):
        port = SimpleNamespace(ask=answer, finish=lambda: None, errors=[])
        monkeypatch.setattr("vectors.fuzzing.hunt.Port", lambda *_: nullcontext(port))
        return fuzz(*ops, command="", dtype=dtype, count=count if ops else None, **options)

    return run


def asked(hunt, *ops, **options):
    cases = []
    report = hunt(lambda case: cases.append(case) or case.answer, *ops, **options)
    assert report.ok and report.total == len(cases)
    return cases


def wrong_where(condition, answer=None):
    return lambda case: (answer or {"panic": "planted"}) if condition(case.args) else case.answer


def test_cases_are_fresh_and_follow_from_the_seed(hunt):
    first, shorter, other = (
        [case.id for case in asked(hunt, "fp.mul", "fp.div", seed=seed, count=count)]
        for seed, count in ((1, 1000), (1, 600), (2, 1000))
    )
    assert len(first) == 1000 and len(set(first)) > 980
    assert first[:600] == shorter
    assert len(set(first[500:]) & set(other)) < 20
    assert {case.id for case in vectors.generate("fp.mul", "fp.div", dtype="fp16x16", seed=1)} <= set(first)


def test_every_operator_and_type_is_asked_however_short_the_time(hunt, short_pieces):
    cases = asked(hunt, "fp.mul", "fp.sign", "sweep.abs", dtype="fp16x16,fp32x32", count=None, seconds=1e-9)
    assert len({(case.op, case.dtype) for case in cases}) == len(cases) == 6


def test_an_operator_with_one_input_ends_the_hunt_early(hunt):
    assert len(asked(hunt, "fp.ONE", count=None, seconds=600)) == 1


@pytest.mark.parametrize("limit", [{"seconds": 0}, {"seconds": float("nan")}, {"count": -1}, {"timeout": 0}])
def test_a_limit_must_be_positive(limit):
    with pytest.raises(BadInput, match="above 0"):
        fuzz("fp.mul", command="cat", **limit)


def test_unsupported_cases_are_counted_and_fail(hunt):
    report = hunt(lambda case: case.answer if case.dtype == "fp16x16" else {"unsupported": "no"}, "fp.mul", dtype=None)
    assert not report.ok and report.passed and report.passed + report.unsupported == report.total
    assert len(report.unchecked) == 7 and "--dtype" in str(report)


def test_a_number_shrinks_to_the_boundary_of_the_fault(hunt):
    (catch,) = hunt(wrong_where(lambda args: int(args["a"]) <= -123_457), "fp.abs").catches
    assert (catch.case["args"], catch.case["ok"], catch.answer) == ({"a": "-123457"}, "123457", {"panic": "planted"})


def test_tensors_shrink_together(hunt):
    def is_wrong(args):
        return any(int(value) > 70_000 for value in args["other"]["data"])

    matrix = {"dtype": "fp16x16", "shape": [20, 20], "data": [str(200 * index) for index in range(400)]}
    large = Case("tensor.matmul", "fp16x16", {"self": matrix, "other": matrix})
    (catch,) = hunt(wrong_where(is_wrong), dtype=None, cases=[large]).catches
    assert [tensor["data"] for tensor in catch.case["args"].values()] == [["0"], ["70001"]]


def test_a_result_outside_its_type_is_a_mismatch(hunt):
    (catch,) = hunt(lambda case: {"ok": 1.5}, "fp.abs").catches
    assert "none that is valid" in str(catch) and catch.case["args"] == {"a": "0"}


def test_a_mismatch_is_explained_and_saved(hunt, tmp_path):
    report = hunt(FAULTS["FloorsProducts"].answer, "fp.mul", "fp.add")
    (catch,) = report.catches
    assert not report.ok and "FloorsProducts" in [suspect.name for suspect in catch.finding.suspects]
    for _ in range(2):  # the second run finds the same file
        report.save(tmp_path)
    (saved,) = vectors.load(tmp_path)
    assert vectors.check([saved]).ok and vectors.check_answer(saved, catch.answer)


def test_a_catch_outlives_a_failure_while_it_is_shrunk(hunt):
    answers = [{"panic": "planted"}]

    def answer(case):
        if not answers:
            raise PortFailure("died", case)
        return answers.pop()

    report = hunt(answer, dtype=None, cases=[Case("fp.abs", "fp16x16", {"a": "99"})])
    assert report.failure == "the port died"
    assert [(catch.case["args"]["a"], catch.answer) for catch in report.catches] == [
        ("99", {"panic": "planted"}),
        ("0", None),
    ]


def spoiling(*inputs):
    """A port whose sweeps of `abs` are right unless they have one of these inputs, whose result is 1 too large."""

    def answer(case):
        first, count, checksum = int(case.args["first"]), case.args["count"], int(case.ok)
        for raw in inputs:
            if (raw < 0) == case.args["first"].startswith("-") and 0 <= (offset := abs(raw) - abs(first)) < count:
                checksum += 2 * pow(1000003, count - 1 - offset, 2**61 - 1)
        return {"ok": str(checksum % (2**61 - 1))}

    return answer


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr("vectors.fuzzing.sweeps.PIECE", 256)


@pytest.mark.parametrize("inputs", [(0,), (255, 256), (256,), (-777, -778, -1000)])
def test_a_sweep_is_bisected_to_its_first_wrong_input(hunt, short_pieces, inputs):
    (catch,) = hunt(spoiling(*inputs), "sweep.abs").catches
    assert (catch.case["op"], catch.case["args"]) == ("fp.abs", {"a": str(inputs[0])})
    assert catch.answer == {"ok": str(abs(inputs[0]) + 1)}


def test_a_given_sweep_is_asked_whole_in_pieces(hunt, short_pieces):
    sweep = Case("sweep.abs", "fp16x16", {"first": "-5000", "count": 700})
    assert hunt(spoiling(-4999, -5700), dtype=None, cases=[sweep]).sweeps[0].inputs == 700
    assert hunt(spoiling(-5699), dtype=None, cases=[sweep]).catches[0].case["args"] == {"a": "-5699"}


def test_a_result_too_large_for_a_checksum_is_not_guessed(hunt, short_pieces):
    sweep = Case("sweep.abs", "fp64x64", {"first": str(2**70), "count": 9})
    (catch,) = hunt(spoiling(2**70 + 5), dtype=None, cases=[sweep]).catches
    assert (catch.case["op"], catch.case["args"]) == ("sweep.abs", {"first": str(2**70 + 5), "count": 1})


def test_a_wrong_checksum_is_not_blamed_on_an_input(hunt, short_pieces):
    (catch,) = hunt(wrong_where(lambda args: args["count"] > 1, {"ok": "5"}), "sweep.abs").catches
    assert catch.case["args"]["count"] == 2 and "the checksum is wrong" in catch.origin


def test_a_checksum_of_the_wrong_form_is_shown_as_it_is(hunt, short_pieces):
    (catch,) = hunt(lambda case: {"ok": int(case.ok)}, "sweep.abs").catches
    assert catch.case["op"] == "sweep.abs" and "in a string" in str(catch)


def test_a_fault_far_out_is_followed_to_where_it_sets_in(hunt, short_pieces):
    is_far = wrong_where(lambda args: abs(int(args["first"])) + args["count"] > 5_000_000, {"ok": "0"})
    (catch,) = hunt(is_far, "sweep.abs").catches
    assert abs(int(catch.case["args"]["a"])) == 5_000_000 and "sets in at" in catch.origin


def test_sweeps_end_once_they_have_had_every_input(short_pieces):
    small = replace(FP16X16, magnitude_bits=11)
    (suite,) = vectors.suites("sweep.abs", dtype=FP16X16)
    inputs = [inputs_of(sweep) for sweep in outward(replace(suite, dtype=small))]
    covered = {(sign, mag) for sign, start, count in inputs for mag in range(start, start + count)}
    assert covered == {(sign, mag) for sign in ("", "-") for mag in range(2048)}


def test_sweeps_tell_how_far_they_got(hunt, short_pieces):
    (swept,) = hunt(spoiling(), "sweep.abs", count=6).sweeps
    assert (swept.inputs, swept.positive, swept.negative) == (6 * 256, 3 * 256, 2 * 256)


def test_a_suspect_for_a_sweep_must_fit_other_inputs_too(hunt, short_pieces):
    def port(spoiled):
        def answer(sweep):
            checksum, (sign, start, count) = 0, inputs_of(sweep)
            for mag in range(start, start + count):
                case = Case("fp.floor", "fp16x16", {"a": f"{sign}{mag}"}).answered()
                result = "0" if case.args["a"] in spoiled else case.ok
                v = 0 if result is None else 2 * abs(int(result)) + result.startswith("-") + 1
                checksum = (checksum * 1000003 + v) % (2**61 - 1)
            return {"ok": str(checksum)}

        return answer

    alone, with_another = (hunt(port(inputs), "sweep.floor", count=4).catches for inputs in (["-0"], ["-0", "-1"]))
    assert [catch.case["args"]["a"] for catch in (*alone, *with_another)] == ["-0", "-1", "-0"]
    assert alone[0].finding.suspects and not with_another[1].finding.suspects


def test_a_port_of_a_users_function(hunt, tmp_path):
    def square(x: FP16x16) -> FP16x16:
        return x * x

    report = hunt(wrong_where(lambda args: 70_000 <= int(args["x"]) < 2**24), *vectors.functions.suites(square))
    report.save(tmp_path)
    (saved,) = vectors.load(tmp_path)
    assert (saved.op, saved.args, saved.ok) == ("own.square", {"x": "70000"}, str(70_000**2 >> 16))


def test_a_lost_negative_zero_does_not_hide_a_wrong_value(hunt):
    catches = hunt(rem_with_two_faults, "fp.rem").catches
    kinds = [catch.finding.kind for catch in catches]
    assert (kinds[0], kinds[-1], len(set(kinds))) == ("value", "sign of zero", len(kinds))
    for catch in catches:
        printed = json.loads(str(catch).partition("args: ")[2].splitlines()[0])
        pasted = Case("fp.rem", "fp16x16", printed).answered()
        assert vectors.check_answer(pasted, rem_with_two_faults(pasted)).difference == catch.finding.difference


def test_the_hunt_goes_on_after_a_lesser_mismatch(hunt):
    late = asked(hunt, "fp.mul", count=600)[-1]
    port = FAULTS["LosesNegativeZero"].answer
    report = hunt(lambda case: {"ok": "12345"} if case.id == late.id else port(case), "fp.mul", count=700)
    assert [catch.case["args"] for catch in report.catches][:-1] == [late.args]


def test_the_suspect_fits_every_operator_of_the_hunt(hunt):
    report = hunt(without_range_checks, "fp.asin_fast", "fp.add")
    assert {catch.case["op"] for catch in report.catches} == {"fp.asin_fast", "fp.add"}
    assert {suspect.name for catch in report.catches for suspect in catch.finding.suspects} == {"HasNoRangeChecks"}


def test_sweeps_that_are_not_asked_are_counted(hunt, short_pieces):
    sweep = Case("sweep.abs", "fp16x16", {"first": "0", "count": 1024})
    report = hunt(spoiling(300), dtype=None, cases=[sweep])
    assert (report.total, report.skipped) == (2, 2) and "2 further sweeps not asked" in str(report)


@pytest.mark.parametrize("option", [{"seconds": 5}, {"count": 5}, {"seed": 0}, {"dtype": "fp16x16"}])
def test_an_option_for_drawing_is_refused_where_nothing_is_drawn(option):
    with pytest.raises(BadInput, match=f"{next(iter(option))}: this is for drawing"):
        fuzz(command="cat", cases=[Case("fp.abs", "fp16x16", {"a": "1"})], **option)


def test_a_suite_takes_the_seed_and_must_be_of_the_type(hunt):
    suites = vectors.suites("fp.mul", dtype="fp16x16")
    assert asked(hunt, *suites, seed=3) == asked(hunt, "fp.mul", seed=3) != asked(hunt, *suites)
    with pytest.raises(BadInput, match="another type"):
        hunt(None, *suites, dtype="fp8x23")


@posix_only
@pytest.mark.slow
def test_given_cases_are_judged_by_the_function_and_not_by_their_file(tmp_path):
    source = "from fixedpoint import FP16x16\ndef fee(x: FP16x16) -> FP16x16:\n    return x / {}\n"
    for name in ("f.py", "old.py"):
        (tmp_path / name).write_text(source.format(2))
    fpvec("generate", "f.py:fee", "--out", "v", cwd=tmp_path)
    (tmp_path / "f.py").write_text(source.format(30))

    def mismatched(port):
        command = shlex.join([sys.executable, "-m", "vectors", "eval", f"{port}:fee"])
        run = fpvec("fuzz", "f.py:fee", "--cases", "v", "--count", 1, "--command", command, "--json", cwd=tmp_path)
        return json.loads(run.stdout)["mismatched"]

    assert mismatched("f.py") == 0
    assert mismatched("old.py") > 20
    stale = fpvec("eval", "old.py:fee", "v", cwd=tmp_path).stdout
    report = json.loads(fpvec("check", "f.py:fee", "v", "--answers", "-", "--json", stdin=stale, cwd=tmp_path).stdout)
    assert report["mismatched"] == report["disputed"] > 20


@posix_only
def test_the_twin_is_its_own_port(tmp_path):
    command = shlex.join([sys.executable, "-m", "vectors", "eval"])
    run = fpvec("fuzz", "fp.mul", "qlinear_concat", "--command", command, "--count", 50, "--json", cwd=tmp_path)
    report = json.loads(run.stdout)
    assert (run.returncode, run.stderr, [*tmp_path.iterdir()]) == (0, "", [])
    assert report["passed"] == report["total"] >= 50


@posix_only
def test_a_port_that_dies_ends_with_status_2_and_its_case_is_saved(tmp_path):
    run = fpvec("fuzz", "fp.mul", "--command", "read line; echo 'out of luck' >&2; exit 4", cwd=tmp_path)
    (saved,) = vectors.load(tmp_path / "fuzz-failures")
    assert run.returncode == 2 and "out of luck" in run.stdout
    assert (
        run.stderr
        == f"fpvec: the port ended with status 4 before its first answer, to fp.mul {saved.dtype} case {saved.id}\n"
    )
