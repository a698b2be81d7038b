"""Reading numbers, lists, structs and panics out of text: Cairo's `{:?}`, cairo1-run's brackets, `repr` and JSON."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from vectors.cairo.serde import Items, PrintedMatrix
from vectors.support.errors import BadInput
from vectors.support.text import brief

NUMBER = r"-?(?:0[xX][0-9a-fA-F]{1,100}+|[0-9]{1,100}+)(?!\w)"
WORD = r"(?i:true|false)\b"
ROW = rf"(?:{NUMBER}|{WORD})(?:[ \t,]++(?:{NUMBER}|{WORD}))*+"
"""Numbers and bools on one line."""
ROWS = rf"(?:\s*+{ROW}[ \t,]*+$)*+"
"""Any number of lines that hold nothing else."""
MATRIX = rf"\{{(?:[ ]*+[0-9]{{1,10}}+:(?:[ ]null|(?:[ ](?:{NUMBER}(?!:)|{WORD}))++))*+\}}(?:[ ][0-9]{{1,10}}+\b){{3}}"
"""A `MutMatrix`, such as `{0: 5 false 1: null} 1 1 2`: each access to a cell, then the length, rows and columns."""

MAX_DEPTH = 24

_FIELDS = (["shape", "data"], ["mag", "sign"])
_CLOSING = {"[": "]", "(": ")", "{": "}"}
_TOKEN = rf"""(?x)[\s,@]*+(?:
    (?P<row>{ROW}) | ["'](?P<quoted>{NUMBER})["'] | (?P<none>None|null) | (?P<matrix>{MATRIX})
    | ["']?(?P<field>shape|data|mag|sign)["']?[ ]?[:,]
    | (?P<open>[\[({{]) | (?P<close>[\])}}]|\Z) | (?P<name>[A-Z]\w{{0,30}}+[ ]?(?=[({{]))
)"""
_WORDS = {"true": True, "false": False}

_BYTE_ARRAY_MAGIC = 0x46A6158A16A947E5916B2A2CA68501A45E93D7110E81AA2D6438B1C57C879A3
_WORD_BYTES = 31

# cairo-run 2.8.2 to 2.9 puts nothing between items, so a hex number ends where the next 0x starts.
_PANIC_FELT = r"(?:felt252 )?(0x(?:(?!0x)[0-9a-fA-F]){1,100}+|[0-9]{1,100}+)(?![1-9a-zA-Z])"
# A string in a list is not escaped, so a quote ends it only where another item or the end of the list follows.
_LISTED_STRING_END = r"""(?x: (?:\)(?=[,)]))? (?=
    ,[ ](?:0x[0-9a-f]|"|felt252|ByteArray)
    | 0x[0-9a-f]++(?:[x\]]|[ ]\(') | "[^\s"\])]
    | (?:,[ ])?[\])]\.?[ \t]*$
))"""


class Cursor:
    """A text, and how far it has been read. In a pattern, `^` and `$` are the ends of a line."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def peek(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self.text, self.position)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.position = found.end()
        return found

    def take_text(self, pattern: str = ".*") -> str:
        """What matches, stripped. By default that is the rest of the line."""
        return found[0].strip() if (found := self.take(pattern)) else ""


_compiled = cache(partial(re.compile, flags=re.MULTILINE))


class NoLiteral(Exception):
    """The text at that place is not a list, tuple or struct of numbers."""


def damaged(what: str, text: str) -> BadInput:
    return BadInput(f"{what} is cut off or damaged: {brief(text)}")


def number(text: str) -> int:
    return int(text, 16 if "x" in text or "X" in text else 10)


def row(text: str) -> Items:
    """The numbers and bools of some lines that are each a `ROW`."""
    words = text.lower().replace(",", " ").split()
    return [_WORDS[word] if word in _WORDS else number(word) for word in words]


def read_all(text: str) -> Items:
    """The items of a text that holds nothing else."""
    return read_group(Cursor(text), "", 0)


def read_group(cursor: Cursor, opening: str, depth: int = 1) -> Items:
    """What follows an opening bracket. A list stays a list; a struct or a tuple is flattened, as it is in memory."""
    if depth > MAX_DEPTH:
        raise BadInput(f"the output has brackets nested more than {MAX_DEPTH} deep")
    items: list[Any] = []
    while (found := cursor.take(_TOKEN)) and found.lastgroup != "close":
        match found.lastgroup:
            case "row" | "quoted":
                items += row(found[found.lastgroup])
            case "none" | "field":
                items.append(found["field"])
            case "matrix":
                items.append(_matrix(found["matrix"]))
            case "open":
                items += read_group(cursor, found["open"], depth + 1)
    if not found or found["close"] != _CLOSING.get(opening, ""):
        raise NoLiteral
    if str not in map(type, items):
        return [items] if opening == "[" else items
    is_pair = opening == "(" and isinstance(items[0], str)  # An OrderedDict shows each field as a pair in a list.
    return items if is_pair else _in_order(items)


def _matrix(text: str) -> PrintedMatrix:
    """Each access shows the cell's value afterwards, so the last one counts."""
    accesses, _, sizes = text[1:].partition("}")
    _, *parts = re.split("([0-9]++):", accesses)
    last_values = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    cells = {cell: row(value) for cell, value in last_values.items() if value.strip() != "null"}
    return PrintedMatrix(cells, *map(int, sizes.split()))


def _in_order(items: list[Any]) -> Items:
    """The values of a struct's named fields, in Cairo's order: `pprint` and `jq -S` sort them by name."""
    names = items[::2]
    for order in _FIELDS:
        if len(items) == 4 and names in (order, order[::-1]) and str not in map(type, items[1::2]):
            return [items[2 * names.index(name) + 1] for name in order]
    raise NoLiteral


@dataclass(frozen=True)
class Panic:
    items: tuple[int | str, ...]
    """Felts, and the text of each ByteArray."""

    @property
    def message(self) -> str:
        """The first item's text, or its number if it is no text."""
        first = self.items[0] if self.items else ""
        if isinstance(first, str):
            return first
        return str(first) if (text := short_string(first)) is None else text


def short_string(felt: int) -> str | None:
    """The text that a felt spells, if it is all printable."""
    return _bytes(felt).decode() if re.fullmatch(rb"[ -~\s]*", _bytes(felt)) else None


def _bytes(felt: int) -> bytes:
    return felt.to_bytes((felt.bit_length() + 7) // 8)


def skip_spelling(cursor: Cursor, felt: int) -> None:
    """Pass any `('text')` after a felt. It is not escaped and may itself hold `')`, so the felt's bytes count those."""
    if cursor.take(r" \('"):
        for _ in range(_bytes(felt).count(b"')") + 1):
            if not cursor.take(r"(?s:.{0,400}?)'\)"):
                raise damaged("a felt's text", cursor.take_text())


def read_panic(cursor: Cursor, *, full_stop: bool = True) -> Panic:
    """One item, or several in brackets or parentheses.

    A quoted string is not escaped. One that stands alone ends at a quote that is last on its line, but for the
    `full_stop` that most runners add.
    """
    if not (opening := cursor.take(r"[\[(][\s,]*")):
        return Panic((_panic_item(cursor, r"(?=\.[ \t]*$)" if full_stop else r"\)?(?=[ \t]*$)"),))
    items = []
    while not cursor.take(r"\]" if "[" in opening[0] else r"\)"):
        items.append(_panic_item(cursor, _LISTED_STRING_END))
        cursor.take(r"[\s,]*")
    return Panic(tuple(with_strings(items)))


def _panic_item(cursor: Cursor, after_string: str) -> int | str:
    if found := cursor.take(_PANIC_FELT):
        skip_spelling(cursor, felt := number(found[1]))
        return felt
    if found := cursor.take(rf'(?:ByteArray\()?"((?s:.*?))"{after_string}'):
        return found[1]
    raise damaged("the panic", cursor.take_text())


def with_strings(items: Sequence[int | str]) -> Iterator[int | str]:
    """The items, with the text of each ByteArray in place of its felts."""
    position = 0
    while position < len(items):
        string = _byte_array(items, position + 1) if items[position] == _BYTE_ARRAY_MAGIC else None
        item, position = string or (items[position], position + 1)
        yield item


def _byte_array(items: Sequence[int | str], start: int) -> tuple[str, int] | None:
    """After the magic number come a count of full words, those words, a last word and its length."""
    count = items[start] if start < len(items) else None
    if not isinstance(count, int) or not start + 3 <= (end := start + count + 3) <= len(items):
        return None
    data = bytearray()
    for index in range(start + 1, end - 1):
        word, length = items[index], _WORD_BYTES if index < end - 2 else items[end - 1]
        if isinstance(word, str) or isinstance(length, str) or not 0 <= word.bit_length() <= 8 * length <= 248:
            return None
        data += word.to_bytes(length)
    return data.decode(errors="replace"), end
