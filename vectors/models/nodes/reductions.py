"""Nodes that fold or scan along axes."""

from math import prod

from fixedpoint import Unsupported
from fixedpoint.formats import IntegerFormat, NumberFormat
from vectors.models.departures import Departure
from vectors.models.lowering import Lowering
from vectors.models.nodes.symptoms import STEP_OVERFLOWS
from vectors.models.nodes.table import rule
from vectors.models.values import Value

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


def note_count(node: Lowering, terms: int) -> None:
    """Orion counts the terms of a mean in the element type."""
    f = node[0].format
    node.note(STEP_OVERFLOWS, isinstance(f, NumberFormat) and terms * f.one > f.high)


def _axes(node: Lowering) -> list[int]:
    """No axes means all of them, unless the node says that it means none."""
    none_if_empty, axes = node.flag("noop_with_empty_axes"), node.integers("axes", 1)
    if axes:
        return sorted(set(map(node.from_start, axes)))
    return [] if none_if_empty else list(range(node.rank(node[0])))


@rule(*_MANY_AXES)
def reduce_many_axes(node: Lowering) -> Value:
    axes = _axes(node)
    if node.op == "ReduceMean":
        lengths = [size for axis, size in enumerate(node[0].shape or ()) if axis in axes and size != 1]
        note_count(node, max(filter(None, lengths), default=1))
        node.note(MEAN_OF_MEANS, isinstance(node[0].format, IntegerFormat) and len(lengths) > 1)
    return node.call(f"tensor.{_MANY_AXES[node.op]}", node[0], axes or None, node.flag("keepdims"), not axes)


@rule(*_ONE_AXIS)
def reduce_one_axis(node: Lowering) -> Value:
    """Several axes are moved to the end and merged, since Orion takes one."""
    name, axes, keepdims = f"tensor.{_ONE_AXIS[node.op]}", _axes(node), node.flag("keepdims")
    if len(axes) == 1:
        node.note(KEPT_AXIS, node.op == "ReduceProd" and node.outputs[0].shape == ())
        return node.call(name, node[0], axes[0], keepdims)
    x, shape = node[0], node.shape(node[0])
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    if kept + axes != sorted(kept + axes):
        x = node.call("tensor.transpose", x, kept + axes)
    rows = node.reshaped(x, [prod(shape[axis] for axis in part) for part in (kept, axes)])
    return node.reshaped(node.call(name, rows, 1, True), node.shape(node.outputs[0]))


@rule("ArgMax", "ArgMin")
def position_of_extreme(node: Lowering) -> Value:
    node.note(KEPT_AXIS, node.outputs[0].shape == ())
    flags = node.flag("keepdims"), node.flag("select_last_index")
    return node.call(f"tensor.{node.op.lower()}", node[0], node.axis(), *flags)


@rule("CumSum")
def cumsum(node: Lowering) -> Value:
    if (axis := node.known(node[1])).size != 1:
        raise Unsupported("it is not valid: it has one axis")
    flags = node.flag("exclusive"), node.flag("reverse")
    return node.call("tensor.cumsum", node[0], node.from_start(axis.item()), *flags)
