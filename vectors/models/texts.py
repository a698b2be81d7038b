"""Text labels. Orion has no text, so each is replaced by its position among the model's labels."""

from typing import Any

import numpy as np

from vectors.support.errors import import_extra

_CARRIERS = ("ArrayFeatureExtractor", "Concat", "Flatten", "Gather", "Identity", "Reshape", "Squeeze", "Unsqueeze")
"""These only move elements, so they do the same to positions as to text."""


def number_texts(graph: Any) -> dict[str, tuple[str, ...]]:
    """Rewrite an `onnx.GraphProto`, and return the labels for each value that now holds positions.

    A graph that computes on its text stays as it is.
    """
    library = import_extra("onnx")
    string = library.TensorProto.STRING
    tensors = [tensor for tensor in graph.initializer if tensor.data_type == string]
    holders, lists, casts = {tensor.name for tensor in tensors}, [], []
    for node in graph.node:
        if holders.intersection(node.input):
            if node.op_type == "Cast" and any(a.name == "to" and a.i == string for a in node.attribute):
                casts.append(node)
            elif node.op_type not in _CARRIERS:
                return {}
            holders.update(node.output)
        for attribute in node.attribute:
            if attribute.name == "classlabels_strings" and attribute.strings and node.op_type != "ZipMap":
                lists.append((node, attribute))
                holders.update(node.output[:1])

    positions: dict[bytes, int] = {}

    def numbered(texts: Any) -> list[int]:
        return [positions.setdefault(text, len(positions)) for text in texts]

    for node, attribute in lists:
        name = "classlabels_int64s" if node.op_type == "TreeEnsembleClassifier" else "classlabels_ints"
        attribute.CopyFrom(library.helper.make_attribute(name, numbered(attribute.strings)))
    for tensor in tensors:
        tensor.raw_data = np.array(numbered(tensor.string_data), "<i8").tobytes()
        tensor.data_type = library.TensorProto.INT64
        del tensor.string_data[:]
    for node in casts:
        del node.attribute[:]
        node.attribute.append(library.helper.make_attribute("to", library.TensorProto.INT64))
    return dict.fromkeys(holders, tuple(text.decode(errors="replace") for text in positions))
