"""What a check keeps of its cases in order to explain its mismatches at the end."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Generic, NamedTuple, Self, TypeVar, cast

from ops.registry import OPERATORS
from vectors.cases.case import Case
from vectors.checking.differences import KINDS
from vectors.checking.findings import Finding, Group, Tally

Shown = TypeVar("Shown")

MOST_CASES = 500
"""Suspects are tried on at most so many of a group's passes, and as many of its mismatches."""
_PASSED_BYTES = 1 << 16
_MISMATCHED_BYTES = 1 << 20


def _can_be_explained(case: Case) -> bool:
    """An explanation reruns the case on altered formats."""
    return case.operator.takes_altered_formats and not case.operator.is_slow


class _Sample:
    """A group's first cases, pickled, since that is a tenth of their size and a check that passes never reads them."""

    def __init__(self, most_bytes: int) -> None:
        self.count, self._room, self._kept = 0, most_bytes, list[bytes]()

    @property
    def _is_open(self) -> bool:
        return self._room > 0 and len(self._kept) < MOST_CASES

    def add(self, case: Case | None) -> None:
        self.count += 1
        # A kept case is rebuilt from its operator's name, which does not find a model's `main`.
        if case and self._is_open and case.op in OPERATORS and _can_be_explained(case):
            # A caller's answer may hold any object at all.
            with suppress(TypeError, AttributeError, RecursionError, pickle.PicklingError):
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


class _Mismatch(NamedTuple):
    rank: int
    """The place of the mismatch's kind in `KINDS`, so the gravest is 0."""
    number: int
    op: str
    shown: object
    case: Case | None
    finding: Finding | None


class Evidence(Generic[Shown]):
    """Counts each operator's verdicts, keeps a sample of its cases, and chooses `most` mismatches to show."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._passed = defaultdict[Group, _Sample](partial(_Sample, _PASSED_BYTES))
        self._mismatched = defaultdict[Group, _Sample](partial(_Sample, _MISMATCHED_BYTES))
        self._unchecked = Counter[str]()
        self._count = 0
        self._candidates = defaultdict[int, list[_Mismatch]](list)
        self._operators = defaultdict[int, set[str]](set)
        """For each rank, the earliest mismatches and the first of each operator; and the operators among those."""

    def add(self, case: Case | None, finding: Finding | None) -> None:
        """A case that passed, or a finding with the case that carries the wrong answer."""
        if finding is None and case:
            self._passed[case.op, case.dtype].add(case)
        elif finding and finding.status == "equal_zeros":  # It is no evidence for a suspect, as its bits differ.
            self._passed[finding.op, finding.dtype].add(None)
        elif finding and finding.status == "mismatch":
            self.add_failure(cast(Shown, finding), finding.op, case, finding)
        elif finding and finding.status in ("unsupported", "missing"):
            self._unchecked[finding.op] += 1

    def add_failure(self, shown: Shown, op: str, case: Case | None, finding: Finding | None) -> None:
        """Without a finding, the wrong answer is unknown, and the failure is only counted."""
        if finding and finding.status != "mismatch":
            self._unchecked[op] += 1
        elif op:
            dtype = finding.dtype if finding else case.dtype if case else ""
            self._mismatched[op, dtype].add(case if finding else None)
        rank = KINDS.index(finding.kind if finding else "invalid")
        self._offer(_Mismatch(rank, self._count, op, shown, case, finding))
        self._count += 1

    def _offer(self, mismatch: _Mismatch) -> None:
        kept, operators = self._candidates[mismatch.rank], self._operators[mismatch.rank]
        if len(kept) < self.most or (mismatch.op not in operators and len(operators) < self.most):
            kept.append(mismatch)
            operators.add(mismatch.op)

    def merge(self, later: Self) -> None:
        for ours, theirs in ((self._passed, later._passed), (self._mismatched, later._mismatched)):
            for group, sample in theirs.items():
                ours[group].merge(sample)
        for mismatch in chain(*later._candidates.values()):
            self._offer(mismatch._replace(number=mismatch.number + self._count))
        self._count += later._count
        self._unchecked += later._unchecked

    def _chosen(self) -> list[_Mismatch]:
        """One of each kind, then of each operator, then of each kind in each operator, and then the gravest."""
        candidates, chosen = sorted(chain(*self._candidates.values())), dict[int, _Mismatch]()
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
        tallies: dict[str, Tally] = {}
        for (op, dtype), sample in self._mismatched.items():
            tally = tallies.setdefault(op, Tally(op, unchecked=self._unchecked[op]))
            tally.mismatched += sample.count
            tally.types += [dtype] if dtype else []
        for (op, _), sample in self._passed.items():
            if op in tallies:
                tallies[op].passed += sample.count
        return [cast(Shown, mismatch.shown) for mismatch in chosen], list(tallies.values())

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
