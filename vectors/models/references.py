"""Nodes in floating point, where ONNX's reference implementation is wrong or takes a Python call for each element."""

from collections.abc import Callable, Iterable, Sequence
from types import EllipsisType
from typing import Any

import numpy as np

from vectors.models.graph import Array, Node
from vectors.models.windows import pool_windows, transposed_pads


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
    for axis, windows in enumerate(pool_windows(node.attributes, x.shape[2:]), 2):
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


def _last(indices: Iterable[int | slice]) -> tuple[EllipsisType | int | slice, ...]:
    """An index of the last axes."""
    return ..., *indices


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
        terms = np.einsum("ngc...,gcf->ngf...", x, weights[_last(tap)], optimize=True)
        spread[_last(map(slice, starts, starts + reach, strides))] += terms.reshape(count, -1, *image)
    kept = spread[_last(slice(before, before + length) for before, length in zip(pads, lengths, strict=False))]
    return (kept if bias is None else kept + bias.reshape(-1, *[1] * len(image))).astype(x.dtype)


REFERENCES: dict[str, Callable[..., Array]] = {
    "AveragePool": _pool,
    "BatchNormalization": _batch_normalization,
    "ConvTranspose": _conv_transpose,
    "LogSoftmax": _softmax,
    "LpPool": _pool,
    "MaxPool": _pool,
    "Softmax": _softmax,
}
"""Each takes a node and its inputs."""


def inserted(items: Sequence[Array], tensor: Array, position: Any = None) -> list[Array]:
    """The reference takes a position at the end for the start."""
    place = len(items) if position is None else position.item()
    return [*items[:place], tensor, *items[place:]]
