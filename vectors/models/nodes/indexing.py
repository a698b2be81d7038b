"""Nodes that pick or place elements by index."""

from math import prod

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import BOOL, I32, U32, FixedFormat
from ops.shapes.scatters import REDUCTIONS
from vectors.models.nodes.terms import Term, rewritten
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.text import brief

FEATURE_VECTOR = Departure("Orion gives the features of a vector as a vector, and ONNX as a matrix of one row")
MALFORMED_UNIQUE = Departure("Orion's unique loses elements where a dimension lies between the first and the axis")
REVERSAL = Departure("Orion reverses only a matrix of two elements or more, and panics on a length of 0")
SCATTERED_ROWS = Departure("Orion's scatter_nd panics unless the indices' leading dimensions are all equal")
SCATTER_RANK = Departure("Orion's scatter_nd panics on an index that is not less than the rank")
TOLERANT_UNIQUE = Departure("Orion's unique compares slices with its tolerant ==, so unequal ones can merge")


def _unsigned(node: Builder, indices: Value, sizes: int | tuple[int, ...]) -> Value:
    """Constant indices counted from the start, for the operators that take no negative ones."""
    if indices.constant is None:
        return indices
    return node.conversion.constant(indices.constant + np.where(indices.constant < 0, sizes, 0), indices.name)


def _reduction(node: Builder) -> str | None:
    reduction: str | None = node.attribute("reduction")
    if reduction not in (None, *REDUCTIONS):
        raise Unsupported(f"Orion has no reduction {brief(reduction)}")
    return reduction


@rule("Gather")
def gather(node: Builder) -> Value:
    return node.call("tensor.gather", node[0], node[1], node.axis())


@rule("GatherElements")
def gather_elements(node: Builder) -> Value:
    """Orion ignores the shape of the indices, so it is right only where they span the data."""
    axis, data, indices = node.from_start(node.attribute("axis")), node.shape(node[0]), node.shape(node[1])
    if not ((axis == 0 and data[1:] == indices[1:]) or (axis == len(data) - 1 and data == indices)):
        return rewritten(node, _gather_flat)[0]
    return node.call("tensor.gather_elements", node[0], node[1], axis)


def _gather_flat(node: Builder, x: Term) -> Term:
    """With the axis first, an index and a lane give a place in the flat data. A negative one counts from its end."""
    axis, indices = node.from_start(node.attribute("axis")), Term(node, node[1])
    others = [other for other in range(x.rank) if other != axis]
    lanes = np.arange(prod(x.shape[other] for other in others)).reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if indices.rank != x.rank or any(indices.shape[other] > x.shape[other] for other in others):
        raise Unsupported("it is not valid: its indices reach beyond the data")
    reached = lanes[tuple(slice(size) for size in indices.shape)]
    if indices.value.constant is None:
        places = _signed(indices) * lanes.size + reached
    else:
        places = x.term(indices.value.constant * lanes.size + reached)
    flat = (x.transposed([axis, *others]) if axis else x).reshaped([prod(x.shape)])
    # Unlike Orion's `gather`, this one goes straight to each element.
    picked = x.made(
        "tensor.gather_elements", flat, places.reshaped([prod(indices.shape)]), 0, shape=[prod(indices.shape)]
    )
    return picked.reshaped(indices.shape)


def _signed(indices: Term) -> Term:
    if indices.value.format is I32:
        return indices
    return indices.made("tensor.identity", indices, shape=indices.shape, dtype=I32)


@rule("GatherND")
def gather_nd(node: Builder) -> Value:
    batch = node.attribute("batch_dims") or 0
    indices = _unsigned(node, node[1], node.shape(node[0])[batch:][: node.shape(node[1])[-1]])
    return node.call("tensor.gather_nd", node[0], indices, batch)


@rule("Scatter", "ScatterElements")
def scatter(node: Builder) -> Value:
    axis, data, indices = node.from_start(node.attribute("axis")), node.shape(node[0]), node.shape(node[1])
    across = slice(1, None) if axis == 0 else slice(-1)
    if len(data) != 2 and not (len(data) > 2 and axis in (0, len(data) - 1) and data[across] == indices[across]):
        raise Unsupported("Orion scatters in a matrix, or in whole slices along the first axis or the last")
    return node.call("tensor.scatter", node[0], node[2], _unsigned(node, node[1], data[axis]), axis, _reduction(node))


@rule("ScatterND")
def scatter_nd(node: Builder) -> Value:
    if node.shape(node[1])[-1] != 1:
        raise Unsupported("Orion replaces only whole slices along the first axis")
    length, rank = node.shape(node[0])[0], node.rank(node[0])
    indices, reduction = _unsigned(node, node[1], length), _reduction(node)
    if reduction not in (None, "none") and len(np.unique(node.known(indices))) != indices.size:
        raise Unsupported("Orion applies only the last update to a slice")
    largest = length - 1 if indices.constant is None else indices.constant.max(initial=0)
    node.note(SCATTER_RANK, largest >= rank > 1)
    node.note(SCATTERED_ROWS, len(set(node.shape(node[1])[:-1])) > 1)
    return node.call("tensor.scatter_nd", node[0], node[2], indices, reduction)


@rule("Compress")
def compress(node: Builder) -> Value:
    return node.call("tensor.compress", node[0], node[1], node.axis())


@rule("NonZero")
def nonzero(node: Builder) -> Value:
    return node.call("tensor.nonzero", node[0], dtype=U32 if node[0].format is BOOL else None)


@rule("Unique")
def unique(node: Builder) -> list[Value]:
    if (axis := node.axis()) is not None and (shape := node[0].shape):
        node.note(TOLERANT_UNIQUE, node[0].format not in (I32, U32) and shape[axis] != 1)
        node.note(MALFORMED_UNIQUE, any(size != 1 for size in shape[1:axis]))
    return node.call_many("tensor.unique", node[0], axis, node.flag("sorted"))


@rule("ReverseSequence")
def reverse_sequence(node: Builder) -> Value:
    shape = node[0].shape or ()
    node.note(REVERSAL, node[0].size == 1 or any(size != 1 for size in shape[2:]))
    return node.call("tensor.reverse_sequence", node[0], node[1], node.axis("batch_axis"), node.axis("time_axis"))


@watch(REVERSAL, "tensor.reverse_sequence")
def _has_length_of_zero(call: Outcome) -> object:
    return not call.arguments[1].codes.all()


@rule("OneHot")
def onehot(node: Builder) -> Value:
    """Orion's indices have the type of the result, and its two values are whole numbers."""
    if node[0].is_real:
        raise Unsupported("Orion does not cast real indices to integers")
    values = node.known(node[2]).ravel()
    depth, axis = int(node.known(node[1]).item()), node.from_start(node.attribute("axis"), node.outputs[0])
    if (values != values.astype(np.uint32)).any() or not isinstance(node.outputs[0].format, FixedFormat):
        return rewritten(node, lambda _, x: _marked(x, depth, axis, Term(node, node[2])))[0]
    return node.call("tensor.onehot", node[0], depth, axis, map(int, values), dtype=node.outputs[0].format)


def _marked(x: Term, depth: int, axis: int, values: Term) -> Term:
    """The second value where an index names the place, from the start or from the end, and elsewhere the first."""
    x = _signed(x).reshaped((*x.shape[:axis], 1, *x.shape[axis:]))
    places = np.arange(depth).reshape([-1 if other == axis else 1 for other in range(x.rank)])
    marks = x.paired("tensor.equal", places) + x.paired("tensor.equal", places - depth)
    return values.made("tensor.gather", values.reshaped([2]), marks, 0, shape=marks.shape)


@rule("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(node: Builder) -> Value:
    """A constant vector is a classifier's list of labels. What is picked from it gets ONNX's shape."""
    is_vector, is_constant = node.rank(node[0]) == 1, node[0].constant is not None
    node.note(FEATURE_VECTOR, is_vector and not is_constant)
    indices = node[1] if node.rank(node[1]) == 1 else node.reshaped(node[1], [-1])
    picked = node.call("tensor.array_feature_extractor", node[0], indices)
    return node.reshaped(picked, [1, -1]) if is_vector and is_constant else picked


@rule("ai.onnx.ml.LabelEncoder")
def label_encoder(node: Builder) -> Value:
    """Orion's keys and values have one type, so whole keys take that of real values."""
    if node[0].is_real and node[0].format is not node.outputs[0].format:
        raise Unsupported("Orion's keys and values have one type")
    key, number = ("float" if value.is_real else "int64" for value in (node[0], node.outputs[0]))
    node.ignore("default_float", "default_int64", "default_string")

    def part(name: str, suffix: str) -> Value:
        tensor = node.attribute(f"{name}_tensor")
        return node.conversion.constant(
            np.ravel(node.attribute(f"{name}_{suffix}") if tensor is None else tensor), name
        )

    default, keys, values = part("default", number), part("keys", f"{key}s"), part("values", f"{number}s")
    arguments = node[0], default, None, keys, None, values, None
    return node.call("tensor.label_encoder", *arguments, dtype=node.outputs[0].format)
