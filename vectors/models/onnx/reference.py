"""A node's values in floating point, from ONNX's reference implementation or, where that fails, from our own."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from math import prod
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Unsupported
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, Node, onnx
from vectors.models.onnx.inference import BY_ROW, PREDICTORS, QUANTIZE_PAIR, TAKE_SEQUENCES, class_labels, standard
from vectors.models.onnx.quantization import ON_REALS, operand_grid, quantized_parts
from vectors.models.onnx.trees import is_unusual_binary
from vectors.models.onnx.windows import transposed_pads, windows_of

Evaluator: TypeAlias = Callable[[Sequence[Any]], list[Array]]
"""From a node's inputs, with `None` for one that is left out, to its outputs."""


def evaluator(node: Node) -> Evaluator:
    """The node in ONNX's reference implementation. The evaluator raises `Unsupported` where that has no answer."""
    prepared = cache(partial(_evaluator, node))

    def evaluate(inputs: Sequence[Any]) -> list[Array]:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return prepared()(inputs)
        except Exception as error:  # The reference checks little, so whatever NumPy raises comes through.
            raise Unsupported(f"ONNX's reference cannot compute it: {' '.join(str(error).split()):.200}") from None

    return evaluate


def _evaluator(node: Node) -> Evaluator:
    if node.op in ON_REALS:
        return partial(_through_reals, node, _evaluator(standard(node)))
    node = standard(node)
    if node.op in _OWN_REFERENCES:
        return lambda inputs: [_OWN_REFERENCES[node.op](node, *inputs)]
    if node.op in ("Resize", "Upsample") and node.opset < 11:  # The reference knows only the later inputs.
        return lambda inputs: [_early_resize(node, *inputs)]
    if node.op in BY_ROW:
        return _ml_evaluator(node)
    if node.op in QUANTIZE_PAIR:  # The reference lacks the early opsets, whose meaning the later ones keep.
        return _reference(node.changed(node.op, max(node.opset, 21)))
    if node.op in ("Squeeze", "Unsqueeze") and (axes := node.attributes.get("axes")):
        # Before opset 13, the reference applies the axes one at a time, which wrongly shifts the later ones.
        return lambda inputs: [(np.squeeze if node.op == "Squeeze" else np.expand_dims)(inputs[0], tuple(axes))]
    if node.op == "Scatter":  # The reference knows it only as ScatterElements.
        return _reference(node.changed("ScatterElements", 11))
    if node.op == "SequenceInsert":
        return lambda inputs: _inserted(*_with_sequence(node, inputs))
    reference = _reference(node)
    if node.op == "OneHot":  # The reference fails on a depth of shape [1], which ONNX allows.
        return lambda inputs: reference([inputs[0], inputs[1].reshape(()), inputs[2]])
    if node.op in TAKE_SEQUENCES:
        return lambda inputs: reference(_with_sequence(node, inputs))
    return (lambda inputs: reference(_bounded_conv(node, inputs))) if node.op == "Conv" else reference


def _reference(node: Node) -> Evaluator:
    helper, names = onnx().helper, [name for name in node.proto.output if name]
    ends = [[helper.make_empty_tensor_value_info(name) for name in part if name] for part in (node.proto.input, names)]
    graph = helper.make_graph([node.proto], "node", *ends)
    session = import_module("onnx.reference").ReferenceEvaluator(graph, opsets=node.opsets)

    def compute(inputs: Sequence[Any]) -> list[Array]:
        feeds = {name: array for name, array in zip(node.proto.input, inputs, strict=True) if name}
        outputs = session.run(names, feeds)
        return [np.asarray(item) for output in outputs for item in (output if isinstance(output, list) else [output])]

    return compute


def _with_sequence(node: Node, inputs: Sequence[Any]) -> list[Any]:
    """The inputs, with the tensors of the sequence gathered into the first."""
    count = len(inputs) - len(node.proto.input) + 1
    return [list(inputs[:count]), *inputs[count:]]


def resize_attributes(node: Node) -> dict[str, Any]:
    """The attributes that say how a Resize or an Upsample interpolates, as the newest Resize would have them."""
    newest = Node(onnx().helper.make_node("Resize", [], []), {"": 19}).defaults
    del newest["keep_aspect_ratio_policy"]
    early = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"} if node.opset < 11 else {}
    return {name: node.attributes.get(name, usual) for name, usual in (newest | early).items()}


def resized(node: Node, x: Array, axis: int, scale: float, roi: Array | None = None) -> Array:
    """One axis, resized as the node does it. Before opset 11, onnxruntime's nearest pixel is the next if it shrinks."""
    attributes = resize_attributes(node) | ({"nearest_mode": "ceil"} if node.opset < 11 and scale < 1 else {})
    names = ["x", "" if roi is None else "roi", "scales"]
    proto = onnx().helper.make_node("Resize", names, ["y"], axes=[axis], **attributes)
    return evaluator(Node(proto, {"": 19}))([x, roi, np.array([scale])])[0]


def _early_resize(node: Node, x: Array, scales: Any = None) -> Array:
    for axis, scale in enumerate(node.attributes.get("scales") or scales):
        x = resized(node, x, axis, scale)
    return x


def _through_reals(node: Node, on_reals: Evaluator, inputs: Sequence[Any]) -> list[Array]:
    operands, (scale, zero_point) = quantized_parts(node, inputs)

    def dequantized(index: int, x: Array) -> Array:
        if x.dtype == bool:
            return x
        step, zero = operand_grid(node, operands, index)
        return np.asarray((x - zero) * step)

    (real,) = on_reals([dequantized(index, operand[0]) for index, operand in enumerate(operands)])
    if scale is None:
        return [real]
    if zero_point is None:
        zero_point = np.zeros((), next(x.dtype for x, step, _ in operands if step is not None))
    limits, quantized = np.iinfo(zero_point.dtype), np.rint(real / scale.item()) + zero_point.item()
    return [np.clip(quantized, limits.min, limits.max).astype(limits.dtype)]


def _bounded_conv(node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
    """Refuse a Conv that is too large for ONNX's reference, which copies every window before it applies strides."""
    x, weights = inputs[:2]
    axes = windows_of(node.attributes, x.shape[2:], weights.shape[2:])
    window = [(axis.kernel - 1) * axis.dilation + 1 for axis in axes]
    padded = [axis.before + axis.length + axis.after for axis in axes]
    if prod(window) * (prod(x.shape[:2]) * prod(padded) + prod(weights.shape[:2])) > MAX_ELEMENTS:
        raise MemoryError("its windows are too large")
    return inputs


def _ml_evaluator(node: Node) -> Evaluator:
    if node.proto.op_type == "ZipMap":
        return list
    if is_unusual_binary(node):
        raise Unsupported("it misreads these trees, as Orion does")
    if node.proto.op_type.startswith("Linear") and "intercepts" not in node.attributes:  # The reference would add NaN.
        node = node.changed(intercepts=[0.0])
    if node.attributes.get("prob_a") and len(class_labels(node)) > 2:
        return _coupled_probabilities(node)
    if node.attributes.get("norm") == "MAX":  # The reference divides by the greatest magnitude.
        return lambda inputs: [inputs[0] / np.where((most := inputs[0].max(-1, keepdims=True)) == 0, 1, most)]
    compute = _reference(node)
    if node.proto.op_type in ("Normalizer", "Scaler"):  # The reference would give integers for integers.
        return lambda inputs: compute([inputs[0].astype(np.float64)])
    if node.op not in PREDICTORS:
        return compute
    # A threshold is often a feature's own value as a float32, which the same feature as a float64 would miss.
    element = np.float32 if node.attributes.get("nodes_values") else np.float64
    return lambda inputs: compute([np.atleast_2d(inputs[0]).astype(element)])


def _coupled_probabilities(node: Node) -> Evaluator:
    """The reference fills Wu, Lin and Weng's matrix Q wrongly. These are the shares of sum 1 that minimize its form."""
    given, classes = node.attributes, len(class_labels(node))
    if given["post_transform"] != "NONE":
        raise Unsupported("it miscomputes these probabilities")
    by_pairs, (first, second) = _ml_evaluator(node.changed(prob_a=None, prob_b=None)), np.triu_indices(classes, 1)

    def compute(inputs: Sequence[Any]) -> list[Array]:
        labels, scores = by_pairs(inputs)
        wins = np.zeros((len(scores), classes, classes))
        wins[:, first, second] = 1 / (1 + np.exp(scores * given["prob_a"] + given["prob_b"]))
        wins[:, second, first] = 1 - wins[:, first, second]
        form = np.eye(classes) * (wins**2).sum(1, keepdims=True) - wins * wins.swapaxes(1, 2)
        shares = np.linalg.inv(form + 1).sum(2)  # Adding 1 keeps the minimum, and gives Q an inverse.
        return [labels, shares / shares.sum(1, keepdims=True)]

    return compute


def _softmax(node: Node, x: Array) -> Array:
    """The reference does not know that, before opset 13, the axis and all after it count as one."""
    axis = node.attributes["axis"] % x.ndim
    axes = (axis,) if node.opset >= 13 else tuple(range(axis, x.ndim))
    shifted = x - x.max(axes, keepdims=True)
    total = np.exp(shifted).sum(axes, keepdims=True)
    return np.asarray(np.exp(shifted) / total if node.op == "Softmax" else shifted - np.log(total))


def _pool(node: Node, x: Array) -> Array:
    p = node.attributes.get("p")
    x = np.abs(x) ** p if p else x
    for axis, windows in enumerate(windows_of(node.attributes, x.shape[2:], node.attributes["kernel_shape"]), 2):
        lines = np.moveaxis(x, axis, -1)[..., windows.without_padding.clip(0, windows.length - 1)]
        lines = lines.max(-1) if node.op == "MaxPool" else (lines * windows.inside).sum(-1)
        if node.op == "AveragePool":
            lines /= windows.counts(bool(node.attributes["count_include_pad"]))
        x = np.moveaxis(lines, -1, axis)
    return x ** (1 / p) if p else x


def _batch_normalization(node: Node, x: Array, *parts: Array) -> Array:
    """Before opset 14, the reference mixes in the batch's own statistics."""
    scale, bias, mean, variance = (part.reshape((*part.shape, *[1] * x.ndim)[: x.ndim - 1]) for part in parts)
    return np.asarray((x - mean) / np.sqrt(variance + node.attributes["epsilon"]) * scale + bias)


def _conv_transpose(node: Node, x: Array, weights: Array, bias: Array | None = None) -> Array:
    """The reference gives every group the first group's biases."""
    (count, _, *image), kernel, groups = x.shape, weights.shape[2:], node.attributes["group"]
    dilations, strides = (node.attributes.get(name) or [1] * len(image) for name in ("dilations", "strides"))
    pads, _, lengths = transposed_pads(node.attributes, image, kernel)
    x, weights = x.reshape(count, groups, -1, *image), weights.reshape(groups, -1, *weights.shape[1:])
    reach = np.subtract(image, 1) * strides + 1
    spread = np.zeros((count, groups * weights.shape[2], *np.add(lengths, pads[: len(image)]) + pads[len(image) :]))
    for tap in np.ndindex(kernel):
        starts = np.multiply(tap, dilations)
        terms = np.einsum("ngc...,gcf->ngf...", x, weights[..., *tap], optimize=True)
        reached: Any = (..., *map(slice, starts, starts + reach, strides))
        spread[reached] += terms.reshape(count, -1, *image)
    inside: Any = (..., *(slice(before, before + length) for before, length in zip(pads, lengths, strict=False)))
    kept: Array = spread[inside]
    return (kept if bias is None else kept + bias.reshape(-1, *[1] * len(image))).astype(x.dtype)


_OWN_REFERENCES: dict[str, Callable[..., Array]] = {
    "AveragePool": _pool,
    "BatchNormalization": _batch_normalization,
    "ConvTranspose": _conv_transpose,
    "LogSoftmax": _softmax,
    "LpPool": _pool,
    "MaxPool": _pool,
    "Softmax": _softmax,
}
"""For these, ONNX's reference is wrong or makes a Python call for each element. Each takes a node and its inputs."""


def _inserted(items: Sequence[Array], tensor: Array, position: Any = None) -> list[Array]:
    """The reference takes a position at the end for the start."""
    place = len(items) if position is None else position.item()
    return [*items[:place], tensor, *items[place:]]
