"""The enclosures of single operations hold every result, and never hide a panic."""

import operator
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixedpoint import as_format, functions
from fixedpoint.formats import FixedFormat, IntegerFormat
from ops.core.traits import EVERY_FIXED
from tests.support import slow_after
from tools.enclosures import check_blocks, enclosure
from vectors.bounds.numbers import algorithms
from vectors.bounds.numbers.intervals import between, ends
from vectors.bounds.numbers.paths import each_path

UNARY = [getattr(functions, name) for name in functions.__all__ if name != "pow_"]
FIXED_BINARY = [FixedFormat.add, FixedFormat.sub, FixedFormat.mul, FixedFormat.div, FixedFormat.rem, functions.pow_]
INTEGER_BINARY = [
    getattr(IntegerFormat, name)
    for name in ["add", "sub", "mul", "quotient", "remainder", "power", "shift_right", "bit_and", "bit_or"]
]


def some_of(low, high, count, rng):
    if high - low < count:
        return list(range(low, high + 1))
    beside_zero = [code for code in range(-2, 2) if low < code < high]
    return [low, high, *beside_zero, *(rng.randint(low, high) for _ in range(count))]


def ranges(f):
    """They lie at any magnitude, or beside a multiple of a quarter, and have any width."""
    anywhere = st.integers(0, f.high.bit_length()).flatmap(lambda bits: st.integers(-(1 << bits), 1 << bits))
    round_ = st.builds(lambda n, step: n * f.one // 4 + step, st.integers(-40, 40), st.integers(-3, 3))
    width = st.integers(0, f.one.bit_length() + 5).flatmap(lambda bits: st.integers(0, 1 << bits))
    box = st.builds(lambda start, size: (start, start + size), anywhere | round_, width)
    return box.map(lambda each: tuple(min(max(end, f.low), f.high) for end in each))


def assert_encloses(algorithm, f, *box):
    if (found := enclosure(algorithm, f, *box)) is not None:
        rng = random.Random(0)
        columns = [some_of(*each, 200 if len(box) == 1 else 12, rng) for each in box]
        for point in np.array(np.meshgrid(*(np.array(c, object) for c in columns))).reshape(len(box), -1).T:
            assert found[0] <= algorithm(f, *point) <= found[1], point


@pytest.mark.parametrize("algorithm", slow_after(0, UNARY), ids=lambda algorithm: algorithm.__name__)
@given(st.data())
def test_a_function_s_results_lie_in_its_enclosure(algorithm, data):
    f = data.draw(st.sampled_from(EVERY_FIXED))
    assert_encloses(algorithm, f, data.draw(ranges(f)))


@pytest.mark.parametrize("algorithm", FIXED_BINARY + INTEGER_BINARY, ids=lambda algorithm: algorithm.__qualname__)
@given(st.data())
def test_an_operation_s_results_lie_in_its_enclosure(algorithm, data):
    types = EVERY_FIXED if algorithm in FIXED_BINARY else ["u8", "u64", "u256", "i8", "i128"]
    f = as_format(data.draw(st.sampled_from(types)))
    second = ranges(as_format("u8") if algorithm.__name__ in ("power", "shift_right") else f)
    assert_encloses(algorithm, f, data.draw(ranges(f)), data.draw(second))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lt", "le", "eq"])
@given(*[st.tuples(st.integers(-20, 20), st.integers(0, 9)).map(lambda pair: (pair[0], sum(pair)))] * 2)
def test_each_pair_of_integers_has_a_path_that_holds_its_result(name, first, second):
    def run(path):
        a, b = between(path, *first), between(path, *second)
        try:
            result = ends(getattr(operator, name)(a, b))
        except ZeroDivisionError:
            result = None
        return ends(a), ends(b), result

    paths = each_path(run)
    for a in range(first[0], first[1] + 1):
        for b in range(second[0], second[1] + 1):
            results = [result for x, y, result in paths if x[0] <= a <= x[1] and y[0] <= b <= y[1]]
            if b == 0 and name in ("floordiv", "mod"):
                assert None in results
            else:
                assert any(each and each[0] <= getattr(operator, name)(a, b) <= each[1] for each in results)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["exp", "ln", "sqrt", "sin", "asin", "atan", "tanh", "erf"])
def test_every_input_of_the_working_range_lies_in_its_block_s_enclosure(name):
    """`python -m tools.enclosures` does the same for all 2^33 inputs, in FP8x23 too."""
    f = as_format("fp16x16")
    wrong, enclosed = check_blocks(getattr(functions, name), f, range(-12 * f.one, 12 * f.one, 331))
    assert wrong == 0 and enclosed > 10_000


def test_an_enclosure_without_the_truncations_fails_these_tests(monkeypatch):
    f = as_format("fp16x16")
    blocks = range(2 * f.one - 2100, 2 * f.one - 99, 100)
    assert check_blocks(functions.ln, f, blocks) == (0, 2000)
    monkeypatch.setattr(algorithms, "horner_error", lambda *_: 0)
    algorithms.ends_over.cache_clear()
    try:
        assert check_blocks(functions.ln, f, blocks)[0] > 0
        with pytest.raises(AssertionError):
            assert_encloses(functions.ln, f, (2 * f.one - 100, 2 * f.one - 1))
    finally:
        algorithms.ends_over.cache_clear()


def test_the_table_of_erf_only_rises_where_its_corners_are_trusted():
    for f in EVERY_FIXED:
        assert sorted(f.erf_table.values) == list(f.erf_table.values) and f.erf_table.values[-1] <= f.one
