"""Nodes on sequences. A model's inputs are tensors, so a node before them constructs the sequence."""

import numpy as np

from tests.vectors.models.onnx_models import helper, node
from tests.vectors.models.random_nodes.drawing import generates


def after_construct(trial, count):
    """The node's first `count` operands become one sequence."""
    (last,) = nodes = trial.graph.graph.node
    first = node("SequenceConstruct", ",".join(last.input[:count]), "sequence")
    last.input[:] = ["sequence", *last.input[count:]]
    nodes.insert(0, first)
    return trial


@generates("SequenceEmpty")
def empty(d):
    return d.node(dtype=d.maybe(helper.np_dtype_to_tensor_dtype(np.dtype(np.int32))))


@generates("SequenceConstruct", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength")
def on_a_sequence(d):
    element, count, shape = d.choice([np.float32, np.float32, np.int64, bool]), d.randint(1, 3), d.shape()
    position = d.operand(np.int64(d.randrange(-count, count + (d.op == "SequenceInsert"))))
    is_constant = isinstance(position, np.ndarray)
    *tensors, extra = (d.data(d.shape() if is_constant else shape, element) for _ in range(count + 1))
    if d.op == "SequenceConstruct":
        return d.node(*tensors)
    others = {"SequenceAt": [position], "SequenceErase": [d.maybe(position)], "SequenceLength": []}
    return after_construct(d.node(*tensors, *others.get(d.op, [extra, d.maybe(position)])), count)


@generates("ConcatFromSequence")
def concat(d):
    new_axis, element, count = d.maybe(0, 1), d.choice([np.float32, np.float32, np.int64, bool]), d.randint(1, 3)
    shape, parts = d.shape(1), []
    axis = d.axis(len(shape) + bool(new_axis))
    for _ in range(count):
        if not new_axis:
            shape[axis] = d.randint(1, 3)
        parts.append(d.data(shape, element))
    return after_construct(d.node(*parts, axis=axis, new_axis=new_axis), count)
