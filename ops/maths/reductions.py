"""Reductions along one axis (`math/reduce_*.cairo`): the product, and those that Orion builds on `reduce_sum`."""

from typing import Any

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import BOOL, FP32X32, FP64X64, I8, Codes, NumberFormat, as_number_format
from ops.core.checks import as_i32
from ops.core.kinds import Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import FIXED, NUMBERS
from ops.elementwise import map_elements
from ops.maths import functions
from ops.maths.axes import lanes_of, reduced_shape
from ops.maths.sums import summed
from ops.registry import operator

__all__ = ["reduce_l1", "reduce_l2", "reduce_log_sum", "reduce_log_sum_exp", "reduce_prod", "reduce_sum_square"]

_FACTORS_PER_PIECE = 1 << 16


def _sum(x: Tensor, axis: int, keepdims: bool) -> Tensor:
    return summed(x, as_i32(axis, "axis"), keepdims)


@operator("tensor", NUMBERS)
def reduce_l1(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The sum of absolute values along an axis, with the panics of `abs` and `reduce_sum`."""
    return _sum(functions.abs(x), axis, keepdims)


@operator("tensor", NUMBERS)
def reduce_sum_square(x: Tensor, /, axis: Usize, keepdims: bool) -> Tensor:
    """The sum of squares along an axis. Each square is truncated before it is added. Panics on overflow."""
    return _sum(map_elements(functions.square, x), axis, keepdims)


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
    return functions.log(_sum(x, axis, keepdims))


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
