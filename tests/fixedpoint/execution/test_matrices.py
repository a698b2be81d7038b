"""Matrix products: the fast kernel against the plain definition, and both against exact arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, as_format, running
from fixedpoint.execution.matrices import bounded_products
from ops import Tensor
from tests.support import outcome, python

MACHINE_TYPES = ["fp16x16", "fp8x23", "fp16x16wide", "fp8x23wide", "fp32x32", "i8", "i32", "u32"]
# All three kernels, with ragged edges of lanes, panels, blocks and tiles.
SHAPES = [
    (1, 1, 1),
    (3, 5, 17),
    (2, 70, 7),
    (66, 2, 3),
    (1, 2, 260),
    (1, 15, 1),
    (2, 48, 2),
    (2, 275, 1),
    (75, 9, 1),
    (19, 31, 5),
    (66, 2, 7),
]


def random_tensor(rng, shape, dtype, bits):
    f = as_format(dtype)
    sizes = rng.integers(0, 1 << min(bits, f.high.bit_length()), shape, np.uint64) * (rng.random(shape) < 0.9)
    negative = (rng.random(shape) < 0.5) & (f.low < 0)
    if dtype.startswith("fp"):
        return Tensor.from_mag_sign(sizes, negative, f)
    return Tensor.from_raw(np.where(negative, -1, 1) * sizes.astype(np.int64), f)


def at_both_speeds(function, *arguments, **keywords):
    with running("plain"):
        plain = outcome(function, *arguments, **keywords)
    with running("compiled"):
        assert outcome(function, *arguments, **keywords) == plain
    return plain


@pytest.mark.slow
@pytest.mark.parametrize("dtype", MACHINE_TYPES)
@given(shape=st.sampled_from(SHAPES), seed=st.integers(0, 2**32), headroom=st.integers(-2, 14), split=st.floats(0, 1))
def test_the_speeds_agree_on_either_side_of_overflow(dtype, shape, seed, headroom, split):
    f, rng = as_format(dtype), np.random.default_rng(seed)
    bits = max(f.high.bit_length() + f.one.bit_length() - 1 - headroom, 2)
    left_bits = round(bits * split)
    a, b = random_tensor(rng, shape[:2], dtype, left_bits), random_tensor(rng, shape[1:], dtype, bits - left_bits)
    at_both_speeds(ops.matmul, a, b)


@pytest.mark.parametrize("dtype", MACHINE_TYPES)
@pytest.mark.parametrize("shape", [(130, 150, 270), (140, 600, 1), (1, 300, 520), (200_003, 3, 3)])
def test_the_fast_kernel_truncates_each_term(dtype, shape):
    f, rng = as_format(dtype), np.random.default_rng(1)
    bits = {"i8": 1, "i32": 9, "u32": 9, "fp8x23": 23}.get(dtype, f.one.bit_length() + 2)
    rows, depth, columns = (shape[0], min(shape[1], 100), shape[2]) if dtype == "i8" else shape
    a, b = random_tensor(rng, (rows, depth), dtype, bits), random_tensor(rng, (depth, columns), dtype, bits)
    with running("compiled"):
        (codes,) = bounded_products(f, a.codes[None], b.codes[None], f.high)
    left, right = (x.to_raw(lose_negative_zero=True).astype(object) for x in (a, b))
    for row in {0, rows // 2, rows - 1}:
        terms = left[row, :, None] * right
        totals = (np.sign(terms) * (abs(terms) // f.one)).sum(axis=0)
        assert codes[row].tolist() == Tensor.from_raw(totals, f).codes.tolist()


@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32", "i8", "i32"])
@pytest.mark.parametrize("columns", [1, 8])
@pytest.mark.parametrize("gap", [0, 300])
def test_a_partial_sum_overflows_though_the_total_fits(dtype, columns, gap):
    f = as_format(dtype)
    ones = Tensor.from_raw(np.full((gap + 3, columns), f.one), f)
    fits = at_both_speeds(ops.matmul, Tensor.from_raw([[f.high, *[0] * gap, -1, 1]], f), ones)
    assert fits == Tensor.from_raw([[f.high] * columns], f)
    assert "_add Overflow" in at_both_speeds(ops.matmul, Tensor.from_raw([[f.high, *[0] * gap, 1, -1]], f), ones)


def test_the_earliest_panic_of_a_large_product_is_raised():
    a, b = np.ones((700, 600), np.int32), np.ones((600, 600), np.int32)
    a[650, 5] = a[660, 0] = 2**30
    b[5, 311] = b[0, 0] = 2
    with pytest.raises(CairoPanic, match="i32_mul Overflow") as raised:
        Tensor.from_numpy(a) @ Tensor.from_numpy(b)
    assert raised.value.element == (650, 311)


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize("transA", [False, True])
@pytest.mark.parametrize("transB", [False, True])
def test_gemm_agrees_with_numpy(rows, transA, transB):
    rng = np.random.default_rng(2)
    a, b, c = (rng.integers(-99, 99, shape, np.int32) for shape in ((rows, 50), (50, 30), 30))
    operands = map(Tensor.from_numpy, (a.T if transA else a, b.T if transB else b, c))
    with running("compiled"):
        result = ops.gemm(*operands, 3, -2, transA, transB)
    assert result == Tensor.from_numpy(3 * (a @ b) - 2 * c)


def test_a_huge_product_of_empty_matrices_is_refused():
    with pytest.raises(ops.TooLarge):
        Tensor((10**6, 0), [], "i32") @ Tensor((0, 10**6), [], "i32")


@pytest.mark.slow
def test_the_kernels_need_no_vector_extensions():
    script = """
import numpy as np
from fixedpoint import running
from ops import Tensor
a, b = (np.random.default_rng(0).integers(-99, 99, shape, np.int32) for shape in ((9, 70), (70, 21)))
with running("compiled"):
    pairs = (a, b), (a, b[:, 0]), (b[:, :3], a[:3, :3])
    print([Tensor.from_numpy(x) @ Tensor.from_numpy(y) == Tensor.from_numpy(x @ y) for x, y in pairs])
"""
    finished = python("-c", script, env={"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""})
    assert finished.stdout.strip() == "[True, True, True]", finished.stderr
