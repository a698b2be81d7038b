"""A model as a Scarb package, its encoded input, and the verdict on its output."""

import gzip
import json
import re

import numpy as np
import pytest

from ops import Tensor
from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import build, node, onnx, reals
from vectors import BadInput, cairo
from vectors.models import Model, cases_of, compare_output, encode_input, read_weights, write_program

WEIGHTS = {"w": np.array([[1, 0.5], [-2, 0.25]], np.float32), "b": np.array([0.5, -1], np.float32)}
NODES = [node("MatMul", "x, w", "dense"), node("Add", "dense, b", "sum"), node("Sigmoid", "sum", "y")]
GRAPH = build(NODES, {"x": [None, 2]}, weights=WEIGHTS)
FINE, OTHER, PANICS = [0.5, 1], [1, 0], [20, 0]


def source(folder, name="lib"):
    return (folder / "src" / f"{name}.cairo").read_text()


def log_of(folder, failures=None):
    """What cairo-test prints for the package, with the panics of those tests that are to fail, by their number."""
    names = [f"m::tests::inputs_1::{name}" for name in re.findall(r"fn (case_\w+)", source(folder, "tests/inputs_1"))]
    failed = {names[number]: panic for number, panic in (failures or {}).items()}
    lines = [f"running {len(names)} tests", *(f"test {n} ... {'fail' if n in failed else 'ok'}" for n in names)]
    lines += ["failures:"] * bool(failed) + [f"   {name} - Panicked with {panic}." for name, panic in failed.items()]
    counts = f"{len(names) - len(failed)} passed; {len(failed)} failed; 0 ignored"
    return "\n".join([*lines, f"test result: {'FAILED' if failed else 'ok'}. {counts}"])


def test_main_makes_the_twins_calls_on_the_twins_weights(tmp_path):
    model = Model(GRAPH)
    assert write_program(model, tmp_path).tests == 0
    main = source(tmp_path)
    assert "let dense = FP16x16Tensor::matmul(@x, @weights::w::tensor());" in main
    assert "mod tests" not in main
    calls = [f"{trait.lower()}.{name}" for trait, name in re.findall(r"= FP16x16(\w+)::(\w+)\(", main)]
    assert calls == [case.op for case in cases_of(model, [FINE])]
    for name, array in WEIGHTS.items():
        assert read_weights(tmp_path / "src/weights" / f"{name}.cairo") == Tensor.from_float(array, "fp16x16")


def test_each_input_has_a_test_of_its_result_or_its_panic(tmp_path):
    model = Model(GRAPH)
    written = write_program(model, tmp_path, [FINE, PANICS, FINE])
    assert (written.tests, written.panics, written.skipped) == (2, 1, {"the input is a repeat": 1})
    tests = source(tmp_path, "tests/inputs_1")
    assert f"check(got, array!{cairo.to_felts(model.run(FINE))});" in tests
    assert "#[should_panic(expected: ('u32_mul Overflow',))]" in tests


def test_a_test_log_passes_only_for_this_model_and_all_of_its_inputs(tmp_path):
    model, inputs = Model(GRAPH), [FINE, OTHER, PANICS]
    write_program(model, tmp_path, inputs)
    assert str(compare_output(model, inputs, log_of(tmp_path))) == "3 passed, 0 failed"
    assert not compare_output(model, [*inputs, [3, 3]], log_of(tmp_path))
    retrained = Model(build(NODES, {"x": [None, 2]}, weights=WEIGHTS | {"b": WEIGHTS["b"] / 2}))
    report = compare_output(retrained, inputs, log_of(tmp_path), partial=True)
    assert (report.ok, report.passed, report.outdated) == (False, 1, 2)
    with pytest.raises(BadInput, match="give the model and options"):
        compare_output(Model(GRAPH, "fp32x32"), inputs, log_of(tmp_path))
    wrong = "(0x6d69736d61746368 ('mismatch'), 0x1, 0x2, 0x2, 0x7, 0x0, 0x7, 0x0)"
    report = compare_output(model, inputs, log_of(tmp_path, {1: wrong}))
    assert (report.passed, report.failed, report.failures[0].finding.place) == (2, 1, "input 2")


def test_one_run_is_judged_bit_for_bit():
    model = Model(GRAPH)
    felts = cairo.to_felts(model.run(FINE))
    assert compare_output(model, [FINE], f"result: {felts}\nRun completed successfully, returning [9, 10, 20, 24]")
    assert "distance 1 raw" in str(compare_output(model, [FINE], f"result: {[*felts[:-2], felts[-2] + 1, 0]}"))
    assert compare_output(model, [PANICS], f"Run panicked with [{int.from_bytes(b'u32_mul Overflow')}, ].")
    assert "in nn.sigmoid" in str(compare_output(model, [PANICS], f"result: {felts}"))
    with pytest.raises(BadInput, match="give --row"):
        compare_output(model, [FINE, OTHER], f"result: {felts}")


def test_an_input_is_encoded_in_the_shape_that_main_needs():
    assert encode_input(Model(GRAPH), [1, -3], "cairo1-run") == "[2] [65536 0 196608 1]"
    needs_batch = Model(build([node("Transpose", "x", "y")], {"x": [1, 2]}))
    assert encode_input(needs_batch, [1, -3], "cairo1-run") == "[1 2] [65536 0 196608 1]"
    with pytest.raises(BadInput, match="input 1"):
        encode_input(needs_batch, [1e9, 0], "cairo1-run")


def test_many_outputs_are_nested_or_listed_since_cairo_has_no_long_tuples(tmp_path):
    nodes = [node("Split", "x", "a b c d e", axis=1, num_outputs=5), node("ArgMax", "x", "f")]
    write_program(Model(build(nodes, {"x": [1, 5]}, "a b c d e")), tmp_path)
    assert "-> Array<Tensor<FP16x16>>" in source(tmp_path)
    assert "let _f = " in source(tmp_path)
    model = Model(build(nodes, {"x": [1, 5]}, "a b c d e f"))
    write_program(model, tmp_path)
    assert "(a, b, c, (d, e, f))" in source(tmp_path)
    assert compare_output(model, [reals(1, 5)], f"result: {cairo.to_felts(tuple(model.run(reals(1, 5))))}")


def test_a_models_names_never_become_code(tmp_path):
    name, weight = "fn\n}panic!(é)", "../lib"
    nodes = [
        onnx.helper.make_node("Add", ["tensor", weight], [name], name),
        onnx.helper.make_node("Neg", [name], ["y"]),
    ]
    write_program(Model(build(nodes, {"tensor": [2]}, weights={weight: reals(2)})), tmp_path)
    assert source(tmp_path).isascii()
    assert all(line.strip().startswith("//") for line in source(tmp_path).splitlines() if "panic!" in line)
    assert "main(input_tensor: " in source(tmp_path)
    assert source(tmp_path, "weights").endswith("pub mod weight_lib;\n")


@pytest.mark.parametrize("folder", ["assert", "fn", "core", "orion", "aux", "u32", "result", "alexandria_sorting", "7"])
def test_a_package_takes_no_name_that_scarb_forbids_or_that_hides_another(tmp_path, folder):
    write_program(Model(GRAPH), tmp_path / folder)
    assert f'name = "model_{folder}"' in (tmp_path / folder / "Scarb.toml").read_text()


def test_a_huge_model_is_refused_before_any_input_runs(tmp_path):
    weights = {"w": np.zeros((2, 1_000_001), np.float32)}
    model = Model(build([node("MatMul", "x, w", "y")], {"x": [None, 2]}, weights=weights))
    with pytest.raises(BadInput, match="2,000,002 numbers, and at most 2,000,000"):
        write_program(model, tmp_path, [[1e9, 0]])
    assert not any(tmp_path.iterdir())


def test_too_many_inputs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("vectors.cairo.write.tests._PROGRAM_TESTS", 2)
    with pytest.raises(BadInput, match="input 3: this input is past the limit of 2 tests"):
        write_program(Model(GRAPH), tmp_path, [FINE, OTHER, PANICS])
    assert not any(tmp_path.iterdir())


def test_open_shapes_come_from_the_inputs_and_must_agree(tmp_path):
    model = Model(build([node("Neg", "x", "y")], {"x": [None, None]}))
    with pytest.raises(BadInput, match="give an --input"):
        write_program(model, tmp_path)
    with pytest.raises(BadInput, match="one main is for one shape"):
        write_program(model, tmp_path, [reals(1, 2), reals(1, 3)])
    assert not any(tmp_path.iterdir())


def test_writing_again_removes_what_is_stale_and_keeps_what_was_edited(tmp_path):
    write_program(Model(GRAPH), tmp_path, [FINE])
    write_program(plain := Model(build([node("Neg", "x", "y")], {"x": [2]})), tmp_path)
    assert {path.stem for path in tmp_path.rglob("*.cairo")} == {"lib", "helpers", "weights"}
    (tmp_path / "src/lib.cairo").write_text(source(tmp_path) + "// mine\n")
    with pytest.raises(BadInput, match="--force"):
        write_program(plain, tmp_path)


@needs_public
def test_the_recorded_answers_of_a_real_program_pass():
    model = Model(PUBLIC / "tic_tac_toe/model.onnx", rounding="nearest")
    for line in gzip.decompress((PUBLIC / "tic_tac_toe/runs.jsonl.gz").read_bytes()).splitlines()[:5]:
        run = json.loads(line)
        given, result = (
            Tensor(
                run[key]["shape"], [model.dtype.number(abs(int(t)), t[0] == "-") for t in run[key]["data"]], "fp16x16"
            )
            for key in ("input", "ok")
        )
        assert compare_output(model, [given], f"result: {cairo.to_felts(result)}")


@pytest.mark.slow
def test_the_commands(tmp_path):
    onnx.save(GRAPH, tmp_path / "m.onnx")
    (tmp_path / "x.csv").write_text("a,b\n0.5,1\n20,0\n")

    def run(command, *arguments, stdin=""):
        return fpvec(command, "m.onnx", "--input", "x.csv", *arguments, cwd=tmp_path, stdin=stdin)

    written = run("cairo", "--out", "My Model")
    assert written.stdout.startswith("Wrote a main of 3 calls, its weights and 2 tests (1 of a panic) to My Model\n")
    assert 'name = "my_model"' in (tmp_path / "My Model/Scarb.toml").read_text()
    assert run("encode", "--runner", "cairo1-run", "--row", 2).stdout == "[2] [1310720 0 0 0]"
    assert "give --row" in run("encode", "--runner", "cairo1-run").stderr
    assert run("compare", stdin=log_of(tmp_path / "My Model")).returncode == 0
