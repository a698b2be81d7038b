"""Nodes that work element by element."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np

from fixedpoint.formats import BOOL, U32, FixedFormat
from vectors.models.nodes.symptoms import TABLE
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Dimensions
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch

_SAME_NAME = {
    "tensor": "Abs Acos Acosh Add Asin Asinh Atan Ceil Cos Cosh Div Erf Exp Greater Identity Less Log Mul Neg Pow "
    "Round Sign Sin Sinh Sqrt Sub Tanh",
    "nn": "Relu Sigmoid Softplus Softsign",
}
DIRECT = {op: f"{trait}.{op.lower()}" for trait, names in _SAME_NAME.items() for op in names.split()} | {
    "BitwiseAnd": "tensor.bitwise_and",
    "BitwiseOr": "tensor.bitwise_or",
    "BitwiseXor": "tensor.bitwise_xor",
    "GreaterOrEqual": "tensor.greater_equal",
    "IsNaN": "tensor.is_nan",
    "LessOrEqual": "tensor.less_equal",
}
"""The nodes whose operator in Orion takes their inputs and nothing else."""

WITH_ATTRIBUTES = {
    "HardSigmoid": ("nn.hard_sigmoid", "alpha", "beta"),
    "IsInf": ("tensor.is_inf", "detect_negative", "detect_positive"),
    "LeakyRelu": ("nn.leaky_relu", "alpha"),
    "Shrink": ("tensor.shrink", "bias", "lambd"),
    "ThresholdedRelu": ("nn.thresholded_relu", "alpha"),
    "ai.onnx.ml.Binarizer": ("tensor.binarizer", "threshold"),
}

LOGIC = {"And": BOOL, "Not": BOOL, "Or": U32, "Xor": U32}
"""The type in which Orion has each."""

ELEMENTWISE = {*DIRECT, *WITH_ATTRIBUTES, *LOGIC, "Clip", "Equal", "Max", "Min", "Where"}

CROSSED_BOUNDS = Departure("Orion's clip gives the lower bound to what is below it, even where the bounds are crossed")
HALVES = Departure("Orion rounds halves away from zero, and ONNX to even")
LOST_CONSTANT = Departure("a small epsilon, scale or divisor loses its bits in this type")
NO_SIGN = Departure("Orion's is_inf panics unless it is to look for a sign that the type has")
NOT_STRETCHED = Departure("Orion stretches a dimension of 1 only between tensors of equal rank")
SCALARS = Departure("Orion panics on this tensor of rank 0")
STAIRCASE = Departure("Orion's erf is a staircase, up to 0.011 off")
STEEP_LEAK = Departure("Orion's leaky_relu panics unless alpha is less than 1")

_ALWAYS_NOTED = {"Cos": TABLE, "Erf": STAIRCASE, "Round": HALVES, "Sin": TABLE}


def note_broadcast(node: Builder, shapes: Iterable[Dimensions | None]) -> None:
    """Orion broadcasts each operand in turn with the result so far."""
    common, *others = [shape for shape in shapes if shape is not None] or [()]
    for shape in others:
        short, long = sorted((common, shape), key=len)
        node.note(SCALARS, not long)
        stretches = any(a == 1 != b for a, b in zip(short[::-1], long[::-1], strict=False))
        node.note(NOT_STRETCHED, stretches and len(short) < len(long))
        common = tuple(b if a == 1 else a for a, b in zip_longest(short[::-1], long[::-1], fillvalue=1))[::-1]


def _broadcast(node: Builder) -> list[Value | None]:
    note_broadcast(node, (value.shape for value in node.inputs if value))
    return node.inputs


@rule(*DIRECT)
def direct(node: Builder) -> Value:
    op = node.op
    result = node.call(DIRECT[op], *_broadcast(node))
    if op in _ALWAYS_NOTED:
        node.note(_ALWAYS_NOTED[op])
    if op == "Div" and node[1].is_real and node[1].constant is not None:
        node.note(LOST_CONSTANT, np.count_nonzero(node.converted(node[1])) < np.count_nonzero(node[1].constant))
    return result


@rule(*WITH_ATTRIBUTES)
def with_attributes(node: Builder) -> Value:
    name, *attributes = WITH_ATTRIBUTES[node.op]
    numbers = list(map(node.attribute, attributes))
    if node.repairs(STEEP_LEAK, node.op == "LeakyRelu" and node.converted(numbers[0]) >= 1):
        x = Term(node, node[0])
        return (x.at_least(0) + x.at_most(0) * numbers[0]).value
    result = node.call(name, node[0], *numbers)
    if node.op == "IsInf":
        negative, positive = numbers
        node.note(NO_SIGN, not positive and (not negative or node[0].format is U32))
    return result


@rule(*LOGIC)
def logic(node: Builder) -> Value:
    return node.call(f"tensor.{node.op.lower()}", *_broadcast(node), dtype=LOGIC[node.op])


@rule("Equal")
def equal(node: Builder) -> Value:
    return node.call("tensor.equal", *_broadcast(node), dtype=U32 if node[0].format is BOOL else None)


@rule("Where")
def where(node: Builder) -> Value:
    """Orion's condition has the type of the other two, and it stretches each of the three to the result."""
    for index in range(3):
        note_broadcast(node, [node.outputs[0].shape, node[index].shape])
    return node.call("tensor.where", *node.inputs, dtype=node[1].format)


@rule("Max", "Min")
def extreme(node: Builder) -> Value:
    return node.call(f"tensor.{node.op.lower()}", _broadcast(node))


@rule("Clip")
def clip(node: Builder) -> Value:
    """The bounds are attributes before opset 11. An open end is often written as the largest float."""
    f, bounds = node[0].format, []
    for index, name, outward in ((1, "min", -1), (2, "max", 1)):
        bound = node.optional(index)
        if bound is None and (number := node.attribute(name)) is not None:
            bound = node.conversion.constant(number, name)
        if bound and bound.constant is not None and f:
            limit = f.max_magnitude / f.one if isinstance(f, FixedFormat) else max(f.low * outward, f.high * outward)
            bound = None if bound.constant.item() * outward > limit else bound
        bounds.append(bound)
    low, high = (bound.constant if bound else None for bound in bounds)
    node.note(CROSSED_BOUNDS, low is not None and high is not None and low.item() > high.item())
    return node.call("tensor.clip", node[0], *bounds)


@watch(CROSSED_BOUNDS, "tensor.clip")
def _bounds_are_crossed(call: Outcome) -> object:
    _, low, high = call.arguments
    return low is not None and high is not None and low > high
