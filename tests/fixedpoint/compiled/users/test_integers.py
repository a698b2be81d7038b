"""Cairo's integers give the same at both speeds."""

from typing import Annotated

import pytest

import ops
from fixedpoint import I8, I32, I64, I128, U8, U32, U64, U128, U256, CairoPanic, CubitF64, CubitF128, running, unwrap
from fixedpoint.execution.user_functions import Calls
from ops import Tensor
from ops.cubit import rand

WEIGHTS = [U64(3), U64(5), U64(1 << 63)]


@pytest.fixture(autouse=True)
def no_samples(monkeypatch):
    monkeypatch.setattr(Calls, "_agrees", lambda *_: True)  # The samples that run plain would hide a wrong kernel.


def edges(cls):
    f = cls.format
    sizes = {
        0,
        2,
        3,
        6,
        10**18,
        *((1 << bits) + step for bits in (1, 7, 31, 32, 63, 64, 126, 127, 128) for step in (-1, 0)),
    }
    values = sorted({f.low, f.high, *(x for size in sizes for x in (size, -size) if f.low <= x <= f.high)})
    return Tensor((len(values),), values, cls)


def agrees(function, *tensors):
    """Gives the texts of the panics."""
    function = ops.vectorize(function)
    assert function.why_plain(*tensors) is None
    with running("plain"):
        values, panics = function.attempt(*tensors)
    with running("compiled"):
        fast_values, fast_panics = function.attempt(*tensors)
    assert (fast_values, fast_panics.tolist()) == (values, panics.tolist())
    return set(panics.ravel())


@pytest.mark.parametrize(
    "cls", [U64, *(pytest.param(cls, marks=pytest.mark.slow) for cls in (U8, U128, U256, I8, I64, I128))]
)
def test_each_operation(cls):
    def unsigned(a, b, which):
        if which == 6:
            return (a & b) | (a ^ 5)
        return a.sqrt().into(cls) if which == 7 else a << 3 >> b % 9

    def signed(a, b, which):
        return -a if which == 6 else abs(a) if which == 7 else min(a, b)

    others = signed if cls.format.low else unsigned

    def operation(a: cls, b: cls, which: U8) -> cls:
        if which < 3:
            return a + b if which == 0 else a - b if which == 1 else a * b
        if which < 6:
            return a // b if which == 3 else a % b if which == 4 else a ** abs(b % 8)
        return others(a, b, which)

    values, which = edges(cls), Tensor((9,), range(9), U8)
    panics = agrees(operation, values.reshape(-1, 1, 1), values.reshape(-1, 1), which)
    assert {"", "Division by 0", f"{cls.format}_add Overflow", f"{cls.format}_mul Overflow"} <= panics


@pytest.mark.slow
def test_conversions():
    def converted(a: U128, b: I64) -> tuple[U64, CubitF128, I32, U8]:
        narrow = a.try_into(U64)
        if narrow is None:
            raise CairoPanic("wide")
        x = narrow.into(CubitF128) + b.into(I128).into(CubitF128)
        return narrow // 2, x, unwrap(b.try_into(I32)), unwrap(x.try_into(U8))

    assert {"", "wide", "Option::unwrap failed."} <= agrees(converted, edges(U128).reshape(-1, 1), edges(I64))


@pytest.mark.slow
def test_where_an_int_serves():
    def mixed(n: Annotated[int, "u64"], k: U32) -> tuple[CubitF64, U64]:
        x, total = CubitF64.from_u64(n % 100) + CubitF64.new_unscaled(k % 7), WEIGHTS[k % 3]
        for _ in range(k % 4):
            x, total = n * x / 3, total + n
        return rand.fixed_between(k, x, x + n) if n > x else x, total + U64(k)

    assert {"", "u64_mul Overflow", "u64_add Overflow"} <= agrees(mixed, edges(U64).reshape(-1, 1), edges(U32))


def test_only_an_annotation_makes_an_element_one_of_cairos_integers():
    def kinds(a: U32, b: int, c) -> tuple[bool, bool, bool]:
        return type(a) is U32, type(b) is int, type(c) is int

    one = Tensor((1,), [1], U32)
    assert [flag.item() for flag in ops.vectorize(kinds)(one, one, one)] == [True, True, True]
    with pytest.raises(TypeError, match="expected a tensor of u32"):
        ops.vectorize(kinds)(Tensor((1,), [1], U8), 1, 1)


def test_a_constant_past_the_kernels_integers_runs_plain():
    @ops.vectorize
    def complement(a: U256) -> U256:
        return U256.MAX() - a

    a = Tensor((1,), [5], U256)
    assert "U256(115792" in complement.why_plain(a)
    with running("compiled"):
        assert complement(a).item() == 2**256 - 6
