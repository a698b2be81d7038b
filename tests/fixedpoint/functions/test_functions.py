"""The number functions: their errors against mpmath, their laws, and the agreement of the two speeds."""

import random
from math import isqrt

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vectors
from fixedpoint import CairoPanic, FP16x16, functions, running
from fixedpoint.execution import arrays
from fixedpoint.formats import CUBIT_F64, CUBIT_F128, FP8X23, FP8X23_WIDE, FP16X16, FP16X16_WIDE, FP32X32, FP64X64
from ops.core.traits import EVERY_FIXED
from vectors import accuracy
from vectors.generating.truths import TRUTHS

each_format = pytest.mark.parametrize("f", EVERY_FIXED, ids=str)

# The greatest error on the working range, in raw units, for 16, 23, 32 and 64 fraction bits.
BOUNDS = {
    **dict.fromkeys(("abs", "sign", "floor", "ceil", "round"), (0, 0, 0, 0)),
    "sqrt": (1, 1, 1, 2**32),
    "pow": (12_000, 14_000, 23_000, 5.3e13),
    "exp": (1_800, 1_500, 2_300, 2.8e11),
    "exp2": (1_000, 1_100, 1_100, 1.4e11),
    "ln": (125, 140, 240, 5.5e11),
    "log2": (180, 200, 340, 7.9e11),
    "log10": (60, 65, 110, 2.4e11),
    "erf": (740, 95_000, 4.9e7, 2.1e17),
    **dict.fromkeys(("sin_fast", "cos_fast"), (15, 60, 21_000, 8.7e13)),
    "tan_fast": (400, 400, 3_500, 1.4e13),
    **dict.fromkeys(("asin_fast", "atan_fast"), (11, 42, 17_200, 7.4e13)),
    "acos_fast": (260, 2_900, 66_000, 4e14),
    **dict.fromkeys(("sinh", "cosh"), (82_000, 82_000, 82_000, 1.4e11)),
    "tanh": (4, 4, 4, 1.1e9),
    **dict.fromkeys(("asinh", "acosh"), (130, 150, 240, 7e11)),
    "atanh": (110, 120, 170, 2.8e11),
}
# cubit's series, for 32 and 64 fraction bits. In Orion's types these names mean the `_fast` forms.
SERIES_BOUNDS = {
    **dict.fromkeys(("sin", "cos"), (110, 4.2e11)),
    "tan": (14_000, 5.4e13),
    "asin": (100, 3.2e10),
    "acos": (66_000, 4e14),
    "atan": (9, 2.7e10),
}


def bound(name, f):
    if name in SERIES_BOUNDS and not f.always_by_table:
        return SERIES_BOUNDS[name][f.fraction_bits == 64]
    return BOUNDS[f"{name}_fast" if name in SERIES_BOUNDS else name][(16, 23, 32, 64).index(f.fraction_bits)]


@pytest.mark.parametrize("name", TRUTHS)
@given(position=st.integers(0, 2**80))
def test_error_bounds(name, position):
    for study in accuracy.studies(name):
        f = study.dtype
        raw = study.low + position % (study.high - study.low + 1)
        sample = study.at(raw)
        if sample.cause:
            # Within a working range, only the joints of a table panic, and FP8x23's tangent of a steep arcsine.
            assert name.removesuffix("_fast") in SERIES_BOUNDS
            assert sample.cause.panic.endswith("_sub Overflow") or (f is FP8X23 and name.startswith(("asin", "acos")))
        elif not (name == "erf" and f is FP16X16_WIDE and 3.4 < abs(raw) / f.one < 3.5):
            assert abs(sample.errors[0]) <= bound(name, f), f


@each_format
def test_constants_are_near_what_they_stand_for(f):
    with mpmath.workprec(200):
        pi = mpmath.pi
        true = {"pi": pi, "half_pi": pi / 2, "two_pi": 2 * pi, "sixth_pi": pi / 6, "tan_sixth_pi": mpmath.tan(pi / 6)}
        true |= {"seven_tenths": mpmath.mpf(7) / 10, "log2_e": 1 / mpmath.ln2, "ln_2": mpmath.ln2}
        true |= {"log10_2": mpmath.log10(2)}
        errors = {name: abs(getattr(f.constants, name) - value * f.one) for name, value in true.items()}
    typos = {"tan_sixth_pi": 300_000_000} if f.fraction_bits == 64 else {}
    assert {name: int(error) for name, error in errors.items() if error > 1} == typos


def test_the_sine_panics_where_orions_does():
    def panics(mag):
        try:
            FP16x16(mag).sin()
        except CairoPanic:
            return True
        return False

    found = list(filter(panics, range(102_944)))
    assert (len(found), found[0]) == (4456, 2010)


def test_cubit_repairs_the_sine():
    angles = np.arange(256) * CUBIT_F64.sine_table.step
    assert arrays.attempt(functions.sin_fast, FP32X32, angles).panicked.any()
    assert not arrays.attempt(functions.sin_fast, CUBIT_F64, angles).panicked.any()


def result(algorithm, f, *codes):
    try:
        return algorithm(f, *codes)
    except CairoPanic as panic:
        return panic.message


@each_format
@given(size=st.integers(1, 2**128))
def test_laws(f, size):
    mag = size % (8 * f.one) + 1
    for odd in (functions.sin, functions.sin_fast, functions.atan, functions.asin, functions.round_, functions.erf):
        plus, minus = result(odd, f, mag), result(odd, f, ~mag)
        assert minus == plus if isinstance(plus, str) else f.raw_value(minus) == -f.raw_value(plus)
    assert functions.exp2(f, ~mag) == f.div(f.one, functions.exp2(f, mag))
    assert functions.floor(f, mag) <= mag <= functions.ceil(f, mag) <= functions.floor(f, mag) + f.one
    assert functions.floor(f, ~mag) == f.neg(functions.ceil(f, mag))
    assert functions.pow_(f, mag, 2 * f.one) == f.mul(mag, mag)
    root, step = functions.sqrt(f, mag), 1 << f.sqrt_lost_bits
    assert root**2 <= mag * f.one < (root + step) ** 2


@each_format
def test_whole_powers_of_two_are_exact(f):
    for power in range(min(f.largest_log2, f.magnitude_bits - f.fraction_bits)):
        assert functions.exp2(f, power * f.one) == f.one << power
        assert (functions.log2(f, f.one << power) == power * f.one) == (f.exact_log2 or power == 0)


def level_1(op, f):
    return [[f.code(x) for x in case.arguments()] for case in vectors.generate(op, dtype=f)]


def assert_speeds_agree(algorithm, f, rows):
    columns = [f.pack(column) for column in zip(*rows, strict=True)]
    answers = []
    for speed in ("plain", "compiled"):
        with running(speed):
            attempt = arrays.attempt(algorithm, f, *columns)
        panics = attempt.panics()
        results = zip(attempt.codes.tolist(), attempt.causes.tolist(), strict=True)
        answers.append([panics[cause].message if cause else code for code, cause in results])
    assert answers[0] == answers[1]


# Compiling takes time, so the formats take turns. Between them they reach every branch of the compiled primitives.
COMPILED = [FP16X16, CUBIT_F64, FP8X23_WIDE, FP64X64, FP32X32, FP8X23, FP16X16_WIDE, CUBIT_F128]


@pytest.mark.slow
@pytest.mark.parametrize(("turn", "name"), list(enumerate(functions.__all__)))
def test_compiled_functions_agree_with_plain(turn, name):
    op = f"fp.{name.rstrip('_')}"
    formats = [f for f in COMPILED if name not in ("erf", "sign") or f.has_sign]
    f = formats[turn % len(formats)]
    assert_speeds_agree(getattr(functions, name), f, level_1(op, f))


@pytest.mark.parametrize("f", COMPILED, ids=str)
def test_compiled_roots_are_exact_next_to_squares(f):
    source = random.Random(0)
    sizes = [source.getrandbits(bits) for bits in range(f.magnitude_bits + 1) for _ in range(40)]
    squares = [isqrt(size * f.one) ** 2 // f.one + step for size in sizes for step in (0, 1)]
    assert_speeds_agree(functions.sqrt, f, [[min(size, f.high)] for size in sizes + squares])


@each_format
@pytest.mark.parametrize(("op", "table"), [("fp.sin_fast", "sine_table"), ("fp.atan_fast", "atan_table")])
def test_level_1_reads_every_slot(f, op, table):
    slots = getattr(f, table)
    assert {code // slots.step for [code] in level_1(op, f)} >= set(range(len(slots.starts)))


@each_format
@pytest.mark.parametrize("op", ["fp.add", "fp.sub", "fp.mul", "fp.div"])
def test_level_1_has_both_sides_of_overflow_and_negative_zero(f, op):
    cases = list(vectors.generate(op, dtype=f))
    assert {str(f.high), f"-{f.high}", "-0"} <= {case.ok for case in cases}
    assert any(case.panic and "Overflow" in case.flags for case in cases)
