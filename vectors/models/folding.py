"""Nodes that only work out a constant or a shape, which a Cairo program has as a literal."""

from collections.abc import Sequence

import numpy as np

from fixedpoint import Unsupported
from vectors.models import meaning
from vectors.models.graph import Array, Node
from vectors.models.values import Value

ONLY_FOLDED = ("Constant", "Shape", "Size", "Mod")
"""Orion has none of these, and a transpiler works them out where they are constant."""


def folded(node: Node, inputs: Sequence[Value | None], outputs: Sequence[Value]) -> list[Array] | None:
    """The node's outputs, or `None` if it is for Orion to compute them."""
    given = [value for value in inputs if value]
    if node.op == "Constant":
        return [_constant(node, outputs[0])]
    if node.op in ("Shape", "Size") and given[0].size is not None:
        shape = np.array(given[0].shape, np.int64)
        cut = slice(node.attributes.get("start"), node.attributes.get("end"))
        return [shape[cut] if node.op == "Shape" else shape.prod()]
    if any(value.constant is None for value in given):
        return None
    if node.op == "Identity":
        return [np.asarray(given[0].constant)]
    if node.op in ("Cast", "CastLike") or all(_is_shape_like(value) for value in (*given, *outputs)):
        return meaning.evaluator(node)([value and value.constant for value in inputs])
    return None


def _is_shape_like(value: Value) -> bool:
    is_small = value.size is not None and value.size <= meaning.SMALL
    return is_small and value.element in (np.dtype(np.int64), np.dtype(np.int32), np.dtype(bool))


def _constant(node: Node, output: Value) -> Array:
    if "sparse_value" in node.attributes:
        raise Unsupported("sparse weights cannot be read")
    (value,) = node.attributes.values()
    return np.asarray(value, output.element)
