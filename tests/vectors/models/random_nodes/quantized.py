"""Quantized nodes."""

import numpy as np

from tests.vectors.models.onnx_models import helper
from tests.vectors.models.random_nodes.drawing import generates, remains
from vectors.models.nodes import quantized

remains(quantized.ONE_STEP, quantized.TRUNCATES, error=1)
remains(quantized.NO_SATURATION)


def _element(d):
    """Bytes cannot be large, so those nodes are in uint8."""
    return np.uint8 if d.size == "large" else np.int8


def _stored(d, signed):
    return (np.asarray(signed) + 128 * (_element(d) is np.uint8)).astype(_element(d))


def _parameters(d, length=None):
    """A scale and a zero point: one of each, or a vector."""
    shape = d.choice([[]] * 9 + [[1]] * (d.op != "QLinearMatMul")) if length is None else [length]
    scales = (
        [1, 2] if not d.dtype.startswith("fp") else d.choice([[0.5], [1 / 64, 0.05, 0.125, 1]] * 4 + [[1e-5, 3e-4]])
    )
    scale = np.float32(np.reshape(d.choices(scales, k=length or 1), shape))
    if d.dtype.startswith("fp8x23") and d.name.endswith(("Conv", "Gemm", "Mul", "Pool")):
        scale = np.asarray(np.minimum(scale, np.float32(1 / 16)))  # A product or a sum must fit the type.
    return [scale, _stored(d, np.reshape(d.choices([0, 0, -5, 3, 20, -128], [8, 8, 8, 8, 4, 1], k=length or 1), shape))]


def _bytes(d, shape):
    reach = d.choice([10, 10, 128])
    return d.operand(_stored(d, d.rng.choice([*range(-reach, reach), -reach], shape)))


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
    result = parameters if d.chance(0.7) else _parameters(d)
    return d.node(_bytes(d, d.shape()), *parameters, *result, alpha=d.maybe(0.0, 0.25, -0.5, 2.0))


def _image(d, channels):
    return [_bytes(d, [d.randint(1, 2), channels, d.randint(3, 5), d.randint(3, 5)]), *_parameters(d)]


def _weights(d, shape, channels):
    scale, zero_point = _parameters(d, d.maybe(channels))
    return [_stored(d, d.rng.integers(-10, 10, shape)), scale, _stored(d, np.zeros(zero_point.shape))]


def _bias(d, length):
    return d.maybe(d.rng.integers(-200, 200, length, np.int32))


@generates("QLinearConv")
def conv(d):
    groups, channels = d.randint(1, 2), d.randint(1, 2)
    features = groups * d.randint(1, 2)
    operands = *_image(d, groups * channels), *_weights(d, [features, channels, 2, d.randint(1, 3)], features)
    options = {"group": groups, "pads": d.maybe([1, 0, 1, 1]), "strides": d.maybe([2, 1])}
    return d.node(*operands, *operands[1:3], _bias(d, features), **options)


@generates("com.microsoft.QGemm")
def gemm(d):
    (rows, depth, columns), flips = d.shape(3, 3, empty=False), d.chance()
    weights = _weights(d, [columns, depth] if flips else [depth, columns], columns)
    operands = _bytes(d, [rows, depth]), *_parameters(d), *weights, _bias(d, columns)
    result = _parameters(d) if d.chance(0.8) else []
    return d.node(*operands, *result, alpha=d.maybe(0.5), transB=int(flips), error=0.005)


@generates("com.microsoft.QLinearAveragePool", "com.microsoft.QLinearGlobalAveragePool")
def pool(d):
    window = {"kernel_shape": [2, 3], "pads": d.maybe([1, 0, 0, 1]), "count_include_pad": d.maybe(1)}
    return d.node(*_image(d, 2), *_parameters(d), channels_last=0, **({} if "Global" in d.op else window))


@generates("com.microsoft.QLinearSigmoid", "com.microsoft.QLinearSoftmax")
def share(d):
    shape = d.shape(2, 3, empty=False)
    options = {"axis": d.axis(len(shape))} if "Softmax" in d.op else {}
    result = np.float32(1 / 256 if d.dtype.startswith("fp") else 1), _stored(d, -128)
    trial = d.node(_bytes(d, shape), *_parameters(d), *result, **options)
    if options:
        trial.graph.graph.node[0].attribute.append(helper.make_attribute("opset", d.choice([11, 13])))
    return trial


@generates("com.microsoft.QLinearWhere")
def where(d):
    shape = d.shape(1, empty=False)
    choices = [part for _ in range(2) for part in (_bytes(d, shape), *_parameters(d))]
    return d.node(d.data(shape, bool), *choices, *_parameters(d))
