"""Dequantize, compute, quantize: Orion's `qlinear_add.cairo`, `qlinear_mul.cairo` and `qlinear_leakyrelu.cairo`."""

from fractions import Fraction
from functools import partial
from typing import Any

from fixedpoint import DTypeLike, Format
from fixedpoint.execution.byte_tables import EVERY_I8, Gathering, every_pair
from fixedpoint.formats import I8, NumberFormat, as_format, as_number_format
from ops.core.elementwise import map_elements
from ops.core.kinds import Element, I8Tensor, Scale
from ops.core.prepared import Run
from ops.core.registry import operator
from ops.core.table_join import TableJoin
from ops.core.tensor import Shape, Tensor, wrap
from ops.maths.arithmetic import arithmetic
from ops.quantized import plans
from ops.quantized.conversion import QLINEAR_TYPES, dequantize, dequantized, lower_clamp, quantize, quantized

__all__ = ["qlinear_add", "qlinear_leakyrelu", "qlinear_mul"]


def _pair_entry(
    f: NumberFormat,
    a: int,
    b: int,
    multiply: int,
    a_scale: int,
    a_zero_point: int,
    b_scale: int,
    b_zero_point: int,
    y_scale: int,
    y_zero_point: int,
    low: int,
) -> int:
    left, right = dequantized(f, a, a_scale, a_zero_point), dequantized(f, b, b_scale, b_zero_point)
    return quantized(f, f.mul(left, right) if multiply else f.add(left, right), y_scale, y_zero_point, low)


def _plane(f: NumberFormat, codes: list[int]) -> tuple[Fraction, ...]:
    """The exact sum's slope in each input, and its value where both are 0."""
    a_scale, a_zero, b_scale, b_zero, y_scale, y_zero = (Fraction(f.raw_value(code), f.one) for code in codes)
    if y_scale == 0:
        return ()
    return a_scale / y_scale, b_scale / y_scale, y_zero - (a_zero * a_scale + b_zero * b_scale) / y_scale


def _pair_plan(multiply: bool, shape: Shape, parameters: tuple[Tensor, ...]) -> Run:
    f, codes = as_number_format(parameters[0].dtype), [parameter.codes.item() for parameter in parameters]
    table = plans.byte_table(_pair_entry, f, *every_pair(), multiply, *codes, lower_clamp(f))
    return plans.gathering(Gathering(table, plans.POISON, () if multiply else _plane(f, codes)), shape, I8)


def _binary(name: str, a: Tensor, b: Tensor, *parameters: Any) -> Tensor:
    a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point = parameters
    if a.shape == b.shape and a.shape and plans.is_preparing(a, parameters):
        return plans.by_table([a, b], a.shape, I8, partial(_pair_plan, name == "mul", a.shape, parameters), 256 * 256)
    real = arithmetic(name, dequantize(a, a_scale, a_zero_point), dequantize(b, b_scale, b_zero_point))
    return quantize(real, y_scale, y_zero_point, lower_clamp(real.dtype))


@operator("tensor", QLINEAR_TYPES)
def qlinear_add(
    a: I8Tensor,
    /,
    a_scale: Scale,
    a_zero_point: Scale,
    b: I8Tensor,
    b_scale: Scale,
    b_zero_point: Scale,
    y_scale: Scale,
    y_zero_point: Scale,
    *,
    dtype: DTypeLike | None = None,
) -> I8Tensor:
    """The broadcast sum of two quantized tensors. It panics where `qlinear_concat` does.

    >>> from fixedpoint import FP16x16
    >>> a, half, zero = Tensor((2,), [3, -3], "i8"), FP16x16.from_float(0.5), FP16x16(0)
    >>> qlinear_add(a, half, zero, a, half, zero, FP16x16.from_int(2), zero)
    Tensor((2,), [1, -1], 'i8')
    """
    return _binary("add", a, b, a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point)


@operator("tensor", QLINEAR_TYPES)
def qlinear_mul(
    a: I8Tensor,
    /,
    a_scale: Scale,
    a_zero_point: Scale,
    b: I8Tensor,
    b_scale: Scale,
    b_zero_point: Scale,
    y_scale: Scale,
    y_zero_point: Scale,
    *,
    dtype: DTypeLike | None = None,
) -> I8Tensor:
    """The broadcast product of two quantized tensors. It panics where `qlinear_concat` does."""
    return _binary("mul", a, b, a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point)


def _leaked(f: NumberFormat, value: int, alpha: int) -> int:
    return f.mul(value, alpha) if value < 0 else value


def _leaky_entry(f: NumberFormat, x: int, scale: int, zero_point: int, alpha: int, low: int) -> int:
    return quantized(f, _leaked(f, dequantized(f, x, scale, zero_point), alpha), scale, zero_point, low)


def _leaky_plan(a: Tensor, f: Format, parameters: tuple[Tensor, ...]) -> Run:
    codes = [parameter.codes.item() for parameter in parameters]
    table = plans.byte_table(_leaky_entry, f, EVERY_I8, *codes, lower_clamp(f))
    return TableJoin([a], [table.tobytes()], 0, plans.POISON % 256)


@operator("tensor", QLINEAR_TYPES)
def qlinear_leakyrelu(
    a: I8Tensor, /, a_scale: Scale, a_zero_point: Scale, alpha: Element, *, dtype: DTypeLike | None = None
) -> I8Tensor:
    """Multiply the negative values of a quantized tensor by `alpha`.

    Unlike onnxruntime's, it has no output scale or zero point, and uses the input's again.
    """
    f = as_format(dtype)
    slope = f.code(alpha)
    parameters: tuple[Any, ...] = (a_scale, a_zero_point, wrap([slope], f))
    if plans.is_preparing(a, parameters):
        return plans.by_table([a], a.shape, I8, partial(_leaky_plan, a, f, parameters), 256)
    return quantize(
        map_elements(_leaked, dequantize(a, a_scale, a_zero_point), slope), a_scale, a_zero_point, lower_clamp(f)
    )
