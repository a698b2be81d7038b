"""The steps from a quantized operator's inputs to one element of its output, as the real algorithms take them."""

from functools import partial

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import NumberFormat, as_number_format, code_of
from ops.core.tensor import Tensor
from ops.quantized.conversion import dequantized, lower_clamp, quantized
from vectors.cases.values import Arguments
from vectors.checking.explaining.narrowing import Index, narrowed
from vectors.faults.alterations import Budget, OverBudget, altered
from vectors.faults.quantized import DEQUANTIZING, QUANTIZING

_LONGEST = 24  # A long dot product shows its first and last steps.
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_LABELS = {"sub": "minus zero point", "mul": "times scale", "div": "over scale", "add": "plus zero point"}
"""What each method of a format does in quantizing and dequantizing."""


class _Steps:
    """Arithmetic that notes each step: a label, then codes and text."""

    def __init__(self, f: NumberFormat) -> None:
        self.f = f
        self.lines: list[tuple[str, *tuple[int | str, ...]]] = []

    def take(self, label: str, method: str, a: int, b: int) -> int:
        result: int = getattr(self.f, method)(a, b)
        self.lines.append((label, a, _SYMBOLS[method], b, "=", result))
        return result

    def from_i8(self, label: str, value: int) -> int:
        self.lines.append((label, str(value), "->", code := self.f.from_i8(value)))
        return code

    def to_i8(self, a: int) -> int:
        if a != (before := self.lines[-1][-1]):
            self.lines.append(("saturated", before, "->", a))
        self.lines.append(("truncated to i8", a, "->", str(value := self.f.to_i8(a))))
        return value

    def noting_format(self, input_label: str = "") -> NumberFormat:
        """The format, with these methods in place of its own."""
        methods = {method: partial(self.take, label, method) for method, label in _LABELS.items()}
        conversions = {"from_i8": partial(self.from_i8, input_label), "to_i8": self.to_i8}
        return altered(self.f, lambda _: methods | conversions, Budget())

    def dequantized(self, label: str, x: Tensor, scale: Tensor, zero_point: Tensor) -> list[int]:
        scales, zero_points = (p.codes.tolist() * (x.size if p.size == 1 else 1) for p in (scale, zero_point))
        return list(map(partial(dequantized, self.noting_format(label)), x.codes.tolist(), scales, zero_points))

    def text(self) -> list[str]:
        lines, half = self.lines, _LONGEST // 2
        if len(lines) > _LONGEST:
            lines = [*lines[:half], ("...", f"{len(lines) - _LONGEST} more steps"), *lines[-half:]]
        return [f"{label:<18}{' '.join(map(self._shown, parts))}" for label, *parts in lines]

    def _shown(self, part: int | str) -> str:
        is_plain = isinstance(part, str) or self.f.one == 1
        return str(part) if is_plain else f"{self.f.raw_text(int(part))} ({self.f.element(int(part)):.6g})"


def steps_to(op: str, f: Format, arguments: Arguments, expected: Tensor, index: Index) -> list[str]:
    """A line for each step to `expected[index]`, or none if the operator is not a quantized one."""
    if op not in (*QUANTIZING, *DEQUANTIZING) or not (one := narrowed(op, arguments, expected.shape, index)):
        return []
    steps = _Steps(as_number_format(f))
    try:
        code = _retrace(op.removeprefix("tensor."), steps, one)
    except (CairoPanic, ValueError, OverBudget):
        return []
    # Where shapes do not fit together, Orion may pair other elements than `narrowed` does. Then no steps are shown.
    return steps.text() if code == code_of(expected.stored[index]) else []


def _retrace(name: str, steps: _Steps, one: Arguments) -> int:
    """The result for arguments that are narrowed to one element."""
    values, f = list(one.values()), steps.f
    match name:
        case "dequantize_linear":
            return steps.dequantized("input", *values)[0]
        case "quantize_linear":
            real = values[0].codes.item()
        case "qlinear_concat":
            (real,) = steps.dequantized("input", *(listed[0] for listed in values[:3]))
        case "qlinear_leakyrelu":
            (real,) = steps.dequantized("input", *values[:3])
            real = steps.take("times alpha", "mul", real, f.code(one["alpha"])) if real < 0 else real
        case "qlinear_add" | "qlinear_mul":
            (a,), (b,) = steps.dequantized("input a", *values[:3]), steps.dequantized("input b", *values[3:6])
            real = steps.take("sum", "add", a, b) if name == "qlinear_add" else steps.take("product", "mul", a, b)
        case "qlinear_matmul":
            row, column, real = steps.dequantized("input a", *values[:3]), steps.dequantized("input b", *values[3:6]), 0
            for a, b in zip(row, column, strict=False):
                real = steps.take("sum", "add", real, steps.take("product", "mul", a, b))
        case _:
            raise TypeError(f"the steps of {name} are unknown")
    target = "a" if name == "qlinear_leakyrelu" else "y"
    scale, zero_point = (one[f"{target}_{part}"].codes.item() for part in ("scale", "zero_point"))
    return quantized(steps.noting_format(), real, scale, zero_point, lower_clamp(f, alone=name == "quantize_linear"))
