"""Inputs for what only cubit has: vectors, noise, random numbers, and conversions from integers."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from math import isqrt
from typing import Any

from fixedpoint.formats import FELT, NEGATIVE_ZERO, FixedFormat, Format, as_fixed_format, magnitude
from ops.cubit import simplex3
from ops.cubit.vecs import VECTORS, VecKind
from ops.registry import OPERATORS
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags, numbers
from vectors.generating.recipes.numbers import around, panic_border, signed
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

EMPTY_RANGE = flag("EmptyRange", "The upper bound is not above the lower one.")
SUM_ORDER = flag("SumOrder", "The total fits, and a partial sum may not, so the order of the terms shows.")


def _vector(f: Format, *codes: int) -> Any:
    return VECTORS[len(codes)](*map(f.element, codes))


# Vectors

_VECTOR_OPERATORS = [name for name in OPERATORS if name.startswith(("vec2.", "vec3.", "vec4."))]


def _sizes(op: str) -> list[int]:
    """The length of each parameter's vector, or 0 for a parameter that is one number."""
    return [len(p.kind.items) if isinstance(p.kind, VecKind) else 0 for p in OPERATORS[op].signature.parameters]


@random_inputs(*_VECTOR_OPERATORS)
def _random_vectors(draw: Draw) -> Arguments:
    f, is_wild = draw.dtype, draw.chance(25)

    def code() -> int:
        return draw.any_code() if is_wild else draw.codes(1, -16, 16)[0]

    return [_vector(f, *(code() for _ in range(size))) if size else f.element(code()) for size in _sizes(draw.op)]


@edges(*_VECTOR_OPERATORS)
def _vector_edges(draw: Draw) -> Iterator[Edge]:
    f, op, sizes = as_fixed_format(draw.dtype), draw.op, _sizes(draw.op)
    width, one = max(*sizes, 1), f.one

    def edge(reason: str, *rows: list[int]) -> Edge:
        """A parameter that is one number takes the first code of its row."""
        pairs = zip(sizes, rows, strict=False)
        return reason, [_vector(f, *row[:size]) if size else f.element(row[0]) for size, row in pairs]

    def at(place: int, code: int, rest: int = one) -> list[int]:
        return [code if index == place else rest for index in range(width)]

    for a, b in product(signed(0), (*signed(0), one)):
        yield edge(flags.NEGATIVE_ZERO if NEGATIVE_ZERO in (a, b) else flags.BOUNDARY, [a] * width, [b] * width)
    yield edge(flags.TRUNCATION, [~1, 3, ~(one + 1), 7 * one // 3], [one // 2, ~(one // 2), 3 * one, ~(2 * one // 3)])
    for place in range(width):
        for a, b in ((f.high, 2 * one), (f.low, one // 2), (f.high, ~one)):
            yield edge(flags.OVERFLOW, at(place, a), [b] * width)
        if op.partition(".")[2].startswith(("div", "rem")):
            yield edge(flags.ZERO_DIVISOR, [one] * width, at(place, 0))
            yield edge(flags.CHECK_ORDER, [f.high] * width, at(place, 0, rest=1))
        if op.endswith(("dot", "cross")):
            yield edge(SUM_ORDER, at(place, f.low, rest=f.high // 3 * 2), [one] * width)
    if op.endswith(("dot", "norm")):
        for code in (*around(isqrt(f.high * one // width)), isqrt(f.high * one) + 1):
            yield edge(flags.OVERFLOW, [code] * width, [code] * width)
    if op.endswith("floor"):
        for code in around(f.floor(f.high)):
            yield edge(flags.OVERFLOW, [~code] * width)


# Noise


@random_inputs("simplex3.noise")
def _point(draw: Draw) -> Arguments:
    if draw.chance(10):
        return [_vector(draw.dtype, *(draw.any_code() for _ in range(3)))]
    reach = draw.choice([1, 8, 600, 100_000])
    return [_vector(draw.dtype, *draw.codes(3, -reach, reach))]


@edges("simplex3.noise")
def _point_edges(draw: Draw) -> Iterator[Edge]:
    f = as_fixed_format(draw.dtype)
    one = f.one
    yield flags.NEGATIVE_ZERO, [_vector(f, *[NEGATIVE_ZERO] * 3)]
    # Corners of cells, the ties that choose a simplex, and the period of the hash.
    for code in (0, 1, ~1, one // 2, one, ~one, 289 * one // 2, ~(289 * one // 2)):
        yield flags.BOUNDARY, [_vector(f, code, code, code)]
    for codes in (*permutations((one // 8, one // 4, one // 3)), *dict.fromkeys(permutations((1, one // 4, one // 4)))):
        yield flags.BOUNDARY, [_vector(f, *codes)]

    def on_line(direction: tuple[int, ...], size: int) -> Any:
        return _vector(f, *(f.code_of_raw(step * size) for step in direction))

    for line in ((1, 0, 0), (0, 0, -1), (1, 1, 1), (1, -1, 0)):
        border = panic_border(partial(lambda line, size: simplex3.noise(on_line(line, size)), line), 0, f.high)
        for size in (*border, f.high):
            yield flags.OVERFLOW, [on_line(line, size)]


@random_inputs("simplex3.noise_octaves")
def _octaves(draw: Draw) -> Arguments:
    return [*_point(draw), draw.between(1, 5), draw.element(0, 1) if draw.chance(80) else draw.element(-3, 3)]


@edges("simplex3.noise_octaves")
def _octave_edges(draw: Draw) -> Iterator[Edge]:
    f = as_fixed_format(draw.dtype)
    point, origin, one = _vector(f, f.one // 3, ~(5 * f.one // 4), 7 * f.one), _vector(f, 0, 0, 0), f.one
    for octaves, persistence in ((0, one), (2, 0), (2, NEGATIVE_ZERO), (2, ~one)):
        yield flags.ZERO_DIVISOR, [point, octaves, f.element(persistence)]
    for octaves, persistence in ((1, 0), (1, f.high), (3, one), (3, ~one), (8, one // 2)):
        yield flags.BOUNDARY, [point, octaves, f.element(persistence)]
    # The point is divided by a tiny scale; the last scale is computed though it is not used; the weights add up.
    for persistence in (1, *around(isqrt(f.high * one)), f.high):
        yield flags.OVERFLOW, [point, 2, f.element(persistence)]
    for octaves in (f.fraction_bits // 8 + 1, f.fraction_bits // 8 + 2):
        yield flags.TRUNCATION, [origin, octaves, f.element(one >> 8)]


# Random numbers


def _seed(draw: Draw) -> int:
    return draw.between(FELT.low, FELT.high) if draw.chance(85) else draw.between(-1000, 1000)


@random_inputs("rand.derive")
def _seed_and_entropy(draw: Draw) -> Arguments:
    return [_seed(draw), _seed(draw)]


@edges("rand.derive")
def _felt_edges(draw: Draw) -> Iterator[Edge]:
    # The hash splits a felt at 2^248.
    for felt in (0, 1, -1, 2**248 - 1, 2**248, FELT.high, FELT.low):
        yield from ((flags.BOUNDARY, pair) for pair in ([felt, 0], [1, felt], [felt, felt]))


def _seed_edges(f: FixedFormat) -> list[int]:
    """The seeds near both ends of the field that give the least and the greatest fraction."""
    return [0, 1, f.one - 1, f.one, -1, -2, FELT.high, FELT.low]


@random_inputs("rand.fixed_between", "rand.fixed_normal_between")
def _fixed_range(draw: Draw) -> Arguments:
    codes = [draw.any_code(), draw.any_code()] if draw.chance(25) else draw.codes(2, -100, 100)
    return [_seed(draw), *map(draw.dtype.element, sorted(codes))]


@edges("rand.fixed_between", "rand.fixed_normal_between")
def _fixed_range_edges(draw: Draw) -> Iterator[Edge]:
    f = as_fixed_format(draw.dtype)
    for seed in _seed_edges(f):
        yield flags.BOUNDARY, [seed, f.element(~f.one), f.element(3 * f.one)]
    for reason, ranges in {
        EMPTY_RANGE: [(0, 0), (f.one, f.one), (f.one, ~f.one), (0, NEGATIVE_ZERO), (f.high, f.low)],
        flags.NEGATIVE_ZERO: [(NEGATIVE_ZERO, 0), (~1, NEGATIVE_ZERO)],
        flags.OVERFLOW: [(0, f.high), (~1, f.high), (f.low, 0), *((n - 1, n) for n in around(f.high // 5 + 1))],
    }.items():
        for low, high in ranges:
            yield reason, [f.one - 1, f.element(low), f.element(high)]


@random_inputs("rand.int_between", "rand.int_normal_between")
def _integer_range(draw: Draw) -> Arguments:
    largest = draw.choice([10, 1000, as_fixed_format(draw.dtype).one // 8])
    low = draw.below(largest)
    return [_seed(draw), low, low + draw.between(2, largest)]


@edges("rand.int_between", "rand.int_normal_between")
def _integer_range_edges(draw: Draw) -> Iterator[Edge]:
    f = as_fixed_format(draw.dtype)
    limit = f.high // f.one + 1
    for seed in _seed_edges(f):
        yield flags.BOUNDARY, [seed, 1, 7]
    for reason, ranges in {
        EMPTY_RANGE: [(0, 0), (0, 1), (5, 5), (5, 6), (6, 5)],
        flags.OVERFLOW: [*((0, high) for high in around(limit)), (limit - 3, limit - 1), (0, f.high)],
        flags.CHECK_ORDER: [(limit, 0), (limit, 1)],
    }.items():
        for low, high in ranges:
            yield reason, [f.one - 1, low, high]


# Conversions

_FROM_INTEGERS = [name for name in OPERATORS if name.startswith(("fp.from_", "fp.try_from_")) and name[-1].isdigit()]


@random_inputs(*_FROM_INTEGERS)
def _random_integer(draw: Draw) -> Arguments:
    source, f = numbers.source_format(draw), as_fixed_format(draw.dtype)
    fitting = min(magnitude(draw.any_code()) >> f.fraction_bits, source.high)
    if draw.chance(25) or source.high < f.one:
        return [draw.any_code(source)]
    return [-fitting if source.low and draw.chance() else fitting]


@edges(*_FROM_INTEGERS)
def _integer_edges(draw: Draw) -> Iterator[Edge]:
    source = numbers.source_format(draw)
    limits = [side * size for bits in (32, 64, 128) for size in (2**bits - 1, 2**bits) for side in (1, -1)]
    for value in (*boundary_codes(source), *limits):
        if source.low <= value <= source.high:
            yield flags.BOUNDARY, [value]


@random_inputs("fp.unpack")
def _packed(draw: Draw) -> Arguments:
    return [draw.dtype.element(draw.any_code()).pack()]


@edges("fp.unpack")
def _packed_edges(draw: Draw) -> Iterator[Edge]:
    sign = draw.dtype.high + 1
    for felt in (0, *around(sign, 2 * sign), 3 * sign, 2**128 - 1, 2**128, -1, FELT.high):
        yield flags.BOUNDARY, [felt]


@numbers.number_edges("narrow")
def _lost_bits(f: FixedFormat) -> Iterator[Edge]:
    """Only cubit's narrowing drops bits of the fraction."""
    if f.fraction_bits == 64:
        yield from numbers.singles(f, flags.TRUNCATION, signed(1 << 31, 3 << 31, *around(1 << 96)))
