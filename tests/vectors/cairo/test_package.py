"""Scarb packages of tests. No Cairo is run here."""

import re
import tomllib

import pytest

import vectors
from ops.registry import OPERATORS
from vectors import BadInput, Case
from vectors.cairo import write_package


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
    assert f"#[should_panic(expected: ('Input tensors must be > 1',))]\nfn case_{ALONE.id}_" in source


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
        ("sequence.sequence_empty", "fp8x23wide", {}, "FP8x23WSequence::sequence_empty()"),
        ("ml.normalizer", "fp8x23", {"X": tensor("fp8x23"), "norm": "L1"}, "NormalizerTrait::predict(X, norm)"),
    ],
)
def test_calls(op, dtype, args, call, tmp_path):
    assert call in source_of(Case(op, dtype, args), tmp_path)


def test_a_model_is_put_together_from_its_fields(tmp_path):
    source = source_of(next(vectors.generate("tree_ensemble_classifier", dtype="fp32x32")), tmp_path)
    assert "ensemble(TreeEnsembleAttributes { nodes_falsenodeids, nodes_featureids, " in source
    assert "model = TreeEnsembleClassifier { ensemble, class_ids, " in source
    assert "result: (Span<u32>, MutMatrix<FP32x32>) = TreeEnsembleClassifierTrait::predict(model, X);" in source
    assert "result = (labels, as_tensor(result));" in source
    source = source_of(next(vectors.generate("svm_regressor", dtype="fp8x23")), tmp_path, function="mine::predict")
    assert "= mine::predict(ref model, X);" in source and "as_tensor" not in source


def test_every_operator_of_orion_has_tests(tmp_path):
    names = {name for name, operator in OPERATORS.items() if operator.trait.cairo and not name.startswith("sweep.")}
    patterns = sorted({f"{name.partition('.')[0]}.*" for name in names})
    cases = list(vectors.generate(*patterns, dtype=["fp16x16", "fp8x23wide", "cubit_f64", "cubit_f128"], count=1))
    written = write_package(cases, tmp_path)
    assert {case.op for case in cases} == names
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
    assert f"fn case_{TINY.id}_" in source and "evil" not in source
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
    others = [TINY, Case("ml.normalizer", "i8", {}), Case("nn.relu", "bool", {}), next(vectors.generate("onert.*"))]
    written = write_package([TINY, *others], tmp_path)
    assert (written.tests, sum(written.skipped.values())) == (1, 4)
    assert "Skipped 1: onert.* is another runtime's" in str(written)
    with pytest.raises(BadInput, match=r"no case to write a test for: .*normalizer has no implementation"):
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
