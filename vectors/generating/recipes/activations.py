"""Inputs for the activations, the softmax family and layer normalization."""

from collections.abc import Iterator
from typing import Any

from fixedpoint.formats import I32, NEGATIVE_ZERO, as_fixed_format
from ops.core.tensor import Tensor, wrap
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

WIDE_DETOUR = flag(
    "WideDetour", "An exponential is past the range of its type, so the detour through a wide one shows."
)


def _exp_limit(draw: Draw) -> int:
    """The least code whose exponential overflows its own type."""
    f = as_fixed_format(draw.dtype)
    return -(-((f.magnitude_bits - f.fraction_bits) * f.one * f.one) // f.constants.log2_e)


@random_inputs("nn.sigmoid", "nn.softplus")
def _exponents(draw: Draw) -> Arguments:
    reach = min(_exp_limit(draw) // draw.code(1), 12)
    return (draw.tensor(None, -reach, reach),)


@random_inputs("nn.leaky_relu")
def _leaky_relu(draw: Draw) -> Arguments:
    return draw.tensor(), draw.element(-1 if draw.chance(20) else 0, 1)


@random_inputs("nn.thresholded_relu")
def _thresholded_relu(draw: Draw) -> Arguments:
    return draw.tensor(), draw.element(-4, 4)


@random_inputs("nn.hard_sigmoid")
def _hard_sigmoid(draw: Draw) -> Arguments:
    return draw.tensor(None, -2, 2), draw.element(-1, 1), draw.element(0, 1)


@edges("nn.relu", "nn.softsign", "nn.sigmoid", "nn.softplus")
def _each_boundary(draw: Draw, *others: Any) -> Iterator[Edge]:
    """Each value gets a case of its own, so that a panic hides no other answer. `others` follow the tensor."""
    for code in boundary_codes(draw.dtype):
        yield flags.of_boundaries(draw.dtype, code), (draw.of_codes([code]), *others)
    yield flags.EMPTY, (draw.tensor((0, 2)), *others)
    yield flags.EMPTY, (draw.tensor((), -4, 4), *others)


@edges("nn.softsign")
def _softsign_edges(draw: Draw) -> Iterator[Edge]:
    for excess in (0, 1):
        yield flags.OVERFLOW, (draw.of_codes([draw.dtype.high - draw.code(1) + excess]),)


@edges("nn.sigmoid", "nn.softplus")
def _exponent_edges(draw: Draw) -> Iterator[Edge]:
    limit = _exp_limit(draw)
    for size in (limit - draw.code(1, 64), limit - 1, limit):
        yield flags.OVERFLOW, (draw.of_codes([size]),)
        yield flags.OVERFLOW, (draw.of_codes([~size]),)
    yield flags.CHECK_ORDER, (draw.of_codes([limit, draw.dtype.high]),)
    yield flags.CHECK_ORDER, (draw.of_codes([draw.dtype.high, limit]),)


@edges("nn.leaky_relu")
def _leaky_relu_edges(draw: Draw) -> Iterator[Edge]:
    f, one = draw.dtype, draw.code(1)
    yield from _each_boundary(draw, draw.number(1, 10))
    for alpha in (one - 1, one, 0, NEGATIVE_ZERO, ~one):
        yield flags.BOUNDARY, (draw.of_codes([~one, NEGATIVE_ZERO, 0, one]), f.element(alpha))
    yield flags.TRUNCATION, (draw.of_codes([~1, ~3]), draw.number(1, 2))
    yield flags.OVERFLOW, (draw.of_codes([f.low]), draw.number(-2))
    yield flags.CHECK_ORDER, (draw.of_codes([f.low]), draw.number(2))


@edges("nn.thresholded_relu")
def _thresholded_relu_edges(draw: Draw) -> Iterator[Edge]:
    codes = boundary_codes(draw.dtype)
    for alpha in codes:
        yield flags.BOUNDARY, (draw.of_codes(codes), draw.dtype.element(alpha))
    yield flags.EMPTY, (draw.tensor((0, 2)), draw.number(1))


@edges("nn.hard_sigmoid")
def _hard_sigmoid_edges(draw: Draw) -> Iterator[Edge]:
    f, one, half = draw.dtype, draw.code(1), draw.number(1, 2)
    yield from _each_boundary(draw, draw.number(1, 5), half)
    yield flags.BOUNDARY, (draw.of_codes([one - 2, one, one + 2, ~one + 2, ~one, ~one - 2]), half, half)
    yield flags.NEGATIVE_ZERO, (draw.of_codes([~1]), half, f.element(NEGATIVE_ZERO))
    yield flags.OVERFLOW, (draw.of_codes([f.high]), draw.number(2), half)
    yield flags.OVERFLOW, (draw.of_codes([f.high]), draw.number(1), half)


@random_inputs("nn.softmax", "nn.softmax_zero", "nn.logsoftmax")
def _logits(draw: Draw) -> Arguments:
    shape = draw.shape(largest=4)
    x = draw.tensor(shape, -2, 3) if max(shape, default=0) <= 8 else draw.tensor(shape, -1, 0)
    if draw.op == "nn.softmax":  # Only this one takes a negative axis, or none.
        return x, draw.optional(draw.choice(range(-x.ndim, x.ndim) or [0]))
    if draw.op == "nn.softmax_zero":
        x = draw.of_codes([code if code % 4 else 0 for code in x.codes.ravel().tolist()], x.shape)
    return x, draw.axis(x)


@edges("nn.softmax", "nn.softmax_zero", "nn.logsoftmax")
def _softmax_edges(draw: Draw) -> Iterator[Edge]:
    f, limit, one = draw.dtype, _exp_limit(draw), draw.code(1)
    below = limit - draw.code(1, 64)
    yield from _each_boundary(draw, 0)
    yield WIDE_DETOUR, (draw.of_codes([~limit - one, one]), 0)
    yield WIDE_DETOUR, (draw.of_codes([~limit - one, ~limit]), 0)
    yield WIDE_DETOUR, (draw.of_codes([draw.code(-100), one]), 0)
    for codes in ([below, one], [below, below], [limit, one], [below, ~below]):
        yield flags.OVERFLOW, (draw.of_codes(codes), 0)
    yield flags.TRUNCATION, (draw.of_codes([one] * 3), 0)
    yield flags.NEGATIVE_ZERO, (draw.of_codes([NEGATIVE_ZERO, 0, one]), 0)
    for axis in (0, 1):
        yield flags.BOUNDARY, (draw.of_codes([0, 0, 0, one], (2, 2)), axis)
        yield flags.EMPTY, (draw.tensor((2, 0)), axis)
    yield flags.BAD_AXIS, (draw.counting(2), 1)
    yield flags.BAD_AXIS, (draw.counting(2, 2), 2)
    yield flags.CHECK_ORDER, (draw.of_codes([f.high], (1, 1)), 2)
    yield flags.CHECK_ORDER, (draw.of_codes([limit], (1, 1)), 2)
    if draw.op == "nn.softmax":
        yield flags.BOUNDARY, (draw.counting(2, 2), -2)
        yield flags.BAD_AXIS, (draw.counting(2, 2), -3)
    else:
        yield flags.BAD_AXIS, (draw.counting(2), I32.high + 1)


@random_inputs("tensor.layer_normalization")
def _layer_normalization(draw: Draw) -> Arguments:
    shape = draw.asked_shape or (*draw.shape(0, 2), draw.between(2, 4))
    axis = draw.optional(draw.choice(range(-len(shape), len(shape))))
    normalized = shape[-1 if axis is None else axis :]
    scale, bias = draw.tensor(normalized, -2, 2), draw.optional(draw.tensor(normalized, -2, 2))
    reach = 3 if scale.size <= 64 else 1
    return draw.tensor(shape, -reach, reach), scale, bias, axis, draw.optional(draw.number(1, 1000)), draw.optional(1)


@edges("tensor.layer_normalization")
def _layer_normalization_edges(draw: Draw) -> Iterator[Edge]:
    def case(x: Tensor, scale: Any = None, bias: Any = None, axis: int | None = None, epsilon: Any = None) -> Arguments:
        return x, draw.of_codes([one]) if scale is None else scale, bias, axis, epsilon, None

    f, one, square = draw.dtype, draw.code(1), draw.counting(2, 2)
    constant, large = draw.of_codes([one, one]), draw.of_codes([f.high])
    yield flags.ZERO_DIVISOR, case(constant)
    for epsilon in (1, NEGATIVE_ZERO, ~1, f.high):
        yield flags.BOUNDARY, case(constant, epsilon=f.element(epsilon))
    yield flags.TRUNCATION, case(draw.of_codes([1, 2, one]))
    yield flags.NEGATIVE_ZERO, case(draw.of_codes([~one, one - 1]))
    yield flags.NEGATIVE_ZERO, case(draw.of_codes([~one, NEGATIVE_ZERO, one]), draw.of_codes([~one]))
    for codes in ([f.high, one], [f.high, f.low]):
        yield flags.OVERFLOW, case(draw.of_codes(codes))
    yield flags.OVERFLOW, case(draw.counting(3), large)
    yield flags.OVERFLOW, case(square, bias=large)
    yield flags.OVERFLOW, case(square, epsilon=f.element(f.high))
    if f.high // one < 512:
        yield flags.OVERFLOW, case(wrap([0] * (f.high // one + 1), f), epsilon=draw.number(1))
    for axis in (-2, 0, 2):
        yield flags.BOUNDARY, case(square, axis=axis, epsilon=draw.number(1))
    for axis in (-3, 3, I32.low):
        yield flags.BAD_AXIS, case(square, axis=axis)
    yield flags.BROADCAST, case(square, draw.counting(2, 1), draw.counting(2))
    yield flags.BROADCAST, case(square, draw.counting(2, 2, 2))
    yield flags.BROADCAST, case(draw.counting(1, 2), draw.counting(2, 2, 2))
    yield flags.BAD_SHAPE, case(square, draw.counting(3))
    yield flags.BAD_SHAPE, case(square, bias=draw.counting(3))
    yield flags.CHECK_ORDER, case(constant, draw.counting(3))
    for shape in ((0, 2), (2, 0), (0,), (2, 2, 0)):
        yield flags.EMPTY, case(draw.counting(*shape))
    yield flags.EMPTY, case(draw.counting(), draw.counting(), axis=0, epsilon=draw.number(1))
