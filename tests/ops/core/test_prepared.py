"""A prepared call gives what the operator gives, and excuses nothing."""

import pytest

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, running
from ops import Tensor
from ops.core.registry import OPERATORS
from tests.support import outcome

PREPARABLE = [row.op for row in vectors.operators() if OPERATORS[row.op].prepared]


@pytest.mark.parametrize("name", PREPARABLE)
def test_every_call_can_be_repeated(name):
    with running("plain"):
        for case in vectors.generate(name, dtype=OPERATORS[name].types[0]):
            assert case.answered() == case == case.answered()


@pytest.mark.slow
@pytest.mark.parametrize("function", [ops.mul, ops.matmul])
def test_a_prepared_call_takes_new_data_and_still_panics(function, monkeypatch):
    small, other, large = (Tensor.from_float([[value, 2], [-3, 4]], FP16x16) for value in (1, 5, 300))
    with running("plain"):
        expected = [outcome(function, x, x) for x in (other, large)]
    with running("compiled"):
        assert function(small, small) == function(small, small)
        assert outcome(function, large, large) == expected[1]
        monkeypatch.setattr("ops.core.registry._accept", None)  # so that only a prepared call can answer
        assert function(other, other) == expected[0]


@pytest.mark.parametrize("other", [Tensor.from_float([1, 2], "fp8x23"), [1, 2], Tensor((2,), [1, 2], "i32").codes])
def test_a_prepared_call_refuses_what_the_operator_does(other):
    x = Tensor.from_float([1, 2], FP16x16)
    with running("compiled"):
        assert ops.add(x, x) == ops.add(x, x) == ops.add(x, x)
        with pytest.raises(TypeError):
            ops.add(x, other)


def test_a_number_belongs_to_the_call():
    x = Tensor.from_float([-4], FP16x16)
    with running("compiled"):
        assert [float(ops.leaky_relu(x, FP16x16.from_float(a))[0]) for a in (0.5, 0.5, 0.5, 0.25)] == [-2, -2, -2, -1]
        with pytest.raises(CairoPanic):
            ops.leaky_relu(x, FP16x16.ONE())
