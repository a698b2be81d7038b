"""What a model's float32 scale loses on becoming fixed point."""

from fractions import Fraction
from typing import get_args

import numpy as np
from msgspec import Struct

from fixedpoint.formats import FixedFormat
from fixedpoint.formats.reals import Rounding, code_of_real
from ops.quantized.conversion import QLINEAR_TYPES
from vectors.support.errors import BadInput
from vectors.support.text import aligned

_WIDEST_OFFSET = 255  # No int8 is further than this from its zero point.


class ConvertedScale(Struct):
    dtype: str
    rounding: str
    raw: str
    value: float
    relative_error: float
    steps: float
    """The most that this error moves a dequantized int8, in steps of the scale."""

    def cells(self) -> list[str]:
        numbers = [f"{self.value:.10g}", f"{100 * self.relative_error:.2g}%", f"{self.steps:.2g}"]
        return [self.dtype, self.rounding, self.raw, *numbers]


class ScaleLoss(Struct):
    float32: float
    conversions: list[ConvertedScale]
    too_large_for: list[str]

    def __str__(self) -> str:
        header = ["dtype", "rounding", "raw", "value", "error", "steps"]
        lines = aligned([header, *(conversion.cells() for conversion in self.conversions)]) if self.conversions else []
        if self.too_large_for:
            lines.append(f"too large for {', '.join(self.too_large_for)}")
        return "\n  ".join([f"as float32: {self.float32:.10g}", *lines])


def scale_loss(scale: float) -> ScaleLoss:
    """The float32 nearest to `scale` in each fixed-point type that has `qlinear_concat`, truncated and rounded.

    >>> first = scale_loss(0.0066).conversions[0]
    >>> first.dtype, first.raw, round(first.steps, 2)
    ('fp16x16', '432', 0.32)
    """
    limits = np.finfo(np.float32)
    if not float(limits.smallest_subnormal) <= scale <= float(limits.max):
        raise BadInput(f"expected a positive number that float32 holds, got {scale}", "scale")
    loss = ScaleLoss(float(np.float32(scale)), [], [])
    exact = Fraction(loss.float32)
    for f in QLINEAR_TYPES:
        if not isinstance(f, FixedFormat):
            continue
        if exact * f.one > f.max_magnitude:
            loss.too_large_for.append(f.name)
            continue
        for rounding in get_args(Rounding):
            raw = code_of_real(f, exact, rounding)
            error = float(Fraction(raw, f.one) / exact - 1)
            steps = abs(error) * _WIDEST_OFFSET
            loss.conversions.append(ConvertedScale(f.name, rounding, str(raw), raw / f.one, error, steps))
    return loss
