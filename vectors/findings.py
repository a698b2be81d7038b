"""What a check has to tell: findings, and the report that counts them."""

from typing import Literal, Self, TypeAlias

import msgspec

from vectors.cases import Case
from vectors.differences import Difference
from vectors.errors import printable

Status: TypeAlias = Literal["mismatch", "unsupported", "missing", "repeated", "unknown", "disputed"]


class Finding(msgspec.Struct, omit_defaults=True):
    """A case that did not agree or could not be checked, or an answer that has no case."""

    status: Status
    id: str
    op: str = ""
    dtype: str = ""
    place: str = ""
    difference: Difference | None = None
    reason: str | None = None
    """What is wrong, if it is not a mismatch."""

    @classmethod
    def of(cls, case: Case, status: Status, difference: Difference | None = None, reason: str | None = None) -> Self:
        return cls(status, case.id, case.op, case.dtype, case.place, difference, reason)

    @property
    def summary(self) -> str:
        return printable(self.reason or str(self.difference))

    def __str__(self) -> str:
        title = " ".join(filter(None, (self.place and f"{self.place}:", self.op, self.dtype, "case", self.id)))
        return f"{printable(title)}\n  {self.summary}"


class Report(msgspec.Struct):
    """The counts cover everything. The lists hold the first few findings of each status.

    Each case is `passed`, `mismatched`, `unsupported` or `missing`. Beside those, `repeated` and `unknown` count
    answers that no case took, and `disputed` counts cases whose own answer in the vector file is not the twin's.
    """

    total: int = 0
    passed: int = 0
    mismatched: int = 0
    unsupported: int = 0
    missing: int = 0
    repeated: int = 0
    unknown: int = 0
    disputed: int = 0
    mismatches: list[Finding] = []
    unchecked: list[Finding] = []
    """The unsupported and the missing."""
    others: list[Finding] = []
    """The repeated, the unknown and the disputed."""

    def add(self, finding: Finding | None, most: int) -> bool:
        """Count a finding, or `None` for a pass. Returns whether it is among the `most` that are kept."""
        if finding is None:
            self.total += 1
            self.passed += 1
            return False
        counter = "mismatched" if finding.status == "mismatch" else finding.status
        setattr(self, counter, count := getattr(self, counter) + 1)
        lists = {"mismatched": self.mismatches, "unsupported": self.unchecked, "missing": self.unchecked}
        self.total += counter in lists
        if kept := bool(count <= most):
            lists.get(counter, self.others).append(finding)
        return kept

    @property
    def ok(self) -> bool:
        """Whether every case was checked and agreed, and nothing else was amiss."""
        return self.passed == self.total and not (self.repeated or self.unknown or self.disputed)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        findings = [*self.mismatches, *self.unchecked, *self.others]
        lines = [f"{finding.status.upper()} {finding}" for finding in findings]
        if hidden := self.total - self.passed + self.repeated + self.unknown + self.disputed - len(findings):
            lines.append(f"... and {hidden} more")
        counts = [f"{self.passed} passed, {self.mismatched} mismatched, {self.unsupported} unsupported"]
        rare = {name: getattr(self, name) for name in ("missing", "repeated", "unknown", "disputed")}
        counts += [f"{count} {name}" for name, count in rare.items() if count]
        return "\n".join([*lines, f"{self.total} cases: {', '.join(counts)}"])
