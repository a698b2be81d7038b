"""What a runner's output holds, whichever runner printed it. Nothing here knows the type that is wanted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, TypeAlias

from vectors.cairo.read.literals import Panic
from vectors.cairo.serde import Items
from vectors.support.errors import BadInput
from vectors.support.text import plural

Status: TypeAlias = Literal["ok", "fail", "ignored"]
Layout: TypeAlias = Literal["serde", "contract", "scarb", "debug", "cells", "addresses", "nested", "cut"]
"""How a value's items are to be read.

- serde: Serde felts.
- contract: Serde felts in hex, as a contract's answer is shown. They may be wrapped in an `Array<felt252>`.
- scarb: Serde felts from `scarb execute`, of a version that may be 2.10, which puts a 0 before them.
- debug: the felts of `[DEBUG]` lines, which are Serde felts or what Orion's `.print()` gives.
- cells: returned memory cells, in which an array shows only as its two addresses.
- addresses: returned cells that are known to be addresses.
- nested: a struct's fields in a row, with a list for each array.
- cut: the start of a list whose end is missing.
"""


@dataclass(frozen=True)
class Value:
    items: Items
    layout: Layout
    label: str = ""


@dataclass
class Verdict:
    status: Status
    panic: Panic | None = None
    note: str = ""
    """Why the test failed, if it did not panic."""
    gas: int | None = None


@dataclass
class PackageLog:
    """One run of the tests of one package or target."""

    announced: int | None = None
    announced_parts: list[int] = field(default_factory=list)
    """snforge announces each folder of the package as well."""
    verdicts: Counter[Status] = field(default_factory=Counter)
    summary: Counter[Status] | None = None
    filtered: int = 0
    """Tests that were filtered out. They are not announced, and have no verdict."""

    @property
    def unfinished(self) -> int:
        return max(0, (self.announced or 0) - self.verdicts.total())

    def fault(self) -> str | None:
        """What shows that this part of the log is not whole."""
        if self == PackageLog():
            return "the log ends before its tests start"
        if self.summary is None and self.unfinished:
            return f"the log is cut off: there is no verdict for {plural(self.unfinished, 'test')}"
        if self.summary is None:
            return "there is no summary line: the log is cut off, or lacks standard error (2>&1)"
        if self.announced is None:
            return "no line announces the tests: the start of the log is missing"
        if self.summary != self.verdicts:
            return f"the summary says {_shown(self.summary)}, but the verdicts are {_shown(self.verdicts)}"
        for announced in (self.announced, sum(self.announced_parts or [self.announced])):
            if announced != self.verdicts.total():
                return f"it announces {plural(announced, 'test')}, but has {plural(self.verdicts.total(), 'verdict')}"
        return None


def _shown(counts: Counter[Status]) -> str:
    ignored = f", {counts['ignored']} ignored" if counts["ignored"] else ""
    return f"{counts['ok']} passed, {counts['fail']} failed{ignored}"


@dataclass
class Output:
    results: list[Value] = field(default_factory=list)
    """The values that the runner reports as returned."""
    printed: list[Value] = field(default_factory=list)
    """The values that the program printed."""
    panics: list[Panic] = field(default_factory=list)
    """The panics outside tests."""
    tests: dict[str, Verdict] = field(default_factory=dict)
    runs: list[PackageLog] = field(default_factory=list)
    grand_totals: list[tuple[int, Counter[Status]]] = field(default_factory=list)
    """snforge's summaries of several packages, each after the number of runs above it."""
    mentions_failure: bool = False
    """Whether any line besides the verdicts says that a test failed."""
    errors: list[str] = field(default_factory=list)
    """The lines that report an error or a crash."""
    errors_before_result: int = 0
    """How many of those come before the end of the last finished run. They cannot be why it has no result."""

    def add_result(self, items: Items, layout: Layout) -> None:
        """A run has finished. It returned nothing if there are no items."""
        self.errors_before_result = len(self.errors)
        if items:
            self.results.append(Value(items, layout))

    def current_run(self) -> PackageLog:
        """The run of tests that has no summary yet. If there is none, this starts one."""
        if not self.runs or self.runs[-1].summary is not None:
            self.runs.append(PackageLog())
        return self.runs[-1]

    @property
    def unfinished(self) -> int:
        return sum(run.unfinished for run in self.runs)

    def check_not_failed_early(self) -> None:
        """Raises `BadInput` if the output ends in an error, with no result or verdict before it."""
        if (errors := self.errors[self.errors_before_result :]) and not (self.results or self.tests):
            raise BadInput(f"the runner failed before it had a result: {errors[0][:200]}")

    def problems(self) -> list[str]:
        """The errors, the panics outside tests, and the signs that a log is not whole."""
        panics = [f"a run panicked with '{panic.message[:200]}'" for panic in self.panics]
        return [*(f"in the output: {line[:200]}" for line in self.errors), *panics, *self.faults()]

    def faults(self) -> Iterator[str]:
        """In a whole log, each run's announcement, verdicts and summary give the same counts."""
        if self.runs == [PackageLog()]:  # Scarb built tests and ran none, so this is some other runner's output.
            return
        for number, run in enumerate(self.runs, 1):
            if fault := run.fault():
                yield f"test run {number} of {len(self.runs)}: {fault}" if len(self.runs) > 1 else fault
        start = 0
        for end, total in self.grand_totals:
            # The total is of the last few runs: earlier ones may be from another command.
            if total not in accumulate(run.verdicts for run in reversed(self.runs[start:end])):
                yield f"the summary of all packages says {_shown(total)}, but their verdicts do not"
            start = end
        if self.mentions_failure and not any(run.verdicts["fail"] for run in self.runs):
            yield "the log says that a test failed, but no verdict does"

    def note_verdict(self, name: str, status: Status) -> Verdict:
        """If the log holds several runs of one test, a failure outweighs a pass, and a pass outweighs `ignored`."""
        known = self.tests.get(name)
        if known is None or known.status == "ignored" or (known.status == "ok" and status == "fail"):
            known = self.tests[name] = Verdict(status)
        return known
