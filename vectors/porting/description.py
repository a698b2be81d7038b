"""What a port of one operator must do: its parameters, its panics in order, and its constants."""

import inspect
import textwrap
from contextlib import suppress
from dataclasses import fields
from functools import partial
from types import CodeType, TracebackType
from typing import Any, TypeAlias

import msgspec

from fixedpoint import DTypeLike, Format, Unsupported, as_format
from fixedpoint.execution import arrays
from fixedpoint.formats import FixedFormat
from fixedpoint.formats.constants import Constants
from fixedpoint.formats.tables import Slots, Stairs
from ops import elementwise
from ops.core.broadcasting import spread
from ops.core.kinds import Parameter
from ops.ml import panic_order
from ops.registry import OPERATORS, Operator
from vectors.cases.selection import find_operators
from vectors.faults.alterations import named_arguments
from vectors.generating.generator import generate
from vectors.porting.recorder import Recording
from vectors.support.errors import BadInput
from vectors.support.text import plural

_WIDTH = 120
_LOOPS = (arrays, elementwise, panic_order)
"""These only repeat an algorithm over elements or rows, so the way through them says nothing of a panic's order."""
Value: TypeAlias = str | list[str]
"""A raw value is text, as in a case."""
_Read: TypeAlias = dict[tuple[str, str], Any]
"""The constants that were read, by their format's name and their own."""

_DERIVED = ("sine_table", "atan_table", "erf_table", "pi")
_NOT_CONSTANTS = ("name", "low", "high", "storage", "number", "constants", "widens_to", "result_overflow")


class Check(msgspec.Struct, omit_defaults=True):
    panic: str
    """Cairo's text."""
    example: str
    """The id of the shortest generated case that meets it."""
    args: dict[str, Any]
    """That case's arguments."""
    cause: str = ""
    """What is wrong with them."""

    def __str__(self) -> str:
        return f"'{self.panic}': {self.cause}" if self.cause else f"'{self.panic}'"


class Description(msgspec.Struct):
    op: str
    dtype: str
    parameters: list[str]
    result: str
    text: str
    cases: int = 0
    """How many generated cases the rest was found with."""
    checks: list[Check] = []
    """In the operator's order, so a case that fails several panics with the first that it reaches."""
    constants: dict[str, Value] = {}

    def __str__(self) -> str:
        panics, examples = [], []
        for number, check in enumerate(self.checks, 1):
            panics.append(f"{number}. {check}")
            case = {"op": self.op, "dtype": self.dtype, "args": check.args}
            examples.append(f"{number}. {msgspec.json.encode(case).decode()}")
        if self.cases and not panics:
            panics = ["none"]
        sections = {
            f"{self.op}, where T is {self.dtype}:": self.text.splitlines(),
            "Parameters and result:": [*self.parameters, f"-> {self.result}"],
            f"Panics in order, from {plural(self.cases, 'generated case')}:": panics,
            "An example of each, for fpvec eval:": examples,
            "Constants, raw:": [line for item in self.constants.items() for line in _constant_lines(*item)],
        }
        parts = (title + textwrap.indent("\n".join(["", *lines]), "  ") for title, lines in sections.items() if lines)
        return "\n\n".join(parts)


def _constant_lines(name: str, value: Value) -> list[str]:
    text = f"[{', '.join(value)}]" if isinstance(value, list) else value
    return textwrap.wrap(f"{name} = {text}", _WIDTH - 2, subsequent_indent="  ", break_on_hyphens=False)


def describe(op: str, dtype: DTypeLike | None = None) -> Description:
    """An operator in a type, by default its first. Its level 1 is run, and what it then does is recorded.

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
    text = inspect.cleandoc(operator.doc).partition(">>>")[0].strip()
    description = Description(operator.name, f.name, parameters, str(operator.signature.result), text)
    if operator.loops_over:
        description.text += f"\nEach input goes through {operator.loops_over.name}."
    else:
        _record_level_1(operator, f, description)
    return description


def _parameter_text(parameter: Parameter) -> str:
    default = "" if parameter.default is inspect.Parameter.empty else f" = {parameter.default!r}"
    return f"{parameter.name}: {parameter.kind}{default}"


def _record_level_1(operator: Operator, f: Format, description: Description) -> None:
    read: _Read = {}
    functions: set[CodeType] = set()
    checks: dict[tuple[tuple[int, ...], str], Check] = {}
    for case in sorted(generate(operator.name, dtype=f), key=lambda case: len(str(case.args))):
        description.cases += 1
        with suppress(Unsupported):
            recording = Recording(case, named_arguments(case), prepare=partial(_watch, f, read))
            functions |= {record.code for _, record in recording.root.descendants() if record.is_function}
            if panic := recording.panic:
                check = Check(panic.message, case.id, case.args, panic.step)
                checks.setdefault((_place_in_order(panic.__traceback__), panic.message), check)
    description.checks = [checks[key] for key in sorted(checks)]
    for (dtype, name), value in sorted(read.items()):
        # The wide format's constants are named apart only where they differ.
        description.constants |= _entries(f, name if getattr(f, name, value) == value else f"{name} in {dtype}", value)
    for code in sorted(functions, key=lambda code: code.co_name):
        names = vars(inspect.getmodule(code))
        numbers = [name for name in code.co_names if type(names.get(name)) is int]
        description.constants |= {name.strip("_"): str(names[name]) for name in numbers}


def _place_in_order(traceback: TracebackType | None) -> tuple[int, ...]:
    """How far each function on the way to a panic had got. Sorting by this puts panics in the operator's order."""
    places = []
    while traceback:
        frame, inner = traceback.tb_frame, traceback.tb_next
        is_loop = any(frame.f_globals is vars(module) for module in _LOOPS)
        is_raised_again = inner is not None and inner.tb_frame is frame
        if frame.f_code is elementwise.map_pairs.__code__:
            # The shapes are checked first, then the elements are computed, and a bad index comes last.
            if inner is None:
                places.append(2)
            else:
                places.append(0 if inner.tb_frame.f_code is spread.__code__ else 1)
        elif not (is_loop or is_raised_again):
            places.append(traceback.tb_lasti)
        traceback = inner
    return tuple(places)


def _watch(real: Format, read: _Read, copy: Format) -> None:
    """From now on, note each constant that is read from an altered copy of a format, or from its wide format."""
    own_fields = [field.name for field in fields(copy) if field.name not in _NOT_CONSTANTS]
    dtype, watched = copy.name, {*own_fields, *_DERIVED, *Constants._fields}

    def get_attribute(instance: object, name: str) -> Any:
        value = object.__getattribute__(instance, name)
        if name in watched and not isinstance(value, bool):  # A flag only chooses among the twin's own branches.
            read[dtype, name] = value
        return value

    if isinstance(copy, FixedFormat):
        if copy.widens_to:
            _watch(real, read, copy.wide)
        # Deriving these again would read constants that a port has no use for.
        vars(copy).update({name: getattr(real, name) for name in _DERIVED})
        vars(copy)["constants"] = type("Watched", (Constants,), {"__getattribute__": get_attribute})(*copy.constants)
    type(copy).__getattribute__ = get_attribute  # type: ignore[method-assign]


def _entries(f: Format, name: str, value: Any) -> dict[str, Value]:
    if isinstance(value, Slots | Stairs):
        parts = (_entries(f, f"{name}.{field}", part) for field, part in value._asdict().items())
        return {key: part for entries in parts for key, part in entries.items()}
    if isinstance(value, tuple):
        return {name: list(map(f.raw_text, value))}
    # Outside the polynomials, a negative number is a plain integer and not a code.
    return {name: str(value)}
