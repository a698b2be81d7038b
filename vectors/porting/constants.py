"""The constants that an operator reads from its format, and those that its algorithms name."""

import inspect
from collections.abc import Iterable
from dataclasses import fields
from types import CodeType
from typing import Any, TypeAlias

from fixedpoint import Format
from fixedpoint.formats import FixedFormat
from fixedpoint.formats.constants import Constants
from fixedpoint.formats.tables import Slots, Stairs

Value: TypeAlias = str | list[str]
"""A raw value is text, as in a case."""

_TABLES = ("sine_table", "atan_table", "erf_table")
_NOT_CONSTANTS = ("name", "low", "high", "storage", "number", "constants", "widens_to", "result_overflow")


class ConstantsRead:
    """Watches a `plain_copy` of a format, and the wide format behind it."""

    def __init__(self, real: Format) -> None:
        self._real, self._read = real, dict[tuple[str, str], Any]()

    def watch(self, plain: Format) -> Format:
        if plain is self._real:  # It has no arithmetic.
            return plain
        if isinstance(plain, FixedFormat) and isinstance(self._real, FixedFormat):
            if plain.widens_to:
                self.watch(plain.wide)
            vars(plain).update({name: getattr(self._real, name) for name in (*_TABLES, "pi")})
            watched: Any = type("Watched", (Constants,), {})
            self._note_reads(watched, plain.name, Constants._fields)
            vars(plain)["constants"] = watched(*plain.constants)
        names = [field.name for field in fields(plain) if field.name not in _NOT_CONSTANTS]
        self._note_reads(type(plain), plain.name, [*names, *_TABLES, "pi"])
        return plain

    def _note_reads(self, kind: Any, dtype: str, names: Iterable[str]) -> None:
        noted = frozenset(names)

        def read(instance: object, name: str) -> Any:
            value = object.__getattribute__(instance, name)
            if name in noted and not isinstance(value, bool):  # A flag only chooses among the twin's own branches.
                self._read[dtype, name] = value
            return value

        kind.__getattribute__ = read

    def values(self, functions: Iterable[CodeType]) -> dict[str, Value]:
        """By name. The wide format's are named apart only where they differ."""
        found: dict[str, Value] = {}
        for (dtype, name), value in sorted(self._read.items()):
            own = getattr(self._real, name, value)
            found |= self._entries(name if own == value else f"{name} in {dtype}", value)
        for code in sorted(functions, key=lambda code: code.co_name):
            names = vars(inspect.getmodule(code))
            found |= {name.strip("_"): str(names[name]) for name in code.co_names if type(names.get(name)) is int}
        return found

    def _entries(self, name: str, value: Any) -> dict[str, Value]:
        if isinstance(value, Slots | Stairs):
            parts = (self._entries(f"{name}.{field}", part) for field, part in value._asdict().items())
            return {key: part for entries in parts for key, part in entries.items()}
        if isinstance(value, tuple):
            return {name: list(map(self._real.raw_text, value))}
        # Outside the polynomials, a negative number is a plain integer and not a code.
        return {name: str(value)}
