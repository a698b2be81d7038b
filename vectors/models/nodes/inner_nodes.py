"""What a rewritten node does inside: it applies another node's rule, and scales by constants."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fixedpoint.formats import as_number_format
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Node
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import RULES, Builder

_REAL = np.dtype(np.float32)


def largest(node: Builder) -> float:
    """The greatest whole number of the model's type."""
    f = as_number_format(node.conversion.dtype)
    return float(f.high // f.one)


def applied(inner: Node, operands: Sequence[Term]) -> Term:
    """Another node's result on real operands, in the shape of this one's. Its calls are always guarded."""
    node, first_step = operands[0].node, len(operands[0].node.steps)
    output = Value(node.conversion.dtype, _REAL, node.shape(node.outputs[0]))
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
