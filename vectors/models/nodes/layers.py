"""Dense and convolutional layers, and normalization."""

from collections.abc import Sequence
from math import prod

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.elementwise import LOST_CONSTANT, note_broadcast
from vectors.models.nodes.reductions import KEPT_AXIS, averaged, note_count
from vectors.models.nodes.terms import Term, rewrite
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.onnx.windows import explicit_pads
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure

BATCHES = Departure("Orion multiplies only vectors and matrices, and takes no higher rank for a batch")
DILATION = Departure("Orion's conv panics on any dilation")
LARGE_KERNEL = Departure("Orion's conv panics unless the kernel fits the image before padding")
MANY_AXES = Departure("Orion's conv on four or more spatial axes takes the wrong weights for a padded window")
ONE_AXIS = Departure("Orion's conv on one spatial axis misreads later channels and images")
THIRD_AXIS = Departure("Orion's conv on three spatial axes clips the third at the length of the second")
WIDE_PADDING = Departure("Orion's conv misreads or panics on a window that lies beyond the image, in the padding")


@rule("MatMul")
def matmul(node: Builder) -> Value:
    rank = max(node.rank(node[0]), node.rank(node[1]))
    node.note(BATCHES, rank > 2)
    node.note(KEPT_AXIS, rank == 1)
    return node.call("tensor.matmul", node[0], node[1])


@rule("Gemm")
def gemm(node: Builder) -> Value:
    node.note(BATCHES, node.rank(node[0]) > 2)
    if bias := node.optional(2):
        note_broadcast(node, [node.outputs[0].shape, bias.shape])
    factors = node.attribute("alpha"), node.attribute("beta")
    return node.call("nn.gemm", node[0], node[1], bias, *factors, node.flag("transA"), node.flag("transB"))


@rule("Conv")
def conv(node: Builder) -> Value:
    (count, _, *image), (_, channels, *kernel) = node.shape(node[0]), node.shape(node[1])
    dilations, group, strides = map(node.attribute, ("dilations", "group", "strides"))
    window = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations or [1] * len(kernel), strict=True)]
    node.ignore("auto_pad", "pads")  # Orion's `auto_pad` measures the wrong axes.
    pads = explicit_pads(node.node.attributes, image, window, strides or [1] * len(image))
    node.note(DILATION, max(dilations or [1]) > 1)
    if len(image) == 1:
        # Orion takes the numbers of images and channels for their strides. With groups it runs each image alone.
        misreads_images = group == 1 and count not in (1, channels * image[0])
        node.note(ONE_AXIS, misreads_images or channels not in (1, image[0]))
    _note_windows(node, image, kernel, strides or [1] * len(image), pads or [0] * len(image))
    attributes = None, dilations, group, node.attribute("kernel_shape"), pads, strides
    return node.call("nn.conv", node[0], node[1], node.optional(2), *attributes)


def _note_windows(
    node: Builder, image: Sequence[int], kernel: Sequence[int], strides: Sequence[int], pads: Sequence[int]
) -> None:
    # On four or more axes, Orion indexes a kernel that padding clips by its lengths and not by its strides.
    misplaces = any(size not in (1, prod(kernel[axis + 1 :])) for axis, size in enumerate(kernel[:-1]))
    for axis, positions in enumerate(node.shape(node.outputs[0])[2:]):
        length, size, first = image[axis], kernel[axis], -pads[axis]
        last = first + (positions - 1) * strides[axis]
        node.note(LARGE_KERNEL, size > length)
        node.note(WIDE_PADDING, first + size < 0 or last > length)
        node.note(MANY_AXES, len(image) > 3 and misplaces and (first < 0 or last + size > length))
        if axis == 2 and len(image) == 3:
            node.note(THIRD_AXIS, min(last + size, length) != min(last + size, image[1]))


@rule("Softmax", "LogSoftmax")
def softmax(node: Builder) -> Value:
    """Before opset 13, the axis and all after it count as one."""
    name, axis = f"nn.{node.op.lower()}", node.from_start(node.attribute("axis"))
    if node.opset >= 13 or axis == node.rank(node[0]) - 1:
        # Of the two, only Orion's softmax takes a negative axis.
        return node.call(name, node[0], node.attribute("axis") if name == "nn.softmax" else axis)
    shape = node.shape(node[0])
    rows = node.reshaped(node[0], [prod(shape[:axis]), prod(shape[axis:])])
    return node.reshaped(node.call(name, rows, 1), shape)


@rule("LayerNormalization")
def layer_normalization(node: Builder) -> list[Value]:
    node.ignore("stash_type")
    axis, epsilon = node.axis(), node.attribute("epsilon")
    results = node.call_many("tensor.layer_normalization", node[0], node[1], node.optional(2), axis, epsilon, None)
    node.note(LOST_CONSTANT, epsilon and not node.converted(epsilon))
    note_count(node, prod(size or 1 for size in (node[0].shape or ())[axis:]))
    return results


def _by_channel(node: Builder, x: Term) -> list[Term]:
    """The inputs after the first, shaped to lie along its second axis."""
    parts = [Term(node, node[index]) for index in range(1, len(node.inputs))]
    return [part.reshaped((1, *part.shape, *[1] * x.rank)[: x.rank]) for part in parts]


def _deviation(node: Builder, variance: Term) -> Term:
    epsilon: float = node.attribute("epsilon")
    node.note(LOST_CONSTANT, epsilon and not node.converted(epsilon))
    return (variance + epsilon).apply("tensor.sqrt")


@rewrite("BatchNormalization")
def batch_normalization(node: Builder, x: Term) -> Term:
    """Constant statistics become one factor and one shift beforehand, so a small epsilon or variance is not lost."""
    node.ignore("momentum", "spatial")
    if node.flag("training_mode") or len(node.outputs) > 1:
        raise Unsupported("it updates its statistics in training mode; export the model in evaluation mode")
    scale, bias, mean, variance = parts = _by_channel(node, x)
    if any(part.value.constant is None for part in parts):
        return (x - mean) / _deviation(node, variance) * scale + bias
    scales, biases, means, variances = (node.known(part.value).astype(np.float64) for part in parts)
    with np.errstate(all="ignore"):  # A factor that is not finite is refused when it is converted.
        factors: Array = scales / np.sqrt(variances + node.attribute("epsilon"))
    # The shift makes up for what the factor loses in this type, so the error does not grow with the mean.
    return x * factors + np.asarray(biases - means * node.converted(factors))


@rewrite("InstanceNormalization")
def instance_normalization(node: Builder, x: Term) -> Term:
    (scale, bias), axes = _by_channel(node, x), range(2, x.rank)
    centred = x - averaged(x, axes)
    return centred / _deviation(node, averaged(centred * centred, axes)) * scale + bias
