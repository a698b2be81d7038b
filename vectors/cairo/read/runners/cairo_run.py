"""cairo-run, `scarb cairo-run` and cairo-vm's cairo1-run. They show values as memory cells, without Serde."""

import re
from functools import partial

from vectors.cairo.read.literals import MATRIX, NoLiteral, read_all, read_literal
from vectors.cairo.read.output import Layout, Value
from vectors.cairo.read.runners.scanner import Mark, Scanner, damaged_result, read_run_panic, skip
from vectors.cairo.serde import is_flat
from vectors.support.errors import BadInput
from vectors.support.text import brief


def _read_returned(scanner: Scanner, found: re.Match[str], layout: Layout = "cells") -> int:
    """A result that is one list of felts."""
    scanner.output.note_end_of_run()
    try:
        items, end = read_literal(scanner.text, found.end())
    except NoLiteral:
        line, end = scanner.rest_of_line(found.end())
        if not re.search(r"\d:\d", line):  # cairo1-run shows an address as segment:offset
            raise damaged_result(line) from None
        scanner.output.results.append(Value([], "addresses"))
        return end
    if not (len(items) == 1 and isinstance(cells := items[0], list) and is_flat(cells)):
        raise BadInput(f"the result is not a list of felts: {brief(items)}")
    if cells:
        scanner.output.results.append(Value(cells, layout))
    return end


def _read_result(scanner: Scanner, found: re.Match[str]) -> int:
    """cairo1-run shows each array in brackets, without its length."""
    scanner.output.note_end_of_run()
    line, end = scanner.rest_of_line(found.end())
    try:
        items = read_all(line)
    except NoLiteral:
        raise damaged_result(line) from None
    if items:
        scanner.output.results.append(Value(items, "nested"))
    return end


def _read_bare_matrix(scanner: Scanner, found: re.Match[str]) -> int:
    """Giza's service gives the result without the words before it. A classifier's labels come first."""
    scanner.output.printed.append(Value(read_all(found[0]), "nested", scanner.label_before(found.start())))
    return found.end()


MARKS = [
    # Skipped, because the lists in them are no results: an echoed command, and what --print-full-memory prints.
    Mark(r"""(?:scarb cairo-run ++[-'"\[]|Full memory: ).*""", skip),
    Mark(r"Run completed successfully, returning ", _read_returned),
    Mark(r"Run panicked with ", read_run_panic),
    # The rest are cairo1-run's.
    Mark(r"(?i:Program output) ?:(?=[^\S\n]*+\S)", _read_result),
    Mark(r"Return values ?: ", partial(_read_returned, layout="serde")),  # up to 1.0.0-rc0
    Mark(r"Run panicked with: ", read_run_panic),
    Mark(rf"(?:\[[0-9 ]*+\] ?)?{MATRIX}", _read_bare_matrix),
]
