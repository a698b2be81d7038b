"""Refusing bad input in one line, and the wording that messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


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


def printable(text: str) -> str:
    """Users' text with its control characters escaped, so that it stays text, and one line, on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word[:60], list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


def import_extra(module: str) -> ModuleType:
    """Import a module of an optional dependency, whose extra has the same name."""
    try:
        return import_module(module)
    except ImportError:
        extra = module.partition(".")[0]
        raise BadInput(f'this needs {extra}; in the project\'s folder, run: pip install ".[{extra}]"') from None
