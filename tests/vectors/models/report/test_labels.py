"""In a report, labels, indices and truth values count under `same argmax`, and never as an error."""

import numpy as np
import pytest

from tests.vectors.models.onnx_models import build, node, onnx
from vectors.models import Model, explain

f32 = np.float32
NODES = [
    node("Add", "x, bias", "scores"),
    node("ArgMax", "scores", "best", axis=1),
    node("ai.onnx.ml.ArrayFeatureExtractor", "classes, best", "chosen"),
    node("Cast", "chosen", "label", to=onnx.TensorProto.INT64),
    node("Gather", "bytes, best", "byte"),
    node("Greater", "scores, half", "above"),
    node("QuantizeLinear", "scores, half, zero", "amounts"),
]
WEIGHTS = {"bias": f32([0, 1e-5]), "classes": np.int32([0, 9]), "bytes": np.int8([0, 9])}
WEIGHTS |= {"half": f32(0.5), "zero": np.int8(0)}
ROWS = [[0.5, 0.5], [1, 0], [0, 1], [2, 0.375]]
"""The first is a tie once the bias has been truncated."""


def report_on(outputs):
    return explain(Model(build(NODES, {"x": ["N", 2]}, outputs, WEIGHTS)), ROWS, ["fp16x16", "fp32x32"])


@pytest.mark.parametrize("label", ["best", "label", "byte", "above"])
def test_a_label_that_flips_is_no_error(label):
    coarse, fine = report_on(f"{label} scores").types
    assert (coarse.max_error, coarse.mean_error) == pytest.approx((1e-5, 5e-6))
    assert (coarse.same_argmax, fine.same_argmax) == (0.75, 1)
    coarse, fine = report_on(label).types
    assert (coarse.max_error, coarse.same_argmax, fine.same_argmax) == (None, 0.75, 1)


def test_only_the_layers_of_amounts_have_an_error():
    errors = {layer.node: layer.max_error for layer in report_on("label").layers if layer.max_error is not None}
    assert errors == pytest.approx({"x": 0, "scores": 1e-5, "amounts": 1})
