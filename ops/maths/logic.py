"""Comparisons, logic and selection, after Orion's `math/less.cairo`, `and.cairo`, `where.cairo` and so on.

Codes compare as Orion's values do: negative zero is less than zero, unequal to it, and true.
Where ONNX gives bools, Orion mostly gives 0 and 1, as u32 or as i32.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, Fixed, Format
from fixedpoint.execution.arrays import Algorithm
from fixedpoint.formats import BOOL, I32, U32, FixedFormat, NumberFormat, Stored, magnitude, with_sign
from fixedpoint.formats.comparisons import choose, compare
from fixedpoint.formats.primitives import require
from fixedpoint.panics import DIVISION_BY_ZERO, INDEX_OUT_OF_BOUNDS, NOT_SUPPORTED, UNWRAP_FAILED
from ops.core.broadcasting import broadcast, broadcast_shape, numbers_as_tensors
from ops.core.checks import row_major_steps
from ops.core.kinds import BoolTensor, I32Tensor, Operand, U32Tensor
from ops.core.tensor import Tensor, wrap
from ops.core.traits import FIXED, NUMBERS, ORION, SIGNED_INTEGERS
from ops.elementwise import apply_shaped, map_pairs
from ops.limits import check_size
from ops.registry import operator

__all__ = [
    "and_",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "eq",
    "equal",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "not_",
    "or_",
    "where",
    "xor",
]


def _pairwise(relation: np.ufunc, x: Tensor, other: Tensor, out: Format) -> Tensor:
    return wrap(compare(relation, *broadcast(x, other)), out)


@operator("tensor", ORION, elementwise=True)
def equal(x: Operand, /, other: Operand) -> U32Tensor:
    """1 where the broadcast elements have the same bits, and 0 elsewhere."""
    return _pairwise(np.equal, x, other, U32)


@operator("tensor", NUMBERS, elementwise=True)
def greater(x: Operand, /, other: Operand) -> U32Tensor:
    """1 where `x > other`, broadcast, and 0 elsewhere.

    >>> greater(Tensor((3,), [1, 2, 3], "i8"), Tensor((1,), [2], "i8"))
    Tensor((3,), [0, 0, 1], 'u32')
    """
    return _pairwise(np.greater, x, other, U32)


@operator("tensor", NUMBERS, elementwise=True)
def greater_equal(x: Operand, /, other: Operand) -> U32Tensor:
    """1 where `x >= other`, broadcast, and 0 elsewhere."""
    return _pairwise(np.greater_equal, x, other, U32)


@operator("tensor", NUMBERS, elementwise=True)
def less(x: Operand, /, other: Operand) -> I32Tensor:
    """1 where `x < other`, broadcast, and 0 elsewhere. The result is i32, though `greater`'s is u32."""
    return _pairwise(np.less, x, other, I32)


@operator("tensor", NUMBERS, elementwise=True)
def less_equal(x: Operand, /, other: Operand) -> I32Tensor:
    """1 where `x <= other`, broadcast, and 0 elsewhere. The result is i32, though `greater_equal`'s is u32."""
    return _pairwise(np.less_equal, x, other, I32)


@operator("tensor", ORION)
def and_(x: BoolTensor, /, other: BoolTensor) -> BoolTensor:
    """The broadcast conjunction. It takes bools whatever the trait's type, while `or_` and `xor` take only numbers."""
    try:
        return wrap(np.logical_and(*broadcast(x, other)), BOOL)
    except CairoPanic as panic:
        if panic.message != INDEX_OUT_OF_BOUNDS or x.ndim < other.ndim:
            raise
        # Cairo's `&&` reads `other` only where `x` is true, so only there does an index past its end panic.
        shape = broadcast_shape(x.shape, other.shape)
        indices = np.indices(shape, sparse=True)[x.ndim - other.ndim :]
        offsets = np.asarray(
            sum(index * step for index, step in zip(indices, row_major_steps(other.shape), strict=True))
        )
        if (x.codes & (offsets >= other.size)).any():
            raise
        return wrap(x.codes & np.append(other.codes, False).take(offsets, mode="clip"), BOOL)


@operator("tensor", NUMBERS, elementwise=True)
def or_(x: Operand, /, other: Operand) -> U32Tensor:
    """1 where either broadcast element is not zero, and 0 elsewhere."""
    return wrap(np.logical_or(*broadcast(x.astype(BOOL), other.astype(BOOL))), U32)


@operator("tensor", NUMBERS, elementwise=True)
def xor(x: Operand, /, other: Operand) -> U32Tensor:
    """1 where just one of the broadcast elements is zero, and 0 elsewhere."""
    return wrap(np.logical_xor(*broadcast(x.astype(BOOL), other.astype(BOOL))), U32)


@operator("tensor", (BOOL,))
def not_(x: Tensor, /) -> Tensor:
    """The negation of each bool."""
    return wrap(~x.codes, BOOL)


def _and_bits(f: Format, a: int, b: int) -> int:
    return with_sign(magnitude(a) & magnitude(b), (a & b) < 0)


def _or_bits(f: Format, a: int, b: int) -> int:
    return with_sign(magnitude(a) | magnitude(b), (a | b) < 0)


def _xor_bits(f: Format, a: int, b: int) -> int:
    return a ^ b  # this is right for the signs too, since ~a ^ ~b is a ^ b


def _refuse_bits(f: Format, a: int, b: int) -> int:
    require(f, False, NOT_SUPPORTED, "Orion has no bitwise operations on signed integers")
    return 0


def _bitwise(algorithm: Algorithm, x: Tensor, other: Tensor) -> Tensor:
    return map_pairs(_refuse_bits if x.dtype in SIGNED_INTEGERS else algorithm, x, other)


@operator("tensor", (*FIXED, U32), refused_late=SIGNED_INTEGERS)
def bitwise_and(x: Tensor, /, other: Tensor) -> Tensor:
    """The broadcast AND of the raw magnitudes, and of the signs. Panics on any i8 or i32."""
    return _bitwise(_and_bits, x, other)


@operator("tensor", (*FIXED, U32), refused_late=SIGNED_INTEGERS)
def bitwise_or(x: Tensor, /, other: Tensor) -> Tensor:
    """The broadcast OR of the raw magnitudes, and of the signs. Panics on any i8 or i32."""
    return _bitwise(_or_bits, x, other)


@operator("tensor", (*FIXED, U32), refused_late=SIGNED_INTEGERS)
def bitwise_xor(x: Tensor, /, other: Tensor) -> Tensor:
    """The broadcast XOR of the raw magnitudes, and of the signs. Panics on any i8 or i32."""
    return _bitwise(_xor_bits, x, other)


def _broadcast_three(*tensors: Tensor) -> list[Stored]:
    first, second, third = (tensor.shape for tensor in tensors)
    if first == second == third and first:
        return [tensor.stored for tensor in tensors]
    shape = broadcast_shape(first, broadcast_shape(second, third))
    if prod(shape) > max(tensor.size for tensor in tensors):
        check_size(shape)
    # Orion broadcasts 0 with 1 to give 1, so with three shapes an empty tensor can be stretched to any length.
    if prod(shape) and (empty_ranks := [tensor.ndim for tensor in tensors if tensor.size == 0]):
        message = DIVISION_BY_ZERO if len(shape) in empty_ranks else INDEX_OUT_OF_BOUNDS
        raise CairoPanic(message, "Orion broadcasts a dimension of 0, and then has no element to read")
    full_size = wrap(np.zeros(shape, bool), BOOL)
    return [broadcast(full_size, tensor)[1] for tensor in tensors]


def _with_any_condition(values: Sequence[Any], named: Format | None) -> Sequence[Any]:
    """Orion's condition has the type of the choices, although its comparisons give u32 and i32."""
    condition, *choices = values
    shown = [x.dtype for x in choices if isinstance(x, Tensor)] or [x.format for x in choices if isinstance(x, Fixed)]
    f = named or (shown[0] if shown else None)
    if f and isinstance(condition, Tensor) and condition.dtype in (BOOL, U32, I32) and condition.dtype is not f:
        condition = condition.astype(BOOL).astype(f)
    return numbers_as_tensors([condition, *choices], f)


@operator("tensor", NUMBERS, elementwise=True, adapt=_with_any_condition)
def where(condition: Tensor, /, x: Operand, y: Operand) -> Tensor:
    """`x` where the condition is not zero and `y` elsewhere, all three broadcast.

    In Cairo the condition has their type. Here it may also be what a comparison gives.

    >>> where(Tensor((2,), [0, 7], "i8"), Tensor((2,), [1, 2], "i8"), Tensor((1,), [-1], "i8"))
    Tensor((2,), [-1, 2], 'i8')
    """
    conditions, chosen, others = _broadcast_three(condition.astype(BOOL), x, y)
    return wrap(choose(conditions, chosen, others), x.dtype)


def is_close(f: FixedFormat, a: int, b: int) -> bool:
    difference = f.sub(a, b)
    return magnitude(f.div(difference, a) if magnitude(a) else difference) <= f.tolerance


@operator("tensor", ORION)
def eq(lhs: Tensor, rhs: Tensor) -> bool:
    """Orion's tolerant `==`, which its tests use. To compare bits, use Python's `==` on the tensors instead.

    A fixed-point element may differ by 0.9% of the one in `lhs` (0.00176% in FP32x32). For i8 and FP64x64 the data are
    not compared at all. `rhs` may have further axes, and then only the start of its data counts. Panics if `rhs` has
    too few axes, or if a difference or its ratio overflows before any element is found unequal.

    >>> a, b = Tensor.from_float([100], "fp16x16"), Tensor.from_float([100.5], "fp16x16")
    >>> eq(a, b), a == b
    (True, False)
    """
    f = lhs.dtype
    if lhs.shape[: rhs.ndim] != rhs.shape[: lhs.ndim]:
        return False
    if rhs.ndim < lhs.ndim:
        raise CairoPanic(UNWRAP_FAILED, "the right tensor has fewer axes than the left")
    if isinstance(f, NumberFormat) and not f.eq_reads_data:
        return True
    if rhs.size < lhs.size:
        raise CairoPanic(UNWRAP_FAILED, "the right tensor has no elements")
    left, right = lhs.codes.ravel(), rhs.codes.ravel()[: lhs.size]
    if not isinstance(f, FixedFormat):
        return np.array_equal(left, right)

    def all_close(shape: tuple[int, ...], count: int) -> bool:
        return bool(apply_shaped(is_close, f, shape, [left[:count], right[:count]], BOOL).codes.all())

    try:
        return all_close(lhs.shape, lhs.size)
    except CairoPanic as panic:
        # Orion stops at the first unequal element, and so never meets a later overflow.
        before = int(np.ravel_multi_index(panic.element, lhs.shape)) if panic.element else 0
        if all_close((before,), before):
            raise
        return False
