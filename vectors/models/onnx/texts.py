"""Text in a model. Orion has none, so each label or category is replaced by its position in a list of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from vectors.support.errors import import_extra

MOVERS = (
    *("ArrayFeatureExtractor", "Concat", "FeatureVectorizer", "Flatten", "Gather", "Identity", "Reshape", "Slice"),
    *("Split", "Squeeze", "Transpose", "Unsqueeze", "Where"),
)
"""These nodes only move elements, so they do the same to positions as to text."""

_LOOKED_UP = ("cats_strings", "keys_strings")
_GIVEN_OUT = ("classlabels_strings", "values_strings", "default_string")


class _Lists:
    """Values that exchange text share a list. So do all values that no input's text reaches, which hold labels."""

    def __init__(self, inputs: Iterable[str]) -> None:
        self.inputs = set(inputs)
        self.parents = {name: name for name in self.inputs}
        self._positions = defaultdict[str, dict[bytes, int]](dict)

    def add(self, *values: str) -> None:
        roots = [self._root(self.parents.setdefault(value, value)) for value in values]
        self.parents |= dict.fromkeys(roots, next((root for root in roots if root in self.inputs), roots[0]))

    def positions(self, value: str) -> dict[bytes, int]:
        return self._positions[root if (root := self._root(value)) in self.inputs else ""]

    def numbered(self, value: str, texts: Iterable[bytes]) -> list[int]:
        known = self.positions(value)
        return [known.setdefault(text, len(known)) for text in texts]

    def _root(self, value: str) -> str:
        while self.parents[value] != value:
            value = self.parents[value]
        return value


def number_texts(graph: Any) -> dict[str, tuple[str, ...]]:
    """Replace the text in an `onnx.GraphProto` by positions, and return the list for each value that now holds them.

    A graph that computes on its text stays as it is.
    """
    onnx = import_extra("onnx")
    string, int64 = onnx.TensorProto.STRING, onnx.TensorProto.INT64
    inputs = [entry for entry in graph.input if entry.type.tensor_type.elem_type == string]
    tensors = [tensor for tensor in graph.initializer if tensor.data_type == string]
    lists = _Lists(entry.name for entry in inputs)
    for tensor in tensors:
        lists.add(tensor.name)
    attributes, casts = [], []

    for node in graph.node:
        taken = [name for name in node.input if name in lists.parents]
        looked_up = [(taken[0], node, each) for each in node.attribute if taken and each.name in _LOOKED_UP]
        is_cast = node.op_type == "Cast" and any(each.name == "to" and each.i == string for each in node.attribute)
        if taken and not looked_up:
            if not (is_cast or node.op_type in MOVERS):
                return {}
            lists.add(*taken, *node.output)
            if is_cast:
                casts.append(node)
        attributes += looked_up
        if node.op_type != "ZipMap" and node.output and any(a.name in _GIVEN_OUT and a.strings for a in node.attribute):
            lists.add(node.output[0])
            attributes += [(node.output[0], node, each) for each in node.attribute if each.name in _GIVEN_OUT]

    # The classifiers' labels come first, so that a label's position is its column among the scores.
    for value, node, attribute in sorted(attributes, key=lambda entry: entry[2].name != "classlabels_strings"):
        is_list = attribute.name.endswith("strings")
        numbers = lists.numbered(value, attribute.strings if is_list else [attribute.s]) or [-1]
        has_ints = node.op_type in ("LinearClassifier", "SVMClassifier")
        name = attribute.name.replace("string", "int" if has_ints else "int64")
        for unused in [each for each in node.attribute if each.name == name]:
            node.attribute.remove(unused)
        attribute.CopyFrom(onnx.helper.make_attribute(name, numbers if is_list else numbers[0]))
    for tensor in tensors:
        tensor.raw_data = np.array(lists.numbered(tensor.name, tensor.string_data), "<i8").tobytes()
        tensor.data_type = int64
        del tensor.string_data[:]
    for entry in inputs:
        entry.type.tensor_type.elem_type = int64
    for node in casts:
        del node.attribute[:]
        node.attribute.append(onnx.helper.make_attribute("to", int64))
    return {value: tuple(text.decode(errors="replace") for text in lists.positions(value)) for value in lists.parents}
