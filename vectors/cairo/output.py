"""What a runner's output holds, whichever runner printed it. Nothing here knows the type that is wanted."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from vectors.cairo.nesting import Items
from vectors.cairo.panics import Panic
from vectors.sources import Source, read_lines, read_rest, source_name

Layout: TypeAlias = Literal["serde", "debug", "cells", "addresses", "nested", "cut"]
"""How a value's items are to be read.

- serde: Serde felts.
- debug: the felts of `[DEBUG]` lines, which are Serde felts or what Orion's `.print()` gives.
- cells: returned memory cells, in which an array shows only as its two addresses.
- addresses: returned cells that are known to be addresses.
- nested: a struct's fields in a row, with a list for each array.
- cut: the start of a list whose end is missing.
"""

Status: TypeAlias = Literal["ok", "fail", "ignored"]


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
    awaited: int = 0
    """The number of tests that were announced, less the number of verdicts."""
    errors: list[str] = field(default_factory=list)
    """The runner's error lines since it last finished a run."""

    def note_verdict(self, name: str, status: Status) -> Verdict:
        """If the log holds several runs of one test, a failure outweighs a pass, and a pass outweighs `ignored`."""
        known = self.tests.get(name)
        if known is None or known.status == "ignored" or (known.status == "ok" and status == "fail"):
            known = self.tests[name] = Verdict(status)
        return known


def read_output(source: Source) -> str:
    """The text of a file or of standard input. Runners print the bytes of felts, which need not be UTF-8."""
    return read_rest(read_lines(source, errors="replace"), source_name(source))
