"""Conv. Orion's is right on two spatial axes without dilation, so any other is brought to that form."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from ops.limits import check_size
from vectors.models.nodes.shapes import padded
from vectors.models.nodes.terms import Term
from vectors.models.onnx.values import Value
from vectors.models.onnx.windows import explicit_pads
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

DILATION = Departure("Orion's conv panics on any dilation")
LARGE_KERNEL = Departure("Orion's conv panics unless the kernel fits the image before padding")
MANY_AXES = Departure("Orion's conv on four or more spatial axes takes the wrong weights for a padded window")
ONE_AXIS = Departure("Orion's conv on one spatial axis misreads later channels and images")
THIRD_AXIS = Departure("Orion's conv on three spatial axes clips the third at the length of the second")
WIDE_PADDING = Departure("Orion's conv misreads or panics on a window that lies beyond the image, in the padding")


class _Axis(NamedTuple):
    length: int = 1
    kernel: int = 1
    dilation: int = 1
    stride: int = 1
    before: int = 0
    after: int = 0

    @property
    def positions(self) -> int:
        return (self.before + self.length + self.after - (self.kernel - 1) * self.dilation - 1) // self.stride + 1


@rule("Conv")
def conv(node: Builder) -> Value:
    node.ignore("auto_pad", "pads", "dilations", "group", "kernel_shape", "strides")
    x, weights, bias = Term(node, node[0]), Term(node, node[1]), node.optional(2)
    (count, _, *image), (filters, channels, *kernel) = x.shape, weights.shape
    dilations, group, strides = map(node.attribute, ("dilations", "group", "strides"))
    gaps, steps, rank = dilations or [1] * len(image), strides or [1] * len(image), len(image)
    window = [(size - 1) * gap + 1 for size, gap in zip(kernel, gaps, strict=True)]
    pads = explicit_pads(node.node.attributes, image, window, steps)  # Orion's `auto_pad` measures the wrong axes.
    widths = pads or [0] * 2 * rank
    axes = [_Axis(*fields) for fields in zip(image, kernel, gaps, steps, widths[:rank], widths[rank:], strict=True)]
    shape = (count, filters, *(axis.positions for axis in axes))
    departures = [departure for departure in _departures(axes, count, channels, group) if node.repairs(departure)]
    if not departures:
        attributes = None, dilations, group, node.attribute("kernel_shape"), pads, strides
        return x.made("nn.conv", x, weights, bias, *attributes, shape=shape).value
    rows, columns = axes[:-1] or [_Axis()], axes[-1]
    x = x.reshaped((*x.shape[:2], prod(image[:-1]), columns.length))
    weights = weights.reshaped((filters, channels, prod(kernel[:-1]), columns.kernel))
    if departures == [ONE_AXIS]:
        pads, strides = [0, columns.before, 0, columns.after], [1, columns.stride]
    else:
        x, pads, strides = _side_by_side(_side_by_side(x, 2, rows), 3, [columns]), None, weights.shape[2:]
    flat = (count, filters, prod(shape[2:-1]), shape[-1])
    result = x.made("nn.conv", x, weights, bias, None, None, group, None, pads, strides, shape=flat)
    return result.reshaped(shape).value


def _departures(axes: Sequence[_Axis], count: int, channels: int, group: int) -> Iterator[Departure]:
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
        last = (axis.positions - 1) * axis.stride - axis.before
        end = last + axis.kernel
        if axis.kernel > axis.length:
            yield LARGE_KERNEL
        if axis.kernel < axis.before or last > axis.length:
            yield WIDE_PADDING
        if len(axes) > 3 and misplaces and (axis.before > 0 or end > axis.length):
            yield MANY_AXES
        if number == 2 and len(axes) == 3 and min(end, axis.length) != min(end, axes[1].length):
            yield THIRD_AXIS


def _side_by_side(x: Term, along: int, axes: Sequence[_Axis]) -> Term:
    """The elements of each window in turn, so that a stride of the kernel's size needs no dilation and no padding.

    The axes are those that `x` has merged into one.
    """
    check_size([prod(axis.positions * axis.kernel for axis in axes)])
    lengths, kernel, dilations, strides, before, _ = (np.reshape(field, (-1, 1, 1)) for field in np.transpose(axes))
    starts = np.indices([axis.positions for axis in axes]).reshape(len(axes), -1, 1) * strides - before
    taps = starts + np.indices(kernel.ravel().tolist()).reshape(len(axes), 1, -1) * dilations
    is_inside = ((taps >= 0) & (taps < lengths)).all(0)
    places = np.where(is_inside, np.ravel_multi_index(tuple(taps), lengths.ravel(), "clip"), x.shape[along])
    return (x if is_inside.all() else padded(x, along, [0, 1])).taken(places.ravel(), along)
