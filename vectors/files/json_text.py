"""Reading JSON values from text in any layout, one at a time, each with its line."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from vectors.errors import BadInput, brief
from vectors.files.sources import MAX_CHARACTERS, Source, Text

MAX_PARTS = 1 << 23
"""The most lists, objects and fields in one value."""
MAX_STRETCH = 1 << 24
"""The most characters between two commas of a value, and in all the lines above the data."""
MAX_TITLES = 100_000

_GLANCE = 1 << 16  # characters of a line that tell whether the data starts there
_LONGEST_WORD = len("-Infinity")
_space = re.compile(r"[\s\ufeff]++").match  # files that were joined keep their byte-order marks
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


class JsonText(Text):
    """`elements` is the length of the longest list that is read. Titles and headers may be in a code page."""

    def __init__(self, source: Source, elements: int, limit: int = MAX_CHARACTERS) -> None:
        super().__init__(source, "surrogateescape", limit)
        self.elements = elements

    def peek(self) -> str:
        """Move to the next character that is neither space nor a Markdown fence. It is empty at the end."""
        while not "!" <= (first := self.held[self.position : self.position + 1]) <= "~" or first == "`":
            if first == "`" and re.fullmatch(r"```\w*+\s*+", self.line(100)):
                self.take_line()
            elif space := _space(self.held, self.position):
                self.move_to(space.end())
            elif first or not self.read_on():
                break
        return first

    def take_titles(self, starts_data: Callable[[str], object]) -> Iterator[tuple[str, str]]:
        """Each line above the data, with its place. A damaged value is data, so that reading it fails."""
        room = MAX_STRETCH
        for _ in range(MAX_TITLES):
            if not self.peek() or starts_data(start := self.line(_GLANCE)) or _is_damaged_json(start):
                return
            if (room := room - len(self.line(room))) <= 0:
                break
            yield self.place, self.take_line()
        limits = f"{MAX_TITLES:,} lines or {MAX_STRETCH:,} characters"
        raise BadInput(f"the text above the data is past the limit of {limits}", place=self.place)

    def take_lines(self) -> Iterator[tuple[str, str]]:
        """Each line that is not blank, with its place."""
        while self.peek():
            yield self.place, self.take_line()

    def starts_with(self, pattern: re.Pattern[str]) -> bool:
        """Whether the next object matches a pattern that covers no more than its first few fields."""
        while len(self.held) - self.position < 1000 and "}" not in self.held[self.position :] and self.read_on():
            pass
        return bool(pattern.match(self.held, self.position))

    def take_value(self) -> tuple[str, Any]:
        """The next value, and its place."""
        self.peek()
        try:
            value, end = self._parsed() or self._read_to_its_end()
        except RecursionError:
            raise BadInput("this JSON is nested too deeply", place=self.place) from None
        place = self.place
        self.move_to(end)
        return place, value

    def take_run(self, comma: str = "", but_for: str = "") -> Iterator[tuple[str, Any]]:
        """The next value, then those that follow it on a line each and start with the same character.

        This is the fast path for files of many values. `comma` ends each line. A line that holds `but_for` is left.
        """
        start, gap = f"{comma}\n{self.peek()}", len(comma) + 1
        yield self.take_value()
        held, position, number, name = self.held, self.position, self.line_number, self.name
        while held.startswith(start, position) and (end := held.find("\n", position + gap)) > 0:
            line = held[position + gap : end].removesuffix(comma)
            if (but_for and but_for in line) or (value := _parsed_quickly(line)) is None:
                break
            position += gap + len(line)
            number += 1
            yield f"{name}:{number}", value
        self.position, self.line_number = position, number

    def take_only_value(self) -> Any:
        """The value of a source that holds one."""
        _, value = self.take_value()
        if self.peek():
            raise BadInput("expected one JSON value, and more follows it", place=self.place)
        return value

    def take_items(self) -> Iterator[tuple[str, Any]]:
        """The items of the next list, which is never held whole."""
        for _ in self._between("[", "]"):
            yield from self.take_run(",")

    def take_names(self) -> Iterator[Any]:
        """The names in the next object. The caller takes each one's value."""
        for _ in self._between("{", "}"):
            name = self.take_value()[1]
            self._take(":")
            yield name

    def _between(self, opening: str, closing: str) -> Iterator[None]:
        """Pause at each member of a list or object. The last may have a comma, as when the line below was deleted."""
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._broken(f"expecting {mark!r}", self.position)
        self.position += 1

    def _parsed(self) -> tuple[Any, int] | None:
        """`None` if the value may go on in text that is not yet read."""
        try:
            value, end = _decode_at(self.held, self.position)
            if not self.held.isascii() or self.held.find("\\u", self.position, end) > 0:
                _encode(value)  # raises for text that is not Unicode
        except json.JSONDecodeError as error:
            if self._may_go_on(len(self.held) if error.msg.startswith("Unterminated") else error.pos):
                return None
            raise self._broken(error.msg.removesuffix(" at").lower(), error.pos) from None
        except BadInput as error:
            raise error.at(self.place) from None
        except UnicodeEncodeError:
            raise BadInput("this is damaged or in a code page; save it as UTF-8", place=self.place) from None
        except ValueError:
            raise BadInput("this JSON has too long a number", place=self.place) from None
        return None if type(value) in (int, float) and self._may_go_on(end) else (value, end)

    def _may_go_on(self, position: int) -> bool:
        """Whether the word at a position may have been cut by the end of the block."""
        return not self.ended and len(self.held) - position <= _LONGEST_WORD and "\n" not in self.held[position:]

    def _read_to_its_end(self) -> tuple[Any, int]:
        """Read the rest of the line, and then four times as much each time. Too large a value is never built."""
        size = _Size(self.elements)
        size.add(self.held[self.position :])
        while not size.excess:
            size.wanted = 4 * size.characters if self.held.find("\n", self.position) >= 0 else 0
            self.read_on(size.add)
            if not (size.wanted or size.excess) and (value := _parsed_quickly(line := self.line().rstrip(", \n"))):
                return value, len(line)
            if (self.ended or not _is_cut_off(self.held)) and (found := self._parsed()):
                return found
        raise BadInput(f"this JSON is past the limit of {size.excess}", place=self.place)

    def _broken(self, problem: str, position: int) -> BadInput:
        """The error for a fault at a position. It names the last field that began before it."""
        before = self.held[self.position : position + 1].rstrip()
        # In JSON Lines, a value that was cut off runs on into the next one, but the fault is on its own line.
        if (first := before.partition("\n"))[2].lstrip("\n").startswith("{"):
            before = first[0]
        near = re.findall(r'"(\w{1,60})"\s*:', before[-100_000:])
        self.move_to(self.position + len(before))
        return BadInput(f"the JSON is cut off or broken: {problem}", f"after {near[-1]}" if near else "", self.place)


class _Size:
    """Counts that bound the memory which some JSON would take."""

    def __init__(self, elements: int) -> None:
        self.elements, self.wanted = elements, 0
        self.characters = self.parts = self.commas = 0
        self.in_list = self.in_item = 0  # the commas since the last `]`, and the characters since the last comma

    def add(self, block: str) -> bool:
        """Count a block, and tell whether to stop reading and try the text so far."""
        commas = block.count(",")
        self.characters += len(block)
        self.parts += sum(map(block.count, "[{:"))
        self.commas += commas
        self.in_list = block.count(",", block.rfind("]")) if "]" in block else self.in_list + commas
        self.in_item = len(block) - block.rfind(",") if commas else self.in_item + len(block)
        return bool(self.excess) or (self.characters >= self.wanted and "\n" in block)

    @property
    def excess(self) -> str:
        counts = (
            (self.parts, MAX_PARTS, "lists, objects and fields in a value"),
            (self.in_list, self.elements, "items in a list"),
            (self.commas, 5 * self.elements, "items in a value"),
            (self.in_item, MAX_STRETCH, "characters in an item"),
        )
        return next((f"{most:,} {what}" for count, most, what in counts if count > most), "")


def _is_damaged_json(line: str) -> bool:
    """A value that lost its start closes more than it opens, and a crash leaves zeros in place of text."""
    return "\0" in line or line.count("}") + line.count("]") > line.count("{") + line.count("[")


def _parsed_quickly(line: str) -> Any:
    """The value on a line, by msgspec. It is `None` in any doubt, and then `json` parses it and names the fault."""
    try:
        value = _decode(line)
        if ":" not in line or (again := _encode(value)) == line.encode():
            return value
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    # If two fields have one name, msgspec drops one, so encoding again gives fewer colons, unless one was escaped.
    return value if line.count(":") == again.count(b":") and "\\u003" not in line else None


def _is_cut_off(text: str) -> bool:
    """Whether the text is the valid start of a value. This scans it without building anything."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, ValueError) as error:
        return "truncated" in str(error)
    return False


def _object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(fields)) < len(fields):
        ((name, _),) = Counter(name for name, _ in fields).most_common(1)
        raise BadInput(f"the field {brief(name)} stands twice in one object")
    return found


_decode_at = json.JSONDecoder(object_pairs_hook=_object).raw_decode
