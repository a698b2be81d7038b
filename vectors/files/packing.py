"""Packing long `data` lists while their text is read, so that neither the text nor a string for each is ever held.

Blocks of text that lie wholly within such a list are parsed at once, and one string, a ticket, takes the place of their
items. The JSON parser sees only the short text that is left. Then the tickets are exchanged for their arrays.
"""

import os
import re
from collections.abc import Iterator
from itertools import count, groupby
from typing import Any

import msgspec
import numpy as np

from fixedpoint.formats import Stored, stored_alike
from vectors.cases.decimals import parse_items
from vectors.cases.packed import PackedList, tensors_in
from vectors.errors import BadInput

_CHARACTERS_AT_ONCE = 1 << 18
_ends_in_data = re.compile(r'"data"\s*+:\s*+\Z').search


class Packer:
    """For one source. `elements` is the length of the longest list that is read."""

    def __init__(self, elements: int) -> None:
        self.waiting: dict[str, Stored] = {}
        """By ticket, the codes that no value has claimed yet."""
        self._elements = elements
        self._waiting_count = self._list_length = 0
        self._tickets = map(f"ticket {os.urandom(16).hex()} {{}}".format, count())  # no file can guess one

    def shorten(self, blocks: Iterator[str]) -> Iterator[str]:
        """The same text, with tickets for items. Line numbers stay the same."""
        in_data, items = False, ""
        for block in blocks:
            bracket = max(block.rfind("["), block.rfind("]"))
            if in_data and bracket < 0:
                if len(items := items + block) >= _CHARACTERS_AT_ONCE:
                    text, items = self._with_ticket(items)
                    yield text
                continue
            yield "".join((*self._with_ticket(items), block))
            in_data = bracket >= 0 and block[bracket] == "[" and bool(_ends_in_data(block[:bracket][-100:]))
            items, self._list_length = "", 0
        yield items

    def _with_ticket(self, text: str) -> tuple[str, str]:
        """Text in which a ticket replaces all between the first comma and the last, and the text from there on."""
        first, last = text.find(","), text.rfind(",")
        # When too much is waiting, the text is left to meet the limits of the JSON parser.
        if self._waiting_count > 5 * self._elements or (codes := parse_items(text[first:last])) is None:
            return text, ""
        self._waiting_count += len(codes)
        self._list_length += len(codes)
        if self._list_length > self._elements:
            raise BadInput(f"this JSON is past the limit of {self._elements:,} items in a list")
        self.waiting[ticket := next(self._tickets)] = codes
        line_ends = "\n" * text.count("\n", first, last) if "\n" in text else ""
        return f'{text[:first]},"{ticket}"{line_ends}', text[last:]

    def restore(self, value: Any) -> None:
        """Exchange the tickets in a parsed value."""
        for tensor in tensors_in(value):
            if type(items := tensor["data"]) is list and any(map(self._is_ticket, items)):
                tensor["data"] = self._joined(items)

    def _is_ticket(self, item: Any) -> bool:
        return type(item) is str and item in self.waiting

    def _joined(self, items: list[Any]) -> PackedList | list[Any]:
        pieces: list[Any] = []
        for are_tickets, group in groupby(items, self._is_ticket):
            if are_tickets:
                pieces += (claimed := [*map(self.waiting.pop, group)])
                self._waiting_count -= sum(map(len, claimed))
            else:
                codes = parse_items(f",{msgspec.json.encode(loose := list(group)).decode()[1:-1]}")
                pieces.append(loose if codes is None else codes)
        if any(type(piece) is list for piece in pieces):
            return [
                item for piece in pieces for item in (piece if type(piece) is list else PackedList(piece).strings())
            ]
        return PackedList(np.concatenate(stored_alike(pieces)))
