"""The verdict on what a runner printed for one case, or on a test run's log for many."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from fixedpoint import Unsupported
from vectors.cairo.ids import claim_of, id_in_name, ids_in, parts_of_name, with_repeats
from vectors.cairo.read.decoder import answer_in
from vectors.cairo.read.output import Output, Verdict
from vectors.cairo.read.report import CairoFailure, Comparison
from vectors.cairo.read.runners import scan
from vectors.cairo.serde import from_felts
from vectors.cairo.write.calls import call_of, users_function
from vectors.cairo.write.helpers import MISMATCH
from vectors.cairo.write.source import Names
from vectors.cairo.write.tests import with_expectation
from vectors.cases import codec
from vectors.cases.case import Case, OwnCase
from vectors.cases.wordings import wordings
from vectors.checking.checker import unexplained_finding
from vectors.checking.evidence import Evidence
from vectors.checking.findings import Finding
from vectors.support.errors import BadInput

_module_in = re.compile(r"(\w+)_\d+::case_").search


def compare(
    cases: Case | Iterable[Case],
    output: str | bytes,
    *,
    function: str | None = None,
    label: str | None = None,
    partial: bool = False,
    most: int = 20,
) -> Comparison:
    """Compare what a runner printed with the twin's answer, bit for bit.

    It is `ok` only if every case ran and agreed, and the output is whole and holds no error. `partial` allows cases
    that did not run, and tests that were ignored or filtered out.

    Among several cases, a test is matched by the id in its name, and a printed value by the id in its label.
    A passed test counts only if it expected today's answer and, where `function` is given as to `write_package`,
    called that function. `label` picks the printed value of a single case, and `most` caps the failures that are kept.

    >>> print(compare(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}), "Program Output : 0 true"))
    1 passed, 0 failed
    """
    found = scan(output)
    if function is not None and (label is not None or not found.tests):
        found.check_not_failed_early()
        raise BadInput("only the verdict of a test shows which function was called", "function")
    judge = _Judge(found, function, label, partial, most)
    for case, is_repeat in with_repeats([cases] if isinstance(cases, Case) else cases):
        if is_repeat:
            judge.comparison.repeated += 1
        else:
            judge.take(case)
    return judge.finish()


class _Judge:
    """Matches cases with the tests and printed values of an output, and then accounts for the rest of it."""

    def __init__(self, output: Output, function: str | None, label: str | None, partial: bool, most: int) -> None:
        self.output, self.function, self.label, self.most = output, function, label, most
        self.comparison = Comparison(partial=partial)
        self.tests_by_case = defaultdict[str, list[str]](list)
        """The full names of tests, under each id that they may stand for."""
        self.printed_by_id = defaultdict[str, Output](Output)
        if label is None:
            for name in output.tests:
                for key in {parts_of_name(name)[0], name.rpartition("::case_")[2], *ids_in(name)}:
                    self.tests_by_case[key].append(name)
            for value in output.printed:
                for id in ids_in(value.label):
                    self.printed_by_id[id].printed.append(value)
        self.unmatched_tests, self.unmatched_ids = dict(output.tests), set(self.printed_by_id)
        self.judged_tests = set[str]()
        self.first_absent: Case | None = None
        self.not_run = Counter[str]()
        """How many cases of each own function have no test in the output, by the name of the function's modules."""
        self.evidence = Evidence[CairoFailure](most)

    def take(self, case: Case) -> None:
        verdicts = {name: self.output.tests[name] for name in self.tests_by_case.get(id_in_name(case), ())}
        failed = [name for name, verdict in verdicts.items() if verdict.status == "fail"]
        for name in verdicts:
            self.unmatched_tests.pop(name, None)
        self.unmatched_ids.discard(case.id)
        self.judged_tests.update(verdicts if case.id in self.printed_by_id else failed)
        if failed:
            for name in failed:
                self._take_failed(case, name, verdicts[name])
        elif case.id in self.printed_by_id:
            self._judge(case, _answer(case, self.printed_by_id[case.id], None))
        else:
            self._take_passed(case, [name for name, verdict in verdicts.items() if verdict.status == "ok"])

    def finish(self) -> Comparison:
        output, comparison = self.output, self.comparison
        comparison.gas = {name: verdict.gas for name, verdict in output.tests.items() if verdict.gas is not None}
        if comparison.passed or comparison.failed or comparison.outdated:
            comparison.gas = {name: gas for name, gas in comparison.gas.items() if name in self.judged_tests}
            passed_tests = sum(verdict.status == "ok" for verdict in self.unmatched_tests.values())
            comparison.unrelated = passed_tests + len(self.unmatched_ids)
            # An own function's inputs follow from its code, so an edit may replace all those whose answers changed.
            modules = {found[1] for name in self.unmatched_tests if (found := _module_in(name))}
            comparison.outdated += sum(self.not_run[module] for module in modules)
        else:
            self._judge_only_case()
        for name, verdict in self.unmatched_tests.items():
            if verdict.status == "fail":
                self._fail(None, name, reason=f"it is none of these cases; {_cause(verdict)}")
        comparison.failures, comparison.operators = self.evidence.conclude()
        comparison.unfinished = output.unfinished
        comparison.left_out = sum(run.verdicts["ignored"] + run.filtered for run in output.runs)
        comparison.problems = output.problems()
        return comparison

    def _judge_only_case(self) -> None:
        """Take an output that holds no case's id as the answer to the only case."""
        case, comparison = self.first_absent, self.comparison
        if case is None:
            raise BadInput("there is no case")
        if self.function is not None or (self.label is None and any(map(ids_in, self.output.tests))):
            advice = "give the vectors that the tests were written from, or give the model and options"
            raise BadInput(f"none of the tests that ran is of these cases; {advice}")
        if comparison.absent > 1:
            self.output.check_not_failed_early()
            if not (self.output.tests or self.output.results or self.output.printed or self.output.panics):
                faults = list(self.output.faults())[:1]
                raise BadInput("; ".join(["the output holds no test's verdict and no result", *faults]))
            problem = f"there are {comparison.absent} cases, and no test's name or label in the output holds an id"
            raise BadInput(f"{problem}; give an --id, or for a model give --row")
        comparison.absent, comparison.absent_ids, comparison.untestable = 0, [], {}
        answer = _answer(case, self.output, self.label)
        self._judge(case, answer)
        if "panic" in answer:  # It is the answer, so it is not counted again as an error or as a failed test.
            self.output.panics.clear()
            if len(self.unmatched_tests) == 1:
                self.unmatched_tests = {name: test for name, test in self.unmatched_tests.items() if not test.panic}

    def _take_passed(self, case: Case, passed: list[str]) -> None:
        """Count a case of which the output holds only these passed tests, if any."""
        comparison = self.comparison
        try:
            expected = with_expectation(case)
        except Unsupported as reason:
            comparison.untestable[str(reason)] = comparison.untestable.get(str(reason), 0) + 1
        else:
            if test := self._current_test(expected, passed):
                self.judged_tests.add(test)
                if case.answer:  # A stored answer may differ from the twin's, so Cairo's agreeing is not enough.
                    self._judge(case, expected.answer, test)
                else:
                    self._pass(case)
                return
            if passed:
                comparison.outdated += 1
            elif len(comparison.absent_ids) < self.most:
                comparison.absent_ids.append(case.id)
            if not passed and isinstance(case, OwnCase):
                self.not_run[Names().new(f"{case.op}_{case.dtype}")] += 1
        self.first_absent = self.first_absent or case
        comparison.absent += 1

    def _take_failed(self, case: Case, test: str, verdict: Verdict) -> None:
        """The test's panic may show Cairo's answer: it is the operator's own, or holds the result after `MISMATCH`."""
        panic, reason = verdict.panic, _cause(verdict)
        if panic is None:
            expected = case.panic or case.answered().panic
            self._fail(case, test, reason=f"{reason} The expected panic is '{expected}'." if expected else reason)
        elif len(panic.items) == 1 and self._expects_panic(case, test, panic.message):
            self._judge(case, {"panic": panic.message}, test)
        elif panic.message == MISMATCH and len(panic.items) > 1:
            try:
                kind = call_of(case).result
                result = from_felts([felt for felt in panic.items[1:] if isinstance(felt, int)], kind)
            except (BadInput, Unsupported) as error:
                self._fail(case, test, reason=f"the result is malformed: {error}")
            else:
                self._judge(case, {"ok": codec.encode(kind, result, case.format)}, test, has_failed=True)
        elif panic.message == MISMATCH or panic.message.startswith("assertion "):  # The panic is the test's own.
            self._fail(case, test, reason=reason)
        else:
            self._judge(case, {"panic": panic.message}, test, has_failed=True)

    def _expects_panic(self, case: Case, test: str, message: str) -> bool:
        """A test takes one form and one wording of a panic, so it may fail on the right one."""
        expected = case if case.answer and not case.bound else case.answered()
        return message in (expected.panic, *wordings(expected)) and bool(self._current_test(expected, [test]))

    def _current_test(self, expected: Case, tests: list[str]) -> str | None:
        """The first of the tests that expects this answer, and calls the wanted function if there is one."""
        for test in tests:
            _, claim, function = parts_of_name(test)
            wanted = users_function(self.function, expected)
            if claim == claim_of(expected) and (wanted is None or function == wanted.replace("::", "__")):
                if function and (path := function.replace("__", "::")) not in self.comparison.functions:
                    self.comparison.functions.append(path)
                return test
        return None

    def _judge(self, case: Case, answer: dict[str, Any], test: str | None = None, *, has_failed: bool = False) -> None:
        """Compare Cairo's answer with the twin's."""
        case = case.with_answer(answer)
        if finding := unexplained_finding(case):
            self._fail(case, test, finding)
        elif has_failed:
            what = "result" if "ok" in answer else "panic"
            self._fail(case, test, reason=f"Cairo gave the twin's {what}, but the test expects another")
        else:
            self._pass(case)

    def _pass(self, case: Case) -> None:
        self.comparison.passed += 1
        self.evidence.add(case, None)

    def _fail(self, case: Case | None, test: str | None, finding: Finding | None = None, reason: str = "") -> None:
        """Where there is a finding, the case carries Cairo's answer."""
        failure = CairoFailure(test, finding=finding, reason=reason or None)
        if case:
            failure.id, failure.op, failure.dtype, failure.args = case.id, case.op, case.dtype, case.args
        self.comparison.failed += 1
        self.evidence.add_failure(failure, failure.op or "", case, finding)


def _answer(case: Case, output: Output, label: str | None) -> dict[str, Any]:
    try:
        return answer_in(output, call_of(case).result, label)
    except Unsupported as reason:
        return {"unsupported": str(reason)}


def _cause(verdict: Verdict) -> str:
    return f"it panicked with '{verdict.panic.message}'" if verdict.panic else verdict.note or "the log gives no cause."
