"""Faults in the quantized operators."""

from typing import Any

from fixedpoint.formats import FixedFormat, Format, as_number_format, magnitude, with_sign
from ops.core.tensor import wrap
from ops.shapes.concatenation import orion_joined_shape
from vectors.faults.alterations import Arguments, Changes, map_values
from vectors.faults.arithmetic import Rounding, floor, half_away, half_even, truncate
from vectors.faults.fault import Fault, RealOperator

CONCAT = "tensor.qlinear_concat"
BINARY = ("tensor.qlinear_add", "tensor.qlinear_mul", "tensor.qlinear_matmul")
QLINEAR: tuple[str, ...] = (CONCAT, *BINARY, "tensor.qlinear_leakyrelu")
QUANTIZING = ("tensor.quantize_linear", *QLINEAR)
DEQUANTIZING = ("tensor.dequantize_linear", *QLINEAR)


def _whole_quotients(f: FixedFormat, how: Rounding) -> Changes:
    def div(a: int, b: int) -> int:
        quotient = f.div(a, b)
        return with_sign(min(how(magnitude(quotient), f.one) * f.one, f.max_magnitude), quotient < 0)

    return {"div": div}


def _rounding_to_i8(f: FixedFormat, how: Rounding) -> Changes:
    def to_i8(a: int) -> int:
        f.to_i8(a)  # This raises its panic.
        return how(f.raw_value(a), f.one)

    return {"to_i8": to_i8}


def _writing_minus_128(f: FixedFormat) -> Changes:
    return {"quantize_clamp": -128, "to_i8": lambda a: truncate(f.raw_value(a), f.one)}


def _reading_minus_128(f: FixedFormat) -> Changes:
    return {"from_i8": lambda value: f.from_whole(abs(value), value < 0)}


def _first_for_all(arguments: Arguments, parameter: str) -> Arguments:
    if (listed := arguments.get(f"{parameter}s")) is not None:
        return arguments | {f"{parameter}s": listed[:1] * len(listed)}
    return arguments | {f"b_{parameter}": arguments[f"a_{parameter}"]}


@Fault(QUANTIZING).altering
def ZeroPointAfterRounding(f: FixedFormat) -> Changes:
    """The quotient is rounded to nearest before the zero point is added, as in ONNX. Orion adds, then truncates."""
    return _whole_quotients(f, half_even)


@Fault(QUANTIZING).altering
def ZeroPointAfterRoundingAway(f: FixedFormat) -> Changes:
    """The quotient is rounded as by C's `round` before the zero point is added. Orion adds, then truncates."""
    return _whole_quotients(f, half_away)


@Fault(QUANTIZING).altering
def ZeroPointAfterTruncating(f: FixedFormat) -> Changes:
    """The quotient is truncated before the zero point is added. Orion adds, then truncates."""
    return _whole_quotients(f, truncate)


@Fault(QUANTIZING).altering
def QuantizesToNearest(f: FixedFormat) -> Changes:
    """The conversion to i8 rounds to nearest, where Orion truncates."""
    return _rounding_to_i8(f, half_away)


@Fault(QUANTIZING).altering
def QuantizesToEven(f: FixedFormat) -> Changes:
    """The conversion to i8 rounds to nearest with ties to even, where Orion truncates."""
    return _rounding_to_i8(f, half_even)


@Fault(QUANTIZING).altering
def QuantizesByFlooring(f: FixedFormat) -> Changes:
    """The conversion to i8 floors, where Orion truncates toward zero."""
    return _rounding_to_i8(f, floor)


@Fault(QUANTIZING, lenient=True).altering
def SaturatesToI8(f: FixedFormat) -> Changes:
    """An output saturates at -128, where Orion panics or stops at -127."""
    return _writing_minus_128(f)


@Fault(
    QUANTIZING, lenient=True, where=lambda op, f: op in QLINEAR or as_number_format(f).quantize_clamp != -127
).altering
def ClampsAtMinus127(f: FixedFormat) -> Changes:
    """The lower clamp is off by one: -127, where Orion has -128 and then panics."""
    return {"to_i8": lambda a: max(truncate(f.raw_value(a), f.one), -127)}


@Fault(DEQUANTIZING, lenient=True).altering
def AcceptsMinus128(f: FixedFormat) -> Changes:
    """An input of -128 is dequantized, where Orion panics."""
    return _reading_minus_128(f)


@Fault(QLINEAR, lenient=True).altering
def UsesAllOfI8(f: FixedFormat) -> Changes:
    """-128 is both read and saturated at, where Orion panics."""
    return _reading_minus_128(f) | _writing_minus_128(f)


@Fault(QUANTIZING, lenient=True).altering
def QuantizesAsOnnx(f: FixedFormat) -> Changes:
    """It follows ONNX: -128 is read and saturated at, and the zero point is added after rounding to nearest."""
    return _reading_minus_128(f) | _writing_minus_128(f) | _whole_quotients(f, half_even)


@Fault((CONCAT, *BINARY)).wrapping
def OneScaleForAll(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """The first input's scale is used for every input."""
    return call(_first_for_all(arguments, "scale"))


@Fault((CONCAT, *BINARY)).wrapping
def OneZeroPointForAll(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """The first input's zero point is used for every input."""
    return call(_first_for_all(arguments, "zero_point"))


@Fault(("tensor.dequantize_linear", *QUANTIZING)).wrapping
def IgnoresPerAxis(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """Only the first element of each scale and zero point is used."""
    parameters = {name: value for name, value in arguments.items() if "scale" in name or "zero_point" in name}
    return call(arguments | map_values(parameters, lambda tensor: wrap(tensor.codes.ravel()[:1], f)))


@Fault(DEQUANTIZING).altering
def AddsZeroPoint(f: FixedFormat) -> Changes:
    """Dequantizing adds the zero point, where Orion subtracts it."""
    return {"sub": f.add}


@Fault([CONCAT]).wrapping
def ChecksShapesBeforeCounts(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The shapes are checked before the numbers of scales and zero points, where Orion counts first."""
    orion_joined_shape(arguments["tensors"], arguments["axis"])
    return call(arguments)
