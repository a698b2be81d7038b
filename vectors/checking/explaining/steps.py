"""The steps from a quantized operator's inputs to one element of its output, in words."""

from fixedpoint import Format
from fixedpoint.formats import as_number_format, code_of
from ops.core.registry import Operator
from ops.core.tensor import Tensor
from ops.quantized.conversion import dequantized, saturated
from vectors.cases.values import Arguments
from vectors.checking.explaining.narrowing import Index, narrowed
from vectors.faults.alterations import MOST_STEPS
from vectors.faults.quantized import DEQUANTIZING, QUANTIZING
from vectors.porting.recorder import Record, Recording, plain_copy

_LONGEST = 24  # A long dot product shows its first and last steps.
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_LABELS = {"sub": "minus zero point", "mul": "product", "div": "over scale", "add": "sum"}


def steps_to(operator: Operator, f: Format, arguments: Arguments, expected: Tensor, index: Index) -> list[str]:
    """A line for each step to `expected[index]`, or none if the operator is not a quantized one."""
    if operator.name not in (*QUANTIZING, *DEQUANTIZING):
        return []
    if not (one := narrowed(operator.name, arguments, expected.shape, index)):
        return []
    root = Recording(operator, f, one, plain_copy(f), MOST_STEPS).root
    # Where shapes do not fit together, Orion may pair other elements than `narrowed` does. Then no steps are shown.
    if root.result is None or root.result.codes.ravel()[:1].tolist() != [code_of(expected.stored[index])]:
        return []
    steps = [_in_words(record, caller) for caller, record in root.descendants() if record.is_arithmetic]
    lines, half = [f"{step[0]:<18}{step[1]}" for step in steps if step], _LONGEST // 2
    if len(lines) > _LONGEST:
        return [*lines[:half], f"{'...':<18}{len(lines) - _LONGEST} more steps", *lines[-half:]]
    return lines


def _in_words(record: Record, caller: Record) -> tuple[str, str] | None:
    """A step's label and its arithmetic, unless it changes nothing."""
    f, (first, *others), result = as_number_format(record.f), record.arguments.values(), record.result

    def shown(code: int) -> str:
        return str(code) if f.one == 1 else f"{f.raw_text(int(code))} ({f.element(int(code)):.6g})"

    if record.name == "from_i8":
        return "input", f"{first} -> {shown(result)}"
    if record.name == "to_i8":
        return "truncated to i8", f"{shown(first)} -> {result}"
    if record.code is saturated.__code__:
        return None if result == first else ("saturated", f"{shown(first)} -> {shown(result)}")
    label = _LABELS[record.name]
    if record.name == "mul" and caller.code is dequantized.__code__:
        label = "times scale"
    elif record.name == "add" and caller.inner[-1].name == "to_i8":
        label = "plus zero point"
    return label, f"{shown(first)} {_SYMBOLS[record.name]} {shown(others[0])} = {shown(result)}"
