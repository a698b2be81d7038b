"""From the attributes of a convolution to the size of its output, with the checks of Orion's `conv.cairo`."""

from collections.abc import Sequence
from typing import NamedTuple

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, U32
from fixedpoint.formats.primitives import require
from ops.core.checks import as_i32, entry, usize_product
from ops.core.tensor import Shape

UNROLLED_AXES = 3
"""Orion has a separate loop for each count of spatial axes up to this one, and a general loop for higher counts."""


class Attributes(NamedTuple):
    auto_pad: str
    dilations: Sequence[int]
    kernel_shape: Sequence[int]
    pads: Sequence[int]
    strides: Sequence[int]


class Axis(NamedTuple):
    """One spatial axis."""

    length: int
    kernel: int
    stride: int
    padding: int
    """The padding before the image."""
    positions: int
    """How many windows there are, which is the length of the output."""

    @property
    def extent(self) -> int:
        """From the start of the first window to the end of the last."""
        return (self.positions - 1) * self.stride + self.kernel


def spatial_axes(image: Shape, filters: Shape, attributes: Attributes) -> tuple[Axis, ...]:
    """The axes of a convolution without groups, given the shapes of `X` and `W`. Surplus list entries are ignored."""
    _refuse_dilations(filters, attributes)
    count = len(image) - 2
    pads = attributes.pads if attributes.auto_pad == "NOTSET" else _automatic_pads(image, attributes)
    entry(filters, 0, "the shape of W")
    if count <= UNROLLED_AXES:
        entry(attributes.kernel_shape, count - 1, "kernel_shape")
        entry(attributes.strides, count - 1, "strides")
    axes = []
    for index, length in enumerate(image[2:]):
        kernel = entry(attributes.kernel_shape, index, "kernel_shape")
        require(U32, kernel <= length, "u32_sub Overflow", "Orion needs the kernel to fit the image before padding")
        room = U32.add(U32.add(length - kernel, entry(pads, index, "pads")), entry(pads, index + count, "pads"))
        stride = entry(attributes.strides, index, "strides")
        axes.append(axis := Axis(length, kernel, stride, pads[index], U32.add(U32.div(room, stride), 1)))
        if count > UNROLLED_AXES:
            _check_extents([axis])
            I32.sub(as_i32(axis.positions * stride, "position"), -axis.padding)  # the general loop's range is in i32
    _check_extents(axes)
    return tuple(axes)


def _check_extents(axes: Sequence[Axis]) -> None:
    """Orion holds the padding in an i32, and the end of its walk along an axis in a usize."""
    for axis in axes:
        as_i32(axis.padding, "padding")
    for axis in axes:
        U32.mul(axis.positions, axis.stride)


def _refuse_dilations(filters: Shape, attributes: Attributes) -> None:
    """Raise the panic that any dilation but 1 ends in.

    Orion stretches the kernel to `(length - 1) * dilation + 1`, and then requires the dilation to divide that.
    """
    dilations = attributes.dilations
    if entry(dilations, 0, "dilations") == min(dilations) == max(dilations) == 1:
        return
    first = U32.sub(len(filters), len(dilations))
    spread = list(filters[:first])
    for index, dilation in enumerate(dilations):
        spread.append(_dilated(filters[first + index], dilation))
        _dilated(entry(attributes.kernel_shape, index, "kernel_shape"), dilation)
    U32.sub(usize_product(reversed(spread)), 1)
    entry(filters, 1, "the shape of W")
    raise CairoPanic("incompatible step value", "Orion's conv fails on every dilation but 1")


def _dilated(length: int, dilation: int) -> int:
    return U32.add(length, U32.mul(U32.sub(length, 1), U32.sub(dilation, 1)))


def _automatic_pads(image: Shape, attributes: Attributes) -> list[int]:
    """Unlike ONNX, Orion pads for VALID as for SAME_UPPER, and takes the length of spatial axis `i` from `image[i]`."""
    fronts, backs = [], []
    for index, length in enumerate(image[:-2]):
        stride = entry(attributes.strides, index, "strides")
        positions = U32.div(U32.sub(U32.add(length, stride), 1), stride)
        last_start = U32.mul(U32.sub(positions, 1), stride)
        needed = U32.sub(U32.add(last_start, entry(attributes.kernel_shape, index, "kernel_shape")), length)
        fronts.append(U32.add(needed, attributes.auto_pad == "SAME_LOWER") // 2)
        backs.append(needed - fronts[-1])
    return fronts + backs
