import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vectors
from fixedpoint import CairoPanic, as_format, running
from fixedpoint.execution import sweeps
from ops.registry import OPERATORS
from ops.sweeps import SWEPT
from vectors.cairo import write_package


def sweep(name, dtype, first, count):
    return vectors.Case(f"sweep.{name}", dtype, {"first": first, "count": count})


def by_definition(case):
    (first, count), f, checksum = case.arguments(), case.format, 0
    for mag in range(first.mag, first.mag + count):
        try:
            result = case.operator.loops_over(f, [f.number(mag, first.sign)])
            term = 2 * result.mag + result.sign + 1
        except CairoPanic:
            term = 0
        checksum = (checksum * 1000003 + term) % (2**61 - 1)
    return str(checksum)


@pytest.mark.parametrize("op", SWEPT)
def test_every_function_and_type_follows_the_definition(op):
    for f in OPERATORS[op].types:
        for first in ("-0", str(f.one - 5), f"-{f.max_magnitude - 9}"):
            case = vectors.Case(op, f.name, {"first": first, "count": 10})
            assert case.answered().ok == by_definition(case)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        sweep("sin", "fp16x16", "-0", 70_000),
        sweep("exp", "fp16x16", "726000", 1500),
        sweep("abs", "fp32x32", f"-{2**63 - 700}", 1500),
        sweep("abs", "fp64x64", str(2**127 - 700), 1500),
        sweep("abs", "fp64x64", f"-{2**126}", 1500),
    ],
)
def test_kernels_follow_the_definition(case):
    with running("compiled"):
        assert case.answered().ok == by_definition(case)


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 2000), st.integers(0, 2000), st.integers(1, 700))
def test_pieces_do_not_change_the_checksum(mag, count, piece):
    case = sweep("neg", "fp8x23", str(mag), count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweeps, "_PIECE", piece)
        patch.setattr(sweeps, "_offsets", lambda: np.arange(piece, dtype=np.int32))
        assert case.answered().ok == by_definition(case)


@pytest.mark.parametrize(
    ("case", "message"),
    [(sweep("abs", "fp16x16", "-4294967295", 2), "run past"), (sweep("abs", "fp64x64", "0", 2**40), "at most")],
)
def test_a_range_that_is_too_long_is_refused(case, message):
    with pytest.raises(vectors.BadInput, match=message):
        case.answered()


def test_the_generated_ranges_hold_every_input_once(monkeypatch):
    monkeypatch.setattr(sweeps, "checksum", lambda *_: 0)
    ranges = [case.arguments() for case in vectors.generate("sweep.exp", dtype="fp8x23") if "EveryInput" in case.flags]
    for sign in (False, True):
        end = 0
        for first, count in (pair for pair in ranges if pair[0].sign == sign):
            assert first.mag == end
            end += count
        assert end == as_format("fp8x23").max_magnitude + 1


def test_a_named_range_holds_its_inputs_once():
    (suite,) = vectors.suites("sweep.exp", dtype="fp16x16")
    assert [case.args for case in suite.within({"x": "-0.5 : 0.25"})] == [
        {"first": "0", "count": 16385},
        {"first": "-0", "count": 32769},
    ]
    assert [case.args for case in suite.within({"x": "-1:-0.75"})] == [{"first": "-49152", "count": 16385}]
    assert [case.args for case in suite.within({"x": "0.00001:1"})] == [{"first": "1", "count": 65536}]
    for ends in ("2:1", "a:b", "0:1e9"):
        with pytest.raises(vectors.BadInput, match="range of x"):
            suite.within({"x": ends})


def test_a_wrong_checksum_points_to_fuzzing():
    (mismatch,) = vectors.check([sweep("abs", "fp16x16", "0", 1).with_answer({"ok": "5"})]).mismatches
    assert mismatch.summary == "ok: expected the checksum 1, got 5; fpvec fuzz --cases finds the input"


def test_only_their_own_names_find_sweeps():
    assert [row.op for row in vectors.operators("floor")] == ["fp.floor"]
    assert not any(row.op in SWEPT for row in vectors.operators())
    assert {row.op for row in vectors.operators("sweep.*")} == set(SWEPT)


def test_cairo_loops_over_a_short_sweep_without_panics(tmp_path):
    cases = [sweep("sin", "fp16x16", "0", count) for count in (2010, 2011, 2**20)]
    written = write_package(cases, tmp_path)
    assert (written.tests, sorted(written.skipped.values())) == (1, [1, 1])
    source = (tmp_path / "src" / f"{written.modules[0]}.cairo").read_text()
    assert "FP16x16Impl::sin(FP16x16 { mag: first.mag" in source and by_definition(cases[0]) in source
