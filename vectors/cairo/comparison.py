"""The verdict on what a runner printed for one case, or on a test run's log for many."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

from fixedpoint import Unsupported
from vectors.cairo.calls import call_of, with_expectation
from vectors.cairo.decoder import answer_in
from vectors.cairo.modules import MISMATCH, name_of_test
from vectors.cairo.output import Output, Verdict
from vectors.cairo.report import Comparison, Failure
from vectors.cairo.runners import scan
from vectors.cairo.selection import ids_in, with_repeats
from vectors.cairo.serde import from_felts
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.checking.checker import unexplained_finding
from vectors.checking.evidence import Evidence
from vectors.support.errors import BadInput


def compare(
    cases: Case | Iterable[Case],
    output: str | bytes,
    *,
    label: str | None = None,
    partial: bool = False,
    most: int = 20,
) -> Comparison:
    """Compare what a runner printed with the twin's answer, bit for bit.

    It is `ok` only if every case ran and agreed, and the output is whole and holds no error. `partial` allows cases
    that did not run, and tests that were ignored or filtered out.

    Among several cases, a test is matched by the id in its name, and a printed value by the id in its label.
    `label` picks the printed value of a single case, and `most` caps the failures that are kept.

    >>> print(compare(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}), "Program Output : 0 true"))
    1 passed, 0 failed
    """
    judge = _Judge(scan(output), label, Comparison(partial=partial), most)
    for case, is_repeat in with_repeats([cases] if isinstance(cases, Case) else cases):
        if is_repeat:
            judge.comparison.repeated += 1
        else:
            judge.take(case)
    return judge.finish()


class _Judge:
    """Matches cases with the tests and printed values of an output, and then accounts for the rest of it."""

    def __init__(self, output: Output, label: str | None, comparison: Comparison, most: int) -> None:
        self.output, self.label, self.comparison, self.most = output, label, comparison, most
        self.tests_by_case = defaultdict[str, list[str]](list)
        """The full names of tests, under each `name_of_test` that they may stand for."""
        self.printed_by_id = defaultdict[str, Output](Output)
        if label is None:
            for name in output.tests:
                for key in {name.rpartition("::")[2], *(f"case_{id}" for id in ids_in(name))}:
                    self.tests_by_case[key].append(name)
            for value in output.printed:
                for id in ids_in(value.label):
                    self.printed_by_id[id].printed.append(value)
        self.unmatched_tests, self.unmatched_ids = dict(output.tests), set(self.printed_by_id)
        self.first_absent: Case | None = None
        self.evidence = Evidence[Failure](most)

    def take(self, case: Case) -> None:
        verdicts = {name: self.output.tests[name] for name in self.tests_by_case.get(name_of_test(case), ())}
        passed = [name for name, verdict in verdicts.items() if verdict.status == "ok"]
        failed = [name for name, verdict in verdicts.items() if verdict.status == "fail"]
        for name in verdicts:
            self.unmatched_tests.pop(name, None)
        self.unmatched_ids.discard(case.id)
        if failed:
            for name in failed:
                self._count(*_failed_test(case, name, verdicts[name]))
        elif case.id in self.printed_by_id:
            self._count(*_judged(case, _answer(case, self.printed_by_id[case.id], None)))
        elif passed:  # The test expected the case's own answer, which may differ from the twin's.
            self._count(*_judged(case, case.answer, passed[0]) if case.answer else (case, None))
        else:
            self._count_absent(case)

    def finish(self) -> Comparison:
        output, comparison = self.output, self.comparison
        panics = output.panics
        if comparison.passed or comparison.failed:
            passed_tests = sum(verdict.status == "ok" for verdict in self.unmatched_tests.values())
            comparison.unrelated = passed_tests + len(self.unmatched_ids)
        elif self._judge_only_case():
            panics = []
        for name, verdict in self.unmatched_tests.items():
            if verdict.status == "fail":
                self._count(None, Failure(name, reason=f"it is none of these cases; {_cause(verdict)}"))
        comparison.failures, comparison.operators = self.evidence.conclude()
        comparison.unfinished = sum(run.unfinished for run in output.tally.runs)
        comparison.left_out = output.tally.left_out
        comparison.problems = [
            *(f"in the output: {line[:200]}" for line in output.errors),
            *(f"a run panicked with '{panic.message[:200]}'" for panic in panics),
            *output.tally.faults(),
        ]
        return comparison

    def _judge_only_case(self) -> bool:
        """Take an output that holds no case's id as the answer to the only case. Returns whether it is a panic."""
        case, comparison = self.first_absent, self.comparison
        if case is None:
            raise BadInput("there is no case")
        if self.label is None and any(map(ids_in, self.output.tests)):
            raise BadInput(
                "none of the tests that ran is of these cases; give the vectors that the tests were written from"
            )
        if comparison.absent > 1:
            self.output.check_not_failed_early()
            if not (self.output.tests or self.output.results or self.output.printed or self.output.panics):
                faults = "".join(f"; {fault}" for fault in islice(self.output.tally.faults(), 1))
                raise BadInput(f"the output holds no test's verdict and no result{faults}")
            raise BadInput(
                f"there are {comparison.absent} cases, and no test's name or label in the output holds an id; "
                "give an --id"
            )
        comparison.absent, comparison.absent_ids, comparison.untestable = 0, [], {}
        answer = _answer(case, self.output, self.label)
        self._count(*_judged(case, answer))
        if "panic" in answer and len(self.unmatched_tests) == 1:
            # The user ran the case inside a test. That test's panic is the answer, so it is not counted again.
            self.unmatched_tests = {name: test for name, test in self.unmatched_tests.items() if not test.panic}
        return "panic" in answer

    def _count(self, case: Case | None, failure: Failure | None) -> None:
        """Where the failure has a finding, the case carries Cairo's answer."""
        if failure is None:
            self.comparison.passed += 1
            self.evidence.add(case, None)
        else:
            self.comparison.failed += 1
            self.evidence.add_failure(failure, failure.op or "", case, failure.finding)

    def _count_absent(self, case: Case) -> None:
        comparison = self.comparison
        self.first_absent = self.first_absent or case
        comparison.absent += 1
        try:
            with_expectation(case)
            if len(comparison.absent_ids) < self.most:
                comparison.absent_ids.append(case.id)
        except Unsupported as reason:
            comparison.untestable[str(reason)] = comparison.untestable.get(str(reason), 0) + 1


def _answer(case: Case, output: Output, label: str | None) -> dict[str, Any]:
    try:
        return answer_in(output, call_of(case).result, label)
    except Unsupported as reason:
        return {"unsupported": str(reason)}


def _judged(case: Case, answer: dict[str, Any], test: str | None = None) -> tuple[Case, Failure | None]:
    finding = unexplained_finding(case := case.with_answer(answer))
    return case, None if finding is None else Failure(test, case.id, case.op, case.dtype, case.args, finding)


def _failed_test(case: Case, name: str, verdict: Verdict) -> tuple[Case, Failure]:
    failure = Failure(name, case.id, case.op, case.dtype, case.args, reason=_cause(verdict))
    if verdict.panic is None:
        if (expected := case.panic or case.answered().panic) is not None:
            failure.reason = f"{failure.reason} The expected panic is '{expected}'."
        return case, failure
    message, felts = verdict.panic.message, verdict.panic.items[1:]
    if message == MISMATCH and felts:
        try:
            kind = call_of(case).result
            result = from_felts([felt for felt in felts if isinstance(felt, int)], kind)
        except (BadInput, Unsupported) as error:
            failure.reason = f"the result is malformed: {error}"
            return case, failure
        answer = {"ok": codec.encode(kind, result, case.format)}
        if_twin_agrees = "Cairo gave the twin's result, but the test expects another"
    elif message == MISMATCH or message.startswith("assertion "):  # the test's own panic, not the operator's
        return case, failure
    else:
        answer = {"panic": message}
        if_twin_agrees = (
            "Cairo gave the twin's panic, but the test expects another text, "
            "or a short string where this is a ByteArray, or the reverse"
        )
    failure.finding = unexplained_finding(case := case.with_answer(answer))
    failure.reason = None if failure.finding else if_twin_agrees
    return case, failure


def _cause(verdict: Verdict) -> str:
    return f"it panicked with '{verdict.panic.message}'" if verdict.panic else verdict.note or "the log gives no cause."
