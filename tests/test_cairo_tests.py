"""Scarb packages of tests, and the verdict on what a runner printed. No Cairo is run here."""

import json
import re
import tomllib

import pytest

import vectors
from fixedpoint.formats import PRIME
from ops.registry import OPERATORS
from tests.support import fpvec
from vectors import BadInput, Case
from vectors.cairo import compare, write_package


def tensor(dtype, *data):
    return {"dtype": dtype, "shape": [len(data)], "data": list(data)}


TINY = Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"})
JOINED = Case("tensor.concat", "i8", {"tensors": [tensor("i8", "-128"), tensor("i8", "5")], "axis": 0})
ALONE = Case("tensor.concat", "i8", {"tensors": [tensor("i8", "5")], "axis": 0})
CASES = [TINY, JOINED, ALONE]


def source_of(case, folder, **options):
    (module,) = write_package([case], folder, **options).modules
    return (folder / "src" / f"{module}.cairo").read_text()


def manifest_of(folder):
    return tomllib.loads((folder / "Scarb.toml").read_text())


def test_a_package_is_pinned_and_strict(tmp_path):
    written = write_package(CASES, tmp_path)
    assert (written.tests, written.modules) == (3, ["fp_mul_fp16x16_1", "tensor_concat_i8_1"])
    assert manifest_of(tmp_path)["dependencies"]["orion"]["tag"] == "v0.2.5"
    assert (tmp_path / ".tool-versions").read_text().endswith("\nscarb 2.6.4\n")
    assert re.findall(r"mod (\w+);", (tmp_path / "src" / "lib.cairo").read_text()) == written.modules
    source = (tmp_path / "src" / "tensor_concat_i8_1.cairo").read_text()
    assert "= I8Tensor::concat(tensors, axis);" in source
    assert "check(got, array![1, 2, 2, -128, 5]);" in source
    assert f"#[should_panic(expected: ('Input tensors must be > 1',))]\nfn case_{ALONE.id}() {{" in source


@pytest.mark.parametrize(
    ("op", "dtype", "args", "call"),
    [
        ("fp.exp", "fp8x23wide", {"a": "0"}, "FP8x23WImpl::exp(a)"),
        ("fp.ne", "fp16x16", {"a": "0", "b": "0"}, "FP16x16PartialEq::ne(@a, @b)"),
        ("fp.eq", "fp32x32", {"a": "0", "b": "0"}, "= PartialEq::eq(@a, @b)"),
        ("fp.try_into_u8", "fp64x64", {"a": "0"}, "FP64x64TryIntoU8::try_into(a)"),
        ("fp.widen", "fp16x16wide", {"a": "0"}, "FP16x16IntoFP16x16W::into(a)"),
        ("fp.into_felt252", "cubit_f128", {"a": "0"}, "let result: felt252 = Into::into(a)"),
        ("nn.relu", "i32", {"tensor": tensor("i32", "1")}, "I32NN::relu(@tensor)"),
        ("tensor.exp", "bool", {"self": tensor("bool", True)}, "BoolTensor::exp(@self_)"),
    ],
)
def test_calls(op, dtype, args, call, tmp_path):
    assert call in source_of(Case(op, dtype, args), tmp_path)


def test_every_operator_of_orion_has_tests(tmp_path):
    cases = list(vectors.generate("fp.*", "tensor.*", "nn.*", dtype=["fp16x16", "fp8x23wide", "cubit_f64"], count=1))
    written = write_package(cases, tmp_path)
    assert {case.op for case in cases} == {name for name in OPERATORS if name.startswith(("fp.", "tensor.", "nn."))}
    assert (written.tests, written.skipped) == (len(cases), {})
    assert manifest_of(tmp_path / "cubit")["dependencies"].keys() == {"cubit"}
    assert "cubit_f64" not in (tmp_path / "src" / "lib.cairo").read_text()


@pytest.mark.parametrize(
    ("panic", "attributes"),
    [
        ("Invalid dimension size", '#[should_panic(expected: "Invalid dimension size")]'),
        ("a" * 32, f'#[should_panic(expected: "{"a" * 32}")]'),
        ("Out of gas", "#[should_panic(expected: ('Out of gas',))]\n#[available_gas(100000000)]"),
        ("',))]\n\\", r"#[should_panic(expected: ('\x27,))]\x0a\x5c',))]"),
    ],
)
def test_panics(panic, attributes, tmp_path):
    assert attributes in source_of(TINY.with_answer({"panic": panic}), tmp_path)


def test_users_text_does_not_become_code(tmp_path):
    source = source_of(Case(TINY.op, TINY.dtype, TINY.args, id="x() {} evil", flags=["\nevil"]), tmp_path)
    assert f"fn case_{TINY.id}()" in source and "evil" not in source
    with pytest.raises(BadInput, match="expected a path"):
        write_package([TINY], tmp_path, function="a::b(); evil")


def test_modules_and_functions_stay_small(tmp_path):
    written = write_package(vectors.generate("fp.add", dtype="fp8x23", count=2001), tmp_path)
    assert written.modules == [f"fp_add_fp8x23_{number:02}" for number in range(1, 12)]
    numbers = [str(number) for number in range(5000)]
    source = source_of(Case("tensor.identity", "u32", {"self": tensor("u32", *numbers)}), tmp_path)
    assert re.findall(r"items\.append\((\d+)\)", source) == [*numbers, "1", "5000", "5000", *numbers]
    assert max(map(len, source.split("\nfn "))) < 25_000


def test_what_has_no_test_is_counted_with_its_reason(tmp_path):
    others = [TINY, Case("tensor.resize", "i8", {}), Case("nn.relu", "bool", {}), next(vectors.generate("onert.*"))]
    written = write_package([TINY, *others], tmp_path)
    assert (written.tests, sum(written.skipped.values())) == (1, 4)
    assert "Skipped 1: onert.* is another runtime's" in str(written)
    with pytest.raises(BadInput, match="no case to write a test for: Orion has"):
        write_package(others[1:], tmp_path)
    with pytest.raises(BadInput, match="has this id too"):
        write_package([TINY, TINY.with_answer({"ok": "0"})], tmp_path)


def test_a_function_of_ones_own(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "Scarb.toml").touch()
    source = source_of(TINY, tmp_path / "tests", function="mine::{op}_{dtype}", dependency=tmp_path / "mine")
    assert "= mine::mul_fp16x16(a, b);" in source and "FP16x16Mul" not in source
    assert manifest_of(tmp_path / "tests")["dependencies"]["mine"] == {"path": "../mine"}
    with pytest.raises(BadInput, match="several operators"):
        write_package(CASES, tmp_path / "tests", function="mine::mul")


def test_an_edited_file_stops_all_writing(tmp_path):
    write_package([TINY], tmp_path)
    write_package([JOINED], tmp_path)
    with (tmp_path / "Scarb.toml").open("a") as manifest:
        manifest.write("# mine\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(BadInput, match="--force"):
        write_package([*CASES, Case("fp.neg", "fp8x23", {"a": "1"})], tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert write_package(CASES, tmp_path, force=True).tests == 3


def log_of(verdicts, announced=None):
    """A log as cairo-test prints it. A verdict is "ok", "ignored" or the cause of a failure."""
    names = {f"tests::module::case_{getattr(case, 'id', case)}": verdict for case, verdict in verdicts.items()}
    failures = {name: cause for name, cause in names.items() if cause not in ("ok", "ignored")}
    lines = [f"running {announced or len(names)} tests"]
    lines += [f"test {name} ... {'fail' if name in failures else verdict}" for name, verdict in names.items()]
    return "\n".join([*lines, "failures:", *(f"   {name} - {cause}." for name, cause in failures.items())])


def mismatch(*felts):
    return f"Panicked with (0x6d69736d61746368 ('mismatch'), {', '.join(hex(felt % PRIME) for felt in felts)})"


@pytest.mark.parametrize(
    ("case", "output", "difference"),
    [
        (TINY, "Run completed successfully, returning [0, 1]", None),
        (TINY, "Run completed successfully, returning [0, 0]", "only the sign of zero"),
        (TINY, log_of({"mine": "ok"}) + "\n[0, 1]", None),
        (JOINED, "Program Output : [2] [-128 4]", "data[1], index [1]: expected 5"),
        (JOINED, "Error: Panicked with 0x61 ('a').", "expected a result, got the panic 'a'"),
        (ALONE, 'Error: Panicked with "Input tensors must be > 1".', None),
    ],
)
def test_one_run(case, output, difference):
    comparison = compare(case, output)
    assert comparison.ok == (difference is None)
    assert (difference or "1 passed, 0 failed") in str(comparison)


@pytest.mark.parametrize(
    ("case", "cause", "shown"),
    [
        (JOINED, mismatch(1, 2, 2, -127, 5), "expected -128 (-128), got -127"),
        (JOINED, mismatch(1, 2, 1, 5), "the result is malformed"),
        (JOINED, mismatch(1, 2, 2, -128, 5), "the twin's result, but the test expects another"),
        (JOINED, "Panicked with 0x6d69736d61746368 ('mismatch')", "it panicked with 'mismatch'"),
        (ALONE, "Panicked with 0x61 ('a')", "got the panic 'a'"),
        (ALONE, "expected panic but finished successfully", "The expected panic is 'Input tensors must be > 1'"),
    ],
)
def test_a_log_gives_the_failed_cases_with_their_inputs(case, cause, shown):
    comparison = compare(CASES, log_of({TINY: "ok", case: cause}))
    assert (comparison.ok, comparison.passed, comparison.failed, comparison.absent) == (False, 1, 1, 1)
    assert comparison.failures[0].args == case.args
    assert shown in str(comparison) and 'args.tensors: [{"dtype":"i8"' in str(comparison)


def test_a_log_passes_only_if_it_is_whole_and_right():
    assert compare(CASES, log_of({TINY: "ok", ALONE: "ignored"})).ok
    assert compare(CASES, f"[PASS] tests::mul_{TINY.id} (gas: ~1)").ok
    assert compare(CASES, log_of({TINY: "ok"}, announced=3)).unfinished == 2
    assert not compare(CASES, log_of({TINY: "ok"}, announced=3))
    assert not compare(CASES, log_of({TINY: "ok", "other": "Panicked with 0x1"}))
    assert not compare(TINY.with_answer({"ok": "0"}), log_of({TINY: "ok"}))
    capped = compare(CASES, log_of(dict.fromkeys(CASES, "Panicked with 0x1")), most=1)
    assert (capped.failed, len(capped.failures)) == (3, 1)


def test_printed_values_are_matched_by_the_ids_in_their_labels():
    comparison = compare(CASES, f"{JOINED.id}: [1, 2, 2, -128, 5]\ncase {TINY.id} = [0, 0]")
    assert (comparison.passed, [failure.id for failure in comparison.failures]) == (1, [TINY.id])


@pytest.mark.parametrize(
    ("cases", "output", "cause"),
    [
        ([], "[0, 1]", "there is no case"),
        (CASES, "[0, 1]", "give an --id"),
        ([TINY], log_of({JOINED: "ok"}), "none of the tests that ran"),
        (CASES, "Error: failed to compile: .", "the runner failed"),
    ],
)
def test_outputs_that_allow_no_verdict(cases, output, cause):
    with pytest.raises(BadInput, match=cause):
        compare(cases, output)


def test_the_commands(tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "a.jsonl").write_text("\n".join(json.dumps(case.to_json()) for case in CASES))
    assert json.loads(fpvec("cairo", "cases", "--out", "package", "--json", cwd=tmp_path).stdout)["tests"] == 3
    run = fpvec("compare", "cases", "--json", stdin=log_of({TINY: mismatch(0, 0), ALONE: "ok"}), cwd=tmp_path)
    assert (run.returncode, json.loads(run.stdout)["failures"][0]["args"]) == (1, TINY.args)
    assert fpvec("compare", "cases", "--id", TINY.id, stdin="[0, 1]", cwd=tmp_path).returncode == 0
    assert fpvec("compare", "cases", "--id", TINY.id, stdin="[0, 2]", cwd=tmp_path).returncode == 2
