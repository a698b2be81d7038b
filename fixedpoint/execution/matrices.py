"""Matrix products. `dot` defines them; a faster kernel supplies the elements that are provably free of overflow."""

from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from fixedpoint.execution import arrays, engine
from fixedpoint.formats import I64, Codes, Format, NumberFormat
from fixedpoint.panics import CairoPanic

_PLAIN_SECONDS_PER_TERM = 3e-7
_FIRST_BAND_TERMS = 1 << 26
_FIRST_CHECKED_TERMS = 1 << 16
_GROWTH = 8


def dot(f: NumberFormat, index: int, out: Any, places: Any, a: Any, b: Any) -> None:
    """One element of `a @ b.T`. Each term is truncated before it is added, and a partial sum can overflow."""
    row, column = places[index] // b.shape[0], places[index] % b.shape[0]
    total = 0
    for k in range(a.shape[1]):
        total = f.add(total, f.mul(a[row, k], b[column, k]))
    out[0] = total


def matrix_product(f: Format, a: Codes, b: Codes) -> Codes:
    """The product of two matrices of codes. The earliest element's panic is raised, with its row and column."""
    (rows, depth), columns = a.shape, b.shape[1]
    if 0 in (rows, depth, columns):
        return np.zeros((rows, columns), f.storage)
    # Bands of rows grow, so that an early panic is found early.
    bands, top, height = [], 0, max(_FIRST_BAND_TERMS // b.size, 128)
    if rows <= height:
        return _band(f, a, b, 0)
    while top < rows:
        bands.append(_band(f, a[top : top + height], b, top))
        top, height = top + height, height * _GROWTH
    return np.concatenate(bands)


def bounded_products(f: Format, a: Codes, b: Codes, limit: int) -> Codes | None:
    """The products of two stacks of matrices, which are stored in machine integers.

    It is `None` unless the fast kernel is at hand, and shows that no term or partial sum has a magnitude past `limit`.
    """
    multiply = _kernel(f, a[0], b[0]).entry(a.size * b.shape[2] * _PLAIN_SECONDS_PER_TERM)
    if multiply is None:
        return None
    codes, doubtful = multiply(a, b, limit)
    return codes.astype(f.storage, copy=False) if doubtful is None else None


def _band(f: Format, a: Codes, b: Codes, top: int) -> Codes:
    shape, terms = (a.shape[0], b.shape[1]), a.size * b.shape[1]
    kernel = None if f.storage.hasobject else _kernel(f, a, b)
    if kernel and (multiply := kernel.entry(terms * _PLAIN_SECONDS_PER_TERM)):
        if a.dtype.hasobject or b.dtype.hasobject:
            codes, doubtful = _beyond_machine(multiply, a, b, f.high)
        else:
            codes, doubtful = multiply(a[None], b[None], f.high)
        codes = codes[0].astype(f.storage, copy=False)
        return codes if doubtful is None else _settle(f, codes, np.flatnonzero(doubtful), a, b, top)
    started = perf_counter()
    codes = _checked(f, np.arange(shape[0] * shape[1]), a, b.T, top).reshape(shape)
    if kernel and terms >= arrays.SMALL:
        kernel.ran_plain(perf_counter() - started)
    return codes


def _beyond_machine(multiply: engine.Entry, a: Codes, b: Codes, limit: int) -> tuple[Codes, Any]:
    """A magnitude from 2^63 puts only its own row or column in doubt."""
    a_beyond, b_beyond = ((x < I64.low) | (x > I64.high) for x in (a, b))
    left, right = np.where(a_beyond, 0, a).astype(np.int64), np.where(b_beyond, 0, b).astype(np.int64)
    codes, doubtful = multiply(left[None], right[None], limit)
    misstated = a_beyond.any(axis=1, keepdims=True) | b_beyond.any(axis=0)
    return codes, misstated if doubtful is None else misstated | doubtful


def _settle(f: Format, codes: Codes, places: Codes, a: Codes, b: Codes, top: int) -> Codes:
    """Supply the doubtful elements in order, in growing pieces, since the first often panics."""
    columns = np.ascontiguousarray(b.T)
    done, count = 0, max(_FIRST_CHECKED_TERMS // a.shape[1], 1)
    while (piece := places[done : done + count]).size:
        supplied = _checked(f, piece, a, columns, top)
        codes = codes.astype(np.promote_types(codes.dtype, supplied.dtype), copy=False)
        codes.put(piece, supplied)
        done, count = done + count, count * _GROWTH
    return codes


def _checked(f: Format, places: Codes, a: Codes, columns: Codes, top: int) -> Codes:
    try:
        return arrays.map_rows(dot, f, (len(places), 1), a.shape[1], places, a, columns)
    except CairoPanic as panic:
        (index,) = panic.element or (0,)
        row, column = divmod(places.item(index), len(columns))
        panic.element = (top + row, column)
        raise


def _kernel(f: Format, a: Codes, b: Codes) -> engine.Kernel:
    """Lanes run along the columns, unless those are too few to fill them or the rows too few to repay a transpose."""
    (rows, depth), columns = a.shape, b.shape[1]
    if columns < 6:
        return _declared(f, "rows" if depth < min(11 * columns, 32) else "depth")
    return _declared(f, "depth" if depth >= 32 and rows < 16 and b.flags.f_contiguous else "columns")


@cache
def _declared(f: Format, lanes_along: str) -> engine.Kernel:
    return engine.Kernel(partial(_build, f, lanes_along))


def _build(f: Format, lanes_along: str) -> engine.Entry:
    from fixedpoint.compiled import matrix_loops

    return matrix_loops.build(f, lanes_along)
