"""Nodes that slide a window over an image: Conv and the pools."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod

import numpy as np

from fixedpoint import Unsupported
from ops.limits import check_size
from vectors.models.nodes.terms import Term, greatest_of_taps, padded, rewrite
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.onnx.windows import Windows, windows_of
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

DILATION = Departure("Orion's conv panics on any dilation")
LARGE_KERNEL = Departure("Orion's conv panics unless the kernel fits the image before padding")
MANY_AXES = Departure("Orion's conv on four or more spatial axes takes the wrong weights for a padded window")
ONE_AXIS = Departure("Orion's conv on one spatial axis misreads later channels and images")
THIRD_AXIS = Departure("Orion's conv on three spatial axes clips the third at the length of the second")
WIDE_PADDING = Departure("Orion's conv misreads or panics on a window that lies beyond the image, in the padding")


def _windows(node: Builder, x: Term, kernel: Sequence[int]) -> list[Windows]:
    node.ignore("auto_pad", "ceil_mode", "dilations", "pads", "strides")
    return windows_of(node.node.attributes, x.shape[2:], kernel)


def _taken_or_zero(x: Term, places: Array, is_inside: Array, axis: int) -> Term:
    """The slices at these places. One slice of zeros after the last stands for all that lie in the padding."""
    return padded(x, axis, (0, int(not is_inside.all()))).taken(np.where(is_inside, places, x.shape[axis]), axis)


@rule("Conv")
def conv(node: Builder) -> Value:
    """Orion's is right on two spatial axes without dilation, so any other is brought to that form."""
    x, weights, bias = Term(node, node[0]), Term(node, node[1]), node.optional(2)
    (count, _, *image), (filters, channels, *kernel) = x.shape, weights.shape
    *rows, columns = axes = _windows(node, x, kernel)
    dilations, group, kernel_shape, strides = map(node.attribute, ("dilations", "group", "kernel_shape", "strides"))
    shape = (count, filters, *(axis.count for axis in axes))
    departures = [departure for departure in _departures(axes, count, channels, group) if node.repairs(departure)]
    if not departures:
        pads = node.attribute("pads") if node.attribute("auto_pad") == "NOTSET" else None
        if node.attribute("auto_pad").startswith("SAME"):  # Orion's `auto_pad` measures the wrong axes.
            pads = [axis.before for axis in axes] + [axis.after for axis in axes]
        attributes = None, dilations, group, kernel_shape, pads, strides
        return x.made("nn.conv", x, weights, bias, *attributes, shape=shape).value
    x = x.reshaped((*x.shape[:2], prod(image[:-1]), columns.length))
    weights = weights.reshaped((filters, channels, prod(kernel[:-1]), columns.kernel))
    if departures == [ONE_AXIS]:
        pads, strides = [0, columns.before, 0, columns.after], [1, columns.stride]
    else:
        x, pads, strides = _side_by_side(_side_by_side(x, 2, rows), 3, [columns]), None, weights.shape[2:]
    flat = (count, filters, prod(shape[2:-1]), shape[-1])
    result = x.made("nn.conv", x, weights, bias, None, None, group, None, pads, strides, shape=flat)
    return result.reshaped(shape).value


def _departures(axes: Sequence[Windows], count: int, channels: int, group: int) -> Iterator[Departure]:
    if any(axis.dilation > 1 for axis in axes):
        yield DILATION
    # Orion takes the numbers of images and channels for their strides. With groups it runs each image alone.
    misreads_images = group == 1 and count not in (1, channels * axes[0].length)
    if len(axes) == 1 and (misreads_images or channels not in (1, axes[0].length)):
        yield ONE_AXIS
    # On four or more axes, Orion indexes a kernel that padding clips by its lengths and not by its strides.
    kernel = [axis.kernel for axis in axes]
    misplaces = any(size not in (1, prod(kernel[number + 1 :])) for number, size in enumerate(kernel[:-1]))
    for number, axis in enumerate(axes):
        last = (axis.count - 1) * axis.stride - axis.before
        end = last + axis.kernel
        if axis.kernel > axis.length:
            yield LARGE_KERNEL
        if axis.kernel < axis.before or last > axis.length:
            yield WIDE_PADDING
        if len(axes) > 3 and misplaces and (axis.before > 0 or end > axis.length):
            yield MANY_AXES
        if number == 2 and len(axes) == 3 and min(end, axis.length) != min(end, axes[1].length):
            yield THIRD_AXIS


def _side_by_side(x: Term, along: int, axes: Sequence[Windows]) -> Term:
    """The elements of each window in turn, so that a stride of the kernel's size needs no dilation and no padding.

    The axes are those that `x` has merged into one.
    """
    check_size([prod(axis.count * axis.kernel for axis in axes)])
    # Each has a row for each window, and a column for each place in the kernel.
    places, is_inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
    for axis in axes:
        places = np.kron(places * axis.length, np.ones_like(axis.taps)) + np.tile(axis.taps, places.shape)
        is_inside = np.kron(is_inside, axis.inside)
    return _taken_or_zero(x, places.ravel(), is_inside.ravel(), along)


def _pooled_axes(node: Builder, x: Term) -> Iterator[tuple[int, Windows]]:
    """A pool's window is a box, so each axis is pooled in turn."""
    for axis, windows in enumerate(_windows(node, x, node.attribute("kernel_shape")), 2):
        if node.op != "LpPool" and not windows.counts(node.flag("count_include_pad")).all():
            raise Unsupported("a window holds nothing but padding")
        yield axis, windows


@rewrite("MaxPool")
def max_pool(node: Builder, x: Term) -> Term:
    node.ignore("storage_order")
    if len(node.outputs) > 1:
        raise Unsupported("only the maxima are rewritten, and not their indices")
    for axis, windows in _pooled_axes(node, x):
        x = greatest_of_taps(x, windows.without_padding, axis)
    return x


def _window_sums(node: Builder, x: Term) -> Term:
    for axis, windows in _pooled_axes(node, x):
        x = _taken_or_zero(x, windows.taps, windows.inside, axis)
        x = x.reduced("tensor.reduce_sum", [axis + 1], keepdims=False)
    return x


@rewrite("AveragePool")
def average_pool(node: Builder, x: Term) -> Term:
    counts = reduce(np.multiply.outer, (w.counts(node.flag("count_include_pad")) for _, w in _pooled_axes(node, x)))
    return _window_sums(node, x) / (counts.max() if counts.min() == counts.max() else counts)


@rewrite("LpPool", "GlobalLpPool")
def norm_pool(node: Builder, x: Term) -> Term:
    if (p := node.attribute("p")) not in (1, 2):
        raise Unsupported("only p = 1 and p = 2 are rewritten")
    x = x.apply("tensor.abs") if p == 1 else x * x
    x = _window_sums(node, x) if node.op == "LpPool" else x.reduced("tensor.reduce_sum", range(2, x.rank))
    return x if p == 1 else x.apply("tensor.sqrt")
