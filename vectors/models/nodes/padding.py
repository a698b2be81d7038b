"""Nodes that repeat a tensor's elements, or put others around them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from vectors.models.lowering import Lowering
from vectors.models.nodes.terms import Term, joined, rewrite
from vectors.support.text import brief


@rewrite("Expand", "Tile")
def repeated(node: Lowering, x: Term) -> Term:
    node.known(node[1])
    shape = node.shape(node.outputs[0])
    x = x.at_rank(len(shape))
    for axis, size in enumerate(shape):
        x = x.taken(np.arange(size) % max(x.shape[axis], 1), axis)
    return x


def padded(x: Term, axis: int, widths: Sequence[int], filling: Any = 0) -> Term:
    """With one number repeated before and after it along an axis."""

    def border(width: int) -> list[Term]:
        shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
        return [x.made("tensor.constant_of_shape", shape, filling, shape=shape)] if width else []

    return joined([*border(widths[0]), x, *border(widths[1])], axis)


@rewrite("Pad")
def pad(node: Lowering, x: Term) -> Term:
    """Negative pads cut, and that comes first."""
    mode, pads = node.attribute("mode"), node.integers("pads", 1) or []
    axes = [node.from_start(axis) for axis in node.integers("axes", 3) or range(x.rank)]
    filling = node.optional(2) or node.attribute("value") or 0
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise Unsupported(f"it is not valid: there is no mode {brief(mode)}")
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        kept, widths = np.arange(max(-before, 0), x.shape[axis] - max(-after, 0)), (max(before, 0), max(after, 0))
        if mode == "constant":
            x = padded(x.taken(kept, axis), axis, widths, filling)
        else:
            x = x.taken(np.pad(kept, widths, mode), axis)
    return x
