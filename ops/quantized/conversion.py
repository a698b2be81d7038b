"""Between real values and i8, after Orion's `quantize_linear.cairo`, its dynamic form and `dequantize_linear.cairo`."""

from functools import partial
from typing import Any

from fixedpoint import DTypeLike, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.byte_tables import EVERY_I8, Gathering
from fixedpoint.formats import I8, U32, FixedFormat, NumberFormat, Stored, as_fixed_format, as_number_format
from ops.core.broadcasting import broadcast_shape
from ops.core.kinds import I8Tensor, Scale, U32Tensor
from ops.core.prepared import ForScales, PreparedCall, single_step
from ops.core.tensor import Shape, Tensor, adopt, wrap
from ops.core.traits import FIXED, NOT_WIDE, SIGNED_INTEGERS
from ops.elementwise import arithmetic, map_elements, map_pairs, map_together
from ops.quantized import tables
from ops.quantized.reciprocal import quantize_quickly
from ops.registry import operator

__all__ = ["dequantize_linear", "dynamic_quantize_linear", "quantize_linear"]

_TABLE_FROM = 4096  # From this many elements, a table pays even if it is used only once.

QLINEAR_TYPES = (*NOT_WIDE, *SIGNED_INTEGERS)


def lower_clamp(f: Format, *, alone: bool = False) -> int:
    """The code at which quantizing saturates downward: in `quantize_linear` alone, or inside a qlinear operator."""
    f = as_number_format(f)
    return f.code_of_raw((f.quantize_clamp if alone else f.qlinear_clamp) * f.one)


def dequantized(f: NumberFormat, quantized: int, scale: int, zero_point: int) -> int:
    return f.mul(f.sub(f.from_i8(quantized), zero_point), scale)


def saturated(value: int, low: int, high: int) -> int:
    return low if value < low else min(value, high)


def _shifted_to_i8(f: NumberFormat, scaled: int, zero_point: int, low: int) -> int:
    """ONNX rounds and then adds the zero point. Orion adds it first, and truncates."""
    return f.to_i8(saturated(f.add(scaled, zero_point), low, 127 * f.one))


def quantized(f: NumberFormat, value: int, scale: int, zero_point: int, low: int) -> int:
    return _shifted_to_i8(f, f.div(value, scale), zero_point, low)


def _from_i8(f: NumberFormat, quantized: int) -> int:
    return f.from_i8(quantized)


def per_tensor(scale: Tensor, zero_point: Tensor) -> tuple[int, int] | None:
    """The two codes if each is a single element, whatever its shape."""
    return (scale.codes.item(), zero_point.codes.item()) if scale.size == zero_point.size == 1 else None


def _check_per_axis(x: Tensor, scale: Tensor, zero_point: Tensor) -> None:
    for first, second in ((x, scale), (x, zero_point), (scale, zero_point)):
        broadcast_shape(first.shape, second.shape)


def _quantize_per_tensor(x: Tensor, scale: int, zero_point: int, low: int) -> Tensor:
    result = quantize_quickly(x, scale, zero_point, low)
    return map_elements(quantized, x, scale, zero_point, low, out=I8) if result is None else result


def quantize(x: Tensor, scale: Any, zero_point: Any, low: int) -> Tensor:
    if single := per_tensor(scale, zero_point):
        return _quantize_per_tensor(x, *single, low)
    _check_per_axis(x, scale, zero_point)
    return map_pairs(_shifted_to_i8, arithmetic("div", x, scale), zero_point, low, out=I8)


def _looking_up(shape: Shape, f: Format, codes: tuple[int, ...]) -> PreparedCall:
    gather = Gathering(shape, arrays.attempt(dequantized, f, EVERY_I8, *codes)).run

    def run(inputs: tuple[Stored, ...]) -> Tensor | None:
        result = gather(inputs[0])
        return None if result is None else adopt(result, shape, f)

    return run


def dequantize(x: Tensor, scale: Any, zero_point: Any) -> Tensor:
    if single := per_tensor(scale, zero_point):
        result = _looking_up(x.shape, scale.dtype, single)((x.stored,)) if x.size >= _TABLE_FROM else None
        return map_together(dequantized, scale.dtype, [x], single, None) if result is None else result
    _check_per_axis(x, scale, zero_point)
    converted = map_together(_from_i8, scale.dtype, [x], (), None)
    return arithmetic("mul", arithmetic("sub", converted, zero_point), scale)


def _quantize_in_one_step(f: Format, x: Tensor, *_: Any) -> ForScales:
    """The shortcut: with one scale, quantizing is a single elementwise step."""

    def for_scales(codes: tuple[int, ...]) -> PreparedCall:
        result = _quantize_per_tensor(x, codes[0], codes[1], lower_clamp(f, alone=True))
        return single_step(result, [x]) or (lambda _: None)

    return for_scales


@operator("tensor", (*FIXED, *SIGNED_INTEGERS), shortcut=_quantize_in_one_step)
def quantize_linear(x: Tensor, /, y_scale: Scale, y_zero_point: Scale) -> I8Tensor:
    """`x / y_scale + y_zero_point`, saturated and then truncated to i8.

    Scale and zero point are single values, or tensors that broadcast with `x`. FP16x16 and the integers saturate
    at -127. The other types saturate at -128 and then panic.

    >>> from fixedpoint import FP16x16
    >>> quantize_linear(Tensor.from_float([-3, 3, 999], FP16x16), FP16x16.from_int(2), FP16x16.from_int(1))
    Tensor((3,), [0, 2, 127], 'i8')
    """
    return quantize(x, y_scale, y_zero_point, lower_clamp(x.dtype, alone=True))


def _dequantize_by_table(f: Format, x: Tensor, *_: Any) -> ForScales:
    """The shortcut: with one scale, dequantizing is a table of 256 numbers."""
    return tables.by_table([x], partial(_looking_up, x.shape, f))


@operator("tensor", QLINEAR_TYPES, shortcut=_dequantize_by_table)
def dequantize_linear(x: I8Tensor, /, x_scale: Scale, x_zero_point: Scale, *, dtype: DTypeLike | None = None) -> Tensor:
    """`(x - x_zero_point) * x_scale`, in the type of the scale.

    Scale and zero point are single values, or tensors that broadcast with `x`. Fixed point panics on -128.
    """
    return dequantize(x, x_scale, x_zero_point)


def _unsigned_byte(f: FixedFormat, value: int, scale: int, zero_point: int) -> int:
    return saturated(f.add(f.div(value, scale), zero_point), 0, 255 * f.one) >> f.fraction_bits


@operator("tensor", FIXED)
def dynamic_quantize_linear(x: Tensor, /) -> tuple[U32Tensor, Tensor, Tensor]:
    """Quantize to 0..255 over the tensor's own range, and return the scale and zero point too.

    Unlike ONNX's, the zero point is not rounded to an integer, and a tensor of zeros panics.
    """
    f = as_fixed_format(x.dtype)
    least, greatest = int(x.codes.min(initial=0)), int(x.codes.max(initial=0))
    scale = f.div(f.sub(greatest, least), 255 * f.one)
    zero_point = saturated(f.sub(0, f.div(least, scale)), 0, 255 * f.one)
    return map_elements(_unsigned_byte, x, scale, zero_point, out=U32), wrap([scale], f), wrap([zero_point], f)
