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


@generates("Mod")
def remainder(d):
    element = d.element() if d.chance() else np.dtype(np.int64)
    left, right = (d.numbers(shape, element, -60, 60) for shape in d.broadcasting(2))
    right = np.where(right == 0, element.type(3), right)
    return d.node(d.operand(left), d.operand(right), fmod=1 if element.kind == "f" else d.maybe(0, 1))


@generates("GeGLU", "SwiGLU", "Swish")
def gated(d):
    shape = d.shape(1, empty=False)
    operands = [d.data(shape, low=-4, high=4) for _ in d.schema.inputs]
    return d.node(*operands, alpha=d.maybe(0.5, 2.0), approximate=d.maybe("tanh"), error=0.03)


@generates("GroupNormalization", "RMSNormalization")
def normalization_by_function(d):
    d.opset = max(d.opset, 21)
    groups, epsilon = d.randint(1, 2), d.choice([0.01, 0.25])
    shape = [d.randint(1, 2), groups * d.randint(1, 2), *d.shape(1, 2, empty=False)]
    axis = d.axis(len(shape))
    shapes = [shape[axis:]] if d.op == "RMSNormalization" else [shape[1:2]] * 2
    operands = [d.data(part, low=-2, high=2) for part in (shape, *shapes)]
    return d.node(*operands, axis=axis, num_groups=groups, epsilon=epsilon, error=0.03)


@generates("Attention")
def attention(d):
    batch, heads, queries, keys, width = (d.randint(1, 3) for _ in range(5))
    lengths = [(heads * d.randint(1, 2), queries), (heads, keys), (heads, keys)]
    if is_flat := d.chance(0.3):
        shapes = [[batch, length, count * width] for count, length in lengths]
    else:
        shapes = [[batch, count, length, width] for count, length in lengths]
    counts = {"q_num_heads": lengths[0][0], "kv_num_heads": heads} if is_flat else {}
    is_seen = d.numbers([queries, keys], bool)
    mask = d.maybe(None, d.operand(is_seen), np.where(is_seen, 0, -np.inf).astype(np.float32))
    operands = [d.data(shape, low=-1, high=1) for shape in shapes]
    return d.node(*operands, mask, is_causal=d.maybe(0, 1), scale=d.maybe(0.5), error=0.005, **counts)


@generates("RotaryEmbedding")
def rotary_embedding(d):
    batch, heads, length, half = (d.randint(1, 3) for _ in range(4))
    positions = d.maybe(d.operand(d.rng.integers(0, 5, [batch, length])))
    tables = [d.data([batch, length, half] if positions is None else [5, half], low=-1, high=1) for _ in range(2)]
    x = d.data([batch, heads, length, 2 * half], low=-2, high=2)
    return d.node(x, *tables, positions, interleaved=d.maybe(0, 1))
