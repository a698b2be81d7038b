"""Reading numbers, lists and structs out of text: Cairo's `{:?}`, cairo1-run's brackets, Python's `repr` and JSON."""

import re
from typing import Any, NamedTuple, TypeAlias

from vectors.support.errors import BadInput

Items: TypeAlias = list[Any]
"""Integers, bools, `None`, printed matrices, and lists of these."""

NUMBER = r"-?(?:0[xX][0-9a-fA-F]{1,100}+|[0-9]{1,100}+)(?!\w)"
WORD = r"(?i:true|false)\b"
ROW = rf"(?:{NUMBER}|{WORD})(?:[ \t,]++(?:{NUMBER}|{WORD}))*+"
"""Numbers and bools on one line."""
MATRIX = rf"\{{(?:[ ]*+[0-9]{{1,10}}+:(?:[ ]null|(?:[ ](?:{NUMBER}(?!:)|{WORD}))++))*+\}}(?:[ ][0-9]{{1,10}}+\b){{3}}"
"""A `MutMatrix`, in the form that `matrices` explains."""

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


class PrintedMatrix(NamedTuple):
    text: str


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
    if opening["open"] == "(" and items and isinstance(items[0], str):  # a pair of an OrderedDict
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
                items.append(PrintedMatrix(found["matrix"]))
            case "open":
                inner, position = _group(text, found, depth + 1)
                items += inner
            case "close" | "end":
                if found["close"] != closing:
                    break
                return items, position
    raise NoLiteral


def _in_order(items: list[Any]) -> Items:
    """The values of a struct's named fields, in Cairo's order: `pprint` and `jq -S` sort them by name."""
    if str not in map(type, items):
        return items
    names = items[::2]
    for order in _FIELDS:
        if len(items) == 4 and names in (order, order[::-1]) and str not in map(type, items[1::2]):
            return [items[2 * names.index(name) + 1] for name in order]
    raise NoLiteral
