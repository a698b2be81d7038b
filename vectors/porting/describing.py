"""What a port of one operator must do: its parameters, its checks in order, and its constants."""

import inspect
import textwrap
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

import msgspec

from fixedpoint import CairoPanic, DTypeLike, Unsupported, as_format
from fixedpoint.formats import as_number_format
from ops.core.registry import OPERATORS, Operator
from ops.core.signatures import Parameter
from ops.sweeps import SWEPT, swept_operator
from vectors.cases.selection import find_operators
from vectors.errors import BadInput, plural
from vectors.faults.alterations import OverBudget
from vectors.generating.generator import generate
from vectors.porting.checks import Check, Checks, arithmetic_panics, outline
from vectors.porting.constants import ConstantsRead, Value
from vectors.porting.watching import ARITHMETIC, module_of, plain_copy, run_watched

_WIDTH = 120


class Description(msgspec.Struct):
    op: str
    dtype: str
    parameters: list[str]
    result: str
    text: str
    cases: int = 0
    """How many generated cases the rest was found with."""
    checks: list[Check] = []
    """In the order of the code, so a case that fails several panics with the first that it reaches."""
    arithmetic: dict[str, list[str]] = {}
    """The kinds of step that it takes, each with the panics that such a step can have."""
    unmet: list[Check] = []
    """Other panics in the functions that ran. No case met them, and this operator or type may be unable to."""
    constants: dict[str, Value] = {}

    def __str__(self) -> str:
        checks = [*outline(self.checks, numbered=True)] or ["none"]
        sections = {
            f"{self.op}, where T is {self.dtype}:": self.text.splitlines(),
            "Parameters and result:": [*self.parameters, f"-> {self.result}"],
            f"Checks and panics in order, from {plural(self.cases, 'generated case')}:": checks if self.cases else [],
            "Its arithmetic steps, wherever they stand, check for:": [
                f"{step}: {', '.join(map(repr, panics))}" for step, panics in self.arithmetic.items()
            ],
            "Also in the functions that ran, but met by none of those cases:": [*outline(self.unmet, numbered=False)],
            "Constants, raw:": [line for item in self.constants.items() for line in _constant_lines(*item)],
        }
        parts = (title + textwrap.indent("\n".join(["", *lines]), "  ") for title, lines in sections.items() if lines)
        return "\n\n".join(parts)


def _constant_lines(name: str, value: Value) -> list[str]:
    text = f"[{', '.join(value)}]" if isinstance(value, list) else str(value).lower()
    return textwrap.wrap(f"{name} = {text}", _WIDTH - 2, subsequent_indent="  ", break_on_hyphens=False)


def describe(op: str, dtype: DTypeLike | None = None) -> Description:
    """An operator in a type, by default its first. Its level 1 is run, and what the code then does is noted.

    >>> description = describe("fp.ln")
    >>> [check.panic for check in description.checks][:2], description.constants["ln_2"]
    (['must be positive', 'Division by 0'], '45426')
    """
    operator, *others = [OPERATORS[op]] if op in OPERATORS else find_operators([op])
    if others:
        raise BadInput(f"{op} names {len(others) + 1} operators; name one")
    f = operator.types[0] if dtype is None else as_format(dtype)
    if f not in operator.types:
        raise BadInput(f"{operator.name} works for {', '.join(map(str, operator.types))}, not for {f}")
    parameters = list(map(_parameter_text, operator.signature.parameters))
    description = Description(operator.name, f.name, parameters, str(operator.signature.result), operator.summary)
    if operator.name in SWEPT:
        description.text += f"\nEach input goes through {swept_operator(operator.name).name}."
    else:
        _watch_level_1(operator, description)
    return description


def _parameter_text(parameter: Parameter) -> str:
    default = "" if parameter.default is inspect.Parameter.empty else f" = {parameter.default!r}"
    return f"{parameter.name}: {parameter.kind}{default}"


def _watch_level_1(operator: Operator, description: Description) -> None:
    f = as_format(description.dtype)
    checks, constants, functions = Checks(operator.name), ConstantsRead(f), dict[CodeType, dict[str, Any]]()
    taken = set[tuple[str, str]]()

    def on_call(frame: FrameType, event: str, _: Any) -> None:
        if frame.f_code not in functions and module_of(frame).startswith(("ops.", "fixedpoint.")):
            functions[frame.f_code] = frame.f_globals
        if frame.f_code in ARITHMETIC:
            taken.add((frame.f_locals["self"].name, ARITHMETIC[frame.f_code]))

    for case in generate(operator.name, dtype=f):
        description.cases += 1
        try:
            with suppress(Unsupported, OverBudget):
                run_watched(case, constants.watch(plain_copy(f)), on_call)
        except CairoPanic as panic:
            checks.add(case, panic)
    description.checks, description.unmet = checks.in_order(), checks.unmet(functions.items())
    for dtype, step in sorted(taken):
        if panics := arithmetic_panics(as_number_format(dtype), step):
            description.arithmetic[step if dtype == f.name else f"{step} in {dtype}"] = panics
    description.constants = constants.values(functions.items())
    own = (names.get(code.co_name) for code, names in functions.items())
    texts = (inspect.getdoc(function) or "" for function in own if function)
    text = next((text for text in texts if text.startswith(operator.summary)), operator.summary)
    description.text = text.partition(">>>")[0].strip()
