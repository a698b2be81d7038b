"""Resizing, after Orion's `resize.cairo`.

For each output, Orion interpolates every line of the input along the last axis, then every line of those results along
the axis before, and so on. One pass over the whole tensor for each axis takes the same sums, each of them once.
"""

from collections.abc import Sequence
from math import prod
from typing import Annotated, Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat, Stored, as_fixed_format
from fixedpoint.formats.primitives import require
from fixedpoint.functions.stepwise import round_
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import check_divisor, entry, usize_product
from ops.core.kinds import Element, TextKind, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NOT_WIDE
from ops.limits import check_size
from ops.nn.interpolation import GATHERED_ELEMENTS, MODES, default_cubic_a, to_usize, weighted_sums
from ops.nn.pieces import assembled, first_failing, pieces
from ops.nn.resize_taps import NEAREST_MODES, TRANSFORMATIONS, Axis, Method, Taps, find_taps
from ops.nn.running_sums import add_term, finish_sums, largest_magnitude, needs_checks
from ops.registry import operator

__all__ = ["resize"]

POLICIES = ("STRETCH", "NOT_LARGER", "NOT_SMALLER")

_LONG_ROW = 8  # a shorter row does not fill a vector register

_MODULE = "orion::operators::tensor::math::resize"
Transformation: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::TRANSFORMATION_MODE", TRANSFORMATIONS)]
Policy: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::KEEP_ASPECT_RATIO_POLICY", POLICIES)]
Mode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::MODE", MODES)]
NearestMode: TypeAlias = Annotated[str, TextKind(f"{_MODULE}::NEAREST_MODE", NEAREST_MODES)]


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
