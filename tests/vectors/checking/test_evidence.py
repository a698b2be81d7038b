"""A suspect must fit a port's right answers and all its wrong ones."""

import math
import pickle
from functools import cache

import pytest

import vectors
from vectors import Case
from vectors.checking.checker import unexplained_finding
from vectors.checking.evidence import Evidence
from vectors.checking.junit import junit_report
from vectors.faults import FAULTS

ONE = 1 << 16


@cache
def level_1(*ops):
    return list(vectors.generate(*ops, dtype="fp16x16"))


def checked(cases, port, **options):
    return vectors.check(cases, [{"id": case.id, **port(case)} for case in cases], **options)


def named(report):
    return {suspect.name for finding in report.mismatches for suspect in finding.suspects}


def signed(mag, negative):
    return f"{'-' * negative}{mag}"


def parts(text):
    return abs(int(text)), text[0] == "-"


def product(a, b):
    return Case("fp.mul", "fp16x16", {"a": str(a), "b": str(b)})


def floored(case):
    return {"ok": str(int(case.args["a"]) * int(case.args["b"]) >> 16)}


def test_a_port_without_range_checks():
    def port(case):
        (a, a_sign), (b, b_sign) = map(parts, case.args.values())
        if case.op == "fp.add":
            return {"ok": signed(a + b, a_sign)} if a_sign == b_sign else case.answer
        if case.op == "fp.div" and b == 0:
            return case.answer
        return {"ok": signed(a * b >> 16 if case.op == "fp.mul" else (a << 16) // b, a_sign != b_sign)}

    report = checked(level_1("fp.add", "fp.mul", "fp.div"), port, most=1000)
    assert len(report.operators) == 3
    assert {tuple(s.name for s in finding.suspects) for finding in report.mismatches} == {("HasNoRangeChecks",)}


def without_range_checks(case):
    if case.op != "fp.add":
        return FAULTS["HasNoRangeChecks"].answer(case)
    (a, a_sign), (b, b_sign) = map(parts, case.args.values())
    return {"ok": signed(a + b, a_sign)} if a_sign == b_sign else case.answer


@pytest.mark.parametrize("other", ["fp.add", "fp.cosh"])
@pytest.mark.parametrize("most", [1, 20])
def test_the_suspect_is_the_one_that_fits_the_whole_report(other, most):
    assert "Saturates" in named(checked(level_1("fp.asin_fast"), without_range_checks))
    assert named(checked(level_1("fp.asin_fast", other), without_range_checks, most=most)) == {"HasNoRangeChecks"}


def test_another_fault_in_a_basic_operator_clears_no_suspect():
    small = Case("fp.add", "fp16x16", {"a": "1", "b": "2"})
    cases = [*level_1("fp.mul"), small]
    report = checked(cases, lambda case: {"ok": "4"} if case is small else FAULTS["Saturates"].answer(case))
    assert named(report) == {"Saturates"}


def rem_with_two_faults(case):
    """It has no negative zero, and its remainder takes the dividend's sign."""
    a, b = map(int, case.args.values())
    if case.ok is None:
        return case.answer
    if case.op == "fp.rem" and a * b < 0:
        return {"ok": str(abs(a) % abs(b) * (-1 if a < 0 else 1))}
    return {"ok": str(int(case.ok))}


@pytest.mark.parametrize("most", [1, 2, 20])
def test_one_mismatch_of_each_kind_and_wrong_values_first(most):
    report = checked(level_1("fp.mul", "fp.div", "fp.rem"), rem_with_two_faults, most=most)
    kinds = [finding.kind for finding in report.mismatches]
    assert (report.mismatches[0].op, kinds[0], len(kinds)) == ("fp.rem", "value", most)
    assert ("sign of zero" in kinds) == (most > 1)
    assert kinds == sorted(kinds, key=["value", "sign of zero"].index)


def test_each_kind_is_told_apart():
    answers = [
        (product(-1, 1), {"ok": "0"}),
        (product(2**31, 2**31), {"panic": "another text"}),
        (product(1, 1), {"panic": "a text"}),
        (product(2**31, 2**30), {"ok": str(2**45)}),
        (product(1, 2), {"ok": 1.5}),
        (product(1, 3), {"ok": "7"}),
    ]
    report = vectors.check([case for case, _ in answers], [{"id": case.id, **answer} for case, answer in answers])
    kinds = ["value", "invalid", "missed panic", "false panic", "panic text", "sign of zero"]
    assert [finding.kind for finding in report.mismatches] == kinds


@pytest.mark.parametrize(("dtype", "large"), [("fp16x16", 5), ("fp64x64", 2**100), ("fp64x64", 2**127 + 1)])
def test_a_wrong_element_comes_before_an_earlier_sign_of_zero(dtype, large):
    def tensor(*data):
        return {"dtype": dtype, "shape": [2], "data": list(map(str, data))}

    case = Case("tensor.identity", dtype, {"self": tensor("-0", large)}, {"ok": tensor(0, large + 1)})
    difference = vectors.check_case(case).difference
    assert (difference.kind, difference.index, difference.differing) == ("value", (1,), 2)


def test_a_tally_counts_the_cases_that_have_no_answer():
    cases = [product(ONE, b) for b in range(10)]
    answers = [{"id": case.id, "ok": "77"} for case in cases[:2]] + [{"id": cases[2].id, "unsupported": "not yet"}]
    assert "fp.mul  2 of 10" in str(vectors.check(cases, answers))


def test_a_port_whose_sine_is_orion_s_series():
    def port(case):
        mag, negative = parts(case.args["a"])
        half_turns, x = divmod(mag % 411775, 205887)
        total = ONE
        for n in range(16, 0, -2):
            term = abs(total) * (x * x >> 16) >> 16
            total = ONE - (term // (n * (n + 1))) * (1 if total >= 0 else -1)
        result = x * abs(total) >> 16
        return {"ok": signed(result, negative != (half_turns == 1) and result != 0)}

    report = checked(level_1("fp.sin"), port)
    assert named(report) == {"SeriesInPlaceOfTable"}
    assert all(finding.suspects for finding in report.mismatches)


def test_a_port_whose_sine_is_its_own_has_no_suspect():
    report = checked(
        level_1("fp.sin"), lambda case: {"ok": str(round(math.sin(int(case.args["a"]) / ONE) * ONE))}, most=1000
    )
    assert report.mismatched > 20
    assert "suspect" not in str(report)


@pytest.mark.parametrize("most", [1, 3, 100])
def test_a_wrong_constant_is_not_blamed_on_rounding(most):
    def port(case):
        mag, negative = parts(case.args["a"])
        scaled = mag * 94549 >> 16
        if scaled >> 32:
            return {"panic": "Option::unwrap failed."}
        return Case("fp.exp2", "fp16x16", {"a": signed(scaled, negative)}).answered().answer

    report = checked(level_1("fp.exp"), port, most=most)
    assert report.mismatched > 3
    assert "suspect" not in str(report)


def test_a_mismatch_that_is_not_shown_clears_a_suspect():
    cases = [product(-a, 3) for a in range(30_000, 30_040)]
    assert "Floors" in named(report := checked(cases, floored, most=1))
    assert "all that were tried, 40 mismatched and 0 passed" in str(report)
    assert named(checked(cases, lambda case: {"ok": "7"} if case is cases[-1] else floored(case), most=1)) == set()


def test_a_right_answer_clears_a_suspect():
    wrong, right = product(-30_000, 3), product(-30_001, 3)
    quotient = Case("fp.div", "fp16x16", {"a": "-1", "b": "3"})

    def port(case):
        return floored(case) if case is wrong else case.answered().answer

    assert {"Floors", "FloorsProducts"} <= named(checked([wrong], port))
    assert named(checked([wrong, right], port)) == set()
    assert {"Floors", "FloorsProducts"} & named(checked([wrong, quotient], port)) == {"FloorsProducts"}


@pytest.mark.parametrize("op", ["fp.into_i32", "tensor.reduce_sum", "vec3.dot", "sweep.abs"])
def test_an_answer_that_is_no_value_has_no_suspect(op):
    cases = vectors.generate(op, count=12) if op != "sweep.abs" else [Case(op, "fp16x16", {"first": "0", "count": 9})]
    report = checked(list(cases), lambda case: {"ok": [None]})
    assert report.mismatched == report.total
    assert named(report) == set()


def thirty_and_one():
    absolutes = [Case("fp.abs", "fp16x16", {"a": f"-{a}"}, {"ok": f"-{a}"}) for a in range(1, 31)]
    return [*absolutes, product(ONE, 1).answered(), product(-1, 1).with_answer({"ok": "0"})]


def test_a_rare_operator_is_tallied_and_shown():
    report = vectors.check(thirty_and_one())
    assert str(report).splitlines()[:3] == [
        "Mismatches by operator:",
        "  fp.abs  30 of 30  fp16x16",
        "  fp.mul    1 of 2  fp16x16",
    ]
    assert [finding.op for finding in report.mismatches] == ["fp.abs"] * 19 + ["fp.mul"]
    assert report.mismatches[-1].suspects[0].name == "LosesNegativeZero"


@pytest.mark.parametrize("cut", [0, 2, 25, 31])
def test_evidence_from_workers_is_that_of_one_process(cut):
    def gathered(cases):
        evidence = Evidence(3)
        for case in cases:
            evidence.add(case, unexplained_finding(case))
        return evidence

    cases = thirty_and_one()
    merged = gathered(cases[:cut])
    merged.merge(pickle.loads(pickle.dumps(gathered(cases[cut:]))))
    assert merged.conclude() == gathered(cases).conclude()


def test_junit_holds_the_explanations(tmp_path):
    with junit_report(tmp_path / "report.xml") as watch:
        vectors.check(thirty_and_one(), watch=watch)
    *_, passed, failed = (tmp_path / "report.xml").read_text().split("<testcase ")
    assert "failure" not in passed
    assert "suspect LosesNegativeZero" in failed
