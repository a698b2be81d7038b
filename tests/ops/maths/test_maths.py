"""What the recorded answers are too small to show about the mathematical operators."""

from functools import reduce
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, FP32x32, as_format, running
from ops import Tensor
from ops.core.tensor import wrap
from ops.core.traits import NUMBERS
from ops.maths import pedersen
from ops.registry import OPERATORS
from tests.support import outcome
from vectors.cases.codec import decode

NAMES = [f"tensor.{name.rstrip('_')}" for name, value in vars(ops.maths).items() if hasattr(value, "__wrapped__")]
WITH_OWN_ALGORITHM = (
    "abs neg shrink bitwise_and bitwise_or bitwise_xor eq reduce_mean reduce_prod reduce_sum_square "
    "random_uniform_like hann_window hamming_window blackman_window"
)


def answer(function, *arguments):
    try:
        return function(*arguments)
    except CairoPanic as panic:
        return panic.message


@st.composite
def lanes(draw):
    """A format and some codes, often near a limit of the format or of an int64."""
    f = draw(st.sampled_from(NUMBERS))
    centres = [c for c in (0, f.low, f.high, f.low // 2, f.high // 2, 1 << 62, -1 << 62) if f.low <= c <= f.high]
    near = st.builds(lambda c, d: min(max(c + d, f.low), f.high), st.sampled_from(centres), st.integers(-2, 2))
    return f, draw(st.lists(near, min_size=1, max_size=9))


@given(lanes())
def test_a_sum_is_the_formats_own_addition_in_order(lane):
    f, codes = lane
    expected = answer(lambda: wrap([reduce(f.add, codes, 0)], f))
    assert answer(ops.reduce_sum, wrap(codes, f)) == expected


@given(lanes())
def test_running_sums_are_the_formats_own_addition_in_order(lane):
    f, codes = lane
    forward = answer(lambda: wrap(list(accumulate(codes, f.add)), f))
    backward = answer(lambda: wrap(list(accumulate(codes[:-1], f.sub, initial=reduce(f.add, codes))), f))
    assert answer(ops.cumsum, wrap(codes, f), 0) == forward
    assert answer(ops.cumsum, wrap(codes, f), 0, False, True) == backward


@pytest.mark.parametrize("dtype", ["fp16x16", "fp32x32", "i32"])
@pytest.mark.parametrize("fold", [ops.reduce_sum, lambda x: ops.cumsum(x, 0)], ids=["reduce_sum", "cumsum"])
def test_a_late_overflow_in_a_long_row_names_its_element(dtype, fold):
    high = as_format(dtype).high
    term = high // 999_000
    with pytest.raises(CairoPanic, match="add Overflow") as caught:
        fold(Tensor.from_raw(np.full(1_100_000, term), dtype))
    assert caught.value.element == (high // term,)
    assert caught.value.operands == (str(high // term * term), str(term))


def test_sums_are_exact_past_an_int64():
    x = Tensor.from_raw([1 << 62] * 3 + [-(1 << 62)] * 6, FP32x32)
    assert ops.cumsum(x, 0).to_raw().tolist() == [n << 62 for n in (1, 2, 3, 2, 1, 0, -1, -2, -3)]


@pytest.mark.parametrize(("shape", "axis"), [((70_000,), 0), ((2, 70_000), 0), ((2, 200, 400), 1)])
def test_a_product_in_pieces_is_the_whole_product(shape, axis):
    signs = np.random.default_rng(1).choice(np.array([-1, 1], np.int32), shape)
    product = ops.reduce_prod(Tensor.from_numpy(signs), axis, True)
    assert np.array_equal(product.to_numpy(), signs.prod(axis, keepdims=True))


def test_a_mean_cannot_count_past_its_type():
    assert ops.reduce_mean(Tensor.from_raw(np.full(65_535, 7), FP16x16)).to_raw().tolist() == [7]
    with pytest.raises(CairoPanic, match=r"u32_add Overflow.*counts the 65536 terms"):
        ops.reduce_mean(Tensor.from_raw(np.full(65_536, 7), FP16x16))


def test_a_huge_result_from_small_arguments_is_refused():
    with pytest.raises(ops.TooLarge):
        ops.range(0, 2**32 - 1, 1, dtype="u32")
    empty = Tensor((2**20, 0, 2**20), [], "i8")
    for reduction in (ops.argmax, lambda x, axis: ops.reduce_sum(x, [axis]), lambda x, a: ops.reduce_prod(x, a, True)):
        with pytest.raises(ops.TooLarge):
            reduction(empty, 1)


def test_a_hash_does_not_depend_on_its_batch():
    seeds = [0, 1, 255, 256, 2**32 - 1, 1]
    assert pedersen.hashes(seeds) == [pedersen.hashes([seed])[0] for seed in seeds]


def test_random_values_carry_on_across_batches():
    seed = 5
    whole = ops.random_uniform_like(Tensor.from_raw(np.zeros(5000, int), FP16x16), seed=seed)
    for _ in range(4990):
        seed = (1664525 * seed + 1013904223) % (2**32 - 1)
    assert ops.random_uniform_like(whole[:10], seed=seed) == whole[4990:]


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_OWN_ALGORITHM.split())
def test_both_speeds_agree(name):
    operator = OPERATORS[f"tensor.{name}"]
    for dtype in (f for f in operator.types if f.name in ("fp16x16", "fp32x32", "i8")):
        for case in vectors.generate(operator.name, dtype=dtype):
            arguments = [decode(p.kind, case.args[p.name], dtype) for p in operator.signature.parameters]
            with running("plain"):
                expected = outcome(operator, dtype, arguments)
            with running("compiled"):
                assert outcome(operator, dtype, arguments) == expected


@pytest.mark.parametrize("name", NAMES)
def test_random_inputs_mostly_succeed(name):
    for dtype in OPERATORS[name].types:
        cases = list(vectors.generate(name, dtype=dtype))
        drawn = [case.panic is None for case in cases if not case.flags]
        assert sum(drawn) > len(drawn) / 2, dtype
        assert len(cases) <= 150, dtype
