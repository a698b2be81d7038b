"""Quantized nodes. Orion's tensors are i8, and its scales and zero points both have the model's type.

Where Orion's operator is missing or would panic, the node is rewritten: dequantized, done on real numbers, quantized.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import floor, prod

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import I8, I32, U32
from vectors.models.nodes.elementwise import LOST_CONSTANT, repairs_broadcast
from vectors.models.nodes.reductions import KEPT_AXIS
from vectors.models.nodes.symptoms import overflows
from vectors.models.nodes.terms import Term, greatest
from vectors.models.onnx.graph import Array, Node
from vectors.models.onnx.quantization import ON_REALS, on_reals, operand_grid, quantized_parts
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, watch
from vectors.models.plan.steps import Layer

QUANTIZE = ("QuantizeLinear", "com.microsoft.QuantizeLinear")
DEQUANTIZE = ("DequantizeLinear", "com.microsoft.DequantizeLinear")

FRACTIONAL_ZERO_POINT = Departure("Orion's dynamic quantization keeps a fractional zero point, and panics on zeros")
NO_SATURATION = Departure(
    "Orion panics on -128, going in or coming out, and on an overflow before it saturates",
    advice="; only quantize_linear in FP16x16 stops at -127",
    literal_advice="; onnxruntime's quantize_static avoids -128 with extra_options={'ActivationSymmetric': True}",
)
ONE_STEP = Departure("a quantized result may be a step off: int8 stops at -127, and halves round away from zero")
TRUNCATES = Departure("Orion adds the zero point and truncates, where ONNX rounds to nearest")
UNEQUAL_BATCHES = Departure("Orion does not broadcast one batch of matrices over another")

_LEAST_UNITS = 128
"""With fewer raw units than this to a step, the truncation of a layer's products can add up to steps."""
_QLINEAR = [f"tensor.qlinear_{name}" for name in ("add", "concat", "leakyrelu", "matmul", "mul")]
watch(NO_SATURATION, "tensor.quantize_linear", "tensor.dequantize_linear", *_QLINEAR)(overflows)


def _check_bytes(*values: Value) -> None:
    for value in values:
        if value.element not in (np.int8, np.uint8):
            raise Unsupported(f"a quantized tensor must be int8 or uint8, not {value.element}")


def _dequantized(x: Term, scale: Array, zero_point: Array) -> Term:
    """A constant is worked out beforehand. Unlike Orion's own conversion from i8, this takes -128."""
    if x.value.constant is not None:
        reals = np.reshape((x.value.constant - zero_point) * scale, x.shape)
        return Term(x.node, x.node.conversion.constant(reals, x.value.name))
    x = x.as_real()
    x.node.note(LOST_CONSTANT, x.is_fixed and scale.min() < x.unit)
    return (x - zero_point if zero_point.any() else x).scaled(scale)


def _quantized(x: Term, scale: Array, zero_point: Array) -> Value:
    """The node's output, rounded to nearest. Its int8 is kept from -128, on which the next operator might panic."""
    node, output = x.node, x.node.outputs[0]
    node.note(ONE_STEP)
    node.note(LOST_CONSTANT, x.is_fixed and scale.min() < _LEAST_UNITS * x.unit)
    low, high = (-127, 127) if output.element == np.int8 else (0, 255)
    least, most = (np.clip((end - zero_point) * scale, -x.largest, x.largest) for end in (low, high))
    x = x.at_least(least).at_most(most).scaled(1 / scale)  # Saturating first keeps the quotient from overflowing.
    x = x.apply("tensor.round") if x.is_fixed else x
    return (x + zero_point if zero_point.any() else x).apply("tensor.clip", low, high).as_whole(output.format).value


def _applied(node: Builder, inner: Node, operands: list[Value | None]) -> Term:
    """Another node's result on real operands, in the shape of this one's. Its calls are always guarded."""
    output = Value(node.conversion.dtype, np.dtype(np.float32), node.result_shape)
    layer = Layer(inner, operands, [output], departures=node.layer.departures)
    (result,) = Builder(layer, operands, node.conversion, "guard").build()
    node.ignore(*inner.attributes)
    node.layer.steps += [replace(step, node=node.node) for step in layer.steps]
    result.element, result.shape = output.element, output.shape
    return Term(node, result)


def through_reals(node: Builder) -> Value:
    """Dequantize the operands, apply the node of the same name, and quantize its result."""
    node.layer.is_rewritten = True
    if node.conversion.dtype in (I8, U32):
        raise Unsupported(f"its real numbers do not fit {node.conversion.dtype}; choose a fixed-point type")
    operands, (scale, zero_point) = quantized_parts(node.node, node.inputs)
    _check_bytes(*(x for x, step, _ in operands if step))
    known = [[x, *(part and node.known(part) for part in parts)] for x, *parts in operands]
    reals = [Term(node, x) for x, _, _ in operands]
    for index, x in enumerate(reals):
        if x.value.element != np.bool_:
            reals[index] = _dequantized(x, *operand_grid(node.node, known, index))
    result = _applied(node, on_reals(node.node), [x.value for x in reals])
    if scale is None:
        return result.value
    _check_bytes(node.outputs[0])
    step, zero = (np.array(node.known(part).item() if part else 0, float) for part in (scale, zero_point))
    return _quantized(result, step, zero)


rule(*ON_REALS)(through_reals)  # The rules below replace this one where Orion has an operator, and fall back on it.


def _guards(node: Builder, parameters: Iterable[Value | None]) -> bool:
    """A guard's bounds follow from the scales and zero points, so those must be constant."""
    is_known = all(part.constant is not None for part in parameters if part)
    return is_known and node.conversion.dtype not in (I8, U32) and node.guards(NO_SATURATION)


def _cannot_call(node: Builder, *tensors: Value) -> bool:
    """Whether Orion's operator does not take these tensors, or panics on every input for a constant among them."""
    _check_bytes(*tensors)
    has_least = any(x.constant is not None and (x.constant == -128).any() for x in tensors)
    return any(x.element == np.uint8 for x in tensors) or (has_least and node.calls != "literal")


def _needs_reals(node: Builder, *, can_clip: bool = False) -> bool:
    """Whether to rewrite a node that Orion has an operator for. With i32 scales, that hardly ever succeeds."""
    operands, result = quantized_parts(node.node, node.inputs)
    tensors, scales, zero_points = zip(*operands, strict=True)
    if _cannot_call(node, *tensors, node.outputs[0]) or (node.conversion.dtype is I32 and node.calls != "literal"):
        return True
    return _guards(node, [*scales, *zero_points, *result]) and not can_clip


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
    quantizing, x = node.op in QUANTIZE, node[0]
    if node.attribute("block_size"):
        raise Unsupported("Orion has no quantization by blocks")
    parameters = _parameters(node, x, node[1], node.optional(2), node.attribute("axis"))
    is_bias = not quantizing and x.element == np.int32
    if is_bias or _cannot_call(node, node.outputs[0] if quantizing else x) or _guards(node, parameters):
        node.layer.is_rewritten = True
        if is_bias:  # Its scale is too small for most types, so it must be worked out beforehand.
            node.known(x)
        scale, zero_point = (node.known(part).astype(float) for part in parameters)
        if scale.size == 1:
            scale, zero_point = scale.reshape(()), zero_point.reshape(())
        if not quantizing:
            return _dequantized(Term(node, x), scale, zero_point).value
        return _quantized(Term(node, x).as_real(), scale, zero_point)
    node.note(TRUNCATES, quantizing)
    _note_scales(node, *(([], [node[1]]) if quantizing else ([node[1]], [])))
    name = "tensor.quantize_linear" if quantizing else "tensor.dequantize_linear"
    return node.call(name, x, *parameters, dtype=node.conversion.dtype)


@rule("DynamicQuantizeLinear")
def dynamic_quantize(node: Builder) -> list[Value]:
    if not node.repairs(FRACTIONAL_ZERO_POINT):
        node.note(KEPT_AXIS)
        return node.call_many("tensor.dynamic_quantize_linear", node[0])
    node.note(ONE_STEP)
    x = Term(node, node[0])
    row = x.reshaped([1, prod(x.shape)])
    below = greatest(-row, [1]).at_least(0)
    span = below + greatest(row, [1]).at_least(0)
    span = span + span.is_zero().as_real()  # ONNX takes a range of 1 for a tensor of zeros.
    zero_point = (below / span * 255).apply("tensor.round")
    y = ((row / span * 255).apply("tensor.round") + zero_point).apply("tensor.clip", 0, 255).reshaped(x.shape)
    scale = (span / 255).reshaped(())
    return [y.as_whole(U32).value, scale.value, zero_point.reshaped(()).as_whole(U32).value]


@rule("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul")
def pairwise(node: Builder) -> Value:
    if _needs_reals(node) or repairs_broadcast(node, [node[0].shape, node[3].shape]):
        return through_reals(node)
    (a, b), result = _operands(node)
    for factors in [[a[1], b[1]]] if node.op.endswith("Mul") else [[a[1]], [b[1]]]:
        _note_scales(node, factors, result[:1])
    return node.call(f"tensor.qlinear_{node.op[-3:].lower()}", *a, *b, *result)


@rule("QLinearMatMul")
def matmul(node: Builder) -> Value:
    left, right = node.shape(node[0]), node.shape(node[3])
    is_unequal, is_scalar = left[:-2] != right[:-2], len(left) == len(right) == 1
    if _needs_reals(node) or node.repairs(UNEQUAL_BATCHES, is_unequal) or node.repairs(KEPT_AXIS, is_scalar):
        return through_reals(node)
    (a, b), result = _operands(node, (max(len(left) - 2, 0), -1))
    _note_scales(node, [a[1], b[1]], result[:1])
    return node.call("tensor.qlinear_matmul", *a, *b, *result)


@rule("com.microsoft.QLinearConcat")
def concat(node: Builder) -> Value:
    operands, result = _operands(node)
    bounds = [_least_safe(node, *operand[1:], *result) for operand in operands] if node.calls == "guard" else []
    if len(operands) == 1 or _needs_reals(node, can_clip=None not in bounds):
        return through_reals(node)
    tensors, scales, zero_points = map(list, zip(*operands, strict=True))
    for index, low in enumerate(bounds if None not in bounds else ()):
        node.note(ONE_STEP)
        tensors[index] = node.call("tensor.clip", tensors[index], low, None)
    axis = node.from_start(node.attribute("axis"), node.outputs[0])
    for scale in scales:
        _note_scales(node, [scale], result[:1])
    return node.call("tensor.qlinear_concat", tensors, scales, zero_points, *result, axis)


def _least_safe(node: Builder, *parameters: Value) -> int | None:
    """The least int8 that is not -128 in either grid, unless stopping there could cost more than a step."""
    if any(part.constant is None for part in parameters):
        return None
    scale, zero_point, y_scale, y_zero_point = (node.converted(part).item() for part in parameters)
    if not 0 < scale <= y_scale:
        return None
    low = max(floor((-127.99 - y_zero_point) * y_scale / scale + zero_point) + 1, -127)
    return low if low <= 127 else None


@rule("com.microsoft.QLinearLeakyRelu")
def leaky_relu(node: Builder) -> Value:
    """Orion's result keeps the scale and zero point of its input."""
    (operand,), result = _operands(node)
    pairs = zip(operand[1:], result, strict=True)
    if _needs_reals(node) or not all(a is b or np.array_equal(node.known(a), node.known(b)) for a, b in pairs):
        return through_reals(node)
    alpha = node.attribute("alpha")
    node.note(TRUNCATES, alpha % 1)
    _note_scales(node, [operand[1]], result[:1])
    return node.call("tensor.qlinear_leakyrelu", *operand, alpha)
