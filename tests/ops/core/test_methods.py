"""A tensor as a NumPy user meets it: printing, numbers as operands, casts and methods."""

import inspect
import operator
from fractions import Fraction
from math import trunc
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ops
import vectors
from fixedpoint import CubitF64, CubitF128, FP8x23, FP16x16, FP32x32, FP64x64, Unsupported, as_format
from ops import Tensor
from ops.core.methods import METHODS
from tests.support import ROOT, outcome

F = FP16x16
T = Tensor.from_float([[1.5, -2], [0.25, 3]], F)
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
ORDERINGS = [operator.lt, operator.le, operator.gt, operator.ge]
STUB = ROOT / "ops" / "core" / "methods.pyi"
DERIVED = "    # Derived from the operators. To renew: python -m tests.ops.core.test_methods\n    # fmt: off\n"


def written(hint):
    origin, parts = get_origin(hint), list(map(written, get_args(hint)))
    if origin in (Union, UnionType):
        return " | ".join(parts)
    if origin:
        return f"{origin.__name__}[{', '.join(parts)}]"
    return {NoneType: "None", Any: "Fixed | int"}.get(hint, hint.__name__)  # Only an `Operand` has `Any`.


def derived_stub():
    lines = []
    for name in sorted(METHODS.keys() - {"sign", "reshape"}):
        function = inspect.unwrap(METHODS[name])
        if not function.__module__.startswith("ops."):  # another test declared it
            continue
        hints = get_type_hints(function)
        parameters = ["self"]
        for p in list(inspect.signature(function).parameters.values())[1:]:
            parameters += ["*"] * (p.kind is p.KEYWORD_ONLY and "*" not in parameters)
            hint = "DTypeLike | None" if p.name == "dtype" else written(hints[p.name])
            parameters.append(f"{p.name}: {hint}{' = ...' * (p.default is not p.empty)}")
        lines.append(f"    def {name}({', '.join(parameters)}) -> {written(hints['return'])}: ...\n")
    return "".join(lines)


def test_type_checkers_are_told_every_method():
    assert STUB.read_text().partition(DERIVED)[2] == derived_stub()


def test_a_method_is_its_operator():
    assert (T.exp(), T.reduce_sum([0], keepdims=False)) == (ops.exp(T), ops.reduce_sum(T, [0], False))
    assert (abs(T), T.signum(), T.add(T)) == (ops.abs(T), ops.sign(T), T + T)
    assert T.reshape([0, -1], False) == T.reshape([2, 2], allowzero=True) == T


def test_print_shows_rows_of_exact_decimals():
    assert str(T) == "[[ 1.5   -2]\n [0.25    3]]"
    assert str(Tensor((2,), [F(1), F(0, True)])) == "[0.0000152587890625                 -0]"
    assert (str(T[0, 0, ...]), str(T[:0]), str(Tensor((2,), [1, -2], "i8"))) == ("1.5", "[]", "[ 1 -2]")
    assert len(str(Tensor.from_float(np.ones((1000, 1000)), FP64x64))) < 200


@pytest.mark.parametrize("number", [F, FP64x64, CubitF64, CubitF128])
@pytest.mark.parametrize("function", ARITHMETIC + ORDERINGS)
def test_numbers_and_ints_act_on_each_element(number, function):
    x = Tensor.from_float([[1.5, 2], [0.25, 3]], number)
    for other in (2, np.int64(2), number.from_float(0.5)):
        assert function(x, other).data == [function(element, other) for element in x.data]
        assert function(other, x).data == [function(other, element) for element in x.data]
        assert [function(x[index], other).shape for index in (np.s_[:0], np.s_[0, 0, ...])] == [(0, 2), ()]


@pytest.mark.parametrize("function", [*ARITHMETIC, *ORDERINGS, ops.add, ops.clip, operator.contains])
def test_a_float_is_refused_with_what_to_write(function):
    with pytest.raises(TypeError, match=r"FP16x16.from_float\(0.5\)"):
        function(T, 0.5)


@pytest.mark.parametrize("other", [3, 0.5, F.ONE(), T.tolist(), T.to_float(), T.astype(FP32x32)], ids=type)
def test_equality_is_never_false_because_of_a_type(other):
    for compare in (operator.eq, operator.ne, lambda a, b: b == a):
        with pytest.raises(TypeError, match="== compares"):
            compare(T, other)


def test_ints_serve_as_an_operators_numbers():
    assert ops.clip(T, 0, 2) == ops.clip(T, F.ZERO(), F.from_int(2))
    assert (3 in T, 4 in T, 10**9 in T) == (True, False, False)
    with pytest.raises(TypeError, match="dtype="):
        ops.dequantize_linear(Tensor((1,), [1], "i8"), 2, 1)
    with pytest.raises(ValueError, match="outside i8"):
        Tensor((1,), [1], "i8") + 200


def test_comparisons_select():
    for condition in (T > 0, ops.greater(T, 0), ops.less(-T, 0), ops.relu(T)):
        assert ops.where(condition, T, 0) == ops.relu(T)
    assert T[(T > 0) & ~(T >= 3) | (T < -1)].to_float().tolist() == [1.5, -2, 0.25]
    assert ops.where(T > 0, 1, F.HALF()).to_float().tolist() == [[1, 0.5], [1, 1]]


def test_numpys_conveniences():
    assert ops.transpose(T, [1, 0]) == T.T
    assert T.reshape(4) == T.reshape((-1,)) == T.reshape(1, 4)[0]
    assert (T[1:, 1:].item(), T.tolist()[0]) == (F.from_int(3), [F.from_float(1.5), F.from_int(-2)])
    for mistake in (T.item, lambda: T.reshape(3)):
        with pytest.raises(ValueError, match="shape"):
            mistake()


TYPES = st.sampled_from([*map(as_format, (F, FP8x23, FP32x32, FP64x64, "i8", "u32"))])


@given(TYPES, TYPES, st.sampled_from(["truncate", "nearest"]), st.data())
def test_a_cast_rounds_the_exact_value(source, target, rounding, data):
    bits = st.integers(0, source.high.bit_length())
    raw = data.draw(bits.flatmap(lambda n: st.integers(max(1 - 2**n, source.raw_value(source.low)), 2**n - 1)))
    expected = (round if rounding == "nearest" else trunc)(Fraction(raw * target.one, source.one))
    if target.raw_value(target.low) <= expected <= target.high:
        assert Tensor.from_raw([raw], source).astype(target, rounding).to_raw().tolist() == [expected]
    else:
        with pytest.raises(ValueError, match=target.name):
            Tensor.from_raw([raw], source).astype(target, rounding)


def test_a_cast_keeps_negative_zero_and_rounds_ties_to_even():
    assert Tensor((1,), [F(0, True)]).astype(FP64x64).item() == FP64x64(0, True)
    assert Tensor.from_float([0.5, 1.5, -2.5], F).astype("i8", "nearest").tolist() == [0, 2, -2]


@pytest.mark.parametrize("number", [CubitF64, CubitF128])
@pytest.mark.parametrize("name", ["exp", "sqrt", "sin", "ln", "floor", "tan_fast", "atanh"])
def test_cubits_tensors_have_cubits_functions(number, name):
    x = Tensor.from_float([0.3, 0.9], number)
    assert getattr(x, name)().data == [getattr(element, name)() for element in x.data]


def test_no_case_has_a_tensor_of_cubit():
    x = {"dtype": "cubit_f64", "shape": [1], "data": ["1"]}
    with pytest.raises(Unsupported):
        vectors.Case.from_json({"op": "tensor.exp", "dtype": "cubit_f64", "args": {"self": x}}).run()
    assert "no implementation" in outcome(ops.erf, Tensor.from_float([1], CubitF64))


if __name__ == "__main__":
    STUB.write_text(STUB.read_text().partition(DERIVED)[0] + DERIVED + derived_stub())
