"""cubit's vectors, noise and random numbers from Python. The recordings test their values."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ops
from fixedpoint import CairoPanic, CubitF64, CubitF128, FP16x16, running
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.formats import FELT, PRIME
from ops import Tensor, cubit
from ops.core.tensor import wrap
from ops.cubit import Vec2, Vec3, Vec4, rand, simplex3, vecs
from ops.maths import pedersen
from tests.ops.core.test_vectorizing import assert_same_as_scalars, tensors_of

F = CubitF64
V = Vec3(*map(F.from_float, (1.5, -2, 0.25)))
SLOW = pytest.mark.slow
BOTH = pytest.mark.parametrize("number", [CubitF64, pytest.param(CubitF128, marks=SLOW)])
SEEDS = st.integers(-100, 100) | st.integers(-(2**126), 2**126) | st.integers(FELT.low, FELT.high)


@ops.vectorize
def geometry(x, y):
    a, b = Vec3(x, y, x), Vec3.splat(y).abs()
    normal = 2 * a.cross(b) - x / b
    flat = Vec2(x, y) % y
    return normal, Vec4(x, y, y, x).floor().div(3).norm(), cubit.max(0, flat.cross(1 - flat)), cubit.min(x, y)


@ops.vectorize
def dice(seed, low, high):
    return rand.fixed_between(seed, low, high) * rand.u64_between(seed, 1, 7)


@ops.vectorize
def converted(x, y):
    short, whole = (x.widen() * y.widen()).narrow(), F.try_from_i128(x.mag * int(y))
    if short is None:
        return F.from_i16(int(x) >> 17), False
    return +short if whole is None else whole + F.from_u8(y.mag & 255), whole is not None


@ops.vectorize
def noise(x, y, z):
    return simplex3.noise(Vec3(x, y, z))


@ops.vectorize
def layers(x, y, persistence):
    return simplex3.noise_octaves(Vec3(x, y, 1), 2, persistence)


@SLOW
@BOTH
@settings(max_examples=15)
@given(data=st.data())
def test_vectors_compile(number, data):
    tensors = [data.draw(tensors_of(number.format)) for _ in range(2)]
    assert geometry.why_plain(*tensors) is None
    assert_same_as_scalars(geometry, *tensors)


@pytest.mark.slow
@BOTH
@settings(max_examples=15)
@given(data=st.data(), seeds=st.lists(SEEDS, min_size=13, max_size=13))
def test_draws_compile(number, data, seeds):
    tensors = [wrap(seeds, FELT), *(data.draw(tensors_of(number.format)) for _ in range(2))]
    assert dice.why_plain(*tensors) is None
    assert_same_as_scalars(dice, *tensors)


@SLOW
@given(tensors_of(F.format), tensors_of(F.format))
def test_conversions_compile(x, y):
    assert converted.why_plain(x, y) is None
    assert_same_as_scalars(converted, x, y)


@SLOW
def test_a_none_that_is_used_is_left_to_python():
    x = Tensor.from_float([1, 2**40], CubitF128)
    for function in map(ops.vectorize, (lambda x: x.narrow(), lambda x: x.narrow() + 1, lambda x: F.from_u8(int(x)))):
        with running("compiled"):
            assert function.why_plain(x) is None
            assert function(x[:1]).item() == function(x[0])
            with pytest.raises((TypeError, ValueError), match=r"NoneType|outside u8"):
                function(x)


@SLOW
@pytest.mark.parametrize(("function", "number"), [(noise, CubitF64), (layers, CubitF128)])
@settings(max_examples=25)
@given(data=st.data())
def test_noise_compiles(function, number, data):
    tensors = [data.draw(tensors_of(number.format)) for _ in range(3)]
    assert function.why_plain(*tensors) is None
    assert_same_as_scalars(function, *tensors)


@pytest.mark.parametrize("speed", ["plain", "compiled"])
def test_a_panic_names_the_users_line(speed):
    @ops.vectorize
    def twice(v: Vec2[F]) -> Vec2[F]:
        first = v / v.x
        return first / v.y

    with running(speed):
        outcomes = twice.outcomes(Vec2(Tensor.from_float([0, 1], F), 0))
    start = twice.elementwise_function.__code__.co_firstlineno
    assert [panic.line for panic in outcomes.panics.values()] in (
        [f"{__file__}:{start + n}" for n in order] for order in ((2, 3), (3, 2))
    )
    assert outcomes.values == Vec2.splat(Tensor.from_float([0, 0], F))


def test_a_kernel_depends_on_all_that_its_function_reaches(monkeypatch):
    facts = [Snapshot(dice, geometry).facts]
    for holder, name in ((vecs._Vector, "__rmul__"), (vecs._Vector, "norm"), (rand, "_between")):
        monkeypatch.setattr(holder, name, lambda: None)
        facts.append(Snapshot(dice, geometry).facts)
    assert len(set(facts)) == 4


def test_a_number_stands_for_its_splat():
    two = Vec3.splat(F.from_int(2))
    assert V * 2 == 2 * V == np.int64(2) * V == V.mul(two.x) == V * two == V + V
    assert (two - V, two / V, two % V) == (2 - V, 2 / V, 2 % V)
    assert (str(V), pickle.loads(pickle.dumps(V))) == ("Vec3(1.5, -2, 0.25)", V)


def test_tensors_serve_for_numbers():
    x = Tensor.from_float([0.3, -7.1, 2], F)
    v, points = Vec3(x, x * x, -x), [Vec3(a, a * a, -a) for a in x]
    with running("plain"):
        for function in (simplex3.noise, lambda v: (v % 2).cross(v).norm(), lambda v: cubit.max(v.x, 0)):
            assert function(v).data == list(map(function, points))
        seeds = rand.derive(PRIME - 5, Tensor((3,), [1, 2, 3], "u32"))
        assert seeds.data == [rand.derive(-5, entropy) for entropy in (1, 2, 3)]
        for draw in (rand.u64_between, rand.u128_between, rand.u64_normal_between, rand.u128_normal_between):
            assert draw(seeds, 3, 1000).data == [draw(seed, 3, 1000) for seed in seeds.data]


@SLOW
def test_an_operand_past_a_kernels_integers_is_left_to_python():
    seed, high = rand.derive(1, 2), Tensor.from_float([1, 2], F)
    with running("compiled"):
        assert dice(seed, F.ZERO(), high).data == [dice(seed, F.ZERO(), x) for x in high]


@pytest.mark.parametrize(
    ("mistake", "error", "text"),
    [
        (lambda: V + Vec2(V.x, V.y), TypeError, "own size"),
        (lambda: V.dot(Vec4.splat(V.x)), TypeError, "own size"),
        (lambda: V * 0.5, TypeError, "from_float"),
        (lambda: simplex3.noise(tuple(V)), TypeError, "Vec3"),
        (lambda: simplex3.noise(Vec3(1, 2, 3)), TypeError, "CubitF64"),
        (lambda: simplex3.noise(Vec3.splat(FP16x16.ONE())), TypeError, "CubitF64"),
        (lambda: simplex3.noise_octaves(V, -1, 1), ValueError, "negative"),
        (lambda: simplex3.noise_octaves(V, 2.0, 1), TypeError, "int"),
        (lambda: cubit.max(V.x, CubitF128.ONE()), TypeError, "mixes only"),
        (lambda: rand.fixed_between(PRIME, 0, V.x), ValueError, "felt"),
        (lambda: rand.derive(0.5, 1), TypeError, "seed"),
        (lambda: rand.u64_between(1, -1, 5), ValueError, "magnitude"),
        (lambda: F.from_u8(256), ValueError, "outside u8"),
    ],
)
def test_mistakes(mistake, error, text):
    with pytest.raises(error, match=text):
        mistake()


def test_endless_octaves_are_refused(monkeypatch):
    monkeypatch.setattr(simplex3, "MAX_OCTAVES", 3)
    with pytest.raises(ops.TooLarge):
        simplex3.noise_octaves(V, 2**63, 1)


@given(st.integers(0, 2**32 - 1))
def test_the_two_ways_to_hash_agree(seed):
    assert pedersen.hashes([seed]) == [pedersen.hash_pair(seed, 1)]


@given(st.integers(0, 2**64 - 1), st.booleans())
def test_conversions_round_trip(mag, sign):
    x = F(mag, sign)
    assert x.widen().narrow() == F.unpack(x.pack()) == x
    assert CubitF128.unpack(x.widen().pack()).to_fraction() == Fraction(-mag if sign else mag, 2**32)


def test_conversions_fail_as_cubits_do():
    assert (F.try_from_u128(2**64), F.try_from_i128(-(2**64)), CubitF128(2**96).narrow()) == (None, None, None)
    for convert, value, message in (
        (F.try_from_u128, 2**32, "u64_mul Overflow"),
        (F.try_from_u256, 2**64, "Option::unwrap failed."),
        (CubitF128.from_i8, -128, "i8_sub Overflow"),
    ):
        with pytest.raises(CairoPanic, match=message):
            convert(value)
