"""The steps that quantized nodes and classical models share: other nodes applied inside them, and exact scaling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fixedpoint.formats import as_number_format
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Node, onnx
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import RULES, Builder

_REAL = np.dtype(np.float32)


def largest(node: Builder) -> float:
    """The greatest whole number of the model's type."""
    f = as_number_format(node.conversion.dtype)
    return float(f.high // f.one)


def applied(inner: Node | str, *operands: Term, shape: Sequence[int] | None = None) -> Term:
    """The result of another node, or of an operator with its default attributes. Its calls are always guarded."""
    node, first_step = operands[0].node, len(operands[0].node.steps)
    if isinstance(inner, str):
        inner = Node(onnx().helper.make_node(inner, ["x"], ["y"]), {"": 19})
    output = Value(node.conversion.dtype, _REAL, operands[0].shape if shape is None else tuple(shape))
    builder = Builder(inner, [term.value for term in operands], [output], node.conversion, "guard")
    builder.steps, builder.departures = node.steps, node.departures
    made = RULES[inner.op](builder)
    node.ignore(*inner.attributes.keys() - builder.unread())
    for step in node.steps[first_step:]:
        step.node = node.node
    result = made if isinstance(made, Value) else made[0]
    result.element, result.shape = _REAL, output.shape
    return Term(node, result)


def scaled(x: Term, factors: Any) -> Term:
    """`x` times constants. One that is small or does not fit becomes a division, since that keeps more of its bits."""
    factors, limit = np.asarray(factors, float), largest(x.node)
    divides = (factors > limit) | ((factors < 1) & (factors * limit > 1))
    if divides.any():
        x = x / (1 / np.where(divides, factors, 1))
    return x if (divides | (factors == 1)).all() else x * np.where(divides, 1, factors)
