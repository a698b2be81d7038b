"""Normalizations that Orion has no operator for."""

import numpy as np

from fixedpoint import Unsupported
from vectors.models.graph import Array
from vectors.models.lowering import Lowering
from vectors.models.nodes.elementwise import LOST_CONSTANT
from vectors.models.nodes.reductions import averaged
from vectors.models.nodes.terms import Term, rewrite


def _by_channel(node: Lowering, x: Term) -> list[Term]:
    """The inputs after the first, shaped to lie along its second axis."""
    parts = [Term(node, node[index]) for index in range(1, len(node.inputs))]
    return [part.reshaped((1, *part.shape, *[1] * x.rank)[: x.rank]) for part in parts]


def _deviation(node: Lowering, variance: Term) -> Term:
    epsilon: float = node.attribute("epsilon")
    node.note(LOST_CONSTANT, epsilon and not node.converted(epsilon))
    return (variance + epsilon).apply("tensor.sqrt")


@rewrite("BatchNormalization")
def batch_normalization(node: Lowering, x: Term) -> Term:
    """Constant statistics become one factor and one shift beforehand, so a small epsilon or variance is not lost."""
    node.ignore("momentum", "spatial")
    if node.flag("training_mode") or len(node.outputs) > 1:
        raise Unsupported("it updates its statistics in training mode; export the model in evaluation mode")
    scale, bias, mean, variance = parts = _by_channel(node, x)
    if any(part.value.constant is None for part in parts):
        return (x - mean) / _deviation(node, variance) * scale + bias
    scales, biases, means, variances = (node.known(part.value).astype(np.float64) for part in parts)
    with np.errstate(all="ignore"):  # a factor that is not finite is refused when it is converted
        factors: Array = scales / np.sqrt(variances + node.attribute("epsilon"))
    # The shift makes up for what the factor loses in this type, so the error does not grow with the mean.
    return x * factors + np.asarray(biases - means * node.converted(factors))


@rewrite("InstanceNormalization")
def instance_normalization(node: Lowering, x: Term) -> Term:
    (scale, bias), axes = _by_channel(node, x), range(2, x.rank)
    centred = x - averaged(x, axes)
    return centred / _deviation(node, averaged(centred * centred, axes)) * scale + bias
