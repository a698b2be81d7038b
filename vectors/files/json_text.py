"""JSON text, from which values are taken one at a time, each with its line.

Text with a value to a line, as our own files and JSON Lines have, is streamed. Any other layout is read whole.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from vectors.files.sources import Source, Text
from vectors.support.errors import BadInput
from vectors.support.text import brief

MAX_CHARACTERS = 1 << 31
"""The most text that is held at once. The largest case that `generate` writes has 40 million elements of 39 digits."""
MAX_ITEMS = 100_000_000
"""The most items in text that is held at once. A list or an object counts as eight, as it takes more memory."""
MAX_STRETCH = 1 << 24
"""The most characters in all the lines above the data, and in JSON beyond what its items account for."""
MAX_TITLES = 100_000

_CHARACTERS_PER_ITEM = 128
_GLANCE = 1 << 16  # This much of a line tells whether the data starts there.
_space = re.compile(r"[\s\ufeff]++").match  # Files that were joined keep their byte-order marks.
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


class JsonText(Text):
    """A source of JSON. Bytes that are not Unicode are let through, since a title or header may be in a code page."""

    def __init__(self, source: Source, most_items: int = MAX_ITEMS, limit: int = MAX_CHARACTERS) -> None:
        super().__init__(source, "surrogateescape", limit)
        self.most_items = most_items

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
        while not (parsed := self._parsed()):
            self._read_more()
        place, (value, end) = self.place, parsed
        self.move_to(end)
        return place, value

    def take_run(self, comma: str = "", but_for: str = "") -> Iterator[tuple[str, Any]]:
        """The next value, then those that follow it on a line each and start with the same character.

        This is the fast path for files of many values. `comma` ends each line. It stops at a line that has `but_for`.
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
        """The items of the next list, lazily."""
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
        """The next value and where it ends, or `None` if it may go on in text that is not yet read."""
        try:
            value, end = _decode_at(self.held, self.position)
            if not self.held.isascii() or self.held.find("\\u", self.position, end) > 0:
                _encode(value)  # This raises for text that is not Unicode.
        except json.JSONDecodeError as error:
            if self._may_go_on(error.pos):
                return None
            raise self._broken(error.msg.removesuffix(" at").lower(), error.pos) from None
        except BadInput as error:
            raise error.at(self.place) from None
        except RecursionError:
            raise BadInput("this JSON is nested too deeply", place=self.place) from None
        except UnicodeEncodeError:
            raise BadInput("this is damaged or in a code page; save it as UTF-8", place=self.place) from None
        except ValueError:
            raise BadInput("this JSON has too long a number", place=self.place) from None
        return None if type(value) in (int, float) and self._may_go_on(end) else (value, end)

    def _may_go_on(self, position: int) -> bool:
        """Whether the line that holds a position may not be read to its end."""
        return not self.ended and self.held.find("\n", position) < 0

    def _read_more(self) -> None:
        """Read the rest of the value's line or, if it goes on below that, all the rest of the source."""
        is_on_one_line = self.held.find("\n", self.position) < 0
        items = characters = 0

        def is_enough(block: str) -> bool:
            nonlocal items, characters
            items += block.count(",") + 8 * (block.count("[") + block.count("{"))
            characters += len(block)
            if items > self.most_items:
                problem = f"this JSON is past the limit of {self.most_items:,} items"
                raise BadInput(f"{problem}; if it holds many cases or inputs, put each on a line", place=self.place)
            if characters > MAX_STRETCH + _CHARACTERS_PER_ITEM * items:
                raise BadInput("this JSON is past the limit of text for so few items", place=self.place)
            return is_on_one_line and "\n" in block

        self.read_on(is_enough)

    def _broken(self, problem: str, position: int) -> BadInput:
        """The error for a fault at a position. It names the last field that began before it."""
        before = self.held[self.position : position + 1].rstrip()
        # In JSON Lines, a value that was cut off runs on into the next one, but the fault is on its own line.
        if (first := before.partition("\n"))[2].lstrip("\n").startswith("{"):
            before = first[0]
        near = re.findall(r'"(\w{1,60})"\s*:', before[-100_000:])
        self.move_to(self.position + len(before))
        return BadInput(f"the JSON is cut off or broken: {problem}", f"after {near[-1]}" if near else "", self.place)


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


def _object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(fields)) < len(fields):
        ((name, _),) = Counter(name for name, _ in fields).most_common(1)
        raise BadInput(f"the field {brief(name)} stands twice in one object")
    return found


_decode_at = json.JSONDecoder(object_pairs_hook=_object).raw_decode
