"""Faults that take one type's scale for another's."""

from typing import Any, ClassVar

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import FP8X23, FP16X16, FP32X32, Codes, FixedFormat
from vectors.faults.arithmetic import PRODUCTS, QUOTIENTS, SUMS
from vectors.faults.ports import Arguments, Call, FixedVariant, Port, map_codes


class _ComputesAtScale(FixedVariant):
    operators = (*PRODUCTS, *QUOTIENTS, "tensor.matmul", "tensor.dequantize_linear")
    everywhere = True
    other: ClassVar[FixedFormat]

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.fraction_bits != cls.other.fraction_bits < f.magnitude_bits)

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        scaled = ("fraction_bits", "one", "constants", "pi", "largest_log2", "sine_table", "atan_table", "erf_table")
        return {name: getattr(cls.other, name) for name in scaled}


class ComputesAsFP16x16(_ComputesAtScale):
    """Raw values are read and computed at FP16x16's scale, 2^16."""

    other = FP16X16


class ComputesAsFP8x23(_ComputesAtScale):
    """Raw values are read and computed at FP8x23's scale, 2^23."""

    other = FP8X23


class ComputesAsFP32x32(_ComputesAtScale):
    """Raw values are read and computed at FP32x32's scale, 2^32."""

    other = FP32X32


class _AnswersAtScale(Port):
    operators = (*SUMS, *PRODUCTS)
    everywhere = True
    other: ClassVar[FixedFormat]

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return isinstance(f, FixedFormat) and f.fraction_bits != cls.other.fraction_bits < f.magnitude_bits

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        gain = cls.other.fraction_bits - f.fraction_bits

        def rescaled(codes: Codes) -> Codes:
            flat = codes.ravel()
            mags = np.where(flat < 0, ~flat, flat)
            if int(mags.max(initial=0)) << max(gain, 0) > f.max_magnitude:
                raise CairoPanic(f.result_overflow)
            mags = mags.astype(object) << gain if gain > 0 else mags >> -gain
            return np.reshape(np.where(flat < 0, ~mags, mags), codes.shape)

        return map_codes(call(arguments), f, rescaled)


class AnswersAsFP16x16(_AnswersAtScale):
    """The right value comes out at FP16x16's scale, 2^16."""

    other = FP16X16


class AnswersAsFP8x23(_AnswersAtScale):
    """The right value comes out at FP8x23's scale, 2^23."""

    other = FP8X23


class AnswersAsFP32x32(_AnswersAtScale):
    """The right value comes out at FP32x32's scale, 2^32."""

    other = FP32X32
