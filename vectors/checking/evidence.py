"""What a check keeps of its cases in order to explain its mismatches at the end."""

from collections import Counter
from contextlib import suppress
from typing import Generic, Self, TypeVar, cast

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.checking.differences import result_of
from vectors.checking.findings import Finding, Tally
from vectors.errors import BadInput

Shown = TypeVar("Shown")


class Evidence(Generic[Shown]):
    """Counts each operator's verdicts, and keeps `most` failures to show."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._passed, self._mismatched = Counter[str](), Counter[str]()
        self._shown: list[tuple[Shown, Case | None, Finding | None]] = []

    def add(self, case: Case | None, finding: Finding | None) -> None:
        """A case that passed, or a finding with the case that carries the wrong answer."""
        if finding is None and case:
            self._passed[case.op] += 1
        elif finding and finding.status == "mismatch":
            self.add_failure(cast(Shown, finding), finding.op, case, finding)

    def add_failure(self, shown: Shown, op: str, case: Case | None, finding: Finding | None) -> None:
        if op and (finding is None or finding.status == "mismatch"):
            self._mismatched[op] += 1
        if len(self._shown) < self.most:
            self._shown.append((shown, case, finding))

    def merge(self, later: Self) -> None:
        self._passed += later._passed
        self._mismatched += later._mismatched
        self._shown += later._shown[: self.most - len(self._shown)]

    def conclude(self) -> tuple[list[Shown], list[Tally]]:
        """The failures to show, now explained, and a tally for each operator that has a mismatch."""
        for _, case, finding in self._shown:
            if finding and case and finding.status == "mismatch":
                from vectors.checking.explaining import explain  # loads the catalogue of faults

                with suppress(BadInput):  # an answer that is no value has no explanation
                    explain(finding, case, result_of(case) if case.panic is None else CairoPanic(case.panic))
        tallies = [Tally(op, self._passed[op], count) for op, count in self._mismatched.items()]
        return [shown for shown, _, _ in self._shown], tallies
