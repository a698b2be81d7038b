"""Matrix products in any order of summation, for the elements where the order cannot matter.

A sum that starts from zero is never negative zero, so only an overflow could show the order. Terms are taken a block
at a time. If the total so far and the magnitudes of a block's terms together stay within a limit, then so does each
term and each partial sum. Otherwise the element is marked as doubtful, and left to the checked algorithm.
"""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic, register_jitable

from fixedpoint.compiled import DOUBTFUL, OPTIONS, TILE_COLUMNS, TILE_ROWS, Build, CannotCompile
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.format_type import FormatType
from fixedpoint.compiled.integers.primitives import half_products
from fixedpoint.compiled.simd.lanes import LANES, add_across, load, reserve, spread, store
from fixedpoint.formats import Format

watch: Any = None  # prepare binds this anew for each kernel

_PANEL_DEPTH = 64  # A panel then fills half of a small first-level cache.
_BLOCK_DEPTH = 256
_TERM_BITS = 54  # a block of such terms stays below DOUBTFUL

_inlined = register_jitable(**OPTIONS)


@intrinsic
def _widths(_: Any, f: Any) -> Any:
    """The bits of the fraction and of the magnitude, as constants. Only an integer type has no fraction."""
    widths = getattr(f.format, "fraction_bits", 0), f.format.high.bit_length()
    pair = types.UniTuple(types.int64, 2)
    return pair(f), lambda context, builder, *_: context.get_constant_generic(builder, pair, widths)


@_inlined
def _split(f: Any, codes: Any) -> Any:
    """Magnitudes, and all ones where the sign is set."""
    negative = codes < 0
    return (codes ^ negative) if _widths(f)[0] else (codes ^ negative) - negative, negative


@_inlined
def _add_terms(f: Any, sums: Any, a: Any, b: Any) -> Any:
    """Add the products of two split operands to: all magnitudes, those of negative terms, and the bits in excess."""
    (a_size, a_negative), (b_size, b_negative) = a, b
    shift, bits = _widths(f)
    high, middle, low = half_products(a_size, b_size)
    if bits <= 32:
        term = low >> shift
        excess = term >> _TERM_BITS
    else:
        term = (low >> shift) + (high << 64 - shift) + (middle << 32 - shift)
        excess = high + (middle >> 32) >> _TERM_BITS - 1 - (64 - shift)
    return sums[0] + term, sums[1] + (term & (a_negative ^ b_negative)), sums[2] | excess


@_inlined
def _close_block(f: Any, codes: Any, sums: Any, limit: Any) -> Any:
    """The codes with a block's sums added, and all ones where they are doubtful, as they then stay."""
    size, negative = _split(f, codes)
    magnitudes, negatives, excess = sums
    doubtful = (spread(limit) < size + magnitudes) | (spread(0) < excess)
    total = (size ^ negative) - negative + magnitudes - negatives - negatives
    codes = total + (total < 0) if _widths(f)[0] else total
    return codes ^ ((codes ^ DOUBTFUL) & doubtful), doubtful


@_inlined
def _tile(index: Any, out: Any) -> Any:
    """Which matrix of the stack, and the tile's top, bottom, left and right."""
    _, rows, columns = out.shape
    down, across = (rows + TILE_ROWS - 1) // TILE_ROWS, (columns + TILE_COLUMNS - 1) // TILE_COLUMNS
    top, left = index // across % down * TILE_ROWS, index % across * TILE_COLUMNS
    return index // across // down, (top, min(top + TILE_ROWS, rows), left, min(left + TILE_COLUMNS, columns))


@_inlined
def _fill_tile(f: Any, out: Any, a: Any, b: Any, tile: Any, limit: Any) -> Any:
    """A tile of `a @ b`, with a column in each lane. A panel of `b` is split once for all the rows."""
    top, bottom, left, right = tile
    sizes, signs = reserve(_PANEL_DEPTH, LANES), reserve(_PANEL_DEPTH, LANES)
    doubts = zero = spread(0)
    for first in range(0, a.shape[1], _PANEL_DEPTH):
        depth = min(_PANEL_DEPTH, a.shape[1] - first)
        for column in range(left, right, LANES):
            width = right - column
            for k in range(depth):
                size, negative = _split(f, load(b, first + k, column, width))
                store(sizes, k, 0, LANES, size)
                store(signs, k, 0, LANES, negative)
            for row in range(top, bottom):
                sums = (zero, zero, zero)
                for k in range(depth):
                    factor = _split(f, spread(a[np.uint64(row), np.uint64(first + k)]))
                    sums = _add_terms(f, sums, factor, (load(sizes, k, 0, LANES), load(signs, k, 0, LANES)))
                codes, doubtful = _close_block(f, load(out, row, column, width) if first else zero, sums, limit)
                store(out, row, column, width, codes)
                doubts = doubts | doubtful
    return doubts


def along_columns(start: Any, stop: Any, out: Any, a: Any, b: Any, limit: Any) -> Any:
    """Tiles of `a @ b`."""
    f, doubts = watch(), spread(0)
    for index in range(start, stop):
        matrix, tile = _tile(index, out)
        doubts = doubts | _fill_tile(f, out[matrix], a[matrix], b[matrix], tile, limit)
    return add_across(doubts) != 0


def along_rows(start: Any, stop: Any, out: Any, a: Any, b: Any, limit: Any) -> Any:
    """Tiles of `a @ b.T`, for a `b.T` that fits in one panel. Each is made transposed, so with a row in each lane."""
    f, doubts = watch(), spread(0)
    factors, products = reserve(_PANEL_DEPTH, TILE_ROWS), reserve(LANES, TILE_ROWS)
    for index in range(start, stop):
        matrix, (top, bottom, _, columns) = _tile(index, out)
        for k in range(np.uint64(a.shape[2])):
            for row in range(np.uint64(bottom - top)):
                factors[k, row] = a[matrix, np.uint64(top) + row, k]
        doubts = doubts | _fill_tile(f, products, b[matrix], factors, (0, columns, 0, bottom - top), limit)
        for column in range(np.uint64(columns)):
            for row in range(np.uint64(bottom - top)):
                out[matrix, np.uint64(top) + row, column] = products[column, row]
    return add_across(doubts) != 0


def along_depth(start: Any, stop: Any, out: Any, a: Any, b: Any, limit: Any) -> Any:
    """Tiles of `a @ b.T`, with the terms of one element side by side in the lanes."""
    f, zero = watch(), spread(0)
    doubts = zero
    for index in range(start, stop):
        matrix, (top, bottom, left, right) = _tile(index, out)
        rows, columns = a[matrix], b[matrix]
        for row in range(top, bottom):
            for column in range(left, right):
                codes = zero
                for first in range(0, rows.shape[1], _BLOCK_DEPTH):
                    last = min(first + _BLOCK_DEPTH, rows.shape[1])
                    rest = last - (last - first) % LANES
                    sums = (zero, zero, zero)
                    for k in range(first, rest, LANES):
                        sums = _add_row_terms(f, sums, rows, row, columns, column, k, LANES)
                    if rest < last:
                        sums = _add_row_terms(f, sums, rows, row, columns, column, rest, last - rest)
                    sums = spread(add_across(sums[0])), spread(add_across(sums[1])), spread(add_across(sums[2]))
                    codes, doubtful = _close_block(f, codes, sums, limit)
                    doubts = doubts | doubtful
                store(out[matrix], row, column, 1, codes)
    return add_across(doubts) != 0


@_inlined
def _add_row_terms(f: Any, sums: Any, a: Any, row: Any, b: Any, column: Any, k: Any, count: Any) -> Any:
    return _add_terms(f, sums, _split(f, load(a, row, k, count)), _split(f, load(b, column, k, count)))


def build(f: Format, lanes_along: str) -> Build:
    """A kernel of a range of tiles, the result, two stacks of matrices and the limit. It says if any is doubtful."""
    # Past 32 bits a term is put together from halves, whose highest product must be shifted into `_TERM_BITS`.
    if 64 not in f.kernel_widths or (f.high.bit_length() > 32 and getattr(f, "fraction_bits", 0) <= 64 - _TERM_BITS):
        raise CannotCompile
    template = {"columns": along_columns, "rows": along_rows, "depth": along_depth}[lanes_along]
    operand = types.Array(from_dtype(f.storage), 3, "C", readonly=True)
    signature = types.boolean(types.int64, types.int64, types.int64[:, :, ::1], operand, operand, types.int64)
    return prepare(template, signature, f=FormatType.of(f))
