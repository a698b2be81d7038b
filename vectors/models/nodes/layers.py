"""Dense and convolutional layers, and normalization."""

from collections.abc import Sequence
from math import prod

from vectors.models.lowering import Lowering
from vectors.models.nodes.table import rule
from vectors.models.values import Value


def _note_batches(node: Lowering) -> None:
    if max(node.rank(node[0]), node.rank(node[1])) > 2:
        node.departures.append("Orion multiplies only vectors and matrices, and takes no higher rank for a batch")


@rule("MatMul")
def matmul(node: Lowering) -> Value:
    _note_batches(node)
    return node.call("tensor.matmul", node[0], node[1])


@rule("Gemm")
def gemm(node: Lowering) -> Value:
    _note_batches(node)
    factors = node.attribute("alpha"), node.attribute("beta")
    return node.call("nn.gemm", node[0], node[1], node.optional(2), *factors, node.flag("transA"), node.flag("transB"))


@rule("Conv")
def conv(node: Lowering) -> Value:
    (count, _, *image), (_, channels, *kernel) = node.shape(node[0]), node.shape(node[1])
    dilations, group, strides = map(node.attribute, ("dilations", "group", "strides"))
    if max(dilations or [1]) > 1:
        node.departures.append("Orion's conv panics on any dilation")
    if len(image) > 3 or (len(image) == 1 and count * channels > 1):
        node.departures.append("Orion's conv is right only on two or three spatial axes, or one with a single channel")
    window = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations or [1] * len(kernel), strict=True)]
    pads = _pads(node, image, window, strides or [1] * len(image))
    attributes = None, dilations, group, node.attribute("kernel_shape"), pads, strides
    return node.call("nn.conv", node[0], node[1], node.optional(2), *attributes)


def _pads(node: Lowering, image: Sequence[int], kernel: Sequence[int], strides: Sequence[int]) -> list[int] | None:
    """Orion's `auto_pad` measures the wrong axes, so the padding is spelled out."""
    mode, pads = node.attribute("auto_pad"), node.attribute("pads")
    if mode in ("NOTSET", "VALID"):
        return pads if mode == "NOTSET" else None
    totals = [max(size - (length - 1) % step - 1, 0) for length, size, step in zip(image, kernel, strides, strict=True)]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return {"SAME_UPPER": less + more, "SAME_LOWER": more + less}[mode]


@rule("Softmax", "LogSoftmax")
def softmax(node: Lowering) -> Value:
    """Before opset 13, the axis and all after it count as one."""
    name, axis = f"nn.{node.node.op.lower()}", node.from_start(node.attribute("axis"))
    if node.node.opset >= 13 or axis == node.rank(node[0]) - 1:
        # Of the two, only Orion's softmax takes a negative axis.
        return node.call(name, node[0], node.attribute("axis") if name == "nn.softmax" else axis)
    shape = node.shape(node[0])
    rows = node.reshaped(node[0], [prod(shape[:axis]), prod(shape[axis:])])
    return node.reshaped(node.call(name, rows, 1), shape)


@rule("LayerNormalization")
def layer_normalization(node: Lowering) -> list[Value]:
    node.ignore("stash_type")
    return node.call_many(
        "tensor.layer_normalization", node[0], node[1], node.optional(2), node.axis(), node.attribute("epsilon"), None
    )
