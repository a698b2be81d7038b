import gzip
import json
import operator
import pickle
from fractions import Fraction
from math import floor, isqrt
from pathlib import Path

import numpy as np
import pytest

from fixedpoint import (
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    U256,
    CairoPanic,
    CubitF64,
    CubitF128,
    FP16x16,
    as_format,
    unwrap,
)
from ops import Tensor
from ops.cubit import Vec3, rand, simplex3

UNSIGNED, SIGNED = (U8, U16, U32, U64, U128, U256), (I8, I16, I32, I64, I128)
OPERATORS = {"div": operator.floordiv, "rem": operator.mod}


def answer(function, *arguments):
    try:
        return function(*arguments)
    except CairoPanic as panic:
        return panic.message


def recorded(version):
    with gzip.open(Path(__file__).parents[1] / f"reference/integers/cairo-{version}.jsonl.gz") as lines:
        return list(map(json.loads, lines))


def test_every_recorded_answer():
    cases = [(version, case) for version in ("2.6.3", "2.20.0") for case in recorded(version)]
    assert len(cases) == 874
    for version, case in cases:
        cls, op = as_format(case["dtype"]).number, case["op"]
        expected = cls(int(case["ok"])) if "ok" in case else case["panic"]
        if version == "2.6.3" and "panic" in case and (op == "neg" or (op, cls) == ("mul", I128)):
            expected = "i128_mul Overflow" if op == "mul" else f"{cls.format}_neg Underflow"
        function, values = OPERATORS.get(op) or getattr(operator, op), list(map(int, case["args"].values()))
        assert repr(answer(function, *map(cls, values))) == repr(expected), case
        if len(values) == 2:
            assert repr(answer(function, cls(values[0]), values[1])) == repr(expected), case
            assert repr(answer(function, values[0], cls(values[1]))) == repr(expected), case


@pytest.mark.parametrize("cls", [U8, I8])
def test_a_power_panics_only_if_it_does_not_fit(cls):
    for base in range(cls.format.low, cls.format.high + 1):
        for exponent in range(10):
            fits = cls.format.low <= base**exponent <= cls.format.high
            assert answer(cls(base).pow, exponent) == (base**exponent if fits else f"{cls.format}_mul Overflow")
    assert cls(1) ** U32.MAX() == 1
    with pytest.raises(ValueError, match="outside u32"):
        cls(2) ** -1


@pytest.mark.parametrize(("cls", "half"), [*zip(UNSIGNED, (U8, U8, U16, U32, U64, U128), strict=True)])
def test_bits_and_roots(cls, half):
    high, bits = cls.format.high, cls.format.high.bit_length()
    assert [cls(12) & 10, 10 | cls(12), cls(12) ^ cls(10), ~cls(12)] == [8, 14, 6, high - 12]
    assert [cls(3) << 2, cls.MAX() >> U8(bits - 1)] == [12, 1]
    assert answer(operator.lshift, cls(2), bits - 1) == f"{cls.format}_mul Overflow"
    for value in (0, 15, 16, high):
        assert repr(cls(value).sqrt()) == repr(half(isqrt(value)))


def test_the_halves_of_a_u256():
    x = U256((5 << 128) + 7)
    assert repr((x.low, x.high)) == "(U128(7), U128(5))"


@pytest.mark.parametrize("source", UNSIGNED + SIGNED)
def test_conversions_among_integers(source):
    for target in UNSIGNED + SIGNED:
        holds = range(target.format.low, target.format.high + 1)
        for value in (source.MIN(), source.ONE(), source.MAX()):
            assert repr(value.try_into(target)) == repr(target(value) if int(value) in holds else None)
        if source.format.low in holds and source.format.high in holds:
            assert repr(source.MAX().into(target)) == f"{target.__name__}({source.format.high})"
        else:
            with pytest.raises(TypeError, match="write try_into"):
                source(1).into(target)


def test_conversions_with_fixed_point():
    assert I8(-3).into(CubitF64) == CubitF64.from_int(-3)
    assert answer(U64(1 << 32).into, CubitF64) == "u64_mul Overflow"
    assert U128(1 << 64).try_into(CubitF64) is None
    assert repr(U256(7).try_into(CubitF128)) == repr(CubitF128.from_int(7))
    assert repr(CubitF128.from_str("300.9").try_into(U16)) == "U16(300)"
    assert CubitF128.from_int(300).try_into(U8) is CubitF64(0, True).try_into(U8) is None
    assert CubitF64.ONE().into(CubitF128).try_into(CubitF64).mag == 1 << 32
    assert answer(unwrap, None) == "Option::unwrap failed."
    assert unwrap(U8(0)) == 0
    for value, target in [
        (U128(1), CubitF64),
        (U8(1), FP16x16),
        (CubitF64(1), U8),
        (CubitF64(1), FP16x16),
        (U8(1), int),
    ]:
        with pytest.raises(TypeError):
            value.into(target)


@pytest.mark.parametrize(
    "text",
    [
        "U8(1) + U16(1)",
        "U8(1) < I8(1)",
        "U8(1) * 0.5",
        "U8(4) / 2",
        "4 / U8(2)",
        "-U8(1)",
        "I8(1) & 1",
        "U256(1e18)",
        "U8(True)",
    ],
)
def test_what_cairo_would_not_compile_is_refused(text):
    with pytest.raises(TypeError):
        eval(text)


@pytest.mark.parametrize("text", ["U8(256)", "U8(1) + 256", "-1 * U8(1)", "I8(U8(128))", "2 ** U32.MAX()"])
def test_an_int_must_fit(text):
    with pytest.raises(ValueError, match=r"outside|exponent"):
        eval(text)


def test_as_a_python_value():
    x = U64(7)
    assert (str(x), f"{x:#x}", float(x), Fraction(x), divmod(x, 2), bool(U8(0))) == ("7", "0x7", 7, 7, (3, 1), False)
    assert {x: 1}[7] == {x: 1}[U8(7)] == {x: 1}[CubitF64.from_int(7)]
    assert repr(pickle.loads(pickle.dumps(x))) == repr(np.int64(3) + U64(4)) == "U64(7)"
    assert (floor(U256.MAX()), round(x), x.bit_length(), divmod(9, x)) == (2**256 - 1, 7, 3, (1, 2))
    assert -1 < x < 1 << 300
    assert repr((10 ** U8(30), 1 << U8(40), abs(I8(-3)))) == f"({10**30}, {1 << 40}, I8(3))"
    with pytest.raises(AttributeError):
        x.value = 1


@pytest.mark.parametrize(
    "use",
    [
        lambda n: (list(range(n)), "abcde"[n], np.arange(5)[n]),
        lambda n: (ONE * n, n / ONE, n - ONE, ONE**n, n > ONE, n == ONE, Vec3.splat(ONE) * n, n * Vec3.splat(ONE)),
        lambda n: (
            CubitF64(n),
            CubitF64.new_unscaled(n),
            CubitF64.from_u64(n),
            CubitF64.from_i8(n),
            CubitF64.from_int(n),
        ),
        lambda n: (
            CubitF64.from_felt(n),
            CubitF64.from_float(n),
            CubitF64.try_from_u256(n),
            CubitF64.from_unscaled_felt(n),
        ),
        lambda n: (Tensor((n,), [n] * n, "u32"), Tensor.from_raw([n], "fp16x16"), Tensor.from_float([n], "fp16x16")),
        lambda n: (
            Tensor((1,), [4], "u32") * n,
            n + Tensor.from_float([1], "fp16x16"),
            Tensor((4,), range(4), "i8")[n],
        ),
        lambda n: (rand.derive(n, n), rand.fixed_between(n, ONE, n), rand.fixed_between(-5, n, 9 * ONE)),
        lambda n: (rand.u64_between(n, 1, n), rand.u128_normal_between(n, n, 9)),
        lambda n: simplex3.noise_octaves(Vec3.splat(ONE / 7), n, n),
    ],
)
def test_it_serves_where_an_int_does(use):
    assert repr(use(U32(3))) == repr(use(3))


ONE = CubitF64.ONE()


def test_beside_a_fixed_point_number_it_panics_if_too_large():
    assert answer(operator.mul, FP16x16.ONE(), U32(1 << 16)) == "u32_mul Overflow"
    assert answer(FP16x16.from_int, U64(1 << 32)) == "Option::unwrap failed."


def test_it_shows_a_tensors_type():
    assert Tensor((1,), [U64(3)]) == Tensor((1,), [3], U64) == Tensor((1,), [3], "u64")


@pytest.mark.parametrize("cls", [U64, U128, I128, U256])
def test_a_large_tensor_keeps_its_values(cls):
    for last in (1 << 63, cls.format.low, cls.format.high):
        values = [*range(99), last]
        tensor = Tensor((100,), values, cls)
        assert tensor.tolist() == tensor.to_raw().tolist() == list(tensor.data) == values
        assert tensor == Tensor.from_raw(values, cls) == pickle.loads(pickle.dumps(tensor))
        assert tensor[:99].astype(U8) == Tensor((99,), range(99), U8)
        assert (tensor[-1], tensor.to_float()[-1]) == (last, float(last))


def test_an_int_that_is_too_large_for_its_neighbour_says_what_to_write():
    with pytest.raises(ValueError, match="4294967296 is outside u32; convert the U32 with into"):
        2**32 // U32(3)
