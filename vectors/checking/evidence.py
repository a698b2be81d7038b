"""What a check keeps of its cases in order to report them, and to explain its mismatches at the end."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from ops.registry import OPERATORS
from vectors.cases.case import Case
from vectors.checking.differences import KINDS
from vectors.checking.findings import Finding, Group, Status, Tally, tallies

Shown = TypeVar("Shown")

_MOST_CASES = 500
"""Suspects are tried on at most so many of a group's passes, and as many of its mismatches."""
_PASSED_BYTES = 1 << 16
_MISMATCHED_BYTES = 1 << 20


def _can_be_explained(case: Case) -> bool:
    """An explanation reruns the case on altered formats."""
    operator = case.operator
    return operator.takes_altered_formats and not operator.is_slow and case.format in operator.types


class _Sample:
    """A group's first cases, pickled, since that is a tenth of their size and a check that passes never reads them."""

    def __init__(self, most_bytes: int) -> None:
        self._room, self._kept = most_bytes, list[bytes]()

    def add(self, case: Case) -> None:
        # A kept case is rebuilt from its operator's name, which does not find a model's `main`.
        if self._room > 0 and case.op in OPERATORS and _can_be_explained(case):
            # A caller's answer may hold any object at all.
            with suppress(TypeError, AttributeError, RecursionError, pickle.PicklingError):
                self._keep(pickle.dumps((case.args, case.answer)))

    def _keep(self, pickled: bytes) -> None:
        self._room -= len(pickled)
        if self._room >= 0:
            self._kept.append(pickled)
        if len(self._kept) == _MOST_CASES:
            self._room = 0

    def merge(self, later: Self) -> None:
        for pickled in later._kept:
            self._keep(pickled)
        if later._room <= 0:
            self._room = 0

    def cases(self, group: Group) -> Iterator[Case]:
        return (Case(*group, *pickle.loads(pickled)) for pickled in self._kept)


class _Mismatch(NamedTuple):
    rank: int
    """The place of the mismatch's kind in `KINDS`, so the gravest is 0."""
    number: int
    op: str
    shown: Any
    case: Case | None
    finding: Finding | None


class Evidence(Generic[Shown]):
    """Counts the verdicts, keeps a sample of each operator's cases, and chooses `most` findings of each status."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.counts = Counter[tuple[str, str, Status]]()
        """By operator, type and status."""
        self.first = defaultdict[Status, list[Finding]](list)
        """The first findings of each status other than `mismatch`."""
        self._passed = defaultdict[Group, _Sample](partial(_Sample, _PASSED_BYTES))
        self._mismatched = defaultdict[Group, _Sample](partial(_Sample, _MISMATCHED_BYTES))
        self._failures, self._candidates = 0, list[_Mismatch]()

    def add(self, case: Case | None, finding: Finding | None) -> None:
        """A case that passed, or a finding with the case that carries the wrong answer."""
        if finding and finding.status == "mismatch":
            self.add_failure(cast(Shown, finding), finding.op, case, finding)
        elif finding:
            self.counts[finding.op, finding.dtype, finding.status] += 1
            if len(self.first[finding.status]) < self.most:
                self.first[finding.status].append(finding)
        elif case:
            self.counts[case.op, case.dtype, "passed"] += 1
            self._passed[case.op, case.dtype].add(case)

    def add_failure(self, shown: Shown, op: str, case: Case | None, finding: Finding | None) -> None:
        """Without a finding, the wrong answer is unknown, and the failure is only counted."""
        if finding:
            self.counts[op, finding.dtype, finding.status] += 1
        elif case:
            self.counts[op, case.dtype, "mismatch"] += 1
        if case and finding and finding.status == "mismatch":
            self._mismatched[op, case.dtype].add(case)
        rank = KINDS.index(finding.kind if finding else "invalid")
        self._candidates.append(_Mismatch(rank, self._failures, op, shown, case, finding))
        self._failures += 1
        if len(self._candidates) > 2 * self.most:
            self._candidates = self._chosen()

    def merge(self, later: Self) -> None:
        self.counts.update(later.counts)
        for status, findings in later.first.items():
            self.first[status] = (self.first[status] + findings)[: self.most]
        for ours, theirs in ((self._passed, later._passed), (self._mismatched, later._mismatched)):
            for group, sample in theirs.items():
                ours[group].merge(sample)
        self._candidates += [each._replace(number=each.number + self._failures) for each in later._candidates]
        self._candidates = self._chosen()
        self._failures += later._failures

    def _chosen(self) -> list[_Mismatch]:
        """One of each kind, then of each operator, then of each kind in each operator, and then the gravest."""
        candidates, chosen = sorted(self._candidates), dict[int, _Mismatch]()
        for key in (attrgetter("rank"), attrgetter("op"), attrgetter("rank", "op"), attrgetter("number")):
            seen = set(map(key, chosen.values()))
            for mismatch in candidates:
                if key(mismatch) not in seen and len(chosen) < self.most:
                    seen.add(key(mismatch))
                    chosen[mismatch.number] = mismatch
        return sorted(chosen.values())

    def conclude(self) -> tuple[list[Shown], list[Tally]]:
        """The mismatches to show, now explained, and a tally for each operator that has any."""
        chosen = self._chosen()
        self.explain((each.case, each.finding) for each in chosen if each.case and each.finding)
        return [mismatch.shown for mismatch in chosen], tallies(self.counts)

    def explain(self, findings: Iterable[tuple[Case, Finding]]) -> None:
        """Add to some findings what all the evidence tells of them. Each case carries the wrong answer."""
        shown = defaultdict[Group, list[tuple[Case, Finding]]](list)
        for case, finding in findings:
            if finding.status == "mismatch" and _can_be_explained(case):
                shown[case.op, case.dtype].append((case, finding))
        if shown:
            from vectors.checking.suspects import Inquiry  # This loads the catalogue of faults.

            passed = {group: sample.cases(group) for group, sample in self._passed.items()}
            mismatched = {group: sample.cases(group) for group, sample in self._mismatched.items()}
            Inquiry(shown, passed, mismatched).explain()
