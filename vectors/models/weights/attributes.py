"""A model's weights, wherever its exporter put them."""

from collections.abc import Iterator

import numpy as np

from vectors.models.graph import Array, Graph, Node

_OPEN_END = 1e38  # exporters write an open bound as infinity, or as the largest float


def model_weights(graph: Graph) -> dict[str, Array]:
    """The initializers, the constants that are no shapes, and the attributes of `ai.onnx.ml` nodes, by name."""
    weights = dict(graph.weights)
    for number, node in enumerate(graph.nodes):
        for name, array in _numbers_of(node):
            weights[f"{name}_{number}" if name in weights else name] = array
    return weights


def _numbers_of(node: Node) -> Iterator[tuple[str, Array]]:
    for attribute in node.proto.attribute if node.op == "Constant" or node.domain == "ai.onnx.ml" else ():
        array = np.asarray(node.attributes[attribute.name])
        if array.dtype.kind not in "fiub" or not array.size:
            continue
        if node.op != "Constant":
            if array.ndim or array.dtype.kind == "f":  # a lone integer is a count or a flag
                yield f"{node.name}.{attribute.name}", array
        elif not (_may_be_shape(array) or (array.size == 1 and abs(array.item()) > _OPEN_END)):
            yield next(iter(node.proto.output), node.name), array


def _may_be_shape(array: Array) -> bool:
    return array.dtype == np.int64 and array.ndim < 2
