"""Nodes that scale their input by its statistics, or by stored ones."""

from math import prod

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes import guards
from vectors.models.nodes.elementwise import LOST_CONSTANT
from vectors.models.nodes.reductions import averaged, repairs_count
from vectors.models.nodes.symptoms import FEW_BITS, STEP_OVERFLOWS
from vectors.models.nodes.terms import Term, rewrite
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

LARGE_STATISTICS = Departure("one factor and one shift cannot hold statistics that are so large")


def _guards(node: Builder) -> bool:
    return bool(node[0].size) and node.guards(LOST_CONSTANT, FEW_BITS, STEP_OVERFLOWS)


def _epsilon(node: Builder) -> float:
    epsilon: float = node.attribute("epsilon")
    node.note(LOST_CONSTANT, epsilon and not node.converted(epsilon))
    return epsilon


@rule("LayerNormalization")
def layer_normalization(node: Builder) -> list[Value]:
    node.ignore("stash_type")
    axis, bias = node.from_start(node.attribute("axis")), node.optional(2)
    if not _guards(node):
        epsilon = _epsilon(node)
        if not repairs_count(node, prod(size or 1 for size in (node[0].shape or ())[axis:])):
            return node.call_many("tensor.layer_normalization", node[0], node[1], bias, axis, epsilon, None)
    x = Term(node, node[0])
    mean = guards.mean(x, axes := range(axis, x.rank))
    result, scale, deviation = guards.standardized(x - mean, axes, node.attribute("epsilon"))
    result *= Term(node, node[1])
    outputs = [result + Term(node, bias) if bias else result, mean]
    if len(node.node.proto.output) > 2:
        outputs.append(1 / deviation / scale)
    return [term.value for term in outputs]


def _by_channel(node: Builder, x: Term) -> list[Term]:
    """The inputs after the first, shaped to lie along its second axis."""
    parts = [Term(node, node[index]) for index in range(1, len(node.inputs))]
    return [part.reshaped((1, *part.shape, *[1] * x.rank)[: x.rank]) for part in parts]


@rewrite("BatchNormalization")
def batch_normalization(node: Builder, x: Term) -> Term:
    """Constant statistics become one factor and one shift beforehand, so a small epsilon or variance is not lost."""
    node.ignore("momentum", "spatial")
    if node.flag("training_mode") or len(node.outputs) > 1:
        raise Unsupported("it updates its statistics in training mode; export the model in evaluation mode")
    scale, bias, mean, variance = parts = _by_channel(node, x)
    if any(part.value.constant is None for part in parts):
        return (x - mean) / (variance + _epsilon(node)).apply("tensor.sqrt") * scale + bias
    scales, biases, means, variances = (node.known(part.value).astype(np.float64) for part in parts)
    with np.errstate(all="ignore"):  # A factor that is not finite is refused when it is converted.
        deviations: Array = np.sqrt(variances + node.attribute("epsilon"))
        factors: Array = scales / deviations
    is_coarse = np.abs(factors - node.converted(factors)) * deviations > 1 / 256
    if x.is_fixed and node.repairs(LARGE_STATISTICS, (is_coarse | (np.abs(means * factors) > x.span / 2)).any()):
        return (x - mean).finely_scaled(factors) + bias
    # The shift makes up for what the factor loses in this type, so the error does not grow with the mean.
    return x * factors + np.asarray(biases - means * node.converted(factors))


@rewrite("InstanceNormalization")
def instance_normalization(node: Builder, x: Term) -> Term:
    (scale, bias), axes, epsilon = _by_channel(node, x), range(2, x.rank), node.attribute("epsilon")
    centred = x - averaged(x, axes)
    if _guards(node):
        return guards.standardized(centred, axes, epsilon)[0] * scale + bias
    node.note(LOST_CONSTANT, node.calls == "default" and x.is_fixed and epsilon < 4 * x.unit)
    return centred / (averaged(centred * centred, axes) + _epsilon(node)).apply("tensor.sqrt") * scale + bias
