"""Reading an output once, from start to end. A *mark* is a phrase by which some runner starts a result or a verdict.

A panic or a printed felt may quote anything, even a runner's own words. So whatever one mark's reader has taken is
never searched for another mark.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from vectors.cairo.read.literals import Cursor
from vectors.cairo.read.output import Layout, Output, Value, Verdict
from vectors.cairo.serde import Items

_MAX_DEPTH = 2
_MAX_LABEL = 200


class Mark(NamedTuple):
    pattern: str
    """The names of its groups must differ from those of every other mark."""
    read: Callable[["Scanner", re.Match[str]], object] | None = None
    """Reads on from the end of the mark. Without it, what the pattern matches is skipped."""
    may_be_in_label: bool = False
    """Whether the text that it matches can be part of the next value's label."""


class Scanner(Cursor):
    def __init__(self, text: str, marks: Sequence[Mark], output: Output, depth: int = 0) -> None:
        super().__init__(text)
        self.marks, self.output, self.depth = marks, output, depth
        self.label_start = 0
        """The earliest place where the next value's label can start."""
        self.latest_verdict = Verdict("fail")
        """For snforge, which gives the cause of a failure below the verdict, without the test's name."""

    def run(self) -> Output:
        # An empty group after each mark names it. One around it would make the search several times slower.
        patterns = (f"(?:{mark.pattern})(?P<mark{number}>)" for number, mark in enumerate(self.marks))
        search = re.compile("|".join(patterns), re.MULTILINE).search
        while found := search(self.text, self.position):
            mark, self.position = self.marks[int(str(found.lastgroup).removeprefix("mark"))], found.end()
            if mark.read:
                mark.read(self, found)
            if not mark.may_be_in_label:
                self.label_start = self.position
        return self.output

    def scan_within(self, text: str) -> None:
        """Read text that the output holds in another form, such as a JSON string."""
        if text and self.depth < _MAX_DEPTH:
            Scanner(text, self.marks, self.output, self.depth + 1).run()

    def add_printed(self, items: Items, layout: Layout, start: int) -> None:
        """The value's label is the words before `start` on its line, or else those of the line above."""
        before = self.text[max(self.label_start, start - _MAX_LABEL) : start]
        self.output.printed.append(Value(items, layout, before.rstrip().rpartition("\n")[2].strip(" \t:=,")))


def read_error(scanner: Scanner, found: re.Match[str]) -> None:
    """The rest of the line is a message, which makes any comparison fail."""
    scanner.position = found.start()
    scanner.output.errors.append(scanner.take_text())
