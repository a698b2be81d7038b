"""Asking a port fresh cases, and following up each mismatch.

The order of the cases follows from the seed alone, so a longer run starts as a shorter one does.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count as counting
from itertools import islice
from math import inf
from time import monotonic
from typing import NamedTuple

from fixedpoint import DTypeLike
from vectors.cases.case import Case
from vectors.cases.own import OwnOperator, is_own
from vectors.cases.selection import named_formats
from vectors.checking.checker import compare_answer, with_equal_zeros
from vectors.checking.differences import KINDS, MismatchKind
from vectors.checking.evidence import Evidence
from vectors.checking.findings import Finding, Group
from vectors.fuzzing import sweeps
from vectors.fuzzing.port import Port, PortFailure
from vectors.fuzzing.report import Catch, FuzzReport, Swept
from vectors.fuzzing.shrinker import Shrinker
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite, suites
from vectors.support.errors import BadInput
from vectors.support.workers import Advance, no_progress

SECONDS = 10.0
TIMEOUT = 20.0

_MOST_BISECTED = 8  # A function drops out once so many of its sweeps have been bisected.
_UNSUPPORTED_BEFORE_GIVING_UP = 20
_CASES_IN_A_TURN = 64
_PIECES_IN_A_TURN = 2
_MOST_DOUBLINGS = 6


def fuzz(
    *ops: str | Suite,
    command: str | Sequence[str],
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    cases: Iterable[Case] | None = None,
    seconds: float | None = None,
    count: int | None = None,
    seed: int | None = None,
    timeout: float = TIMEOUT,
    equal_zeros: bool = False,
    advance: Advance = no_progress,
) -> FuzzReport:
    """Keep a port answering fresh cases of some operators, for `seconds` or for `count` cases.

    `command` is a line for the shell, or a list of arguments. It reads a JSON case on each line, and prints an answer
    on each line within `timeout` seconds. All the given `cases` are asked first, whatever the time. With those and no
    operators, none are drawn. A user's function is given as its `vectors.functions.suites`, and then also
    answers its own among the `cases`. `equal_zeros` is as for `vectors.check`.
    """
    for name, value in (("seconds", seconds), ("count", count), ("timeout", timeout)):
        if value is not None and not value > 0:
            raise BadInput(f"expected a number above 0, got {value}", name)
    if cases is not None and not ops:
        for name, given in (("dtype", dtype or None), ("seconds", seconds), ("count", count), ("seed", seed)):
            if given is not None:
                raise BadInput("this is for drawing cases, and no operator is named to draw them for", name)
    chosen, names = [op for op in ops if isinstance(op, Suite)], [op for op in ops if isinstance(op, str)]
    if dtype and (others := [suite for suite in chosen if suite.dtype not in named_formats(dtype)]):
        raise BadInput(f"the suite of {others[0].operator.name} is of another type, {others[0].dtype}", "dtype")
    if seed is None:
        seed = chosen[0].seed if chosen else 0
    chosen = [suite if suite.seed == seed else replace(suite, seed=seed) for suite in chosen]
    if names or (not ops and cases is None):
        chosen += suites(*names, dtype=dtype, seed=seed)
    if equal_zeros and any(suite.operator.loops_over for suite in chosen):
        raise BadInput("a sweep's checksum tells the two zeros apart; name only other operators", "--equal-zeros")
    report = FuzzReport(seed=seed)
    with Port(command, timeout) as port:
        hunt = _Hunt(port, report, chosen, equal_zeros, advance)
        try:
            hunt.replay(cases or ())
            hunt.draw(chosen, seconds or (inf if count else SECONDS), count or inf)
            port.finish()
        except PortFailure as failure:
            report.failure, report.errors = str(failure), port.errors
            report.catches = [Catch(failure.case.to_json())] if failure.case else []
    if not (report.total or report.failure):
        raise BadInput("there are no cases to ask")
    return hunt.conclude()


class _Caught(NamedTuple):
    case: Case
    """The case, with the port's answer."""
    finding: Finding
    origin: str = ""


@dataclass
class _Progress:
    """What is known of one operator and type."""

    asked: int = 0
    unsupported: int = 0
    bisected: int = 0
    caught: dict[MismatchKind, _Caught] = field(default_factory=dict)
    swept: Swept | None = None

    @property
    def is_settled(self) -> bool:
        """After a lesser mismatch the hunt goes on, since that may hide a wrong value."""
        is_lacking = self.asked == self.unsupported and self.asked >= _UNSUPPORTED_BEFORE_GIVING_UP
        return "value" in self.caught or self.bisected >= _MOST_BISECTED or is_lacking


class _Hunt:
    def __init__(self, port: Port, report: FuzzReport, drawn: list[Suite], equal_zeros: bool, advance: Advance) -> None:
        self.port, self.report, self.equal_zeros, self.advance = port, report, equal_zeros, advance
        self._suites = {(suite.operator.name, suite.dtype.name): suite for suite in drawn}
        self._progress = defaultdict[Group, _Progress](_Progress)
        self._evidence = Evidence[Finding](0)

    def replay(self, cases: Iterable[Case]) -> None:
        """Ask some given cases, and long sweeps in pieces. A user's function that was named answers its own."""
        for given in cases:
            progress, suite = self._progress[given.op, given.dtype], self._suites.get((given.op, given.dtype))
            if suite and isinstance(suite.operator, OwnOperator):
                given = given.bound_to(suite.operator)
            elif is_own(given.op) and any(op == given.op for op, _ in self._suites):
                raise BadInput(f"this case of {given.op} is in {given.dtype}; name that type too", "dtype", given.place)
            for case in sweeps.pieces(given) if given.operator.loops_over else [given.answered()]:
                if case.operator.loops_over and progress.caught and progress.is_settled:
                    self.report.skipped += 1
                else:
                    self._try(case, progress)

    def draw(self, chosen: list[Suite], seconds: float, count: float) -> None:
        """Give each suite a turn, again and again. However short the time, each is asked at least one case."""
        deadline, last_case = monotonic() + seconds, self.report.total + count

        def is_over() -> bool:
            return self.report.total >= last_case or monotonic() >= deadline

        waiting = deque((self._progress[suite.operator.name, suite.dtype.name], _turns(suite)) for suite in chosen)
        while waiting:
            progress, turns = waiting.popleft()
            if progress.is_settled or (is_over() and progress.asked):
                continue
            asked_before = progress.asked
            for case in next(turns):
                self._try(case, progress)
                # The rest of a turn is still asked after a mismatch: it is evidence, and may hold other kinds.
                if is_over() or (progress.is_settled and (case.operator.loops_over or not progress.caught)):
                    break
            if progress.asked > asked_before:  # Otherwise it has run out of inputs.
                waiting.append((progress, turns))

    def _ask(self, case: Case, origin: str = "") -> _Caught | None:
        """`None` if the port's answer is right. A sweep of one input comes back as a case of its function."""
        answered = case.with_answer(self.port.ask(case))
        finding = compare_answer(answered, case)
        if case.operator.loops_over and (single := sweeps.as_function_case(answered)):
            answered = single
            finding = finding and (compare_answer(single, single.answered()) or finding)
        elif self.equal_zeros:
            finding = with_equal_zeros(answered, finding)
        self._evidence.add(answered, finding)
        return _Caught(answered, finding, origin) if finding else None

    def _mismatch(self, case: Case, origin: str = "") -> _Caught | None:
        caught = self._ask(case, origin)
        return caught if caught and caught.finding.status == "mismatch" else None

    def _try(self, case: Case, progress: _Progress) -> None:
        """Ask a case, count it, and follow up a mismatch that may be of a new kind."""
        caught = self._ask(case)
        self.report.add(caught.finding.status if caught else "passed")
        self.advance(1)
        progress.asked += 1
        if caught is None:
            if case.operator.loops_over:
                progress.swept = progress.swept or Swept(case.op, case.dtype)
                progress.swept.add(*sweeps.inputs_of(case))
        elif caught.finding.status == "unsupported":
            progress.unsupported += 1
            if progress.unsupported == 1:
                self.report.unchecked.append(caught.finding)
        elif caught.finding.status == "mismatch" and case.operator.loops_over:
            self._bisect(case, caught._replace(origin=sweeps.location(case, case)), progress)
        elif caught.finding.status == "mismatch" and caught.finding.kind not in progress.caught:
            progress.caught[caught.finding.kind] = caught
            self._shrink(case, caught.finding.kind, progress)

    def _shrink(self, case: Case, kind: MismatchKind, progress: _Progress) -> None:
        suite = self._suites.get((case.op, case.dtype))

        def differs(smaller: Case) -> bool:
            if suite and _leaves_a_range(suite, case, smaller):
                return False
            caught = self._mismatch(smaller, f"shrunk from case {case.id}")
            if caught is None or caught.finding.kind != kind:
                return False
            progress.caught[kind] = caught
            return True

        Shrinker(case, differs).run()

    def _bisect(self, sweep: Case, narrowest: _Caught, progress: _Progress) -> None:
        def differs(part: Case) -> bool:
            nonlocal narrowest
            caught = self._mismatch(part, sweeps.location(sweep, part))
            narrowest = caught or narrowest
            return caught is not None

        try:
            sweeps.narrower(sweep, differs)
        finally:  # What was found so far is kept if the port fails.
            progress.caught.setdefault(narrowest.finding.kind, narrowest)
        progress.bisected += 1
        if progress.bisected == 1:
            for caught in filter(None, map(self._mismatch, sweeps.witnesses(sweep))):
                progress.caught.setdefault(caught.finding.kind, caught)

    def conclude(self) -> FuzzReport:
        caught = [each for progress in self._progress.values() for each in progress.caught.values()]
        caught.sort(key=lambda each: KINDS.index(each.finding.kind))
        self._evidence.explain((case, finding) for case, finding, _ in caught)
        catches = [Catch(case.answered().to_json(), case.answer, finding, origin) for case, finding, origin in caught]
        self.report.catches = catches + self.report.catches
        self.report.sweeps = [each.swept for each in self._progress.values() if each.swept and not each.caught]
        return self.report


def _leaves_a_range(suite: Suite, case: Case, smaller: Case) -> bool:
    """A port need not be right outside the ranges, so a mismatch is not shrunk to there."""
    moves = zip(suite.ranges, suite.point(case), suite.point(smaller), strict=True)
    return any(each.holds(before) and not each.holds(after) for each, before, after in moves)


def _turns(suite: Suite) -> Iterator[Iterable[Case]]:
    """The cases of an operator and type, in turns that grow longer. One long suite would hold too much memory."""
    growth = (1 << min(number, _MOST_DOUBLINGS) for number in counting())
    if suite.operator.loops_over and suite.dtype not in suite.operator.refused:
        pieces = sweeps.outward(suite)
        yield from (islice(pieces, _PIECES_IN_A_TURN * factor) for factor in growth)
    else:
        yield suite
        level_1 = {case.id for case in suite}
        for number, factor in enumerate(growth):
            seed = Draw(suite.seed, "fuzz", suite.dtype, number).below(2**53)
            later = replace(suite, seed=seed, count=len(level_1) + _CASES_IN_A_TURN * factor)
            yield (case for case in later if case.id not in level_1)  # Every seed starts with the same edges.
