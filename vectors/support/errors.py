"""The error for bad input, which is told in one line."""

from importlib import import_module
from types import ModuleType

from vectors.support.text import printable


class BadInput(ValueError):
    """Input that cannot be read or typed. It names the `place` (file and line) and the `field` where they are known."""

    def __init__(self, problem: str, field: str = "", place: str = "") -> None:
        super().__init__(problem, field, place)
        self.problem, self.field, self.place = problem, field, place

    def within(self, outer: str) -> "BadInput":
        """The same error, seen from the field or list index that holds the bad one."""
        separator = "." if self.field and not self.field.startswith("[") else ""
        return BadInput(self.problem, f"{outer}{separator}{self.field}", self.place)

    def at(self, place: str) -> "BadInput":
        return BadInput(self.problem, self.field, self.place or place)

    def __str__(self) -> str:
        return printable(": ".join(filter(None, (self.place, self.field, self.problem))))


def import_extra(module: str) -> ModuleType:
    """Import a module of an optional dependency, whose extra has the same name."""
    try:
        return import_module(module)
    except ImportError:
        extra = module.partition(".")[0]
        raise BadInput(f'this needs {extra}; in the project\'s folder, run: pip install ".[{extra}]"') from None
