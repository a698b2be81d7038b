"""Attention masks: constants far below zero, such as -inf, that only serve to give a softmax a weight of zero."""

from collections import defaultdict

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats import FP8X23, FixedFormat
from vectors.models.onnx.graph import Array, Graph, Node
from vectors.models.onnx.values import Mask, Value

_CARRIERS = """Add Cast CastLike Concat ConstantOfShape Div Expand Flatten Gather Identity Max Min Mul Pad Reshape Slice
Squeeze Tile Transpose Trilu Unsqueeze Where"""
SURE_MASK = -1e9
"""No score is so low. In float32, a score that is added to it is rounded away."""
_LEAST_DEPTH = 50  # A mask must stay so far below zero, to lie well below any ordinary score.


def mask_takers(graph: Graph) -> dict[Node, bool]:
    """The nodes that can carry a mask to those that end it, and for each whether that is always a softmax."""
    before_softmax = _carrying(graph, _CARRIERS.split(), ["Softmax"])
    takers = _carrying(graph, [*_CARRIERS.split(), "LogSoftmax", "Sub"], ["Exp", "LogSoftmax", "ReduceMax", "Softmax"])
    return {node: node in before_softmax for node in graph.nodes if node in takers or node.op == "ReduceMax"}


def _carrying(graph: Graph, carriers: list[str], ends: list[str]) -> set[Node]:
    """The carriers whose outputs reach nothing but the ends."""
    found, is_read_elsewhere = set[Node](), defaultdict[str, bool](bool, dict.fromkeys(graph.outputs, True))
    for node in reversed(graph.nodes):
        if node.op in carriers and not any(is_read_elsewhere[name] for name in node.proto.output):
            found.add(node)
        elif node.op not in ("Shape", *ends):
            read = node.proto.input[:1] if node.op == "CastLike" else node.proto.input  # Its second gives only a type.
            is_read_elsewhere.update(dict.fromkeys(read, True))
    return found


def mask_in(numbers: Array | None, f: Format, *, is_before_softmax: bool) -> Mask | None:
    """The mask among a constant's numbers, with room in the type to add scores and another mask.

    Orion's softmax takes any low number that fits a narrow type, since it works in the wide one.
    """
    if numbers is None or not isinstance(f, FixedFormat):
        return None
    span = (f.high + 1) / f.one
    masked = numbers[numbers <= (-1000 if f.wide is f else -span / 2)]
    if not masked.size or masked.max() > max(masked.min(), SURE_MASK):
        return None  # Low numbers that differ may be real scores.
    if not is_before_softmax and masked.max() > max(-span, SURE_MASK):
        return None  # It may be a real number, and the type holds it.
    return Mask(frozenset(masked.tolist()), depth=min(span / 4, -float(masked.max())))


def mask_after(op: str, inputs: list[Value | None], masks: list[Mask], f: Format) -> Mask | None:
    """What a node makes of the masks that go into it. It must not scale them so that masked scores get a weight."""
    if not masks:
        return None
    depth = min(mask.depth for mask in masks)
    if op in ("Div", "Mul") and any(value and value.mask for value in inputs):
        sizes = [s for x in inputs if x and x.constant is not None for s in np.unique(np.abs(x.constant)) if s]
        depth /= max(1, max(sizes, default=1) if op == "Div" else 1 / min(sizes, default=1))
        if f is FP8X23 or depth < _LEAST_DEPTH:
            raise Unsupported(f"{f} has no number so low that it stays a mask when it is scaled")
    choosers = {"Gather": inputs, "Mul": inputs, "Where": inputs[:1]}.get(op, [])
    varies = any(mask.varies for mask in masks) or any(x and x.varies and not x.mask for x in choosers)
    is_added = op == "Add" or any(mask.is_added for mask in masks)
    return Mask(frozenset(number for mask in masks for number in mask.numbers), depth, varies, is_added)
