"""cairo-run and `scarb cairo-run`. They pass values as memory cells, without Serde."""

import json
import re
from typing import Any

from fixedpoint.formats import PRIME
from ops.core.kinds import Kind
from vectors.cairo.literals import Items, NoLiteral, read_literal
from vectors.cairo.nesting import is_flat, nested, one_deep
from vectors.cairo.output import Layout, Value
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Scanner, damaged_result, read_run_panic, skip
from vectors.cairo.serde import to_felts
from vectors.support.errors import BadInput
from vectors.support.text import brief


def read_returned(scanner: Scanner, found: re.Match[str], layout: Layout = "cells") -> int:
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


def _json_items(items: Items) -> Items:
    """Scarb reads a JSON number as a u64, and a string as a decimal with no sign."""
    return [
        _json_items(item) if isinstance(item, list) else item if 0 <= item < 2**64 else str(item % PRIME)
        for item in items
    ]


def _arguments_for_scarb_2_6(kind: Kind, values: Any) -> str:
    refusal = (
        "Scarb 2.6 silently empties; use scarb-cairo-run-serde, which is one Serde array for main to deserialize, "
        "or with a later Scarb scarb-cairo-run-2.7"
    )
    return json.dumps(_json_items(one_deep(nested(kind, values), refusal)))


MARKS = [
    # Skipped, because the lists in them are no results: an echoed command, and what --print-full-memory prints.
    Mark(r"""(?:scarb cairo-run ++[-'"\[]|Full memory: ).*""", skip),
    Mark(r"Run completed successfully, returning ", read_returned),
    Mark(r"Run panicked with ", read_run_panic),
]

ARGUMENTS: dict[str, ArgumentWriter] = {
    "scarb-cairo-run": _arguments_for_scarb_2_6,
    "scarb-cairo-run-2.7": lambda kind, values: json.dumps(_json_items(nested(kind, values))),
    "scarb-cairo-run-serde": lambda kind, values: json.dumps(_json_items([to_felts(values, kind)])),
}
