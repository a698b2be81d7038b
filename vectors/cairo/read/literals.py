"""Reading numbers, lists, structs and panics out of text: Cairo's `{:?}`, cairo1-run's brackets, `repr` and JSON."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from vectors.cairo.serde import Items, PrintedMatrix
from vectors.support.errors import BadInput
from vectors.support.text import brief

NUMBER = r"-?(?:0[xX][0-9a-fA-F]{1,100}+|[0-9]{1,100}+)(?!\w)"
WORD = r"(?i:true|false)\b"
ROW = rf"(?:{NUMBER}|{WORD})(?:[ \t,]++(?:{NUMBER}|{WORD}))*+"
"""Numbers and bools on one line."""
MATRIX = rf"\{{(?:[ ]*+[0-9]{{1,10}}+:(?:[ ]null|(?:[ ](?:{NUMBER}(?!:)|{WORD}))++))*+\}}(?:[ ][0-9]{{1,10}}+\b){{3}}"
"""A `MutMatrix`, such as `{0: 5 false 1: null} 1 1 2`: each access to a cell, then the length, rows and columns."""

MAX_DEPTH = 24

_FIELDS = (["shape", "data"], ["mag", "sign"])
_CLOSING = {"[": "]", "(": ")", "{": "}", "OrderedDict([": "]"}
_token = re.compile(
    rf"""[\s,@]*+(?:
        (?P<row>{ROW}) | ["'](?P<quoted>{NUMBER})["'] | (?P<none>None|null) | (?P<matrix>{MATRIX})
        | ["']?(?P<field>shape|data|mag|sign)["']?[ ]?[:,]
        | (?P<open>OrderedDict\(\[|[\[({{]) | (?P<close>[\])}}]) | (?P<name>[A-Z]\w{{0,30}}+[ ]?(?=[({{])) | (?P<end>\Z)
    )""",
    re.VERBOSE,
).match
_rows = re.compile(rf"(?:\s*+{ROW}[ \t,]*+$)++", re.MULTILINE).match
_WORDS = {"true": True, "false": False}

BYTE_ARRAY_MAGIC = 0x46A6158A16A947E5916B2A2CA68501A45E93D7110E81AA2D6438B1C57C879A3
_WORD_BYTES = 31

# cairo-run 2.8.2 to 2.9 puts nothing between items, so a hex number ends where the next 0x starts.
_item = re.compile(
    r"""(?:felt252[ ])?(?P<felt>0x(?:(?!0x)[0-9a-fA-F]){1,100}+|[0-9]{1,100}+)(?![1-9a-zA-Z])|(?:ByteArray\()?" """,
    re.VERBOSE,
).match
_separator = re.compile(r"[\s,]*").match
_sentence_end = re.compile(r'"(?=\.[ \t]*$)', re.MULTILINE).search
_line_end = re.compile(r'"\)?(?=[ \t]*$)', re.MULTILINE).search
# A string in a list is not escaped, so a quote ends it only where another item or the end of the list follows.
_listed_string_end = re.compile(
    r"""["] (?:\)(?=[,)]))? (?=
        ,[ ](?:0x[0-9a-f]|"|felt252|ByteArray)
        | 0x[0-9a-f]++(?:[x\]]|[ ]\(') | "[^\s"\])]
        | (?:,[ ])?[\])]\.?[ \t]*$
    )""",
    re.MULTILINE | re.VERBOSE,
).search
_is_text = re.compile(rb"[ -~\s]*").fullmatch


class NoLiteral(Exception):
    """The text at that place is not a list, tuple or struct of numbers."""


def number(text: str) -> int:
    return int(text, 16 if "x" in text or "X" in text else 10)


def row(text: str) -> Items:
    """The numbers and bools of some lines that are each a `ROW`."""
    words = text.lower().replace(",", " ").split()
    return [_WORDS[word] if word in _WORDS else number(word) for word in words]


def read_rows(text: str, start: int) -> tuple[Items, int]:
    """The items of the lines from `start` on that hold only numbers and bools, and where those lines end."""
    found = _rows(text, start)
    return (row(found[0]), found.end()) if found else ([], start)


def read_literal(text: str, start: int) -> tuple[Items, int]:
    """The items of the list, tuple or struct that opens at `start`, and where it ends."""
    found = _token(text, start)
    if found and found["name"]:
        found = _token(text, found.end())
    if not (found and found["open"]):
        raise NoLiteral
    return _group(text, found, 1)


def read_all(text: str) -> Items:
    """The items of a text that holds nothing else."""
    return _in_order(_items(text, 0, None, 0)[0])


def _group(text: str, opening: re.Match[str], depth: int) -> tuple[Items, int]:
    """The items in a pair of brackets. A list stays a list; a struct or a tuple is flattened, as it is in memory."""
    if depth > MAX_DEPTH:
        raise BadInput(f"the output has brackets nested more than {MAX_DEPTH} deep")
    items, end = _items(text, opening.end(), _CLOSING[opening["open"]], depth)
    if opening["open"] == "(" and items and isinstance(items[0], str):  # This is a pair in an OrderedDict.
        return items, end
    if opening["open"] == "OrderedDict([":
        if not text.startswith(")", end):
            raise NoLiteral
        end += 1
    return ([_in_order(items)] if opening["open"] == "[" else _in_order(items)), end


def _items(text: str, position: int, closing: str | None, depth: int) -> tuple[list[Any], int]:
    items: list[Any] = []
    while found := _token(text, position):
        position = found.end()
        match found.lastgroup:
            case "row" | "quoted":
                items += row(found[found.lastgroup])
            case "none" | "field":
                items.append(found["field"])
            case "matrix":
                items.append(_matrix(found["matrix"]))
            case "open":
                inner, position = _group(text, found, depth + 1)
                items += inner
            case "close" | "end":
                if found["close"] != closing:
                    break
                return items, position
    raise NoLiteral


def _matrix(text: str) -> PrintedMatrix:
    """Each access shows the cell's value afterwards, so the last one counts."""
    accesses, _, sizes = text[1:].partition("}")
    _, *parts = re.split("([0-9]++):", accesses)
    last_values = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    cells = {cell: row(value) for cell, value in last_values.items() if value.strip() != "null"}
    return PrintedMatrix(cells, *map(int, sizes.split()))


def _in_order(items: list[Any]) -> Items:
    """The values of a struct's named fields, in Cairo's order: `pprint` and `jq -S` sort them by name."""
    if str not in map(type, items):
        return items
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
    return _bytes(felt).decode() if _is_text(_bytes(felt)) else None


def _bytes(felt: int) -> bytes:
    return felt.to_bytes((felt.bit_length() + 7) // 8)


def skip_text(text: str, position: int, felt: int) -> int:
    """Where the `('text')` after a felt ends.

    The text is not escaped and may itself hold `')`, so the felt's bytes are used to count those.
    """
    if not text.startswith(" ('", position):
        return position
    end, limit = position + 3, position + 400
    for _ in range(_bytes(felt).count(b"')") + 1):
        if (closing := text.find("')", end, limit)) < 0:
            raise BadInput(f"the output is cut off or damaged at {brief(text[position:limit])}")
        end = closing + 2
    return end


def read_panic(text: str, position: int, *, full_stop: bool = True) -> tuple[Panic, int]:
    """One item, or several in brackets or parentheses, and where they end.

    A quoted string is not escaped. One that stands alone ends at a quote that is last on its line, but for the
    `full_stop` that most runners add.
    """
    closing = {"[": "]", "(": ")"}.get(text[position : position + 1])
    string_end = _listed_string_end if closing else _sentence_end if full_stop else _line_end
    items: list[int | str] = []
    if closing:
        position += 1
    while closing or not items:
        if (gap := _separator(text, position)) and closing and text.startswith(closing, position := gap.end()):
            position += 1
            break
        found = _item(text, position)
        if found and found["felt"]:
            items.append(felt := number(found["felt"]))
            position = skip_text(text, found.end(), felt)
        elif found and (end := string_end(text, found.end())):
            items.append(text[found.end() : end.start()])
            position = end.end()
        else:
            raise BadInput(f"the panic is cut off or damaged at {brief(text[position : position + 60])}")
    return Panic(tuple(with_strings(items))), position


def with_strings(items: Sequence[int | str]) -> Iterator[int | str]:
    """The items, with the text of each ByteArray in place of its felts."""
    position = 0
    while position < len(items):
        string = _byte_array(items, position + 1) if items[position] == BYTE_ARRAY_MAGIC else None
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
