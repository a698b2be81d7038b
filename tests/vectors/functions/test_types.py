"""Functions of integers, Options, arrays and structs, and methods."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Annotated, Generic, NamedTuple, NewType, Self, TypeVar

import pytest

import vectors
from fixedpoint import I32, U8, U32, U64, U128, U256, CubitF64, FP16x16, unwrap
from tests.support import fpvec
from vectors import BadInput, functions
from vectors.accuracy import own
from vectors.functions import OwnFunction, edges

WAD = U256(10**18)
TABLE = list(range(9))
Time = Annotated[int, "u64"]


@pytest.fixture(autouse=True)
def few_probes(monkeypatch):
    monkeypatch.setattr(edges, "_PROBES", 200)


def wad_mul(a: U256, b: U256) -> U256:
    return (a * b + WAD // 2) // WAD


@dataclass(frozen=True, slots=True)
class Fee:
    rate: U8
    cap: U64 | None


@dataclass(frozen=True)
class Pool:
    reserves: Annotated[list[U64], 2]
    fee: Fee

    def charge(self, amount):
        fee = amount * self.fee.rate.into(U64) // 100
        return fee if self.fee.cap is None else min(fee, self.fee.cap)

    def deposit(self, amount: U64) -> Self | None:
        if amount == 0:
            return None
        return Pool([self.reserves[0] + amount - self.charge(amount), *self.reserves[1:]], self.fee)


def panics(function, ranges=None):
    return {case.panic for case in functions.generate(function, ranges)} - {None}


def test_an_annotated_int_has_cairos_arithmetic():
    def accrued(rate: CubitF64, start: Time, now: Time) -> CubitF64:
        return rate * (now - start)

    assert {"u64_sub Overflow", "u64_mul Overflow"} <= panics(accrued)
    report = own.table(own.measure(accrued, ranges={"start": "0:100", "now": "0:100"}, samples=50))
    assert "'u64_sub Overflow'" in report


def test_a_plain_int_is_a_u32_and_an_int_result_converts():
    def before(n: int) -> int:
        return n - 1 if n < 5 else 7

    function = OwnFunction(before)
    assert function.operator.signature_text == "(n: u32) -> u32"
    assert function.outcomes([(3,), (9,)]) == [function.outcome((3,)), function.outcome((9,))] == [(2,), (7,)]
    assert panics(before) == {"u32_sub Overflow"}


def test_an_amount_reaches_both_sides_of_its_overflow():
    cases = list(functions.generate(wad_mul, {"b": "1e30"}))
    answers = {int(case.args["a"]): case.panic or int(case.ok) for case in cases}
    last = U256.format.high // 10**30
    assert (answers[last], answers[last + 1]) == (last * 10**12, "u256_mul Overflow")
    assert {case.dtype for case in cases} == {"u256"}
    assert sum(10**6 < a < last for a in answers) > 20


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_that_overflows_just_before_its_product_is_found(seed):
    def accrued(rate: U128, last: U64, now: U64, index: U128) -> U128:
        growth = rate * (now - last).into(U128) // 1000 + 10**9
        return (growth * index + 10**9 // 2) // 10**9

    assert "u128_add Overflow" in {case.panic for case in functions.generate(accrued, seed=seed)}


def test_a_wrong_u256_past_the_felts_is_a_mismatch():
    case = {"op": "own.wad_mul", "dtype": "u256", "args": {"a": "0", "b": "0"}, "ok": str(2**255)}
    result = fpvec("check", "-", f"{__file__}:wad_mul", stdin=json.dumps(case))
    assert (result.returncode, f"distance {2**255} raw" in result.stdout) == (1, True)


def in_a_while_loop(amount: U128, n: U64) -> U128:
    while n != 0 and amount > 1000:
        n -= 1
    return amount * 3


def repeated_by_python(amount: U128, n: U64) -> U128:
    return amount * 3 + len([0] * n)


def as_an_index(amount: U128, n: U64) -> U128:
    return amount * 3 + TABLE[n]


def as_an_exponent(amount: U128, n: U64) -> U128:
    return amount * 2**n


@pytest.mark.parametrize("function", [in_a_while_loop, repeated_by_python, as_an_index, as_an_exponent])
def test_a_count_stays_small_while_the_amount_beside_it_overflows(function):
    (suite,) = functions.suites(function)
    cases = list(suite)
    assert "u128_mul Overflow" in {case.panic for case in cases}
    assert max(int(case.args["n"]) for case in cases) == 8
    assert "n keeps to 0 to 8" in suite.findings()


def test_a_loop_over_the_bits_of_an_amount_leaves_it_whole():
    def bits(amount: U64) -> U64:
        count, rest = U64(isqrt(amount) % 2), amount
        while rest:
            count, rest = count + 1, rest // 2
        return count + amount

    assert panics(bits) == {"u64_add Overflow"}


def test_an_error_that_no_integer_causes_still_stops_the_search():
    def broken(x: FP16x16, n: U32) -> U32:
        return n + TABLE[9 if x > 1000 else 0]

    with pytest.raises(BadInput, match="IndexError"):
        panics(broken)


def test_a_method_of_nested_structs(tmp_path):
    (suite,) = functions.suites(Pool.deposit)
    pool = "(Array[u64, 2], (u8, Option[u64]))"
    assert suite.operator.signature_text == f"(self: {pool}, amount: u64) -> Option[{pool}]"
    cases = list(suite)
    assert len({case.id for case in cases}) == len(cases)
    assert {case.panic for case in cases} == {None, "u64_add Overflow", "u64_sub Overflow", "u64_mul Overflow"}
    assert {case.args["self"][1][1] is None for case in cases} == {True, False}
    assert all((case.ok is None) == (case.args["amount"] == "0") for case in cases if not case.panic)
    vectors.write([suite], tmp_path)
    assert vectors.check(functions.bind(vectors.load(tmp_path), Pool.deposit)).passed == len(cases)
    assert vectors.check(vectors.load(tmp_path)).passed == len(cases)


def test_a_range_names_the_value_of_an_option_or_whether_it_has_one():
    def limit(x: U8 | None = None) -> U8:
        return unwrap(x)

    assert {case.args["x"] for case in functions.generate(limit, {"x": "4:5"})} == {None, "4", "5"}
    assert {case.args["x"] for case in functions.generate(limit, {"x": "4", "x.is_some": "true"})} == {"4"}


def test_a_method_from_the_command_line():
    case = {"op": "own.deposit", "dtype": "u64", "args": {"self": [["5", "6"], ["10", "3"]], "amount": "100"}}
    answered = fpvec("eval", f"{__file__}:Pool.deposit", stdin=json.dumps(case)).stdout
    assert json.loads(answered)["ok"] == [["102", "6"], ["10", "3"]]
    case["args"]["self"][0].pop()
    assert "expected a list of 2" in fpvec("eval", f"{__file__}:Pool.deposit", stdin=json.dumps(case)).stderr
    with pytest.raises(BadInput, match=r"Pool\.deposit"):
        functions.load(f"{__file__}:deposit")


@dataclass
class Changing:
    x: U8


@dataclass(frozen=True)
class Chain:
    rest: "Chain | None"


A, B = TypeVar("A"), TypeVar("B")


class Pair(NamedTuple, Generic[A, B]):
    first: A
    rest: tuple[B, A]


def taking(hint, result=bool, value=True):
    def function(x):
        return value

    function.__annotations__ = {"x": hint, "return": result}
    return function


@pytest.mark.parametrize(
    ("hint", "text"),
    [
        (Annotated[Sequence[I32], 3], "Span[i32, 3]"),
        (Annotated[tuple[bool, ...], 1] | None, "Option[Span[bool, 1]]"),
        (Annotated[list[Time | None], 2], "Array[Option[u64], 2]"),
        (NewType("Wad", U256), "u256"),
        (Pair[U8, U64], "(u8, (u64, u8))"),
    ],
)
def test_a_signature_reads_back(hint, text):
    case = next(functions.generate(taking(hint)))
    assert case.to_json()["signature"] == f"(x: {text}) -> bool"
    assert (
        vectors.cases.own.read_operator(case.op, case.to_json()["signature"]).signature_text == f"(x: {text}) -> bool"
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (taking(list[U8]), "needs its length"),
        (taking(Annotated[list[U8], 10**9]), "1 to 1,024 numbers"),
        (taking(Annotated[list[U8], 0]), "1 to 1,024 numbers"),
        (taking(Changing), "frozen=True"),
        (taking(Chain), "holds itself"),
        (taking(U8 | U64), "expected a class"),
        (taking(U8, U8, U64(1)), "gave U64, where its result is u8"),
        (taking(U8, U8, None), "gave NoneType"),
        (taking(U8, U8, 256), "256 is outside u8"),
        (taking(U8, Annotated[list[U8], 2], [1]), "expected 2 values, got 1 value"),
    ],
)
def test_what_is_refused(function, message):
    with pytest.raises(BadInput, match=message):
        panics(function)


def test_the_error_of_an_integer_result():
    result = own.measure(wad_mul, lambda a, b: a * b / 10**18, {"a": "1e18:1e38", "b": "1e18:1e38"}, samples=200)
    report = own.as_json(result)
    assert 0.49 < report["worst_error"] <= 0.5
    a, b = map(int, report["worst_relative_at"].values())
    assert report["worst_relative_error"] == pytest.approx(
        abs(int(wad_mul(U256(a), b)) * 10**18 - a * b) / (a * b), abs=0
    )
    assert report["worst_relative_error"] > 1e-19  # It is half a unit of a product that is just over 10^18.
    assert 0 < report["mean_relative_error"] < 1e-50
    assert "Worst relative error: " in own.table(result)


def test_a_truth_gets_an_int_where_it_needs_one():
    def halved(amount: U256, times: int) -> U256:
        return amount >> times

    def truth(amount, times):
        for _ in range(times):
            amount /= 2
        return amount

    assert 0.9 < abs(own.measure(halved, truth, {"amount": "1e70:1e71"}, samples=50).worst().errors[0]) < 1


def test_a_wrong_none_is_no_error_of_the_value():
    def less(a: U8) -> U8 | None:
        return a - 100 if a > 150 else None

    result = own.measure(less, lambda a: a - 100 if a >= 100 else None, {"a": "0:255"}, samples=50)
    assert (abs(result.worst(0).errors[0]), result.worst(1).errors[1]) == (1, 0)


def test_a_none_does_not_lower_the_mean_error():
    def rare(a: U8) -> U8 | None:
        return a if a > 150 else None

    result = own.measure(rare, lambda a: a + 2 if a > 150 else None, {"a": "0:255"}, samples=50)
    assert own.as_json(result)["outputs"][1]["mean_error"] == 2


def test_a_negative_truth_does_not_fit_an_unsigned_result():
    def less(a: U8) -> U8:
        return a - 4

    (panic,) = own.measure(less, lambda a: a - 4, samples=50).panics
    assert (panic.share > 0, panic.needless_share) == (True, 0)
