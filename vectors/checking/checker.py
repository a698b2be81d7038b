"""Checking answers from anywhere against the twin: in bulk, or one case to a pytest test."""

import json
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from vectors.cases import codec
from vectors.cases.case import Case, answer_of
from vectors.cases.wordings import wordings
from vectors.checking.answers import Answer, Join
from vectors.checking.differences import Difference, MismatchKind, first_difference, identical, result_of
from vectors.checking.evidence import Evidence
from vectors.checking.findings import Finding, Report
from vectors.files.manifests import File
from vectors.files.reader import Loaded, cases_of
from vectors.support.errors import BadInput
from vectors.support.text import brief
from vectors.support.workers import Advance, counted, in_workers, no_progress

Watcher: TypeAlias = Callable[[Finding], object]
"""Sees each finding, and one with the status `passed` for each case that passed. Explanations come later."""

_SECONDS_PER_BYTE = 1e-7
_GZIP_RATIO = 6
Test = TypeVar("Test", bound=Callable[..., Any])


def check(
    cases: Iterable[Case],
    answers: Iterable[Answer | dict[str, Any]] | None = None,
    *,
    most: int = 20,
    equal_zeros: bool = False,
    watch: Watcher | None = None,
    advance: Advance = no_progress,
) -> Report:
    """Compare each case's answer with the twin's, bit for bit. `most` findings of each status are kept and explained.

    With `answers`, those are checked instead, each against the case that has its `id`. `advance` is told how many
    more cases are done. `equal_zeros` accepts an answer that differs only by negative zero, and counts it apart.

    >>> print(check([Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}, {"ok": "0"})]))
    MISMATCH fp.mul fp16x16 case d8d8d4e082d1ba42
      ok: expected -0 (-0), got 0 (0), distance 0 raw: only the sign of zero
      suspect LosesNegativeZero: A result of negative zero comes out as zero.
    ...
    """
    checker = _Checker(most, equal_zeros, watch)
    if answers is not None:
        checker.check_answers(counted(cases, advance), answers)
    elif isinstance(cases, Loaded) and cases.may_be_split:
        checker.check_files(list(cases.files), advance)
    else:
        checker.check_cases(counted(cases, advance))
    return checker.conclude()


class _Checker:
    def __init__(self, most: int, equal_zeros: bool, watch: Watcher | None) -> None:
        self.report, self.evidence = Report(), Evidence[Finding](most)
        self.equal_zeros, self.watch = equal_zeros, watch

    def check_cases(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self._note(case, unexplained_finding(case))

    def check_files(self, files: list[File], advance: Advance) -> None:
        seconds = [_seconds(os.fspath(path)) for path, _ in files]
        work = partial(_check_in_worker, self.evidence.most, self.equal_zeros, bool(self.watch))
        with in_workers(work, files, seconds if all(seconds) else [], advance) as results:
            for file, result in zip(files, results, strict=True):
                if result is None:
                    self.check_cases(counted(cases_of(file), advance))
                    continue
                evidence, seen = result
                self.evidence.merge(evidence)
                if self.watch:
                    for finding in seen:
                        self.watch(finding)

    def check_answers(self, cases: Iterable[Case], answers: Iterable[Answer | dict[str, Any]]) -> None:
        join = Join(answers)
        for case, answer, again in join.pairs(cases):
            twin = case.answered()
            if case.answer and (own := _compare(case, twin)) and own.status == "mismatch":
                reason = f"the vector file's own answer is not the twin's: {own.difference}"
                self._note(None, Finding.of(case, "disputed", own.difference, reason))
            if answer is not None:
                self._note(*_judge(case, answer, twin))
            elif again:
                self.report.copies += 1
            else:
                self._note(None, Finding.of(case, "missing", reason="no answer has this id"))
        for finding in join.left_over():
            self._note(None, finding)

    def _note(self, case: Case | None, finding: Finding | None) -> None:
        if case and self.equal_zeros:
            finding = with_equal_zeros(case, finding)
        self.evidence.add(case, finding)
        if self.watch and finding:
            self.watch(finding)
        elif self.watch and case:
            self.watch(Finding.of(case, "passed"))

    def conclude(self) -> Report:
        report, first = self.report, self.evidence.first
        for (_, _, status), count in self.evidence.counts.items():
            report.add(status, count)
        if not report.total:
            raise BadInput("there are no cases to check")
        report.mismatches, report.operators = self.evidence.conclude()
        report.unchecked = first["unsupported"] + first["missing"]
        report.others = first["disputed"] + first["repeated"] + first["unknown"]
        return report


def _check_in_worker(
    most: int, equal_zeros: bool, is_watched: bool, file: File, advance: Advance
) -> tuple[Evidence[Finding], list[Finding]]:
    seen: list[Finding] = []
    checker = _Checker(most, equal_zeros, seen.append if is_watched else None)
    checker.check_cases(counted(cases_of(file), advance))
    return checker.evidence, seen


def _seconds(path: str) -> float:
    """Roughly how long a file takes. It is 0 for a pipe or a device, which a worker must not read."""
    if path == "-" or path.startswith(("/dev/", "/proc/")) or not os.path.isfile(path):  # noqa: PTH113
        return 0
    return os.path.getsize(path) * _SECONDS_PER_BYTE * (_GZIP_RATIO if path.endswith(".gz") else 1)  # noqa: PTH202


def check_case(case: Case) -> Finding | None:
    """`None` if the case's answer is the twin's."""
    return _explain(unexplained_finding(case), case)


def unexplained_finding(case: Case) -> Finding | None:
    """As `check_case`, for a caller who gathers the `Evidence` of many cases."""
    return _compare(case, case.reference())


def check_answer(case: Case, answer: dict[str, Any]) -> Finding | None:
    """`None` if an answer to a case, such as `{"ok": "-0"}`, is the twin's."""
    answered, finding = _judge(case, Answer.from_json({"id": case.id, **answer}), case.answered())
    return _explain(finding, answered)


def _explain(finding: Finding | None, case: Case | None) -> Finding | None:
    if case and finding:
        Evidence[Finding](1).explain([(case, finding)])
    return finding


def with_equal_zeros(answered: Case, finding: Finding | None) -> Finding | None:
    """The finding on a port that has one zero. It may give either zero, and may read an input of -0 as 0."""
    if finding is None or finding.status != "mismatch":
        return finding
    agrees = finding.kind == "sign of zero"
    args = json.loads(codec.encode_json(answered.args).replace(b'"-0"', b'"0"'))
    if not agrees and args != answered.args:
        read = Case(answered.op, answered.dtype, args, answered.answer)
        read = read.bound_to(answered.bound) if answered.bound else read
        if answered.bound or not answered.signature:  # A file alone cannot answer for an own function.
            other = compare_answer(read, read.answered())
            agrees = other is None or other.kind == "sign of zero"
    return Finding.of(answered, "equal_zeros", finding.difference) if agrees else finding


def _judge(case: Case, answer: Answer, twin: Case) -> tuple[Case | None, Finding | None]:
    """The verdict on another implementation's answer, with the answered case if there is one to explain."""
    answered = case.with_answer(answer.answer)
    answered.place = answer.place or case.place
    if difference := answer.other_question(case):
        return None, Finding.of(answered, "mismatch", difference)
    return answered, compare_answer(answered, twin)


def compare_answer(answered: Case, twin: Case) -> Finding | None:
    """The unexplained finding on a port's answer. A result outside its type is the port's fault, and not bad input."""
    try:
        return _compare(answered, twin)
    except BadInput as error:
        kind: MismatchKind = "invalid" if twin.panic is None else "missed panic"
        difference = Difference(kind, error.field, _outcome(twin), f"none that is valid ({error.problem})")
        return Finding.of(answered, "mismatch", difference)


def _compare(case: Case, twin: Case) -> Finding | None:
    if not case.answer:
        raise BadInput("there is no answer to check: give ok or panic", "ok", case.place)
    if twin.unsupported is not None or case.unsupported is not None:
        reason = twin.unsupported or f"the answer is unsupported: {case.unsupported}"
        return Finding.of(case, "unsupported", reason=reason)
    if identical(twin.answer, case.answer) or case.panic in wordings(twin):
        return None
    got = result_of(case) if "ok" in case.answer else None
    if "ok" not in twin.answer or "ok" not in case.answer:
        kind: MismatchKind = "panic text"
        if twin.panic is None:
            kind = "false panic"
        elif case.panic is None:
            kind = "missed panic"
        return Finding.of(case, "mismatch", Difference(kind, "answer", _outcome(twin), _outcome(case)))
    if difference := first_difference(result_of(twin), got):
        if case.operator.gives_checksum:
            advice = "fpvec fuzz --cases finds the input"
            difference = Difference("value", "ok", f"the checksum {twin.ok}", f"{got}; {advice}")
        return Finding.of(case, "mismatch", difference)
    # Only another spelling of the same value passes, such as a type's name in capitals.
    if identical(twin.ok, codec.encode(case.operator.signature.result, got, case.format)):
        return None
    return Finding.of(case, "mismatch", Difference("value", "ok", brief(twin.ok), brief(case.ok)))


def _outcome(case: Case) -> str:
    return "a result" if case.panic is None else f"the panic '{case.panic[:200]}'"


def each_case(cases: Iterable[Case]) -> Callable[[Test], Test]:
    """Run a test once for each case, which it takes as `case`. Its name shows operator, type, id and flags."""
    import pytest

    if not (listed := list(cases)):
        raise BadInput("there are no cases to check")  # pytest would skip the test, and the run would pass.
    names = ["-".join((case.op, case.dtype, case.id, *case.flags)) for case in listed]
    return pytest.mark.parametrize("case", listed, ids=names)


def assert_agrees(case: Case, answer: Callable[..., Any] | dict[str, Any]) -> None:
    """Raise `AssertionError`, with the explanation, unless an answer is the twin's.

    The answer is JSON, such as `{"ok": "-0"}` or `{"panic": "Division by 0"}`. Or it is a function, which takes the
    case's arguments as Python values and returns its result or raises `CairoPanic`.

    >>> assert_agrees(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}), lambda a, b: a * b)
    """
    __tracebackhide__ = True
    given = answer_of(case.operator, case.format, partial(answer, *case.arguments())) if callable(answer) else answer
    if finding := check_answer(case, given):
        arguments = "" if finding.reason else f"\n  arguments: {', '.join(map(repr, case.arguments()))}"
        raise AssertionError(f"{finding}{arguments}")
