"""Finding a function's edges, and the cases that come of them."""

import gc
from itertools import pairwise
from typing import Annotated, NamedTuple
from zlib import crc32

import pytest

import ops
from fixedpoint import CairoPanic, CubitF64, FP16x16
from fixedpoint.execution import step_limit
from vectors import BadInput, functions
from vectors.functions import edges

F = FP16x16
POLE, STEP = F.from_str("3.7"), F.from_str("1.3")


@pytest.fixture(autouse=True)
def few_probes(monkeypatch):
    monkeypatch.setattr(edges, "_PROBES", 100)


def answers(function, ranges=None, **options):
    return {
        tuple(map(str, case.args.values())): case.panic or case.ok
        for case in functions.generate(function, ranges, **options)
    }


def square(x: F) -> F:
    return x * x


def test_both_sides_of_where_a_panic_starts():
    found = answers(square)
    for sign in ("", "-"):  # 256 squared is the first that does not fit
        assert found[f"{sign}{(256 << 16) - 1}",] == str(((256 << 16) - 1) ** 2 >> 16)
        assert found[f"{sign}{256 << 16}",] == "Option::unwrap failed."


def test_a_panic_at_one_input_is_found_from_the_results_around_it():
    def near_pole(x: CubitF64) -> CubitF64:
        return 1 / (x * 3 - 7 - CubitF64(2))

    raw = ((7 << 32) + 2) // 3
    found = answers(near_pole, {"x": (0, 100)})
    assert [args for args, answer in found.items() if answer == "Division by 0"] == [(str(raw),)]
    assert {(str(raw - 1),), (str(raw + 1),)} <= set(found)


def test_a_panic_at_a_constant_or_at_equal_inputs_is_found():
    def fussy(a: F, b: F) -> F:
        if a == POLE:
            raise CairoPanic("pole")
        if a == b:
            raise CairoPanic("equal")
        return a

    assert {"pole", "equal"} <= set(answers(fussy, {"a": (1, 5), "b": (2, 7)}).values())


def test_a_small_integer_in_the_function_or_a_helper_is_tried():
    def inverse(x: F) -> F:
        return 1 / (x - 137)

    def picky(x):
        if x == 201:
            raise CairoPanic("picky")
        return x

    def outer(x: F) -> F:
        return picky(x)

    assert answers(inverse)[str(137 << 16),] == "Division by 0"
    assert answers(outer)[str(201 << 16),] == "picky"


def halving(x: F, y: F) -> F:
    while x > 1 and not y < -3:
        x = x / 2 if 0 < y < 2 else x / 3
    for weight in [w for w in (1, 5) if w < y]:
        x = (x or y) - weight
    return 1 / (x - 137)


def test_the_cases_are_the_same_on_every_python():
    assert crc32(repr(answers(halving)).encode()) == 3041451367


def test_the_collector_does_not_change_the_cases():
    def on_collection(phase, details):
        return 1 if phase == "start" else 2

    before, thresholds = answers(halving), gc.get_threshold()
    gc.callbacks.append(on_collection)
    gc.set_threshold(50)
    try:
        assert answers(halving) == before
    finally:
        gc.callbacks.remove(on_collection)
        gc.set_threshold(*thresholds)


def test_one_text_on_two_lines_is_two_panics():
    def roots(a: F, b: F) -> F:
        first = a.sqrt()
        return first + b.sqrt()

    (suite,) = functions.suites(roots, {"a": (-1, 9), "b": (-1, 9)})
    lines = [cause.order()[1] - roots.__code__.co_firstlineno for cause in suite.search.panics]
    assert sorted(lines) == [1, 2]
    assert "starts as b falls to -0, with a=" in suite.findings()


def test_both_sides_of_a_branch_within_one_line():
    def step(x: F) -> F:
        return x if x * 2 < STEP + 1 else -x

    cases = functions.generate(step, {"x": "0:1000"})
    assert [case.ok for case in cases if "BranchEdge" in case.flags] == ["75365", "-75366"]


def test_cases_keep_to_the_ranges_and_defaults_and_levels_nest():
    def scaled(x: F, up: bool, *, times: int = 3) -> F:
        return x * times if up else x / times

    small, large = (list(functions.generate(scaled, {"x": "-2.5:40"}, level=level)) for level in (1, 2))
    assert large[: len(small)] == small
    assert len({case.id for case in large}) == 100 * len(small)
    raws = [int(case.args["x"]) for case in large]
    assert (min(raws), max(raws)) == (-163840, 40 << 16)
    assert {(case.args["up"], case.args["times"]) for case in large} == {(True, "3"), (False, "3")}
    assert all(case.answered() == case for case in small)
    assert small != list(functions.generate(scaled, {"x": "-2.5:40"}, seed=1))


def test_a_count_of_rounds_without_a_range_stays_small():
    def repeated(x: F, rounds: int) -> F:
        for _ in range(rounds):
            x /= 2
        return x

    assert {rounds for _, rounds in answers(repeated)} == set(map(str, range(9)))


def test_the_ends_of_a_range_round_inward():
    assert sorted(answers(square, {"x": "1e-9:4e-5"})) == [("1",), ("2",)]
    assert sorted(answers(square, {"x": (-4e-5, -1e-9)})) == [("-1",), ("-2",)]
    assert list(answers(square, {"x": 0.1})) == [(F.from_str("0.1").raw_text,)]


def test_a_function_with_few_inputs_runs_out():
    assert answers(square, {"x": 2}) == {("131072",): "262144"}


class Pair(NamedTuple):
    low: F
    high: F


def test_tuples_integers_and_open_types():
    @ops.vectorize
    def inside(pair: Pair, n: Annotated[int, "i8"], x) -> tuple[bool, F]:
        return pair.low < x < pair.high, x + n

    (case,) = functions.generate(inside, {"pair": 1, "pair.high": 3, "n": -1, "x": 2}, dtype=F)
    assert case.to_json() | {"id": "", "flags": []} == {
        "id": "",
        "op": "own.inside",
        "dtype": "fp16x16",
        "signature": "(pair: (fp16x16, fp16x16), n: i8, x: fp16x16) -> (bool, fp16x16)",
        "args": {"pair": ["65536", "196608"], "n": "-1", "x": "131072"},
        "ok": [True, "65536"],
        "flags": [],
    }

    def twice(x):
        return x + x

    cases = functions.generate(twice, {"x": 1}, dtype="fp8x23,cubit_f128")
    assert [case.ok for case in cases] == [str(2 << 23), str(2 << 64)]


def test_the_sides_of_each_edge_are_neighbours_that_differ():
    def mixed(a: F, b: F) -> F:
        return (a / b).ln() if a > 1 else (a * b).exp()

    search = functions.suites(mixed)[0].search
    assert len(search.panics) >= 3
    for index, below, above in search.panic_edges:
        assert [high - low for low, high in zip(below, above, strict=True)] == [index == 0, index == 1]
        assert all(a != b for a, b in pairwise(map(search.function.outcome, (below, above))))


def test_an_endless_loop_is_reported_with_its_input(monkeypatch):
    def stuck(x: F) -> F:
        while x > 5:
            x = x + 0
        return x

    monkeypatch.setattr(step_limit, "MAX_STEPS", 2000)
    with pytest.raises(BadInput, match=r"test_generating.py:\d+: the function has not ended .* for x=\d"):
        answers(stuck)


def test_a_slow_function_says_that_the_search_was_cut_short(monkeypatch):
    monkeypatch.setattr(edges, "_MOST_WORK", 100)
    assert "cut short" in functions.suites(square)[0].findings()


def untyped(x):
    return x


def of_floats(x: float) -> float:
    return x


def wrong_result(x: F) -> F:
    return 0


def asserting(x: F) -> F:
    assert x > 0
    return x


@pytest.mark.parametrize(
    ("function", "ranges", "message"),
    [
        (untyped, {}, "x: its type is not known"),
        (of_floats, {}, "got float"),
        (wrong_result, {}, "gave int, where its result is fp16x16"),
        (asserting, {}, r"test_generating.py:\d+: AssertionError.*raise fixedpoint.CairoPanic"),
        (lambda x: x, {}, "needs a name"),
        (square, {"y": 1}, "no parameter 'y'; it has x"),
        (square, {"x": "3:1"}, "from 3 down to 1"),
        (square, {"x": "1:2:3"}, "expected LOW:HIGH"),
        (square, {"x": "0:1e9"}, "range of x"),
        (square, {"x": "one"}, "range of x"),
    ],
)
def test_mistakes_are_named(function, ranges, message):
    with pytest.raises(BadInput, match=message.replace(".*", "(?s:.*)")):
        answers(function, ranges)
