"""The taps of `resize` along one axis: where each output lies in the input, and the weights of the pixels around it."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import NEGATIVE_ZERO, Codes, FixedFormat, magnitude
from fixedpoint.formats.primitives import require
from fixedpoint.functions.stepwise import ceil
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.limits import check_size
from ops.nn.interpolation import CUBIC, LINEAR, NEAREST, cubic_weight

TRANSFORMATIONS = (
    "HALF_PIXEL",
    "ALIGN_CORNERS",
    "ASYMMETRIC",
    "TF_CROP_AND_RESIZE",
    "PYTORCH_HALF_PIXEL",
    "HALF_PIXEL_SYMMETRIC",
)
HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC, CROP, PYTORCH_HALF_PIXEL, SYMMETRIC = range(len(TRANSFORMATIONS))
NEAREST_MODES = ("ROUND_PREFER_FLOOR", "ROUND_PREFER_CEIL", "FLOOR", "CEIL")

_REMEMBERED_LENGTH = 1 << 12


class Method(NamedTuple):
    """The attributes that all axes share."""

    f: FixedFormat
    transformation: int
    mode: int
    nearest_mode: int
    antialias: int | None
    cubic_a: int
    exclude_outside: bool


class Axis(NamedTuple):
    length: int
    size: int
    """The lengths of the input and of the output."""
    scale: int
    roi: tuple[int, ...] | None
    """The codes of its start and its end, as far as they are given."""


class Taps(NamedTuple):
    places: Codes
    weights: Codes
    """Both have the axes tap and output."""
    outside: Codes
    """The outputs that take the extrapolation value."""
    gain: int
    """The most that the magnitudes of one output's weights add up to."""
    copies: bool
    """Whether they only copy the input."""


def find_taps(method: Method, axis: Axis, outputs: range) -> Taps:
    """The arrays may be shared, so they must not be written to."""
    return (_remembered_taps if max(axis.length, axis.size) <= _REMEMBERED_LENGTH else _taps)(method, axis, outputs)


def _taps(method: Method, axis: Axis, outputs: range) -> Taps:
    f, roi = method.f, axis.roi
    width = f.from_whole(axis.length, False)
    scaled_width = f.mul(axis.scale, width)
    if method.transformation == CROP:
        require(f, roi is not None, "roi cannot be None.", "TF_CROP_AND_RESIZE needs a roi")
        require(f, len(roi or ()) == 2, INDEX_OUT_OF_BOUNDS, "roi needs a start and an end")
    start, end = roi if roi and method.transformation == CROP else (0, 0)
    indices = f.pack([index << f.fraction_bits for index in outputs])
    constants = method.transformation, axis.scale, width, scaled_width, axis.size << f.fraction_bits, start, end
    sources = arrays.apply(_source, f, indices, *constants)
    inside = (method.transformation != CROP) | ((sources >= 0) & (sources <= width - f.one))
    places, weights = np.zeros((1, len(outputs)), np.int64), np.zeros((1, len(outputs)), f.storage)
    if inside.any():
        some_places, some_weights = _neighbours(method, axis, sources[inside])
        places, weights = (np.zeros((len(x), len(outputs)), x.dtype) for x in (some_places, some_weights))
        places[:, inside], weights[:, inside] = some_places, some_weights
    copies = np.array_equal(places, np.arange(axis.length)[None]) and bool((weights == f.one).all())
    gain = int(abs(f.raw_value(weights)).sum(0, object).max())
    return Taps(places, weights, np.flatnonzero(~inside), gain, copies)


_remembered_taps = lru_cache(maxsize=64)(_taps)


def _source(
    f: FixedFormat, x: int, transformation: int, scale: int, width: int, scaled: int, size: int, start: int, end: int
) -> int:
    """Where the output `x` lies in the input. `scaled` is `scale * width`, which can fall just short of `size`."""
    half, last = f.one >> 1, width - f.one
    if transformation == ALIGN_CORNERS:
        return 0 if scaled == f.one else f.div(f.mul(x, last), f.sub(scaled, f.one))
    if transformation == ASYMMETRIC:
        return f.div(x, scale)
    if transformation == CROP:
        span = f.mul(f.one if scaled == f.one else x, f.sub(end, start))
        offset = f.div(f.mul(span, last), 2 * f.one if scaled == f.one else f.sub(scaled, f.one))
        return f.add(offset, f.mul(start, last))
    if transformation == PYTORCH_HALF_PIXEL and scaled == f.one:
        return ~half
    offset = f.mul(width >> 1, f.sub(f.one, f.div(size, scaled))) if transformation == SYMMETRIC else 0
    return f.sub(f.add(offset, f.div(f.add(x, half), scale)), half)


def _neighbours(method: Method, axis: Axis, sources: Codes) -> tuple[Codes, Codes]:
    """The places and the weights of the taps. Taps of weight zero go last, and rows of only those are dropped."""
    f, mode = method.f, method.mode
    if mode == NEAREST and method.antialias is not None:
        raise CairoPanic("antialias not for mode NEAREST", "even an antialias of 0 counts")
    # For CUBIC, even an `antialias` of 0 switches it on.
    smooths = method.antialias is not None and (mode == CUBIC or method.antialias > 0)
    scale, reach = min(axis.scale, f.one), 2 if mode == CUBIC else 1  # `reach` is the number of taps on each side
    if smooths:
        reach = magnitude(f.floor(f.div(f.from_whole(reach, True), scale))) >> f.fraction_bits
        # Orion holds the count of linear taps, and the end of the cubic ones, in the type itself, which can overflow.
        f.add(2 * f.one, f.mul(2 * f.one if mode == LINEAR else f.one, (reach - 1) * f.one))
    # The least fraction at which NEAREST takes the later pixel.
    threshold = (f.one // 2 + 1, f.one // 2, f.one, 0)[method.nearest_mode]
    codes = f.pack([threshold, scale, method.cubic_a])
    operands = sources, codes, mode, int(smooths), int(method.exclude_outside), axis.length
    shape = len(sources), 2 * reach + 1
    table = arrays.map_rows(_weigh, f, shape, 8 * check_size(shape) // len(sources), *operands).T
    weights, places = table[:-1], table[-1].astype(np.int64) + np.arange(2 * reach)[:, None]
    is_zero = (weights == 0) | (weights == NEGATIVE_ZERO)
    kept = np.argsort(is_zero, 0, kind="stable")[: max(2 * reach - is_zero.sum(0).min(), 1)]
    return np.take_along_axis(places, kept, 0).clip(0, axis.length - 1), np.take_along_axis(weights, kept, 0)


def _weigh(
    f: FixedFormat, index: int, row: Any, sources: Any, codes: Any, mode: int, smooths: int, excludes: int, length: int
) -> None:
    """The weights of consecutive pixels, and then the first pixel's index, which may lie before the image."""
    source, count, threshold, scale, a = sources[index], len(row) - 1, codes[0], codes[1], codes[2]
    reach, below = count // 2, f.floor(source)
    fraction = f.one if below == source else f.sub(source, below)
    total = 0
    for tap in range(count):
        if smooths:
            steps = tap + 1 - reach
            distance = magnitude(f.mul(scale, f.sub(f.from_whole(abs(steps), steps < 0), fraction)))
            row[tap] = _smooth_cubic(f, distance, a) if mode == CUBIC else max(f.one - distance, 0)
            total = f.add(total, row[tap])
        elif mode == CUBIC:
            row[tap] = cubic_weight(f, tap, fraction, a)
        else:
            later = fraction if mode == LINEAR else f.one if fraction >= threshold else 0
            row[tap] = later if tap else f.one - later
    for tap in range(count if smooths else 0):
        row[tap] = f.div(row[tap], total)
    # Orion looks for the pixels in a copy of the line that is padded by `reach` at each end.
    after = ceil(f, f.add(source, f.from_whole(count, False) >> 1)) >> f.fraction_bits
    require(f, max(after, 1) >= reach, "u32_sub Overflow", "an output lies a whole pixel before the image")
    row[count] = first = min(max(after, 1) - reach, length) - reach
    if excludes:
        total = 0
        for tap in range(count):
            row[tap] = row[tap] if 0 <= first + tap < length else 0
            total = f.add(total, row[tap])
        for tap in range(count):
            row[tap] = f.div(row[tap], total)


def _smooth_cubic(f: FixedFormat, x: int, a: int) -> int:
    """The curve of `cubic_weight` at the distance `x`. Orion multiplies it out here, so it truncates otherwise."""
    square = f.mul(x, x)
    cube = f.mul(x, square)
    if x <= f.one:
        return f.add(f.sub(f.mul(f.add(a, 2 * f.one), cube), f.mul(f.add(a, 3 * f.one), square)), f.one)
    if x >= 2 * f.one:
        return 0
    leading = f.sub(f.mul(a, cube), f.mul(f.mul(5 * f.one, a), square))
    return f.sub(f.add(leading, f.mul(f.mul(8 * f.one, a), x)), f.mul(4 * f.one, a))
