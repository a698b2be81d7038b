"""One element of a result: the arguments that it depends on, and a quantized operator's steps to it."""

from typing import Any

import numpy as np

from fixedpoint.formats import as_number_format, code_of
from ops.core.tensor import Shape, Tensor, wrap
from ops.quantized.conversion import dequantized, saturated
from vectors.cases.case import Case
from vectors.faults.alterations import Arguments, map_values
from vectors.faults.quantized import DEQUANTIZING, QUANTIZING
from vectors.porting.recorder import Record, Recording

Index = tuple[int, ...]
_LONGEST = 24  # A long dot product shows its first and last steps.
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_LABELS = {"sub": "minus zero point", "mul": "product", "div": "over scale", "add": "sum"}


def narrowed(op: str, arguments: Arguments, shape: Shape, index: Index) -> Arguments | None:
    """Arguments whose result starts with the element at `index` of a result of `shape`, or `None` if none are found.

    Any operator that is not named here is taken to be elementwise, so check the outcome before relying on it.
    """
    narrow = {"tensor.qlinear_concat": _concat, "nn.linear": _linear, "nn.gemm": _gemm}.get(op, _elementwise)
    try:
        return (_matmul if op.endswith("matmul") else narrow)(arguments, shape, index)
    except (IndexError, ValueError):  # Orion accepts some shapes that do not fit together
        return None


def _part(x: Tensor, shape: Shape, index: Any) -> Tensor:
    """What stands at an index once `x` is broadcast to `shape`, as a vector. A single value stays single."""
    return wrap(np.reshape(x.stored if x.size == 1 else np.broadcast_to(x.stored, shape)[index], -1), x.dtype)


def _elementwise(arguments: Any, shape: Shape, index: Any) -> Any:
    return map_values(arguments, lambda x: _part(x, shape, index) if isinstance(x, Tensor) else x)


def _only(arguments: Arguments, *names: str) -> Arguments:
    return {name: arguments[name] for name in names if name in arguments}


def _concat(arguments: Arguments, shape: Shape, index: Index) -> Arguments:
    axis, inner = arguments["axis"], list(index)
    for source in zip(arguments["tensors"], arguments["scales"], arguments["zero_points"], strict=True):
        if inner[axis] < source[0].shape[axis]:
            # Orion joins two tensors or more, so an empty one follows the element.
            x, scale, zero_point = _elementwise(source, source[0].shape, tuple(inner))
            inputs = {"tensors": [x, x[:0]], "scales": [scale] * 2, "zero_points": [zero_point] * 2}
            output = _elementwise(_only(arguments, "y_scale", "y_zero_point"), shape, index)
            return {**inputs, **output, "axis": 0}
        inner[axis] -= source[0].shape[axis]
    raise IndexError(index)


def _matmul(arguments: Arguments, shape: Shape, index: Index) -> Arguments:
    left = _only(arguments, "self", "a_scale", "a_zero_point")
    right = _only(arguments, "other", "b", "b_scale", "b_zero_point")
    a, b, everything = left["self"], next(iter(right.values())), slice(None)
    row = (*index[: a.ndim - 1], everything)
    column = (*index[: b.ndim - 2], everything, index[-1]) if b.ndim > 1 else everything
    output = _elementwise(_only(arguments, "y_scale", "y_zero_point"), shape, index)
    return {**arguments, **_elementwise(left, a.shape, row), **_elementwise(right, b.shape, column), **output}


def _linear(arguments: Arguments, shape: Shape, index: Index) -> Arguments:
    row = slice(index[0], index[0] + 1)
    return arguments | {"weights": arguments["weights"][row], "bias": _part(arguments["bias"], shape, index)}


def _gemm(arguments: Arguments, shape: Shape, index: Index) -> Arguments:
    row, column = (slice(position, position + 1) for position in index)
    a = arguments["A"][:, row] if arguments["transA"] else arguments["A"][row]
    b = arguments["B"][column] if arguments["transB"] else arguments["B"][:, column]
    return arguments | {"A": a, "B": b, "C": _elementwise(arguments["C"], shape, index)}


def steps_to(case: Case, arguments: Arguments, expected: Tensor, index: Index) -> list[str]:
    """A line for each step to `expected[index]`, or none if the operator is not a quantized one."""
    is_quantized = case.op in (*QUANTIZING, *DEQUANTIZING)
    if not (is_quantized and (one := narrowed(case.op, arguments, expected.shape, index))):
        return []
    root = Recording(case, one).root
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
