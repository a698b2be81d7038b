"""The number classes: construction, conversions, Python's protocols, and the laws that hold."""

import copy
import math
import operator
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import fixedpoint
from fixedpoint import CairoPanic, CubitF64, CubitF128, FP8x23, FP8x23W, FP16x16, FP16x16W, FP32x32, FP64x64
from ops import Tensor
from tests.support import outcome

CLASSES = [FP16x16, FP8x23, FP16x16W, FP8x23W, FP32x32, FP64x64, CubitF64, CubitF128]
each_class = pytest.mark.parametrize("cls", CLASSES)


def numbers_of(cls, spare_bits=0):
    sizes = st.integers(0, cls.format.magnitude_bits - spare_bits).flatmap(lambda bits: st.integers(0, 2**bits - 1))
    return st.builds(cls, sizes, st.booleans())


def several(count, spare_bits=0):
    return st.sampled_from(CLASSES).flatmap(lambda cls: st.tuples(*[numbers_of(cls, spare_bits)] * count))


numbers = st.sampled_from(CLASSES).flatmap(numbers_of)


def value_or_message(function, *arguments):
    try:
        return function(*arguments)
    except CairoPanic as panic:
        return panic.message


@each_class
def test_construction_checks_its_arguments(cls):
    largest = cls.format.max_magnitude
    assert (cls(largest, True).mag, cls(largest, True).sign) == (largest, True)
    assert cls(np.uint8(3), np.True_) == cls(3, True)
    for mag in (-1, largest + 1, 10**5000):
        with pytest.raises(ValueError, match="the magnitude of"):
            cls(mag)
    for arguments in [(1.5,), ("1",), (True,), (1, 1), (1, None)]:
        with pytest.raises(TypeError):
            cls(*arguments)


@each_class
def test_real_values_enter_by_every_door(cls):
    expected = cls(3 * cls.format.one // 2, True)
    doors = [cls.from_float(-1.5), cls.from_float(np.float32(-1.5)), cls.from_fraction(Fraction(-3, 2))]
    assert [*doors, cls.from_str(" -15E-1 ")] == [expected] * 4
    assert cls.from_int(-2) == cls.new_unscaled(2, True) == cls.from_felt(-2 * cls.format.one)


@each_class
def test_what_does_not_fit_is_refused(cls):
    limit = (cls.format.max_magnitude + 1) // cls.format.one
    assert int(cls.from_int(1 - limit)) == 1 - limit
    for value in (limit, -limit, math.inf, math.nan, 10**5000):
        with pytest.raises(ValueError, match="does not fit"):
            cls.from_float(value)
    for text in ("1e999999999", "nan", "-inf", "", "1,5", "1" * 20_000):
        with pytest.raises(ValueError, match=r"fit|decimal"):
            cls.from_str(text)


@pytest.mark.parametrize(("quarters", "truncated", "nearest"), [(1, 0, 0), (2, 0, 0), (3, 0, 1), (6, 1, 2), (10, 2, 2)])
@each_class
def test_rounding_at_the_door_never_makes_nan(cls, quarters, truncated, nearest):
    value = -quarters / 4 / cls.format.one
    assert cls.from_float(value) == cls(truncated, truncated > 0)
    assert cls.from_float(value, "nearest") == cls(nearest, nearest > 0)


@each_class
@pytest.mark.parametrize("rounding", ["truncate", "nearest"])
def test_arrays_of_floats_enter_as_single_ones_do(cls, rounding):
    f = cls.format
    sizes = [(2.0**bits + step) / f.one for bits in range(f.magnitude_bits + 1) for step in (-0.75, -0.5, 0, 0.5)]
    sizes += [math.nextafter(size, 0) for size in sizes[-12:]]
    fitting = {}
    for value in [*sizes, *(-size for size in sizes), 1e308, math.nan, -math.inf]:
        try:
            fitting[value] = cls.from_float(value, rounding)
        except ValueError:
            with pytest.raises(ValueError, match="does not fit"):
                Tensor.from_float([0.0, value, 1.0], cls, rounding)
        else:
            assert Tensor.from_float([value], cls, rounding).data[0] == fitting[value]
    assert list(Tensor.from_float(list(fitting), cls, rounding).data) == list(fitting.values())


def test_arrays_of_other_types_enter_exactly():
    assert Tensor.from_float(np.array([-(2**62) - 1]), FP64x64).data[0] == FP64x64.from_int(-(2**62) - 1)
    assert Tensor.from_float(np.array([2**48 - 1]), FP16x16W).data[0] == FP16x16W.from_int(2**48 - 1)
    assert Tensor.from_float(np.float16([-1000.5]), FP16x16).data[0] == FP16x16.from_float(-1000.5)
    long = np.arange(-40_000, 40_000)
    assert np.array_equal(Tensor.from_float(long, FP16x16).to_raw(), long << 16)


@given(numbers)
def test_round_trips(x):
    cls = type(x)
    assert eval(repr(x), vars(fixedpoint)) == cls.from_str(str(x)) == pickle.loads(pickle.dumps(x)) == copy.copy(x) == x
    assert Fraction(str(x)) == x.to_fraction() == Fraction(-x.mag if x.sign else x.mag, cls.format.one)
    assert hash(cls(x.mag, x.sign)) == hash(x)


@pytest.mark.parametrize("name", ["mag", "sign", "format", "other"])
def test_values_are_immutable(name):
    with pytest.raises(AttributeError):
        setattr(FP16x16(1), name, 0)


@pytest.mark.parametrize("other", [FP8x23(1), FP16x16W(1), True, 1.0, np.float32(1), Fraction(1)])
def test_types_never_mix(other):
    x = FP16x16(1)
    for function in (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, operator.lt):
        for pair in ((x, other), (other, x)):
            with pytest.raises(TypeError):
                function(*pair)
    with pytest.raises(TypeError):
        x.pow(other)


@pytest.mark.parametrize("function", [operator.add, operator.sub, operator.mul, operator.truediv, operator.mod, pow])
@pytest.mark.parametrize("whole", [3, -2, np.int8(5)])
def test_an_integer_converts_exactly_on_either_side(function, whole):
    x, converted = FP16x16.from_int(2), FP16x16.from_int(whole)
    assert (function(x, whole), function(whole, x)) == (function(x, converted), function(converted, x))
    with pytest.raises(ValueError, match="does not fit"):
        function(x, 1 << 16)


def test_no_comparison_is_false_because_of_a_type():
    one = FP16x16.ONE()
    assert one == 1 == FP8x23.ONE() == one != FP8x23(65536)
    assert hash(one) == hash(1) == hash(FP8x23.ONE())
    assert hash(FP16x16(3, True)) == hash(Fraction(-3, 65536))
    assert -(10**30) < FP16x16.NaN() < 0 <= FP16x16.ZERO() < 10**30
    with pytest.raises(TypeError, match=r"write FP16x16.from_float\(1.0\)"):
        operator.eq(one, 1.0)


@given(numbers)
def test_pythons_functions_agree_with_orions(x):
    assume(x.mag <= x.format.max_magnitude - x.format.one)
    results = [math.floor(x), math.ceil(x), round(x), int(x), math.trunc(x)]
    assert {type(result) for result in results} == {int}
    assert results == [int(x.floor()), int(x.ceil()), int(x.round()), *[int(x.to_fraction())] * 2]
    assert round(x, 0).mag == x.round().mag
    assert round(x, 10**9).mag == x.mag
    assert abs(x) == x.abs() == type(x)(x.mag)
    assert float(x) == float(x.to_fraction())


def test_halves_round_away_from_zero():
    assert [round(FP16x16.from_float(value)) for value in (0.5, 2.5, -2.5)] == [1, 3, -3]
    assert round(FP16x16.from_float(-125), -1) == FP16x16.from_int(-130)
    assert round(FP16x16.from_float(0.125), 2) == FP16x16.from_str("0.13", "nearest")
    x = FP16x16.from_float(-1234.125)
    assert [f"{x}", f"{x:.2f}", f"{x:>10,.1f}"] == ["-1234.125", "-1234.13", "  -1,234.1"]
    assert f"{FP64x64(1):.64f}" == str(FP64x64(1))


def test_powers():
    x = FP16x16.from_float(1.5)
    assert x**2 == x ** FP16x16.from_int(2) == x * x
    assert x**-1 == FP16x16.ONE() / x
    for exponent in (0.5, FP8x23.ONE()):
        with pytest.raises(TypeError):
            x**exponent


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: FP16x16.INF() + FP16x16(1), "'u32_add Overflow' in fp.add with raw operands 4294967295, 1"),
        (lambda: FP16x16.NaN().sqrt(), "'must be positive' in fp.sqrt with raw operands -0"),
        (lambda: FP16x16(0) ** -1, "'Division by 0' in fp.pow with raw operands 0, -65536"),
        (lambda: FP8x23.new_unscaled(512, True), "'u32_mul Overflow' in fp.new_unscaled with raw operands -512"),
        (lambda: FP8x23.from_felt(2**32), "'Option::unwrap failed.' in fp.from_felt with raw operands 4294967296"),
        (
            lambda: FP8x23(2**30).try_into_i8(),
            "'Option::unwrap failed.' in fp.try_into_i8 with raw operands 1073741824",
        ),
        (lambda: FP32x32(1).signum(), "'not supported!' in fp.sign with raw operands 1"),
    ],
)
def test_a_panic_names_its_operation_and_operands(call, text):
    assert outcome(call).startswith(f"{text}: ")


@given(st.sampled_from([FP16x16, FP8x23]).flatmap(numbers_of))
def test_narrowing_undoes_widening(x):
    assert x.widen().narrow() == x
    assert type(x.widen())(2**32 + x.mag).narrow() is None


@given(several(2))
def test_sums_and_products_commute_even_in_their_panics(pair):
    for function in (operator.add, operator.mul):
        assert value_or_message(function, *pair) == value_or_message(function, *reversed(pair))


@given(several(3, spare_bits=2))
def test_sums_are_exact_and_associate_in_value(triple):
    a, b, c = triple
    assert ((a + b) + c).to_fraction() == (a + (b + c)).to_fraction() == sum(x.to_fraction() for x in triple)
    assert ((a + b) - b).to_fraction() == a.to_fraction()


@given(several(2))
def test_products_and_quotients_truncate(pair):
    a, b = pair
    for function in (operator.mul, operator.truediv) if b else (operator.mul,):
        exact = abs(function(a.to_fraction(), b.to_fraction())) * a.format.one
        fits = exact < a.format.max_magnitude + 1
        expected = type(a)(int(exact), a.sign != b.sign) if fits else a.format.result_overflow
        assert value_or_message(function, a, b) == expected


@given(several(2))
def test_the_order_is_that_of_the_values_with_negative_zero_first(pair):
    a, b = pair
    keys = [(x.to_fraction(), not x.sign) for x in pair]
    for compare in (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt):
        assert compare(a, b) == compare(*keys)


@given(numbers)
def test_identities(x):
    assert x * x.ONE() == x / x.ONE() == x**1 == operator.neg(-x) == x
    assert x**0 == x.ONE()
