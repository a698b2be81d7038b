"""Linear models, SVMs and trees: Orion's recordings, labels, chosen outputs, and many inputs at once."""

import gzip
import json

import numpy as np
import pytest

from tests.support import PUBLIC, fpvec, needs_public
from tests.vectors.models.classical_notes import stump
from tests.vectors.models.onnx_models import build, node, onnx, reals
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
        model = Model(folder / "model.onnx", dtype)
        answers = [result.to_json() for result in model.run_all(read_inputs(model.inputs, folder / "inputs.csv"))]
        for run in (run for run in runs if run["dtype"] == dtype):
            answer = answers[run["row"]]
            tensors = [answer["ok"]] if isinstance(answer.get("ok"), dict) else answer.get("ok", [])
            assert [tensor["data"] for tensor in tensors] == run.get("outputs", [])
            assert answer.get("panic") == run.get("panic")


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
