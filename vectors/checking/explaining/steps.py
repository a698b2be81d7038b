"""The steps from a quantized operator's inputs to one element of its output, as the real algorithms take them."""

from typing import Any

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import NumberFormat
from ops.core.tensor import Tensor
from ops.quantized.conversion import dequantized, lower_clamp, quantized
from vectors.checking.explaining.narrowing import Index, narrowed
from vectors.faults.ports import Arguments
from vectors.faults.quantized import DEQUANTIZING, QUANTIZING

_LONGEST = 24  # A long dot product shows its first and last steps.


class _Recorder:
    """Stands in for a format, and notes each step under the next of the labels that it was given."""

    def __init__(self, f: Any) -> None:
        self.f, self.one = f, f.one
        self.lines: list[tuple[str, Any]] = []
        self._labels: list[str] = []
        self._last: int | None = None

    def labelled(self, *labels: str) -> Any:
        self._labels = list(labels)
        return self

    def shown(self, code: int) -> str:
        return str(code) if self.one == 1 else f"{self.f.raw_text(code)} ({self.f.element(code):.6g})"

    def _note(self, result: int, *parts: Any) -> int:
        self.lines.append((self._labels.pop(0), parts))
        self._last = result
        return result

    def _step(self, name: str, symbol: str, a: int, b: int) -> int:
        result = getattr(self.f, name)(a, b)
        return self._note(result, a, symbol, b, "=", result)

    def add(self, a: int, b: int) -> int:
        return self._step("add", "+", a, b)

    def sub(self, a: int, b: int) -> int:
        return self._step("sub", "-", a, b)

    def mul(self, a: int, b: int) -> int:
        return self._step("mul", "*", a, b)

    def div(self, a: int, b: int) -> int:
        return self._step("div", "/", a, b)

    def from_i8(self, value: int) -> int:
        code = self.f.from_i8(value)
        return self._note(code, str(value), "->", code)

    def to_i8(self, a: int) -> int:
        if a != self._last:
            self.lines.append(("saturated", (self._last, "->", a)))
        value = self.f.to_i8(a)
        return self._note(value, a, "->", str(value))

    def text(self) -> list[str]:
        lines, half = self.lines, _LONGEST // 2
        if len(lines) > _LONGEST:
            lines = [*lines[:half], ("...", [f"{len(lines) - _LONGEST} more steps"]), *lines[-half:]]
        return [
            f"{label:<18}{' '.join(part if isinstance(part, str) else self.shown(part) for part in parts)}"
            for label, parts in lines
        ]


def steps_to(op: str, f: Format, arguments: Arguments, expected: Any, index: Index) -> list[str]:
    """A line for each step to `expected[index]`, or none if the operator is not a quantized one."""
    if op not in (*QUANTIZING, *DEQUANTIZING) or not (one := narrowed(op, arguments, expected.shape, index)):
        return []
    recorder = _Recorder(f)
    try:
        code = _retrace(op.removeprefix("tensor."), recorder, one)
    except (CairoPanic, ValueError):
        return []
    # Orion reads some shapes that do not fit together in ways of its own, which these steps would misstate.
    return recorder.text() if code == expected.codes[index] else []


def _retrace(name: str, recorder: _Recorder, one: Arguments) -> int:
    def inputs(label: str, x: Tensor, scale: Tensor, zero_point: Tensor) -> list[int]:
        scales, zero_points = (p.codes.tolist() * (x.size if p.size == 1 else 1) for p in (scale, zero_point))
        rows = zip(x.codes.tolist(), scales, zero_points, strict=True)
        return [dequantized(recorder.labelled(label, "minus zero point", "times scale"), *row) for row in rows]

    values, f = list(one.values()), recorder.f
    match name:
        case "dequantize_linear":
            return inputs("input", *values)[0]
        case "quantize_linear":
            real = values[0].codes.item()
        case "qlinear_concat":
            (real,) = inputs("input", *(listed[0] for listed in values[:3]))
        case "qlinear_leakyrelu":
            (real,) = inputs("input", *values[:3])
            real = recorder.labelled("times alpha").mul(real, f.code(one["alpha"])) if real < 0 else real
        case _:
            real = _combined(name, recorder, inputs("input a", *values[:3]), inputs("input b", *values[3:6]))
    target = "a" if name == "qlinear_leakyrelu" else "y"
    scale, zero_point = (one[f"{target}_{part}"].codes.item() for part in ("scale", "zero_point"))
    last: NumberFormat = recorder.labelled("over scale", "plus zero point", "truncated to i8")
    return quantized(last, real, scale, zero_point, lower_clamp(f, alone=name == "quantize_linear"))


def _combined(name: str, recorder: _Recorder, left: list[int], right: list[int]) -> Any:
    if name == "qlinear_add":
        return recorder.labelled("sum").add(*left, *right)
    if name == "qlinear_mul":
        return recorder.labelled("product").mul(*left, *right)
    total = 0
    for a, b in zip(left, right, strict=False):
        term = recorder.labelled("product").mul(a, b)
        total = recorder.labelled("sum").add(total, term)
    return total
