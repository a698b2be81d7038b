"""Nodes that pick or place elements by index."""

from math import prod

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import I8, I32, U32, FixedFormat
from ops.shapes.scatters import REDUCTIONS
from vectors.models.nodes.symptoms import STEP_OVERFLOWS
from vectors.models.nodes.terms import Term, TermLike, rewrite, rewritten
from vectors.models.onnx.graph import MAX_ELEMENTS
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, namesake, rule
from vectors.models.plan.departures import Departure, Outcome, watch
from vectors.support.text import brief

FEATURE_VECTOR = Departure("Orion gives the features of a vector as a vector, and ONNX as a matrix of one row")
LARGE_OFFSET = Departure("Orion's gather_nd multiplies an index by the size of the data, which overflows")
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
    return "max" if reduction == "add" and node[0].element == np.bool_ else reduction  # True and true make true.


@rule("Compress", "Gather")
def select(node: Builder) -> Value:
    return node.call(namesake(node.op), node[0], node[1], node.axis())


@rule("GatherElements")
def gather_elements(node: Builder) -> Value:
    """Orion ignores the shape of the indices, so it is right only where they span the data."""
    axis, data, indices = node.axis(), node.shape(node[0]), node.shape(node[1])
    if not ((axis == 0 and data[1:] == indices[1:]) or (axis == len(data) - 1 and data == indices)):
        return rewritten(_along_axis(Term(node, node[0]), Term(node, node[1]), axis))
    return node.call("tensor.gather_elements", node[0], node[1], axis)


def _along_axis(x: Term, indices: Term, axis: int) -> Term:
    """With the axis first, an index and a lane give a place in the flat data. A negative one counts from its end."""
    others = [other for other in range(x.rank) if other != axis]
    lanes = np.arange(prod(x.shape[other] for other in others)).reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if indices.rank != x.rank or any(indices.shape[other] > x.shape[other] for other in others):
        raise Unsupported("it is not valid: its indices reach beyond the data")
    reached = lanes[tuple(slice(size) for size in indices.shape)]
    if indices.value.constant is None:
        places = _signed(indices) * lanes.size + reached
    else:
        places = x.term(indices.value.constant * lanes.size + reached)
    return _picked(x.transposed([axis, *others]) if axis else x, places)


def _picked(x: Term, places: Term) -> Term:
    """The elements at these places in the flat data. Unlike Orion's `gather`, this goes straight to each."""
    flat, count = x.reshaped([prod(x.shape)]), prod(places.shape)
    return x.made("tensor.gather_elements", flat, places.reshaped([count]), 0, shape=[count]).reshaped(places.shape)


def _signed(indices: Term) -> Term:
    return indices if indices.value.format is I32 else indices.as_whole(I32)


def _slice_places(x: Term, indices: Term, batch: int = 0) -> Term:
    """For each row of indices, where the elements of the slice that it names lie in the flat data."""
    *rows, depth = indices.shape
    sizes, width = np.array(x.shape[batch:][:depth]), prod(x.shape[batch + depth :])
    steps = np.cumprod([width, *sizes[:0:-1]])[::-1]
    firsts = np.arange(prod(x.shape[:batch])).reshape([*rows[:batch], *[1] * (indices.rank - batch)])
    offsets = firsts * prod(x.shape[batch:]) + np.arange(width)
    if (known := indices.value.constant) is not None:
        if ((known < -sizes) | (known >= sizes)).any():
            raise Unsupported("it is not valid: its indices reach beyond the data")
        return x.term((known % sizes @ steps)[..., None] + offsets)
    indices = _signed(indices)
    from_start = indices + indices.paired("tensor.less", 0) * sizes
    return (from_start * steps).reduced("tensor.reduce_sum", [len(rows)]) + offsets


@rule("GatherND")
def gather_nd(node: Builder) -> Value:
    x, batch, indices = Term(node, node[0]), node.attribute("batch_dims") or 0, node[1]
    if indices.size is not None:
        sizes = x.shape[batch:][: node.shape(indices)[-1]]
        indices = _unsigned(node, indices, sizes)
        largest = max(sizes) - 1 if indices.constant is None else int(indices.constant.max(initial=0))
        guards_signs = indices.varies and node.calls == "guard"  # Orion's gather_nd takes no negative index.
        if node.repairs(LARGE_OFFSET, largest * prod(x.shape[batch:]) > U32.high) or guards_signs:
            return _picked(x, _slice_places(x, Term(node, node[1]), batch)).reshaped(node.result_shape).value
    return node.call("tensor.gather_nd", node[0], indices, batch)


@rewrite("TopK")
def top_k(node: Builder, x: Term) -> tuple[Term, Term]:
    """An element's rank is the number of those that go before it. Of two equal ones, the earlier does."""
    node.ignore("sorted")
    axis, comparison = node.axis(), "less" if node.attribute("largest") == 0 else "greater"
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if prod(x.shape) * length > MAX_ELEMENTS:
        raise Unsupported(f"its pairs are past the limit of {MAX_ELEMENTS:,} elements")
    x = Term(node, node.without_negative_zero(x.value))
    rivals, own = x.reshaped((*before, length, 1, *after)), x.reshaped((*before, 1, length, *after))
    places = np.arange(length).reshape(length, *[1] * len(after))
    wins, ties = (_marks(rivals, name, own) for name in (comparison, "equal"))
    ranks = (wins + ties * (places[:, None] < places)).reduced("tensor.reduce_sum", [axis])
    wanted = places[: node.result_shape[axis], None]
    indices = (_marks(ranks, "equal", wanted) * places).reduced("tensor.reduce_sum", [axis + 1], keepdims=False)
    return _along_axis(x, indices, axis), indices


def _marks(x: Term, comparison: str, other: TermLike) -> Term:
    """1 where the comparison holds, and elsewhere 0, as i32."""
    marks = x.paired(f"tensor.{comparison}", other)
    marks.value.element = np.dtype(np.int32)
    return _signed(marks)


@rule("Scatter", "ScatterElements")
def scatter(node: Builder) -> Value:
    axis, data, indices = node.axis(), node.shape(node[0]), node.shape(node[1])
    across = slice(1, None) if axis == 0 else slice(-1)
    if len(data) != 2 and not (len(data) > 2 and axis in (0, len(data) - 1) and data[across] == indices[across]):
        raise Unsupported("Orion scatters in a matrix, or in whole slices along the first axis or the last")
    return node.call("tensor.scatter", node[0], node[2], _unsigned(node, node[1], data[axis]), axis, _reduction(node))


@rule("ScatterND")
def scatter_nd(node: Builder) -> Value:
    """Orion replaces only whole slices along the first axis, and applies only the last update to each."""
    shape, (*rows, depth), reduction = node.shape(node[0]), node.shape(node[1]), _reduction(node)
    known = (indices := _unsigned(node, node[1], shape[:depth])).constant
    may_repeat = known is None or len(np.unique(known)) != known.size
    if depth != 1 or (may_repeat and reduction not in (None, "none")):
        return rewritten(_scatter_flat(node))
    largest = shape[0] - 1 if known is None else known.max(initial=0)
    if node.repairs(SCATTER_RANK, largest >= len(shape) > 1) or node.repairs(SCATTERED_ROWS, len(set(rows)) > 1):
        return _scatter_flat(node).value
    return node.call("tensor.scatter_nd", node[0], node[2], indices, reduction)


def _scatter_flat(node: Builder) -> Term:
    """Orion's `scatter` is right in a matrix, so each operand becomes a single row."""
    x, indices, updates = (Term(node, value) for value in node)
    rows = [operand.reshaped([1, prod(operand.shape)]) for operand in (x, updates, _slice_places(x, indices))]
    return x.made("tensor.scatter", *rows, 1, _reduction(node), shape=rows[0].shape).reshaped(x.shape)


@rule("NonZero")
def nonzero(node: Builder) -> Value:
    """PyTorch exports indexing by a constant mask with this node, and the later nodes need its shape."""
    result = node.call("tensor.nonzero", node.without_negative_zero(node[0]))
    if (mask := node[0].constant) is not None and not node[0].is_real:
        result.shape = mask.ndim, int(np.count_nonzero(mask))
    return result


@rule("Unique")
def unique(node: Builder) -> list[Value]:
    """Orion compares slices exactly only in i32 and u32, and single elements in any type."""
    x, axis, is_sorted = node.without_negative_zero(node[0]), node.axis(), node.flag("sorted")
    if axis is None or not (shape := x.shape):
        return node.call_many("tensor.unique", x, axis, is_sorted)
    is_inexact = node.repairs(TOLERANT_UNIQUE, x.format not in (I32, U32) and shape[axis] != 1)
    is_malformed = node.repairs(MALFORMED_UNIQUE, any(size != 1 for size in shape[1:axis]))
    if is_inexact and x.size == shape[axis]:
        found, *others = node.call_many("tensor.unique", x, None, is_sorted)
        return [node.reshaped(found, [-1 if other == axis else 1 for other in range(len(shape))]), *others]
    if is_inexact and x.format is not I8:
        node.refuse(TOLERANT_UNIQUE)
    dtype, order = I32 if is_inexact else None, [axis, *range(axis), *range(axis + 1, len(shape))]
    if is_malformed:
        x, axis = node.call("tensor.transpose", x, order), 0
    found, *others = node.call_many("tensor.unique", x, axis, is_sorted, dtype=dtype)
    if is_malformed:
        found = node.call("tensor.transpose", found, np.argsort(order).tolist())
    return [node.call("tensor.identity", found, dtype=I8) if is_inexact else found, *others]


@rule("ReverseSequence")
def reverse_sequence(node: Builder) -> Value:
    """Where Orion cannot reverse the data, it reverses a matrix of their places. A length of 0 does what 1 does."""
    shape, axes, known = node[0].shape or (), (node.axis("batch_axis"), node.axis("time_axis")), node[1].constant
    has_zero = known is not None and not known.all()
    if not node.repairs(REVERSAL, node[0].size == 1 or any(size != 1 for size in shape[2:]) or has_zero):
        return node.call("tensor.reverse_sequence", node[0], node[1], *axes)
    x, lengths = Term(node, node[0]), _signed(Term(node, node[1])).at_least(1)
    if prod(x.shape[:2]) < 2:
        return x.value
    places = np.arange(prod(x.shape)).reshape(*x.shape[:2], -1)
    firsts = x.term(places[..., 0]).apply("tensor.reverse_sequence", lengths, *axes)
    return _picked(x, firsts.reshaped([*x.shape[:2], 1]) + places[0, 0]).reshaped(x.shape).value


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
    f = node.outputs[0].format
    is_other = (values != values.astype(np.uint32)).any() or not isinstance(f, FixedFormat)
    if is_other or node.repairs(STEP_OVERFLOWS, isinstance(f, FixedFormat) and depth * f.one > f.high):
        return rewritten(_marked(Term(node, node[0]), depth, axis, Term(node, node[2])))
    return node.call("tensor.onehot", node[0], depth, axis, map(int, values), dtype=f)


def _marked(x: Term, depth: int, axis: int, values: Term) -> Term:
    """The second value where an index names the place, from the start or from the end, and elsewhere the first."""
    x = _signed(x).reshaped((*x.shape[:axis], 1, *x.shape[axis:]))
    places = np.arange(depth).reshape([-1 if other == axis else 1 for other in range(x.rank)])
    marks = x.paired("tensor.equal", places) + x.paired("tensor.equal", places - depth)
    return values.made("tensor.gather", values.reshaped([2]), marks, 0, shape=marks.shape)


@rule("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(node: Builder) -> Value:
    """A constant vector is a classifier's list of labels, and even literal calls give it ONNX's shape."""
    becomes_row = node.rank(node[0]) == 1 and (node[0].constant is not None or node.repairs(FEATURE_VECTOR))
    indices = node[1] if node.rank(node[1]) == 1 else node.reshaped(node[1], [-1])
    picked = node.call("tensor.array_feature_extractor", node[0], indices)
    return node.reshaped(picked, [1, -1]) if becomes_row else picked


@rule("ai.onnx.ml.LabelEncoder")
def label_encoder(node: Builder) -> Value:
    """Orion's keys and values have one type, so whole keys take that of real values."""
    if node[0].is_real and node[0].format is not node.outputs[0].format:
        raise Unsupported("Orion's keys and values have one type")
    key, number = ("float" if value.is_real else "int64" for value in (node[0], node.outputs[0]))
    node.ignore("default_float", "default_int64", "default_string")

    def part(name: str, suffix: str) -> Value:
        tensor, listed = node.attribute(f"{name}_tensor"), node.attribute(f"{name}_{suffix}")
        return node.conversion.constant(np.ravel(listed if tensor is None else tensor), name)

    default, keys, values = part("default", number), part("keys", f"{key}s"), part("values", f"{number}s")
    arguments = node[0], default, None, keys, None, values, None
    return node.call("tensor.label_encoder", *arguments, dtype=node.outputs[0].format)
