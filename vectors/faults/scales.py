"""Faults that take one type's scale for another's."""

from typing import Any

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import FP8X23, FP16X16, FP32X32, FixedFormat, Format, Stored, computable
from vectors.cases.values import Arguments, map_codes
from vectors.faults.alterations import Changes
from vectors.faults.arithmetic import DIVISIONS, MULTIPLICATIONS, SUMS
from vectors.faults.fault import Call, Fault

_SCALED_FIELDS = ("fraction_bits", "one", "constants", "pi", "largest_log2", "sine_table", "atan_table", "erf_table")


def _can_be_mistaken(f: Format, other: FixedFormat) -> bool:
    return isinstance(f, FixedFormat) and f.fraction_bits != other.fraction_bits < f.magnitude_bits


def _computing_as(other: FixedFormat) -> Fault:
    def changes(f: FixedFormat) -> Changes:
        return {name: getattr(other, name) for name in _SCALED_FIELDS} if _can_be_mistaken(f, other) else {}

    changes.__doc__ = f"Raw values are read and computed at {other.number.__name__}'s scale, 2^{other.fraction_bits}."
    operators = (*MULTIPLICATIONS, *DIVISIONS, "tensor.matmul", "tensor.dequantize_linear")
    return Fault(operators, everywhere=True).altering(changes)


def _answering_as(other: FixedFormat) -> Fault:
    def wrapper(call: Call, arguments: Arguments, f: FixedFormat) -> Any:
        gain = other.fraction_bits - f.fraction_bits

        def rescaled(codes: Stored) -> Stored:
            flat = computable(codes).ravel()
            mags = np.where(flat < 0, ~flat, flat)
            if int(mags.max(initial=0)) << max(gain, 0) > f.max_magnitude:
                raise CairoPanic(f.result_overflow)
            mags = mags.astype(object) << gain if gain > 0 else mags >> -gain
            return np.reshape(np.where(flat < 0, ~mags, mags), codes.shape)

        return map_codes(call(arguments), f, rescaled)

    wrapper.__doc__ = f"The right value comes out at {other.number.__name__}'s scale, 2^{other.fraction_bits}."
    fault = Fault(
        (*SUMS, *MULTIPLICATIONS), everywhere=True, by_element=True, where=lambda op, f: _can_be_mistaken(f, other)
    )
    return fault.wrapping(wrapper)


ComputesAsFP16x16, ComputesAsFP8x23, ComputesAsFP32x32 = map(_computing_as, (FP16X16, FP8X23, FP32X32))
AnswersAsFP16x16, AnswersAsFP8x23, AnswersAsFP32x32 = map(_answering_as, (FP16X16, FP8X23, FP32X32))
