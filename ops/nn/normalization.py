"""The softmax family and layer normalization (`nn/functional/*softmax*.cairo`, `math/layer_normalization.cairo`).

Each stage covers the whole tensor before the next can panic.
"""

from math import prod

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, U32, FixedFormat, as_fixed_format, magnitude
from fixedpoint.formats.primitives import require
from fixedpoint.functions import exp, ln, sqrt
from fixedpoint.panics import DIVISION_BY_ZERO, UNWRAP_FAILED
from ops.core.checks import as_i32, check_axis
from ops.core.kinds import Element, Int32, Usize
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import FIXED, NOT_WIDE
from ops.elementwise import arithmetic, map_elements, map_pairs
from ops.maths.functions import square
from ops.maths.reductions import summed
from ops.registry import operator
from ops.shapes.reshapes import reshaped

__all__ = ["layer_normalization", "logsoftmax", "softmax", "softmax_zero"]


def _exp_or_zero(f: FixedFormat, x: int) -> int:
    return 0 if x == 0 else exp(f, x)


def _narrowed_quotient(f: FixedFormat, part: int, whole: int, largest: int) -> int:
    """The part is at most the whole, so dividing in the wide type gives the narrow type's bits."""
    require(f, magnitude(whole) <= largest, UNWRAP_FAILED, "the sum of the exponentials does not fit the narrow type")
    return f.div(part, whole)


def _widened(x: Tensor) -> Tensor:
    return wrap(x.stored, as_fixed_format(x.dtype).wide)


def _divide_by_totals(x: Tensor, powers: Tensor, totals: Tensor) -> Tensor:
    """`powers / totals`. Orion first narrows both to the type of `x`, so the total must fit that after all."""
    if powers.dtype is x.dtype:
        return arithmetic("div", powers, totals)
    return map_pairs(_narrowed_quotient, powers, totals, x.dtype.high, out=x.dtype)


@operator("nn", NOT_WIDE)
def softmax(tensor: Tensor, axis: Int32 | None = None) -> Tensor:
    """`exp(x)` divided by its sum along `axis`, which defaults to the last.

    FP16x16 and FP8x23 take the exponentials and their sum in the wide type. The greatest element is not subtracted
    first, so it panics where the sum overflows the tensor's own type, or where every exponential truncates to zero.

    >>> softmax(Tensor.from_float([0, 1], "fp16x16")).to_raw()
    array([17625, 47910])
    """
    powers = map_elements(exp, _widened(tensor))
    return _divide_by_totals(tensor, powers, summed(powers, -1 if axis is None else axis))


@operator("nn", NOT_WIDE)
def softmax_zero(tensor: Tensor, axis: Usize) -> Tensor:
    """`softmax` over the elements that are not zero; zeros stay zero. Negative zero counts as an element.

    A lane of zeros gives zeros, except at rank 1, where it is a division by zero.
    """
    powers = map_elements(_exp_or_zero, _widened(tensor))
    check_axis(tensor.shape, axis)
    totals = summed(powers, axis)
    if tensor.ndim > 1:
        totals = wrap(np.where(totals.codes == 0, as_fixed_format(totals.dtype).one, totals.codes), totals.dtype)
    return _divide_by_totals(tensor, powers, totals)


@operator("nn", NOT_WIDE)
def logsoftmax(tensor: Tensor, axis: Usize) -> Tensor:
    """The natural logarithm of `softmax`. It panics as that does, and also where a share is zero or next to it."""
    powers = map_elements(exp, _widened(tensor))
    return map_elements(ln, _divide_by_totals(tensor, powers, summed(powers, as_i32(axis, "axis"))))


def _first_normalized_axis(axis: int, rank: int) -> int:
    if not -rank <= axis <= rank:
        message = "i32_mul Overflow" if axis == I32.low else "u32_sub Overflow"
        raise CairoPanic(message, f"there is no axis {axis} at rank {rank}")
    return axis + rank if axis < 0 else axis


def _row_means(rows: Tensor, length: int) -> Tensor:
    totals = summed(rows, 1)
    if totals.size == 0:
        raise CairoPanic(DIVISION_BY_ZERO, "there is no row, and Orion takes an index modulo their count")
    return map_elements(type(as_fixed_format(rows.dtype)).div, totals, length)


def _reciprocal(f: FixedFormat, x: int) -> int:
    return f.div(f.one, x)


def at_rank(x: Tensor, rank: int) -> Tensor:
    return x if x.ndim >= rank else wrap(x.stored.reshape((1,) * (rank - x.ndim) + x.shape), x.dtype)


@operator("tensor", FIXED, by_snapshot=("B",))
def layer_normalization(
    x: Tensor,
    /,
    scale: Tensor,
    B: Tensor | None = None,
    axis: Int32 | None = None,
    epsilon: Element | None = None,
    stash_type: Usize | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Standardize over the axes from `axis` on, times `scale`, plus `B`; also the means and inverse deviations.

    `axis` defaults to the last, and `stash_type` is ignored. Unlike ONNX, `epsilon` defaults to zero, so a constant row
    is a division by zero. The length of a row must fit the element type: below 512 for FP8x23.

    >>> x, scale = Tensor.from_float([[1, 5]], "fp16x16"), Tensor.from_float([3, 3], "fp16x16")
    >>> [part.to_float().tolist() for part in layer_normalization(x, scale)]
    [[[-3.0, 3.0]], [[3.0]], [[0.5]]]
    """
    f = as_fixed_format(x.dtype)
    first = _first_normalized_axis(-1 if axis is None else axis, x.ndim)
    matrix_shape = [prod(x.shape[:first]), prod(x.shape[first:])]
    require(f, max(matrix_shape) <= U32.high, "u32_mul Overflow", "the rows or columns are too many for a usize")
    as_i32(max(*matrix_shape, *x.shape))
    length = f.from_whole(matrix_shape[1], False)
    rows = reshaped(x, matrix_shape)
    mean = _row_means(rows, length)
    centred = arithmetic("sub", rows, mean)
    variance = _row_means(map_elements(square, centred), length)
    if epsilon is not None:
        variance = map_elements(type(f).add, variance, f.code(epsilon))
    inverse_deviation = map_elements(_reciprocal, map_elements(sqrt, variance))
    standardized = reshaped(arithmetic("mul", centred, inverse_deviation), x.shape)
    result = arithmetic("mul", standardized, at_rank(scale, x.ndim))
    if B is not None:
        result = arithmetic("add", result, at_rank(B, x.ndim))
    reduced = x.shape[:first] + (1,) * (x.ndim - first)
    return result, from_flat(reduced, mean.stored, f), from_flat(reduced, inverse_deviation.stored, f)
