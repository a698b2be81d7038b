"""Cutting an operator's arguments down to those that one element of its result depends on."""

from typing import Any

import numpy as np

from ops.core.tensor import Shape, Tensor, wrap
from vectors.cases.values import Arguments, map_values

Index = tuple[int, ...]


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
