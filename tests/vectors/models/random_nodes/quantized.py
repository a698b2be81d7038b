"""Quantized nodes."""

import numpy as np

from tests.vectors.models.random_nodes.drawing import generates


def _parameters(d, length=None):
    """A scale and a zero point: one of each, or a vector."""
    shape = d.choice([[]] * 9 + [[1]] * (d.op != "QLinearMatMul")) if length is None else [length]
    scales = (
        [1, 2] if not d.dtype.startswith("fp") else d.choice([[0.5], [1 / 64, 0.05, 0.125, 1]] * 4 + [[1e-5, 3e-4]])
    )
    scale = np.float32(np.reshape(d.choices(scales, k=length or 1), shape))
    return [scale, np.int8(np.reshape(d.choices([0, 0, -5, 3, 20, -128], [8, 8, 8, 8, 4, 1], k=length or 1), shape))]


def _bytes(d, shape):
    reach = d.choice([10, 10, 128])
    return d.operand(d.rng.choice([*range(-reach, reach), -reach], shape).astype(np.int8))


@generates("QuantizeLinear", "DequantizeLinear", "com.microsoft.QuantizeLinear", "com.microsoft.DequantizeLinear")
def convert(d):
    shape = d.shape(empty=False)
    axis = d.axis(len(shape)) if shape and (d.domain or d.opset >= 13) and d.chance() else None
    scale, zero_point = _parameters(d, None if axis is None else shape[axis])
    if d.name == "QuantizeLinear":
        return d.node(d.data(shape), scale, zero_point, axis=axis)
    if d.chance(0.2):  # a bias
        return d.node(d.numbers(shape, np.int32, -100, 100), scale, d.maybe(np.zeros_like(scale, np.int32)), axis=axis)
    return d.node(_bytes(d, shape), scale, d.maybe(zero_point, zero_point), axis=axis, error=0.005)


@generates("DynamicQuantizeLinear")
def dynamic_quantize(d):
    return d.node(d.data(d.shape(empty=False)), outputs=3)


@generates("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def pairwise(d):
    left, right = ([_bytes(d, shape), *_parameters(d)] for shape in d.broadcasting(2))
    return d.node(*left, *right, *_parameters(d))


@generates("QLinearMatMul")
def matmul(d):
    rows, depth, columns = d.shape(3, 3, empty=False)
    batch = d.shape(0, 2, empty=False) if d.chance() else []
    left = [depth] if d.chance(0.15) else [*d.narrowed(batch), rows, depth]
    right = [depth] if d.chance(0.15) else [*d.narrowed(batch), depth, columns]
    per_column = columns if len(right) == 2 and d.chance(0.3) else None
    operands = _bytes(d, left), *_parameters(d), _bytes(d, right), *_parameters(d, per_column)
    return d.node(*operands, *_parameters(d))


@generates("com.microsoft.QLinearConcat")
def concat(d):
    shape = d.shape(1, empty=False)
    axis, operands = d.axis(len(shape)), _parameters(d)
    for _ in range(d.randint(2, 3)):
        shape[axis] = d.randint(1, 3)
        operands += [_bytes(d, shape), *_parameters(d)]
    return d.node(*operands, axis=axis)


@generates("com.microsoft.QLinearLeakyRelu")
def leaky_relu(d):
    parameters = _parameters(d)
    return d.node(_bytes(d, d.shape()), *parameters, *parameters, alpha=d.maybe(0.0, 0.25, -0.5, 2.0))
