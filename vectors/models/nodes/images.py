"""Nodes that resample or spread images."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import FixedFormat
from ops.registry import OPERATORS
from vectors.models.nodes.shapes import tried
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import MAX_ELEMENTS, Array
from vectors.models.onnx.reference import resize_attributes, resized
from vectors.models.onnx.values import Value
from vectors.models.onnx.windows import transposed_pads
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

OTHER_PIXELS = Departure("Orion's resize truncates its scales and coordinates, and here takes other pixels or panics")
GRID_EDGE = Departure("Orion's grid_sample takes a coordinate of negative zero for outside, and rounds halves outward")
LOST_PIXEL = Departure("Orion's grid_sample loses the first pixel at a coordinate that is one unit before it")
LONE_PIXEL = Departure("Orion's grid_sample divides by zero where it reflects an aligned axis of one pixel")

_PROBE_ERROR = 0.02
_TAPS = {"nearest": 1, "linear": 2, "cubic": 4}


class _Line(NamedTuple):
    """One axis of a Resize, which goes from `length` pixels to `size`."""

    length: int
    size: int
    scale: float
    roi: Array | None

    @property
    def is_unchanged(self) -> bool:
        return self.scale == 1 and (self.roi is None or self.roi.tolist() == [0, 1])

    def resized(self, node: Builder, pixels: Array) -> Array:
        """ONNX's result along the last axis. Its reference takes the size from the scale, and must not round down."""
        scale = self.scale * (1 + 1e-15) if int(self.scale * self.length) < self.size else self.scale
        return resized(node.node, pixels, pixels.ndim - 1, scale, self.roi)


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
    sizes, scales, roi = node.result_shape, np.ones(len(shape)), None
    scales[axes] = listed
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        roi = np.array([[0.0], [1.0]]).repeat(len(shape), 1)
        roi[:, axes] = node.known(node[1]).reshape(2, -1)
    by_sizes = np.allclose(scales * shape, sizes, rtol=1e-6) or node.optional(3) is not None
    regions = [None] * len(shape) if roi is None else roi.T
    lines = list(map(_Line, shape, sizes, scales, regions))
    is_gathered = attributes["mode"] == "nearest" and node[0].format not in OPERATORS["tensor.resize"].types
    if is_gathered or node.repairs(OTHER_PIXELS, any(_line_differs(node, line, by_sizes) for line in lines)):
        x, node.layer.is_rewritten = Term(node, node[0]), is_gathered
        for axis, line in enumerate(lines):
            x = x if line.is_unchanged else _resampled(x, axis, line)
        return x.value
    return node.call("tensor.resize", node[0], *_resize_arguments(attributes, roi, scales, sizes, by_sizes))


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


def _line_differs(node: Builder, line: _Line, by_sizes: bool) -> bool:
    """Whether Orion and ONNX resize a line differently. Which pixels each takes does not depend on their values."""
    if not max(line.length, line.size) or (line.is_unchanged and line.length < 256):
        return False
    # No pixel is zero, which is what an output beyond the image usually gets.
    pixels, attributes = np.arange(line.length) % 3 - 0.75, resize_attributes(node.node)
    arguments = _resize_arguments(attributes, line.roi, np.array([line.scale]), (line.size,), by_sizes)
    if (ours := tried(node, "tensor.resize", pixels, *arguments)) is None:
        return True
    theirs = line.resized(node, pixels)
    return ours.shape != theirs.shape or not np.allclose(ours.to_float(), theirs, rtol=0, atol=_PROBE_ERROR)


def _resampled(x: Term, axis: int, line: _Line) -> Term:
    """A weighted sum of the pixels that ONNX takes along an axis.

    A comb is a line of zeros with a one at every `count`th pixel, so that an output meets at most one of its teeth.
    Resizing it gives that pixel's weight, and resizing it times the indices then gives the pixel.
    """
    attributes, indices = resize_attributes(x.node.node), np.arange(line.length)
    taps = _TAPS[attributes["mode"]]
    count = min(ceil(taps / min(line.scale, 1)) + 1 if attributes["antialias"] else taps, line.length)
    if count * line.length > MAX_ELEMENTS:
        raise Unsupported(f"its windows are past the limit of {MAX_ELEMENTS:,} elements")
    combs = indices % count == np.arange(count)[:, None]
    filling, *answers = line.resized(x.node, np.vstack([np.zeros(line.length), combs, combs * indices]))
    x.node.refuse(OTHER_PIXELS, len(filling) != line.size)
    weights, moments = np.split(answers - filling, 2)
    places = np.rint(moments / np.where(weights, weights, 1)).clip(0, line.length - 1).astype(int)
    along = line.size, *[1] * (x.rank - axis - 1)
    if count == 1 and weights.all():
        return x.taken(places[0], axis)
    x = (x.taken(places, axis) * weights.reshape(count, *along)).reduced("tensor.reduce_sum", [axis], keepdims=False)
    return x + filling.reshape(along) if filling.any() else x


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
    x, grid, is_aligned = Term(node, node[0]), Term(node, node[1]), node.flag("align_corners")
    is_at_risk = False
    if isinstance(f := grid.value.format, FixedFormat) and padding != "BORDER":
        low, high = _negative_zeros(f, np.array(x.shape[:1:-1]), is_aligned, is_nearest=mode == "NEAREST")
        points = low if grid.value.constant is None else node.converted(grid.value)
        is_at_risk = bool(((low <= points) & (points < high)).any())
    is_repaired = node.repairs(GRID_EDGE) if mode == "NEAREST" else node.repairs(LOST_PIXEL, is_at_risk)
    if is_repaired and is_at_risk:
        is_inside = node.call("tensor.greater_equal", grid.value, grid.term(low).at_rank(grid.rank).value)
        grid = grid.made("tensor.where", is_inside, grid.at_least(high), grid, shape=grid.shape)
    reflects = is_aligned and padding == "REFLECTION" and mode != "NEAREST"
    for axis in range(2, x.rank):
        if node.repairs(LONE_PIXEL, reflects and x.shape[axis] == 1):
            x = x.taken(np.array([0, 0]), axis)
    return node.call("nn.grid_sample", x.value, grid.value, node.attribute("align_corners"), mode, padding)


def _negative_zeros(f: FixedFormat, lengths: Array, is_aligned: bool, *, is_nearest: bool) -> tuple[Array, Array]:
    """For each axis, the grid's numbers from `low` to below `high` give the coordinate negative zero.

    `high` is the centre of the first pixel, so they can all be moved there.
    """
    unit = max(1 / f.one, 2**-50)  # A float holds no smaller step near -1.
    half_pixel = 1 / np.maximum(lengths - is_aligned, 1)
    centre = np.zeros(len(lengths)) if is_aligned else half_pixel
    low, high = np.ceil(np.array([centre - half_pixel, centre]) / unit) * unit - 1
    if not is_nearest:
        # The coordinate is half of a number that must be just one unit below zero.
        low = high - unit * np.array([is_aligned or (f.one - 1) % int(length) == 0 for length in lengths])
    # On an aligned axis of one pixel, every number below -1 is multiplied by zero.
    return np.where(is_aligned & (lengths == 1), -(f.high // f.one // 2), low), high


@rule("Col2Im")
def col2im(node: Builder) -> Value:
    shapes = node.integers("image_shape", 1), node.integers("block_shape", 2)
    return node.call("nn.col2im", node[0], *shapes, *map(node.attribute, ("dilations", "pads", "strides")))
