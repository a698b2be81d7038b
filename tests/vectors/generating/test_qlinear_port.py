from itertools import islice

import pytest

import vectors
from tests.vectors.generating.qlinear_port import FIXED, MISTAKES, Port

TYPES = [suite.dtype.name for suite in vectors.suites("tensor.qlinear_concat") if suite.dtype in suite.operator.types]


def level_1(dtype, seed):
    return set(vectors.generate("tensor.qlinear_concat", dtype=dtype, seed=seed))


def failures(port, cases):
    return [case for case in cases if port.answer(case.args) != case.answer]


@pytest.mark.parametrize("dtype", TYPES)
def test_the_right_port_passes(dtype):
    assert failures(Port(dtype), vectors.generate("tensor.qlinear_concat", dtype=dtype, count=400)) == []


@pytest.mark.parametrize("dtype", FIXED)
def test_level_1_fails_every_wrong_port_whatever_the_seed(dtype):
    hard = level_1(dtype, seed=0) & level_1(dtype, seed=1)
    assert [mistake for mistake in MISTAKES if not failures(Port(dtype, mistake), hard)] == []


def test_level_2_keeps_drawing_faults():
    late = list(islice(vectors.generate("tensor.qlinear_concat", dtype="fp16x16", seed=7, count=3000), 1000, None))
    panics = {case.panic for case in late}
    assert {"wrong tensor shape", "tensors shape must match", "Shape is not the same", "u32_add Overflow"} <= panics
    assert any(case.panic and "SeveralChanges" in case.flags for case in late)
    assert sum(case.panic is None for case in late) > len(late) / 2
    assert failures(Port("fp16x16", "joins enlarged inputs"), late)
