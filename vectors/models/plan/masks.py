"""Attention masks: constants far below zero, such as -inf, that only serve to give a softmax a weight of zero."""

from collections import defaultdict

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import FP8X23, FixedFormat
from vectors.models.onnx.graph import Array, Graph, Node
from vectors.models.onnx.values import Value

_CARRIERS = """Add Cast Concat ConstantOfShape Div Expand Flatten Gather Identity Max Min Mul Reshape Slice Squeeze Tile
Transpose Trilu Unsqueeze Where"""
_SURE_MASK = -1e9
_LEAST_DEPTH = 50  # A mask must stay so far below zero, to lie well below any ordinary score.


def before_softmax(graph: Graph) -> set[Node]:
    """The nodes that can carry a mask, and whose outputs reach nothing but softmaxes."""
    found, is_read_elsewhere = set[Node](), defaultdict[str, bool](bool, dict.fromkeys(graph.outputs, True))
    for node in reversed(graph.nodes):
        if node.op in _CARRIERS.split() and not any(is_read_elsewhere[name] for name in node.proto.output):
            found.add(node)
        elif node.op not in ("Shape", "Softmax"):
            is_read_elsewhere.update(dict.fromkeys(node.proto.input, True))
    return found


def fitted_mask(numbers: Array | None, f: Format) -> Array | None:
    """The numbers with room in the type to add scores and another mask, or `None` if they are no mask.

    Orion's softmax takes any low number that fits a narrow type, since it works in the wide one.
    """
    if numbers is None or not isinstance(f, FixedFormat):
        return None
    span = (f.high + 1) / f.one
    masked = numbers[numbers <= (-1000 if f.wide is f else -span / 2)]
    if not masked.size or masked.max() > max(masked.min(), _SURE_MASK):
        return None  # Low numbers that differ may be real scores.
    return np.maximum(numbers.astype(np.float64), -span / 4)


def may_spoil_mask(op: str, inputs: list[Value | None], f: Format) -> bool:
    """Whether a node scales a fitted mask so far toward zero that the masked scores could get a weight."""
    if op not in ("Div", "Mul") or not any(value and value.is_masked for value in inputs):
        return False
    sizes = [size for x in inputs if x and x.constant is not None for size in np.unique(np.abs(x.constant)) if size]
    shrinking = max(sizes, default=1) if op == "Div" else 1 / min(sizes, default=1)
    return f is FP8X23 or (isinstance(f, FixedFormat) and f.high / f.one / 4 / shrinking < _LEAST_DEPTH)
