"""Working on many rows at once, and still raising the panic that Orion meets first, a row at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import Stored, stored_alike
from ops.core.checks import out_of_bounds
from ops.core.tensor import Tensor
from ops.nn.pieces import first_failing

R = TypeVar("R")


def row_count(x: Tensor) -> int:
    """Orion checks the rank only when it reads a row."""
    if not x.shape:
        raise out_of_bounds("X has rank 0, so it has no rows to count")
    if x.shape[0] and x.ndim != 2:
        raise CairoPanic("Expected a 2D tensor", f"X has shape {list(x.shape)}")
    return x.shape[0]


def by_rows(run: Callable[[slice], R], count: int, band: int) -> list[R]:
    """`run` on each band of so many rows. It must keep Orion's order of panics only when it is given one row."""

    def run_rows(rows: range) -> R:
        try:
            return run(slice(rows.start, rows.stop))
        except CairoPanic as panic:
            panic.element = (rows.start,)
            raise

    band = max(band, 1)
    return [_in_order(run_rows, range(start, min(start + band, count))) for start in range(0, count, band)]


def by_steps(run: Callable[[int], R], count: int) -> R:
    """`run(count)`, which takes the first so many steps of a loop in any order, with the panic of the earliest step."""
    return _in_order(lambda steps: run(steps.stop), range(count))


def _in_order(run: Callable[[range], R], items: range) -> R:
    try:
        return run(items)
    except CairoPanic:
        if len(items) > 1:
            first = first_failing(len(items) - 1, lambda part: run(items[part]))  # If no other fails, the last does.
            run(items[first : first + 1])
        raise


def joined(bands: list[Stored]) -> Stored:
    return bands[0] if len(bands) == 1 else np.concatenate(stored_alike(bands))
