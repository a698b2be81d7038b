"""Running an operator as plain Python, without its shortcuts, under a tracer."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeAlias

from fixedpoint import Format
from fixedpoint.execution.engine import running
from fixedpoint.formats import FixedFormat, IntegerFormat, NumberFormat
from ops import limits
from vectors.cases.case import MAX_ELEMENTS, Case
from vectors.cases.values import map_codes, named_arguments
from vectors.faults.alterations import Budget, altered

Tracer: TypeAlias = Callable[[FrameType, str, Any], "Tracer | None"]

ARITHMETIC = {
    getattr(family, name).__code__: name
    for family in (FixedFormat, IntegerFormat)
    for name in ("add", "sub", "mul", "div", "neg", "floor", "from_whole", "from_i8", "to_i8")
    if hasattr(family, name)
}
"""The steps of a format, by their code."""


def plain_copy(f: Format) -> Format:
    """A format for which operators take every step. It raises `OverBudget` after a million."""
    return altered(f, lambda _: {}, Budget()) if isinstance(f, NumberFormat) else f


def run_watched(case: Case, plain: Format, tracer: Tracer) -> None:
    """Run a case in a `plain_copy` of its type. `tracer` is as for `sys.settrace`."""
    case.operator.check_type(case.format)
    arguments = list(map_codes(named_arguments(case), case.format, into=plain).values())
    before, token = sys.gettrace(), limits.max_elements.set(MAX_ELEMENTS)
    with running("plain"):
        sys.settrace(tracer)
        try:
            case.operator.signature.run(plain, arguments)
        finally:
            sys.settrace(before)
            limits.max_elements.reset(token)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
