"""The taps of `grid_sample`: from the points of a grid to the pixels around them, and their weights."""

import numpy as np

from fixedpoint import Format
from fixedpoint.execution import arrays
from fixedpoint.formats import I64, Codes, FixedFormat, Stored, stored_alike
from fixedpoint.formats.primitives import require
from fixedpoint.functions.stepwise import floor, round_
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.tensor import Shape
from ops.nn.interpolation import CUBIC, LINEAR, NEAREST, cubic_weight, default_cubic_a, to_usize

PADDING_MODES = ("ZEROS", "BORDER", "REFLECTION")
_ZEROS, _BORDER, _REFLECTION = range(len(PADDING_MODES))

OUTSIDE = -1
"""The index of a pixel that counts as zero."""

_OFFSETS = {NEAREST: (0,), LINEAR: (0, 1), CUBIC: (-1, 0, 1, 2)}


class GridTaps:
    """For images with these spatial `lengths`. Each step runs on all the points before the next step starts."""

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
