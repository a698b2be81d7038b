"""Rules for the functions, products and normalizations of a network. Each follows its operator's stages."""

from itertools import pairwise
from math import isqrt
from typing import Any

import numpy as np

from fixedpoint import Format, functions
from fixedpoint.formats import FixedFormat, as_fixed_format
from ops.core.tensor import Tensor, wrap
from ops.nn import activations
from ops.nn.normalization import at_rank
from ops.quantized.conversion import lower_clamp, quantize
from vectors.bounds.models.calls import Span, SpanCall, as_span, at_corners, enclosed_call, filled_with, hulls, rule
from vectors.bounds.numbers.algorithms import enclosed, ends_over
from vectors.bounds.numbers.intervals import Ends, hull
from vectors.bounds.numbers.paths import Doubt
from vectors.bounds.subject import check_time

_MOST_PIECES = 64
_ALGORITHMS = {"log": functions.ln, "sigmoid": activations.sigmoid_of, "softplus": activations.softplus_of}


def _each_element(algorithm: Any, x: Span, *constants: int) -> Span:
    """A range of a few units is cut at the whole numbers, since the pieces between them recur and are remembered."""
    f = as_fixed_format(x.low.dtype)

    def of_range(low: int, high: int) -> Ends:
        check_time()
        cuts = range((low // f.one + 1) * f.one, high, f.one) if high - low < _MOST_PIECES * f.one else ()
        pieces = (range(start, end + 1) for start, end in pairwise([low, *cuts, high]))
        return hull(ends_over(enclosed(algorithm), f, piece, *constants) for piece in pieces)

    return Span.of(f, *np.frompyfunc(of_range, 2, 2)(x.low.codes.astype(object), x.high.codes.astype(object)))


@rule("tensor", "acos acosh asin asinh atan cos cosh erf exp log sin sinh tanh")
@rule("nn", "sigmoid softplus")
def _function(call: SpanCall) -> list[Span]:
    name = call.operator.name.partition(".")[2]
    return [_each_element(_ALGORITHMS.get(name) or getattr(functions, name), call.spans()[0])]


@rule("tensor", "pow")
def _power(call: SpanCall) -> list[Span]:
    call.refuse(call.spans("other"))
    exponent, f = call["other"], as_fixed_format(call.dtype)
    if not np.any(f.raw_value(exponent.codes) % f.one):
        return at_corners(call)
    call.refuse(exponent.size != 1)
    return [_reshaped(_each_element(functions.pow_, call["self"], exponent.codes.item()), call.run()[0].shape)]


def _reshaped(span: Span, shape: tuple[int, ...]) -> Span:
    return Span(span.low.reshape(shape), span.high.reshape(shape))


def _sizes(span: Span, sign: int) -> Span:
    """The magnitudes of the elements that have one sign, with zero for the others."""
    f = span.low.dtype
    first, last = (np.maximum(sign * f.raw_value(end.codes.astype(object)), 0) for end in (span.low, span.high))
    return Span.of(f, np.minimum(first, last), np.maximum(first, last))


def _sums_of_products(call: SpanCall, left: str, right: str, start: Tensor | None = None) -> Span:
    """The positive and the negative terms are summed apart by the real operator, so each is truncated as Orion does.

    Every partial sum lies between those two sums, plus the `start` of all sums.
    """
    f, sums = call.dtype, {}
    a, b = ({sign: _sizes(as_span(call[name]), sign) for sign in (1, -1)} for name in (left, right))
    for sign in (1, -1):
        pairs = (call.changed(**{left: a[own], right: b[own * sign]}) for own in (1, -1))
        halves = [hulls([pair.run(), pair.run(lambda span: span.high)])[0] for pair in pairs]
        sums[sign] = enclosed_call("tensor.add", f, *halves)
    if start is not None:
        enclosed_call("tensor.sub", f, start, sums[-1])
        sums[1] = enclosed_call("tensor.add", f, start, sums[1])
    return enclosed_call("tensor.sub", f, sums[1], sums[-1])


@rule("tensor", "matmul")
def _matmul(call: SpanCall) -> list[Span]:
    return [_sums_of_products(call, "self", "other")]


@rule("nn", "conv conv_transpose")
def _convolution(call: SpanCall) -> list[Span]:
    call.refuse(call.spans("B"))
    image = as_span(call["X"]).low
    (biases,) = call.changed(X=wrap(np.zeros_like(image.codes), image.dtype)).run()
    return [_sums_of_products(call.changed(B=None), "X", "W", biases)]


def _with_number(name: str, x: Span | Tensor, code: int) -> Span:
    """An operator on each element and one number."""
    like = as_span(x).low
    return enclosed_call(f"tensor.{name}", like.dtype, x, filled_with(like, code, code).low)


def _scaled(f: Format, x: Span | Tensor, factor: Any) -> Span:
    return as_span(x) if factor is None else _with_number("mul", x, f.code(factor))


@rule("nn", "gemm")
def _gemm(call: SpanCall) -> list[Span]:
    f = call.dtype
    result = _scaled(f, _sums_of_products(call.changed(C=None, alpha=None), "A", "B"), call["alpha"])
    return [
        result if call["C"] is None else enclosed_call("tensor.add", f, result, _scaled(f, call["C"], call["beta"]))
    ]


@rule("tensor", "qlinear_matmul qlinear_mul")
def _quantized_product(call: SpanCall) -> list[Span]:
    f, given, name = call.dtype, list(call.arguments.values()), call.operator.name.replace("qlinear_", "")
    call.refuse(call.spans() != call.spans("self", "b") or (name == "tensor.matmul" and call.run()[0].ndim > 2))
    real = enclosed_call(name, f, *(enclosed_call("tensor.dequantize_linear", f, *given[at : at + 3]) for at in (0, 3)))
    return hulls([quantize(end, given[6], given[7], lower_clamp(f))] for end in (real.low, real.high))


def softmax(x: Span, axis: int, inner: FixedFormat) -> Span:
    """The powers and their sum are taken in the type `inner`. A share is least when all the others are greatest."""
    f = x.low.dtype
    powers = _each_element(functions.exp, Span.of(inner, x.low.codes, x.high.codes))
    low, high = (end.codes.astype(object) for end in (powers.low, powers.high))
    least_total, most_total = low.sum(axis, keepdims=True), high.sum(axis, keepdims=True)
    if least_total.min() <= 0 or most_total.max() > f.high:
        raise Doubt("the sum of the exponentials may be zero, or may not fit")
    return Span.of(f, low * inner.one // (most_total - high + low), high * inner.one // (least_total - low + high))


@rule("nn", "logsoftmax softmax")
def _softmax(call: SpanCall) -> list[Span]:
    shares = softmax(call["tensor"], -1 if call["axis"] is None else call["axis"], as_fixed_format(call.dtype).wide)
    return [shares if call.operator.name == "nn.softmax" else _each_element(functions.ln, shares)]


@rule("tensor", "layer_normalization")
def _layer_normalization(call: SpanCall) -> list[Span]:
    f, (result, means, _) = as_fixed_format(call.dtype), call.run()
    call.refuse(call.spans("scale", "B") or result.shape != as_span(call["self"]).low.shape)
    rows = _reshaped(call["self"], (means.size, -1))
    length, epsilon = rows.low.shape[1], 0 if call["epsilon"] is None else f.code(call["epsilon"])

    def row_means(x: Span) -> Span:
        return _with_number("div", enclosed_call("tensor.reduce_sum", f, x, [1]), length * f.one)

    mean = row_means(rows)
    centred = enclosed_call("tensor.sub", f, rows, mean)
    variance = _with_number("add", row_means(enclosed_call("tensor.mul", f, centred, centred)), epsilon)
    deviation = enclosed_call("tensor.sqrt", f, variance)
    inverse = enclosed_call("tensor.div", f, filled_with(deviation.low, f.one, f.one).low, deviation)
    if epsilon > 0:
        # With v for the variance plus epsilon, the square of each raw element is below (length + 1) * v * one. The
        # truncated root of v is short by 1/256 at most, or by half in a type that drops its low bits.
        most = (isqrt((length + 1) * f.one**2) + 1) * (512 if f.sqrt_lost_bits else 258) // 256
        standardized = filled_with(result, ~most, most)
    else:
        standardized = _reshaped(enclosed_call("tensor.mul", f, centred, inverse), result.shape)
    for name, operand in (("tensor.mul", call["scale"]), ("tensor.add", call["B"])):
        if operand is not None:
            standardized = enclosed_call(name, f, standardized, at_rank(operand, result.ndim))
    return [standardized, _reshaped(mean, means.shape), _reshaped(inverse, means.shape)]
