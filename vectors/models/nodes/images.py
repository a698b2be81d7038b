"""Nodes that resample or spread images."""

from typing import Any

import numpy as np

from fixedpoint import CairoPanic
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Array
from vectors.models.onnx.reference import resize_attributes, resized
from vectors.models.onnx.values import Value
from vectors.models.onnx.windows import transposed_pads
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

OTHER_PIXELS = Departure("Orion's resize truncates its scales and coordinates, and here takes other pixels or panics")
GRID_EDGE = Departure("Orion's grid_sample takes a coordinate of negative zero for outside, and rounds halves outward")

_PROBED_LENGTH = 1 << 12  # ONNX's reference takes a Python call for each output.
_PROBE_ERROR = 0.02


def _given(node: Builder, index: int) -> Array | None:
    """Exporters pass an empty tensor for an input that they leave out."""
    value = node.optional(index)
    return None if value is None or value.size == 0 else node.known(value)


@rule("Resize", "Upsample")
def resize(node: Builder) -> Value:
    """Orion truncates a scale, so it gets sizes wherever they say the same. It takes any `antialias` for yes."""
    attributes = resize_attributes(node.node)
    node.ignore(*attributes, "axes", "keep_aspect_ratio_policy", "scales")
    shape, is_early = node.shape(node[0]), node.opset < 11
    axes = [node.from_start(axis) for axis in node.attribute("axes") or range(len(shape))]
    listed = node.attribute("scales") or _given(node, 1 if is_early else 2)
    if listed is None:
        listed = node.known(node[3]) / np.take(shape, axes)
        policy = {"not_larger": np.min, "not_smaller": np.max}.get(node.attribute("keep_aspect_ratio_policy"))
        listed = policy(listed) if policy else listed
    sizes, scales, roi = node.shape(node.outputs[0]), np.ones(len(shape)), None
    scales[axes] = listed
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        roi = np.array([[0.0], [1.0]]).repeat(len(shape), 1)
        roi[:, axes] = node.known(node[1]).reshape(2, -1)
    by_sizes = np.allclose(scales * shape, sizes, rtol=1e-6) or node.optional(3) is not None
    result = node.call("tensor.resize", node[0], *_resize_arguments(attributes, roi, scales, sizes, by_sizes))
    for axis, length in enumerate(shape):
        cut = slice(axis, axis + 1)
        line = None if roi is None else roi[:, cut], scales[cut], sizes[cut]
        node.note(OTHER_PIXELS, _line_differs(node, length, attributes, *line, by_sizes))
    return result


def _resize_arguments(
    attributes: dict[str, Any], roi: Array | None, scales: Array, sizes: tuple[int, ...], by_sizes: bool
) -> list[Any]:
    mode = attributes["mode"].upper()
    return [
        None if roi is None else roi.ravel(),
        None if by_sizes else scales.tolist(),
        sizes if by_sizes else None,
        1 if attributes["antialias"] and mode != "NEAREST" else None,
        None,
        attributes["coordinate_transformation_mode"].upper(),
        attributes["cubic_coeff_a"] if mode == "CUBIC" else None,
        bool(attributes["exclude_outside"]) and mode != "NEAREST",
        None if roi is None else attributes["extrapolation_value"],
        None,
        mode,
        attributes["nearest_mode"].upper() if mode == "NEAREST" else None,
    ]


def _line_differs(
    node: Builder,
    length: int,
    attributes: dict[str, Any],
    roi: Array | None,
    scales: Array,
    sizes: tuple[int, ...],
    by_sizes: bool,
) -> bool:
    """Whether Orion and ONNX resize a line differently. Which pixels each takes does not depend on their values."""
    if not 0 < max(length, *sizes) <= _PROBED_LENGTH or (roi is None and scales[0] == 1 and length < 256):
        return False
    line, probe = np.arange(length) % 3 - 1.0, Builder(node.node, [], [], node.conversion, node.calls)
    probe.call("tensor.resize", line, *_resize_arguments(attributes, roi, scales, sizes, by_sizes))
    (step,) = probe.steps
    try:
        ours = step.operator(step.dtype, step.template).to_float()
    except CairoPanic:
        return True
    # The reference takes the length from the scale, and must not round it down.
    if int(scales[0] * length) < sizes[0]:
        scales = scales * (1 + 1e-15)
    theirs = resized(line, attributes, roi, scales)
    return ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=_PROBE_ERROR)


@rule("ConvTranspose")
def conv_transpose(node: Builder) -> Value:
    """Orion derives pads in its own way, so they are spelled out. It gives every group the first group's biases."""
    node.ignore("auto_pad", "output_padding", "output_shape", "pads")
    (count, _, *image), (_, filters, *kernel) = node.shape(node[0]), node.shape(node[1])
    pads, extra, lengths = transposed_pads(node.node.attributes, image, kernel)
    dilations, group, kernel_shape, strides = map(node.attribute, ("dilations", "group", "kernel_shape", "strides"))
    bias, shape = node.optional(2), (count, group * filters, *lengths)
    arguments = node[0], node[1], bias if group == 1 else None, None, dilations, group, kernel_shape, extra, None
    x = Term(node, node[0]).made("nn.conv_transpose", *arguments, pads, strides, shape=shape)
    return (x + Term(node, bias).reshaped([1, shape[1], *[1] * len(image)]) if bias and group != 1 else x).value


@rule("GridSample")
def grid_sample(node: Builder) -> Value:
    """Before opset 20, two of the modes start with "bi"."""
    mode, padding = node.attribute("mode").removeprefix("bi").upper(), node.attribute("padding_mode").upper()
    node.note(GRID_EDGE, mode == "NEAREST")
    return node.call("nn.grid_sample", node[0], node[1], node.attribute("align_corners"), mode, padding)


@rule("Col2Im")
def col2im(node: Builder) -> Value:
    shapes = node.integers("image_shape", 1), node.integers("block_shape", 2)
    return node.call("nn.col2im", node[0], *shapes, *map(node.attribute, ("dilations", "pads", "strides")))
