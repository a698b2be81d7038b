"""What a check has to tell: findings, and the report that counts them."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Literal, Self, TypeAlias

import msgspec

from vectors.cases.case import Case
from vectors.checking.differences import Difference, MismatchKind
from vectors.support.text import aligned, plural, printable, with_the_rest

Status: TypeAlias = Literal[
    "passed", "equal_zeros", "mismatch", "unsupported", "missing", "repeated", "unknown", "disputed"
]
AGREED = ("passed", "equal_zeros")
_UNCHECKED = ("unsupported", "missing")
Group: TypeAlias = tuple[str, str]
"""An operator and a type."""


class Suspect(msgspec.Struct, frozen=True, omit_defaults=True):
    """A fault of the catalogue that gives exactly the port's answers, the right ones and the wrong."""

    name: str
    description: str
    loses_negative_zero: bool = False
    """Whether it does so only if negative zeros also come out as zero."""

    def __str__(self) -> str:
        text = f"{self.name}: {self.description}"
        return f"{text} Negative zero is lost too." if self.loses_negative_zero else text


class Tried(msgspec.Struct, frozen=True):
    """How many cases of an operator and type its suspects fit."""

    mismatched: int
    passed: int

    def __str__(self) -> str:
        return f"evidence: it fits all that were tried, {self.mismatched} mismatched and {self.passed} passed"


def _suspect_lines(suspects: list[Suspect]) -> list[str]:
    lines = [f"suspect {first}" for first in suspects[:1]]
    return [*lines, f"also fits: {', '.join(other.name for other in suspects[1:])}"] if suspects[1:] else lines


class Finding(msgspec.Struct, omit_defaults=True):
    """A case that did not agree or could not be checked, or an answer that has no case. Only a watcher sees a pass."""

    status: Status
    id: str
    op: str = ""
    dtype: str = ""
    place: str = ""
    difference: Difference | None = None
    reason: str | None = None
    """What is wrong, if it is not a mismatch."""
    suspects: list[Suspect] = []
    """The faults that would explain the mismatch, the likeliest first."""
    tried: Tried | None = None
    too_large: bool = False
    """Whether some suspects went untried, because they would take too long on this case."""
    cause: str | None = None
    """Where and why Orion panics, if it does."""
    steps: list[str] = []
    """For a quantized element, Orion's way from its input to its output."""

    @classmethod
    def of(cls, case: Case, status: Status, difference: Difference | None = None, reason: str | None = None) -> Self:
        return cls(status, case.id, case.op, case.dtype, case.place, difference, reason)

    @property
    def kind(self) -> MismatchKind:
        return self.difference.kind if self.difference else "invalid"

    @property
    def summary(self) -> str:
        return printable(self.reason or str(self.difference))

    def __str__(self) -> str:
        title = " ".join(filter(None, (self.place and f"{self.place}:", self.op, self.dtype, "case", self.id)))
        lines = [printable(title), self.summary]
        if self.cause:
            lines.append(f"Orion panics with {printable(self.cause)}")
        lines += _suspect_lines(self.suspects)
        if self.tried and self.tried.mismatched + self.tried.passed > 1:
            lines.append(str(self.tried))
        if self.too_large and not self.suspects:
            lines.append("this case is too large to try every suspect; a smaller shape would tell more")
        if self.steps:
            lines += ["Orion's steps, as raw values and (decimals):", *(f"  {step}" for step in self.steps)]
        return "\n  ".join(lines)


class Tally(msgspec.Struct):
    """How one operator fared, over all its types."""

    op: str
    passed: int = 0
    mismatched: int = 0
    unchecked: int = 0
    """The unsupported and the missing."""
    types: list[str] = []
    """The types that have a mismatch."""


def tallies(counts: Mapping[tuple[str, str, Status], int]) -> list[Tally]:
    """A tally for each operator that has a mismatch, from the counts by operator, type and status."""
    found = {op: Tally(op) for op, _, status in counts if status == "mismatch"}
    for (op, dtype, status), count in counts.items():
        if (tally := found.get(op)) is None:
            continue
        if status == "mismatch":
            tally.mismatched += count
            tally.types.append(dtype)
        elif status in AGREED:
            tally.passed += count
        elif status in _UNCHECKED:
            tally.unchecked += count
    return list(found.values())


def tally_lines(tallies: list[Tally]) -> list[str]:
    """The opening of a report, unless it has but one mismatch."""
    if sum(tally.mismatched for tally in tallies) < 2:
        return []
    rows = aligned([(printable(t.op), f"{t.mismatched} of {t.mismatched + t.passed + t.unchecked}") for t in tallies])
    lines = (f"  {row}  {' '.join(tally.types)}".rstrip() for row, tally in zip(rows, tallies, strict=True))
    return ["Mismatches by operator:", *lines]


class Counts(msgspec.Struct):
    """What the reports of a check and of a hunt have in common. `total` counts the cases."""

    total: int = 0
    passed: int = 0
    mismatched: int = 0
    unsupported: int = 0
    equal_zeros: int = 0
    """Cases that agree only because the two zeros were to be taken as equal."""

    def add(self, status: Status, count: int = 1) -> None:
        counter = "mismatched" if status == "mismatch" else status
        setattr(self, counter, getattr(self, counter) + count)
        if status in (*AGREED, "mismatch", *_UNCHECKED):
            self.total += count

    def _in_words(self, *rare: str) -> str:
        """The counts, of which the `rare` are left out where they are zero."""
        counts = {name: getattr(self, name) for name in rare} | {"equal but for the sign of zero": self.equal_zeros}
        usual = f"{self.passed} passed, {self.mismatched} mismatched, {self.unsupported} unsupported"
        return ", ".join([usual, *(f"{count} {name}" for name, count in counts.items() if count)])


class Report(Counts):
    """The counts cover everything. The lists hold a few findings of each status.

    Each case is `passed`, `equal_zeros`, `mismatched`, `unsupported` or `missing`. `repeated` and `unknown` count
    answers that no case took, and `disputed` counts cases whose own answer in the vector file is not the twin's.
    """

    missing: int = 0
    repeated: int = 0
    unknown: int = 0
    disputed: int = 0
    copies: int = 0
    """Further copies of a case that was answered once. They are no fault, and are not in `total`."""
    mismatches: list[Finding] = []
    unchecked: list[Finding] = []
    """The unsupported and the missing."""
    others: list[Finding] = []
    """The repeated, the unknown and the disputed."""
    operators: list[Tally] = []
    """Each operator that has a mismatch."""

    @property
    def ok(self) -> bool:
        """Whether every case was checked and agreed, and nothing else was amiss."""
        return not self._faults

    @property
    def _faults(self) -> int:
        return self.mismatched + self.unsupported + self.missing + self.repeated + self.unknown + self.disputed

    @property
    def common_suspects(self) -> list[Suspect]:
        """Those that account for all of `mismatches`, the likeliest first."""
        named = [{suspect.name: suspect for suspect in finding.suspects} for finding in self.mismatches] or [{}]
        common = [name for name in named[0] if all(name in others for others in named)]
        # If a suspect fits one mismatch only with a lost negative zero, it is listed with that for them all.
        needs_two_faults = attrgetter("loses_negative_zero")
        suspects = [max((each[name] for each in named), key=needs_two_faults) for name in common]
        return sorted(suspects, key=needs_two_faults)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        findings = [*self.mismatches, *self.unchecked, *self.others]
        shown = [f"{finding.status.upper()} {finding}" for finding in findings]
        lines = [*tally_lines(self.operators), *with_the_rest(shown, self._faults)]
        if len(self.mismatches) > 1 and (common := _suspect_lines(self.common_suspects)):
            lines.append("\n  ".join([f"For all {len(self.mismatches)} mismatches shown:", *common]))
        counts = self._in_words("missing", "repeated", "unknown", "disputed", "copies")
        return "\n".join([*lines, f"{plural(self.total, 'case')}: {counts}"])
