"""Matrix products."""

from typing import Any

from fixedpoint import arrays
from fixedpoint.formats import Codes, Format, NumberFormat
from fixedpoint.panics import CairoPanic


def dot(f: NumberFormat, index: int, out: Any, a: Any, b: Any) -> None:
    """One element of the product. Each term is truncated before it is added, and a partial sum can overflow."""
    row, column = index // b.shape[1], index % b.shape[1]
    total = 0
    for k in range(a.shape[1]):
        total = f.add(total, f.mul(a[row, k], b[k, column]))
    out[0] = total


def matrix_product(f: Format, a: Codes, b: Codes) -> Codes:
    """The product of two matrices of codes. The earliest element's panic is raised, with its row and column."""
    rows, columns = a.shape[0], b.shape[1]
    try:
        return arrays.map_rows(dot, f, (rows * columns, 1), a.shape[1], a, b).reshape(rows, columns)
    except CairoPanic as panic:
        (index,) = panic.element or (0,)
        panic.element = divmod(index, columns)
        raise
