"""Tables as people save them: split by commas, semicolons, tabs or spaces, below any titles and a header."""

import csv
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, groupby, starmap
from typing import Any, TypeAlias

import msgspec
import numpy as np

from vectors.files.json_text import JsonText
from vectors.models.inputs.blocks import Block
from vectors.models.inputs.cells import number_of
from vectors.models.inputs.columns import Columns, Wanted, is_numbered
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

Line: TypeAlias = tuple[int, str]
"""A line's number and its text."""

MAX_EMPTY_ROWS = 1 << 20
"""The most lines that may follow one another without a row. A spreadsheet has this many rows."""

# A number in any notation, or what programs write in place of one.
_DATUM = (
    r"[-+\u2212(]?(?:[\d.][\d.'_]*+(?:e[-+]?\d++)?[-%)]?|nan|inf(?:inity)?)"
    r"|<?n/?a>?|null|none|true|false|#[a-z/0]++[!?]|#n/a"
)
_starts_row = re.compile(rf'"?(?:{_DATUM})(?:["\t]|\s*+(?:[,;]|$)|\s++(?:{_DATUM})(?!\S))', re.IGNORECASE).match
_is_datum = re.compile(rf"\s*+(?:{_DATUM})(?:,[\d.]++)*+\s*+", re.IGNORECASE).fullmatch
_is_name = re.compile(r"\W*+[^\W\d]|(?=.*[\udc80-\udcff])\D*+$").match  # Letters not in UTF-8 arrive as surrogates.
_is_comment = re.compile(r"#[\s#]").match
_may_be_no_row = re.compile(r'[\s\ufeff#`,;"]|$').match
_is_blank = re.compile(r"\s*+(?:```\w*+\s*+)?").fullmatch  # A Markdown fence counts as blank.
_is_empty_row = re.compile(r'[\s"]*+[,;][\s,;"]*+').fullmatch
_has_thousands = re.compile(r"\s*+[-+]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?\s*+").fullmatch
_EXCHANGED_MARKS = str.maketrans(",.", ".,")
_decode_rows = msgspec.json.Decoder(list[list[float]]).decode


class Table:
    """The rows of one file."""

    def __init__(self, wanted: Wanted, header: bool | None, decimal: str | None, on_skip: Callable[[str], object]):
        self.wanted, self.header, self.decimal, self.on_skip = wanted, header, decimal, on_skip
        self.width = wanted.width
        """How many cells a row has, as far as that is known."""
        self.is_found = False
        """Whether the file turned out to hold a table."""
        self._mark = decimal  # Unless it is given, the first row with a fraction shows it.
        self._categories = {text for port in wanted.ports for text in port.categories or ()}
        self._separator: str | None = None
        self._file, self._first_row, self._passed = "", 0, 0

    def starts(self, line: str) -> bool:
        """Whether a line is sure to be the header or a row."""
        if _starts_row(line):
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

    def blocks(self, above: list[tuple[str, str]], text: JsonText) -> Iterator[Block]:
        """The rows. `text` is at the first line that `starts` the table, and `above` has the lines before that."""
        self.is_found, self._file = True, text.name
        text.limit = min(text.limit, (1 << 22) + 64 * (self.width or 1 << 20))
        text.position = text.held.rfind("\n", 0, text.position) + 1  # A tab that leads the line ends an empty cell.
        self._separator, cells = self._split(text.line())
        self.width = self.width or len(cells)
        # Once a line may be a row, none after it is a title.
        kept = dropwhile(lambda line: self.is_title(line[1], self._separator or " "), above)
        head = self._rows_among((int(place.rpartition(":")[2]), line) for place, line in kept)
        while len(head) < 2 and text.line():
            head += self._rows_among([(text.line_number, text.take_line())])
        top, names = (head[0][0], self._take_header(head)) if head else (0, None)
        if head:
            # Skipping a row would skip its header too, and so take columns in order that are meant by name.
            self._first_row = 0 if names and len(self.wanted.ports) > 1 else head[0][0]
            self._separator, cells = self._split(head[0][1], self._least_cells)
            columns = self._columns(names, len(names), top) if names else self._columns(None, len(cells), head[0][0])
            for lines in chain([head], filter(None, map(self._rows_among, _chunks(text)))):
                block = self._of_numbers(lines, columns)
                yield from [block] if block else self._of_cells(lines, columns)

    @property
    def _least_cells(self) -> int:
        """Empty cells at the end of a row are missing values, unless the model takes rows of any length."""
        return (self.width or 0) if self.wanted.width or self.wanted.left_out else 0

    def _place(self, number: int) -> str:
        return f"{self._file}:{number}"

    def _error(self, problem: str, number: int, field: str = "") -> BadInput:
        place = self._place(number)
        return BadInput(problem + how_to_skip(place) if number == self._first_row else problem, field, place)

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

    def _rows_among(self, lines: Iterable[Line]) -> list[Line]:
        rows = []
        for number, line in lines:
            if _may_be_no_row(line):
                line = line.lstrip("\ufeff")  # Files that were joined keep their byte-order marks.
                if (is_empty := _is_empty_row(line)) or _is_blank(line) or _is_comment(line.lstrip()):
                    # What looks like a comment may be a row whose first cell is text, so it is counted.
                    if is_empty or 1 < len(self._split(line)[1]) == self.width:
                        self.on_skip(self._place(number))
                    self._passed += 1
                    if self._passed > MAX_EMPTY_ROWS:
                        raise self._error(f"this is past the limit of {MAX_EMPTY_ROWS:,} lines without a row", number)
                    continue
            self._passed = 0
            rows.append((number, line))
        return rows

    def _take_header(self, head: list[Line]) -> list[str] | None:
        """Distinct names are a header, and so are those that were asked for. Any other is one if the user says so."""
        if self.header is False:
            return None
        place, names = self._place(head[0][0]), [cell.strip() for cell in self._split(head[0][1])[1]]
        words = {name for name in names if _is_name(name) and not _is_datum(name) and name not in self._categories}
        has_index = len(names) == self.width and not names[0] and bool(self.wanted.drop)
        are_numbers = len(names) >= self._least_cells and is_numbered(names[1:] if has_index else names)
        if not (len(words) == len(names) == self.width or self.wanted.is_named_by(names)):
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

    def _columns(self, names: Sequence[str] | None, count: int, number: int) -> Columns:
        """The columns of a row. Only a lone input that takes all of them may have rows of several lengths."""
        if names and len(names) != count:
            raise self._error(f"this row has {plural(count, 'cell')}, and the table has {len(names)}", number)
        try:
            return Columns(self.wanted, names or [""] * count)
        except BadInput as error:
            raise error.at(self._place(number)) from None

    def _of_numbers(self, lines: list[Line], columns: Columns) -> Block | None:
        """The rows, if every cell is a number as JSON writes one. msgspec reads those faster than NumPy's `loadtxt`."""
        numbers, texts = zip(*lines, strict=True)
        if columns.texts or self._mark == self._separator == ",":
            return None
        separator = self._separator or " "
        text = f"]{separator}[".join(texts if self._separator else (" ".join(line.split()) for line in texts))
        if separator != ",":  # The mark that is not the decimal one becomes `?`, which no number holds.
            text = text.translate(str.maketrans(f"{separator},.", ",.?" if self._mark == "," else ",?."))
        try:
            packed = b"".join(starmap(struct.Struct(f"{len(columns.names)}d").pack, _decode_rows(f"[[{text}]]")))
            rows = np.frombuffer(packed).reshape(len(lines), len(columns.names))
        except (msgspec.DecodeError, struct.error, ValueError):
            return None
        if self._mark is None and "." in text:
            self._mark = "."
        targets = None if columns.target is None else rows[:, columns.target].tolist()
        return columns.block(rows, targets, lambda row: self._place(numbers[row]))

    def _of_cells(self, lines: list[Line], columns: Columns) -> Iterator[Block]:
        """The rows, read cell by cell. If one is bad, those before it are yielded before the error is raised."""
        least = self._least_cells
        split = ((number, *self._split(line, least)) for number, line in lines)
        for (count, is_open), group in groupby(split, lambda row: (len(row[2]), row[2][-1].endswith("\n"))):
            run = list(group)
            if is_open:
                raise BadInput("a quote is not closed, and a cell cannot span lines", place=self._place(run[0][0]))
            yield from self._of_run(run, count, columns)

    def _of_run(self, run: list[tuple[int, str | None, list[str]]], count: int, columns: Columns) -> Iterator[Block]:
        if count != len(columns.names):
            takes_all = len(columns.indices) == 1 and len(columns.indices[0]) == len(columns.names)
            is_free = takes_all and not (self.wanted.width and any(columns.names))
            columns = self._columns(None if is_free else columns.names, count, run[0][0])
        rows, failure = [], None
        for number, separator, cells in run:
            try:
                rows.append(self._values(separator, cells, columns))
            except BadInput as error:
                failure = self._error(error.problem, number, error.field)
                break
        if rows:
            index = columns.target
            targets = None if index is None else [self._target(cells[index]) for *_, cells in run[: len(rows)]]
            yield columns.block(np.array(rows), targets, lambda row: self._place(run[row][0]))
        if failure:
            raise failure

    def _values(self, separator: str | None, cells: list[str], columns: Columns) -> list[float]:
        """A row's numbers and positions, with zero in each column that the model does not take."""
        if self._mark is None:
            self._mark = _decimal_mark(separator, [cells[index] for index in columns.reals])
        values, is_plain = [0.0] * len(cells), self._mark != "," and not self.decimal
        for index, position in columns.texts.items():
            values[index] = position(cells[index])
        for index in columns.reals:
            cell = cells[index] if is_plain else self._with_point(cells[index])
            try:
                values[index] = number_of(cell)
            except BadInput:
                hint = "; with --decimal, the other mark may part thousands" if _has_thousands(cell) else ""
                problem = f"expected a number such as -1{self._mark or '.'}5, got {brief(cells[index].strip())}{hint}"
                raise BadInput(problem, f"column {index + 1}") from None
        return values

    def _with_point(self, cell: str) -> str:
        cell = cell.translate(_EXCHANGED_MARKS) if self._mark == "," else cell
        return cell.replace(",", "") if self.decimal and _has_thousands(cell) else cell

    def _target(self, cell: str) -> Any:
        """It may be a text label, so it becomes a number here only if it needs the table's decimal mark."""
        if "," in cell:
            with suppress(ValueError):
                return float(self._with_point(cell) if self._mark else cell.replace(",", "."))
        return cell


def _chunks(text: JsonText) -> Iterator[Iterable[Line]]:
    """All the whole lines that have arrived, again and again."""
    while text.line():
        number, end = text.line_number, text.held.rfind("\n", text.position) + 1 or len(text.held)
        lines = text.held[text.position : end].removesuffix("\n").split("\n")
        text.move_to(end)
        yield enumerate(lines, number)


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
