"""Nodes that fold or scan along axes."""

from collections.abc import Sequence
from math import prod

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import FixedFormat, IntegerFormat, NumberFormat
from ops.registry import OPERATORS
from vectors.models.nodes.formulas import decay
from vectors.models.nodes.symptoms import STEP_OVERFLOWS
from vectors.models.nodes.terms import Term, rewrite, rewritten
from vectors.models.onnx.graph import Array
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import MAX_CALLS, Builder, rule
from vectors.models.plan.departures import Departure

_MANY_AXES = {"ReduceSum": "reduce_sum", "ReduceMean": "reduce_mean", "ReduceMin": "reduce_min"}
_ONE_AXIS = {
    "ReduceL1": "reduce_l1",
    "ReduceL2": "reduce_l2",
    "ReduceLogSum": "reduce_log_sum",
    "ReduceLogSumExp": "reduce_log_sum_exp",
    "ReduceProd": "reduce_prod",
    "ReduceSumSquare": "reduce_sum_square",
}

KEPT_AXIS = Departure("Orion gives shape [1] where ONNX gives a scalar")
MEAN_OF_MEANS = Departure("Orion's mean of integers truncates after each axis")


def note_count(node: Builder, terms: int) -> None:
    """Orion counts the terms of a mean in the element type."""
    f = node[0].format
    node.note(STEP_OVERFLOWS, isinstance(f, NumberFormat) and terms * f.one > f.high)


def _axes(node: Builder) -> list[int]:
    """No axes means all of them, unless the node says that it means none."""
    none_if_empty, axes = node.flag("noop_with_empty_axes"), node.integers("axes", 1)
    if axes:
        return sorted(set(map(node.from_start, axes)))
    return [] if none_if_empty else list(range(node.rank(node[0])))


def _note_mean(node: Builder, axes: Sequence[int]) -> None:
    lengths = [size for axis, size in enumerate(node[0].shape or ()) if axis in axes and size != 1]
    note_count(node, max(filter(None, lengths), default=1))
    node.note(MEAN_OF_MEANS, isinstance(node[0].format, IntegerFormat) and len(lengths) > 1)


def averaged(x: Term, axes: Sequence[int]) -> Term:
    """The mean along the axes. `x` must have the shape of the node's first input, from which the notes follow."""
    _note_mean(x.node, axes)
    return x.reduced("tensor.reduce_mean", axes)


@rule(*_MANY_AXES)
def reduce_many_axes(node: Builder) -> Value:
    axes = _axes(node)
    if node.op == "ReduceMean":
        _note_mean(node, axes)
    return node.call(f"tensor.{_MANY_AXES[node.op]}", node[0], axes or None, node.flag("keepdims"), not axes)


@rule(*_ONE_AXIS)
def reduce_one_axis(node: Builder) -> Value:
    """Several axes are moved to the end and merged, since Orion takes one."""
    name, axes, keepdims = f"tensor.{_ONE_AXIS[node.op]}", _axes(node), node.flag("keepdims")
    if node.op == "ReduceLogSumExp" and node[0].format not in OPERATORS[name].types:
        return rewritten(node, _log_sum_exp)[0]
    if len(axes) == 1:
        node.note(KEPT_AXIS, node.op == "ReduceProd" and node.outputs[0].shape == ())
        return node.call(name, node[0], axes[0], keepdims)
    x, shape = node[0], node.shape(node[0])
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    if kept + axes != sorted(kept + axes):
        x = node.call("tensor.transpose", x, kept + axes)
    rows = node.reshaped(x, [prod(shape[axis] for axis in part) for part in (kept, axes)])
    return node.reshaped(node.call(name, rows, 1, True), node.shape(node.outputs[0]))


def greatest_of_taps(x: Term, taps: Array, axis: int) -> Term:
    """For each row of `taps`, the greatest of the slices at those indices."""
    if (count := taps.shape[1]) > MAX_CALLS:
        raise Unsupported(f"a kernel of {count:,} is past the limit of {MAX_CALLS:,} calls for a node")
    first, *others = parts = [x.taken(column, axis) for column in taps.T]
    return x.made("tensor.max", parts, shape=first.shape) if others else first


def greatest(x: Term, axes: Sequence[int], *, keepdims: bool = True) -> Term:
    """Not every integer has a negative, so for those each axis is halved until one slice is left."""
    if axes and isinstance(x.value.format, FixedFormat):
        return -(-x).reduced("tensor.reduce_min", axes, keepdims=keepdims)
    for axis in axes:
        if not x.shape[axis]:
            raise Unsupported("an axis with no elements has no greatest")
        while (length := x.shape[axis]) > 1:
            x = greatest_of_taps(x, np.arange(length - length // 2)[:, None] + [0, length // 2], axis)
    return x.reshaped([size for axis, size in enumerate(x.shape) if keepdims or axis not in axes])


@rewrite("ReduceMax")
def reduce_max(node: Builder, x: Term) -> Term:
    return greatest(x, _axes(node), keepdims=node.flag("keepdims"))


def _log_sum_exp(node: Builder, x: Term) -> Term:
    """Orion lacks its own operator for some types. Taking off the greatest element keeps `exp` from overflowing."""
    most = greatest(x, axes := _axes(node))
    total = decay(x - most).reduced("tensor.reduce_sum", axes)
    return (total.apply("tensor.log") + most).reshaped(node.shape(node.outputs[0]))


@rule("ArgMax", "ArgMin")
def position_of_extreme(node: Builder) -> Value:
    node.note(KEPT_AXIS, node.outputs[0].shape == ())
    flags = node.flag("keepdims"), node.flag("select_last_index")
    return node.call(f"tensor.{node.op.lower()}", node[0], node.axis(), *flags)


@rule("CumSum")
def cumsum(node: Builder) -> Value:
    if (axis := node.known(node[1])).size != 1:
        raise Unsupported("it is not valid: it has one axis")
    flags = node.flag("exclusive"), node.flag("reverse")
    return node.call("tensor.cumsum", node[0], node.from_start(axis.item()), *flags)
