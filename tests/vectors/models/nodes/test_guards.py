"""With guards, inputs on which Orion's own operators panic give ONNX's result."""

import json

import numpy as np
import pytest

from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import In, build, node, one_node, onnx, onnxruntime_outputs, reals
from vectors.models import Model, explain

f32 = np.float32
FAR = f32([[-200, -50, -11.5, -6.5, 0, 6.5, 11.5, 50, 200], [-200] * 9])
SIGMOID = build([node("Sigmoid", "x", "y")], {"x": ["N", 1]})

NODES = {
    **{op: one_node(op, In(FAR)) for op in ("LogSoftmax", "Sigmoid", "Softmax", "Softplus", "Tanh")},
    "ReduceMean": one_node("ReduceMean", In(reals(400, low=190, high=200))),
    "Exp": one_node("Exp", In(np.minimum(FAR, 5))),
    "Sin": one_node("Sin", In(f32(np.linspace(-7, 7, 3000)))),
    "LayerNormalization": one_node("LayerNormalization", In(FAR), reals(9), reals(9, seed=1), epsilon=1e-12),
    "InstanceNormalization": one_node("InstanceNormalization", In(FAR[None]), reals(2), reals(2, seed=1)),
    "LSTM": one_node("LSTM", In(FAR[:, None, 6:] / 3), reals(1, 8, 3), reals(1, 8, 2), hidden_size=2),
}


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["fp8x23", "fp16x16", "fp32x32"])
@pytest.mark.parametrize("op", NODES)
def test_a_guard_removes_a_panic_whose_note_names_it(op, dtype):
    graph, feeds = NODES[op]
    plain, guarded = Model(graph, dtype), Model(graph, dtype, guard=True)
    if next(plain.run_all([feeds])).panic:
        assert any(note.endswith("; --guard avoids this") for note in plain.departures)
    else:
        assert dtype == "fp32x32"  # It has room for some of these inputs.
    np.testing.assert_allclose(guarded.run(feeds).to_float(), *onnxruntime_outputs(graph, feeds), 1e-4, 0.002)
    assert guarded.departures == []


def test_a_guard_keeps_an_epsilon_that_is_added_by_hand():
    nodes = [node("Add", "x, epsilon", "sum"), node("Sqrt", "sum", "root"), node("Div", "x, root", "y")]
    graph = build(nodes, {"x": [1]}, weights={"epsilon": f32(1e-5)})
    plain = Model(graph)
    assert next(plain.run_all([[0]])).panic.message == "Division by 0"
    assert "--guard" in plain.departures[0]
    assert Model(graph, guard=True).run([0]).to_float().tolist() == [0]


def test_every_type_of_a_report_has_the_guards():
    report = explain(Model(SIGMOID, guard=True), [[100]])
    assert report.headline == "fp16x16, rounding truncate, with --guard: 0 of 1 inputs panic"
    assert [figures.panics for figures in report.types] == [0] * 4


@pytest.mark.slow
def test_the_option_reaches_saved_cases_and_the_names_of_tests(tmp_path):
    onnx.save(SIGMOID, path := tmp_path / "m.onnx")
    (rows := tmp_path / "x.csv").write_text("100\n")
    fpvec("run", path, "--input", rows, "--guard", "--save", tmp_path / "run.json")
    assert [case["op"] for case in json.loads((tmp_path / "run.json").read_text())["cases"]] == [
        "tensor.clip",
        "nn.sigmoid",
    ]
    fpvec("cairo", path, "--input", rows, "--guard", "--out", tmp_path / "m")
    name = (tmp_path / "m/src/tests/inputs_1.cairo").read_text().partition("fn case_")[2].partition("(")[0]
    log = f"running 1 test\ntest m::tests::inputs_1::case_{name} ... ok\ntest result: ok. 1 passed; 0 failed\n"
    assert fpvec("compare", path, "--input", rows, "--guard", stdin=log).returncode == 0
    assert fpvec("compare", path, "--input", rows, stdin=log).returncode != 0


@pytest.mark.slow
@needs_public
@pytest.mark.parametrize("name", ["cnn", "lstm", "transformer", "transformer_torchscript"])
def test_a_pytorch_export_agrees_with_onnxruntime_within_its_reported_error(name):
    model = Model(PUBLIC / "pytorch" / f"{name}.onnx", guard=True)
    digits = np.loadtxt(PUBLIC / "pytorch" / "digits.csv", delimiter=",", skiprows=1)[:, :64]
    rows = digits.reshape(-1, *model.inputs[0].shape[1:])
    (expected,) = onnxruntime_outputs(onnx.load(PUBLIC / "pytorch" / f"{name}.onnx"), {model.inputs[0].name: f32(rows)})
    (figures,) = explain(model, rows, ()).types
    assert (figures.max_error < 0.02, model.departures) == (True, [])
    results = [result.unwrap().to_float() for result in model.run_all(rows)]
    np.testing.assert_allclose(results, expected, rtol=0, atol=figures.max_error + 1e-5)
