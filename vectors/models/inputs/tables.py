"""Rows of numbers as people save them: split by commas, semicolons, tabs or spaces, below any titles and a header."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, dropwhile, islice
from typing import TypeAlias

import numpy as np

from vectors.files.json_text import JsonText
from vectors.models.onnx.graph import Array
from vectors.support.errors import BadInput
from vectors.support.text import brief

Line: TypeAlias = tuple[str, str]
"""A line's place and its text."""

MAX_EMPTY_ROWS = 1 << 20
"""The most lines that may follow one another without a row. A spreadsheet has this many rows."""

# A number in any notation, or what programs write in place of one.
_DATUM = (
    r"[-+\u2212(]?(?:[\d.][\d.'_]*+(?:e[-+]?\d++)?[-%)]?|nan|inf(?:inity)?)"
    r"|<?n/?a>?|null|none|true|false|#[a-z/0]++[!?]|#n/a"
)
starts_row = re.compile(rf'"?(?:{_DATUM})(?:["\t]|\s*+(?:[,;]|$)|\s++(?:{_DATUM})(?!\S))', re.IGNORECASE).match
_is_datum = re.compile(rf"\s*+(?:{_DATUM})(?:,[\d.]++)*+\s*+", re.IGNORECASE).fullmatch
_is_name = re.compile(r"\W*+[^\W\d]|(?=.*[\udc80-\udcff])\D*+$").match  # Letters not in UTF-8 arrive as surrogates.
_is_comment = re.compile(r"#[\s#]").match
_is_empty_row = re.compile(r'[\s"]*+[,;][\s,;"]*+').fullmatch
_has_thousands = re.compile(r"\s*+[-+]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?\s*+").fullmatch
_EXCHANGED_MARKS = str.maketrans(",.", ".,")


class Table:
    """The rows of one file. `width` is how many numbers the model takes in each, if it says."""

    def __init__(self, width: int | None, header: bool | None, decimal: str | None, on_skip: Callable[[str], object]):
        self.width, self.header, self.decimal, self.on_skip = width, header, decimal, on_skip
        self._mark = decimal  # Unless it is given, the first row with a fraction shows it.
        self.is_found = False
        """Whether the file turned out to hold a table."""

    def rows(self, above: list[Line], text: JsonText) -> Iterator[tuple[str, Array]]:
        """Each row with its place. `text` is at the first line that starts as a row does."""
        self.is_found = True
        text.limit = min(text.limit, (1 << 22) + 64 * (self.width or 1 << 20))
        separator, cells = self._split(text.line())
        self.width = self.width or len(cells)
        # Once a line may be a row, none after it is a title.
        above = list(dropwhile(lambda line: self.is_title(line[1], separator or " "), above))
        lines = self._without_empty_rows(chain(above, text.take_lines()))
        head = list(islice(lines, 2))
        if head and self._is_header(head):
            del head[0]
        for number, (place, line) in enumerate(chain(head, lines)):
            try:
                yield place, self._numbers(line)
            except BadInput as error:
                raise BadInput(error.problem + ("" if number else how_to_skip(place)), error.field, place) from None

    def is_title(self, line: str, rows_separator: str | None = None) -> bool:
        """Whether a line above the data is a title, and not a damaged row. JSON data has no `rows_separator`."""
        separator, cells = self._split(line)
        data = sum(bool(_is_datum(cell.strip('[]()" '))) for cell in cells)
        if self.width not in (None, len(cells)):
            may_be_row = False
        elif separator or rows_separator == " ":
            may_be_row = bool(data or rows_separator)
        else:  # A title such as "Export 2024" may hold a number, but does not start with one.
            may_be_row = bool(_is_datum(cells[0]))
        return bool(_is_comment(line)) or not (may_be_row or 2 * data > len(cells))

    def _split(self, line: str) -> tuple[str | None, list[str]]:
        """The separator, or `None` for spaces; and the cells, without the empty ones that spreadsheets add."""
        line = line.strip().replace("\u2212", "-")
        bare = re.sub(r'"[^"]*+"', "", line) if '"' in line else line
        separators = ";\t" if self.decimal == "," and self.width == 1 else ";\t,"
        separator = next((separator for separator in separators if separator in bare), None)
        line = line.rstrip(separator)
        try:
            quoted = csv.reader([line], delimiter=separator or " ", skipinitialspace=True) if '"' in line else None
            return separator, next(quoted) if quoted else line.split(separator)
        except csv.Error:  # A cell is too long for the csv module.
            return separator, [line]

    def _without_empty_rows(self, lines: Iterator[Line]) -> Iterator[Line]:
        passed = 0
        for place, line in lines:
            if _is_empty_row(line):
                self.on_skip(place)
            elif not _is_comment(line):
                passed = 0
                yield place, line
            if (passed := passed + 1) > MAX_EMPTY_ROWS:
                raise BadInput(f"this is past the limit of {MAX_EMPTY_ROWS:,} lines without a row", place=place)

    def _is_header(self, head: list[Line]) -> bool:
        """Distinct names are a header. Anything else is one only if the user says so."""
        if self.header is False:
            return False
        place, cells = head[0][0], [cell.strip() for cell in self._split(head[0][1])[1]]
        if len({cell for cell in cells if _is_name(cell) and not _is_datum(cell)}) == len(cells) == self.width:
            return True
        is_numbered = cells == list(map(str, range(len(cells))))
        if self.header is None and is_numbered and len(head) > 1:
            raise BadInput("this row may be data or the columns' numbers; give --no-header or --header", place=place)
        if self.header and not is_numbered:
            self.on_skip(place)
        return bool(self.header)

    def _numbers(self, line: str) -> Array:
        separator, written = self._split(line)
        if self._mark is None:
            self._mark = _decimal_mark(separator, written)
        cells = [cell.translate(_EXCHANGED_MARKS) for cell in written] if self._mark == "," else written
        if self.decimal:
            cells = [cell.replace(",", "") if _has_thousands(cell) else cell for cell in cells]
        numbers: list[float] = []
        try:
            numbers.extend(map(float, cells))
        except ValueError:
            column = len(numbers)
            hint = "; with --decimal, the other mark may part thousands" if _has_thousands(cells[column]) else ""
            problem = f"expected a number such as -1{self._mark or '.'}5, got {brief(written[column].strip())}{hint}"
            raise BadInput(problem, f"column {column + 1}") from None
        return np.array(numbers)


def how_to_skip(place: str) -> str:
    return f"; if this line is no input, give --skip-lines {place.rpartition(':')[2]}"


def _decimal_mark(separator: str | None, cells: list[str]) -> str | None:
    """A spreadsheet writes semicolons between cells where its decimal mark is a comma."""
    if any("." in cell for cell in cells):
        return "."
    with_commas = [cell for cell in cells if "," in cell]
    if with_commas and separator != ";" and all(map(_has_thousands, with_commas)):
        raise BadInput(f"the comma in {brief(with_commas[0])} may be decimal or not; give --decimal , or --decimal .")
    return "," if with_commas else None
