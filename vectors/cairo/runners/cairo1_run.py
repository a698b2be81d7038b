"""cairo1-run, the runner of cairo-vm. It shows and takes each array in brackets, without its length."""

import re
from functools import partial
from typing import Any

from fixedpoint.formats import PRIME
from ops.core.kinds import Kind
from vectors.cairo.literals import MATRIX, Items, NoLiteral, read_all
from vectors.cairo.nesting import nested, one_deep
from vectors.cairo.output import Value
from vectors.cairo.runners.cairo_run import read_returned
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Scanner, damaged_result, read_run_panic
from vectors.cairo.serde import to_felts


def _read_result(scanner: Scanner, found: re.Match[str]) -> int:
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


def _spaced(items: Items) -> str:
    """With no newline at the end, on which cairo1-run 1.0.0-rc3 crashes."""
    return " ".join(f"[{_spaced(item)}]" if isinstance(item, list) else str(item % PRIME) for item in items)


def _arguments(kind: Kind, values: Any) -> str:
    refusal = "cairo1-run cannot read; use cairo1-run-proof, which is one Serde array for main to deserialize"
    return _spaced(one_deep(nested(kind, values), refusal))


MARKS = [
    Mark(r"(?i:Program output) ?:(?=[^\S\n]*+\S)", _read_result),
    Mark(r"Return values ?: ", partial(read_returned, layout="serde")),  # up to 1.0.0-rc0
    Mark(r"Run panicked with: ", read_run_panic),
    Mark(rf"(?:\[[0-9 ]*+\] ?)?{MATRIX}", _read_bare_matrix),
]

ARGUMENTS: dict[str, ArgumentWriter] = {
    "cairo1-run": _arguments,
    "cairo1-run-proof": lambda kind, values: _spaced([to_felts(values, kind)]),
}
