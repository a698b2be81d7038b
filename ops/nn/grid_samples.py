"""Sampling images at the points of a grid, after Orion's `grid_sample.cairo`.

Each step runs on many points at once, in the order in which Orion takes the steps for one point. So a panic among
several points may not be Orion's first, and the work is then narrowed to the first point that fails.
"""

from collections.abc import Sequence
from functools import reduce
from math import prod
from typing import Annotated, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.formats import I64, U32, Codes, FixedFormat, Stored, as_fixed_format, stored_alike
from fixedpoint.formats.primitives import require
from fixedpoint.functions.stepwise import floor, round_
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import entry, out_of_bounds, usize_product
from ops.core.kinds import TextKind, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NOT_WIDE
from ops.limits import check_size
from ops.nn.interpolation import CUBIC, LINEAR, MODES, NEAREST, cubic_weight, default_cubic_a, to_usize, weighted_sums
from ops.nn.pieces import GATHERED_ELEMENTS, assembled, first_failing, pieces
from ops.nn.running_sums import largest_magnitude, needs_checks
from ops.registry import operator

__all__ = ["grid_sample"]

PADDING_MODES = ("ZEROS", "BORDER", "REFLECTION")
_ZEROS, _BORDER, _REFLECTION = range(len(PADDING_MODES))

_MODULE = "orion::operators::nn::functional::grid_sample"
Mode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::MODE", MODES)]
PaddingMode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::PADDING_MODE", PADDING_MODES)]

OUTSIDE = -1
"""The index of a pixel that counts as zero."""

_OFFSETS = {NEAREST: (0,), LINEAR: (0, 1), CUBIC: (-1, 0, 1, 2)}
_LEAST_POINTS = 256  # At least this many points are sampled at a time, however many channels there are.


class GridTaps:
    """From the points of a grid to the pixels around them and their weights, in images of these spatial `lengths`."""

    def __init__(self, f: FixedFormat, lengths: Shape, aligned: bool, mode: int, padding: int) -> None:
        self.f, self.lengths, self.mode, self.count = f, lengths, mode, len(_OFFSETS[mode])
        self._aligned, self._padding = int(aligned), padding
        margin, codes = f.one if aligned else f.one // 2, [f.from_whole(length, False) for length in lengths]
        self._limits = [(code, 0 if aligned else ~margin, f.sub(code, margin)) for code in codes]
        """For each axis: its length, and its least and greatest coordinate."""

    def coordinates(self, points: Stored) -> list[Stored]:
        """For each axis of the image, a flat array of where the points lie, in pixels."""
        given = [points[..., column].ravel() for column in range(points.shape[-1])[::-1][: len(self.lengths)]]
        found = [self._each(_denormalized, x, self._limits[axis][0], self._aligned) for axis, x in enumerate(given)]
        require(self.f, points.shape[-1] == len(given), INDEX_OUT_OF_BOUNDS, "a point has too many coordinates")
        if self.mode == NEAREST:
            found = [self._each(_rounded, x) for x in found]
        if self._padding != _ZEROS:
            found = [self._each(_padded, x, self._padding, *self._limits[axis]) for axis, x in enumerate(found)]
        return found

    def pixels(self, axis: int, x: Stored) -> Codes:
        """For each tap and point, the index along one axis."""
        below = x if self.mode == NEAREST else self._each(floor, x)
        pixels = np.empty((self.count, len(x)), np.int64)
        for tap, offset in enumerate(_OFFSETS[self.mode]):
            code = self.f.from_whole(abs(offset), offset < 0)
            pixels[tap] = self._each(_pixel, below, code, self._padding, *self._limits[axis], out=I64)
            # NEAREST takes a slice for each axis, and a slice of no elements is never out of bounds.
            if self.lengths[axis] == 0 and (self.mode != NEAREST or all(self.lengths[axis + 1 :])):
                require(self.f, self._padding == _ZEROS, INDEX_OUT_OF_BOUNDS, "X is empty")
        return pixels

    def weights(self, x: Stored, pixels: Codes) -> Stored:
        return np.stack(stored_alike([self._each(_weight, x, row, tap, self.mode) for tap, row in enumerate(pixels)]))

    def _each(self, algorithm: arrays.Algorithm, *operands: arrays.ArrayOrCode, out: Format | None = None) -> Stored:
        return arrays.Elements(algorithm, self.f, operands, out or self.f).run()


def _denormalized(f: FixedFormat, x: int, length: int, aligned: int) -> int:
    if aligned:
        return f.mul(_halved(f.add(x, f.one)), f.sub(length, f.one))
    return _halved(f.sub(f.mul(f.add(x, f.one), length), f.one))


def _halved(code: int) -> int:
    """A division by two. The shift truncates the magnitude and keeps the sign, whichever that is."""
    return code >> 1


def _rounded(f: FixedFormat, x: int) -> int:
    """Round to the nearest. Only positive halves go to the even neighbour."""
    whole = round_(f, x)
    return whole - f.one if x > 0 and x & (2 * f.one - 1) == f.one >> 1 else whole


def _padded(f: FixedFormat, x: int, padding: int, length: int, low: int, high: int) -> int:
    """A coordinate outside `low` to `high`, brought back into the image."""
    if low <= x <= high:
        return x
    if padding == _BORDER:
        return 0 if x < 0 else min(x, f.sub(length, f.one))
    span = f.sub(high, low)
    excess = f.sub(low, x) if x < low else f.sub(x, high)
    turns = f.floor(f.div(excess, span))
    rest = f.sub(excess, f.mul(turns, span))
    return f.add(low, rest) if (f.rem(turns, 2 * f.one) == 0) == (x < low) else f.sub(high, rest)


def _pixel(f: FixedFormat, below: int, offset: int, padding: int, length: int, low: int, high: int) -> int:
    """The index of the pixel that lies `offset` past the whole coordinate `below`."""
    whole = f.add(below, offset) if offset else below  # adding zero would lose a negative zero
    if padding == _ZEROS:
        return whole >> f.fraction_bits if 0 <= whole < length else OUTSIDE
    if padding == _BORDER:
        return to_usize(f, 0 if whole < 0 else min(whole, f.sub(length, f.one)))
    return to_usize(f, _padded(f, whole, padding, length, low, high))


def _weight(f: FixedFormat, x: int, pixel: int, tap: int, mode: int) -> int:
    fraction = f.raw_value(x) & (f.one - 1)
    if pixel == OUTSIDE:
        return 0
    if mode == CUBIC:
        return cubic_weight(f, tap, fraction, default_cubic_a(f))
    return fraction if tap else f.one - fraction


@operator("nn", NOT_WIDE)
def grid_sample(
    X: Tensor,
    grid: Tensor,
    align_corner: Usize | None = None,
    mode: Mode | None = None,
    padding_mode: PaddingMode | None = None,
) -> Tensor:
    """The images `X`, shaped `(batch, channels, ...)`, at the points of `grid`, shaped `(batch, ..., coordinates)`.

    Coordinates run from -1 to 1, the last axis first. The defaults are ONNX's: `LINEAR`, `ZEROS` and no alignment.
    A coordinate that truncates or rounds to negative zero counts as outside the image, and `NEAREST` rounds negative
    halves away from zero.

    >>> line, points = Tensor.from_float([[[0, 4]]], "fp16x16"), Tensor.from_float([[[-1], [0.5]]], "fp16x16")
    >>> grid_sample(line, points, align_corner=1).to_float()
    array([[[0., 3.]]])
    """
    f = as_fixed_format(X.dtype)
    usize_product(reversed(X.shape))  # Orion's strides, which can overflow on an empty tensor
    usize_product(reversed(grid.shape))
    entry(X.shape, 1, "the shape of X")
    padding = PADDING_MODES.index(padding_mode or "ZEROS")
    taps = GridTaps(f, X.shape[2:], bool(align_corner), MODES.index(mode or "LINEAR"), padding)
    shape = (*X.shape[:2], *grid.shape[1:][: U32.sub(grid.ndim, 2)])
    require(f, usize_product(shape) > 0, "wrong tensor shape", "Orion gives an empty result the shape of a scalar")
    _check_grid(grid, taps)
    check_size(shape)
    images = min(X.shape[0], grid.shape[0])
    points = grid.stored[:images].reshape(images, -1, X.ndim - 2)
    samples = _Sampler(taps, X.stored).run(X.stored[:images], points, shape[2:])
    require(f, images == X.shape[0], INDEX_OUT_OF_BOUNDS, "grid has fewer images than X")
    return wrap(samples.reshape(shape), f)


def _check_grid(grid: Tensor, taps: GridTaps) -> None:
    """Orion notices some wrong shapes only part of the way through the first point, which may panic first."""
    f, rank, point_axes = taps.f, len(taps.lengths), grid.ndim - 2
    require(f, grid.shape[0] > 0 or grid.shape[-1] == 0, INDEX_OUT_OF_BOUNDS, "grid is empty")
    require(f, point_axes <= rank, INDEX_OUT_OF_BOUNDS, "grid has more axes than X")
    require(f, point_axes > 0, "u32_sub Overflow", "grid has no axis of points")
    # Orion keeps one stride of X for each axis of points. It needs all but the last, unless an empty axis stops it.
    lacks_strides = point_axes < rank - 1 and (taps.mode == NEAREST or all(taps.lengths[: point_axes + 1]))
    if grid.shape[-1] != rank or lacks_strides:
        coordinates = taps.coordinates(grid.stored.ravel()[: grid.shape[-1]])
        require(f, len(coordinates) == rank, "pixel at nd array: wrong dim", "a point has too few coordinates")
        for axis in range(point_axes + 1 if taps.mode == NEAREST else 0):
            taps.pixels(axis, coordinates[axis])
        raise out_of_bounds("grid has at least two axes fewer than X")


class _Sampler:
    """`x` has the axes image, channel and space. `points` has the axes image, point and coordinate."""

    def __init__(self, taps: GridTaps, x: Stored) -> None:
        self.f, self.taps, self.lengths, rank = taps.f, taps, taps.lengths, len(taps.lengths)
        # The magnitudes of two linear weights add up to just 1, and those of four cubic ones to less than 3/2.
        bound = largest_magnitude(x) * 3**rank >> rank if taps.mode == CUBIC and x.size else 0
        self.checked = needs_checks(self.f, bound)
        # Orion interpolates every line along the last axis, under a tap or not. That shows only if a sum can overflow.
        self.visits_all = [bool(self.checked) or length < taps.count for length in self.lengths[:-1]] + [False]
        """For each axis, whether a point visits all its indices or only those of its taps."""

    def run(self, x: Stored, points: Stored, grid_shape: Shape) -> Stored:
        try:
            return self._in_pieces(x, points)
        except CairoPanic:
            self._rerun_first_failure(x, points, grid_shape)
            raise

    def _in_pieces(self, x: Stored, points: Stored) -> Stored:
        (images, channels), count = x.shape[:2], points.shape[1]
        pairs = zip(self.lengths, self.visits_all, strict=True)
        visited = max(prod(length if everywhere else self.taps.count for length, everywhere in pairs), 1)
        at_a_time = max(GATHERED_ELEMENTS // (visited * channels), min(_LEAST_POINTS, GATHERED_ELEMENTS // visited))
        parts = (
            (np.s_[batch, :, some], self._sample(x[batch], self.taps.coordinates(points[batch, some])))
            for batch, some in pieces((images, count), at_a_time)
        )
        return assembled((images, channels, count), parts)

    def _rerun_first_failure(self, x: Stored, points: Stored, grid_shape: Shape) -> None:
        image = first_failing(len(x), lambda part: self._in_pieces(x[part], points[part]))
        x, points = x[image][None], points[image][None]
        channel = first_failing(x.shape[1], lambda part: self._in_pieces(x[:, part], points))
        x = x[:, channel][None]
        point = first_failing(points.shape[1], lambda part: self._in_pieces(x, points[:, part]))
        try:
            coordinates = self.taps.coordinates(points[:, point])
            # Orion finds the taps of an axis only when it has interpolated the first lines along the later axes.
            for axis in reversed(range(1, len(self.lengths) if self.checked else 0)):
                self._sample(x.reshape(-1, *self.lengths[axis - 1 :])[:1], coordinates[axis:])
            self._sample(x, coordinates)
        except CairoPanic as panic:
            panic.element = image, channel, *map(int, np.unravel_index(point, grid_shape))
            raise panic from None

    def _sample(self, x: Stored, coordinates: Sequence[Stored]) -> Stored:
        """The value of each channel of each image at its points. `x` may have only the last of the spatial axes."""
        (images, channels), points, is_nearest = x.shape[:2], len(coordinates[0]), self.taps.mode == NEAREST
        by_axis = dict(enumerate(coordinates, len(self.lengths) - len(coordinates)))
        # NEAREST starts at the first axis. The others start at the last, and skip those that follow an empty one.
        order = list(by_axis) if is_nearest else [axis for axis in reversed(by_axis) if all(self.lengths[:axis])]
        pixels = {axis: self.taps.pixels(axis, by_axis[axis]) for axis in order}
        if x.size == 0:
            return np.zeros((images, channels, points // images), self.f.storage)
        values = x.swapaxes(0, 1).reshape(channels, -1).take(self._places(images, pixels), 1, mode="clip")
        if is_nearest:
            values[..., np.flatnonzero(reduce(np.minimum, pixels.values()) == OUTSIDE)] = 0
        else:
            for axis in order:
                if self.visits_all[axis]:
                    values = np.take_along_axis(values.reshape(-1, self.lengths[axis], points), pixels[axis][None], 1)
                values = weighted_sums(self.f, values, self.taps.weights(by_axis[axis], pixels[axis]), self.checked)
        return values.reshape(channels, images, -1).swapaxes(0, 1)

    def _places(self, images: int, pixels: dict[int, Codes]) -> Codes:
        """What each point visits, in one channel of all the images, flat. A tap that is outside may be anywhere."""
        points = pixels[max(pixels)].shape[1]
        places = np.arange(images).repeat(points // images)[None]
        for axis in sorted(pixels):
            visited = np.arange(self.lengths[axis])[:, None] if self.visits_all[axis] else pixels[axis]
            places = (places[:, None] * self.lengths[axis] + visited).reshape(-1, points)
        return places
