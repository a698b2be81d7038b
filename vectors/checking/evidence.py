"""What a check keeps of its cases in order to explain its mismatches at the end."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Generic, NamedTuple, Self, TypeAlias, TypeVar, cast

from vectors.cases.case import Case
from vectors.checking.findings import Finding, Tally

Shown = TypeVar("Shown")
Group: TypeAlias = tuple[str, str]
"""An operator and a type."""

MOST_CASES = 500
"""Of a group's passes, and of its mismatches, that suspects are tried on."""
_PASSED_BYTES = 1 << 16
_MISMATCHED_BYTES = 1 << 20
_NEVER_EXPLAINED = ("sweep.", "own.")  # A sweep is too long to rerun, and a user's function is not Orion's.


class _Sample:
    """A group's first cases, pickled, since that is a tenth of their size and a check that passes never reads them."""

    def __init__(self, most_bytes: int) -> None:
        self.count, self._room, self._kept = 0, most_bytes, list[bytes]()

    @property
    def _is_open(self) -> bool:
        return self._room > 0 and len(self._kept) < MOST_CASES

    def add(self, case: Case | None) -> None:
        self.count += 1
        if case and self._is_open and not case.op.startswith(_NEVER_EXPLAINED):
            with suppress(TypeError, AttributeError, RecursionError, pickle.PicklingError):  # an answer may be anything
                self._keep(pickle.dumps((case.args, case.answer)))

    def _keep(self, pickled: bytes) -> None:
        self._room -= len(pickled)
        if self._room >= 0 and len(self._kept) < MOST_CASES:
            self._kept.append(pickled)

    def merge(self, later: Self) -> None:
        self.count += later.count
        for pickled in later._kept:
            self._keep(pickled)
        if later._room <= 0:
            self._room = 0

    def cases(self, group: Group) -> Iterator[Case]:
        return (Case(*group, *pickle.loads(pickled)) for pickled in self._kept)


class _Failure(NamedTuple):
    number: int
    op: str
    shown: object
    case: Case | None
    finding: Finding | None


class Evidence(Generic[Shown]):
    """Counts each operator's verdicts, keeps a sample of its cases, and keeps `most` failures to show.

    Those are each operator's first failure, and then the earliest of the rest.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self._passed = defaultdict[Group, _Sample](partial(_Sample, _PASSED_BYTES))
        self._mismatched = defaultdict[Group, _Sample](partial(_Sample, _MISMATCHED_BYTES))
        self._failures = 0
        self._earliest: list[_Failure] = []
        self._first_of: dict[str, _Failure] = {}

    def add(self, case: Case | None, finding: Finding | None) -> None:
        """A case that passed, or a finding with the case that carries the wrong answer."""
        if finding is None and case:
            self._passed[case.op, case.dtype].add(case)
        elif finding and finding.status == "mismatch":
            self.add_failure(cast(Shown, finding), finding.op, case, finding)

    def add_failure(self, shown: Shown, op: str, case: Case | None, finding: Finding | None) -> None:
        """Without a finding, the wrong answer is unknown, and the failure is only counted."""
        if op and (finding is None or finding.status == "mismatch"):
            dtype = finding.dtype if finding else case.dtype if case else ""
            self._mismatched[op, dtype].add(case if finding else None)
        self._offer([_Failure(self._failures, op, shown, case, finding)])
        self._failures += 1

    def _offer(self, failures: Iterable[_Failure]) -> None:
        for failure in failures:
            if len(self._earliest) < self.most:
                self._earliest.append(failure)
            if len(self._first_of) < self.most:
                self._first_of.setdefault(failure.op, failure)

    def _in_order(self, most: int | None = None) -> list[_Failure]:
        by_number = {failure.number: failure for failure in (*self._first_of.values(), *self._earliest)}
        return [by_number[number] for number in sorted([*by_number][:most])]

    def merge(self, later: Self) -> None:
        for ours, theirs in ((self._passed, later._passed), (self._mismatched, later._mismatched)):
            for group, sample in theirs.items():
                ours[group].merge(sample)
        self._offer(failure._replace(number=failure.number + self._failures) for failure in later._in_order())
        self._failures += later._failures

    def conclude(self) -> tuple[list[Shown], list[Tally]]:
        """The failures to show, now explained, and a tally for each operator that has a mismatch."""
        failures, groups = self._in_order(self.most), defaultdict[Group, list[tuple[Case, Finding]]](list)
        for _, op, _, case, finding in failures:
            if case and finding and finding.status == "mismatch" and not op.startswith(_NEVER_EXPLAINED):
                groups[op, case.dtype].append((case, finding))
        if groups:
            from vectors.checking.suspects import Passes, explain  # This loads the catalogue of faults.

            passes = Passes(lambda op, dtype: self._passed[op, dtype].cases((op, dtype)))
            for group, shown in groups.items():
                explain(shown, self._mismatched[group].cases(group), passes)
        return [cast(Shown, failure.shown) for failure in failures], self._tallies()

    def _tallies(self) -> list[Tally]:
        passed, tallies = Counter[str](), dict[str, Tally]()
        for (op, _), sample in self._passed.items():
            passed[op] += sample.count
        for (op, dtype), sample in self._mismatched.items():
            tally = tallies.setdefault(op, Tally(op, passed[op]))
            tally.mismatched += sample.count
            tally.types += [dtype] if dtype else []
        return list(tallies.values())
