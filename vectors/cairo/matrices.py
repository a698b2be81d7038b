"""A returned `MutMatrix`, as cairo1-run prints it: `{0: 98304 false 1: null 1: 5 true} 2 1 2`.

In the braces is each access to its dictionary, in order: a cell's number and its value afterwards. Then come the
number of cells up to the last one that was set, the rows and the columns.
"""

import re

from vectors.cairo.literals import PrintedMatrix, row
from vectors.cases.case import MAX_ELEMENTS
from vectors.support.errors import BadInput
from vectors.support.text import plural


def tensor_felts(matrix: PrintedMatrix, felts_per_cell: int) -> list[int]:
    """The Serde felts of a tensor with the matrix's cells, and with zero in those that were never set."""
    accesses, _, sizes = matrix.text[1:].partition("}")
    length, rows, columns = map(int, sizes.split())
    _, *parts = re.split("([0-9]++):", accesses)
    last_values = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    cells = {cell: row(value) for cell, value in last_values.items() if value.strip() != "null"}
    if rows * columns > MAX_ELEMENTS:
        raise BadInput(f"a matrix has at most {MAX_ELEMENTS:,} cells, not {rows} by {columns}")
    if not max(cells, default=-1) + 1 == length <= rows * columns:
        raise BadInput(f"the matrix's cells do not fit its length of {length} and its size of {rows} by {columns}")
    felts = [0] * (rows * columns * felts_per_cell)
    for cell, value in cells.items():
        if len(value) != felts_per_cell:
            raise BadInput(f"cell {cell} has {plural(len(value), 'felt')}, not {felts_per_cell}")
        felts[cell * felts_per_cell : (cell + 1) * felts_per_cell] = value
    return [2, rows, columns, rows * columns, *felts]
