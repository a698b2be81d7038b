"""Inputs for matmul, gemm and linear."""

from collections.abc import Iterator, Sequence
from typing import Any

from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat
from ops.core.tensor import Tensor, wrap
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs


def factor(draw: Draw, shape: Sequence[int], terms: int) -> Tensor:
    """Values small enough that a sum of so many products of them seldom overflows."""
    room = draw.dtype.high // draw.code(1) // max(terms, 1)
    reach = 8 if room > 256 else 3 if room > 24 else 1
    return draw.tensor(shape, -reach, reach)


@random_inputs("tensor.matmul")
def _matmul(draw: Draw) -> Arguments:
    shape = draw.shape(1, 2, 4)
    depth = shape[:2][-1]
    other = (depth, draw.between(1, 4)) if draw.chance(75) else (depth,)
    return factor(draw, shape, depth), factor(draw, other, depth)


@random_inputs("nn.gemm")
def _gemm(draw: Draw) -> Arguments:
    height, width = shape = draw.shape(2, 2, 4)
    columns, transpose_a, transpose_b = draw.between(1, 4), draw.chance(), draw.chance()
    rows, depth = (width, height) if transpose_a else (height, width)
    a, b = factor(draw, shape, depth), factor(draw, (columns, depth) if transpose_b else (depth, columns), depth)
    c = draw.tensor(draw.choice([(rows, columns), (columns,), (1, columns), (rows, 1), (1, 1)]))
    alpha, beta = draw.optional(draw.element(-2, 2)), draw.optional(draw.element(-2, 2))
    return a, b, draw.optional(c), alpha, beta, transpose_a, transpose_b


@random_inputs("nn.linear")
def _linear(draw: Draw) -> Arguments:
    (depth,), rows = draw.shape(1, 1, 4), draw.between(1, 4)
    return factor(draw, (depth,), depth), factor(draw, (rows, depth), depth), draw.tensor((rows,))


def hard_sums(draw: Draw) -> Iterator[tuple[str, list[int], list[int]]]:
    """Two rows of codes whose dot product is hard."""
    f, one, two = draw.dtype, draw.code(1), draw.code(2)
    yield flags.BOUNDARY, [f.high - 1, 1], [one, one]
    yield flags.OVERFLOW, [f.high, 1], [one, one]
    yield flags.OVERFLOW, [f.high // 2 + 1], [two]
    yield flags.CHECK_ORDER, [f.high, 1, f.high], [one, one, two]
    yield flags.CHECK_ORDER, [f.high, f.high, 1], [two, one, one]
    if f.low < 0:
        minus_one = draw.code(-1)
        yield flags.BOUNDARY, [f.low], [one]
        yield flags.OVERFLOW, [f.low, minus_one], [one, one]
        yield flags.OVERFLOW, [f.high, f.high], [two, draw.code(-2)]
        yield flags.PARTIAL_SUM, [f.high, one, minus_one], [one] * 3
        yield flags.PARTIAL_SUM, [f.high, minus_one, one], [one] * 3
        yield flags.PARTIAL_SUM, [minus_one, one, f.high], [one] * 3
        yield flags.PARTIAL_SUM, [minus_one, 0, f.high, one], [one] * 4
    if isinstance(f, FixedFormat):
        half = one // 2
        yield flags.TRUNCATION, [1] * 4, [half] * 4
        yield flags.TRUNCATION, [3, 5, 7], [one - 1] * 3
        yield flags.TRUNCATION, [~3, 3, ~3], [half, ~half, half]
        yield flags.NEGATIVE_ZERO, [NEGATIVE_ZERO], [one]
        yield flags.NEGATIVE_ZERO, [~1, 1], [1, ~1]
        yield flags.NEGATIVE_ZERO, [~one, one], [one, one]


@edges("tensor.matmul")
def _hard_products(draw: Draw) -> Iterator[Edge]:
    """Edges in which both operands are matrices."""
    high, one, two = draw.dtype.high, draw.code(1), draw.code(2)
    for reason, row, column in hard_sums(draw):
        yield reason, (draw.of_codes(row, (1, len(row))), draw.of_codes(column, (len(column), 1)))
    for rows, depth, columns in ((2, 2, 2), (2, 3, 2), (3, 2, 1), (3, 3, 1)):
        yield flags.LAYOUT, (draw.counting(rows, depth), draw.counting(depth, columns))
    # One element overflows in a sum and another in a product, so the panic shows which is computed first.
    yield flags.CHECK_ORDER, (draw.of_codes([high, 1], (1, 2)), draw.of_codes([one, two, one, 0], (2, 2)))
    operand = draw.of_codes([0, high, 1, high, 0, 0], (2, 3))
    yield flags.CHECK_ORDER, (operand, draw.of_codes([two, one, one], (3, 1)))
    yield flags.CHECK_ORDER, (operand, draw.of_codes([two, 0, 0, one, 0, one], (3, 2)))
    yield flags.CHECK_ORDER, (draw.of_codes([high, one], (1, 2)), draw.of_codes([two], (1, 1)))
    for left, right in (((2, 3), (2, 1)), ((2, 2), (3, 1)), ((2, 2), (3, 2))):
        yield flags.BAD_SHAPE, (draw.counting(*left), draw.counting(*right))
    for left, right in (((2, 0), (0, 1)), ((0, 2), (2, 1)), ((2, 2), (2, 0))):
        yield flags.EMPTY, (draw.counting(*left), draw.counting(*right))


@edges("tensor.matmul")
def _odd_ranks(draw: Draw) -> Iterator[Edge]:
    for left, right in (((2,), (3,)), ((2, 2, 2), (2, 2, 2)), ((2, 2, 2), (2, 2)), ((2, 2), (2, 2, 2)), ((3,), (2, 2))):
        yield flags.BAD_SHAPE, (draw.counting(*left), draw.counting(*right))
    yield flags.EMPTY, (draw.counting(), draw.counting(2))
    yield flags.EMPTY, (draw.counting(2, 2, 2), draw.counting())
    yield flags.EMPTY, (draw.counting(0), draw.counting(0))
    yield flags.LAYOUT, (draw.counting(2), draw.counting(2, 2))
    yield flags.LAYOUT, (draw.counting(2, 2), draw.counting(2))
    yield flags.CHECK_ORDER, (draw.of_codes([draw.dtype.high] * 2), draw.of_codes([draw.code(2)] * 3))


@edges("nn.gemm")
def _gemm_edges(draw: Draw) -> Iterator[Edge]:
    def case(a: Tensor, b: Tensor, c: Tensor | None = None, alpha: Any = None, beta: Any = None) -> Arguments:
        return a, b, c, alpha, beta, False, False

    def single(code: int) -> Tensor:
        return draw.of_codes([code], (1, 1))

    f, square, two = draw.dtype, draw.counting(2, 2), draw.number(2)
    one, large = single(draw.code(1)), single(f.high)
    for reason, (a, b) in (*_hard_products(draw), *_odd_ranks(draw)):
        yield reason, case(a, b)
    for transposes in ((True, False), (False, True), (True, True)):
        yield flags.LAYOUT, (square, square, square, None, None, *transposes)
    yield flags.LAYOUT, (draw.counting(2), square, None, None, None, True, False)
    yield flags.CHECK_ORDER, (draw.counting(2, 2, 2), draw.counting(2, 2, 2), None, None, None, False, True)
    for shape in ((2,), (2, 1), (1,), (), (2, 2, 2)):
        yield flags.BROADCAST, case(square, square, draw.counting(*shape))
    yield flags.BAD_SHAPE, case(square, square, draw.counting(3))
    yield flags.EMPTY, case(one, one, draw.counting(1, 0))
    yield flags.OVERFLOW, case(large, one, one)
    yield flags.OVERFLOW, case(large, one, alpha=two)
    yield flags.OVERFLOW, case(one, one, large, beta=two)
    yield flags.CHECK_ORDER, case(square, square, draw.of_codes([f.high] * 3), beta=two)
    if isinstance(f, FixedFormat):
        half = draw.number(1, 2)
        yield flags.TRUNCATION, case(draw.of_codes([1, 1], (1, 2)), draw.of_codes([f.one] * 2, (2, 1)), alpha=half)
        yield flags.TRUNCATION, case(single(1), one, single(1), half, half)
        yield flags.OVERFLOW, case(large, single(draw.code(2)), alpha=half)
        yield flags.NEGATIVE_ZERO, case(single(0), one, alpha=draw.number(-1))
        yield flags.NEGATIVE_ZERO, case(single(~1), one, single(NEGATIVE_ZERO), half)


@edges("nn.linear")
def _linear_edges(draw: Draw) -> Iterator[Edge]:
    f, vector, square, cube = draw.dtype, draw.counting(2), draw.counting(2, 2), draw.counting(2, 2, 2)
    for reason, (weights, column) in _hard_products(draw):
        if column.shape[1] == 1:
            yield reason, (wrap(column.codes.ravel(), f), weights, draw.of_codes([0] * len(weights)))
    for arguments in ((square, square, vector), (vector, cube, vector), (vector, square, square)):
        yield flags.BAD_SHAPE, arguments
    yield flags.BAD_SHAPE, (vector, square, draw.counting(3))
    yield flags.CHECK_ORDER, (square, vector, square)
    yield flags.CHECK_ORDER, (vector, vector, square)
    yield flags.CHECK_ORDER, (draw.of_codes([f.high] * 2), square, square)
    yield flags.CHECK_ORDER, (draw.of_codes([f.high] * 2), square, draw.counting(3))
    yield flags.EMPTY, (vector, draw.counting(1, 2), draw.counting(0))
    yield flags.BROADCAST, (vector, square, draw.counting(1))
    yield flags.BROADCAST, (vector, draw.counting(1, 2), vector)
    yield flags.OVERFLOW, (vector, square, draw.of_codes([0, f.high]))
    if f.low < 0:
        ones = draw.of_codes([draw.code(1)] * 2, (1, 2))
        yield flags.PARTIAL_SUM, (draw.of_codes([f.high, 1]), ones, draw.of_codes([f.low]))
    if isinstance(f, FixedFormat):
        yield flags.NEGATIVE_ZERO, (draw.of_codes([~1]), draw.of_codes([1], (1, 1)), draw.of_codes([NEGATIVE_ZERO]))
