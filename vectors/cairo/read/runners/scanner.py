"""Reading an output once, from start to end. A *mark* is a phrase by which some runner starts a result or a verdict.

A panic or a printed felt may quote anything, even a runner's own words. So whatever one mark's reader has taken is
never searched for another mark.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vectors.cairo.read.literals import read_panic
from vectors.cairo.read.output import Output, Verdict
from vectors.support.errors import BadInput
from vectors.support.text import brief

_MAX_DEPTH = 2
_MAX_LABEL = 200


@dataclass(frozen=True)
class Mark:
    """A mark's pattern, and the function that reads what follows it and returns where that ends."""

    pattern: str
    """`^` and `$` are the ends of a line. The names of its groups must differ from those of every other mark."""
    read: Callable[["Scanner", re.Match[str]], int]
    may_be_in_label: bool = False
    """Whether the text that it matches can be part of the next value's label."""


class Marks:
    """Several marks, searched for as one pattern."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self.by_group: dict[str | None, Mark] = {f"mark{number}": mark for number, mark in enumerate(marks)}
        # An empty group after each mark names it. One around it would make the search several times slower.
        pattern = "|".join(f"(?:{mark.pattern})(?P<{group}>)" for group, mark in self.by_group.items())
        self.search = re.compile(pattern, re.MULTILINE).search


class Scanner:
    def __init__(self, text: str, marks: Marks, output: Output, depth: int = 0) -> None:
        self.text, self.marks, self.output, self.depth = text, marks, output, depth
        self.label_start = 0
        """The earliest place where the next value's label can start."""
        self.latest_verdict = Verdict("fail")
        """For snforge, which gives the cause of a failure below the verdict, without the test's name."""

    def run(self) -> None:
        position = 0
        while found := self.marks.search(self.text, position):
            mark = self.marks.by_group[found.lastgroup]
            position = mark.read(self, found)
            if not mark.may_be_in_label:
                self.label_start = position

    def scan_within(self, text: str) -> None:
        """Read text that the output holds in another form, such as a JSON string."""
        if self.depth < _MAX_DEPTH:
            Scanner(text, self.marks, self.output, self.depth + 1).run()

    def rest_of_line(self, start: int) -> tuple[str, int]:
        """The line from `start` on, stripped, and where it ends."""
        end = self.text.find("\n", start)
        end = len(self.text) if end < 0 else end
        return self.text[start:end].strip(), end

    def label_before(self, start: int) -> str:
        """The words before a value on its line, or else those of the line above."""
        before = self.text[max(self.label_start, start - _MAX_LABEL) : start]
        return before.rstrip().rpartition("\n")[2].strip(" \t:=,")


def skip(scanner: Scanner, found: re.Match[str]) -> int:
    return found.end()


def read_run_panic(scanner: Scanner, found: re.Match[str]) -> int:
    panic, end = read_panic(scanner.text, found.end())
    scanner.output.panics.append(panic)
    return end


def read_error(scanner: Scanner, found: re.Match[str]) -> int:
    """The rest of the line is a message, which makes any comparison fail."""
    line, end = scanner.rest_of_line(found.start())
    scanner.output.errors.append(line)
    return end


def damaged_result(line: str) -> BadInput:
    return BadInput(f"the result is cut off or damaged: {brief(line)}")
