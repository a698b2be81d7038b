"""With guards, inputs on which Orion's own operators panic give ONNX's result."""

import json

import numpy as np
import pytest

from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.onnx_models import In, build, node, one_node, onnx, onnxruntime_outputs, reals
from vectors.models import Model, cases_of, explain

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


def chain(*lines):
    """Each line is an output, an operator and its inputs."""
    nodes = [node(op, ",".join(inputs), output) for output, op, *inputs in map(str.split, lines)]
    return build(nodes, {"x": [2, 4]}, weights={"one": f32(1), "tiny": f32(1e-6), "last": np.int64([-1])})


WIDE_ROWS = f32([[0, 0, 0, 0], [-200, -15, 9, 200]])
SMALL_ROWS = f32([[0, 0, 0, 0], [1, 2, -3, 0.5]])
RMS = "square Mul x x", "mean ReduceMean square last", "sum Add mean tiny", "root Sqrt sum"
CHAINS = {
    "a sigmoid as scikit-learn writes it": (chain("e Exp x", "sum Add one e", "y Reciprocal sum"), WIDE_ROWS),
    "a sigmoid as a quotient": (chain("e Exp x", "sum Add e one", "y Div one sum"), WIDE_ROWS),
    "a softplus": (chain("e Exp x", "sum Add e one", "y Log sum"), WIDE_ROWS / 4),
    "the logarithm of a sigmoid": (chain("s Sigmoid x", "y Log s"), WIDE_ROWS / 25),
    "the logarithm of a softmax": (chain("s Softmax x", "y Log s"), WIDE_ROWS / 8),
    "an RMS norm": (chain(*RMS, "factor Reciprocal root", "y Mul x factor"), SMALL_ROWS),
    "an RMS norm by a quotient": (chain(*RMS, "factor Div one root", "y Mul factor x"), SMALL_ROWS),
    "a long vector": (chain("y ReduceL2 x last"), WIDE_ROWS * 1.5),
    "a short vector": (chain("n ReduceL2 x last", "c Max n tiny", "y Div x c"), f32([[0] * 4, [0, 3, 4, 0]]) / 1024),
}


@pytest.mark.parametrize("dtype", ["fp8x23", "fp16x16", "fp32x32"])
@pytest.mark.parametrize("name", CHAINS)
def test_a_guard_gives_a_result_that_fits_though_a_step_on_the_way_does_not(name, dtype):
    graph, x = CHAINS[name]
    model, (expected,) = Model(graph, dtype, guard=True), onnxruntime_outputs(graph, {"x": x})
    np.testing.assert_allclose(model.run(x).to_float(), expected, 1e-3, 0.003)
    assert model.departures == []


def test_a_replaced_chain_keeps_its_axis_and_the_values_that_others_read():
    graph = build([node("Softmax", "x", "s", axis=0), node("Log", "s", "y")], {"x": [2, 4]}, "y s")
    model = Model(graph, guard=True)
    for ours, theirs in zip(model.run(SMALL_ROWS), onnxruntime_outputs(graph, {"x": SMALL_ROWS}), strict=True):
        np.testing.assert_allclose(ours.to_float(), theirs, atol=0.002)
    assert explain(model, [SMALL_ROWS], ()).types[0].max_error < 0.002
    assert [case.op for case in cases_of(model, [SMALL_ROWS])].count("nn.softmax") == 1


@pytest.mark.parametrize("exponent", [0.25, 1.5, [0.5]])
def test_a_guard_takes_a_fractional_power_of_zero(exponent):
    graph, feeds = one_node("Pow", In(f32([0, 1 / 1024, 1, 30])), f32(exponent))
    result = Model(graph, "fp8x23", guard=True).run(feeds).to_float()
    np.testing.assert_allclose(result, *onnxruntime_outputs(graph, feeds), 1e-4, 1e-4)


def test_the_lost_squares_of_a_short_vector_have_a_note():
    model = Model(build([node("ReduceL2", "x", "y")], {"x": [2]}))
    model.run([0.003, 0.002])
    assert model.departures[0].endswith("few of its bits are left; --guard avoids this")


@pytest.mark.parametrize(
    ("op", "row"),
    [
        ("ArgMax", f32([-500, -300, -400])),
        ("ArgMax", np.int8([-128, -127, -128])),
        ("ArgMin", f32([500, 300, 400])),
        ("ReduceMax", f32([-500, -300, -400])),
        ("ReduceMin", f32([500, 300, 400])),
    ],
)
@pytest.mark.parametrize("dtype", ["fp8x23", "fp8x23wide"])
def test_a_search_beyond_orions_limit_is_refused_and_a_guard_makes_it(op, row, dtype):
    graph, feeds = one_node(op, In(row[None]), **({"axis": 1} if op.startswith("Arg") else {}))
    near = {"x0": row[None] // 4}
    far_result, near_result = Model(graph, dtype).run_all([feeds, near])
    assert "try --guard" in far_result.refused.problem
    assert near_result.ok.to_float().tolist() == onnxruntime_outputs(graph, near)[0].tolist()
    guarded = Model(graph, dtype, guard=True).run(feeds)
    assert guarded.to_float().tolist() == onnxruntime_outputs(graph, feeds)[0].tolist()


@pytest.mark.slow
def test_a_refused_search_is_counted_and_fails_the_run(tmp_path):
    onnx.save(build([node("ArgMin", "x", "y", axis=1)], {"x": ["N", 2]}), path := tmp_path / "m.onnx")
    run = fpvec("run", path, stdin="2,1\n50000,40000\n")
    assert (run.returncode, run.stdout.splitlines()[0]) == (2, "[1]")
    assert "refused: 1 of 2 inputs" in run.stderr


def test_a_search_among_probabilities_needs_no_guard():
    model = Model(chain("s Sigmoid x", "y ArgMax s"), guard=True)
    assert [case.op for case in cases_of(model, [SMALL_ROWS])] == ["tensor.clip", "nn.sigmoid", "tensor.argmax"]


def test_a_guard_keeps_a_steep_celu_from_overflowing():
    graph, feeds = one_node("Celu", In(f32([-300, 1])), alpha=0.5)
    assert Model(graph, "fp8x23", guard=True).run(feeds).to_float() == pytest.approx([-0.5, 1], abs=1e-5)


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
