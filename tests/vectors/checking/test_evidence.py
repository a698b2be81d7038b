"""A suspect must fit a port's right answers and all its wrong ones. The ports here do not use the catalogue."""

import math
import pickle
from functools import cache

import pytest

import vectors
from vectors import Case
from vectors.checking.checker import unexplained_finding
from vectors.checking.evidence import Evidence
from vectors.checking.junit import junit_report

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
