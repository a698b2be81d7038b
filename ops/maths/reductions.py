"""Sums, means and products along axes, after Orion's `math/reduce_*.cairo` and `cumsum.cairo`.

A *lane* is a run of elements along the reduced axis: those that make one element of the result. Its terms are added
in order, and any partial sum can overflow.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import BOOL, FP32X32, FP64X64, I8, Codes, NumberFormat, Stored, as_number_format, is_long
from ops.core.checks import as_i32, check_axis, from_front
from ops.core.kinds import Int32, Usize
from ops.core.tensor import Shape, Tensor, from_flat, wrap
from ops.core.traits import FIXED, NUMBERS
from ops.elementwise import map_elements
from ops.limits import check_size
from ops.maths import functions
from ops.maths.totals import lanes_of, running_totals, totals_until_overflow
from ops.registry import operator

__all__ = [
    "cumsum",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_mean",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
]

_FACTORS_PER_PIECE = 1 << 16

Fold: TypeAlias = Callable[[NumberFormat, Stored, int], Stored]
"""Given a format, codes and a valid axis: one code for each lane along that axis, in row-major order."""


def reduced_shape(shape: Shape, axis: int, keepdims: bool) -> Shape:
    check_axis(shape, axis)
    reduced = (*shape[:axis], 1, *shape[axis + 1 :]) if keepdims else (*shape[:axis], *shape[axis + 1 :])
    if shape[axis] == 0:
        check_size(reduced)
    return reduced


def reduce_axes(
    fold: Fold, x: Tensor, axes: Sequence[int] | None, keepdims: bool | None, noop_with_empty_axes: bool | None
) -> Tensor:
    """Fold one axis at a time, lowest first. Unlike ONNX, an empty list means every axis even with the no-op flag."""
    if axes is None and noop_with_empty_axes:
        return x
    f, codes, ordered = as_number_format(x.dtype), x.stored, _ordered(x.shape, axes)
    for done, axis in enumerate(ordered):
        if codes.ndim == 1:
            # With one axis left Orion reduces it, whichever was asked for, and ignores any others.
            codes = fold(f, codes, 0).reshape(())
            break
        if axis < done:
            raise CairoPanic("u32_sub Overflow", f"axis {axis} is named twice, once from the back")
        shape = reduced_shape(codes.shape, axis - done, keepdims=False)
        codes = fold(f, codes, axis - done).reshape(shape)
    if keepdims is False:
        return from_flat(codes.shape, codes, x.dtype)
    check_axis(x.shape, ordered[-1])
    return from_flat([1 if axis in ordered else length for axis, length in enumerate(x.shape)], codes, x.dtype)


def _ordered(shape: Shape, axes: Sequence[int] | None) -> Sequence[int]:
    if not axes:
        if not shape:
            raise CairoPanic("u32_sub Overflow", "a tensor of rank 0 has no last axis")
        return range(len(shape))
    # Orion looks for duplicates before it resolves negative axes.
    if len(set(axes)) < len(axes):
        raise CairoPanic("duplicated axis.", "an axis is named twice")
    return sorted(from_front(shape, axis) for axis in axes)


def _sum(f: NumberFormat, codes: Stored, axis: int) -> Stored:
    totals, panic = totals_until_overflow(f, codes, axis)
    if panic:
        raise panic
    return totals


def summed(x: Tensor, axis: int, keepdims: bool = True) -> Tensor:
    """`reduce_sum` along one axis, for operators whose arguments are already checked."""
    return reduce_axes(_sum, x, [axis], keepdims, None)


def _mean(f: NumberFormat, codes: Stored, axis: int) -> Stored:
    length, most = codes.shape[axis], f.high // f.one
    if length > most and codes.size:
        # Orion counts the terms in the element type, which is too small. So the first lane's sum or count overflows.
        _sum(f, lanes_of(codes, axis)[0, : most + 1, 0], 0)
        try:
            f.add(most * f.one, f.one)
        except CairoPanic as overflow:
            step = f"Orion counts the {length} terms in {f}, which stops at {most}"
            raise CairoPanic(overflow.message, step) from None
    totals, panic = totals_until_overflow(f, codes, axis)
    # Orion divides each lane before it adds up the next, so a division's panic comes before a later sum's.
    means = arrays.Elements(type(f).div, f, [totals if is_long(totals) else f.pack(totals), length * f.one], f).run()
    if panic:
        raise panic
    return means


@operator("tensor", NUMBERS)
def reduce_sum(
    x: Tensor,
    /,
    axes: Sequence[Int32] | None = None,
    keepdims: bool | None = None,
    noop_with_empty_axes: bool | None = None,
) -> Tensor:
    """The sum over `axes`, or over all of them. Axes are kept unless `keepdims` is false.

    Panics if a partial sum overflows, even where the total would fit. A sum is never negative zero.

    >>> reduce_sum(Tensor((2, 2), [1, 2, 3, 4], "i32"), [-1], keepdims=False)
    Tensor((2,), [3, 7], 'i32')
    """
    return reduce_axes(_sum, x, axes, keepdims, noop_with_empty_axes)


@operator("tensor", NUMBERS)
def reduce_mean(
    x: Tensor,
    /,
    axes: Sequence[Usize] | None = None,
    keepdims: bool | None = None,
    noop_with_empty_axes: bool | None = None,
) -> Tensor:
    """The mean over `axes`, or over all of them. Axes are kept unless `keepdims` is false.

    Over several axes it is a mean of means, each truncated. Panics as `reduce_sum` and `div` do, and on an axis whose
    length the element type cannot hold: 128 for i8, 512 for FP8x23 and 65,536 for FP16x16.

    >>> reduce_mean(Tensor((2, 2), [1, 2, 2, 3], "i32"))
    Tensor((1, 1), [1], 'i32')
    """
    return reduce_axes(_mean, x, axes, keepdims, noop_with_empty_axes)


@operator("tensor", NUMBERS)
def cumsum(x: Tensor, /, axis: Usize, exclusive: bool | None = None, reverse: bool | None = None) -> Tensor:
    """Running sums along an axis: without each element itself if `exclusive`, and from the back if `reverse`.

    Panics on overflow. In reverse the sums from the front must fit as well, because Orion starts from the total.

    >>> cumsum(Tensor((4,), [1, 2, 3, 4], "i32"), 0, reverse=True)
    Tensor((4,), [10, 9, 7, 4], 'i32')
    """
    check_axis(x.shape, axis)
    if x.size == 0:
        return x
    return wrap(running_totals(as_number_format(x.dtype), x.codes, axis, bool(exclusive), bool(reverse)), x.dtype)


def _summed_along(x: Tensor, axis: int, keepdims: bool) -> Tensor:
    return summed(x, as_i32(axis, "axis"), keepdims)


@operator("tensor", NUMBERS)
def reduce_l1(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The sum of absolute values along an axis, with the panics of `abs` and `reduce_sum`."""
    return _summed_along(functions.abs(x), axis, keepdims)


@operator("tensor", NUMBERS)
def reduce_sum_square(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The sum of squares along an axis. Each square is truncated before it is added. Panics on overflow."""
    return _summed_along(map_elements(functions.square, x), axis, keepdims)


@operator("tensor", FIXED)
def reduce_l2(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The root of `reduce_sum_square`. Panics if the sum overflows, even where its root would fit.

    >>> reduce_l2(Tensor.from_float([[3, 4]], "fp16x16"), 1, False).to_float().tolist()
    [5.0]
    """
    return functions.sqrt(reduce_sum_square(x, axis, keepdims))


@operator("tensor", FIXED)
def reduce_log_sum(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The logarithm of the sum along an axis, with the panics of `reduce_sum` and `log`."""
    return functions.log(_summed_along(x, axis, keepdims))


@operator("tensor", (FP32X32, FP64X64), refused_late=(I8, BOOL))
def reduce_log_sum_exp(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The logarithm of the sum of exponentials along an axis. The greatest is not taken out, so `exp` can overflow."""
    if x.dtype in (I8, BOOL):  # unlike Orion's usual text, theirs has no exclamation mark
        raise CairoPanic("not supported", f"Orion's implementation for {x.dtype} only panics")
    return reduce_log_sum(functions.exp(x), axis, keepdims)


def _multiply_piece(f: NumberFormat, index: int, row: Any, products: Any, lanes: Any, start: int, stop: int) -> None:
    """Multiply the `products` so far of the lanes `lanes[index]` by their factors from `start` to `stop`."""
    for lane in range(lanes.shape[2]):
        row[lane] = products[index, lane]
    for step in range(start, stop):
        for lane in range(lanes.shape[2]):
            row[lane] = f.mul(row[lane], lanes[index, step, lane])


def _products(f: NumberFormat, lanes: Codes) -> Codes:
    """In short pieces, since one that overflows is rerun in plain Python. Any overflow gives the same panic text."""
    before, length, after = lanes.shape
    products = np.full((before, after), f.one, f.storage)
    if lanes.size == 0:
        return products
    if after > _FACTORS_PER_PIECE:
        for step in range(length):
            products = arrays.Elements(type(f).mul, f, [products.ravel(), lanes[:, step].ravel()], f).run()
        return products
    piece = _FACTORS_PER_PIECE // after
    for start in range(0, length, piece):
        stop = min(start + piece, length)
        products = arrays.map_rows(
            _multiply_piece, f, (before, after), (stop - start) * after, products, lanes, start, stop
        )
    return products


@operator("tensor", NUMBERS)
def reduce_prod(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The product along an axis, truncated after each factor. A vector keeps its axis even if `keepdims` is false.

    Panics if a partial product overflows, even where a later factor is zero.

    >>> reduce_prod(Tensor((2, 2), [1, 2, 3, 4], "i32"), 0, False)
    Tensor((2,), [3, 8], 'i32')
    """
    shape = reduced_shape(x.shape, axis, keepdims or x.ndim == 1)
    try:
        return wrap(_products(as_number_format(x.dtype), lanes_of(x.stored, axis)).reshape(shape), x.dtype)
    except CairoPanic as panic:
        panic.element = None  # it numbers a piece of the work, not an element
        raise
