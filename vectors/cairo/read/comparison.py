"""The verdict on what a runner printed for one case, or on a test run's log for many."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from fixedpoint import Unsupported
from vectors.cairo.ids import NameOfTest, id_in_name, ids_in, with_repeats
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
                for key in {NameOfTest.read(name).id, name.rpartition("::case_")[2], *ids_in(name)}:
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
        passed = [name for name, verdict in verdicts.items() if verdict.status == "ok"]
        failed = [name for name, verdict in verdicts.items() if verdict.status == "fail"]
        for name in verdicts:
            self.unmatched_tests.pop(name, None)
        self.unmatched_ids.discard(case.id)
        self.judged_tests.update(verdicts if case.id in self.printed_by_id else failed)
        if failed:
            for name in failed:
                self._count(*(self._same_panic(case, name) or _failed_test(case, name, verdicts[name])))
        elif case.id in self.printed_by_id:
            self._count(*_judged(case, _answer(case, self.printed_by_id[case.id], None)))
        else:
            self._take_passed(case, passed)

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
        elif self._judge_only_case():
            output.panics.clear()
        for name, verdict in self.unmatched_tests.items():
            if verdict.status == "fail":
                self._count(None, CairoFailure(name, reason=f"it is none of these cases; {_cause(verdict)}"))
        comparison.failures, comparison.operators = self.evidence.conclude()
        comparison.unfinished = output.tally.unfinished
        comparison.left_out = output.tally.left_out
        comparison.problems = output.problems()
        return comparison

    def _judge_only_case(self) -> bool:
        """Take an output that holds no case's id as the answer to the only case. Returns whether it is a panic."""
        case, comparison = self.first_absent, self.comparison
        if case is None:
            raise BadInput("there is no case")
        if self.function is not None or (self.label is None and any(map(ids_in, self.output.tests))):
            advice = "give the vectors that the tests were written from, or give the model and options"
            raise BadInput(f"none of the tests that ran is of these cases; {advice}")
        if comparison.absent > 1:
            self.output.check_not_failed_early()
            if not (self.output.tests or self.output.results or self.output.printed or self.output.panics):
                faults = list(self.output.tally.faults())[:1]
                raise BadInput("; ".join(["the output holds no test's verdict and no result", *faults]))
            problem = f"there are {comparison.absent} cases, and no test's name or label in the output holds an id"
            raise BadInput(f"{problem}; give an --id, or for a model give --row")
        comparison.absent, comparison.absent_ids, comparison.untestable = 0, [], {}
        answer = _answer(case, self.output, self.label)
        self._count(*_judged(case, answer))
        if "panic" in answer and len(self.unmatched_tests) == 1:
            # The user ran the case inside a test. That test's panic is the answer, so it is not counted again.
            self.unmatched_tests = {name: test for name, test in self.unmatched_tests.items() if not test.panic}
        return "panic" in answer

    def _count(self, case: Case | None, failure: CairoFailure | None) -> None:
        """Where the failure has a finding, the case carries Cairo's answer."""
        if failure is None:
            self.comparison.passed += 1
            self.evidence.add(case, None)
        else:
            self.comparison.failed += 1
            self.evidence.add_failure(failure, failure.op or "", case, failure.finding)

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
                # A stored answer may differ from the twin's, so Cairo's agreeing with it is not enough.
                self._count(*_judged(case, expected.answer, test) if case.answer else (case, None))
                return
            if passed:
                comparison.outdated += 1
            elif len(comparison.absent_ids) < self.most:
                comparison.absent_ids.append(case.id)
            if not passed and isinstance(case, OwnCase):
                self.not_run[Names().new(f"{case.op}_{case.dtype}")] += 1
        self.first_absent = self.first_absent or case
        comparison.absent += 1

    def _same_panic(self, case: Case, test: str) -> tuple[Case, CairoFailure | None] | None:
        """A test takes one form and one wording of a panic. If it failed on that alone, the panic is judged here."""
        panic = self.output.tests[test].panic
        if panic and len(panic.items) == 1:
            expected = case if case.answer and not case.bound else case.answered()
            if panic.message in (expected.panic, *wordings(expected)) and self._current_test(expected, [test]):
                return _judged(case, {"panic": panic.message}, test)
        return None

    def _current_test(self, expected: Case, tests: list[str]) -> str | None:
        """The first of the tests that expects this answer, and calls the wanted function if there is one."""
        for test in tests:
            name, wanted = NameOfTest.read(test), NameOfTest.of(expected, users_function(self.function, expected))
            if name.claim == wanted.claim and (self.function is None or name.function == wanted.function):
                if name.function and (path := name.function.replace("__", "::")) not in self.comparison.functions:
                    self.comparison.functions.append(path)
                return test
        return None


def _answer(case: Case, output: Output, label: str | None) -> dict[str, Any]:
    try:
        return answer_in(output, call_of(case).result, label)
    except Unsupported as reason:
        return {"unsupported": str(reason)}


def _judged(case: Case, answer: dict[str, Any], test: str | None = None) -> tuple[Case, CairoFailure | None]:
    finding = unexplained_finding(case := case.with_answer(answer))
    return case, None if finding is None else CairoFailure(test, case.id, case.op, case.dtype, case.args, finding)


def _failed_test(case: Case, name: str, verdict: Verdict) -> tuple[Case, CairoFailure]:
    failure = CairoFailure(name, case.id, case.op, case.dtype, case.args, reason=_cause(verdict))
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
    elif message == MISMATCH or message.startswith("assertion "):  # The test panicked, and not the operator.
        return case, failure
    else:
        answer = {"panic": message}
        if_twin_agrees = "Cairo gave the twin's panic, but the test expects another"
    failure.finding = unexplained_finding(case := case.with_answer(answer))
    failure.reason = None if failure.finding else if_twin_agrees
    return case, failure


def _cause(verdict: Verdict) -> str:
    return f"it panicked with '{verdict.panic.message}'" if verdict.panic else verdict.note or "the log gives no cause."
