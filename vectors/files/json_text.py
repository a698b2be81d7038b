"""A source's lines and JSON values, which are taken one at a time, each with its place.

Text with a value to a line, as our own files and JSON Lines have, is streamed. Any other layout is read whole.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

import msgspec

from vectors.files.sources import Source, read_blocks, source_name
from vectors.support.errors import BadInput
from vectors.support.text import brief

Line: TypeAlias = tuple[int, str]
"""A line's number and its text."""

MAX_CHARACTERS = 1 << 31
"""The most text that is held at once. The largest case that `generate` writes has 40 million elements of 39 digits."""
MAX_ITEMS = 100_000_000
"""The most items in text that is held at once. A list or an object counts as eight, as it takes more memory."""
MAX_STRETCH = 1 << 24
"""The most characters in all the lines above the data, and in JSON beyond what its items account for."""
MAX_TITLES = 100_000

GLANCE = 1 << 16
"""This much of a line tells what kind of data starts there."""

_CHARACTERS_PER_ITEM = 128
_LINES_AT_ONCE = 256  # Counting the items of short lines one by one would be slow.
_space = re.compile(r"(?:[\s\ufeff]++|```\w*+\s*?$)*+", re.MULTILINE).match  # A Markdown fence counts as space.
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode


class JsonText:
    """A position in a source. Bytes that are not Unicode are let through, since a title may be in a code page."""

    def __init__(self, source: Source, most_items: int = MAX_ITEMS, limit: int = MAX_CHARACTERS) -> None:
        self.name, self.most_items, self.limit, self.stretch = source_name(source), most_items, limit, MAX_STRETCH
        self.held = ""
        """The line that is being read or, once a value has gone on below its line, all the rest of the source."""
        self.line_number, self._position = 0, 0
        self._pieces = chain.from_iterable(map(io.StringIO, read_blocks(source, "surrogateescape")))
        """The lines. One that crosses the end of a block comes in several pieces."""

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line_number}"

    def next_line(self, *, skips_empty: bool = False) -> str:
        """Move to the next line, and return it with its end. It is empty at the end of the source."""
        self.line_number += 1
        while (line := next(self._pieces, "")) == "\n" and skips_empty:
            self.line_number += 1
        self.held, self._position = line.lstrip("\ufeff"), 0  # Files that were joined keep their byte-order marks.
        if not self.held.endswith("\n"):
            self._read_on(is_one_line=True)
        return self.held

    def take_titles(self, starts_data: Callable[[str], object]) -> list[Line]:
        """Move to the first line of data, and return those above it. A damaged value is data, so that it is refused."""
        titles, room = [], MAX_STRETCH
        while line := self.next_line(skips_empty=True):
            if (indent := self._end_of_space()) < len(line):
                if starts_data(start := line[: indent + GLANCE]) or _is_damaged_json(start):
                    break
                titles.append((self.line_number, line))
            room -= len(line)
            if len(titles) > MAX_TITLES or room < 0:
                limits = f"{MAX_TITLES:,} lines or {MAX_STRETCH:,} characters"
                raise BadInput(f"the text above the data is past the limit of {limits}", place=self.place)
        return titles

    def take_lines(self) -> Iterator[Line]:
        """This line, and each one after it."""
        while self.held:
            yield self.line_number, self.held
            self.next_line()

    def peek(self) -> str:
        """Move to the next character that is not space, and return it. It is empty at the end."""
        while (end := self._end_of_space()) == len(self.held):
            if not self.next_line(skips_empty=True):
                return ""
        self._move_to(end)
        return self.held[end]

    def starts_with(self, pattern: re.Pattern[str]) -> bool:
        """Whether the next object matches a pattern that covers no more than its first few fields."""
        if not pattern.match(self.held, self._position) and self.held.find("}", self._position) < 0:
            self._read_on()
        return bool(pattern.match(self.held, self._position))

    def take_value(self) -> tuple[str, Any]:
        """The next value, and its place."""
        self.peek()
        try:
            value, end = _decode_at(self.held, self._position)
            if not self.held.isascii() or self.held.find("\\u", self._position, end) > 0:
                _encode(value)  # This raises for text that is not Unicode.
        except json.JSONDecodeError as error:
            if error.pos == len(self.held) and self._read_on():
                return self.take_value()
            raise self._broken(error.msg.removesuffix(" at").lower(), error.pos) from None
        except BadInput as error:
            raise error.at(self.place) from None
        except RecursionError:
            raise BadInput("this JSON is nested too deeply", place=self.place) from None
        except UnicodeEncodeError:
            raise BadInput("this is damaged or in a code page; save it as UTF-8", place=self.place) from None
        except ValueError:
            raise BadInput("this JSON has too long a number", place=self.place) from None
        place = self.place
        self._move_to(end)
        return place, value

    def take_run(self, comma: str = "", wanted: Callable[[str], object] = bool) -> Iterator[tuple[str, Any]]:
        """The fast path: from the end of a line, take each `wanted` line that holds one value and then `comma`."""
        if self._end_of_space() < len(self.held):
            return
        ending = f"{comma}\n"
        while (line := self.next_line()).endswith(ending) and wanted(line):
            if (value := _parsed_quickly(line.removesuffix(ending))) is None:
                return
            yield f"{self.name}:{self.line_number}", value

    def take_only_value(self) -> Any:
        """The value of a source that holds one."""
        _, value = self.take_value()
        if self.peek():
            raise BadInput("expected one JSON value, and more follows it", place=self.place)
        return value

    def take_items(self) -> Iterator[tuple[str, Any]]:
        """The items of the next list, lazily."""
        self._take("[")
        yield from self.take_run(",")
        while self.peek() != "]":
            yield self.take_value()
            self._take_comma("]")
            yield from self.take_run(",")
        self._take("]")

    def take_names(self) -> Iterator[Any]:
        """The names in the next object. The caller takes each one's value."""
        self._take("{")
        while self.peek() != "}":
            name = self.take_value()[1]
            self._take(":")
            yield name
            self._take_comma("}")
        self._take("}")

    def _take_comma(self, closing: str) -> None:
        """The last member of a list or object may have one too, as when the line below was deleted."""
        if self.peek() != closing:
            self._take(",")

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._broken(f"expecting {mark!r}", self._position)
        self._position += 1

    def _end_of_space(self) -> int:
        found = _space(self.held, self._position)
        return found.end() if found else self._position

    def _move_to(self, position: int) -> None:
        self.line_number += self.held.count("\n", self._position, position)
        self._position = position

    def _read_on(self, *, is_one_line: bool = False) -> bool:
        """Add the rest of the line, or of the source, to what is held. Returns whether there was any."""
        pieces, items, size = [self.held], 0, len(self.held)
        while piece := "".join(islice(self._pieces, 1 if is_one_line else _LINES_AT_ONCE)):
            pieces.append(piece)
            size += len(piece)
            items += piece.count(",") + 8 * (piece.count("[") + piece.count("{"))
            if items > self.most_items:
                problem = f"this is past the limit of {self.most_items:,} items"
                raise BadInput(f"{problem}; if it holds many cases or inputs, put each on a line", place=self.place)
            most = min(self.limit, self.stretch + _CHARACTERS_PER_ITEM * items)
            if size > most:
                raise BadInput(f"this is past the limit of {most:,} characters", place=self.place)
            if is_one_line and piece.endswith("\n"):
                break
        self.held = "".join(pieces)
        return len(pieces) > 1

    def _broken(self, problem: str, position: int) -> BadInput:
        """The error for a fault at a position. It names the last field that began before it."""
        before = self.held[self._position : position + 1].rstrip()
        # In JSON Lines, a value that was cut off runs on into the next one, but the fault is on its own line.
        if (first := before.partition("\n"))[2].lstrip("\n").startswith("{"):
            before = first[0]
        near = re.findall(r'"(\w{1,60})"\s*:', before[-100_000:])
        self._move_to(self._position + len(before))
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
