"""Arithmetic and functions of each element, after Orion's `math/arithmetic.cairo`, `math/exp.cairo` and so on."""

from typing import Annotated, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, functions
from fixedpoint.formats import BOOL, INFINITY, NEGATIVE_ZERO, U8, U32, FixedFormat, NumberFormat, as_fixed_format
from fixedpoint.formats.catalogue import FP8X23, FP16X16, FP32X32, FP64X64
from fixedpoint.formats.comparisons import choose, compare
from fixedpoint.panics import NOT_SUPPORTED
from ops.core.kinds import BoolTensor, CountKind, Element, Operand
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import FIXED, INTEGERS, NUMBERS, SIGNED_INTEGERS, WIDE
from ops.elementwise import arithmetic, map_elements, map_pairs
from ops.registry import operator

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "binarizer",
    "ceil",
    "cos",
    "cosh",
    "div",
    "erf",
    "exp",
    "is_inf",
    "is_nan",
    "log",
    "mul",
    "neg",
    "pow",
    "round",
    "shrink",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "sub",
    "tanh",
]

Switch: TypeAlias = Annotated[int, CountKind(U8)]


@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def add(lhs: Operand, rhs: Operand) -> Tensor:
    """The broadcast sum, also written `lhs + rhs`. Panics on overflow."""
    return arithmetic("add", lhs, rhs)


@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def sub(lhs: Operand, rhs: Operand) -> Tensor:
    """The broadcast difference, also written `lhs - rhs`. Panics on overflow."""
    return arithmetic("sub", lhs, rhs)


@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def mul(lhs: Operand, rhs: Operand) -> Tensor:
    """The broadcast product, truncated toward zero, also written `lhs * rhs`. Panics on overflow."""
    return arithmetic("mul", lhs, rhs)


@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def div(lhs: Operand, rhs: Operand) -> Tensor:
    """The broadcast quotient, truncated toward zero, also written `lhs / rhs`.

    Panics on overflow and on a zero divisor. For i8 and i32 it also panics where `lhs * rhs` would overflow.
    """
    return arithmetic("div", lhs, rhs)


def _refuse_unless_empty(x: Tensor, message: str = NOT_SUPPORTED) -> Tensor:
    """Orion refuses some types only when it meets an element, so an empty tensor passes."""
    if x.size:
        raise CairoPanic(message, f"Orion's implementation for {x.dtype} only panics")
    return x


def square(f: NumberFormat, a: int) -> int:
    return f.mul(a, a)


def _integer_abs(f: NumberFormat, a: int) -> int:
    return f.mul(a, -1 if a < 0 else 1)


@operator("tensor", NUMBERS, elementwise=True)
def abs(x: Tensor, /) -> Tensor:
    """The absolute value. Negative zero becomes zero. Panics on the least i8 or i32."""
    return map_elements(functions.abs_ if isinstance(x.dtype, FixedFormat) else _integer_abs, x)


def _integer_neg(f: NumberFormat, a: int) -> int:
    return f.mul(a, -1)


@operator("tensor", (*FIXED, *SIGNED_INTEGERS), refused_late=(U32,), elementwise=True)
def neg(x: Tensor, /) -> Tensor:
    """The negation. Either zero keeps its sign. Panics on the least i8 or i32, and on any u32."""
    if isinstance(x.dtype, FixedFormat):
        return map_elements(FixedFormat.neg, x)
    # Unlike its usual text, Orion's has no exclamation mark here.
    return _refuse_unless_empty(x, "not supported") if x.dtype.low == 0 else map_elements(_integer_neg, x)


@operator("tensor", (FP16X16, FP8X23, *WIDE, *SIGNED_INTEGERS), refused_late=(FP32X32, FP64X64))
def sign(x: Tensor, /) -> Tensor:
    """-1, 0 or 1. Either zero gives zero. Panics on any FP32x32 or FP64x64."""
    return map_elements(functions.sign, x) if isinstance(x.dtype, FixedFormat) else wrap(np.sign(x.codes), x.dtype)


@operator("tensor", FIXED, refused_late=INTEGERS, elementwise=True)
def round(x: Tensor, /) -> Tensor:
    """The nearest whole number. Halves go away from zero, where ONNX's go to even. Panics on any integer type.

    >>> round(Tensor.from_float([0.5, 2.5, -1.25], "fp16x16")).to_float().tolist()
    [1.0, 3.0, -1.0]
    """
    return map_elements(functions.round_, x) if isinstance(x.dtype, FixedFormat) else _refuse_unless_empty(x)


@operator("tensor", FIXED, elementwise=True)
def exp(x: Tensor, /) -> Tensor:
    """The exponential. It panics where `exp(abs(x))` overflows, so also on large negative elements.

    >>> exp(Tensor.from_float([0, 1], "fp16x16")).to_raw().tolist()
    [65536, 178142]
    """
    return map_elements(functions.exp, x)


@operator("tensor", FIXED, elementwise=True)
def log(x: Tensor, /) -> Tensor:
    """The natural logarithm. Panics on an element that is not positive, or whose reciprocal does not fit."""
    return map_elements(functions.ln, x)


@operator("tensor", FIXED)
def erf(x: Tensor, /) -> Tensor:
    """The error function, read from a table with no interpolation."""
    return map_elements(functions.erf, x)


@operator("tensor", FIXED, elementwise=True)
def pow(x: Operand, /, other: Operand) -> Tensor:
    """The broadcast power. A whole exponent multiplies; any other is `exp(other * log(x))`, with their panics."""
    return map_pairs(functions.pow_, x, other)


@operator("tensor", FIXED, elementwise=True)
def ceil(x: Tensor, /) -> Tensor:
    """The least whole number that is not below each element. Panics if that does not fit."""
    return map_elements(functions.ceil, x)


@operator("tensor", FIXED, elementwise=True)
def sqrt(x: Tensor, /) -> Tensor:
    """The square root, truncated. Panics on a negative element, negative zero included."""
    return map_elements(functions.sqrt, x)


@operator("tensor", FIXED, elementwise=True)
def sin(x: Tensor, /) -> Tensor:
    """The sine, interpolated in a table. It panics on the angles that the table misplaces."""
    return map_elements(functions.sin, x)


@operator("tensor", FIXED, elementwise=True)
def cos(x: Tensor, /) -> Tensor:
    """The cosine, as `sin(pi/2 - x)` and with its panics."""
    return map_elements(functions.cos, x)


@operator("tensor", FIXED, elementwise=True)
def asin(x: Tensor, /) -> Tensor:
    """The arcsine. Panics outside -1 to 1."""
    return map_elements(functions.asin, x)


@operator("tensor", FIXED, elementwise=True)
def acos(x: Tensor, /) -> Tensor:
    """The arccosine. Panics outside -1 to 1."""
    return map_elements(functions.acos, x)


@operator("tensor", FIXED, elementwise=True)
def atan(x: Tensor, /) -> Tensor:
    """The arctangent, interpolated in a table. It panics on the values that the table misplaces."""
    return map_elements(functions.atan, x)


@operator("tensor", FIXED, elementwise=True)
def sinh(x: Tensor, /) -> Tensor:
    """The hyperbolic sine. Panics where `exp` does."""
    return map_elements(functions.sinh, x)


@operator("tensor", FIXED, elementwise=True)
def cosh(x: Tensor, /) -> Tensor:
    """The hyperbolic cosine. Panics where `exp` does."""
    return map_elements(functions.cosh, x)


@operator("tensor", FIXED, elementwise=True)
def tanh(x: Tensor, /) -> Tensor:
    """The hyperbolic tangent. It does not saturate: it panics where `exp` does."""
    return map_elements(functions.tanh, x)


@operator("tensor", FIXED, elementwise=True)
def asinh(x: Tensor, /) -> Tensor:
    """The inverse hyperbolic sine. Panics where the square overflows."""
    return map_elements(functions.asinh, x)


@operator("tensor", FIXED, elementwise=True)
def acosh(x: Tensor, /) -> Tensor:
    """The inverse hyperbolic cosine. Panics below 1, and where the square overflows."""
    return map_elements(functions.acosh, x)


@operator("tensor", FIXED)
def is_nan(x: Tensor, /) -> BoolTensor:
    """Where an element is negative zero, which is Orion's NaN."""
    return wrap(compare(np.equal, x.stored, x.dtype.pack(NEGATIVE_ZERO)), BOOL)


@operator("tensor", NUMBERS)
def is_inf(x: Tensor, /, detect_negative: Switch | None = None, detect_positive: Switch | None = None) -> BoolTensor:
    """Where the raw magnitude is 2^32 - 1, whatever the fixed-point type, or an integer's is the type's greatest.

    A switch of 0 leaves that sign out. Unlike ONNX, it panics with both off, and for u32 with only negatives on.
    """
    f = x.dtype
    positive, negative = (INFINITY, ~INFINITY) if isinstance(f, FixedFormat) else (f.high, -f.high)
    if detect_negative == detect_positive == 0:
        return from_flat(x.shape, BOOL.pack([]), BOOL)
    if detect_negative == 0:
        return wrap(x.codes == positive, BOOL)
    if detect_positive == 0:
        return wrap((_refuse_unless_empty(x) if f.low == 0 else x).codes == negative, BOOL)
    return wrap((x.codes == positive) | (x.codes == negative), BOOL)


def _shrink(f: FixedFormat, a: int, bias: int, lambd: int) -> int:
    if a < f.neg(lambd):
        return f.add(a, bias)
    return f.sub(a, bias) if a > lambd else 0


@operator("tensor", FIXED, by_value=("self",))
def shrink(x: Tensor, /, bias: Element | None = None, lambd: Element | None = None) -> Tensor:
    """`x + bias` below `-lambd`, `x - bias` above `lambd`, and zero between. They default to 0 and 0.5."""
    f = as_fixed_format(x.dtype)
    return map_elements(_shrink, x, 0 if bias is None else f.code(bias), f.one // 2 if lambd is None else f.code(lambd))


@operator("tensor", FIXED)
def binarizer(x: Tensor, /, threshold: Element | None = None) -> Tensor:
    """One where an element is above `threshold`, which defaults to zero, and zero elsewhere."""
    f = as_fixed_format(x.dtype)
    above = compare(np.greater, x.stored, f.pack(0 if threshold is None else f.code(threshold)))
    return wrap(choose(above, f.pack(f.one), f.pack(0)), f)
