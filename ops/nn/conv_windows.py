"""Which elements of an image meet which elements of a filter, at each position of a convolution.

Padding is never read: a window that hangs over an edge is clipped, and so is the filter. All the positions that are
clipped alike share their *taps*: the offsets of their terms.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, Codes
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS, OUT_OF_GAS, UNWRAP_FAILED
from fixedpoint.primitives import require
from ops.limits import TooLarge
from ops.nn.conv_geometry import UNROLLED_AXES, Axis, row_major_steps
from ops.tensor import Shape

MAX_TAPS = 1 << 24
"""The most terms in all the distinct windows together. Each window counts as `_WINDOW_COST` more."""
_WINDOW_COST = 256
_REMEMBERED_TERMS = 1 << 16
_NOTHING_READ = -(1 << 62)


class Box(NamedTuple):
    """A block of flat data."""

    start: int
    shape: Shape
    reach: int
    """The length of data that Orion's slices need. An empty slice needs its start."""


class Failure(NamedTuple):
    """A panic, and the count of steps or positions that are finished before it."""

    after: int
    message: str
    step: str


@dataclass(frozen=True)
class Windows:
    """The windows up to the first that fails, as flat tables."""

    failure: Failure | None
    starts: Codes
    reaches: Codes
    first_taps: Codes
    last_taps: Codes
    """For each position: where its window starts and ends in an image, and which of the taps are its own."""
    image_taps: Codes
    filter_taps: Codes


def offsets(shape: Sequence[int], steps: Sequence[int], start: int = 0) -> Codes:
    """The place in flat data of each element of a block."""
    grid = np.array(start, np.int64)
    for length, step in zip(shape, steps, strict=True):
        grid = grid[..., None] + np.arange(length) * step
    return grid


def find_windows(axes: tuple[Axis, ...], image_size: int, filter_size: int) -> Windows:
    """`image_size` is the length of all the data of `X`, and `filter_size` that of one channel of one filter."""
    is_small = prod(axis.positions for axis in axes) * max(filter_size, 1) <= _REMEMBERED_TERMS
    return (_remembered if is_small else _tabulate)(axes, image_size, filter_size)


def _tabulate(axes: tuple[Axis, ...], image_size: int, filter_size: int) -> Windows:
    shape = [axis.positions for axis in axes]
    steps = row_major_steps([axis.length for axis in axes])
    moves = [axis.stride * step for axis, step in zip(axes, steps, strict=True)]
    starts, reaches, first_taps, last_taps = tables = np.zeros((4, *shape), np.int64)
    image_taps, filter_taps, taps = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    failure = _position_overflow(axes)
    for positions in _clipped_alike(axes, _far_edges(axes)):
        first = sum(part.start * step for part, step in zip(positions, row_major_steps(shape), strict=True))
        if failure and first >= failure.after:
            break
        try:
            image, weights = _window(axes, positions, image_size, filter_size)
        except CairoPanic as panic:
            failure = Failure(first, panic.message, panic.step)
            break
        filter_taps.append(weights)
        image_taps.append(offsets(image.shape, steps).ravel())
        moved = offsets(starts[positions].shape, moves)
        starts[positions], reaches[positions] = moved + image.start, moved + image.reach
        first_taps[positions], last_taps[positions] = taps, (taps := taps + len(weights))
        if taps + len(filter_taps) * _WINDOW_COST > MAX_TAPS:
            raise TooLarge(f"the clipped windows of this convolution have more than {MAX_TAPS:,} terms")
    starts, reaches, first_taps, last_taps = tables.reshape(4, -1)
    return Windows(failure, starts, reaches, first_taps, last_taps, *map(np.concatenate, (image_taps, filter_taps)))


_remembered = lru_cache(maxsize=64)(_tabulate)


def _far_edges(axes: Sequence[Axis]) -> list[int]:
    """Where windows are clipped. With three axes, Orion clips the third at the length of the second."""
    lengths = [axis.length for axis in axes]
    return [*lengths[:2], lengths[1]] if len(axes) == 3 else lengths


def _clipped_alike(axes: Sequence[Axis], edges: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """Blocks of positions, in the order of their first ones. Along an axis, all that are clear of its edges are one."""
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


def _window(axes: Sequence[Axis], positions: tuple[slice, ...], image_size: int, filter_size: int) -> tuple[Box, Codes]:
    """The part of the image at the first of these positions, and the taps of the filter."""
    corners = [(part.start * axis.stride - axis.padding, axis) for part, axis in zip(positions, axes, strict=True)]
    # Orion turns a negative end into its magnitude, which matters once the padding is wider than the kernel.
    spans = [
        (max(corner, 0), abs(min(corner + axis.kernel, edge)))
        for (corner, axis), edge in zip(corners, _far_edges(axes), strict=True)
    ]
    image = _box(spans, row_major_steps([axis.length for axis in axes]), image_size)
    if (terms := prod(image.shape)) == filter_size:
        return image, np.arange(terms)
    spans = [(max(-corner, 0), abs(min(axis.length - corner, axis.kernel))) for corner, axis in corners]
    kernel = [axis.kernel for axis in axes]
    # With four axes or more, Orion steps through a clipped filter by its lengths where it needs its strides.
    steps = row_major_steps(kernel) if len(axes) <= UNROLLED_AXES else (*kernel[:-1], 1)
    weights = _box(spans, steps, filter_size)
    require(I32, prod(weights.shape) == terms, "unexpected w and img len", "the image and filter are clipped unalike")
    return image, offsets(weights.shape, steps, weights.start).ravel()


def _box(spans: Sequence[tuple[int, int]], steps: Sequence[int], size: int) -> Box:
    """Orion copies a block as slices along its last axis. On another axis, a span that ends too soon is never left."""
    shape = tuple([stop - start for start, stop in spans])
    start = sum(span[0] * step for span, step in zip(spans, steps, strict=True))
    outside = "a window lies wholly in the padding"
    require(I32, len(shape) <= UNROLLED_AXES or min(shape[:-1]) >= 0, "u32_sub Overflow", outside)
    endless_step = None
    for length, step in zip(shape[:-1], steps, strict=False):
        if length == 0:
            require(I32, endless_step is None, OUT_OF_GAS, outside)
            return Box(0, (0,) * len(shape), _NOTHING_READ)
        if length < 0:
            endless_step = step
    require(I32, shape[-1] >= 0, "u32_sub Overflow", outside)
    reach = start + shape[-1] + sum(max(length - 1, 0) * step for length, step in zip(shape[:-1], steps, strict=False))
    require(I32, reach <= size and not endless_step, INDEX_OUT_OF_BOUNDS, "a window runs past the end of the data")
    require(I32, endless_step is None, OUT_OF_GAS, outside)
    return Box(start, shape, reach)


def _position_overflow(axes: Sequence[Axis]) -> Failure | None:
    """Orion walks an axis in an i32, a little past its end, and its signed division multiplies by the stride again."""
    failures = []
    inner_positions = row_major_steps([axis.positions for axis in axes])
    for axis, inner in zip(axes, inner_positions, strict=True) if len(axes) <= UNROLLED_AXES else ():
        end, overflowing = axis.positions * axis.stride, I32.high // axis.stride**2 + 1
        if end > I32.high:
            return Failure(0, UNWRAP_FAILED, "Orion counts positions in an i32")
        if overflowing * axis.stride < end + axis.padding:
            after = min(overflowing, axis.positions) * inner
            failures.append(Failure(after, "i32_mul Overflow", "Orion multiplies a position by the stride squared"))
    return min(failures, default=None)
