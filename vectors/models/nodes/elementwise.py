"""Nodes that work element by element."""

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.fixed_format import FixedFormat
from fixedpoint.formats import BOOL, U32
from vectors.models.lowering import Lowering
from vectors.models.nodes.table import rule
from vectors.models.values import Value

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
"""Orion's operator takes the node's inputs, and nothing else."""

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


@rule(*DIRECT)
def direct(node: Lowering) -> Value:
    return node.call(DIRECT[node.node.op], *node.inputs)


@rule(*WITH_ATTRIBUTES)
def with_attributes(node: Lowering) -> Value:
    name, *attributes = WITH_ATTRIBUTES[node.node.op]
    return node.call(name, node[0], *map(node.attribute, attributes))


@rule(*LOGIC)
def logic(node: Lowering) -> Value:
    return node.call(f"tensor.{node.node.op.lower()}", *node.inputs, dtype=LOGIC[node.node.op])


@rule("Equal")
def equal(node: Lowering) -> Value:
    return node.call("tensor.equal", *node.inputs, dtype=U32 if node[0].format is BOOL else None)


@rule("Where")
def where(node: Lowering) -> Value:
    """Orion's condition has the type of the other two."""
    return node.call("tensor.where", *node.inputs, dtype=node[1].format)


@rule("Max", "Min")
def extreme(node: Lowering) -> Value:
    return node.call(f"tensor.{node.node.op.lower()}", node.inputs)


@rule("Clip")
def clip(node: Lowering) -> Value:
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
    return node.call("tensor.clip", node[0], *bounds)


@rule("Cast")
def cast(node: Lowering) -> Value:
    """Between two floats, or between int32 and int64, there is nothing to do."""
    node.ignore("to", "saturate")
    source, target = node[0], node.outputs[0]
    before, after = np.dtype(source.element), np.dtype(target.element)
    harmless = before.kind == after.kind and (target.is_real or min(before.itemsize, after.itemsize) >= 4)
    if before != after and not (harmless and source.format and target.format):
        raise Unsupported(f"Orion has no operator from {before} to {after}")
    return source
