"""Rows of numbers as people save them: split by commas, semicolons, tabs or spaces, below any titles."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from vectors.errors import BadInput, brief
from vectors.models.graph import Array

_NUMBER = r"[-+\u2212]?(?:\d++[.,]?\d*+|[.,]\d++)(?:e[-+]?\d++)?"
_NO_NUMBER = r"[-+]?(?:nan|inf)|#?n/a|#[a-z/0]++[!?]"  # what programs write in a number's place
_is_datum = re.compile(f"{_NUMBER}|{_NO_NUMBER}", re.IGNORECASE).fullmatch
_is_comment = re.compile(r"#[\s#]").match
_is_blank = re.compile(r'[\s,;"]*+').fullmatch
_EDGES = ' \t\n"'


def _separator(line: str) -> str | None:
    """`None` stands for spaces."""
    return next((separator for separator in ";\t," if separator in line.strip()), None)


def _cells(line: str) -> list[str]:
    return [cell.strip(_EDGES) for cell in line.split(_separator(line))]


def is_title(line: str) -> bool:
    """Whether a line above the data is no part of it. A row with a bad cell is not a title: it must not vanish."""
    cells = _cells(line)
    numeric = sum(bool(_is_datum(cell)) for cell in cells)
    is_sentence = _separator(line) is None and 2 * numeric < len(cells)
    return numeric == 0 or is_sentence or bool(_is_comment(line))


def read_rows(numbered: Iterator[tuple[int, str]], name: str) -> Iterator[tuple[str, Array]]:
    rows = ((number, line) for number, line in numbered if not (_is_blank(line) or _is_comment(line)))
    head = list(islice(rows, 2))
    (first_number, first), (_, second) = head[0], head[-1]
    cells = _cells(first)
    if len(cells) > 2 and cells == list(map(str, range(len(cells)))) and "." in second:
        problem = "this row may be data or the columns' numbers; remove it, or write its first cell as 0.0"
        raise BadInput(problem, place=f"{name}:{first_number}")
    for number, line in chain(head, rows):
        place = f"{name}:{number}"
        yield place, _row(line, place)


def _row(line: str, place: str) -> Array:
    separator = _separator(line)
    text = line.strip().rstrip(separator)
    if separator == ";" and "." not in text:  # a spreadsheet writes semicolons where its decimal mark is a comma
        text = text.replace(",", ".")
    try:
        return np.loadtxt([text], delimiter=separator, comments=None, quotechar='"', ndmin=1)
    except ValueError as error:
        found = re.search(r"string (.*) to float64 at row \d+, (column \d+)", str(error))
        cell, column = found.groups() if found else (brief(line), "")
        raise BadInput(f"expected a number such as -1.5, got {cell:.60}", column, place) from None
