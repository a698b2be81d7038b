"""The shape and index operators on more than the recordings can hold: large tensors, the kernels, and the limits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import CairoPanic, as_format, running
from ops import Tensor, TooLarge
from ops.registry import OPERATORS
from ops.shapes import distinct
from ops.shapes.groups import group, group_rows
from tests.support import outcome

SHAPE_OPERATORS = [
    name for name in OPERATORS if name.startswith(("tensor.", "nn.")) and hasattr(ops.shapes, name.split(".")[1])
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tensor(array, dtype="i32"):
    return Tensor.from_raw(np.asarray(array), dtype)


def codes_of(dtype):
    f = as_format(dtype)
    return st.integers(-2, 2) | st.integers(f.low, f.high)


@pytest.mark.parametrize("dtype", ["i8", "i32", "fp16x16", "fp32x32", "fp64x64"])
@given(data=st.data())
def test_groups_are_sorted_and_stable(dtype, data):
    rows = data.draw(st.lists(st.tuples(codes_of(dtype), codes_of(dtype)), min_size=1))
    packed = as_format(dtype).pack(rows)
    for groups, keys in ((group_rows(packed), rows), (group(packed[:, 0]), [row[0] for row in rows])):
        assert groups.order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
        assert groups.labels.tolist() == [sorted(set(keys)).index(key) for key in keys]


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_unique_integers_agree_with_numpy(rng, axis):
    values = rng.choice([-70000, -1, 0, 256], (5000, 4))
    values = values.T if axis == 1 else values
    expected = np.unique(values, return_index=True, return_inverse=True, return_counts=True, axis=axis)
    for part, wanted in zip(ops.unique(tensor(values), axis), expected, strict=True):
        assert list(part.data) == wanted.ravel().tolist()


@pytest.mark.parametrize("axis", [0, 2])
def test_gathers_and_scatters_on_the_outer_axes_agree_with_numpy(rng, axis):
    values, updates = rng.integers(-1000, 1000, (2, 20, 30, 40))
    indices = rng.integers(0, values.shape[axis], values.shape)
    assert ops.gather_elements(tensor(values), tensor(indices), axis) == tensor(
        np.take_along_axis(values, indices, axis)
    )
    places = list(np.indices(values.shape))
    places[axis] = indices
    for reduction, combine in (("add", np.add), ("max", np.maximum), ("min", np.minimum)):
        expected = values.copy()
        combine.at(expected, tuple(places), updates)
        assert ops.scatter(tensor(values), tensor(updates), tensor(indices, "u32"), axis, reduction) == tensor(expected)


def test_space_to_depth_undoes_depth_to_space(rng):
    image = tensor(rng.integers(-1000, 1000, (2, 18, 5, 7)))
    spread = ops.depth_to_space(image, 3)
    assert spread.shape == (2, 2, 15, 21)
    assert ops.space_to_depth(spread, 3) == image


def test_scatter_widens_storage_for_a_huge_update():
    x, huge = tensor([[1, 2]], "fp32x32"), Tensor.from_raw([[2**64 - 3]], "fp32x32")
    assert ops.scatter(x, huge, tensor([[1]], "u32"), 1, "add") == Tensor.from_raw([[1, 2**64 - 1]], "fp32x32")


def test_an_overflow_in_scatter_names_the_element_of_the_result():
    x = tensor([[0, 0], [0, 127]], "i8")
    with pytest.raises(CairoPanic, match=r"'i8_add Overflow' in tensor.scatter at element \[1, 1\]"):
        ops.scatter(x, tensor([[1, 1]], "i8"), tensor([[0, 1]], "u32"), 0, "add")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("op", "dtype"), [("scatter", "i8"), ("scatter", "fp32x32"), ("unique", "fp16x16"), ("unique", "fp32x32")]
)
def test_kernels_agree_with_the_plain_path(op, dtype):
    for case in vectors.generate(f"tensor.{op}", dtype=dtype, count=200):
        with running("plain"):
            expected = outcome(case.run)
        with running("compiled"):
            assert outcome(case.run) == expected


@pytest.mark.parametrize("speed", ["plain", "compiled"])
def test_unique_does_not_depend_on_its_batches(rng, monkeypatch, speed):
    x = tensor(rng.integers(65536, 70000, (300, 2)), "fp16x16")
    with running(speed):
        expected = ops.unique(x, 0)
        monkeypatch.setattr(distinct, "_BATCH", 1)
        assert ops.unique(x, 0) == expected
    assert 10 < len(expected[0]) < 100


def test_unique_refuses_too_many_tolerant_comparisons(rng):
    with pytest.raises(TooLarge, match="pairs"):
        ops.unique(tensor(rng.integers(2**16, 2**24, (1_200_000, 3)), "fp16x16"), 0)


VAST_AND_EMPTY = Tensor((0, 2**32 - 1), [], "i32")


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.constant_of_shape([65535, 65535], True),
        lambda: ops.reshape(tensor([1]), [1] * 33),
        lambda: ops.reshape(VAST_AND_EMPTY, [0, *[2**31 - 1] * 3], True),
        lambda: ops.unsqueeze(tensor([1]), range(32)),
        lambda: ops.split(VAST_AND_EMPTY, 0, 2**32 - 1),
        lambda: ops.split_to_sequence(VAST_AND_EMPTY, 1),
        lambda: ops.unique(VAST_AND_EMPTY, 1),
        lambda: ops.onehot(tensor([0], "fp32x32"), 2**32 - 1),
        lambda: ops.gather(tensor(np.zeros((1, 30000), int)), tensor(np.zeros(30000, int))),
        lambda: ops.gather_nd(tensor(np.zeros((1, 30000), int)), tensor(np.zeros((30000, 1), int), "u32")),
    ],
)
def test_huge_results_from_small_arguments_are_refused(call):
    with pytest.raises(TooLarge):
        call()


@pytest.mark.parametrize("op", SHAPE_OPERATORS)
def test_random_cases_mostly_succeed_and_edges_are_flagged(op):
    cases = list(vectors.generate(op, dtype="fp16x16"))
    drawn = [case for case in cases if not case.flags]
    assert len(drawn) < len(cases) < 150
    assert sum(case.panic is None for case in drawn) > 0.75 * len(drawn)
