"""A model against the user's own answers."""

import json

import numpy as np
import pytest

from tests.support import fpvec
from tests.vectors.models.onnx_models import build, node, onnx
from vectors import BadInput
from vectors.models import Model, explain

SOFTMAX = build([node("Softmax", "x", "y")], {"x": ["N", 2]})
LINE = {"coefficients": [1.0, 0.0, 0.0, 1.0], "intercepts": [0.0, 0.0], "classlabels_strings": ["None", "True"]}
LABELS = build([node("ai.onnx.ml.LinearClassifier", "x", "y scores", **LINE)], {"x": ["N", 2]}, "y scores")


def scored(graph, rows, target):
    return explain(Model(graph), rows, (), target=target).target


def test_a_panic_or_a_gap_counts_as_wrong():
    figures = scored(SOFTMAX, [[1, 0], [0, 1], [0, 20], [None, 1], [1, 0]], [0, 0, 1, 1, None])
    assert (figures.inputs, figures.without_target) == (4, 1)
    assert [(s.dtype, s.failed, s.accuracy) for s in figures.scores] == [("float", 1, 0.5), ("fp16x16", 2, 0.25)]


def test_text_labels_are_compared_as_text():
    assert scored(LABELS, [[1, 0], [0, 1], [0, 1], [0, 1]], ["None", True, "None", "other"]).scores[1].accuracy == 0.5


def test_a_regression_has_errors_and_no_accuracy():
    score = scored(build([node("Neg", "x", "y")], {"x": ["N", 1]}), [[1], [2], [1e9]], [0, -9, 1]).scores[1]
    assert (score.failed, score.accuracy, score.mean_error, score.rms_error) == (1, None, 4, 5)


@pytest.mark.parametrize(
    ("graph", "target", "message"),
    [
        (SOFTMAX, [0, 2], "input 2: --target: expected a class from 0 to 1"),
        (SOFTMAX, [0, "cat"], "expected a number, got 'cat'"),
        (SOFTMAX, [0], "2 inputs and 1 targets"),
        (SOFTMAX, "digit", "this input has no target"),
        (LABELS, ["a", "b"], "no target is one of the model's labels"),
    ],
)
def test_targets_that_cannot_be_the_models_are_refused(graph, target, message):
    with pytest.raises(BadInput, match=message):
        scored(graph, np.eye(2), target)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--report"]])
def test_the_command_scores_each_type(tmp_path, options):
    onnx.save(SOFTMAX, tmp_path / "m.onnx")
    run = fpvec("run", "m.onnx", "--target", "c", "--json", *options, cwd=tmp_path, stdin="c,a,b\n0,1,0\n1,0,12\n")
    scores = json.loads(run.stdout.splitlines()[-1])["target"]["scores"]
    assert (run.returncode, [score["accuracy"] for score in scores]) == (0, [1, 0.5, 0.5, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize(("options", "status"), [([], 0), (["--dtype", "fp16x16"], 2)])
def test_a_report_shows_the_types_that_hold_a_large_constant(tmp_path, options, status):
    onnx.save(build([node("Add", "x, c", "y")], {"x": ["N", 1]}, weights={"c": np.float32([97377])}), tmp_path / "m")
    run = fpvec("run", "m", "--report", "--json", *options, cwd=tmp_path, stdin="1\n")
    fitting = [row["dtype"] for row in json.loads(run.stdout)["types"] if not row["unsupported"]]
    assert (run.returncode, fitting) == (status, ["fp32x32", "fp64x64"])
