"""Inputs for the arithmetic and conversions among the `fp.*` operators. The edges aim at a port's likely faults."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, cast

from fixedpoint import CairoPanic, functions
from fixedpoint.formats import FELT, INFINITY, NEGATIVE_ZERO, PRIME, FixedFormat, magnitude
from ops.registry import OPERATORS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, boundary_codes, edges, random_inputs
from vectors.support.bisection import last_where

_ARITHMETIC = ("fp.add", "fp.sub", "fp.mul", "fp.div", "fp.rem")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_CLASSIFIERS = ("is_nan", "is_inf", "is_pos_inf", "is_neg_inf")
_CONVERSIONS = ("into_felt252", "into_i32", "try_into_i8", *(f"try_into_u{bits}" for bits in (8, 16, 32, 64, 128)))


def fp_names(*names: str) -> list[str]:
    return [f"fp.{name}" for name in names]


def fixed_format(draw: Draw) -> FixedFormat:
    return cast(FixedFormat, draw.dtype)


def cases(f: FixedFormat, reason: str, rows: Iterable[tuple[int, ...]]) -> Iterator[Edge]:
    """Those rows of codes that the format can hold."""
    for row in rows:
        if all(f.low <= code <= f.high for code in row):
            yield flags.NEGATIVE_ZERO if NEGATIVE_ZERO in row else reason, [f.element(code) for code in row]


def singles(f: FixedFormat, reason: str, codes: Iterable[int]) -> Iterator[Edge]:
    return cases(f, reason, zip(codes))


def around(*sizes: int) -> list[int]:
    return [size + step for size in sizes for step in (-1, 0, 1)]


def signed(*sizes: int) -> list[int]:
    return [code for size in sizes for code in (size, ~size)]


def _succeeds(algorithm: Callable[..., Any], *arguments: Any) -> bool:
    try:
        algorithm(*arguments)
    except CairoPanic:
        return False
    return True


def panic_border(algorithm: Callable[[int], Any], inside: int, outside: int) -> list[int]:
    """The last code that succeeds on the way to `outside`, and the next; or nothing if there is no such change."""
    if not _succeeds(algorithm, inside) or _succeeds(algorithm, outside):
        return []
    last = last_where(partial(_succeeds, algorithm), inside, outside)
    return [last, last + (1 if outside > inside else -1)]


# Arithmetic


def _operand(draw: Draw) -> int:
    return draw.any_code() if draw.chance(40) else draw.codes(1, -16, 16)[0]


@random_inputs(*_ARITHMETIC)
def _pair(draw: Draw) -> Arguments:
    return [draw.dtype.element(_operand(draw)) for _ in range(2)]


@edges(*_ARITHMETIC, *fp_names(*_COMPARISONS))
def zeros_and_signs(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield from cases(f, flags.BOUNDARY, product(signed(0, 1), repeat=2))
    yield from cases(f, flags.BOUNDARY, product(signed(f.high), repeat=2))
    for a, b in product(signed(f.one), signed(f.one + 1)):
        yield from cases(f, flags.BOUNDARY, [(a, b), (b, a)])


@edges(*fp_names("mul", "div", "rem"))
def _inexact(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    # Results below, at and above a half of the last unit, and results that vanish.
    pairs = [(3, f.one // 2), (1, f.one // 2), (5, f.one // 4), (1, f.one - 1), (3, 2 * f.one), (1, 2 * f.one)]
    for a, b in (*pairs, (f.one, 3 * f.one), (2 * f.one, 3 * f.one), (7 * f.one // 3, 2 * f.one // 3)):
        yield from cases(f, flags.TRUNCATION, product(signed(a), signed(b)))


@edges(*fp_names("div", "rem"))
def _by_zero(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return cases(f, flags.ZERO_DIVISOR, [(f.one, 0), (f.low, 0), (f.one, NEGATIVE_ZERO)])


@edges(*_ARITHMETIC)
def _overflows(draw: Draw) -> Iterator[Edge]:
    """For several second operands, the first operands on both sides of the overflow."""
    f = fixed_format(draw)
    operation = getattr(f, draw.op.removeprefix("fp."))
    for b in signed(1, f.one // 2, 2 * f.one, f.high // 3):
        for end in (f.high, f.low):
            border = panic_border(partial(lambda b, a: operation(a, b), b), 0, end)
            yield from cases(f, flags.OVERFLOW, [(a, b) for a in border])
    yield from cases(f, flags.OVERFLOW, product(signed(f.high), signed(f.one)))


@random_inputs(*fp_names(*_COMPARISONS))
def near_pair(draw: Draw) -> Arguments:
    f, a = draw.dtype, _operand(draw)
    b = draw.choice([a, ~a, min(a + 1, f.high), max(a - 1, f.low), _operand(draw), _operand(draw)])
    return [f.element(a), f.element(b)]


@random_inputs("fp.pow")
def _power(draw: Draw) -> Arguments:
    if draw.chance():
        return [draw.element(-3, 3), draw.number(draw.between(-5, 5))]
    return [draw.element(0, 8), draw.element(-2, 2)]


@edges("fp.pow")
def _power_edges(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    exponents = signed(0, f.one // 2, f.one, 2 * f.one)
    yield from cases(f, flags.BOUNDARY, product(signed(0, f.one, 3 * f.one // 2), exponents))
    yield from cases(f, flags.TRUNCATION, product(signed(8 * f.one // 7), signed(*(n * f.one for n in (3, 7, 13)))))
    yield from cases(f, flags.BOUNDARY, [(3 * f.one, b) for b in around(2 * f.one)])
    yield from cases(f, flags.BOUNDARY, product([f.one, ~f.one, f.one - 1], [f.floor(f.high)]))
    for b in (2 * f.one, 3 * f.one // 2):
        border = panic_border(partial(lambda b, a: functions.pow_(f, a, b), b), f.one, f.high)
        yield from cases(f, flags.OVERFLOW, [(a, b) for a in border])


# Construction and conversion


@random_inputs("fp.new", "fp.new_unscaled")
def _magnitude_and_sign(draw: Draw) -> Arguments:
    f = fixed_format(draw)
    return [magnitude(draw.any_code()) >> (f.fraction_bits if draw.chance(80) else 0), draw.chance()]


@edges("fp.new", "fp.new_unscaled")
def _magnitude_edges(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield flags.NEGATIVE_ZERO, [0, True]
    for size, sign in product((0, 1, f.high // f.one, f.high // f.one + 1, f.high), (False, True)):
        yield flags.BOUNDARY, [size, sign]


@random_inputs("fp.from_felt", "fp.from_unscaled_felt")
def _felt(draw: Draw) -> Arguments:
    size, negative = _magnitude_and_sign(draw)
    return [-size if negative else size]


@edges("fp.from_felt", "fp.from_unscaled_felt")
def _felt_edges(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    reciprocal = pow(f.one, -1, PRIME)  # Scaled modulo P, this huge felt is 1.
    huge = (FELT.high, min(reciprocal, PRIME - reciprocal))
    for size, side in product((0, 1, f.high // f.one, f.high // f.one + 1, f.high, f.high + 1, *huge), (1, -1)):
        yield flags.BOUNDARY, [side * size]


@random_inputs(*fp_names("neg", "narrow", *_CLASSIFIERS, *_CONVERSIONS))
def any_number(draw: Draw) -> Arguments:
    return [draw.dtype.element(draw.any_code())]


@edges(*fp_names("neg", "narrow", *_CLASSIFIERS, *_CONVERSIONS))
def boundaries(draw: Draw) -> Iterator[Edge]:
    return singles(fixed_format(draw), flags.BOUNDARY, boundary_codes(draw.dtype))


@edges(*fp_names("narrow", *_CLASSIFIERS))
def _infinities(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, flags.BOUNDARY, signed(*around(INFINITY), f.nominal_max))


@edges(*fp_names(*_CONVERSIONS))
def _integer_limits(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    limits = [f.one << bits for bits in (0, 7, 8, 16, 31, 32)]
    return singles(f, flags.BOUNDARY, signed(*limits, *(limit - 1 for limit in limits)))


def source_format(draw: Draw) -> Any:
    """The type that a conversion takes."""
    kind: Any = OPERATORS[draw.op].signature.parameters[0].kind
    return kind.resolve(draw.dtype)


@random_inputs("fp.widen")
def _narrow_number(draw: Draw) -> Arguments:
    narrow = source_format(draw)
    return [narrow.element(draw.any_code(narrow))]


@edges("fp.widen")
def _narrow_boundaries(draw: Draw) -> Iterator[Edge]:
    narrow = source_format(draw)
    return singles(narrow, flags.BOUNDARY, boundary_codes(narrow))
