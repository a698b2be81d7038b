"""Inputs for the `fp.*` operators and their sweeps. The edges aim at a port's likely faults."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

from fixedpoint import CairoPanic, functions
from fixedpoint.formats import FELT, INFINITY, NEGATIVE_ZERO, PRIME, FixedFormat, as_fixed_format, magnitude, with_sign
from fixedpoint.formats.tables import Slots
from ops.registry import OPERATORS
from ops.sweeps import MAX_COUNT, SWEPT
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs
from vectors.generating.truths import TRUTHS
from vectors.support.bisection import last_where

TABLE_SLOT = flag("TableSlot", "The input is in one slot of a lookup table; together these cases read every slot.")
TABLE_JOINT = flag("TableJoint", "The input is where two slots of a lookup table meet, or where the table has a flaw.")
PANIC_BORDER = flag("PanicBorder", "One of two neighbouring inputs, of which just one panics.")

_FUNCTIONS = {f"fp.{name}": truth for name, truth in TRUTHS.items() if name != "pow"}
_ARITHMETIC = ("fp.add", "fp.sub", "fp.mul", "fp.div", "fp.rem")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "max", "min")
_CLASSIFIERS = ("is_nan", "is_inf", "is_pos_inf", "is_neg_inf")
_CONVERSIONS = ("into_felt252", "into_i32", "try_into_i8", *(f"try_into_u{bits}" for bits in (8, 16, 32, 64, 128)))
_OF_ANY_NUMBER = [f"fp.{name}" for name in ("neg", "narrow", "widen", "pack", *_CLASSIFIERS, *_CONVERSIONS)]


def number_edges(*names: str) -> Callable[[Callable[[FixedFormat], Iterator[Edge]]], None]:
    """As `edges`, for `fp.*` operators and a recipe that needs only the format."""

    def declare(recipe: Callable[[FixedFormat], Iterator[Edge]]) -> None:
        edges(*(f"fp.{name}" for name in names))(lambda draw: recipe(as_fixed_format(draw.dtype)))

    return declare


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


@number_edges("add", "sub", "mul", "div", "rem", *_COMPARISONS)
def _zeros_and_signs(f: FixedFormat) -> Iterator[Edge]:
    yield from cases(f, flags.BOUNDARY, product(signed(0, 1), repeat=2))
    yield from cases(f, flags.BOUNDARY, product(signed(f.high), repeat=2))
    for a, b in product(signed(f.one), signed(f.one + 1)):
        yield from cases(f, flags.BOUNDARY, [(a, b), (b, a)])


@number_edges("mul", "div", "rem")
def _inexact(f: FixedFormat) -> Iterator[Edge]:
    # Results below, at and above a half of the last unit, and results that vanish.
    pairs = [(3, f.one // 2), (1, f.one // 2), (5, f.one // 4), (1, f.one - 1), (3, 2 * f.one), (1, 2 * f.one)]
    for a, b in (*pairs, (f.one, 3 * f.one), (2 * f.one, 3 * f.one), (7 * f.one // 3, 2 * f.one // 3)):
        yield from cases(f, flags.TRUNCATION, product(signed(a), signed(b)))


@number_edges("div", "rem")
def _by_zero(f: FixedFormat) -> Iterator[Edge]:
    return cases(f, flags.ZERO_DIVISOR, [(f.one, 0), (f.low, 0), (f.one, NEGATIVE_ZERO)])


@edges(*_ARITHMETIC)
def _overflows(draw: Draw) -> Iterator[Edge]:
    """For several second operands, the first operands on both sides of the overflow."""
    f = as_fixed_format(draw.dtype)
    operation = getattr(f, draw.op.removeprefix("fp."))
    for b in signed(1, f.one // 2, 2 * f.one, f.high // 3):
        for end in (f.high, f.low):
            border = panic_border(partial(lambda b, a: operation(a, b), b), 0, end)
            yield from cases(f, flags.OVERFLOW, [(a, b) for a in border])
    yield from cases(f, flags.OVERFLOW, product(signed(f.high), signed(f.one)))


@random_inputs(*(f"fp.{name}" for name in _COMPARISONS))
def _near_pair(draw: Draw) -> Arguments:
    f, a = draw.dtype, _operand(draw)
    b = draw.choice([a, ~a, min(a + 1, f.high), max(a - 1, f.low), _operand(draw), _operand(draw)])
    return [f.element(a), f.element(b)]


@random_inputs("fp.pow")
def _power(draw: Draw) -> Arguments:
    if draw.chance():
        return [draw.element(-3, 3), draw.number(draw.between(-5, 5))]
    return [draw.element(0, 8), draw.element(-2, 2)]


@number_edges("pow")
def _power_edges(f: FixedFormat) -> Iterator[Edge]:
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
    f = as_fixed_format(draw.dtype)
    return [magnitude(draw.any_code()) >> (f.fraction_bits if draw.chance(80) else 0), draw.chance()]


@number_edges("new", "new_unscaled")
def _magnitude_edges(f: FixedFormat) -> Iterator[Edge]:
    yield flags.NEGATIVE_ZERO, [0, True]
    for size, sign in product((0, 1, f.high // f.one, f.high // f.one + 1, f.high), (False, True)):
        yield flags.BOUNDARY, [size, sign]


@random_inputs("fp.from_felt", "fp.from_unscaled_felt")
def _felt(draw: Draw) -> Arguments:
    size, negative = _magnitude_and_sign(draw)
    return [-size if negative else size]


@number_edges("from_felt", "from_unscaled_felt")
def _felt_edges(f: FixedFormat) -> Iterator[Edge]:
    reciprocal = pow(f.one, -1, PRIME)  # Scaled modulo P, this huge felt is 1.
    huge = (FELT.high, min(reciprocal, PRIME - reciprocal))
    for size, side in product((0, 1, f.high // f.one, f.high // f.one + 1, f.high, f.high + 1, *huge), (1, -1)):
        yield flags.BOUNDARY, [side * size]


def source_format(draw: Draw) -> Any:
    """The type that an operator of one number takes. For a conversion, it need not be `T`."""
    kind: Any = OPERATORS[draw.op].signature.parameters[0].kind
    return kind.resolve(draw.dtype)


@random_inputs(*_OF_ANY_NUMBER)
def _any_number(draw: Draw) -> Arguments:
    source = source_format(draw)
    return [source.element(draw.any_code(source))]


@edges(*_OF_ANY_NUMBER, *_FUNCTIONS)
def _boundaries(draw: Draw) -> Iterator[Edge]:
    source = source_format(draw)
    return singles(source, flags.BOUNDARY, boundary_codes(source))


@number_edges("narrow", *_CLASSIFIERS)
def _infinities(f: FixedFormat) -> Iterator[Edge]:
    return singles(f, flags.BOUNDARY, signed(*around(INFINITY), f.nominal_max))


@number_edges(*_CONVERSIONS)
def _integer_limits(f: FixedFormat) -> Iterator[Edge]:
    limits = [f.one << bits for bits in (0, 7, 8, 16, 31, 32)]
    return singles(f, flags.BOUNDARY, signed(*limits, *(limit - 1 for limit in limits)))


# Functions of one number


@random_inputs(*_FUNCTIONS)
def _working_input(draw: Draw) -> Arguments:
    f, truth = as_fixed_format(draw.dtype), _FUNCTIONS[draw.op]
    if draw.chance(15):
        return _any_number(draw)
    raw = draw.between(int(truth.low * f.one), int(truth.high * f.one))
    return [f.element(with_sign(abs(raw), raw < 0))]


@edges(*_FUNCTIONS)
def _panic_borders(draw: Draw) -> Iterator[Edge]:
    f, truth = as_fixed_format(draw.dtype), _FUNCTIONS[draw.op]
    inside = int((truth.low + 3 * truth.high) / 4 * f.one)
    for outside in (f.high, f.low, 0):
        yield from singles(f, PANIC_BORDER, panic_border(partial(truth.algorithm, f), inside, outside))


@number_edges("floor", "ceil", "round")
def _halves(f: FixedFormat) -> Iterator[Edge]:
    return singles(f, flags.TRUNCATION, signed(*around(*(n * f.one // 2 for n in (1, 2, 3, 5)))))


@number_edges("sqrt", "ln", "log2", "log10")
def _powers_of_two(f: FixedFormat) -> Iterator[Edge]:
    table_end = f.one << f.largest_log2
    sizes = around(2, f.one // 2, f.one, 2 * f.one, 4 * f.one, table_end // 2, table_end, 2 * table_end)
    return singles(f, flags.BOUNDARY, sizes)


@number_edges("log2")
def _every_highest_bit(f: FixedFormat) -> Iterator[Edge]:
    return singles(f, TABLE_SLOT, (3 * f.one << bit >> 1 for bit in range(f.largest_log2 + 2)))


@number_edges("exp2")
def _every_whole_power(f: FixedFormat) -> Iterator[Edge]:
    yield from singles(f, TABLE_SLOT, (whole * f.one for whole in range(f.fraction_bits + 2)))
    yield from singles(f, flags.BOUNDARY, signed(*around(f.one, f.fraction_bits * f.one)))


def _joints(table: Slots) -> Iterator[int]:
    """Inputs around the first two slots that start late, the one that starts latest, and the last."""
    lateness = {slot: start - slot * table.step for slot, start in enumerate(table.starts)}
    late = [slot for slot, delay in lateness.items() if delay > 0]
    for slot in (1, *late[:2], max(lateness, key=lateness.__getitem__), len(lateness) - 1):
        yield from (slot * table.step - 1, slot * table.step, table.starts[slot] - 1, table.starts[slot])


@edges("fp.sin_fast", "fp.atan_fast")
def _every_slot(draw: Draw) -> Iterator[Edge]:
    """Points whose results depend on all three entries of their slot."""
    f = as_fixed_format(draw.dtype)
    table = f.sine_table if draw.op == "fp.sin_fast" else f.atan_table
    return singles(f, TABLE_SLOT, (slot * table.step + 5 * table.step // 8 for slot in range(len(table.starts))))


@number_edges("sin", "sin_fast", "cos", "cos_fast", "tan", "tan_fast")
def _quadrants(f: FixedFormat) -> Iterator[Edge]:
    half_pi = f.constants.half_pi
    yield from singles(f, flags.BOUNDARY, around(half_pi, ~half_pi, f.pi, ~f.pi, f.pi + half_pi, f.constants.two_pi))
    yield from singles(f, TABLE_JOINT, _joints(f.sine_table))


@number_edges("atan", "atan_fast")
def _reductions(f: FixedFormat) -> Iterator[Edge]:
    yield from singles(f, flags.BOUNDARY, around(f.constants.seven_tenths, f.div(f.one, f.constants.seven_tenths)))
    yield from singles(f, TABLE_JOINT, _joints(f.atan_table))


@number_edges("asin", "asin_fast", "acos", "acos_fast", "atan", "atan_fast", "acosh", "atanh")
def _near_one(f: FixedFormat) -> Iterator[Edge]:
    return singles(f, flags.BOUNDARY, signed(*around(f.one), 2 * f.one))


@number_edges("erf")
def _every_stair(f: FixedFormat) -> Iterator[Edge]:
    bounds = sorted(set(f.erf_table.bounds))
    yield from singles(f, TABLE_SLOT, bounds)
    yield from singles(f, TABLE_JOINT, [*(bound + 1 for bound in bounds[::20]), bounds[-1] + 1])
    yield from singles(f, flags.BOUNDARY, signed(*around(7 * f.one // 2)))


@number_edges("cos", "cos_fast")
def _flaws_of_the_sine_table(f: FixedFormat) -> Iterator[Edge]:
    """A cosine reads the sine table backwards, so the sine's own edges miss its flaws."""
    step, starts = f.sine_table.step, f.sine_table.starts
    # These two slots start furthest past their place. The first is the one that Orion's table leaves out.
    latest = sorted(range(len(starts)), key=lambda slot: slot * step - starts[slot])[:2]
    angles = (latest[0] * step + step // 2, latest[1] * step)
    return singles(f, TABLE_JOINT, (f.constants.half_pi - angle for angle in angles))


# Sweeps

EVERY_INPUT = flag("EveryInput", "Together, the sweeps with this flag hold each input of the type once.")

_SHORT_BITS = 10
# The short ones come first and suit Cairo or a slow port. None takes the twin more than a few seconds.
_ENDS = (0, 2**8, 2**12, *(2**bits for bits in range(18, 30, 2)), *range(2**29, MAX_COUNT + 1, 2**29))


@edges(*SWEPT)
def _ranges(draw: Draw) -> Iterator[Edge]:
    """A 32-bit type is swept whole. A wider one is swept at its ends, and around every fourth power of two."""
    f, width = as_fixed_format(draw.dtype), 1 << _SHORT_BITS
    if f.max_magnitude < MAX_COUNT:
        reason, ranges = EVERY_INPUT, list(pairwise(_ENDS))
    else:
        powers = [1 << bits for bits in range(_SHORT_BITS, f.magnitude_bits) if (bits - f.fraction_bits) % 4 == 0]
        starts = [0, *(power - width // 2 for power in powers), f.max_magnitude + 1 - width]
        reason, ranges = flags.BOUNDARY, [(start, start + width) for start in starts]
    for start, stop in ranges:
        for sign in (False, True):
            yield reason, [f.number(start, sign), stop - start]


@random_inputs(*SWEPT)
def _short_range(draw: Draw) -> Arguments:
    """Every order of magnitude is as likely as any other."""
    f, count = as_fixed_format(draw.dtype), 1 + draw.below(1 << _SHORT_BITS)
    start = draw.below(2 << draw.below(f.magnitude_bits))
    return [f.number(min(start, f.max_magnitude + 1 - count), bool(draw.below(2))), count]
