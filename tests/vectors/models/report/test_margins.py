"""A report warns of the node that is near a panic."""

import numpy as np
import pytest

from fixedpoint import CairoPanic
from tests.vectors.models.onnx_models import build, node, reals
from vectors.models import Model, explain, plot_report
from vectors.models.report.figures import Grid


def model_of(op, dtype="fp16x16"):
    return Model(build([node(op, "x", "y")], {"x": [None, 2]}), dtype)


def last_layer(model, rows):
    return explain(model, rows, types=[]).layers[-1]


@pytest.mark.parametrize("dtype", ["fp16x16", "fp8x23", "fp64x64"])
@pytest.mark.parametrize("op", ["Sigmoid", "Softmax", "Exp", "Tanh", "Softplus"])
@pytest.mark.parametrize("peak", [1.5, -2, 100])
def test_the_margin_ends_where_orion_begins_to_panic(op, dtype, peak):
    model, worst = model_of(op, dtype), np.array([peak, 0.25])
    layer = last_layer(model, [[0.05, -0.05], worst, [0, 0]])
    model.run(worst * 2**layer.margin_bits)
    with pytest.raises(CairoPanic):
        model.run(worst * 2**layer.margin_bits * 1.001)
    assert layer.panics_at == pytest.approx(peak * 2**layer.margin_bits, rel=0.001)
    assert (layer.headroom_bits < 0) == (layer.panics == 1) == (peak == 100)


def test_a_sigmoid_that_is_about_to_panic_has_little_headroom_in_its_type_too():
    model = model_of("Sigmoid")
    report = explain(model, [[10, 1]])
    assert report.layers[-1].panics_at == pytest.approx(16 * np.log(2), abs=0.01)
    expected = [np.log2(bits * np.log(2) / 10) for bits in (9, 16, 32, 64)]
    assert [figures.headroom_bits for figures in report.types] == pytest.approx(expected, abs=0.01)
    assert "0.1 bits  0.1 bits      11.09" in str(report)
    assert model.departures == []  # the panics of trials are not the model's


def test_a_panic_that_has_nothing_to_do_with_size_shows_no_headroom():
    report = explain(model_of("Sqrt"), [[4, 1], [-1, 1]], types=[])
    assert (report.layers[-1].panics, report.layers[-1].headroom_bits, report.types[0].headroom_bits) == (1, None, None)


def test_a_node_that_panics_on_zeros_shows_no_margin_for_its_other_inputs():
    graph = build([node("Div", "k, x", "q"), node("Exp", "x", "y")], {"x": [None, 2]}, weights={"k": reals(2)})
    layer = explain(Model(graph), [[0, 0], [1, 2]], types=[]).layers[1]
    assert (layer.panics, layer.headroom_bits, layer.margin_bits) == (1, None, None)


def test_a_node_that_never_panics_has_no_margin():
    layer = last_layer(model_of("Relu"), [[4, 1]])
    assert (layer.headroom_bits, layer.margin_bits, layer.panics_at) == (14, None, None)


def test_an_overflow_inside_a_sum_is_found():
    weights = {"w": np.array([[100], [-100]], np.float32)}
    layer = last_layer(Model(build([node("MatMul", "x, w", "y")], {"x": [None, 2]}, weights=weights)), [[8, 7.99]])
    assert layer.headroom_bits == pytest.approx(np.log2(65536 / 800), abs=0.01)


def pixels(report, path, colour):
    plot_report(report, path)
    image = pytest.importorskip("matplotlib.image").imread(path)
    return int((np.round(image[..., :3] * 255) == list(bytes.fromhex(colour))).all(-1).sum())


def test_quantized_values_are_shown_against_what_int8_holds(tmp_path):
    pytest.importorskip("matplotlib")
    nodes = [
        node("QuantizeLinear", "x, s, z", "q"),
        node("Transpose", "q", "t"),
        node("DequantizeLinear", "t, s, z", "y"),
    ]
    graph = build(nodes, {"x": [1, 2]}, weights={"s": np.float32(0.25), "z": np.int8(3)})
    report = explain(Model(graph), [[1, 40], [-2, 0]], types=[])
    _, quantized, moved, real = report.layers
    assert (quantized.grid, quantized.saturated) == (moved.grid, moved.saturated) == (Grid(0.25, 3), 0.25)
    assert (real.grid, moved.headroom_bits) == (None, None)
    assert quantized.headroom_bits > 8  # filling int8 is no danger
    assert pixels(report, tmp_path / "plot.png", "cfe9da") > 2000


def test_a_node_that_became_a_constant_is_measured_too():
    nodes = [node("DequantizeLinear", "k, s", "bias"), node("Add", "x, bias", "y")]
    graph = build(nodes, {"x": [1, 2]}, weights={"k": np.int32([-300, 6]), "s": np.float32(0.5)})
    bias = explain(Model(graph), [[1, 2]], types=[]).layers[1]
    assert (bias.low, bias.high, bias.max_error) == (-150, 3, 0)


def test_when_every_input_panics_the_float_model_is_still_drawn(tmp_path):
    pytest.importorskip("matplotlib")
    graph = build([node("Sigmoid", "x", "s"), node("Neg", "s", "y")], {"x": [None, 2]})
    report = explain(Model(graph), [[50, 0], [-60, 0]], types=[])
    last = report.layers[-1]
    assert (last.low, [last.float_low, last.float_high]) == (None, pytest.approx([-1, 0]))
    assert pixels(report, tmp_path / "plot.png", "d62728") > 2000


@pytest.mark.slow
def test_a_report_on_two_convolutions_of_an_image():
    nodes = [node("Conv", "x, a", "c"), node("Relu", "c", "r"), node("Conv", "r, b", "y")]
    graph = build(nodes, {"x": [1, 3, 64, 64]}, weights={"a": reals(8, 3, 3, 3) / 8, "b": reals(8, 8, 3, 3) / 8})
    report = explain(Model(graph), [reals(1, 3, 64, 64)])
    assert [(figures.panics, figures.max_error < 0.01) for figures in report.types] == [(0, True)] * 4
