"""A prepared call gives what the operator gives, and excuses nothing."""

from itertools import islice

import pytest

import ops
import vectors
from fixedpoint import CairoPanic, FP16x16, running
from ops import Tensor
from ops.core.prepared import PreparedCalls
from ops.registry import OPERATORS
from tests.support import outcome, slow_after
from tools import plain_path

ONE_STEP = """
    nn.hard_sigmoid nn.leaky_relu nn.sigmoid nn.softplus nn.softsign tensor.abs tensor.acos tensor.acosh tensor.add
    tensor.asin tensor.asinh tensor.atan tensor.bitwise_and tensor.bitwise_or tensor.bitwise_xor tensor.ceil tensor.cos
    tensor.cosh tensor.div tensor.erf tensor.exp tensor.log tensor.mul tensor.neg tensor.pow tensor.round tensor.shrink
    tensor.sign tensor.sin tensor.sinh tensor.sqrt tensor.sub tensor.tanh
"""
PREPARED = [*ONE_STEP.split(), *(name for name, declared in OPERATORS.items() if declared.shortcut)]


@pytest.mark.parametrize("name", slow_after(1, PREPARED))
def test_prepared_calls_give_the_plain_answers(name, monkeypatch):
    declared = OPERATORS[name]
    f = declared.types[0]
    with plain_path.alone():
        calls = [case.arguments() for case in vectors.generate(name, dtype=f) if case.unsupported is None]
        expected = [outcome(declared, f, arguments) for arguments in calls]
    for cost in ("_PLAIN_CALL_COST", "_COMPILED_CALL_COST"):
        monkeypatch.setattr(f"ops.quantized.tables.{cost}", 1 << 20)  # Then a table is made at once.
    prepared, answered = PreparedCalls(declared.signature, declared.shortcut), 0
    with running("compiled"):
        for arguments, answer in zip(calls, expected, strict=True):
            prepared.serve(f, arguments)  # A small call is prepared when it comes again.
            if (result := prepared.serve(f, arguments)) is not None:
                assert result == answer == prepared.replay(arguments)
                answered += 1
    assert answered >= sum(isinstance(answer, Tensor) for answer in expected) / 4 > 0


def test_no_other_operator_is_prepared():
    """Any that is must join the test above."""
    names = {row.op for row in vectors.operators()} - set(PREPARED)
    for declared in (OPERATORS[name] for name in sorted(names) if OPERATORS[name].prepared):
        f = declared.types[0]
        for case in islice(vectors.generate(declared.name, dtype=f), 10):
            assert not declared.prepared._prepare(f, case.arguments()), declared.name


@pytest.mark.slow
@pytest.mark.parametrize("function", [ops.mul, ops.matmul])
def test_a_prepared_call_takes_new_data_and_still_panics(function, monkeypatch):
    small, other, large = (Tensor.from_float([[value, 2], [-3, 4]], FP16x16) for value in (1, 5, 300))
    with running("plain"):
        expected = [outcome(function, x, x) for x in (other, large)]
    with running("compiled"):
        assert function(small, small) == function(small, small)
        assert outcome(function, large, large) == expected[1]
        monkeypatch.setattr("ops.registry._accept", None)  # so that only a prepared call can answer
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
