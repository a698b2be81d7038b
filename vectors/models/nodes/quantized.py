"""Quantized nodes. Orion's tensors are i8, and its scales and zero points both have the model's type."""

from math import prod

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.elementwise import LOST_CONSTANT, note_broadcast
from vectors.models.nodes.reductions import KEPT_AXIS
from vectors.models.nodes.symptoms import overflows
from vectors.models.onnx.inference import quantized_parts
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, watch

QUANTIZE = ("QuantizeLinear", "com.microsoft.QuantizeLinear")
DEQUANTIZE = ("DequantizeLinear", "com.microsoft.DequantizeLinear")
PAIRWISE = ("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")

FRACTIONAL_ZERO_POINT = Departure("Orion's dynamic quantization keeps a fractional zero point, and panics on zeros")
NO_SATURATION = Departure(
    "Orion panics on -128, going in or coming out, and on an overflow before it saturates; "
    "onnxruntime's quantize_static avoids -128 with extra_options={'ActivationSymmetric': True}"
)
TRUNCATES = Departure("Orion adds the zero point and truncates, where ONNX rounds to nearest")
UNEQUAL_BATCHES = Departure("Orion does not broadcast one batch of matrices over another")

_UINT8_ADVICE = "; give onnxruntime's quantize_static QuantType.QInt8 as activation_type and weight_type"
_QLINEAR = [f"tensor.qlinear_{name}" for name in ("add", "concat", "leakyrelu", "matmul", "mul")]
watch(NO_SATURATION, "tensor.quantize_linear", "tensor.dequantize_linear", *_QLINEAR)(overflows)


def _check_int8(*values: Value) -> None:
    for value in values:
        if value.element != np.int8:
            advice = _UINT8_ADVICE if value.element == np.uint8 else ""
            raise Unsupported(f"Orion's quantized tensors are int8, not {value.element}{advice}")


def _parameters(node: Builder, x: Value, scale: Value, zero_point: Value | None, axis: int | None) -> list[Value]:
    """A scale and a zero point: of shape [1], or lying along `axis` at the rank of `x`, as Orion broadcasts."""
    zero_point = zero_point or node.conversion.constant(np.zeros(node.shape(scale), np.int8))
    if scale.size == zero_point.size == 1:
        return [part if part.constant is None else node.reshaped(part, [1]) for part in (scale, zero_point)]
    if axis is None or node.rank(scale) != 1:
        raise Unsupported("Orion's operator takes one scale here")
    axis = node.from_start(axis, x)
    shape = [size if index == axis else 1 for index, size in enumerate(node.shape(x))]
    return [node.reshaped(part, shape) for part in (scale, zero_point)]


def _operands(node: Builder, axes: tuple[int | None, ...] = ()) -> tuple[list[list[Value]], list[Value]]:
    """Each operand with its scale and zero point, then the result's. `axes` is where each operand's may vary."""
    triples, result = quantized_parts(node.node, node.inputs)
    _check_int8(*(triple[0] for triple in triples), node.outputs[0])
    operands = [
        [x, *_parameters(node, x, scale, zero_point, axis)]
        for (x, scale, zero_point), axis in zip(triples, axes or [None] * len(triples), strict=True)
    ]
    return operands, _parameters(node, node.outputs[0], result[0], result[1], None)


def _note_scales(node: Builder, factors: list[Value], divisors: list[Value]) -> None:
    """Note what is lost of `prod(factors) / prod(divisors)`: how far one step of an operand moves the result."""
    if any(scale.constant is None for scale in factors + divisors):
        node.note(TRUNCATES, divisors)
        return
    with np.errstate(all="ignore"):  # A scale may have become zero.
        true, ratio = (prod(map(f, factors)) / prod(map(f, divisors)) for f in (node.known, node.converted))
        # A relative error of 1/256 puts the largest int8 half a step off.
        node.note(LOST_CONSTANT, not np.allclose(ratio, true, rtol=1 / 256, atol=0))
        node.note(TRUNCATES, divisors and np.any(ratio % 1))
    if len(factors) > 1:  # Orion truncates a product first, and a divisor of few bits magnifies that loss.
        _note_scales(node, divisors, [])


@rule(*QUANTIZE, *DEQUANTIZE)
def convert(node: Builder) -> Value:
    node.ignore("saturate", "output_dtype", "precision")
    quantizing = node.op in QUANTIZE
    if node.attribute("block_size"):
        raise Unsupported("Orion has no quantization by blocks")
    if not quantizing and node[0].element == np.int32:
        return _dequantized_bias(node)
    _check_int8(node.outputs[0] if quantizing else node[0])
    node.note(TRUNCATES, quantizing)
    parameters = _parameters(node, node[0], node[1], node.optional(2), node.attribute("axis"))
    _note_scales(node, *(([], [node[1]]) if quantizing else ([node[1]], [])))
    name = "tensor.quantize_linear" if quantizing else "tensor.dequantize_linear"
    return node.call(name, node[0], *parameters, dtype=node.conversion.dtype)


def _dequantized_bias(node: Builder) -> Value:
    """Orion dequantizes only int8, and a bias's scale is too small for most types. So it is worked out beforehand."""
    node.is_rewritten = True
    scale, zero_point = map(node.known, _parameters(node, node[0], node[1], node.optional(2), node.attribute("axis")))
    reals = (node.known(node[0]).astype(np.float64) - zero_point) * scale
    return node.conversion.constant(reals.reshape(node.shape(node[0])), node.outputs[0].name)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(node: Builder) -> list[Value]:
    node.note(FRACTIONAL_ZERO_POINT)
    node.note(KEPT_AXIS)
    return node.call_many("tensor.dynamic_quantize_linear", node[0])


@rule(*PAIRWISE)
def pairwise(node: Builder) -> Value:
    (a, b), result = _operands(node)
    note_broadcast(node, [a[0].shape, b[0].shape])
    for factors in [[a[1], b[1]]] if node.op.endswith("Mul") else [[a[1]], [b[1]]]:
        _note_scales(node, factors, result[:1])
    return node.call(f"tensor.qlinear_{node.op[-3:].lower()}", *a, *b, *result)


@rule("QLinearMatMul")
def matmul(node: Builder) -> Value:
    left, right = node.shape(node[0]), node.shape(node[3])
    node.note(UNEQUAL_BATCHES, left[:-2] != right[:-2])
    node.note(KEPT_AXIS, len(left) == len(right) == 1)
    (a, b), result = _operands(node, (max(len(left) - 2, 0), -1))
    _note_scales(node, [a[1], b[1]], result[:1])
    return node.call("tensor.qlinear_matmul", *a, *b, *result)


@rule("com.microsoft.QLinearConcat")
def concat(node: Builder) -> Value:
    operands, result = _operands(node)
    if len(operands) == 1:
        raise Unsupported("Orion joins two tensors or more")
    tensors, scales, zero_points = map(list, zip(*operands, strict=True))
    axis = node.from_start(node.attribute("axis"), node.outputs[0])
    for scale in scales:
        _note_scales(node, [scale], result[:1])
    return node.call("tensor.qlinear_concat", tensors, scales, zero_points, *result, axis)


@rule("com.microsoft.QLinearLeakyRelu")
def leaky_relu(node: Builder) -> Value:
    (operand,), result = _operands(node)
    for before, after in zip(operand[1:], result, strict=True):
        if before is not after and not np.array_equal(node.known(before), node.known(after)):
            raise Unsupported("Orion's result keeps the scale and zero point of its input")
    alpha = node.attribute("alpha")
    node.note(TRUNCATES, alpha % 1)
    _note_scales(node, [operand[1]], result[:1])
    return node.call("tensor.qlinear_leakyrelu", *operand, alpha)
