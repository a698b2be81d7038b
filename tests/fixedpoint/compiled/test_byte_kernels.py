"""The kernels on bytes give what plain Python gives, on this processor and on lesser ones."""

import os
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite.binding import get_host_cpu_features

import ops
from fixedpoint import FP8x23, FP16x16, FP64x64, running
from fixedpoint.compiled import LINE_BYTES, POISON
from fixedpoint.compiled.simd import byte_vectors, lines
from fixedpoint.execution import byte_joins, byte_tables
from fixedpoint.execution.byte_joins import ByteJoin, JoinTables
from fixedpoint.execution.byte_tables import EVERY_I8, Pairing, Tabulating
from ops import Tensor
from ops.quantized.conversion import lower_clamp
from ops.quantized.qlinear import _requantized
from tests.fixedpoint.execution.test_byte_tables import assert_same_as_stages, byte_tensors, parameters
from tests.support import ROOT, python

SPEEDS = ["plain", "compiled"]
LENGTHS = st.sampled_from([0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 127, 128, 129, 256, 1000, 20_000])
SEEDS = st.integers(0, 999)


def any_table(random):
    """A line, the identity, a line with one entry out of place, or noise. Its ends may be poisoned."""
    kind = random.integers(4)
    slope, offset = (1, 0) if kind == 1 else (2 ** random.uniform(-6, 4), random.uniform(-100, 100))
    table = np.trunc(EVERY_I8 * float(slope) + offset).clip(POISON, 127).astype(np.int8)
    if kind == 2:
        table[random.integers(256)] = random.choice([POISON, random.integers(-127, 128)])
    if kind == 3:
        table = random.integers(-128, 128, 256, np.int8)
    table[random.integers(115, 150) < EVERY_I8.astype(int)] = POISON
    table[0] = max(table[0], -127)  # so that some byte is valid
    return table


def check_join(rows, lengths, seed):
    random = np.random.default_rng(seed)
    tables = [any_table(random) for _ in lengths]
    inputs = [random.choice(EVERY_I8[t != POISON], (rows, n)) for t, n in zip(tables, lengths, strict=True)]

    def joined(may_poison):
        join, given = ByteJoin([x.shape for x in inputs], 1, EVERY_I8.dtype), JoinTables(np.stack(tables), may_poison)
        first, second = join.run(given, inputs), join.run(given, inputs)  # Small inputs get lines in the second call.
        assert np.array_equal(first, second)
        return None if second is None else Tensor.from_numpy(second)

    def expected():
        return Tensor.from_numpy(np.hstack([t[x.view(np.uint8)] for t, x in zip(tables, inputs, strict=True)]))

    assert joined(may_poison=True) == expected()
    victim = random.integers(len(lengths))
    if inputs[victim].size and POISON in tables[victim]:
        # Just one element is poisoned, wherever it falls in a vector, and mostly by a byte next to a valid one.
        is_poison = tables[victim] == POISON
        edges = is_poison & ~(np.roll(is_poison, 1) & np.roll(is_poison, -1))
        inputs[victim].flat[random.integers(inputs[victim].size)] = random.choice(
            EVERY_I8[edges if seed % 4 else is_poison]
        )
        assert joined(may_poison=True) is None
        assert joined(may_poison=False) == expected()


@pytest.mark.parametrize("speed", SPEEDS)
@given(st.sampled_from([0, 1, 2, 17, 150]), st.lists(LENGTHS, min_size=1, max_size=9), SEEDS)
def test_joining_through_tables(speed, rows, lengths, seed):
    with running(speed):
        check_join(rows, lengths, seed)


def test_joining_rows_of_every_short_length():
    with running("compiled"):
        for length in range(1, 300):
            check_join(19, [length, 33, 700 - length], length)


@pytest.mark.parametrize("speed", SPEEDS)
@pytest.mark.parametrize(("rows", "lengths"), [(1, [1_500_001, 3, 70_000]), (3, [400_000, 1]), (250_000, [3, 5])])
def test_joins_large_enough_for_threads(speed, rows, lengths):
    with running(speed):
        check_join(rows, lengths, 0)


@pytest.mark.skipif(byte_vectors.WIDTH == 64, reason="looking up is quicker")
def test_nearly_every_requantizing_table_is_taken_for_a_line():
    random, f, count = np.random.default_rng(0), FP16x16.format, 500
    scales, zero_points = random.integers(300, 9000, count), random.integers(0, 50, count) << 16
    found = np.empty((count, LINE_BYTES), np.int8)
    with running("compiled"):
        codes = [3000, *scales[1:].tolist(), 0, *zero_points[1:].tolist(), 3000, 0, lower_clamp(f)]
        tables = Tabulating(_requantized, f, count).tables(codes)
        byte_joins._kernel.entry()(0, 0, np.ones(3, np.int64), tables, found, [])
    assert found[0, lines.KIND] == lines.SAME
    assert np.isin(found[:, lines.KIND], [lines.SLOPED, lines.CAPPED]).sum() > 0.98 * count


def quotient_digit(f, byte, index, codes):
    """Four bits of a quotient, so that eight tables hold all of it."""
    return f.div(max(codes[0] - byte - 128, 0), codes[1]) >> 4 * index & 15


@pytest.mark.parametrize("f", [FP16x16.format, FP8x23.format], ids=str)
@given(*[st.integers(0, 2**32 - 1), st.integers(0, 31)] * 2)
def test_dividing_by_one_inverse_is_exact(f, dividend, dividend_shift, divisor, divisor_shift):
    tabulating, codes = Tabulating(quotient_digit, f, 8), [dividend >> dividend_shift, divisor >> divisor_shift]
    with running("compiled"):
        assert np.array_equal(tabulating.tables(codes), tabulating._plain(codes))


@pytest.mark.slow
@pytest.mark.parametrize("f", [FP16x16.format, FP64x64.format], ids=str)
@given(data=st.data())
def test_the_kernels_together_match_the_stages(f, data):
    a, b = (data.draw(byte_tensors((2, 130))) for _ in range(2))
    scale, zero, b_scale, b_zero, y_scale, y_zero = data.draw(parameters(f, 6))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(byte_joins, "_LINE_FROM", 0)
        assert_same_as_stages(
            "compiled", ops.qlinear_concat, [a, b], [scale, b_scale], [zero, b_zero], y_scale, y_zero, 1
        )
    assert_same_as_stages("compiled", ops.dequantize_linear, a, scale, zero)


@pytest.mark.parametrize("function", [ops.qlinear_add, ops.qlinear_mul])
@given(st.sampled_from([3, 33, 300]), parameters(FP16x16.format, 6), st.data())
def test_pair_tables_match_the_stages(function, size, values, data):
    a, b = (data.draw(byte_tensors((size,))) for _ in range(2))
    assert_same_as_stages("compiled", function, a, *values[:2], b, *values[2:])


def summing(a_weight, b_weight, offset, divisor):
    """The table of a plane, and a `Pairing` for every pair without -128 that it does not poison."""
    a, b = (x.astype(np.int64) for x in byte_tables._every_pair())
    table = np.trunc((a * a_weight + b * b_weight + offset) / divisor).clip(POISON, 127).astype(np.int8)
    valid = np.flatnonzero(np.minimum(np.minimum(a, b), table) != POISON)
    plane = [Fraction(term, divisor) for term in (a_weight, b_weight, offset)]
    return table, valid, Pairing(valid.shape, table, plane)


@given(*[st.integers(1, 30_000)] * 2, st.integers(-(10**5), 10**5), st.integers(1000, 60_000), SEEDS)
def test_a_sum_is_computed_and_not_looked_up(a_weight, b_weight, offset, divisor, seed):
    table, valid, pairing = summing(a_weight, b_weight, offset, divisor)
    a, b = (x[valid] for x in byte_tables._every_pair())
    with running("compiled"):
        assert np.array_equal(pairing.run(a, b), table[valid])
        assert pairing._form is not byte_tables._NO_FORM
        a[np.random.default_rng(seed).integers(len(a))] = -128
        assert pairing.run(a, b) is None is pairing.run(b, a)


def test_a_plane_that_misses_one_entry_is_not_used():
    table, valid, pairing = summing(1376, 1114, 99, 3276)
    table[valid[12345]] += 1
    with running("compiled"):
        assert np.array_equal(pairing.run(*(x[valid] for x in byte_tables._every_pair())), table[valid])


@pytest.mark.slow
@pytest.mark.skipif("NUMBA_CPU_FEATURES" in os.environ, reason="this run is itself for one processor")
@pytest.mark.parametrize("features", ["", "+avx2"])
def test_on_lesser_processors(features):
    if features and not get_host_cpu_features().get("avx2"):
        pytest.skip("this processor has no AVX2")
    environment = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    run = python("-m", "pytest", "-q", "-n0", "-m", "", "-x", "-k", "not plain", __file__, cwd=ROOT, env=environment)
    assert run.returncode == 0, run.stdout
    assert "2 skipped" in run.stdout  # just this test, so the vectors were narrower and lines were tested
