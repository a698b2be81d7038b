"""Matrix products. `dot` defines them; a faster kernel supplies the elements that are provably free of overflow."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from fixedpoint.compiled import DOUBTFUL, TILE_COLUMNS, TILE_ROWS, Entry
from fixedpoint.execution import arrays, engine, memory
from fixedpoint.execution.arrays import growing_ranges, with_supplied
from fixedpoint.execution.threads import share
from fixedpoint.formats import I64, Codes, Format, NumberFormat, Stored, stored_alike
from fixedpoint.panics import CairoPanic

_PLAIN_SECONDS_PER_TERM = 3e-7
_FIRST_BAND_TERMS = 1 << 26
_FIRST_CHECKED_TERMS = 1 << 16
_TERMS_PER_THREAD = 1 << 21
_MEMORY_COST = 8  # Reading or writing an element takes as long as this many terms.


def dot(f: NumberFormat, index: int, out: Any, places: Any, a: Any, b: Any) -> None:
    """One element of `a @ b.T`. Each term is truncated before it is added, and a partial sum can overflow."""
    row, column = places[index] // b.shape[0], places[index] % b.shape[0]
    total = 0
    for k in range(a.shape[1]):
        total = f.add(total, f.mul(a[row, k], b[column, k]))
    out[0] = total


def matrix_product(f: Format, a: Stored, b: Stored) -> Stored:
    """The product of two matrices of codes. The earliest element's panic is raised, with its row and column."""
    (rows, depth), columns = a.shape, b.shape[1]
    if 0 in (rows, depth, columns):
        return np.zeros((rows, columns), f.storage)
    if rows <= (height := max(_FIRST_BAND_TERMS // b.size, 128)):
        return _band(f, a, b, 0)
    bands = [_band(f, a[band.start : band.stop], b, band.start) for band in growing_ranges(rows, height)]
    return np.concatenate(stored_alike(bands))


def small_product(f: Format, rows: int, depth: int, columns: int) -> Callable[[Stored, Stored], Codes | None] | None:
    """`matrix_product` with its choices made beforehand. The function gives `None` where it has no sure result."""
    if 64 not in f.kernel_widths or not 0 < rows * depth * columns < _FIRST_CHECKED_TERMS:
        return None
    along = _lane_direction(rows, depth, columns)
    kernel, tiles, limit = _kernel(f, along), _tiles(rows, columns), min(f.high, DOUBTFUL - 1)

    def multiply(a: Stored, b: Stored) -> Codes | None:
        if (entry := kernel.entry()) is None or not a.dtype == b.dtype == f.storage:
            kernel.missed()
            return None
        out, right = np.empty((1, rows, columns), I64.storage), b.reshape(1, depth, columns)
        if entry(0, tiles, out, a.reshape(1, rows, depth), right if along == "columns" else right.mT.copy(), limit):
            return None
        return out.astype(f.storage, copy=False)

    return multiply


def bounded_products(f: Format, a: Codes, b: Codes, limit: int) -> Codes | None:
    """The products of two stacks of matrices, which are stored in machine integers.

    It is `None` unless the fast kernel is at hand, and shows that no term or partial sum has a magnitude past `limit`.
    """
    along = _lane_direction(a.shape[1], a.shape[2], b.shape[2])
    seconds = a.size * b.shape[2] * _PLAIN_SECONDS_PER_TERM
    if not (64 in f.kernel_widths and (entry := _kernel(f, along).entry(seconds))):
        return None
    codes, doubtful = _multiply(entry, along, a, b, limit)
    return codes.astype(f.storage, copy=False) if doubtful is None else None


def _band(f: Format, a: Stored, b: Stored, top: int) -> Stored:
    shape, terms = (a.shape[0], b.shape[1]), a.size * b.shape[1]
    along = _lane_direction(a.shape[0], a.shape[1], b.shape[1], b.flags.f_contiguous)
    kernel = _kernel(f, along) if 64 in f.kernel_widths and a.dtype == b.dtype == f.storage else None
    if kernel and (entry := kernel.entry(terms * _PLAIN_SECONDS_PER_TERM)):
        codes, doubtful = _multiply(entry, along, a[None], b[None], f.high)
        codes = codes[0].astype(f.storage, copy=False)
        return codes if doubtful is None else _settle(f, codes, np.flatnonzero(doubtful), a, b, top)
    places = np.arange(shape[0] * shape[1])
    if kernel is None or kernel.failure:
        return _checked(f, places, a, b.T, top).reshape(shape)
    started = perf_counter()
    with engine.running("plain"):  # This time counts toward the fast kernel, not toward one for `dot`.
        codes = _checked(f, places, a, b.T, top).reshape(shape)
    kernel.ran_plain(perf_counter() - started)
    return codes


def _multiply(entry: Entry, along: str, a: Codes, b: Codes, limit: int) -> tuple[Codes, Any]:
    """The products of two stacks of matrices as int64, and where they are doubtful, or `None` if nowhere."""
    (matrices, rows, depth), columns = a.shape, b.shape[2]
    out = memory.empty((matrices, rows, columns), I64.storage)
    tiles = matrices * _tiles(rows, columns)
    threads = (out.size * depth + _MEMORY_COST * (a.size + b.size + out.size)) // _TERMS_PER_THREAD
    operands = np.ascontiguousarray(a), np.ascontiguousarray(b if along == "columns" else b.swapaxes(1, 2))
    doubted = share(entry, tiles, threads, out, *operands, min(limit, DOUBTFUL - 1))
    return out, out == DOUBTFUL if doubted else None


def _tiles(rows: int, columns: int) -> int:
    return -(-rows // TILE_ROWS) * -(-columns // TILE_COLUMNS)


def _settle(f: Format, codes: Codes, places: Codes, a: Codes, b: Codes, top: int) -> Stored:
    """Supply the doubtful elements, in order."""
    flat, columns = codes.ravel(), np.ascontiguousarray(b.T)
    for piece in growing_ranges(len(places), _FIRST_CHECKED_TERMS // a.shape[1]):
        some = places[piece.start : piece.stop]
        flat = with_supplied(flat, some, _checked(f, some, a, columns, top).ravel())
    return flat.reshape(codes.shape)


def _checked(f: Format, places: Codes, a: Stored, columns: Stored, top: int) -> Stored:
    try:
        return arrays.Rows(dot, f, (places, a, columns), f, (len(places), 1), 2 * a.shape[1]).run()
    except CairoPanic as panic:
        raise panic.renumbered(lambda index: divmod(top * len(columns) + places[index], len(columns))) from None


def _lane_direction(rows: int, depth: int, columns: int, is_transposed: bool = False) -> str:
    """Lanes run along the columns, unless those are too few to fill them or the rows too few to repay a transpose."""
    if columns < 6 and depth >= min(11 * columns, 32):
        return "depth"
    if columns < 6 and rows > 8:
        return "rows"
    return "depth" if depth >= 32 and rows < 16 and is_transposed else "columns"


def _kernel(f: Format, along: str) -> engine.Kernel:
    return engine.kernel("simd.matrix_loops.build", f, along)
