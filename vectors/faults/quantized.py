"""Faults in the quantized operators."""

from typing import Any, ClassVar

from fixedpoint.formats import FixedFormat, magnitude, with_sign
from ops.core.tensor import wrap
from ops.shapes.concatenation import orion_joined_shape
from vectors.faults import rounding
from vectors.faults.ports import Arguments, Call, FixedVariant, Port, map_values

CONCAT = "tensor.qlinear_concat"
BINARY = ("tensor.qlinear_add", "tensor.qlinear_mul", "tensor.qlinear_matmul")
QLINEAR: tuple[str, ...] = (CONCAT, *BINARY, "tensor.qlinear_leakyrelu")
QUANTIZING = ("tensor.quantize_linear", *QLINEAR)
DEQUANTIZING = ("tensor.dequantize_linear", *QLINEAR)


class ZeroPointAfterRounding(FixedVariant):
    """The quotient is rounded to nearest before the zero point is added, as in ONNX. Orion adds, then truncates."""

    operators = QUANTIZING
    how: ClassVar[rounding.Rounding] = rounding.half_even

    def div(self, a: int, b: int) -> int:
        quotient = super().div(a, b)
        whole = type(self).how(magnitude(quotient), self.one)
        return with_sign(min(whole * self.one, self.max_magnitude), quotient < 0)


class ZeroPointAfterRoundingAway(ZeroPointAfterRounding):
    """The quotient is rounded as by C's `round` before the zero point is added. Orion adds, then truncates."""

    how = rounding.half_away


class ZeroPointAfterTruncating(ZeroPointAfterRounding):
    """The quotient is truncated before the zero point is added. Orion adds, then truncates."""

    how = rounding.truncate


class QuantizesToNearest(FixedVariant):
    """The conversion to i8 rounds to nearest, where Orion truncates."""

    operators = QUANTIZING
    how: ClassVar[rounding.Rounding] = rounding.half_away

    def to_i8(self, a: int) -> int:
        super().to_i8(a)  # for its panic
        return type(self).how(self.raw_value(a), self.one)


class QuantizesToEven(QuantizesToNearest):
    """The conversion to i8 rounds to nearest with ties to even, where Orion truncates."""

    how = rounding.half_even


class QuantizesByFlooring(QuantizesToNearest):
    """The conversion to i8 floors, where Orion truncates toward zero."""

    how = rounding.floor


class SaturatesToI8(FixedVariant):
    """An output saturates at -128, where Orion panics or stops at -127."""

    operators = QUANTIZING
    lenient = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"quantize_clamp": -128}

    def to_i8(self, a: int) -> int:
        return rounding.truncate(self.raw_value(a), self.one)


class ClampsAtMinus127(FixedVariant):
    """The lower clamp is off by one: -127, where Orion has -128 and then panics."""

    operators = QUANTIZING
    lenient = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return op in QLINEAR or f.quantize_clamp != -127

    def to_i8(self, a: int) -> int:
        return max(rounding.truncate(self.raw_value(a), self.one), -127)


class AcceptsMinus128(FixedVariant):
    """An input of -128 is dequantized, where Orion panics."""

    operators = DEQUANTIZING
    lenient = True

    def from_i8(self, value: int) -> int:
        code: int = self.real.from_whole(abs(value), value < 0)
        return code


class UsesAllOfI8(AcceptsMinus128, SaturatesToI8):
    """-128 is both read and saturated at, where Orion panics."""

    operators = QLINEAR


class QuantizesAsOnnx(ZeroPointAfterRounding, UsesAllOfI8):
    """It follows ONNX: -128 is read and saturated at, and the zero point is added after rounding to nearest."""


class _MisreadsParameters(Port):
    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return isinstance(f, FixedFormat)


class OneScaleForAll(_MisreadsParameters):
    """The first input's scale is used for every input."""

    operators = (CONCAT, *BINARY)
    parameter = "scale"

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        if (listed := arguments.get(f"{cls.parameter}s")) is not None:
            return call(arguments | {f"{cls.parameter}s": listed[:1] * len(listed)})
        return call(arguments | {f"b_{cls.parameter}": arguments[f"a_{cls.parameter}"]})


class OneZeroPointForAll(OneScaleForAll):
    """The first input's zero point is used for every input."""

    parameter = "zero_point"


class IgnoresPerAxis(_MisreadsParameters):
    """Only the first element of each scale and zero point is used."""

    operators = ("tensor.dequantize_linear", *QUANTIZING)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        parameters = {name: value for name, value in arguments.items() if "scale" in name or "zero_point" in name}
        return call(arguments | map_values(parameters, lambda tensor: wrap(tensor.codes.ravel()[:1], f)))


class AddsZeroPoint(FixedVariant):
    """Dequantizing adds the zero point, where Orion subtracts it."""

    operators = DEQUANTIZING

    def sub(self, a: int, b: int) -> int:
        return self.add(a, b)


class ChecksShapesBeforeCounts(Port):
    """The shapes are checked before the numbers of scales and zero points, where Orion counts first."""

    operators = (CONCAT,)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        orion_joined_shape(arguments["tensors"], arguments["axis"])
        return call(arguments)
