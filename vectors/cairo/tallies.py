"""Whether a log of tests is whole: each run's announcement, verdicts and summary must give the same counts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, TypeAlias

from vectors.support.text import plural

Status: TypeAlias = Literal["ok", "fail", "ignored"]


@dataclass(frozen=True)
class Summary:
    counts: Counter[Status]
    filtered: int = 0
    """Tests that were filtered out. They are not announced, and have no verdict."""


@dataclass
class Run:
    """The tests of one package or target."""

    announced: int | None = None
    announced_parts: list[int] = field(default_factory=list)
    """snforge announces each folder of the package as well."""
    verdicts: Counter[Status] = field(default_factory=Counter)
    summary: Summary | None = None

    @property
    def has_begun(self) -> bool:
        return self != Run()

    @property
    def unfinished(self) -> int:
        return max(0, (self.announced or 0) - self.verdicts.total())

    def fault(self) -> str | None:
        """What shows that this part of the log is not whole."""
        if not self.has_begun:
            return "the log ends before its tests start"
        if self.summary is None and self.unfinished:
            return f"the log is cut off: there is no verdict for {plural(self.unfinished, 'test')}"
        if self.summary is None:
            return "there is no summary line: the log is cut off, or lacks standard error (2>&1)"
        if self.announced is None:
            return "no line announces the tests: the start of the log is missing"
        if self.summary.counts != self.verdicts:
            return f"the summary says {_shown(self.summary.counts)}, but the verdicts are {_shown(self.verdicts)}"
        for announced in (self.announced, sum(self.announced_parts or [self.announced])):
            if announced != self.verdicts.total():
                return f"it announces {plural(announced, 'test')}, but has {plural(self.verdicts.total(), 'verdict')}"
        return None


@dataclass
class Tally:
    runs: list[Run] = field(default_factory=list)
    grand_totals: list[tuple[int, Counter[Status]]] = field(default_factory=list)
    """snforge's summaries of several packages, each after the number of runs above it."""
    mentions_failure: bool = False
    """Whether any line besides the verdicts says that a test failed."""

    def current_run(self) -> Run:
        """The run that has no summary yet. If there is none, this starts one."""
        if not self.runs or self.runs[-1].summary:
            self.runs.append(Run())
        return self.runs[-1]

    def announce(self, tests: int) -> None:
        if self.current_run().has_begun:
            self.runs.append(Run())
        self.runs[-1].announced = tests

    @property
    def left_out(self) -> int:
        """The number of tests that were ignored or filtered out."""
        return sum(run.verdicts["ignored"] + (run.summary.filtered if run.summary else 0) for run in self.runs)

    def faults(self) -> Iterator[str]:
        if self.runs == [Run()]:  # Scarb built tests and ran none, so this is some other runner's output.
            return
        for number, run in enumerate(self.runs, 1):
            if fault := run.fault():
                yield f"test run {number} of {len(self.runs)}: {fault}" if self.runs[1:] else fault
        start = 0
        for end, total in self.grand_totals:
            # The total is of the last few runs: earlier ones may be from another command.
            if total not in accumulate(run.verdicts for run in reversed(self.runs[start:end])):
                yield f"the summary of all packages says {_shown(total)}, but their verdicts do not"
            start = end
        if self.mentions_failure and not any(run.verdicts["fail"] for run in self.runs):
            yield "the log says that a test failed, but no verdict does"


def _shown(counts: Counter[Status]) -> str:
    ignored = f", {counts['ignored']} ignored" if counts["ignored"] else ""
    return f"{counts['ok']} passed, {counts['fail']} failed{ignored}"
