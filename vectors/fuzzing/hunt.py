"""Asking a port fresh cases, and following up each mismatch."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from math import inf
from time import monotonic
from typing import Any

from fixedpoint import DTypeLike
from vectors.cases.case import Case
from vectors.checking.checker import check, unexplained_finding
from vectors.checking.differences import identical
from vectors.checking.findings import Finding, Status
from vectors.fuzzing import schedule, sweeps
from vectors.fuzzing.port import Port, PortFailure
from vectors.fuzzing.report import Catch, FuzzReport, Swept
from vectors.fuzzing.shrinker import shrink
from vectors.generating.generator import Suite, suites
from vectors.support.errors import BadInput
from vectors.support.workers import Advance, no_progress

SECONDS = 10.0
TIMEOUT = 20.0

_KEPT = 200  # answers of each operator and type, which a suspect must fit too
_FURTHER = 100  # cases that are asked after a mismatch, for the same purpose
_UNSUPPORTED_BEFORE_GIVING_UP = 20
_SHRINKING_TRIES = 3000
_SHRINKING_SECONDS = 20


def fuzz(
    *ops: str | Suite,
    command: str | Sequence[str],
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    cases: Iterable[Case] | None = None,
    seconds: float | None = None,
    count: int | None = None,
    seed: int = 0,
    timeout: float = TIMEOUT,
    advance: Advance = no_progress,
) -> FuzzReport:
    """Keep a port answering fresh cases of some operators, for `seconds` or for `count` cases.

    `command` is a line for the shell, or a list of arguments. It reads a JSON case on each line, and prints an answer
    on each line within `timeout` seconds. All the given `cases` are asked first, whatever the time. With those and no
    operators, none are drawn. A user's function is given as its `vectors.functions.suites`.
    """
    for name, value in (("seconds", seconds), ("count", count), ("timeout", timeout)):
        if value is not None and not value > 0:
            raise BadInput(f"expected a number above 0, got {value}", name)
    if cases is not None and dtype and not ops:
        raise BadInput("it chooses among the types of operators, and none is named", "dtype")
    chosen, names = [op for op in ops if isinstance(op, Suite)], [op for op in ops if isinstance(op, str)]
    if names or (not ops and cases is None):
        chosen += suites(*names, dtype=dtype, seed=seed)
    with Port(command, timeout) as port:
        hunt = _Hunt(port, FuzzReport(seed), advance)
        try:
            hunt.replay(schedule.replayed(cases or ()))
            hunt.draw(chosen, seconds or (inf if count else SECONDS), count or inf)
            port.finish()
        except PortFailure as failure:
            hunt.report.failure, hunt.report.errors = str(failure), port.errors
            hunt.unanswered = failure.case
    if not (hunt.report.total or hunt.report.failure):
        raise BadInput("there are no cases to ask")
    return hunt.conclude()


@dataclass
class _Record:
    """What is known of one operator and type. Its cases carry the port's answers."""

    supported: int = 0
    unsupported: int = 0
    kept: list[Case] = field(default_factory=list)
    first_wrong: Case | None = None
    smallest_wrong: Case | None = None
    swept: Swept | None = None

    @property
    def is_settled(self) -> bool:
        return bool(self.first_wrong) or (not self.supported and self.unsupported >= _UNSUPPORTED_BEFORE_GIVING_UP)


class _Hunt:
    def __init__(self, port: Port, report: FuzzReport, advance: Advance) -> None:
        self.port, self.report, self.advance = port, report, advance
        self.records: dict[tuple[str, str], _Record] = {}
        self.unanswered: Case | None = None
        self._deadline = self._last_case = inf

    def _record(self, op: str, dtype: str) -> _Record:
        return self.records.get((op, dtype)) or self.records.setdefault((op, dtype), _Record())

    def _is_over(self) -> bool:
        return self.report.total >= self._last_case or monotonic() >= self._deadline

    def replay(self, cases: Iterable[Case]) -> None:
        for case in cases:
            record = self._record(case.op, case.dtype)
            if not (record.first_wrong and sweeps.is_sweep(case.op)):
                self._try(case, record)

    def draw(self, chosen: list[Suite], seconds: float, count: float) -> None:
        """Give each suite a turn, again and again. However short the time, each is asked at least one case."""
        self._deadline, self._last_case = monotonic() + seconds, self.report.total + count
        waiting = deque((self._record(s.operator.name, s.dtype.name), schedule.turns(s)) for s in chosen)
        while waiting:
            record, turns = waiting.popleft()
            if record.is_settled or (self._is_over() and record.supported + record.unsupported):
                continue
            if turn := next(turns, None):
                self._take_turn(turn, record)
                waiting.append((record, turns))

    def _take_turn(self, turn: Iterator[Case], record: _Record) -> None:
        for case in turn:
            self._try(case, record)
            if record.is_settled or self._is_over():
                break
        if record.first_wrong and not sweeps.is_sweep(record.first_wrong.op):
            for case in takewhile(lambda _: not self._is_over(), islice(turn, _FURTHER)):
                self._try(case, record)

    def _try(self, case: Case, record: _Record) -> None:
        """Ask a case, count it, and follow it up if it is the first mismatch."""
        report, answer = self.report, self.port.ask(case)
        status, answered = _status(case, answer), case.with_answer(answer)
        report.total += 1
        self.advance(1)
        if status == "unsupported":
            report.unsupported += 1
            record.unsupported += 1
            if record.unsupported == 1:
                report.unchecked += filter(None, [unexplained_finding(answered)])
            return
        record.supported += 1
        if len(record.kept) < _KEPT or (status == "mismatch" and len(record.kept) < _KEPT + _FURTHER):
            record.kept.append(answered)
        if status == "passed":
            report.passed += 1
            if sweeps.is_sweep(case.op):
                _note_sweep(case, record)
            return
        report.mismatched += 1
        if record.first_wrong is None:
            record.first_wrong = record.smallest_wrong = answered
            self._follow_up(case, answered, record)

    def _follow_up(self, case: Case, wrong: Case, record: _Record) -> None:
        deadline, tries = monotonic() + _SHRINKING_SECONDS, 0

        def differs(smaller: Case) -> bool:
            nonlocal tries
            tries += 1
            answer = self.port.ask(smaller)
            record.kept.append(answered := smaller.with_answer(answer))
            # A result that turns into a panic, on either side, is probably another fault.
            is_alike = (answer.keys(), smaller.answer.keys()) == (wrong.answer.keys(), case.answer.keys())
            if found := (is_alike or sweeps.is_sweep(case.op)) and _status(smaller, answer) == "mismatch":
                record.smallest_wrong = answered
            return found

        if sweeps.is_sweep(case.op):
            sweeps.narrower(case, differs)
            for single in takewhile(lambda _: monotonic() < deadline, sweeps.witnesses(case)):
                record.kept.append(single.with_answer(self.port.ask(single)))
        else:
            shrink(case, differs, lambda: tries < _SHRINKING_TRIES and monotonic() < deadline)

    def conclude(self) -> FuzzReport:
        for record in self.records.values():
            if record.first_wrong and record.smallest_wrong:
                self.report.catches.append(_catch(record.first_wrong, record.smallest_wrong, record.kept))
            elif record.swept:
                self.report.sweeps.append(record.swept)
        if self.unanswered:
            self.report.catches.append(Catch(self.unanswered.to_json()))
        return self.report


def _status(case: Case, answer: dict[str, Any]) -> Status:
    """The verdict on an answer to a case that carries the twin's."""
    if case.unsupported is None and identical(case.answer, answer):
        return "passed"
    try:
        finding = unexplained_finding(case.with_answer(answer))
    except BadInput:  # a result outside its type
        return "mismatch"
    return finding.status if finding else "passed"


def _note_sweep(sweep: Case, record: _Record) -> None:
    record.swept = swept = record.swept or Swept(sweep.op, sweep.dtype)
    sign, start, count = sweeps.inputs_of(sweep)
    swept.inputs += count
    if sign and start == swept.negative:
        swept.negative += count
    elif not sign and start == swept.positive:
        swept.positive += count


def _catch(first: Case, smallest: Case, others: list[Case]) -> Catch:
    """The explanation of the smallest mismatch. A suspect has to fit the other answers too."""
    origin = "" if smallest is first else f"shrunk from case {first.id}"
    shown = smallest
    if sweeps.is_sweep(first.op):
        origin = sweeps.location(first, smallest)
        shown = sweeps.as_function_case(smallest) or smallest
        others = [*filter(None, map(sweeps.as_function_case, others))] if shown is not smallest else []
    return Catch(shown.answered().to_json(), shown.answer, _explained(shown, others), origin)


def _explained(wrong: Case, others: list[Case]) -> Finding:
    answered = {case.id: case for case in (wrong, *others)} | {wrong.id: wrong}
    questions = [case.with_answer({}) for case in answered.values()]
    return check(questions, [{"id": case.id, **case.answer} for case in answered.values()], most=1).mismatches[0]
