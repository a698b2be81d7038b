"""An operator's checks, in the order of its code. Each is read from the traceback of a case that fails it."""

import ast
from collections.abc import Iterable, Iterator
from itertools import product, takewhile
from operator import eq
from types import CodeType, TracebackType
from typing import Any, TypeAlias

import msgspec

from fixedpoint import CairoPanic
from fixedpoint.execution.matrices import dot
from fixedpoint.formats import NumberFormat
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.broadcasting import spread
from ops.core.elementwise import map_pairs
from ops.ml.ordering import row_count
from vectors.cases.case import Case
from vectors.porting.source import conditions, line_of, nodes_at, requirement, statements_of, text_of
from vectors.porting.watching import ARITHMETIC

_PLUMBING = (
    "vectors.",
    "fixedpoint.execution.",
    "fixedpoint.formats.primitives",
    "fixedpoint.number",
    "ops.core.elementwise",
    "ops.core.registry",
    "ops.core.signatures",
    "ops.maths.scalars",
    "ops.ml.ordering",
)
"""Modules whose functions would tell a porter nothing, apart from these two."""
_NOT_PLUMBING = (dot.__code__, row_count.__code__)
Function: TypeAlias = tuple[CodeType, dict[str, Any]]
"""Its code and its globals."""


class Check(msgspec.Struct, omit_defaults=True):
    panic: str
    """Cairo's text."""
    within: list[str]
    """The calls, loops and conditions that lead to it, the outermost first."""
    cause: str = ""
    """What is wrong in the example."""
    example: str = ""
    """The id of a generated case that meets it."""


def _is_shown(code: CodeType, names: dict[str, Any]) -> bool:
    is_plumbing = str(names.get("__name__")).startswith(_PLUMBING) or not code.co_name.isidentifier()
    return code in _NOT_PLUMBING or not is_plumbing


def _way_and_order(traceback: TracebackType | None) -> tuple[tuple[tuple[CodeType, int], ...], list[int]]:
    """The place in each function on the way to a panic, and a key that sorts panics as the code has them."""
    way, order = list[tuple[CodeType, int]](), list[int]()
    while traceback:
        frame, inner = traceback.tb_frame, traceback.tb_next
        if frame.f_code is map_pairs.__code__:  # Shapes, then elements by any of its branches, then a bad index.
            order.append(2 if inner is None else 0 if inner.tb_frame.f_code is spread.__code__ else 1)
        # A frame that catches a panic and raises it again stands twice.
        elif _is_shown(frame.f_code, frame.f_globals) and not (inner and inner.tb_frame is frame):
            way.append((frame.f_code, traceback.tb_lasti))
            order.append(traceback.tb_lasti)
        traceback = inner
    return tuple(way), order


def _way_to(code: CodeType, line: int) -> list[str]:
    found = [f"{code.co_name.strip('_')}:", *(() if code in ARITHMETIC else conditions(code, line))]
    call = next(map(requirement, nodes_at(code.co_filename, line)[-1:]), None)
    if call and not isinstance(call.args[1], ast.Constant):
        found.append(f"unless {text_of(code, call.args[1])}:")
    return [part for part in found if "plain_only" not in part]


class Checks:
    def __init__(self, op: str) -> None:
        self._own_name = f"{op.partition('.')[2]}:"
        self._met: dict[tuple[str, tuple[tuple[CodeType, int], ...]], tuple[list[int], Check]] = {}

    def add(self, case: Case, panic: CairoPanic) -> None:
        way, order = _way_and_order(panic.__traceback__)
        if (key := (panic.message, way)) not in self._met:
            within = [part for code, offset in way for part in _way_to(code, line_of(code, offset))]
            within = within[1:] if within[:1] == [self._own_name] else within
            self._met[key] = order, Check(panic.message, within, panic.step, case.id)

    def in_order(self) -> list[Check]:
        return [check for _, check in sorted(self._met.values(), key=lambda met: (met[0], met[1].panic))]

    def unmet(self, functions: Iterable[Function]) -> list[Check]:
        """The other panics that are written out in some functions."""
        places = (place for _, way in self._met for place in way)
        met = {node for code, offset in places for node in nodes_at(code.co_filename, line_of(code, offset))}
        return [
            Check(text, _way_to(code, node.lineno))
            for code, names in functions
            for node in (statements_of(code) if _is_shown(code, names) else ())
            if node not in met and (text := _panic_text(node, names))
        ]


def arithmetic_panics(f: NumberFormat, step: str) -> list[str]:
    """The panics of one of a format's steps, found by giving it extremes."""
    extremes, found = (f.high, 1, 0, f.low), dict[str, None]()
    tries: Iterable[tuple[int, ...]] = product(extremes, repeat=2) if step in ("add", "sub", "mul", "div") else ()
    for operands in [(f.high, False)] if step == "from_whole" else tries:
        try:
            getattr(f, step)(*operands)
        except CairoPanic as panic:
            found[panic.message] = None
    return list(found)


def _panic_text(node: ast.stmt, names: dict[str, object]) -> str | None:
    match node:
        case ast.Raise(ast.Call(ast.Name("out_of_bounds"))):
            return INDEX_OUT_OF_BOUNDS
        case ast.Raise(ast.Call(ast.Name("CairoPanic"), [text, *_])) | ast.Expr(
            ast.Call(ast.Name("require"), [_, _, text, *_])
        ):
            value = text.value if isinstance(text, ast.Constant) else names.get(getattr(text, "id", ""))
            return value if isinstance(value, str) else None
    return None


def outline(checks: list[Check], *, numbered: bool) -> Iterator[str]:
    """The checks as a tree, in which what leads to several of them stands once."""
    before: list[str] = []
    for number, check in enumerate(checks, 1):
        shared = sum(takewhile(bool, map(eq, before, check.within)))
        yield from (f"{'  ' * depth}{part}" for depth, part in enumerate(check.within) if depth >= shared)
        cause = f"  e.g. {check.cause}" if check.cause else ""
        yield f"{'  ' * len(check.within)}{f'{number}. ' * numbered}'{check.panic}'{cause}"
        before = check.within
