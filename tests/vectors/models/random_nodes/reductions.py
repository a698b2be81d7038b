"""Nodes that fold or scan along axes."""

import numpy as np

from tests.vectors.models.random_nodes.drawing import generates

_BOUNDS = {
    "ReduceL2": (-30, 30),
    "ReduceLogSum": (2**-16, 4),
    "ReduceLogSumExp": (-30, 30),
    "ReduceMax": (-300, 300),
    "ReduceMin": (-300, 300),
    "ReduceProd": (-1, 1),
}


@generates(*_BOUNDS, "ReduceL1", "ReduceMean", "ReduceSum", "ReduceSumSquare")
def reduction(d):
    shape = [2, 512] if d.op == "ReduceMean" and d.chance(0.1) else d.shape(empty=d.op != "ReduceMean")
    if d.op == "ReduceLogSumExp" and d.chance(0.4):
        d.dtype = d.choice(["fp32x32", "fp64x64"])  # the others are rewritten
    inputs, attributes = d.listed("axes", d.axes(len(shape), 0) if d.chance(0.8) else None)
    x = d.data(shape, np.float32 if "Log" in d.op else d.element(), *_BOUNDS.get(d.op, (-2, 2)))
    error = 0.02 if d.op in ("ReduceL2", "ReduceLogSumExp") else 0.003
    return d.node(x, *inputs, keepdims=d.maybe(0, 1), noop_with_empty_axes=d.maybe(0, 1), error=error, **attributes)


@generates("ArgMax", "ArgMin")
def position_of_extreme(d):
    shape = d.shape(1, empty=False)
    x = d.data(shape, d.element(), *d.choice([(-2, 2), (-2, 2), (-300, 300), (-300, -127)]))
    return d.node(x, axis=d.maybe(d.axis(len(shape))), keepdims=d.maybe(0, 1), select_last_index=d.maybe(0, 1))


@generates("CumSum")
def cumsum(d):
    shape = d.shape(1)
    axis = d.choice([np.int32, np.int64])(d.axis(len(shape)))
    return d.node(d.data(shape, d.element()), axis, exclusive=d.maybe(0, 1), reverse=d.maybe(0, 1))
