"""The arrays of literals in Cairo source, and the loop that joins several into one."""

import re
from dataclasses import dataclass, field
from re import Match
from typing import NamedTuple

from fixedpoint import Format
from vectors.models.weights.scanner import LITERAL, NAME, Scanner, compiled, literal_code
from vectors.support.errors import BadInput
from vectors.support.text import brief

_END = rf"(?:(?P<array>{NAME}) \. len \( \)|(?P<count>[0-9]{{1,10}}+))"
_LOOP = rf"loop\b \{{ if\b \(? (?P<index>{NAME}) [=>]= {_END} \)? \{{ break\b (?:\( \))? ;? \}} ;?"
_WHILE = rf"while\b \(? (?P<index>{NAME}) (?:<|!=) {_END} \)? \{{"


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
        codes = []
        for source, position, found in self.literals[: self.count]:
            try:
                codes.append(literal_code(found, f, type_name))
            except BadInput as error:
                source.refuse(error.problem, position)
        return codes


class Loop(NamedTuple):
    counter: str
    target: str
    appended: list[Literal]


def take_loop(source: Scanner, arrays: dict[str, Array]) -> Loop | None:
    """A loop that counts up, and appends one literal whose parts come from arrays, such as magnitudes and signs."""
    start = source.position
    if not (head := source.take(_LOOP) or source.take(_WHILE)):
        return None
    index = head["index"]
    append = source.expect(rf"({NAME}) \. append \(([^;]{{1,500}}+);", "an `append`")
    source.expect(rf"{index} (?:\+=|= {index} \+) 1(?:_u32|_usize)? ;? \}} ;?", f"`{index} += 1`, and the loop's end")

    def literals_of(name: str) -> list[Literal]:
        if name not in arrays:
            source.refuse(f"{brief(name)} is not an array", start)
        return arrays[name].literals[: arrays[name].count]

    item = compiled(rf"\* ({NAME}) (?:\. at \( {index} \)|\[ {index} \])")
    columns = {name: literals_of(name) for name in item.findall(append[2])}
    count = len(literals_of(head["array"])) if head["array"] else int(head["count"])
    if min(map(len, columns.values()), default=-1) < count:
        source.refuse(f"expected a loop over arrays that each have {count} elements", start)
    pieces, whole, appended = re.split(item, append[2].lstrip()), compiled(rf"{LITERAL} ,? \)"), []
    for row in range(count):
        text = "".join(columns[piece][row].found["literal"] if n % 2 else piece for n, piece in enumerate(pieces))
        if not (found := whole.fullmatch(text)):
            source.refuse(f"expected the loop to append a literal, got {brief(text.rstrip()[:-1])}", append.start())
        appended.append(Literal(source, append.start(), found))
    return Loop(index, append[1], appended)
