"""Which operator works for which type, derived from the operators' declarations."""

import msgspec

from ops.core.traits import CUBIT
from ops.registry import OPERATORS
from vectors.cases.selection import find_operators
from vectors.support.text import padded


class Coverage(msgspec.Struct):
    op: str
    parameters: list[str]
    types: list[str]
    refused: list[str]
    """Types for which Orion only panics with `not supported!`."""
    summary: str


def operators(*names: str) -> list[Coverage]:
    """The named operators, or all, as `fpvec ops` lists them."""
    return [
        Coverage(op.name, list(op.parameter_names), list(map(str, op.types)), list(map(str, op.refused)), op.summary)
        for op in sorted(find_operators(names or ["*"]), key=lambda op: op.name)
    ]


def coverage_table(rows: list[Coverage]) -> str:
    """Markdown: Orion's operators and then cubit's against their types, then other runtimes' operators with theirs."""
    in_cairo = [row for row in rows if OPERATORS[row.op].trait.cairo]
    cubits = [row for row in in_cairo if set(row.types) <= set(CUBIT)]
    parts = [
        _matrix([row for row in in_cairo if row not in cubits]),
        _matrix(cubits),
        "`panics`: Orion answers `not supported!`. Blank: it has no implementation." if in_cairo else "",
        _markdown(["Operator", "Types"], [[row.op, " ".join(row.types)] for row in rows if row not in in_cairo]),
    ]
    return "\n\n".join(filter(None, parts))


def _matrix(rows: list[Coverage]) -> str:
    widest_first = sorted(rows, key=lambda row: (row.op.startswith("fp."), -len(row.types)))
    types = list(dict.fromkeys(name for row in widest_first for name in row.types + row.refused))
    cells = [
        [row.op, *("yes" if t in row.types else "panics" if t in row.refused else "" for t in types)] for row in rows
    ]
    return _markdown(["Operator", *types], cells)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    titles, *body = padded([header, *rows], text_columns=len(header))
    lines = [titles, ["-" * len(title) for title in titles], *body] if rows else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
