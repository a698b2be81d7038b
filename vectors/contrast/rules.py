"""Three rules for taking an int8 from one quantization to another, and the step at which each leaves the ONNX rule.

To find that step, the ONNX rule is changed into the other one a step at a time. The cause is the last step that
changes the result.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import floor, trunc
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedpoint import CairoPanic
from fixedpoint.formats import I8, I32, NumberFormat
from ops.quantized.conversion import dequantized, lower_clamp, quantized
from ops.runtimes import mir

CAUSES = {
    "truncation": "Orion adds the zero point and truncates, where ONNX rounds to nearest",
    "product": "Orion truncates (x - zero_point) * scale to its type",
    "quotient": "Orion truncates the division by the output scale to its type",
    "clamp": "Orion's lower clamp is not -128",
    "scale": "a scale has more bits than float32 keeps",
    "tie": "mir rounds a half away from zero, and ONNX to even",
    "reciprocal": "mir's multiplier comes from a float32 reciprocal",
    "mir-float32": "mir rounds its product, its bias and their sum to float32",
    "onnx-float32": "the ONNX rule rounds its own product and quotient to float32",
}

_TO_UINT8 = 128  # Added to an int8 and to its zero point, this leaves the real value as it is.
_EVERY_I8 = np.arange(-128, 128)


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one runtime gives for one element. It has no `value` where it panics or cannot take the parameters."""

    value: int | None
    error: float | None = None
    """The value minus the exact one, once that is saturated to int8."""
    cause: str | None = None
    """If the value is not the ONNX rule's, the step that made it so: one of `CAUSES`."""
    panic: str | None = None


class Outcome(NamedTuple):
    exact: float
    orion: Answer
    mir: Answer
    onnx: Answer

    @property
    def differs(self) -> bool:
        values = {answer.value for answer in (self.orion, self.mir, self.onnx)} - {None}
        return len(values) > 1 or self.orion.panic is not None


def onnx_requantize(x: ArrayLike, scale: float, zero_point: int, y_scale: float, y_zero_point: int) -> NDArray[np.int8]:
    """DequantizeLinear and then QuantizeLinear on int8, in float32: round half to even, then add the zero point.

    >>> onnx_requantize([1, 3, 5], 0.5, 0, 1.0, 1).tolist()
    [1, 3, 3]
    """
    with np.errstate(over="ignore"):
        real = (np.asarray(x, np.int32) - zero_point).astype(np.float32) * np.float32(scale)
        shifted: NDArray[np.float32] = np.rint(real / np.float32(y_scale)) + y_zero_point
    return shifted.clip(I8.low, I8.high).astype(np.int8)


class Requantization:
    """One input's scale and zero point and the output's, as codes of `f`. The output scale is not zero."""

    def __init__(self, f: NumberFormat, scale: int, zero_point: int, y_scale: int, y_zero_point: int) -> None:
        self.f, self.codes = f, (scale, zero_point, y_scale, y_zero_point)
        self.scale, self.zero_point, self.y_scale, self.y_zero_point = map(self._real, self.codes)
        scale32, y_scale32 = np.float32(float(self.scale)), np.float32(float(self.y_scale))
        self._ratio = self.scale / self.y_scale
        self._float32_ratio = Fraction(float(scale32)) / Fraction(float(y_scale32))
        self._multiplier = mir.multiplier(scale32, y_scale32)
        self._onnx: list[int] | None = None
        self._mir: mir.Rescaling | None = None
        if self.zero_point.denominator == self.y_zero_point.denominator == 1:
            low, high = sorted(whole := (int(self.zero_point), int(self.y_zero_point)))
            if I8.low <= low <= high <= I8.high:
                self._onnx = onnx_requantize(_EVERY_I8, float(scale32), whole[0], float(y_scale32), whole[1]).tolist()
            if I32.low <= low + _TO_UINT8 <= high + _TO_UINT8 <= I32.high:
                self._mir = mir.rescaling((scale32, whole[0] + _TO_UINT8), (y_scale32, whole[1] + _TO_UINT8))

    def outcome(self, x: int) -> Outcome:
        offset = x - self.zero_point
        exact = offset * self._ratio + self.y_zero_point
        onnx = None if self._onnx is None else self._onnx[x - I8.low]
        # Where ONNX cannot take the zero points, its rule in exact arithmetic is the starting point.
        start = [] if onnx is None else [("", onnx)]
        start.append(("onnx-float32", self._half_even(offset * self._float32_ratio)))
        try:
            orion = _answer(exact, [*start, *self._orion_steps(x, exact)])
        except CairoPanic as panic:
            orion = Answer(None, panic=panic.message)
        mir_steps = self._mir_steps(x, offset)
        return Outcome(
            float(exact),
            orion,
            _answer(exact, [*start, *mir_steps]) if mir_steps else Answer(None),
            Answer(None) if onnx is None else _answer(exact, start[:1]),
        )

    def _real(self, code: int) -> Fraction:
        return Fraction(self.f.raw_value(code), self.f.one)

    def _half_even(self, scaled: Fraction) -> int:
        whole = floor(self.y_zero_point)
        return round(scaled + self.y_zero_point - whole) + whole

    def _half_away(self, scaled: Fraction) -> int:
        return trunc(scaled + Fraction(-1 if scaled < 0 else 1, 2)) + int(self.y_zero_point)

    def _orion_steps(self, x: int, exact: Fraction) -> list[tuple[str, int]]:
        f, (scale, zero_point, y_scale, y_zero_point) = self.f, self.codes
        product = dequantized(f, x, scale, zero_point)
        result = quantized(f, product, y_scale, y_zero_point, lower_clamp(f))
        return [
            ("scale", self._half_even(exact - self.y_zero_point)),
            ("truncation", trunc(exact)),
            ("product", trunc(self._real(product) / self.y_scale + self.y_zero_point)),
            ("quotient", trunc(self._real(f.div(product, y_scale)) + self.y_zero_point)),
            ("clamp", result),
        ]

    def _mir_steps(self, x: int, offset: Fraction) -> list[tuple[str, int]]:
        byte = x + _TO_UINT8
        if self._mir is None or self._mir.undefined[byte]:
            return []
        return [
            ("tie", self._half_away(offset * self._float32_ratio)),
            ("reciprocal", self._half_away(offset * Fraction(float(self._multiplier)))),
            ("mir-float32", self._mir.table[byte] - _TO_UINT8),
        ]


def _answer(exact: Fraction, steps: Sequence[tuple[str, int]]) -> Answer:
    values = [min(max(value, I8.low), I8.high) for _, value in steps]
    error = float(values[-1] - min(max(exact, Fraction(I8.low)), Fraction(I8.high)))
    if values[-1] == values[0]:
        return Answer(values[-1], error)
    last_change = max(index for index in range(1, len(values)) if values[index] != values[index - 1])
    return Answer(values[-1], error, steps[last_change][0])
