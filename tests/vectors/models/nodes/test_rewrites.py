"""Whole models with rewritten nodes and with sequences."""

import numpy as np
import pytest

from fixedpoint import Unsupported
from tests.support import fpvec
from tests.vectors.models.nodes.test_nodes import assert_agrees, ints
from tests.vectors.models.onnx_models import build, node, onnx, reals
from tests.vectors.models.random_nodes import GENERATORS, random_trial
from vectors.models import Model, UnsupportedNodes, cases_of, explain

f32 = np.float32


def pooled_cnn():
    """As PyTorch exports Conv2d, ReLU, MaxPool2d, BatchNorm2d, Dropout, AvgPool2d and Linear."""
    nodes = [
        node("Conv", "x, w, b", "conv", pads=[1] * 4),
        node("Relu", "conv", "relu"),
        node("MaxPool", "relu", "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("BatchNormalization", "pool, b, b, b, variance", "norm"),
        node("Dropout", "norm", "kept"),
        node("Pad", "kept, pads", "padded"),
        node("AveragePool", "padded", "mean", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "mean", "flat"),
        node("Gemm", "flat, dense", "y", transB=1),
    ]
    weights = {"w": reals(2, 1, 3, 3) / 4, "b": reals(2), "variance": f32([2, 3]), "dense": reals(3, 8)}
    return build(nodes, {"x": ["N", 1, 8, 8]}, weights=weights | {"pads": np.zeros(8, np.int64)})


def test_a_pooled_cnn_runs_and_says_what_was_rewritten():
    model, _, _ = assert_agrees(pooled_cnn(), {"x": reals(1, 1, 8, 8)})
    assert model.departures == []
    assert model.rewrites == [
        "MaxPool 'pool' is rewritten with Orion's gather, max",
        "BatchNormalization 'norm' is rewritten with Orion's mul, add",
        "Dropout 'kept' is rewritten away, since it changes nothing",
        "Pad 'padded' is rewritten away, since it changes nothing",
        "AveragePool 'mean' is rewritten with Orion's gather, reduce_sum, div",
    ]


@pytest.mark.slow
def test_the_command_names_the_rewritten_nodes(tmp_path):
    onnx.save(pooled_cnn(), tmp_path / "cnn.onnx")
    np.save(tmp_path / "x.npy", reals(3, 1, 8, 8))
    run = fpvec("run", tmp_path / "cnn.onnx", "--input", tmp_path / "x.npy")
    assert (run.returncode, len(run.stdout.splitlines())) == (0, 3)
    assert "note: MaxPool 'pool' is rewritten" in run.stderr


def test_a_report_measures_every_node_of_a_pooled_cnn():
    report = explain(Model(pooled_cnn()), list(reals(3, 1, 8, 8)), types=())
    assert all(0 <= figures.max_error < 0.002 for figures in report.layers)


@pytest.mark.slow
@pytest.mark.parametrize("op", GENERATORS)
def test_random_inputs_together_give_what_each_gives_alone(op):
    def answers(given):
        return [result.refused.problem if result.refused else (result.to_json(), str(result)) for result in given]

    for seed in range(25):
        trial = random_trial(op, seed)
        try:
            model = Model(trial.graph, trial.dtype)
        except Unsupported:
            continue
        inputs = [random_trial(op, seed, attempt).feeds for attempt in range(3)]
        choices = [inputs]
        if all(np.ndim(array) > 1 and len(array) == 1 for array in trial.feeds.values()):
            choices.append([{name: array[0] for name, array in feeds.items()} for feeds in inputs])
        for chosen in choices:
            alone = [result for given in chosen for result in model.run_all([given])]
            assert answers(model.run_all(chosen)) == answers(alone), trial


def test_an_int32_bias_is_dequantized_beforehand():
    """Its scale is far below the last bit of FP16x16."""
    nodes = [node("DequantizeLinear", "q, scale", "bias", axis=0), node("Gemm", "x, w, bias", "y")]
    weights = {"q": np.int32([1_000_000, -3_000_000]), "scale": f32([1e-6, 2e-7]), "w": reals(3, 2)}
    model, _, _ = assert_agrees(build(nodes, {"x": [1, 3]}, weights=weights), {"x": reals(1, 3)})
    assert model.rewrites == ["DequantizeLinear 'bias' is rewritten as a constant"]
    assert explain(model, [reals(1, 3)], types=()).types[0].max_error < 1e-4


def test_batch_normalization_keeps_a_small_variance_and_a_large_mean():
    weights = {"one": f32([1, 1]), "mean": f32([0, 9000]), "variance": f32([1e-6, 7])}
    graph = build([node("BatchNormalization", "x, one, one, mean, variance", "y")], {"x": [1, 2]}, weights=weights)
    assert_agrees(graph, {"x": f32([[1 / 64, 9001]])})


@pytest.mark.parametrize("op", ["Elu", "ReduceLogSumExp"])
def test_a_rewrite_keeps_exp_within_its_range(op):
    assert_agrees(build([node(op, "x", "y")], {"x": [4]}), {"x": f32([-1000, -12, 999, 1000])})


def test_a_comparison_is_cast_and_counted():
    nodes = [
        node("Less", "x, zero", "below"),
        node("Not", "below", "above"),
        node("Cast", "above", "ones", to=onnx.TensorProto.INT64),
        node("ReduceSum", "ones", "count"),
        node("Cast", "count", "y", to=onnx.TensorProto.FLOAT),
    ]
    assert_agrees(build(nodes, {"x": [2, 3]}, weights={"zero": f32(0)}), {"x": reals(2, 3)})


def test_a_matmul_of_int8_is_orions():
    graph = build([node("MatMul", "x, w", "y")], {"x": (np.int8, [1, 2])}, weights={"w": np.int8([[2], [-3]])})
    assert list(Model(graph).run([[5, 1]]).data) == [7]


def sequence_model(position=None):
    nodes = [
        node("SequenceEmpty", "", "none"),
        node("SequenceInsert", "none, x", "one"),
        node("Neg", "x", "negated"),
        node("SequenceInsert", "one, negated", "two"),
        node("SequenceInsert", "two, k, zero", "three"),
        node("SequenceErase", "three, zero", "rest"),
        node("SequenceLength", "rest", "count"),
        node("SequenceAt", "rest, at", "picked"),
        node("SequenceConstruct", "picked, x", "pair"),
        node("ConcatFromSequence", "pair", "joined", axis=-1, new_axis=1),
        node("Relu", "joined", "y"),
    ]
    weights = {"k": reals(3), "zero": np.int64(0)} | ({} if position is None else {"at": np.int64(position)})
    inputs = {"x": [2]} | ({"at": (np.int64, [])} if position is None else {})
    return build(nodes, inputs, "y count three", weights)


@pytest.mark.parametrize("position", [None, -1])
def test_a_sequence_is_built_up_and_read(position):
    feeds = {"x": reals(2)} | ({"at": np.array(1)} if position is None else {})
    model, _, _ = assert_agrees(sequence_model(position), feeds)
    calls = {saved.op for saved in cases_of(model, [feeds])}
    assert calls >= {f"sequence.sequence_{name}" for name in ("at", "construct", "erase", "insert")}
    assert explain(model, [feeds], types=()).types[0].max_error == 0


def test_a_position_outside_a_sequence_is_refused_or_panics():
    with pytest.raises(UnsupportedNodes, match="a sequence of 2 has no position 2"):
        Model(sequence_model(2))
    (result,) = Model(sequence_model()).run_all([{"x": reals(2), "at": np.array(2)}])
    assert result.panic.message == "Position out of bounds"


def test_a_sequence_is_not_a_tensor():
    nodes = [node("SplitToSequence", "x", "parts", axis=1), node("Relu", "parts", "y")]
    with pytest.raises(UnsupportedNodes, match="'parts' is not a tensor"):
        Model(build(nodes, {"x": [1, 2]}))


@pytest.mark.parametrize(
    ("nodes", "mixes"),
    [
        ([node("RNN", "x, w, w", "y", hidden_size=2)], True),
        ([node("RNN", "x, w, w", "y", hidden_size=2, layout=1)], False),
        ([node("Pad", "x, shift", "y")], True),
        ([node("Pad", "x, border", "y")], False),
        ([node("MaxPool", "x", "y", kernel_shape=[2])], False),
    ],
)
def test_rows_are_one_input_where_a_rewritten_node_works_along_them(nodes, mixes):
    weights = {"w": reals(1, 2, 2), "shift": ints(1, 0, 0, -1, 0, 0), "border": ints(0, 1, 1, 0, 1, 1)}
    (port,) = Model(build(nodes, {"x": ["N", 1, 2]}, weights=weights)).inputs
    assert port.has_separate_rows((1, 2)) != mixes
