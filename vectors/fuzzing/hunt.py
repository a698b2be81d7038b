"""Asking a port fresh cases, and following up each mismatch.

The order of the cases follows from the seed alone, so a longer run starts as a shorter one does.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from itertools import count as counting
from math import inf
from time import monotonic
from typing import NamedTuple

from fixedpoint import DTypeLike
from vectors.cases.case import Case
from vectors.cases.own import OwnOperator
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
_SHRINKING_TRIES = 3000
_SHRINKING_SECONDS = 20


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
    with Port(command, timeout) as port:
        hunt = _Hunt(port, FuzzReport(seed), equal_zeros, advance)
        try:
            hunt.replay(_replayed(cases or (), chosen))
            hunt.draw(chosen, seconds or (inf if count else SECONDS), count or inf)
            port.finish()
        except PortFailure as failure:
            hunt.report.failure, hunt.report.errors = str(failure), port.errors
            hunt.unanswered = failure.case
    if not (hunt.report.total or hunt.report.failure):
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

    supported: int = 0
    unsupported: int = 0
    bisected: int = 0
    caught: dict[MismatchKind, _Caught] = field(default_factory=dict)
    swept: Swept | None = None
    suite: Suite | None = None

    @property
    def is_settled(self) -> bool:
        """After a lesser mismatch the hunt goes on, since that may hide a wrong value."""
        is_lacking = not self.supported and self.unsupported >= _UNSUPPORTED_BEFORE_GIVING_UP
        return "value" in self.caught or self.bisected >= _MOST_BISECTED or is_lacking


class _Hunt:
    def __init__(self, port: Port, report: FuzzReport, equal_zeros: bool, advance: Advance) -> None:
        self.port, self.report, self.equal_zeros, self.advance = port, report, equal_zeros, advance
        self.unanswered: Case | None = None
        self._progress = defaultdict[Group, _Progress](_Progress)
        self._evidence = Evidence[Finding](0)
        self._deadline = self._last_case = inf

    def _is_over(self) -> bool:
        return self.report.total >= self._last_case or monotonic() >= self._deadline

    def replay(self, cases: Iterable[Case]) -> None:
        for case in cases:
            progress = self._progress[case.op, case.dtype]
            if case.operator.loops_over and progress.caught and progress.is_settled:
                self.report.skipped += 1
            else:
                self._try(case, progress)

    def draw(self, chosen: list[Suite], seconds: float, count: float) -> None:
        """Give each suite a turn, again and again. However short the time, each is asked at least one case."""
        self._deadline, self._last_case = monotonic() + seconds, self.report.total + count
        for suite in chosen:
            self._progress[suite.operator.name, suite.dtype.name].suite = suite
        waiting = deque((self._progress[s.operator.name, s.dtype.name], _turns(s)) for s in chosen)
        while waiting:
            progress, turns = waiting.popleft()
            if progress.is_settled or (self._is_over() and progress.supported + progress.unsupported):
                continue
            if turn := next(turns, None):
                for case in turn:
                    self._try(case, progress)
                    # The rest of a turn is still asked after a mismatch: it is evidence, and may hold other kinds.
                    if self._is_over() or (progress.is_settled and (case.operator.loops_over or not progress.caught)):
                        break
                waiting.append((progress, turns))

    def _ask(self, case: Case) -> tuple[Case, Finding | None]:
        """The case with the port's answer, and the finding unless that is right. Both are kept as evidence.

        A sweep of one input comes back as a case of its function.
        """
        answered = case.with_answer(self.port.ask(case))
        finding = compare_answer(answered, case)
        if case.operator.loops_over and (single := sweeps.as_function_case(answered)):
            answered = single
            finding = finding and (compare_answer(single, single.answered()) or finding)
        elif self.equal_zeros:
            finding = with_equal_zeros(answered, finding)
        self._evidence.add(answered, finding)
        return answered, finding

    def _try(self, case: Case, progress: _Progress) -> None:
        """Ask a case, count it, and follow up a mismatch that may be of a new kind."""
        report, (answered, finding) = self.report, self._ask(case)
        report.total += 1
        self.advance(1)
        if finding and finding.status == "unsupported":
            report.unsupported += 1
            progress.unsupported += 1
            if progress.unsupported == 1:
                report.unchecked.append(finding)
            return
        progress.supported += 1
        if finding is None:
            report.passed += 1
            if case.operator.loops_over:
                _note_sweep(case, progress)
            return
        if finding.status == "equal_zeros":
            report.equal_zeros += 1
            return
        report.mismatched += 1
        if case.operator.loops_over:
            self._bisect(case, _Caught(answered, finding, sweeps.location(case, case)), progress)
        elif finding.kind not in progress.caught:
            progress.caught[finding.kind] = _Caught(answered, finding)
            self._shrink(case, finding.kind, progress)

    def _shrink(self, case: Case, kind: MismatchKind, progress: _Progress) -> None:
        deadline, tries = monotonic() + _SHRINKING_SECONDS, 0

        def differs(smaller: Case) -> bool:
            nonlocal tries
            if progress.suite and _leaves_a_range(progress.suite, case, smaller):
                return False
            tries += 1
            answered, finding = self._ask(smaller)
            if not (finding and finding.status == "mismatch" and finding.kind == kind):
                return False
            progress.caught[kind] = _Caught(answered, finding, f"shrunk from case {case.id}")
            return True

        Shrinker(case, differs, lambda: tries < _SHRINKING_TRIES and monotonic() < deadline).run()

    def _bisect(self, sweep: Case, narrowest: _Caught, progress: _Progress) -> None:
        def differs(part: Case) -> bool:
            nonlocal narrowest
            answered, finding = self._ask(part)
            if not (finding and finding.status == "mismatch"):
                return False
            narrowest = _Caught(answered, finding, sweeps.location(sweep, part))
            return True

        try:
            sweeps.narrower(sweep, differs)
        finally:  # What was found so far is kept if the port fails.
            progress.caught.setdefault(narrowest.finding.kind, narrowest)
        progress.bisected += 1
        for witness in sweeps.witnesses(sweep) if progress.bisected == 1 else ():
            answered, finding = self._ask(witness)
            if finding and finding.status == "mismatch":
                progress.caught.setdefault(finding.kind, _Caught(answered, finding))

    def conclude(self) -> FuzzReport:
        caught = [each for progress in self._progress.values() for each in progress.caught.values()]
        caught.sort(key=lambda each: KINDS.index(each.finding.kind))
        self._evidence.explain((case, finding) for case, finding, _ in caught)
        report = self.report
        report.catches = [Catch(c.case.answered().to_json(), c.case.answer, c.finding, c.origin) for c in caught]
        report.sweeps = [each.swept for each in self._progress.values() if each.swept and not each.caught]
        if self.unanswered:
            report.catches.append(Catch(self.unanswered.to_json()))
        return report


def _leaves_a_range(suite: Suite, case: Case, smaller: Case) -> bool:
    """A port need not be right outside the ranges, so a mismatch is not shrunk to there."""
    moves = zip(suite.ranges, suite.point(case), suite.point(smaller), strict=True)
    return any(each.holds(before) and not each.holds(after) for each, before, after in moves)


def _note_sweep(sweep: Case, progress: _Progress) -> None:
    progress.swept = swept = progress.swept or Swept(sweep.op, sweep.dtype)
    sign, start, count = sweeps.inputs_of(sweep)
    swept.inputs += count
    if sign and start == swept.negative:
        swept.negative += count
    elif not sign and start == swept.positive:
        swept.positive += count


def _turns(suite: Suite) -> Iterator[Iterator[Case]]:
    """The cases of an operator and type, in turns that grow longer. They end only if its inputs do."""
    in_pieces = suite.operator.loops_over and suite.dtype not in suite.operator.refused
    for turn in _sweep_turns(suite) if in_pieces else _drawn_turns(suite):
        if (first := next(turn, None)) is None:
            return
        yield chain([first], turn)


def _lengths(first: int) -> Iterator[int]:
    return (first << min(doublings, _MOST_DOUBLINGS) for doublings in counting())


def _sweep_turns(suite: Suite) -> Iterator[Iterator[Case]]:
    pieces = sweeps.outward(suite)
    return (islice(pieces, length) for length in _lengths(_PIECES_IN_A_TURN))


def _drawn_turns(suite: Suite) -> Iterator[Iterator[Case]]:
    """Level 1, and then the cases of other seeds. One long suite for each operator would hold too much memory."""
    level_1: set[str] = set()
    yield _noted(suite, level_1)
    for number, length in enumerate(_lengths(_CASES_IN_A_TURN)):
        seed = Draw(suite.seed, "fuzz", suite.dtype, number).below(2**53)
        # Every seed starts with the same edges.
        yield (case for case in replace(suite, seed=seed, count=len(level_1) + length) if case.id not in level_1)


def _noted(cases: Iterable[Case], ids: set[str]) -> Iterator[Case]:
    for case in cases:
        ids.add(case.id)
        yield case


def _replayed(cases: Iterable[Case], chosen: list[Suite]) -> Iterator[Case]:
    """Given cases with the twin's answers, and long sweeps in pieces. A user's function answers its own cases."""
    functions = {(s.operator.name, s.dtype.name): s.operator for s in chosen if isinstance(s.operator, OwnOperator)}
    for case in cases:
        if any(name == case.op for name, _ in functions):
            if (case.op, case.dtype) not in functions:
                raise BadInput(f"this case of {case.op} is in {case.dtype}; name that type too", "dtype", case.place)
            case = case.bound_to(functions[case.op, case.dtype])
        yield from sweeps.pieces(case) if case.operator.loops_over else [case.answered()]
