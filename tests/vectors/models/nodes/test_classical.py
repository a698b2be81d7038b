"""Linear models, SVMs and trees: Orion's recordings, labels, chosen outputs, and many inputs at once."""

import gzip
import json

import numpy as np
import pytest

from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.classical_notes import EXAMPLES, regressor, stump, svc, trial
from tests.vectors.models.onnx_models import build, node, onnx, onnxruntime_outputs, reals
from vectors import BadInput, load
from vectors.models import Model, UnsupportedNodes, explain, read_inputs, save_cases
from vectors.models.run.batch import Batch

ML = "ai.onnx.ml."
ROWS = [[1.0, 0.0], [0.0, 1.0]]


def classifier(*after, outputs="label scores", weights=None, **labels):
    """The label is that of the greater feature."""
    line = node(ML + "LinearClassifier", "x", "label scores", coefficients=[1.0, 0.0, 0.0, 1.0], **labels)
    return build([line, *after], {"x": ["N", 2]}, outputs, weights)


def lines(model, rows=ROWS):
    return [str(result) for result in model.run_all(rows)]


@needs_public
@pytest.mark.parametrize(
    "name", ["boosted_diabetes", "forest_wine", "linear_diabetes", "logistic_wine", "svc_iris", "xgboost_breast_cancer"]
)
def test_every_recorded_row(name):
    folder = PUBLIC / "classical" / name
    runs = [json.loads(line) for line in gzip.decompress((folder / "runs.jsonl.gz").read_bytes()).splitlines()]
    assert runs
    for dtype in {run["dtype"] for run in runs}:
        model = Model(folder / "model.onnx", dtype, literal=True)
        answers = [result.to_json() for result in model.run_all(read_inputs(model.inputs, folder / "inputs.csv"))]
        for run in (run for run in runs if run["dtype"] == dtype):
            answer = answers[run["row"]]
            tensors = [answer["ok"]] if isinstance(answer.get("ok"), dict) else answer.get("ok", [])
            assert [tensor["data"] for tensor in tensors] == run.get("outputs", [])
            assert answer.get("panic") == run.get("panic")


@needs_public
def test_an_svc_of_three_classes_gives_onnxs_labels():
    folder = PUBLIC / "classical" / "svc_iris"
    model, graph = Model(folder / "model.onnx"), onnx.load(folder / "model.onnx")
    x = np.float32([sample.parts[0][0] for sample in read_inputs(model.inputs, folder / "inputs.csv")])
    labels, scores = onnxruntime_outputs(graph, {graph.graph.input[0].name: x})
    got = model.run(x)
    assert (got[0].tolist(), model.departures) == (labels.tolist(), [])
    assert np.abs(got[1].to_float() - scores).max() < 0.002


def binary(x, **changes):
    return trial("TreeEnsembleClassifier", x, **stump("class") | {"classlabels_int64s": [4, 5]} | changes)


MARGINS = {"class_weights": None, "class_weights_as_tensor": onnx.numpy_helper.from_array(np.float32([-0.2, 0.3]))}
TWO_TARGETS = {"n_targets": 2, "target_ids": [0, 1], "base_values": [0.5, 0.0]}
REPAIRED = {note.text: example for note, example in EXAMPLES.items()} | {
    "a negative margin": binary(0, **MARGINS),
    "a margin below a half": binary(1, **MARGINS),
    "one of three classes": binary(1, class_ids=[1, 1], classlabels_int64s=[4, 5, 6]),
    "a tiny threshold above zero": regressor(
        0, nodes_values=[1e-35, 0.0, 0.0], nodes_modes=["BRANCH_LT", "LEAF", "LEAF"]
    ),
    **{
        f"{name} of no weight in {dtype}": regressor(0, dtype, **TWO_TARGETS, aggregate_function=name)
        for name in ("MIN", "MAX")
        for dtype in ("fp8x23", "fp16x16", "fp64x64")
    },
    "probit above a half": regressor(1, target_weights=[0.25, 0.9], post_transform="PROBIT"),
    "a row that has no positive number": trial("Normalizer", [-4, 0], norm="MAX"),
}
LINES = {"coefficients": [1.0, 0.0, 1.01], "intercepts": [0.0] * 3, "classlabels_ints": [0, 1, 2]}
TRANSFORMS = "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"
FAR_FROM_ZERO = {
    "binary trees": binary(0, class_weights=[-40.0, 1.0], post_transform="LOGISTIC"),
    "regressor": regressor(0, **TWO_TARGETS, target_weights=[40.0, 1.0], post_transform="LOGISTIC"),
    "RBF": svc(200, [0, 1], [2.0, -1.0], kernel_type="RBF", rho=[0.5]),
    "sigmoid kernel": svc(-200, [0, 1], [2.0, -1.0], kernel_type="SIGMOID"),
    "probabilities": svc(9, [0, 1], [2.0, -1.0], prob_a=[-3.0], prob_b=[0.0]),
    **{name: trial("LinearClassifier", 90, **LINES, post_transform=name) for name in TRANSFORMS},
}


def check_beside_onnxruntime(example, dtype, **options):
    model = Model(example.graph, dtype, **options)
    for got, true in zip(
        model.run_outputs(example.feeds), onnxruntime_outputs(example.graph, example.feeds), strict=True
    ):
        assert got.shape == true.shape
        assert np.abs(got.to_float() - true).max() < 0.003


@pytest.mark.parametrize("name", REPAIRED, ids=lambda name: name[:40])
def test_a_repair_gives_onnxruntimes_result(name):
    check_beside_onnxruntime(REPAIRED[name], REPAIRED[name].dtype, guard="run away" in name)


@pytest.mark.parametrize("dtype", ["fp8x23", "fp16x16", "fp32x32"])
@pytest.mark.parametrize("name", FAR_FROM_ZERO)
def test_a_guard_removes_the_panic_whose_note_names_it(name, dtype):
    example = FAR_FROM_ZERO[name]
    plain = Model(example.graph, dtype)
    assert next(plain.run_all([example.feeds])).panic
    assert any(note.endswith("--guard avoids this") for note in plain.departures)
    check_beside_onnxruntime(example, dtype, guard=True)


@pytest.mark.parametrize(("dtype", "number"), [("fp32x32", 1.7), ("fp8x23", 1.7), ("fp16x16", 200.3)])
def test_an_input_meets_a_threshold_as_the_float32_that_it_is_declared(dtype, number):
    graph = regressor(0, **stump("target", number, "BRANCH_LT")).graph
    assert lines(Model(graph, dtype), [[number]]) == ["[2.0]"]
    assert lines(Model(graph, dtype, literal=True), [[number]]) == ["[1.0]"]


def test_a_computed_negative_zero_is_not_a_missing_value():
    scaler = node(ML + "Scaler", "x", "s", offset=[0.0], scale=[-1.0])
    graph = build([scaler, node(ML + "TreeEnsembleRegressor", "s", "y", **stump("target"))], {"x": ["N", 1]})
    assert (lines(model := Model(graph), [[0.0]]), model.departures) == (["[1.0]"], [])


def test_a_missing_value_beside_computed_ones_is_refused_and_not_taken_for_zero():
    scaler = node(ML + "Scaler", "x", "s", offset=[0.0], scale=[-1.0])
    tree = node(ML + "TreeEnsembleRegressor", "both", "y", **stump("target"), nodes_missing_value_tracks_true=[0, 1, 1])
    model = Model(build([scaler, node("Concat", "z, s", "both", axis=1), tree], {"x": ["N", 1], "z": ["N", 1]}))
    with pytest.raises(BadInput, match="missing"):
        model.run({"x": [1.0], "z": [np.nan]})


def test_an_unknown_category_panics_where_onnx_fails():
    graph = build([node(ML + "OneHotEncoder", "x", "y", cats_int64s=[3, 5], zeros=0)], {"x": (np.int64, ["N", 1])})
    known, unknown = Model(graph).run_all([[5], [4]])
    assert (known.ok.to_float().tolist(), unknown.panic.message) == ([[0, 1]], "Division by 0")
    assert lines(Model(graph, literal=True), [[4]]) == ["[[0.0, 0.0]]"]


@pytest.mark.parametrize("labels", [[0, 1], [7, 3], [-1, 1]])
def test_labels_are_an_i32_tensor(labels):
    label, scores = Model(classifier(classlabels_ints=labels)).run(ROWS)
    assert (str(label.dtype), label.tolist(), scores.to_float().tolist()) == ("i32", labels, ROWS)


def test_text_labels_are_shown_as_text_and_held_as_positions():
    texts = {"classlabels_strings": ["yes", "nö\x1b"]}
    after = node("Identity", "label", "text"), node(ML + "ZipMap", "scores", "map", **texts)
    model = Model(classifier(*after, outputs="text map", **texts))
    assert lines(model) == ["['yes'] [1.0, 0.0]", r"['nö\x1b'] [0.0, 1.0]"]
    assert (model.labels, model.run(ROWS)[0].tolist()) == ({"text": ("yes", "nö\x1b")}, [0, 1])
    assert explain(model, ROWS, ()).types[0].same_argmax == 1


def test_text_labels_among_the_weights():
    picked = node(ML + "ArrayFeatureExtractor", "classes, label", "text")
    weights = {"classes": np.array(["b", "a"], object)}
    graph = classifier(picked, outputs="text", weights=weights, classlabels_ints=[0, 1])
    assert (lines(model := Model(graph)), model.departures) == (["['b']", "['a']"], [])


def test_text_that_is_read_as_a_number_is_refused():
    parsed = node("Cast", "label", "number", to=onnx.TensorProto.INT64)
    with pytest.raises(UnsupportedNodes, match="Orion has no text"):
        Model(classifier(parsed, outputs="number", classlabels_strings=["5", "6"]))


@pytest.mark.parametrize(("op", "source", "expected"), [("Identity", "real", [3, 4]), ("Sign", "x", [[1, 0], [0, 1]])])
def test_labels_that_went_through_floats_are_cast_back(op, source, expected):
    to_real = node("Cast", "label", "real", to=onnx.TensorProto.FLOAT)
    nodes = to_real, node(op, source, "whole"), node("Cast", "whole", "y", to=onnx.TensorProto.INT64)
    output = Model(classifier(*nodes, outputs="y", classlabels_ints=[3, 4])).run(ROWS)
    assert (str(output.dtype), output.tolist()) == ("i32", expected)


def test_a_chosen_output_needs_only_its_own_nodes():
    graph = classifier(node("Det", "scores", "det"), outputs="label det", classlabels_ints=[3, 4])
    assert lines(Model(graph, outputs="label")) == ["[3]", "[4]"]
    assert lines(Model(graph, outputs=["scores", "label"]))[0] == "[1.0, 0.0] [3]"
    assert [tensor.tolist() for tensor in Model(graph, outputs="label").run_outputs(ROWS)] == [[3, 4]]
    with pytest.raises(BadInput, match="no value 'score'; did you mean 'scores'"):
        Model(graph, outputs="score")


def test_the_command_takes_an_output_and_names_the_labels(tmp_path):
    onnx.save(classifier(classlabels_strings=["cat", "dog"]), tmp_path / "m.onnx")
    run = fpvec("run", tmp_path / "m.onnx", "--output", "label", "--json", stdin="0,1\n")
    assert json.loads(run.stdout) == {"ok": {"dtype": "i32", "shape": [1], "data": ["1"]}}
    assert (run.returncode, run.stderr) == (0, "fpvec: note: the output 'label' holds positions in ['cat', 'dog']\n")


def trees(**changes):
    return node(ML + "TreeEnsembleRegressor", "x", "y", **stump("target") | {"n_targets": 2} | changes)


def test_base_values_are_padded_and_repeated(tmp_path):
    model = Model(build([trees(base_values=[10.0])], {"x": ["N", 2]}))
    assert model.run(ROWS).to_float().tolist() == [[12, 0], [11, 0]]
    assert lines(model) == ["[12.0, 0.0]", "[11.0, 0.0]"]
    save_cases(model, [ROWS], tmp_path / "run.json")
    (case,) = load(tmp_path / "run.json")
    assert case.args["base_values"] == ["655360", "0"] * 2
    assert case == case.answered()


@pytest.mark.parametrize("dtype", ["fp8x23", "fp64x64"])
def test_an_infinite_threshold_is_the_largest_number(dtype):
    model = Model(build([trees(nodes_values=[np.inf, 0.0, 0.0])], {"x": ["N", 2]}), dtype)
    assert lines(model, [[500.0, 0.0]]) == ["[1.0, 0.0]"]


@pytest.mark.parametrize(
    "changes",
    [
        {"nodes_modes": ["BRANCH_MEMBER", "LEAF", "LEAF"]},
        {"nodes_nodeids": [0, 1]},
        {"nodes_featureids": [-1, 0, 0]},
        {"base_values": [1.0, 2.0, 3.0]},
        {"post_transform": "OTHER"},
        {"target_weights": [1e9, 1.0]},
    ],
    ids=str,
)
def test_a_faulty_ensemble_is_refused(changes):
    with pytest.raises(UnsupportedNodes):
        Model(build([trees(**changes)], {"x": ["N", 2]}))


CLASSES = {"classlabels_int64s": [0, 1], "post_transform": "LOGISTIC", "base_values": [0.5]}
GRAPHS = {
    "scaled": [
        node(ML + "Scaler", "x", "s", offset=[1.0, -1.0], scale=[4.0, 0.5]),
        node(
            ML + "LinearClassifier",
            "s",
            "l p",
            coefficients=[1.0, 2.0, -1.0, 0.5],
            classlabels_ints=[-1, 1],
            post_transform="SOFTMAX",
        ),
        node(ML + "Normalizer", "p", "y", norm="L1"),
    ],
    "boosted": [node(ML + "TreeEnsembleClassifier", "x", "l y", **stump("class"), **CLASSES)],
    "unset cells": [trees(post_transform="LOGISTIC")],
    "labels": [
        node("Concat", "x, x", "c", axis=1),
        node("ArgMax", "c", "best", axis=1),
        node(ML + "ArrayFeatureExtractor", "classes, best", "picked"),
        node("Reshape", "picked, flat", "y"),
    ],
    "columns": [
        node(ML + "ArrayFeatureExtractor", "x, one", "column"),
        node("ReduceSum", "x, one", "total"),
        node("Div", "x, total", "shares"),
        node("Mul", "shares, column", "y"),
    ],
    "first axis": [node("Concat", "x, x", "c", axis=0), node("ArgMax", "c", "y", axis=0)],
}


@pytest.mark.parametrize("name", GRAPHS)
def test_many_inputs_give_what_each_gives_alone(name):
    weights = {"classes": np.int64([5, 6, 7, 8]), "flat": np.int64([-1]), "one": np.int64([1])}
    model = Model(build(GRAPHS[name], {"x": ["N", 2]}, weights=weights))
    for inputs in (reals(40, 2, low=-3, high=3), reals(12, 3, 2)):
        alone = [next(model.run_all([given])).to_json() for given in inputs]
        assert [result.to_json() for result in model.run_all(inputs)] == alone
        assert any("ok" in answer for answer in alone)


@pytest.mark.parametrize("name", ["scaled", "boosted", "labels", "columns"])
def test_a_classifier_is_not_called_for_each_input(name, monkeypatch):
    weights = {"classes": np.int64([5, 6, 7, 8]), "flat": np.int64([-1]), "one": np.int64([1])}
    model = Model(build(GRAPHS[name], {"x": ["N", 2]}, weights=weights))
    monkeypatch.delattr(Batch, "_alone")
    assert all(result.ok is not None for result in model.run_all(reals(40, 2, low=0.5, high=1)))
