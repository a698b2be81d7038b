"""What a runner's output holds, whichever runner printed it. Nothing here knows the type that is wanted."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from vectors.cairo.literals import Items
from vectors.cairo.panics import Panic
from vectors.cairo.tallies import Status, Tally
from vectors.files.sources import Source, read_text
from vectors.support.errors import BadInput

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


@dataclass
class Output:
    results: list[Value] = field(default_factory=list)
    """The values that the runner reports as returned."""
    printed: list[Value] = field(default_factory=list)
    """The values that the program printed."""
    panics: list[Panic] = field(default_factory=list)
    """The panics outside tests."""
    tests: dict[str, Verdict] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    errors: list[str] = field(default_factory=list)
    """The lines that report an error or a crash."""
    errors_before_result: int = 0
    """How many of those come before the end of the last finished run. They cannot be why it has no result."""

    def note_end_of_run(self) -> None:
        self.errors_before_result = len(self.errors)

    def check_not_failed_early(self) -> None:
        """Raises `BadInput` if the output ends in an error, with no result or verdict before it."""
        if (errors := self.errors[self.errors_before_result :]) and not (self.results or self.tests):
            raise BadInput(f"the runner failed before it had a result: {errors[0][:200]}")

    def count_verdict(self, name: str, status: Status) -> Verdict:
        self.tally.current_run().verdicts[status] += 1
        return self.note_verdict(name, status)

    def note_verdict(self, name: str, status: Status) -> Verdict:
        """If the log holds several runs of one test, a failure outweighs a pass, and a pass outweighs `ignored`."""
        known = self.tests.get(name)
        if known is None or known.status == "ignored" or (known.status == "ok" and status == "fail"):
            known = self.tests[name] = Verdict(status)
        return known


def read_output(source: Source) -> str:
    """The text of a file or of standard input. Runners print the bytes of felts, which need not be UTF-8."""
    return read_text(source, errors="replace")
