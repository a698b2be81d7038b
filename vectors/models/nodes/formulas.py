"""Elementwise nodes that are formulas in Orion's operators."""

from functools import reduce
from math import pi, sqrt

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes import guards
from vectors.models.nodes.symptoms import TABLE
from vectors.models.nodes.terms import Term, rewrite, rewritten
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule

_FLAT_GELU = 4
"""Beyond this, Gelu's factor is within 0.00004 of 0 or 1."""


@rewrite("Sum", "Mean")
def total(node: Builder, x: Term) -> Term:
    count = len(node.inputs)
    result = reduce(Term.__add__, (Term(node, node[index]) for index in range(1, count)), x)
    return result / count if node.op == "Mean" and count > 1 else result


@rewrite("Reciprocal")
def reciprocal(node: Builder, x: Term) -> Term:
    return 1 / x


@rewrite("Dropout")
def dropout(node: Builder, x: Term) -> list[Term]:
    """Outside training it drops nothing, so its mask is all true."""
    node.ignore("ratio", "seed")
    if (training := node.optional(2)) and node.known(training).any():
        raise Unsupported("it drops at random in training mode; export the model in evaluation mode")
    return [x, *(x.term(np.ones(x.shape, mask.element)) for mask in node.outputs[1:])]


@rewrite("Floor")
def floor_(node: Builder, x: Term) -> Term:
    return -(-x).apply("tensor.ceil")


@rewrite("Tan")
def tan(node: Builder, x: Term) -> Term:
    if x.is_fixed and node.guards(TABLE):
        return guards.sin(x) / guards.cos(x)
    node.note(TABLE)
    return x.apply("tensor.sin") / x.apply("tensor.cos")


@rewrite("PRelu")
def prelu(node: Builder, x: Term) -> Term:
    return x.at_least(0) + x.at_most(0) * Term(node, node[1])


@rewrite("Elu", "Celu", "Selu")
def exponential_unit(node: Builder, x: Term) -> Term:
    alpha, below = node.attribute("alpha"), x.at_most(0)
    if node.op == "Celu" and alpha <= 0:
        raise Unsupported("only a positive alpha is rewritten")
    if node.op == "Celu" and alpha < 1 and x.is_fixed and node.calls != "literal":
        below = below.at_least(-alpha * x.span / 2)  # Further down the curve is flat, and the quotient overflows.
    curve = guards.decay(below / alpha if node.op == "Celu" and alpha != 1 else below) - 1
    result = x.at_least(0) + (curve if alpha == 1 else curve * alpha)
    return result * node.attribute("gamma") if node.op == "Selu" else result


@rewrite("HardSwish")
def hard_swish(node: Builder, x: Term) -> Term:
    return x * x.apply("nn.hard_sigmoid", 1 / 6, 0.5)


@rewrite("Mish")
def mish(node: Builder, x: Term) -> Term:
    return x * guards.tanh(guards.softplus(x))


@rewrite("Gelu")
def gelu(node: Builder, x: Term) -> Term:
    near = x.apply("tensor.clip", -_FLAT_GELU, _FLAT_GELU)
    if node.attribute("approximate") == "tanh":
        step = ((near + near * near * near * 0.044715) * sqrt(2 / pi)).apply("tensor.tanh")
    else:
        step = (near / sqrt(2)).apply("tensor.erf")
    return x.at_least(-_FLAT_GELU) * ((step + 1) / 2)


@rule("Cast", "CastLike")
def cast(node: Builder) -> list[Value]:
    """Between two floats, or between int32 and int64, there is nothing to do."""
    node.ignore("to", "saturate")
    source, target = node[0], node.outputs[0]
    before, after = np.dtype(source.element), np.dtype(target.element)
    if source.format and target.format:
        is_wide = target.is_real or min(before.itemsize, after.itemsize) >= 4
        if before == after or (before.kind == after.kind and is_wide):
            return [source]
        if after.kind == "b":
            return rewritten(node, lambda _, x: x.is_zero().is_zero())
        fits = target.is_real or np.can_cast(before, after)
        if (source.is_whole and after in (np.int32, np.int64)) if source.is_real else fits:
            node.is_rewritten = True
            return [node.call("tensor.identity", source, dtype=target.format)]
        if source.is_real and after in (np.int32, np.int64):
            return rewritten(node, _truncated)
    raise Unsupported(f"Orion has no operator from {before} to {after}")


def _truncated(node: Builder, x: Term) -> Term:
    """scikit-learn's exports cast categories to integers, and also sums that they test for zero."""
    if x.is_fixed:
        x = x.at_most(0).apply("tensor.ceil") - (-x).at_most(0).apply("tensor.ceil")
    return x.as_whole(node.outputs[0].format)
