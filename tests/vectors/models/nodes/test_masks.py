"""Rows that are wholly masked, and masks that end elsewhere than in a Softmax."""

import numpy as np
import pytest

from tests.vectors.models.nodes.test_repairs import TYPES, assert_right, calls_of
from tests.vectors.models.onnx_models import build, node, onnxruntime_outputs, reals
from vectors.models import Model, UnsupportedNodes, explain
from vectors.models.nodes.symptoms import MASK_SHOWS

f32 = np.float32
LEAST = np.finfo(f32).min
FUTURE = np.triu(np.ones((3, 3), bool), 1)
PADDED = {"x": reals(3, 3), "hidden": FUTURE | [True, False, False]}
"""The first row is wholly masked."""
OPEN = {"x": reals(3, 3), "hidden": FUTURE}

ADDED = [node("Where", "hidden, low, zero", "mask"), node("Add", "x, mask", "masked")]
MULTIPLIED = [node("Cast", "hidden", "marks", to=1), node("Mul", "marks, low", "mask"), ADDED[1]]
FILLED = [node("Where", "hidden, low, x", "masked")]
SOFTMAX = [node("Softmax", "masked", "y")]
MAXIMUM = node("ReduceMax", "masked, last", "most")
SHIFTED = [MAXIMUM, node("Sub", "masked, most", "shifted")]
ENDS = {
    "log-probabilities": [node("LogSoftmax", "masked", "logs"), node("Exp", "logs", "y")],
    "stable softmax": [*SHIFTED, node("Softmax", "shifted", "y")],
    "softmax by hand": [
        *SHIFTED,
        node("Exp", "shifted", "shares"),
        node("ReduceSum", "shares, last", "total"),
        node("Div", "shares, total", "y"),
    ],
    "pool": [MAXIMUM, node("Neg", "most", "y")],
}


def masked(nodes, low, **weights):
    weights |= {"low": f32(low), "zero": f32(0), "last": np.int64([-1])}
    return build(nodes, {"x": [3, 3], "hidden": (bool, [3, 3])}, weights=weights)


def run_with_note(graph, feeds, dtype="fp16x16"):
    model = Model(graph, dtype)
    result = model.run(feeds).to_float()
    assert [note.endswith(MASK_SHOWS.text) for note in model.departures] == [True]
    return result


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("low", [LEAST, -1e9])
@pytest.mark.parametrize("masking", [ADDED, MULTIPLIED, FILLED])
def test_a_wholly_masked_row_gets_the_weights_of_float32(masking, low, dtype):
    assert_right(masked(masking + SOFTMAX, low), PADDED, dtype)


@pytest.mark.parametrize("dtype", ["fp8x23", "fp32x32"])
def test_a_shallow_mask_leaves_the_scores_of_a_wholly_masked_row(dtype):
    assert_right(masked(ADDED + SOFTMAX, -1e4), PADDED, dtype)


@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32"])
def test_what_is_masked_twice_has_no_share_in_a_wholly_masked_row(dtype):
    nodes = [*ADDED, node("Add", "masked, causal", "twice"), node("Softmax", "twice", "y")]
    graph = masked(nodes, -1e9, causal=f32(FUTURE * -1e9))
    result = assert_right(graph, {"x": reals(3, 3), "hidden": np.tile([True, True, False], (3, 1))}, dtype)
    assert result[0].tolist() == pytest.approx([0.5, 0, 0.5], abs=1e-4)


def test_the_report_rounds_masked_scores_away_as_float32_does():
    report = explain(Model(masked(ADDED + SOFTMAX, -1e9)), [PADDED])
    assert max(figures.max_error for figures in report.types) < 0.001


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("masking", [ADDED, FILLED])
def test_a_row_of_minus_infinity_gets_the_zeros_of_pytorchs_exports(masking, dtype):
    ending = [node("Softmax", "masked", "p"), node("IsNaN", "p", "nan"), node("Where", "nan, zero, p", "y")]
    graph = masked(masking + ending, -np.inf)
    assert_right(graph, OPEN, dtype)
    np.testing.assert_allclose(run_with_note(graph, PADDED, dtype), *onnxruntime_outputs(graph, PADDED), atol=0.001)


def test_a_constant_mask_needs_no_more_calls_and_notes_a_wholly_masked_row():
    def graph(hidden):
        return build([ADDED[1], *SOFTMAX], {"x": [3, 3]}, weights={"mask": f32(hidden * -1e9)})

    feeds = {"x": reals(3, 3)}
    assert calls_of(graph(FUTURE), feeds)[-3:] == ["tensor.sub", "tensor.clip", "nn.softmax"]
    run_with_note(graph(PADDED["hidden"]), feeds)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("low", [-np.inf, -1e9])
@pytest.mark.parametrize("end", ENDS)
def test_a_mask_may_end_in_other_nodes_than_softmax(end, low, dtype):
    graph = masked(ADDED + ENDS[end], low)
    assert_right(graph, OPEN, dtype)
    run_with_note(graph, PADDED, dtype)


def test_a_masked_log_probability_that_is_an_output_is_noted():
    graph = masked([*FILLED, node("LogSoftmax", "masked", "y")], -1e9)
    assert_right(graph, OPEN | {"hidden": np.zeros((3, 3), bool)})
    (expected,), result = onnxruntime_outputs(graph, OPEN), run_with_note(graph, OPEN)
    np.testing.assert_allclose(result[~FUTURE], expected[~FUTURE], atol=0.002)
    assert (result[FUTURE] < -16000).all()


def test_a_low_number_that_fits_is_no_mask_before_a_maximum():
    feeds = PADDED | {"x": reals(3, 3) + 20000}
    assert_right(masked(ADDED + ENDS["pool"], -40000), feeds)
    with pytest.raises(UnsupportedNodes, match="in 'low'"):
        Model(masked([*FILLED, node("ReduceMin", "masked", "y")], -1e9))
