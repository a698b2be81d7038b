"""The windows of a convolution: how many there are, and which elements of an image and of a filter meet in each.

Padding is never read: a window that hangs over an edge is clipped, and so is the filter. A *tap* is one term of a
window's sum: an offset into the image, and one into the filter. Windows that are clipped in the same way have the same
taps, which are listed once, as a *pattern*. The checks are those of Orion's `conv.cairo`.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, U32, Codes
from fixedpoint.formats.primitives import require
from fixedpoint.panics import OUT_OF_GAS, UNWRAP_FAILED
from ops.core.checks import as_i32, entry, out_of_bounds, row_major_steps, usize_product
from ops.core.tensor import Shape
from ops.limits import TooLarge

UNROLLED_AXES = 3
"""Orion has a separate loop for each count of spatial axes up to this one, and a general loop for higher counts."""
MAX_TAPS = 1 << 24
"""The most taps in all the patterns together. A pattern takes time of its own, so it counts as `_WINDOW_COST` more."""
_WINDOW_COST = 256
_REMEMBERED_TERMS = 1 << 16
_REMEMBERED_SIZE = 1 << 8
_NOTHING_READ = -(1 << 62)
_NO_TAPS = np.empty(0, np.int64)
_IN_PADDING = "a window lies wholly in the padding"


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


class Box(NamedTuple):
    """A block of flat data."""

    start: int
    shape: Shape
    reach: int
    """How long the data must be for Orion to slice the block. Even an empty slice must start within the data."""


class LatePanic(NamedTuple):
    """A panic, and the count of steps or positions that are finished before it."""

    after: int
    message: str
    step: str


class Windows(NamedTuple):
    """The windows up to the first that panics, as flat tables for a kernel."""

    failure: LatePanic | None
    corners: Codes
    """For each position, how far its window lies past the first window in the flat data."""
    patterns: Codes
    """For each position, the number of its pattern."""
    reaches: Codes
    """For each pattern, how much data it needs past a window's corner."""
    bounds: Codes
    """The taps of pattern `p` are those from `bounds[p]` to `bounds[p + 1]`."""
    image_taps: Codes
    filter_taps: Codes


def offsets(shape: Shape, steps: Shape) -> Codes:
    """The place in flat data of each element of a block. The array may be shared, so it is read-only."""
    return (_remembered_offsets if prod(shape) <= _REMEMBERED_SIZE else _offsets)(shape, steps)


def _offsets(shape: Shape, steps: Shape) -> Codes:
    grid = np.zeros((), np.int64)
    for length, step in zip(shape, steps, strict=True):
        grid = grid[..., None] + np.arange(length) * step
    grid.flags.writeable = False
    return grid


_remembered_offsets = lru_cache(maxsize=1024)(_offsets)


def find_windows(axes: tuple[Axis, ...], image_size: int, filter_size: int) -> Windows:
    """`image_size` is the length of all the data of `X`, and `filter_size` that of one channel of one filter."""
    is_small = prod(axis.positions for axis in axes) * max(filter_size, 1) <= _REMEMBERED_TERMS
    return (_remembered_windows if is_small else _tabulate)(axes, image_size, filter_size)


def _tabulate(axes: tuple[Axis, ...], image_size: int, filter_size: int) -> Windows:
    shape = tuple([axis.positions for axis in axes])
    steps, position_steps = row_major_steps([axis.length for axis in axes]), row_major_steps(shape)
    corners = offsets(shape, tuple([axis.stride * step for axis, step in zip(axes, steps, strict=True)])).ravel()
    # Pattern 0 has no taps. The positions after a panic keep it.
    patterns, reaches, bounds = np.zeros(shape, np.int64), [_NOTHING_READ], [0, 0]
    image_taps, filter_taps = [_NO_TAPS], [_NO_TAPS]
    failure, edges = _position_overflow(axes, position_steps), _far_edges(axes)
    for positions in _clipped_alike(axes, edges):
        first = sum([part.start * step for part, step in zip(positions, position_steps, strict=True)])
        if failure and first >= failure.after:
            break
        starts = [part.start * axis.stride - axis.padding for part, axis in zip(positions, axes, strict=True)]
        try:
            image = _image_box(axes, starts, edges, steps, image_size)
            filter_taps.append(_filter_taps(axes, starts, prod(image.shape), filter_size))
        except CairoPanic as panic:
            failure = LatePanic(first, panic.message, panic.step)
            break
        patterns[positions], corner = len(reaches), corners.item(first)
        image_taps.append(offsets(image.shape, steps).ravel() + (image.start - corner))
        reaches.append(image.reach - corner)
        bounds.append(bounds[-1] + len(filter_taps[-1]))
        if bounds[-1] + len(reaches) * _WINDOW_COST > MAX_TAPS:
            raise TooLarge(f"the clipped windows of this convolution have more than {MAX_TAPS:,} terms")
    taps = np.concatenate(image_taps), np.concatenate(filter_taps)
    return Windows(failure, corners, patterns.ravel(), np.array(reaches), np.array(bounds), *taps)


_remembered_windows = lru_cache(maxsize=64)(_tabulate)


def _far_edges(axes: Sequence[Axis]) -> list[int]:
    """Where windows are clipped. With three axes, Orion clips the third at the length of the second."""
    lengths = [axis.length for axis in axes]
    return [*lengths[:2], lengths[1]] if len(axes) == 3 else lengths


def _clipped_alike(axes: Sequence[Axis], edges: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """The blocks of positions that share a pattern, ordered by their first position.

    Along an axis, the positions that touch neither edge are one slice, and every other position is a slice of its own.
    """
    if not axes:
        yield ()
        return
    axis, position = axes[0], 0
    clear = min((min(axis.length, edges[0]) - axis.kernel + axis.padding) // axis.stride + 1, axis.positions)
    while position < axis.positions:
        stop = clear if position * axis.stride >= axis.padding and position < clear else position + 1
        for rest in _clipped_alike(axes[1:], edges[1:]):
            yield slice(position, stop), *rest
        position = stop


def _image_box(axes: Sequence[Axis], starts: list[int], edges: list[int], steps: Shape, image_size: int) -> Box:
    """The part of the image under a window that starts at these indices, which are negative in the padding."""
    # Orion turns a negative end into its magnitude, which matters once the padding is wider than the kernel.
    spans = [
        (max(start, 0), abs(min(start + axis.kernel, edge)))
        for start, axis, edge in zip(starts, axes, edges, strict=True)
    ]
    return _box(spans, steps, image_size)


def _filter_taps(axes: Sequence[Axis], starts: list[int], terms: int, filter_size: int) -> Codes:
    """The elements of a filter that meet the image under that window."""
    if terms == filter_size:
        return np.arange(terms)
    spans = [
        (max(-start, 0), abs(min(axis.length - start, axis.kernel))) for start, axis in zip(starts, axes, strict=True)
    ]
    kernel = [axis.kernel for axis in axes]
    # With four axes or more, Orion steps through a clipped filter by its lengths where it needs its strides.
    steps = row_major_steps(kernel) if len(axes) <= UNROLLED_AXES else (*kernel[:-1], 1)
    weights = _box(spans, steps, filter_size)
    if prod(weights.shape) != terms:
        raise CairoPanic("unexpected w and img len", "the image and filter are clipped unalike")
    return offsets(weights.shape, steps).ravel() + weights.start


def _box(spans: Sequence[tuple[int, int]], steps: Sequence[int], size: int) -> Box:
    """The block with these starts and stops, in data of `size` elements, or the panic of Orion's copying it.

    Orion takes slices along the last axis. On the other axes it loops `while i != stop`, which never ends if the stop
    lies before the start.
    """
    shape = tuple([stop - start for start, stop in spans])
    if len(shape) > UNROLLED_AXES and min(shape[:-1]) < 0:
        raise CairoPanic("u32_sub Overflow", _IN_PADDING)
    start, reach, endless_step = spans[-1][0], spans[-1][1], None
    for (first, stop), step in zip(spans[:-1], steps, strict=False):
        if stop == first:
            if endless_step is not None:
                raise CairoPanic(OUT_OF_GAS, _IN_PADDING)
            return Box(0, (0,) * len(shape), _NOTHING_READ)
        if stop < first:
            endless_step = step
        start, reach = start + first * step, reach + max(stop - 1, first) * step
    if shape[-1] < 0:
        raise CairoPanic("u32_sub Overflow", _IN_PADDING)
    # An endless loop reads past the end of the data. If its step is 0, it runs out of gas instead.
    if reach > size or endless_step:
        raise out_of_bounds("a window runs past the end of the data")
    if endless_step == 0:
        raise CairoPanic(OUT_OF_GAS, _IN_PADDING)
    return Box(start, shape, reach)


def _position_overflow(axes: Sequence[Axis], position_steps: Shape) -> LatePanic | None:
    """The first overflow of the i32 in which Orion counts positions along an axis.

    It counts in steps of the stride, and divides by the stride to find the output's index. Its signed division also
    multiplies the two operands, to find the sign, so the index times the stride squared must fit.
    """
    failures = []
    for axis, inner in zip(axes, position_steps, strict=True) if len(axes) <= UNROLLED_AXES else ():
        end, overflowing = axis.positions * axis.stride, I32.high // axis.stride**2 + 1
        if end > I32.high:
            return LatePanic(0, UNWRAP_FAILED, "Orion counts positions in an i32")
        if overflowing * axis.stride < end + axis.padding:
            after = min(overflowing, axis.positions) * inner
            failures.append(LatePanic(after, "i32_mul Overflow", "Orion multiplies a position by the stride squared"))
    return min(failures, default=None)
