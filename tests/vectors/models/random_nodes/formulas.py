"""Nodes that are formulas in other operators."""

import numpy as np

from tests.vectors.models.random_nodes.drawing import generates


@generates("Sum", "Mean")
def total(d):
    count = d.randint(1, 3)
    shapes = d.broadcasting(count) if d.opset > 7 else [d.shape()] * count
    return d.node(*(d.data(shape) for shape in shapes))


@generates("Reciprocal")
def reciprocal(d):
    x = d.numbers(d.shape())
    return d.node(d.operand(np.where(x == 0, np.float32(1), x)))


@generates("Dropout")
def dropout(d):
    inputs = [d.maybe(np.float32(0.25)), d.maybe(np.array(False))] if d.opset >= 12 else []
    return d.node(d.data(d.shape()), *inputs, ratio=d.maybe(0.25), outputs=d.choice([1, 2]) if inputs else 1)


@generates("Celu", "Elu", "Floor", "Gelu", "HardSwish", "Mish", "Selu")
def activation(d):
    attributes = {"alpha": d.maybe(0.5, 1.0, 2.0), "gamma": d.maybe(0.5), "approximate": d.maybe("tanh", "tanh")}
    reach = d.choice([4, 16, 300])
    return d.node(d.data(d.shape(), np.float32, -reach, reach), error=0.003, **attributes)


@generates("Tan")
def tangent(d):
    return d.node(d.data(d.shape(), np.float32, -1.25, 1.25), error=0.005)


@generates("PRelu")
def prelu(d):
    shape, element = d.shape(), d.element()
    return d.node(d.data(shape, element), d.data(d.narrowed(shape), element, -2, 2))


@generates("BatchNormalization", "InstanceNormalization")
def normalization(d):
    shape = d.shape(2 + (d.op == "InstanceNormalization"), empty=False)
    parts = [d.numbers(shape[1:2], low=-2, high=2) for _ in range(2)]
    if d.op == "BatchNormalization":
        parts += [d.numbers(shape[1:2]), d.numbers(shape[1:2], low=0.25)]
    parts = parts if d.chance(0.7) else map(d.operand, parts)
    return d.node(d.data(shape, low=-4, high=4), *parts, epsilon=d.maybe(1e-3, 0.25, 0.25), error=0.03)


@generates("GRU", "LSTM", "RNN")
def recurrent(d):
    (times, batch, width), size = d.shape(3, 3, empty=False), d.randint(1, 3)
    direction, layout = d.maybe("forward", "reverse", "bidirectional"), d.maybe(0, 1) if d.opset >= 14 else None
    count, rows = 1 + (direction == "bidirectional"), size * {"RNN": 1, "GRU": 3, "LSTM": 4}[d.op]
    order, small = -1 if layout else 1, {"low": -0.5, "high": 0.5}
    x = d.data([*[times, batch][::order], width], **small)
    weights = [d.numbers([count, rows, columns], **small) for columns in (width, size)]
    bias, lengths = d.maybe(d.numbers([count, 2 * rows], **small)), d.maybe(np.full(batch, times, np.int32))
    starts = [d.maybe(d.data([*[count, batch][::order], size], **small)) for _ in range(1 + (d.op == "LSTM"))]
    attributes = {"direction": direction, "layout": layout, "linear_before_reset": d.maybe(0, 1)}
    outputs = d.randint(1, len(starts) + 1)
    return d.node(x, *weights, bias, lengths, *starts, hidden_size=size, outputs=outputs, error=0.005, **attributes)
