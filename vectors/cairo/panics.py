"""Panic data and printed strings, which Cairo holds as felts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vectors.cairo.literals import number
from vectors.support.errors import BadInput
from vectors.support.text import brief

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
        if (end := text.find("')", end, limit) + 2) == 1:
            raise BadInput(f"the output is cut off or damaged at {brief(text[position:limit])}")
    return end


def read_panic(text: str, position: int, *, full_stop: bool = True) -> tuple[Panic, int]:
    """One item, or several in brackets or parentheses, and where they end.

    A quoted string is not escaped. One that stands alone ends at a quote that is last on its line, but for the
    `full_stop` that most runners add.
    """
    closing = {"[": "]", "(": ")"}.get(text[position : position + 1])
    string_end = _listed_string_end if closing else _sentence_end if full_stop else _line_end
    items: list[int | str] = []
    position += closing is not None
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
