"""Stepping through Cairo source, and the literals and arrays of literals in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from re import Match
from typing import NamedTuple, NoReturn

from fixedpoint import Format
from fixedpoint.formats import BOOL, FixedFormat, IntegerFormat, with_sign
from vectors.cairo.types import element_name
from vectors.files.sources import read_text
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAX_CHARACTERS = 1 << 28

NAME = r"[A-Za-z_]\w*+"
GENERIC = rf"(?: :: < (?P<generic>{NAME}) ,? >)?"
_NUMBER = r"(?:0x[0-9a-fA-F]{1,64}+|[0-9]{1,78}+)(?:_[ui][0-9]{1,3}+|_usize)?\b"
_SIGN = r"(?:true|false)\b"
LITERAL = (
    rf"(?P<literal>(?P<type>{NAME}) \{{ (?:mag : (?P<mag>{_NUMBER}) , sign : (?P<sign>{_SIGN})"
    rf"|sign : (?P<first_sign>{_SIGN}) , mag : (?P<second_mag>{_NUMBER})) ,? \}}"
    rf"|(?:(?P<trait>FixedTrait|IntegerTrait){GENERIC}|(?P<impl>FP[0-9]++x[0-9]++W?)Impl)"
    rf" :: (?P<maker>new_unscaled|new)"
    rf" \( (?:mag : )?(?P<given_mag>{_NUMBER}) , (?:sign : )?(?P<given_sign>{_SIGN}) ,? \)"
    rf"|(?P<minus>- )?(?P<integer>{_NUMBER})|(?P<truth>{_SIGN}))"
)

_SPACE = re.compile(r"\s*+")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}) ".replace(" ", _SPACE.pattern), re.ASCII)


class Scanner:
    """A file without its comments. In a pattern, a space stands for any white space or none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = re.sub(r"//.*", "", read_text(path, limit=MAX_CHARACTERS))
        self.position = 0
        self.take("")

    def take(self, pattern: str) -> Match[str] | None:
        if found := compiled(pattern).match(self.text, self.position):
            self.position = found.end()
        return found

    def take_all(self, pattern: str) -> Iterator[Match[str]]:
        return iter(lambda: self.take(pattern), None)

    def expect(self, pattern: str, what: str) -> Match[str]:
        return self.take(pattern) or self.unexpected(what)

    def unexpected(self, what: str) -> NoReturn:
        found = self.text[self.position : self.position + 80].partition("\n")[0].rstrip()
        self.refuse(f"expected {what}, got {brief(found) if found else 'the end of the file'}")

    def refuse(self, problem: str, position: int | None = None) -> NoReturn:
        end = min(self.position if position is None else position, len(self.text) - 1)
        line = self.text.count("\n", 0, end) + 1
        raise BadInput(problem, place=f"{self.path}:{line}")

    def skip_block(self) -> None:
        """Move past the brace that closes the one just taken."""
        depth = 1
        for brace in compiled("[{}]").finditer(self.text, self.position):
            depth += 1 if brace[0][0] == "{" else -1
            if depth == 0:
                self.position = brace.end()
                return
        self.refuse("the file ends before this block does")


class Literal(NamedTuple):
    source: Scanner
    position: int
    found: Match[str]


@dataclass
class Array:
    """A span shares its array's list, and `count` fixes how many of the literals it sees."""

    literals: list[Literal] = field(default_factory=list)
    count: int | None = None

    def span(self) -> "Array":
        return self if self.count is not None else Array(self.literals, len(self.literals))

    def codes(self, f: Format, type_name: str) -> list[int]:
        return [_literal_code(literal, f, type_name) for literal in self.literals[: self.count]]


def _literal_code(given: Literal, f: Format, type_name: str) -> int:
    """The code of a literal in the type `f`, which the source calls `type_name`."""
    literal, fixed = given.found, isinstance(f, FixedFormat)
    if literal["truth"]:
        fits, code = f is BOOL, int(literal["truth"] == "true")
    elif literal["integer"]:
        fits, code = isinstance(f, IntegerFormat), _integer(literal["integer"]) * (-1 if literal["minus"] else 1)
    else:
        mag = _integer(literal["mag"] or literal["second_mag"] or literal["given_mag"])
        negative = (literal["sign"] or literal["first_sign"] or literal["given_sign"]) == "true"
        named = literal["type"] or literal["generic"] or literal["impl"] or type_name
        fits = named in (type_name, element_name(f)) and f.low < 0
        fits &= literal["trait"] != ("IntegerTrait" if fixed else "FixedTrait")
        if isinstance(f, FixedFormat):
            code = with_sign(mag * f.one if literal["maker"] == "new_unscaled" else mag, negative)
        else:  # Orion had its own signed integers before Cairo did.
            code = -mag if negative else mag
    if not (fits and f.low <= code <= f.high):
        problem = "does not fit" if fits else "is not a literal of"
        given.source.refuse(f"{brief(' '.join(literal['literal'].split()))} {problem} {type_name}", given.position)
    return code


def _integer(text: str) -> int:
    return int(text.partition("_")[0], 16 if text.startswith("0x") else 10)
