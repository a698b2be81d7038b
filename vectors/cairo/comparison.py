"""The verdict on what a runner printed for one case, or on a test run's log for many."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from fixedpoint import Unsupported
from vectors import codec
from vectors.cairo.calls import call_of
from vectors.cairo.decoder import answer_in
from vectors.cairo.modules import MISMATCH, name_of_test
from vectors.cairo.output import Output, Verdict
from vectors.cairo.runners import scan
from vectors.cairo.serde import from_felts
from vectors.cases import Case
from vectors.checking.checker import check_case
from vectors.checking.findings import Finding
from vectors.errors import BadInput, brief, plural, printable

_ids = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])").findall
_SHOWN_CHARACTERS = 2000


class Failure(msgspec.Struct, omit_defaults=True):
    """A case that Cairo did not answer as the twin does, or a failed test of no known case."""

    test: str | None = None
    id: str | None = None
    op: str | None = None
    dtype: str | None = None
    args: dict[str, Any] | None = None
    finding: Finding | None = None
    """The difference from the twin, where the output shows what Cairo gave."""
    reason: str | None = None

    def __str__(self) -> str:
        if self.finding:
            lines = [f"{self.finding.status.upper()} {self.finding}"]
        else:
            lines = [printable(f"FAILED {self.op} {self.dtype} case {self.id}" if self.id else "FAILED")]
        details = {"test": self.test, "reason": self.reason}
        details |= {f"args.{name}": msgspec.json.encode(value).decode() for name, value in (self.args or {}).items()}
        return "\n".join(lines + [f"  {name}: {_shortened(text)}" for name, text in details.items() if text])


class Comparison(msgspec.Struct):
    """The counts cover every case. `failures` holds the first few."""

    passed: int = 0
    failed: int = 0
    absent: int = 0
    """Cases that the output says nothing of: their tests were filtered out, ignored or never written."""
    unfinished: int = 0
    """Tests that the log announces and has no verdict for."""
    failures: list[Failure] = []

    @property
    def ok(self) -> bool:
        return self.passed > 0 and not (self.failed or self.unfinished)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = list(map(str, self.failures))
        if hidden := self.failed - len(lines):
            lines.append(f"... and {hidden} more")
        if self.unfinished:
            lines.append(f"The log is cut off: there is no verdict for {plural(self.unfinished, 'test')}")
        absent = f", {self.absent} not in the output" if self.absent else ""
        return "\n".join([*lines, f"{self.passed} passed, {self.failed} failed{absent}"])


def compare(
    cases: Case | Iterable[Case], output: str | bytes, *, label: str | None = None, most: int = 20
) -> Comparison:
    """Compare what a runner printed with the twin's answer, bit for bit.

    Among several cases, a test is matched by the id in its name, and a printed value by the id in its label.
    `label` picks the printed value of a single case, and `most` caps the failures that are kept.

    >>> print(compare(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}), "Program Output : 0 true"))
    1 passed, 0 failed
    """
    found, comparison = scan(output), Comparison()
    for outcome in _outcomes(iter([cases] if isinstance(cases, Case) else cases), found, label):
        if isinstance(outcome, Failure):
            comparison.failed += 1
            comparison.failures += [outcome][: most - len(comparison.failures)]
        else:
            comparison.passed += outcome
            comparison.absent += not outcome
    comparison.unfinished = max(0, found.awaited)
    return comparison


def select(cases: Iterable[Case], id: str | None = None) -> Case:
    """The only case, or the one with this id. The start of an id will do, and so will a test's name."""
    start = next(iter(_ids(id.lower())), id.lower()) if id else ""
    chosen: list[Case] = []
    for case in _distinct(cases):
        if case.id == id:
            return case
        if len(chosen) < 2 and case.id.lower().startswith(start):
            chosen.append(case)
        if len(chosen) == 2 and not id:
            break
    if not chosen:
        raise BadInput(f"no case has the id {brief(id)}" if id else "there is no case")
    if len(chosen) > 1:
        raise BadInput(
            f"there are several cases, such as {brief(chosen[0].id)} and {brief(chosen[1].id)}; give an --id"
        )
    return chosen[0]


def _distinct(cases: Iterable[Case]) -> Iterator[Case]:
    seen = set[str]()
    for case in cases:
        if case.id not in seen:
            seen.add(case.id)
            yield case


def _outcomes(cases: Iterator[Case], output: Output, label: str | None) -> Iterator[Failure | bool]:
    """For each case a failure, `True` for agreement, or `False` if the output says nothing of it."""
    tests: dict[str, list[str]] = {}
    for name in output.tests if label is None else ():
        for key in {name.rpartition("::")[2], *(f"case_{id}" for id in _ids(name))}:
            tests.setdefault(key, []).append(name)
    printed: dict[str, Output] = {}
    for value in output.printed if label is None else ():
        for id in _ids(value.label):
            printed.setdefault(id, Output()).printed.append(value)
    first, absent, claimed = list[Case](), 0, set[str]()
    for case in _distinct(cases):
        names = [name for name in tests.get(name_of_test(case), ()) if output.tests[name].status != "ignored"]
        failed = [name for name in names if output.tests[name].status == "fail"]
        if failed:
            yield from (_failed_test(case, name, output.tests[name]) for name in failed)
        elif case.id in printed:
            yield _judged(case, _answer(case, printed[case.id], None))
        elif names:  # the test expected the case's own answer, which need not be the twin's
            yield _judged(case, case.answer, names[0]) if case.answer else True
        else:
            first, absent = first or [case], absent + 1
            continue
        claimed.update(names, [case.id])
    if claimed:
        yield from [False] * absent
        for name, verdict in output.tests.items():
            if verdict.status == "fail" and name not in claimed:
                yield Failure(name, reason=f"it is none of these cases; {_cause(verdict)}")
    else:
        _check_one_run(absent, output, label)
        yield _judged(first[0], _answer(first[0], output, label))


def _check_one_run(cases: int, output: Output, label: str | None) -> None:
    """An output that names no case can only be the answer to a single one."""
    if not cases:
        raise BadInput("there is no case")
    if label is None and any(map(_ids, output.tests)):
        raise BadInput(
            "none of the tests that ran is of these cases; give the vectors that the tests were written from"
        )
    if cases > 1 and output.errors and not (output.tests or output.results):
        raise BadInput(f"the runner failed before it had a result: {output.errors[0][:200]}")
    if cases > 1:
        raise BadInput(f"there are {cases} cases, and no test's name or label in the output holds an id; give an --id")


def _answer(case: Case, output: Output, label: str | None) -> dict[str, Any]:
    try:
        return answer_in(output, call_of(case).result, label)
    except Unsupported as reason:
        return {"unsupported": str(reason)}


def _judged(case: Case, answer: dict[str, Any], test: str | None = None) -> Failure | bool:
    finding = check_case(case.with_answer(answer))
    return finding is None or Failure(test, case.id, case.op, case.dtype, case.args, finding)


def _failed_test(case: Case, name: str, verdict: Verdict) -> Failure:
    failure = Failure(name, case.id, case.op, case.dtype, case.args, reason=_cause(verdict))
    if verdict.panic is None:
        if (expected := case.panic or case.answered().panic) is not None:
            failure.reason = f"{failure.reason} The expected panic is '{expected}'."
        return failure
    message, felts = verdict.panic.message, verdict.panic.items[1:]
    if message == MISMATCH and felts:
        try:
            kind = call_of(case).result
            result = from_felts([felt for felt in felts if isinstance(felt, int)], kind)
        except (BadInput, Unsupported) as error:
            failure.reason = f"the result is malformed: {error}"
            return failure
        answer = {"ok": codec.encode(kind, result, case.format)}
        stale = "Cairo gave the twin's result, but the test expects another"
    elif message == MISMATCH or message.startswith("assertion "):  # the test's own panic, not the operator's
        return failure
    else:
        answer = {"panic": message}
        stale = "Cairo gave the twin's panic, but the test expects another, or the other of short string and ByteArray"
    failure.finding = check_case(case.with_answer(answer))
    failure.reason = None if failure.finding else stale
    return failure


def _cause(verdict: Verdict) -> str:
    return f"it panicked with '{verdict.panic.message}'" if verdict.panic else verdict.note or "the log gives no cause."


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}... (--json has it all)")
