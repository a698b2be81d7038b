"""Inputs for the quantized operators."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import prod

from fixedpoint.formats import I8, NEGATIVE_ZERO, FixedFormat, as_number_format
from ops.core.tensor import Shape, Tensor
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.maths import BROADCAST_EDGES, JOIN_EDGES, broadcastable, join_shapes
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

MINUS_128 = flag("Minus128", "An input of -128, which Orion cannot negate on its way to fixed point.")
SATURATES_HIGH = flag("SaturatesHigh", "The output reaches or passes 127.")
SATURATES_LOW = flag("SaturatesLow", "The output reaches -127 or -128, where Orion clamps or panics by type.")
ZERO_POINT = flag("ZeroPoint", "The zero point is added before truncating, and need not be whole.")
PER_AXIS = flag("PerAxis", "A scale or zero point has several elements, and broadcasts.")
RESHAPED = flag("Reshaped", "A scale or zero point broadcasts its tensor to another shape, which Orion may not notice.")
EACH_TERM = flag("EachTerm", "Each product is truncated before it is added, so truncating the sum gives other bits.")

Pair = tuple[Tensor, Tensor]
"""A scale and its zero point."""


def _is_fixed(draw: Draw) -> bool:
    return isinstance(draw.dtype, FixedFormat)


def _quantized(draw: Draw, shape: Shape, limit: int = 127) -> Tensor:
    """Integer scales leave room for small inputs only."""
    limit = limit if _is_fixed(draw) else 3
    return draw.tensor(shape, -limit, limit, I8)


def _pair(draw: Draw, shape: Shape, low: int, high: int) -> Pair:
    """Scales from `low` to `high` thousandths, with zero points; now and then along an axis of `shape`."""
    layout: Shape = (1,)
    if shape and draw.below(12) == 0:
        axis = draw.below(len(shape))
        layout = tuple(size if index == axis else 1 for index, size in enumerate(shape))
        draw.flags = [PER_AXIS] if prod(layout) > 1 else draw.flags
    count, fixed = prod(layout), _is_fixed(draw)
    least, greatest, reach = (draw.code(low, 1000), draw.code(high, 1000), 12) if fixed else (1, 2, 1)
    scales = [draw.between(least, greatest) for _ in range(count)]
    zero_points = [draw.code(draw.between(-reach, reach)) for _ in range(count)]
    return draw.of_codes(scales, layout), draw.of_codes(zero_points, layout)


def _output(draw: Draw, shape: Shape, low: int, high: int) -> Pair:
    """With i32 scales, Orion succeeds only where the output saturates upward, so the zero point mostly sees to that."""
    scale, zero_point = _pair(draw, shape, low, high)
    if as_number_format(draw.dtype).qlinear_clamp > 0 and draw.chance(75):
        zero_point = draw.tensor(scale.shape, 128, 300)
    return scale, zero_point


@random_inputs("tensor.quantize_linear")
def _quantize(draw: Draw) -> Arguments:
    shape = draw.shape()
    return draw.tensor(shape), *_pair(draw, shape, 75, 500)


@random_inputs("tensor.dequantize_linear")
def _dequantize(draw: Draw) -> Arguments:
    shape = draw.shape()
    return _quantized(draw, shape), *_pair(draw, shape, 2, 1500)


@random_inputs("tensor.qlinear_concat")
def _concat(draw: Draw) -> Arguments:
    shapes, axis = join_shapes(draw)
    scales, zero_points = zip(*(_pair(draw, shape, 5, 40) for shape in shapes), strict=True)
    joined = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
    return [_quantized(draw, shape) for shape in shapes], scales, zero_points, *_output(draw, joined, 49, 90), axis


def _operand(draw: Draw, shape: Shape) -> tuple[Tensor, ...]:
    return _quantized(draw, shape), *_pair(draw, shape, 5, 40)


@random_inputs("tensor.qlinear_add", "tensor.qlinear_mul")
def _binary(draw: Draw) -> Arguments:
    shape = draw.shape()
    return *_operand(draw, shape), *_operand(draw, broadcastable(draw, shape)), *_output(draw, shape, 100, 300)


@random_inputs("tensor.qlinear_matmul")
def _matmul(draw: Draw) -> Arguments:
    left = draw.shape()
    right = (*left[:-2], left[-1], draw.between(1, 3))
    return *_operand(draw, left), *_operand(draw, right), *_output(draw, (), 40 * left[-1], 200 * left[-1])


@random_inputs("tensor.qlinear_leakyrelu")
def _leaky(draw: Draw) -> Arguments:
    return *_operand(draw, draw.shape()), draw.element(0, 1)


def _ratio(draw: Draw, numerator: int, denominator: int = 1) -> Tensor:
    return draw.of_codes([draw.code(numerator, denominator)])


def _bytes(draw: Draw, values: Sequence[int], shape: Shape | None = None) -> Tensor:
    return draw.of_codes(values, shape, I8)


def _unit(draw: Draw) -> Pair:
    return _ratio(draw, 1), _ratio(draw, 0)


def _parameter_edges(draw: Draw) -> Iterator[tuple[str, Pair]]:
    """Hard scales and zero points, for a tensor of shape (2, 2)."""
    f, n, row = draw.dtype, partial(_ratio, draw), draw.of_codes
    yield flags.ZERO_DIVISOR, (n(0), n(0))
    yield flags.OVERFLOW, (row([1]), n(0))
    for extreme in (f.high, f.low):
        yield flags.OVERFLOW, (row([extreme]), n(0))
        yield flags.OVERFLOW, (n(1), row([extreme]))
    yield flags.BOUNDARY, (n(-2), n(-1))
    yield flags.TRUNCATION, (n(7, 3), n(0))
    for zero_point in (n(3), n(-3), n(1, 2)):
        yield ZERO_POINT, (n(2), zero_point)
    for layout in ((2, 1), (1, 2), (2,)):
        yield PER_AXIS, (row([draw.code(1), draw.code(2)], layout), row([draw.code(3), draw.code(-1)], layout))
    yield PER_AXIS, (draw.tensor((2,), 1, 2), n(1))
    yield PER_AXIS, (row([draw.code(2)], (1, 1, 1)), n(1))
    yield PER_AXIS, (row([draw.code(2)], (1, 1)), row([draw.code(1), draw.code(-2)]))
    yield flags.BAD_SHAPE, (draw.tensor((3,), 1, 2), draw.tensor((3,), 0, 1))
    if _is_fixed(draw):
        yield flags.NEGATIVE_ZERO, (n(1), row([NEGATIVE_ZERO]))


def _broadcast_edges(draw: Draw) -> Iterator[tuple[str, Tensor, Pair]]:
    """Inputs with scales and zero points that reshape them, or that meet two faults."""
    n, f = partial(_ratio, draw), draw.dtype

    def ramp(*shape: int) -> Tensor:
        return draw.of_ratios(range(1, prod(shape) + 1), 1, shape)

    column, square = _bytes(draw, [5, -7], (2, 1)), _bytes(draw, [1, 5, -1, -7], (2, 2))
    yield RESHAPED, column, (ramp(1, 2), ramp(1, 1))
    yield RESHAPED, column, (ramp(1, 1), ramp(1, 3))
    yield RESHAPED, square, (ramp(1, 1, 2), ramp(1, 1, 1))
    yield RESHAPED, square, (ramp(2, 2, 2), ramp(1, 1, 1))
    yield flags.BROADCAST, _bytes(draw, [1, 2, 3, 4], (1, 2, 2)), (ramp(2, 1), ramp(1, 1, 1))
    yield flags.EMPTY, column, (ramp(1, 0), ramp(1, 1))
    yield flags.EMPTY, _bytes(draw, [], (0, 2)), (ramp(3), n(0))
    # With several scales each step runs over the whole tensor, and with one scale each element is finished in turn.
    high, late = draw.of_codes([f.high]), _bytes(draw, [100, -128])
    yield flags.CHECK_ORDER, _bytes(draw, [-128], (1, 1)), (ramp(2), ramp(3))
    yield flags.CHECK_ORDER, late, (ramp(3), n(0))
    yield flags.CHECK_ORDER, late, (ramp(2), draw.of_codes([f.low, 0]))
    for scale in (high, draw.of_codes([f.high, f.high])):
        yield flags.CHECK_ORDER, late, (scale, n(0))
        yield flags.CHECK_ORDER, _bytes(draw, [3, -100]), (scale, high)
    yield flags.CHECK_ORDER, _bytes(draw, [100, 1]), (draw.of_codes([draw.code(1), 0]), high)
    tiny = draw.of_codes([max(1, 64 * draw.code(1) ** 2 // f.high)])  # 127 over this overflows, and 1 does not.
    yield flags.CHECK_ORDER, _bytes(draw, [1, 127]), (tiny, high)


def _requantizing_edges(draw: Draw, call: Callable[[Tensor, Pair, Pair], Arguments]) -> Iterator[Edge]:
    """Edges of an operator that passes one input from its scale to the output's."""
    unit, n = _unit(draw), partial(_ratio, draw)
    mixed = _bytes(draw, [0, 5, -1, -7], (2, 2))
    for reason, pair in _parameter_edges(draw):
        yield reason, call(mixed, pair, unit)
        yield reason, call(mixed, unit, pair)
    for reason, x, pair in _broadcast_edges(draw):
        yield reason, call(x, pair, unit)
        yield reason, call(x, unit, pair)
    yield flags.TRUNCATION, call(mixed, (draw.of_codes([3]), n(1, 3)), (draw.of_codes([1]), n(0)))
    yield MINUS_128, call(_bytes(draw, [1, -128]), unit, unit)
    yield flags.BOUNDARY, call(_bytes(draw, [-127, -1, 0, 1, 127]), unit, unit)
    yield SATURATES_HIGH, call(_bytes(draw, [125, 126, 127]), unit, (n(1), n(1)))
    for zero_point in (n(-1, 2), n(-1), n(-2)):
        yield SATURATES_LOW, call(_bytes(draw, [-127]), unit, (n(1), zero_point))
    yield flags.CHECK_ORDER, call(_bytes(draw, [1, -128]), unit, (n(0), n(0)))
    yield flags.CHECK_ORDER, call(_bytes(draw, [-127, -128]), unit, (n(1), n(-5)))
    yield flags.EMPTY, call(_bytes(draw, []), unit, (n(0), n(0)))


@edges("tensor.quantize_linear")
def _quantize_edges(draw: Draw) -> Iterator[Edge]:
    unit = _unit(draw)
    mixed = draw.of_ratios([0, 11, -3, -14], 2, (2, 2))
    for reason, pair in _parameter_edges(draw):
        yield reason, (mixed, *pair)
    for halves in (253, 254, 255, 256, -253, -254, -255, -256, -258):
        yield SATURATES_HIGH if halves > 0 else SATURATES_LOW, (_ratio(draw, halves, 2), *unit)
    for code in boundary_codes(draw.dtype):
        yield flags.BOUNDARY, (draw.of_codes([code]), *unit)
    yield flags.EMPTY, (draw.of_codes([]), *unit)


@edges("tensor.dequantize_linear")
def _dequantize_edges(draw: Draw) -> Iterator[Edge]:
    for reason, pair in _parameter_edges(draw):
        yield reason, (_bytes(draw, [0, 3, -1, -7], (2, 2)), *pair)
    for reason, x, pair in _broadcast_edges(draw):
        yield reason, (x, *pair)
    yield MINUS_128, (_bytes(draw, [1, -128]), *_unit(draw))
    yield flags.BOUNDARY, (_bytes(draw, [-127, -1, 0, 1, 127]), *_unit(draw))
    yield flags.TRUNCATION, (_bytes(draw, [-3, -1, 0, 1, 3]), draw.of_codes([3]), _ratio(draw, 1, 3))
    yield flags.EMPTY, (_bytes(draw, []), *_unit(draw))


@edges("tensor.qlinear_concat")
def _concat_edges(draw: Draw) -> Iterator[Edge]:
    n, (one, zero) = partial(_ratio, draw), _unit(draw)
    fives, ones = _bytes(draw, [5] * 4, (2, 2)), _bytes(draw, [1] * 4, (2, 2))
    yield ZERO_POINT, ([fives, ones], [n(2), n(4)], [n(5), n(0)], n(4), n(1), 0)

    def call(x: Tensor, source: Pair, target: Pair) -> Arguments:
        return [_bytes(draw, [], (0, *x.shape[1:])), x], [one, source[0]], [zero, source[1]], *target, 0

    yield from _requantizing_edges(draw, call)
    for reason, shapes, axis in JOIN_EDGES:
        tensors = [_quantized(draw, shape) for shape in shapes]
        yield reason, (tensors, [one] * len(shapes), [zero] * len(shapes), one, zero, axis)
    yield flags.BAD_SHAPE, ([fives, ones], [one], [zero, zero], one, zero, 0)
    yield flags.BAD_SHAPE, ([fives, ones], [one, one], [zero], one, zero, 0)
    yield flags.BAD_SHAPE, ([fives, ones], [one] * 3, [zero] * 3, one, zero, 0)
    column, wide = _bytes(draw, [5, -7], (2, 1)), draw.of_codes([draw.code(1), draw.code(2)], (1, 2))
    for axis in (0, 1):
        yield RESHAPED, ([column, column], [wide, wide], [wide, wide], one, zero, axis)
    yield ZERO_POINT, ([ones, fives, ones], [one, n(2), n(3)], [zero, n(4), n(-1)], one, n(1), 1)
    too_large = draw.of_codes([draw.dtype.high])
    yield flags.CHECK_ORDER, ([fives, _bytes(draw, [1, -128], (1, 2))], [too_large, one], [zero] * 2, one, zero, 0)
    yield flags.CHECK_ORDER, ([fives], [], [zero], one, zero, 0)
    yield flags.CHECK_ORDER, ([_bytes(draw, [-128]), ones], [one, one], [zero, zero], one, zero, 0)
    yield flags.CHECK_ORDER, ([_bytes(draw, [-127]), _bytes(draw, [-128])], [one, one], [zero, zero], one, n(-5), 0)


def _neutral(draw: Draw, x: Tensor) -> Tensor:
    """The second operand that leaves `x` as it is."""
    if draw.op == "tensor.qlinear_matmul":
        size = x.shape[-1]
        return _bytes(draw, [int(index % (size + 1) == 0) for index in range(size * size)], (size, size))
    return _bytes(draw, [0 if draw.op == "tensor.qlinear_add" else 1] * x.size, x.shape)


@edges("tensor.qlinear_add", "tensor.qlinear_mul")
def _binary_edges(draw: Draw) -> Iterator[Edge]:
    unit = _unit(draw)
    yield from _requantizing_edges(draw, lambda x, source, target: (x, *source, _neutral(draw, x), *unit, *target))
    for reason, first, second in BROADCAST_EDGES:
        yield reason, (_quantized(draw, first, 5), *unit, _quantized(draw, second, 5), *unit, *unit)
    yield MINUS_128, (_bytes(draw, [1]), *unit, _bytes(draw, [-128]), *unit, *unit)


@edges("tensor.qlinear_matmul")
def _matmul_edges(draw: Draw) -> Iterator[Edge]:
    yield from _binary_edges(draw)
    unit = _unit(draw)
    for first, second in (
        ((2, 1, 2), (1, 2, 1)),
        ((1, 1, 2), (2, 2, 1)),
        ((1, 1, 2), (1, 3, 1)),
        ((1, 0, 2), (1, 2, 1)),
    ):
        yield flags.BAD_SHAPE, (_quantized(draw, first, 5), *unit, _quantized(draw, second, 5), *unit, *unit)
    yield flags.BAD_SHAPE, (_bytes(draw, [1, 2]), *unit, _bytes(draw, [1, 2, 3]), *unit, *unit)


@edges("tensor.qlinear_matmul")
def _vanishing_terms(draw: Draw) -> Iterator[Edge]:
    """Each term is half a raw unit, and an output scale of one raw unit lets their sum show in an i8."""
    if isinstance(f := draw.dtype, FixedFormat):
        unit, half, zero = (draw.of_codes([code]) for code in (1, f.one // 2, 0))
        a, b = draw.of_codes([1] * 5 + [-1] * 5, (2, 5), I8), draw.of_codes([1] * 5, (5, 1), I8)
        yield EACH_TERM, (a, unit, zero, b, half, zero, unit, zero)


@edges("tensor.qlinear_leakyrelu")
def _leaky_edges(draw: Draw) -> Iterator[Edge]:
    unit, half = _unit(draw), draw.number(1, 2)
    for reason, pair in _parameter_edges(draw):
        yield reason, (_bytes(draw, [0, 3, -1, -7], (2, 2)), *pair, half)
    yield MINUS_128, (_bytes(draw, [-128]), *unit, half)
    yield SATURATES_LOW, (_bytes(draw, [-64]), *unit, draw.number(2))
    yield SATURATES_HIGH, (_bytes(draw, [-64, 127]), *unit, draw.number(-2))
    yield flags.OVERFLOW, (_bytes(draw, [1, -2]), *unit, draw.dtype.element(draw.dtype.high))


@edges("tensor.dynamic_quantize_linear")
def _dynamic_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    for codes in ([0, 0], [254], [255], [NEGATIVE_ZERO]):
        yield flags.ZERO_DIVISOR, (draw.of_codes(codes),)
    for codes in ([f.high, f.low], [f.high], [f.low], [0, 509], [~509, 0]):
        yield flags.BOUNDARY, (draw.of_codes(codes),)
    yield flags.EMPTY, (draw.of_codes([]),)
