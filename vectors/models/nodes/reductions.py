"""Nodes that fold or scan along axes."""

from collections.abc import Sequence
from math import prod

from fixedpoint import Unsupported
from fixedpoint.formats import IntegerFormat, NumberFormat
from ops.registry import OPERATORS
from vectors.models.nodes import guards
from vectors.models.nodes.symptoms import BEYOND_LIMIT, EXPONENTIAL, FEW_BITS, MASK_SHOWS, STEP_OVERFLOWS
from vectors.models.nodes.terms import Term, greatest, rewrite
from vectors.models.onnx.values import Mask, Value
from vectors.models.plan.builder import Builder, namesake, rule
from vectors.models.plan.departures import Departure

KEPT_AXIS = Departure("Orion gives shape [1] where ONNX gives a scalar")
MEAN_OF_MEANS = Departure("Orion's mean of integers truncates after each axis")


def repairs_count(node: Builder, terms: int) -> bool:
    """Orion counts the terms of a mean in the element type."""
    f = node[0].format
    return node.repairs(STEP_OVERFLOWS, isinstance(f, NumberFormat) and terms * f.one > f.high)


def _axes(node: Builder) -> list[int]:
    """No axes means all of them, unless the node says that it means none. A global pool folds the image."""
    if node.op.startswith("Global"):
        return list(range(2, node.rank(node[0])))
    none_if_empty, axes = node.flag("noop_with_empty_axes"), node.integers("axes", 1)
    if axes:
        return sorted(set(map(node.from_start, axes)))
    return [] if none_if_empty else list(range(node.rank(node[0])))


def _repairs_mean(node: Builder, x: Value, axes: Sequence[int]) -> bool:
    lengths = [size for axis, size in enumerate(x.shape or ()) if axis in axes and size != 1]
    is_uncounted = repairs_count(node, max(filter(None, lengths), default=1))
    truncates = node.repairs(MEAN_OF_MEANS, isinstance(x.format, IntegerFormat) and len(lengths) > 1)
    is_guarded = x.size and guards.is_long(Term(node, x), axes) and node.guards(STEP_OVERFLOWS)
    return bool(is_uncounted or truncates or is_guarded)


def averaged(x: Term, axes: Sequence[int]) -> Term:
    """The mean along the axes, by Orion's own operator where that is right or the calls are literal."""
    return guards.mean(x, axes) if _repairs_mean(x.node, x.value, axes) else x.reduced("tensor.reduce_mean", axes)


@rule("ReduceMean", "ReduceMin", "ReduceSum")
def reduce_many_axes(node: Builder) -> Value:
    axes, keepdims = _axes(node), node.flag("keepdims")
    if node.op == "ReduceMean" and _repairs_mean(node, node[0], axes):
        return guards.mean(Term(node, node[0]), axes).reshaped(node.result_shape).value
    if node.op == "ReduceMin" and node[0].size and node[0].is_fixed and node.guards(BEYOND_LIMIT):
        return (-greatest(-Term(node, node[0]), axes, keepdims=keepdims, by_halves=True)).value
    return node.call(namesake(node.op), node[0], axes or None, keepdims, not axes)


def _without_kept_axis(node: Builder, result: Value) -> Value:
    return node.reshaped(result, ()) if node.repairs(KEPT_AXIS, node.outputs[0].shape == ()) else result


@rule("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd", "ReduceSumSquare")
def reduce_one_axis(node: Builder) -> Value:
    """Several axes are moved to the end and merged, since Orion takes one."""
    name, axes, keepdims = namesake(node.op), _axes(node), node.flag("keepdims")
    if node.op == "ReduceLogSumExp":
        node.layer.is_rewritten = node[0].format not in OPERATORS[name].types
        if node.layer.is_rewritten or (node[0].size and node.guards(EXPONENTIAL, FEW_BITS)):
            most = greatest(term := Term(node, node[0]), axes)  # Taking it off keeps `exp` from overflowing.
            total = guards.decay(term - most).reduced("tensor.reduce_sum", axes)
            return (total.apply("tensor.log") + most).reshaped(node.result_shape).value
    if node.op == "ReduceL2" and node[0].size and node[0].is_fixed and node.guards(FEW_BITS, STEP_OVERFLOWS):
        return guards.length(Term(node, node[0]), axes).reshaped(node.result_shape).value
    if len(axes) == 1:
        result = node.call(name, node[0], axes[0], keepdims)
        return _without_kept_axis(node, result) if node.op == "ReduceProd" else result
    x, shape = node[0], node.shape(node[0])
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    if kept + axes != sorted(kept + axes):
        x = node.call("tensor.transpose", x, kept + axes)
    rows = node.reshaped(x, [prod(shape[axis] for axis in part) for part in (kept, axes)])
    return node.reshaped(node.call(name, rows, 1, True), node.result_shape)


@rewrite("GlobalMaxPool", "ReduceMax")
def reduce_max(node: Builder, x: Term) -> Term:
    by_halves = not node.masks and node.guards(BEYOND_LIMIT)
    result = greatest(x, _axes(node), keepdims=node.attribute("keepdims") != 0, by_halves=by_halves)
    for mask in node.masks:
        watch_mask(x, mask)
    return result


def watch_mask(x: Term, mask: Mask, *, in_any_element: bool = False) -> None:
    """Note a row that is wholly masked. `greatest` negates the elements, and then takes the least of each row."""
    operator, limit = "tensor.neg" if in_any_element else "tensor.reduce_min", mask.depth / 2 / x.unit
    x.node.watch(MASK_SHOWS, operator, lambda call: call.results and int(call.results[0].codes.max(initial=0)) > limit)


@rewrite("GlobalAveragePool")
def global_average_pool(node: Builder, x: Term) -> Term:
    return averaged(x, _axes(node))


@rule("ArgMax", "ArgMin")
def position_of_extreme(node: Builder) -> Value:
    x, flags = node.without_negative_zero(node[0]), (node.flag("keepdims"), node.flag("select_last_index"))
    name, axis, term = namesake(node.op), node.axis(), Term(node, x)
    can_miss = x.size and term.rank > 1 and not node[0].is_small and (term.is_fixed or node.op == "ArgMax")
    if can_miss and node.guards(BEYOND_LIMIT):  # The search is then among marks of 0 and 1.
        term = term if node.op == "ArgMax" else -term
        name, x = "tensor.argmax", term.paired("tensor.equal", greatest(term, [axis], by_halves=True)).value
    return _without_kept_axis(node, node.call(name, x, axis, *flags))


@rule("CumSum")
def cumsum(node: Builder) -> Value:
    if (axis := node.known(node[1])).size != 1:
        raise Unsupported("it is not valid: it has one axis")
    flags = node.flag("exclusive"), node.flag("reverse")
    return node.call("tensor.cumsum", node[0], node.from_start(axis.item()), *flags)
