"""Inputs for elementwise functions, comparisons and arithmetic, and for `concat`."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from math import prod
from typing import cast

from fixedpoint import CairoPanic, functions
from fixedpoint.formats import BOOL, INFINITY, NEGATIVE_ZERO, FixedFormat, Format, NumberFormat
from ops import Tensor
from ops.core.tensor import Shape
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

TOLERANCE = flag("Tolerance", "The difference is at or just past what Orion's == allows.")


def _named(names: str) -> list[str]:
    return [f"tensor.{name}" for name in names.split()]


TABULATED = _named("sin cos atan asin acos")
EXPONENTIAL = _named("exp sinh cosh tanh")
UNARY = [*TABULATED, *EXPONENTIAL, *_named("abs neg sign ceil round sqrt log erf asinh acosh is_nan")]
WHOLE_TENSOR = _named("min_in_tensor max_in_tensor")
PAIRWISE = _named("equal greater greater_equal less less_equal or xor bitwise_and bitwise_or bitwise_xor")
LISTS = _named("min max")
_DOMAINS = {
    **dict.fromkeys([*EXPONENTIAL, "tensor.erf"], (-4, 4)),
    **dict.fromkeys(_named("sqrt log"), (0, 100)),
    **dict.fromkeys(_named("asin acos"), (-1, 1)),
    "tensor.acosh": (1, 20),
}

SHAPE_PAIRS: list[tuple[str, Shape, Shape]] = [
    (flags.BROADCAST, (2, 1), (1, 3)),
    (flags.BROADCAST, (2, 3), (3,)),
    (flags.BROADCAST, (2, 3), (1,)),
    (flags.BROADCAST, (1,), (2, 3)),
    (flags.BROADCAST, (2,), ()),
    (flags.BAD_SHAPE, (2,), (3,)),
    (flags.EMPTY, (), ()),
    (flags.EMPTY, (0,), (0,)),
    (flags.EMPTY, (0,), (1,)),
]


def _stretchable(draw: Draw, shape: Shape) -> Shape:
    return shape if draw.chance(60) else tuple([1 if draw.chance() else length for length in shape])


def _alike(draw: Draw, shape: Shape, dtype: Format | None = None) -> Tensor:
    """A tensor from few values half the time, so that zeros and equal elements are common."""
    if draw.chance():
        return draw.tensor(shape, dtype=dtype)
    return draw.picks(boundary_codes(dtype or draw.dtype)[:5], shape, dtype)


@random_inputs(*_DOMAINS)
def _within_domain(draw: Draw) -> Arguments:
    return (draw.tensor(None, *_DOMAINS[draw.op]),)


@random_inputs("tensor.is_nan")
def with_negative_zeros(draw: Draw) -> Arguments:
    return (_alike(draw, draw.shape()),)


@edges(*UNARY, *WHOLE_TENSOR)
def unary_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    for code in (*boundary_codes(f), *cast(NumberFormat, f).nominal_range, draw.code(2), draw.code(-2)):
        yield flags.of_boundaries(f, code), (draw.of_codes([code]),)
    for shape in ((), (0,), (2, 0)):
        yield flags.EMPTY, (draw.tensor(shape, 1, 1),)


@edges(*_named("ceil round"))
def halves(draw: Draw) -> Iterator[Edge]:
    for odd in (-5, -3, -1, 1, 3, 5):
        half = draw.code(odd, 2)
        near = [code for code in (half - 1, half, half + 1) if code >= draw.dtype.low]
        yield flags.TRUNCATION, (draw.of_codes(near),)


@edges(*EXPONENTIAL, *_named("asinh acosh"))
def large_arguments(draw: Draw) -> Iterator[Edge]:
    for whole, sign in product((6, 7, 11, 12, 22, 23, 28, 29, 33, 34, 44, 45, 255, 256, 1 << 17), (1, -1)):
        yield flags.OVERFLOW, (draw.of_codes([draw.code(sign * whole)]),)


@edges(*TABULATED)
def _misplaced(draw: Draw) -> Iterator[Edge]:
    """The first of some values from 0 to 1 on which the function panics."""
    algorithm = getattr(functions, draw.op.removeprefix("tensor."))
    for step in range(1, 400):
        try:
            algorithm(draw.dtype, code := draw.code(step, 400))
        except CairoPanic:
            yield flags.MISPLACED, (draw.of_codes([code]),)
            return


@random_inputs("tensor.is_inf")
def with_infinities(draw: Draw) -> Arguments:
    x = draw.picks(_near_infinity(draw.dtype), draw.shape())
    return x, *draw.choice([(None, None), (0, 1), (1, 0), (1, 1), (None, 0), (0, None), (2, 255)])


def _near_infinity(f: Format) -> list[int]:
    fixed = [INFINITY, ~INFINITY, INFINITY - 1] if isinstance(f, FixedFormat) else []
    return [*boundary_codes(f), *fixed]


@edges("tensor.is_inf")
def infinity_edges(draw: Draw) -> Iterator[Edge]:
    for switches in product((0, 1), repeat=2):
        yield flags.BOUNDARY, (draw.of_codes(_near_infinity(draw.dtype)), *switches)
        yield flags.EMPTY, (draw.tensor((0,)), *switches)


@random_inputs("tensor.clip")
def between_bounds(draw: Draw) -> Arguments:
    return draw.tensor(), draw.optional(draw.element(-6, 1)), draw.optional(draw.element(1, 6))


def _each_option_alone(x: Tensor) -> Iterator[Edge]:
    """Each boundary as the first of two options, and as the second."""
    f = x.dtype
    for code in boundary_codes(f):
        yield flags.of_boundaries(f, code), (x, f.element(code), None)
        yield flags.of_boundaries(f, code), (x, None, f.element(code))


@edges("tensor.clip")
def clip_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.of_codes(boundary_codes(draw.dtype))
    yield flags.BOUNDARY, (x, None, None)
    yield from _each_option_alone(x)
    yield flags.CROSSED, (x, draw.number(1), draw.number(0))


@edges("tensor.binarizer")
def threshold_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    for code in boundary_codes(f):
        yield flags.of_boundaries(f, code), (draw.of_codes(boundary_codes(f)), f.element(code))


@edges("tensor.shrink")
def shrink_edges(draw: Draw) -> Iterator[Edge]:
    return _each_option_alone(draw.of_codes([*boundary_codes(draw.dtype), draw.code(1, 2), draw.code(-1, 2)]))


@random_inputs(*PAIRWISE)
def pair(draw: Draw, dtype: Format | None = None) -> Arguments:
    shape = draw.shape()
    return _alike(draw, shape, dtype), _alike(draw, _stretchable(draw, shape), dtype)


@edges(*PAIRWISE)
def pair_edges(draw: Draw, dtype: Format | None = None) -> Iterator[Edge]:
    codes = boundary_codes(dtype or draw.dtype)
    yield flags.BOUNDARY, (draw.of_codes(codes, (len(codes), 1), dtype), draw.of_codes(codes, (1, len(codes)), dtype))
    for reason, *shapes in SHAPE_PAIRS:
        yield reason, [draw.tensor(shape, 1, 2, dtype) for shape in shapes]


random_inputs("tensor.and")(partial(pair, dtype=BOOL))
edges("tensor.and")(partial(pair_edges, dtype=BOOL))


@edges("tensor.and")
def short_circuit(draw: Draw) -> Iterator[Edge]:
    yield flags.BROADCAST, (Tensor((1, 2), [True, False], BOOL), Tensor((1,), [True], BOOL))


@random_inputs(*LISTS)
def several(draw: Draw) -> Arguments:
    shape = draw.shape()
    return ([draw.tensor(shape), *(draw.tensor(_stretchable(draw, shape)) for _ in range(draw.below(3)))],)


@edges(*LISTS)
def list_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.EMPTY, ([],)
    for reason, tensors in pair_edges(draw):
        yield reason, (list(tensors),)


@random_inputs("tensor.where")
def condition_and_pair(draw: Draw) -> Arguments:
    condition, x = pair(draw)
    return condition, x, draw.tensor(_stretchable(draw, condition.shape))


@edges("tensor.where")
def where_edges(draw: Draw) -> Iterator[Edge]:
    for reason, (first, second) in pair_edges(draw):
        yield reason, (first, second, first)
        yield reason, (second, first, first)
        yield reason, (first, first, second)
    for shapes in permutations([(2,), (0,), (1,)]):
        yield flags.EMPTY, [draw.tensor(shape) for shape in shapes]
    yield flags.EMPTY, [draw.tensor(shape) for shape in ((1,), (0,), (1,))]


@random_inputs("tensor.pow")
def base_and_exponent(draw: Draw) -> Arguments:
    shape = draw.shape()
    exponents = _stretchable(draw, shape)
    if draw.chance():
        return draw.tensor(shape, 1, 4), draw.tensor(exponents, -3, 3)
    wholes = [draw.between(-1, 4) for _ in range(prod(exponents))]
    return draw.tensor(shape, -4, 4), draw.of_ratios(wholes, 1, exponents)


@edges("tensor.pow")
def power_edges(draw: Draw) -> Iterator[Edge]:
    exponents = [0, NEGATIVE_ZERO, draw.code(-1), draw.code(2), draw.code(1, 2), draw.code(129, 2)]
    for base, exponent in product([*boundary_codes(draw.dtype), draw.code(2)], exponents):
        yield flags.of_boundaries(draw.dtype, base, exponent), (draw.of_codes([base]), draw.of_codes([exponent]))
    for reason, *shapes in SHAPE_PAIRS:
        yield reason, [draw.tensor(shape, 1, 2) for shape in shapes]


@random_inputs("tensor.eq")
def nearly_equal(draw: Draw) -> Arguments:
    lhs = draw.tensor()
    codes = lhs.codes.ravel().tolist()
    if codes and draw.chance(70):
        index = draw.below(len(codes))
        nudged = codes[index] * draw.between(985, 1015) // 1000
        codes[index] = nudged if isinstance(draw.dtype, FixedFormat) else draw.codes(1)[0]
    return lhs, draw.of_codes(codes, lhs.shape)


@edges("tensor.eq")
def equality_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    for left, right in product(boundary_codes(f), repeat=2):
        yield flags.of_boundaries(f, left, right), (draw.of_codes([left]), draw.of_codes([right]))
    if isinstance(f, FixedFormat) and f.tolerance:
        for left, past in product((0, draw.code(1)), (0, 1)):
            yield TOLERANCE, (draw.of_codes([left]), draw.of_codes([left + f.tolerance + past]))
    for shapes in (((2,), (3,)), ((2,), (2, 2)), ((2, 2), (2,)), ((2,), (2, 0))):
        yield flags.BAD_SHAPE, [draw.tensor(shape, 1, 1) for shape in shapes]


# Arithmetic and concat

_ARITHMETIC = ("tensor.add", "tensor.sub", "tensor.mul", "tensor.div")

BROADCAST_EDGES: list[tuple[str, Shape, Shape]] = [
    (flags.BROADCAST, (2, 1), (1, 3)),
    (flags.BROADCAST, (2, 3), (3,)),
    (flags.BROADCAST, (2,), (2, 1, 2)),
    (flags.BROADCAST, (2, 3), (1,)),
    (flags.BROADCAST, (2, 2, 3), (2, 1)),
    (flags.BROADCAST, (2, 2), ()),
    (flags.BAD_SHAPE, (2, 3), (2,)),
    (flags.EMPTY, (), ()),
    (flags.EMPTY, (0, 2), (0, 2)),
    (flags.EMPTY, (0, 2), (1, 2)),
]

JOIN_EDGES: list[tuple[str, list[Shape], int]] = [
    (flags.EMPTY, [], 0),
    (flags.BAD_SHAPE, [(2,)], 0),
    (flags.BAD_SHAPE, [(1, 2), (2,)], 0),
    (flags.BAD_SHAPE, [(1, 2), (1, 3)], 0),
    (flags.BAD_SHAPE, [(1, 2), (1, 2), (2, 1)], 0),
    (flags.BAD_AXIS, [(1, 2), (1, 2)], 2),
    (flags.EMPTY, [(), ()], 0),
    (flags.EMPTY, [(2, 0), (2, 1)], 1),
    (flags.EMPTY, [(0, 1), (0, 2)], 1),
    (flags.CHECK_ORDER, [(2,)], 1),
    (flags.CHECK_ORDER, [(2,), (1, 2)], 1),
    (flags.CHECK_ORDER, [(1, 2), (1, 3), (2,)], 0),
    (flags.CHECK_ORDER, [(1, 2), (2,), (1, 3)], 0),
]


def broadcastable(draw: Draw, shape: Shape) -> Shape:
    """Mostly the shape itself, and otherwise one that Orion stretches to it."""
    if draw.chance(60):
        return shape
    return shape[draw.below(len(shape) or 1) :] if draw.chance() else tuple(draw.choice((1, size)) for size in shape)


def join_shapes(draw: Draw) -> tuple[list[Shape], int]:
    first = draw.shape()
    axis = draw.below(len(first))
    others = [
        (*first[:axis], draw.between(1, first[axis] + 1), *first[axis + 1 :]) for _ in range(draw.choice((1, 1, 2)))
    ]
    return [first, *others], axis


@random_inputs("tensor.add", "tensor.sub", "tensor.mul")
def _operands(draw: Draw) -> Arguments:
    shape = draw.shape()
    least = 8 if draw.op == "tensor.sub" and draw.dtype.low == 0 else -8  # An unsigned difference should fit.
    return draw.tensor(shape, least, least + 16), draw.tensor(broadcastable(draw, shape))


@random_inputs("tensor.div")
def _divisors(draw: Draw) -> Arguments:
    shape, (low, high) = draw.shape(), (-4, -1) if draw.dtype.low < 0 and draw.chance() else (1, 4)
    return draw.tensor(shape, -30, 30), draw.tensor(broadcastable(draw, shape), low, high)


@edges(*_ARITHMETIC)
def _arithmetic_edges(draw: Draw) -> Iterator[Edge]:
    f, row = draw.dtype, draw.of_codes
    for reason, first, second in BROADCAST_EDGES:
        yield reason, (draw.tensor(first, 4, 8), draw.tensor(second, 1, 4))
    for extreme in (f.high, f.low):
        for other in boundary_codes(f):
            yield flags.BOUNDARY, (row([extreme]), row([other]))
    yield flags.ZERO_DIVISOR, (row([1, 0]), row([1, 0]))
    yield flags.CHECK_ORDER, (row([f.high, 1]), row([2, 0]))
    yield flags.CHECK_ORDER, (row([f.high, 1], (1, 2)), row([draw.code(2)]))
    if isinstance(f, FixedFormat):
        small = [0, NEGATIVE_ZERO, 1, ~1]
        yield flags.NEGATIVE_ZERO, (row(small, (4, 1)), row([*small, f.one * 2, ~(f.one * 2)], (1, 6)))
        yield flags.NEGATIVE_ZERO, (row(small, (4, 1)), row([f.one * 2, ~(f.one * 2)], (1, 2)))
        yield flags.TRUNCATION, (row([5, ~5, 7, ~7], (4, 1)), row([f.one * 3 // 4, f.one * 3], (1, 2)))


@random_inputs("tensor.concat")
def _concat(draw: Draw) -> Arguments:
    shapes, axis = join_shapes(draw)
    return [draw.tensor(shape) for shape in shapes], axis


@edges("tensor.concat")
def _concat_edges(draw: Draw) -> Iterator[Edge]:
    for reason, shapes, axis in JOIN_EDGES:
        yield reason, ([draw.tensor(shape) for shape in shapes], axis)
    yield flags.BOUNDARY, ([draw.of_codes(boundary_codes(draw.dtype)), draw.tensor((1,))], 0)
