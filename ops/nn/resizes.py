"""Resizing, after Orion's `resize.cairo`.

For each output, Orion interpolates every line of the input along the last axis, then every line of those results along
the axis before, and so on. One pass over the whole tensor for each axis takes the same sums, each of them once.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import NEGATIVE_ZERO, Codes, FixedFormat, Stored, as_fixed_format, magnitude
from fixedpoint.formats.primitives import require
from fixedpoint.functions.stepwise import ceil, round_
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import check_divisor, entry, usize_product
from ops.core.kinds import Element, TextKind, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NOT_WIDE
from ops.limits import check_size
from ops.nn.interpolation import CUBIC, LINEAR, MODES, NEAREST, cubic_weight, default_cubic_a, to_usize, weighted_sums
from ops.nn.pieces import GATHERED_ELEMENTS, assembled, first_failing, pieces
from ops.nn.running_sums import add_term, finish_sums, largest_magnitude, needs_checks
from ops.registry import operator

__all__ = ["resize"]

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
POLICIES = ("STRETCH", "NOT_LARGER", "NOT_SMALLER")

_MODULE = "orion::operators::tensor::math::resize"
Transformation: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::TRANSFORMATION_MODE", TRANSFORMATIONS)]
Policy: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::KEEP_ASPECT_RATIO_POLICY", POLICIES)]
Mode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::MODE", MODES)]
NearestMode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::NEAREST_MODE", NEAREST_MODES)]

_LONG_ROW = 8  # a shorter row does not fill a vector register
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
    """Those of one axis. The arrays may be shared, so they must not be written to."""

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
    """Where each output lies in the input, and the weights of the pixels around it."""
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


@operator("tensor", NOT_WIDE)
def resize(
    x: Tensor,
    /,
    roi: Tensor | None = None,
    scales: Sequence[Element] | None = None,
    sizes: Sequence[Usize] | None = None,
    antialias: Usize | None = None,
    axes: Sequence[Usize] | None = None,
    coordinate_transformation_mode: Transformation | None = None,
    cubic_coeff_a: Element | None = None,
    exclude_outside: bool | None = None,
    extrapolation_value: Element | None = None,
    keep_aspect_ratio_policy: Policy | None = None,
    mode: Mode | None = None,
    nearest_mode: NearestMode | None = None,
) -> Tensor:
    """The tensor at other `sizes`, or else at other `scales`. The attributes and their defaults are ONNX's.

    Scales and coordinates are truncated numbers of the tensor's own type, so each length must fit that type, and
    `NEAREST` can take another pixel than ONNX does. Any `antialias`, even 0, makes `NEAREST` panic and `CUBIC` smooth.

    >>> resize(Tensor.from_float([0, 4], "fp16x16"), sizes=[4], mode="LINEAR").to_float()
    array([0., 1., 3., 4.])
    """
    f = as_fixed_format(x.dtype)
    require(f, sizes is not None or scales is not None, "size and scale are None", "one of the two is needed")
    factors = [f.code(scale) for scale in scales or ()]
    region = None if roi is None else roi.codes.ravel().tolist()
    if axes is not None:
        factors = factors if scales is None else _on_axes(factors, axes, [f.one] * x.ndim, "scales")
        sizes = None if sizes is None else _on_axes(sizes, axes, x.shape, "sizes")
        if region is not None:
            starts = _on_axes(region, axes, [0] * x.ndim, "roi")
            region = starts + _on_axes(region[len(axes) :], axes, [f.one] * x.ndim, "the second half of roi")
    if sizes is None:
        sizes = [_scaled_length(f, factor, entry(x.shape, i, "the shape"), False) for i, factor in enumerate(factors)]
    else:
        sizes, factors = _fit(f, x.shape, sizes, range(x.ndim) if axes is None else axes, keep_aspect_ratio_policy)
    _check_lengths(f, x.ndim, sizes, factors, region)
    method = Method(
        f,
        TRANSFORMATIONS.index(coordinate_transformation_mode or "HALF_PIXEL"),
        MODES.index(mode or "NEAREST"),
        NEAREST_MODES.index(nearest_mode or "ROUND_PREFER_FLOOR"),
        antialias,
        default_cubic_a(f) if cubic_coeff_a is None else f.code(cubic_coeff_a),
        bool(exclude_outside),
    )
    bounds = [None if region is None else tuple(region[i :: x.ndim][:2]) for i in range(x.ndim)]
    fill = 0 if extrapolation_value is None else f.code(extrapolation_value)
    return wrap(_Resizing(method, [*map(Axis, x.shape, sizes, factors, bounds)], fill).run(x.stored, sizes), f)


def _on_axes(values: Sequence[int], axes: Sequence[int], defaults: Sequence[int], name: str) -> list[int]:
    """A value for each axis of the tensor. Axes that it lacks, and repeats, are ignored."""
    return [entry(values, axes.index(axis), name) if axis in axes else usual for axis, usual in enumerate(defaults)]


def _scaled_length(f: FixedFormat, scale: int, length: int, rounds: bool) -> int:
    scaled = f.mul(scale, f.from_whole(length, False))
    return to_usize(f, round_(f, scaled) if rounds else scaled)


def _fit(
    f: FixedFormat, shape: Shape, sizes: Sequence[int], axes: Sequence[int], policy: str | None
) -> tuple[Sequence[int], list[int]]:
    """The sizes and the scales that follow from the sizes that were asked for."""
    scales = [
        f.div(f.from_whole(entry(sizes, axis, "sizes"), False), f.from_whole(length, False))
        for axis, length in enumerate(shape)
    ]
    if policy in (None, "STRETCH"):
        return sizes, scales
    entry(axes, 0, "axes")
    scale = (min if policy == "NOT_LARGER" else max)(entry(scales, axis, "the shape") for axis in axes)
    sizes = [_scaled_length(f, scale, length, True) if axis in axes else length for axis, length in enumerate(shape)]
    return sizes, [scale if axis in axes else f.one for axis in range(len(shape))]


def _check_lengths(
    f: FixedFormat, rank: int, sizes: Sequence[int], scales: Sequence[int], region: Sequence[int] | None
) -> None:
    """What Orion meets on its way to the first sum."""
    require(f, len(sizes) > 0, "u32_sub Overflow", "there is no axis to resize")
    check_divisor(usize_product(reversed(sizes)), "a length of the output")
    require(f, rank > 0, "scale factor empty", "the tensor has no axis")
    if region is not None and rank > 1:  # it is checked whether or not it is used
        step = f"roi has {len(region)} elements, and needs {2 * rank}"
        require(f, len(region) >= 2, "u32_sub Overflow", step)
        require(f, len(region) >= 2 * rank, INDEX_OUT_OF_BOUNDS, step)
        require(f, len(region) == 2 * rank, "wrong tensor shape", step)
    step = f"there are {len(scales)} scales for {rank} axes"
    require(f, len(scales) >= rank, INDEX_OUT_OF_BOUNDS if len(scales) == rank - 1 else "scale factor empty", step)


def _blend_rows(f: FixedFormat, index: int, row: Any, x: Any, places: Any, weights: Any, checked: int) -> None:
    """`weighted_sums` along the middle one of three axes, so that a whole row has the same taps."""
    block, output = index // places.shape[1], index % places.shape[1]
    for tap in range(places.shape[0]):
        line, weight = places[tap, output], weights[tap, output]
        for k in range(len(row)):
            row[k] = add_term(f, row[k], f.mul(weight, x[block, line, k]), checked)
    finish_sums(f, row, checked)


class _Resizing:
    def __init__(self, method: Method, axes: Sequence[Axis], fill: int) -> None:
        self.f, self.method, self.axes, self.fill = method.f, method, axes, fill

    def run(self, x: Stored, sizes: Sequence[int]) -> Stored:
        """Surplus sizes add axes to the result, along which it repeats."""
        check_size(sizes)
        outputs, surplus = [range(axis.size) for axis in self.axes], sizes[x.ndim :]
        if (largest := max(surplus, default=1) - 1) << self.f.fraction_bits > self.f.high:
            self._checked(x, [range(1)] * x.ndim)  # the first output comes before that index
            self.f.from_whole(largest, False)
        codes = self._checked(x, outputs)
        return codes.repeat(prod(surplus)).reshape(sizes) if surplus else codes

    def _checked(self, x: Stored, outputs: Sequence[range]) -> Stored:
        try:
            return self._passes(x, outputs)
        except CairoPanic:
            first: list[range] = []
            for axis in range(len(outputs)):
                first.append(self._first_failing_output(x, [*first, *outputs[axis:]], axis))
            try:
                self._one_output(x, first)
            except CairoPanic as panic:
                panic.element = tuple(indices.start for indices in first)
                raise panic from None
            raise

    def _first_failing_output(self, x: Stored, outputs: Sequence[range], axis: int) -> range:
        before, indices, after = outputs[:axis], outputs[axis], outputs[axis + 1 :]
        first = first_failing(len(indices), lambda part: self._passes(x, [*before, indices[part], *after]))
        return indices[first : first + 1]

    def _one_output(self, x: Stored, output: Sequence[range]) -> None:
        """Raise the panic that Orion meets first. It finishes each slice of `x` before it sums across the slices."""
        if (first := first_failing(len(x), lambda part: self._passes(x[part], output[1:]))) < len(x):
            self._one_output(x[first], output[1:])
        self._passes(x, output)

    def _passes(self, x: Stored, outputs: Sequence[range]) -> Stored:
        """Resize the last axes of `x`, to these outputs along each. If several sums panic, any may be raised."""
        is_summed = False
        for back in range(1, len(outputs) + 1):
            taps = find_taps(self.method, self.axes[-back], outputs[-back])
            # Even a pass that copies turns negative zero into zero, so one pass must run.
            if not taps.copies or (back == len(outputs) and not is_summed):
                fill = 0 if self.fill == NEGATIVE_ZERO and back < len(self.axes) else self.fill
                x, is_summed = self._pass(x, x.ndim - back, taps, fill), True
        return x

    def _pass(self, x: Stored, axis: int, taps: Taps, fill: int) -> Stored:
        f, places, weights, count = self.f, taps.places, taps.weights, taps.places.shape[1]
        check_size(shape := (*x.shape[:axis], count, *x.shape[axis + 1 :]))
        x = x.reshape(prod(shape[:axis]), x.shape[axis], inner := prod(shape[axis + 1 :]))
        checked = int(taps.gain > f.one and needs_checks(f, largest_magnitude(x) * taps.gain // f.one))
        if inner >= _LONG_ROW:
            operands = x, places, weights, checked
            sums = arrays.Rows(_blend_rows, f, operands, f, (len(x) * count, inner), len(places) * inner).run()
        else:
            weights = weights.repeat(inner, 1)
            parts = (
                (some, weighted_sums(f, x[some].take(places, 1, mode="clip"), weights, checked))
                for some in pieces((len(x),), GATHERED_ELEMENTS // weights.size)
            )
            sums = assembled((len(x), count * inner), parts)
        if len(taps.outside):
            sums = arrays.with_supplied(sums.reshape(-1, count, inner), np.s_[:, taps.outside], f.pack([fill]))
        return sums.reshape(shape)
