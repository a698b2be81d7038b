"""Matrix products in any order of summation, for the elements where the order cannot matter.

A sum that starts from zero is never negative zero, so only an overflow could show the order. Terms are taken a block
at a time. If the total so far and the magnitudes of a block's terms together stay within a limit, then so does each
term and each partial sum. Otherwise the element is marked as doubtful, and left to the checked algorithm.

The formats are integers of up to 32 bits, and fixed point with 11 to 32 fraction bits.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic, register_jitable

from fixedpoint.compiled.compiler import compile_function
from fixedpoint.compiled.lanes import LANES, add_across, load, reserve, spread, store
from fixedpoint.compiled.records import OPTIONS, watch
from fixedpoint.engine import Entry, share
from fixedpoint.formats import Codes, Format

FORMAT = ""  # compile_function binds this anew for each kernel

_DOUBTFUL = 1 << 62
_PRODUCTS_PER_THREAD = 1 << 21
_READ_COST = 4  # of an operand's element, in products
_TILE_ROWS, _TILE_COLUMNS = 64, 256
_PANEL_DEPTH = 64  # so that a panel fills half of a small first-level cache
_BLOCK_DEPTH = 256
_TERM_BITS = 54  # a block of such terms stays below _DOUBTFUL
_LOW_HALF = 0xFFFFFFFF

_inlined = register_jitable(**OPTIONS)


@intrinsic
def _widths(_: Any, f: Any) -> Any:
    """The bits of the fraction and of the magnitude, as constants. Only an integer type has no fraction."""
    widths = getattr(f.record, "fraction_bits", 0), f.record.high.bit_length()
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
    term = (a_size & _LOW_HALF) * (b_size & _LOW_HALF) >> shift
    if bits <= 32:
        excess = term >> _TERM_BITS
    else:
        high = (a_size >> 32) * (b_size >> 32)
        middle = (a_size >> 32) * (b_size & _LOW_HALF) + (a_size & _LOW_HALF) * (b_size >> 32)
        term = term + (high << 64 - shift) + (middle << 32 - shift)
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
    return codes ^ ((codes ^ _DOUBTFUL) & doubtful), doubtful


@_inlined
def _tile(index: Any, out: Any) -> Any:
    across = (out.shape[1] + _TILE_COLUMNS - 1) // _TILE_COLUMNS
    top, left = index // across * _TILE_ROWS, index % across * _TILE_COLUMNS
    return top, min(top + _TILE_ROWS, out.shape[0]), left, min(left + _TILE_COLUMNS, out.shape[1])


def along_columns(start: Any, stop: Any, out: Any, a: Any, b: Any, limit: Any) -> Any:
    """Tiles of `a @ b`, with a column in each lane. A panel of `b` is split once for all the rows of a tile."""
    f, zero = watch(FORMAT), spread(0)
    sizes, signs = reserve(_PANEL_DEPTH), reserve(_PANEL_DEPTH)
    doubts = zero
    for index in range(start, stop):
        top, bottom, left, right = _tile(index, out)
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
    return add_across(doubts) != 0


def along_depth(start: Any, stop: Any, out: Any, a: Any, b: Any, limit: Any) -> Any:
    """Tiles of `a @ b.T`, with the terms of one element side by side in the lanes."""
    f, zero = watch(FORMAT), spread(0)
    doubts = zero
    for index in range(start, stop):
        top, bottom, left, right = _tile(index, out)
        for row in range(top, bottom):
            for column in range(left, right):
                codes = zero
                for first in range(0, a.shape[1], _BLOCK_DEPTH):
                    last = min(first + _BLOCK_DEPTH, a.shape[1])
                    rest = last - (last - first) % LANES
                    sums = (zero, zero, zero)
                    for k in range(first, rest, LANES):
                        sums = _add_row_terms(f, sums, a, row, b, column, k, LANES)
                    if rest < last:
                        sums = _add_row_terms(f, sums, a, row, b, column, rest, last - rest)
                    sums = spread(add_across(sums[0])), spread(add_across(sums[1])), spread(add_across(sums[2]))
                    codes, doubtful = _close_block(f, codes, sums, limit)
                    doubts = doubts | doubtful
                store(out, row, column, 1, codes)
    return add_across(doubts) != 0


@_inlined
def _add_row_terms(f: Any, sums: Any, a: Any, row: Any, b: Any, column: Any, k: Any, count: Any) -> Any:
    return _add_terms(f, sums, _split(f, load(a, row, k, count)), _split(f, load(b, column, k, count)))


def _multiply(entry: Entry, by_depth: bool, a: Codes, b: Codes, limit: int) -> tuple[Codes, Any]:
    (rows, depth), columns = a.shape, b.shape[1]
    out = np.empty((rows, columns), np.int64)
    tiles = -(-rows // _TILE_ROWS) * -(-columns // _TILE_COLUMNS)
    threads = (out.size * depth + _READ_COST * (a.size + b.size)) // _PRODUCTS_PER_THREAD
    operands = np.ascontiguousarray(a), np.ascontiguousarray(b.T if by_depth else b)
    doubted = share(entry, tiles, threads, out, *operands, min(limit, _DOUBTFUL - 1))
    return out, out == _DOUBTFUL if doubted else None


def build(f: Format, by_depth: bool) -> Entry:
    """A function of `a`, `b` and the limit that gives the product as int64, and where it is doubtful or `None`."""
    operand = types.Array(from_dtype(f.storage), 2, "C", readonly=True)
    signature = types.boolean(types.int64, types.int64, types.int64[:, ::1], operand, operand, types.int64)
    return partial(_multiply, compile_function(along_depth if by_depth else along_columns, signature, f=f), by_depth)
