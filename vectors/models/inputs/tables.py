"""Tables as people save them: split by commas, semicolons, tabs or spaces, below any titles and a header."""

import csv
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, groupby, islice, starmap
from typing import Any

import msgspec
import numpy as np

from vectors.files.json_text import JsonText, Line
from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import number_of
from vectors.models.inputs.columns import Columns, Wanted, is_numbered
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

MAX_EMPTY_ROWS = 1 << 20
"""The most lines that may follow one another without a row. A spreadsheet has this many rows."""
_CELLS_AT_ONCE = 1 << 14

# A number in any notation, or what programs write in place of one.
_DATUM = (
    r"[-+\u2212(]?(?:[\d.][\d.'_]*+(?:e[-+]?\d++)?[-%)]?|nan|inf(?:inity)?)"
    r"|<?n/?a>?|null|none|true|false|#[a-z/0]++[!?]|#n/a"
)
_starts_row = re.compile(rf'"?(?:{_DATUM})(?:["\t]|\s*+(?:[,;]|$)|\s++(?:{_DATUM})(?!\S))', re.IGNORECASE).match
_is_datum = re.compile(rf"\s*+(?:{_DATUM})(?:,[\d.]++)*+\s*+", re.IGNORECASE).fullmatch
_is_name = re.compile(r"\W*+[^\W\d]|(?=.*[\udc80-\udcff])\D*+$").match  # Letters not in UTF-8 arrive as surrogates.
_is_comment = re.compile(r"\s*+#[\s#]").match
# A comment, a Markdown fence, an empty row or a blank line.
_is_no_row = re.compile(r'\s*+(?:#[\s#]|```\w*+\s*+$|$)|[\s"]*+[,;][\s,;"]*+$').match
_has_thousands = re.compile(r"\s*+[-+]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?\s*+").fullmatch
_EXCHANGED_MARKS = str.maketrans(",.", ".,")
_decode_rows = msgspec.json.Decoder(list[list[float]]).decode


class Table:
    """The rows of one file."""

    def __init__(self, wanted: Wanted, header: bool | None, decimal: str | None, on_skip: Callable[[str], object]):
        self.wanted, self.header, self.decimal, self.on_skip = wanted, header, decimal, on_skip
        self.width = wanted.width
        """How many cells a row has, as far as that is known."""
        self.longest_row = (1 << 22) + 64 * (self.width or 1 << 20)
        self.is_found = False
        """Whether the file turned out to hold a table."""
        self._mark = decimal  # Unless it is given, the first row with a fraction shows it.
        self._categories = {text for port in wanted.ports for text in port.categories or ()}
        self._separator: str | None = None
        self._file, self._first_row = "", 0

    def starts(self, line: str) -> bool:
        """Whether a line is sure to be the header or a row."""
        if _starts_row(line.lstrip()):
            return True
        separator, cells = self._split(line, self.width or 0)
        if separator and self.header is not False and self.wanted.is_named_by([cell.strip() for cell in cells]):
            return True
        data = [bool(_is_datum(cell) or cell.strip() in self._categories) for cell in cells if cell.strip()]
        may_have_words = self._categories or self.wanted.left_out
        return bool(separator) and len(cells) == self.width and any(data) and bool(may_have_words or all(data))

    def is_title(self, line: str, rows_separator: str | None = None) -> bool:
        """Whether a line above the data is a title, and not a damaged row. JSON data has no `rows_separator`."""
        separator, cells = self._split(line)
        data = sum(bool(_is_datum(cell.strip('[]()" '))) for cell in cells)
        if self.width not in (None, len(cells)):
            may_be_row = rows_separator == " " and self.wanted.is_named_by(cells) and len(cells) > 1
        elif separator or rows_separator == " ":
            may_be_row = bool(data or rows_separator)
        else:  # A title such as "Export 2024" may hold a number, but does not start with one.
            may_be_row = bool(_is_datum(cells[0]))
        return bool(_is_comment(line)) or not (may_be_row or 2 * data > len(cells))

    def blocks(self, above: list[Line], text: JsonText) -> Iterator[Block]:
        """The rows. `text` is at the first line that `starts` the table, and `above` has the lines before that."""
        self.is_found, self._file = True, text.name
        text.limit = min(text.limit, self.longest_row)
        if len(text.held) > text.limit:
            raise BadInput(f"this is past the limit of {text.limit:,} characters", place=text.place)
        self._separator, cells = self._split(text.held)
        self.width = self.width or len(cells)
        # Once a line may be a row, none after it is a title.
        kept = dropwhile(lambda line: self.is_title(line[1], self._separator or " "), above)
        rows = self._rows_among(chain(kept, text.take_lines()))
        head = list(islice(rows, 2))
        if not head:
            return
        top, names = head[0][0], self._take_header(head)
        if not head:  # The header stood alone.
            return
        # Skipping a row would skip its header too, and so take columns in order that are meant by name.
        self._first_row = 0 if names and len(self.wanted.ports) > 1 else head[0][0]
        self._separator, cells = self._split(head[0][1], self._least_cells)
        try:
            columns = Columns(self.wanted, names or [""] * len(cells))
        except BadInput as error:
            raise error.at(self._place(top if names else head[0][0])) from None
        rows = chain(head, rows)
        while lines := list(islice(rows, 1 + _CELLS_AT_ONCE // len(columns.names))):
            yield from self._read(lines, columns)

    @property
    def _least_cells(self) -> int:
        """Empty cells at the end of a row are missing values, unless the model takes rows of any length."""
        return (self.width or 0) if self.wanted.width or self.wanted.left_out else 0

    def _place(self, number: int) -> str:
        return f"{self._file}:{number}"

    def _split(self, line: str, least: int = 0) -> tuple[str | None, list[str]]:
        """The separator, or `None` for spaces; and the cells, without empty ones that a spreadsheet adds to `least`."""
        line = line.strip(" \n").replace("\u2212", "-")
        bare = re.sub(r'"[^"]*+"', "", line) if '"' in line else line
        separators = ";\t" if self.decimal == "," and self.width == 1 else ";\t,"
        separator = self._separator
        if not (separator and separator in bare):
            separator = next((separator for separator in separators if separator in bare.strip()), None)
        if not separator and "\t" in bare and len(bare.split()) < least:
            separator = "\t"  # The tabs are at the ends of the line, beside empty cells.
        if self.width == 1 and self._categories:
            separator = separator or ","  # A lone text may hold spaces.
        try:
            if '"' in line:  # The line's end stays in a cell whose quote is not closed.
                cells = next(csv.reader([line + "\n"], delimiter=separator or " ", skipinitialspace=True))
            else:
                cells = line.split(separator)
        except csv.Error:  # A cell is too long for the csv module.
            cells = [line]
        while len(cells) > max(least, 1) and not cells[-1].strip():
            cells.pop()
        return separator, cells

    def _rows_among(self, lines: Iterable[Line]) -> Iterator[Line]:
        passed = 0
        for number, line in lines:
            if not _is_no_row(line):
                passed = 0
                yield number, line
                continue
            # What looks like a comment may be a row whose first cell is text, so it is counted as an empty row is.
            is_empty_row = "#" not in line and any(mark in line for mark in (",", ";", self._separator or ","))
            if is_empty_row or 1 < len(self._split(line)[1]) == self.width:
                self.on_skip(self._place(number))
            passed += 1
            if passed > MAX_EMPTY_ROWS:
                problem = f"this is past the limit of {MAX_EMPTY_ROWS:,} lines without a row"
                raise BadInput(problem, place=self._place(number))

    def _take_header(self, head: list[Line]) -> list[str] | None:
        """Distinct names are a header, and so are those that were asked for. Any other is one if the user says so."""
        if self.header is False:
            return None
        place, names = self._place(head[0][0]), [cell.strip() for cell in self._split(head[0][1])[1]]
        words = {name for name in names if _is_name(name) and not _is_datum(name) and name not in self._categories}
        has_index = len(names) == self.width and not names[0] and bool(self.wanted.drop)
        are_numbers = len(names) >= self._least_cells and is_numbered(names[1:] if has_index else names)
        # pandas gives its index no name. Where cells may be text, such a line could also be a row.
        unnamed = 1 if has_index and not self._categories else 0
        are_words = len(words) + unnamed == len(names) == self.width
        if not (are_words or self.wanted.is_named_by(names)):
            if self.header is None and are_numbers and len(head) > 1:
                raise BadInput("this row may be data or the columns' numbers; give --no-header or --header", "", place)
            if not self.header:
                return None
            if not are_numbers:
                self.on_skip(place)
        del head[0]
        if are_numbers or (len(names) != self.width and not self.wanted.is_named_by(names)):
            return None
        self.width = len(names)
        return names

    def _read(self, lines: list[Line], columns: Columns) -> Iterator[Block]:
        """Lines that make no block together are read in parts, so that those before a bad one are not lost."""
        numbers = [number for number, _ in lines]

        def place(row: int) -> str:
            return self._place(numbers[row])

        try:
            yield self._of_numbers(lines, columns, place) or self._of_cells(lines, columns, place)
        except BadInput as error:
            if len(lines) == 1:
                hint = how_to_skip(numbers[0]) if numbers[0] == self._first_row else ""
                raise BadInput(error.problem + hint, error.field, place(0)) from None
            of_equal_width = [list(run) for _, run in groupby(lines, lambda line: len(self._split(line[1])[1]))]
            for part in of_equal_width if len(of_equal_width) > 1 else ([line] for line in lines):
                yield from self._read(part, columns)

    def _of_numbers(self, lines: list[Line], columns: Columns, place: Callable[[int], str]) -> Block | None:
        """The rows, if every cell is a number as JSON writes one. msgspec reads those faster than NumPy's `loadtxt`."""
        if any(port.categories is not None for port in self.wanted.ports) or self._mark == self._separator == ",":
            return None
        separator, width = self._separator or " ", len(columns.names)
        text = f"]{separator}[".join(line if self._separator else " ".join(line.split()) for _, line in lines)
        if separator != ",":  # The mark that is not the decimal one becomes `?`, which no number holds.
            text = text.translate(str.maketrans(f"{separator},.", ",.?" if self._mark == "," else ",?."))
        try:
            packed = b"".join(starmap(struct.Struct(f"{width}d").pack, _decode_rows(f"[[{text}]]")))
            rows = np.frombuffer(packed).reshape(len(lines), width)
        except (msgspec.DecodeError, struct.error, ValueError):
            return None
        if self._mark is None and "." in text:
            self._mark = "."
        return columns.of_numbers(rows, place)

    def _of_cells(self, lines: list[Line], columns: Columns, place: Callable[[int], str]) -> Block:
        least = self._least_cells
        separators, rows = zip(*(self._split(line, least) for _, line in lines), strict=True)
        # Only a lone input of open width, which takes every column, may have rows of several lengths.
        takes_all = len(self.wanted.ports) == 1 and len(columns.port_of) == len(columns.names)
        if takes_all and self.wanted.width is None and len(rows[0]) != len(columns.names):
            columns = Columns(self.wanted, [""] * len(rows[0]))
        reals = [index for index, port in columns.port_of.items() if port.categories is None]
        for separator, cells in zip(separators, rows, strict=True):
            if cells[-1].endswith("\n"):
                raise BadInput("a quote is not closed, and a cell cannot span lines")
            if len(cells) != len(columns.names):
                raise BadInput(f"this row has {plural(len(cells), 'cell')}, and the table has {len(columns.names)}")
            self._mark = self._mark or _decimal_mark(separator, [cells[index] for index in reals])
            if columns.target is not None:
                cells[columns.target] = self._target(cells[columns.target])
        return columns.of_cells(list(zip(*rows, strict=True)), place, self._number)

    def _number(self, cell: str) -> float:
        written = self._with_point(cell)
        try:
            return number_of(written)
        except BadInput:
            problem = f"expected a number such as -1{self._mark or '.'}5, got {brief(cell.strip())}"
            hint = "; with --decimal, the other mark may part thousands" if _has_thousands(written) else ""
            raise BadInput(problem + hint) from None

    def _with_point(self, cell: str) -> str:
        cell = cell.translate(_EXCHANGED_MARKS) if self._mark == "," else cell
        return cell.replace(",", "") if self.decimal and _has_thousands(cell) else cell

    def _target(self, cell: str) -> Any:
        """It may be a text label, so it becomes a number here only if it needs the table's decimal mark."""
        if "," in cell:
            with suppress(ValueError):
                return float(self._with_point(cell) if self._mark else cell.replace(",", "."))
        return cell


def how_to_skip(line_number: int) -> str:
    return f"; if this line is no input, give --skip-lines {line_number}"


def _decimal_mark(separator: str | None, cells: list[str]) -> str | None:
    """A spreadsheet writes semicolons between cells where its decimal mark is a comma."""
    if any("." in cell for cell in cells):
        return "."
    with_commas = [cell for cell in cells if "," in cell]
    if with_commas and separator != ";" and all(map(_has_thousands, with_commas)):
        raise BadInput(f"the comma in {brief(with_commas[0])} may be decimal or not; give --decimal , or --decimal .")
    return "," if with_commas else None
