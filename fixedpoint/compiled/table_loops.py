"""The compiled loops that apply tables. `execution.byte_tables` prepares their arguments, and has their plain forms."""

from typing import Any

import numpy as np
from numba import from_dtype, int8, int64, types, uint8, uint64
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, Build
from fixedpoint.compiled.byte_vectors import WIDTH, move, stack_bytes, translate, weighted_sum
from fixedpoint.compiled.compiler import prepare

_BYTES = types.Array(types.uint8, 1, "C", readonly=True)
_SCRATCH = 1 << 14
# A row's last vector overlaps the one before it. Below this length the repeated work outweighs a second copy.
_DIRECT_FROM = 64 if WIDTH == 64 else 256


@register_jitable(**OPTIONS)
def _translate_run(table: Any, source: Any, target: Any, length: Any, poison: Any) -> Any:
    hits = 0
    if length < WIDTH:
        for at in range(length):
            hits |= translate(1, table, source + at, target + at, poison)
        return hits
    for at in range(0, length - WIDTH, WIDTH):
        hits |= translate(WIDTH, table, source + at, target + at, poison)
    return hits | translate(WIDTH, table, source + length - WIDTH, target + length - WIDTH, poison)


@register_jitable(**OPTIONS)
def _spread_rows(source: Any, target: Any, rows: Any, length: Any, stride: Any) -> None:
    """Copy packed rows apart. Two moves of a fixed size, one from each end, cover any row of up to twice that."""
    for _ in range(rows):
        if length > 64:
            for at in range(0, length - 32, 32):
                move(32, source + at, target + at)
            move(32, source + length - 32, target + length - 32)
        elif length >= 32:
            move(32, source, target)
            move(32, source + length - 32, target + length - 32)
        elif length >= 16:
            move(16, source, target)
            move(16, source + length - 16, target + length - 16)
        elif length >= 8:
            move(8, source, target)
            move(8, source + length - 8, target + length - 8)
        elif length >= 4:
            move(4, source, target)
            move(4, source + length - 4, target + length - 4)
        elif length >= 2:
            move(2, source, target)
            move(2, source + length - 2, target + length - 2)
        else:
            move(1, source, target)
        source += length
        target += stride


def interleave(start: Any, stop: Any, out: Any, layout: Any, tables: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """An item is a row of the output, or one of the `pieces` of a long row. Short rows go in cache-sized blocks."""
    stride, pieces, poison = layout[0], layout[1], layout[2]
    sources = (int64(a.ctypes.data), int64(b.ctypes.data), int64(c.ctypes.data), int64(d.ctypes.data))
    scratch = stack_bytes(_SCRATCH)
    block = max(_SCRATCH // stride, 1) if pieces == 1 else 1
    hits = 0
    for item in range(start, stop, block):
        row, piece, rows = item // pieces, item % pieces, min(block, stop - item)
        offset = layout[3]
        for index in range(len(layout) - 4):
            whole = layout[4 + index]
            first = whole * piece // pieces
            length = whole * (piece + 1) // pieces - first
            table = int64(tables.ctypes.data) + 256 * index
            source = sources[index] + row * whole + first
            target = int64(out.ctypes.data) + row * stride + offset + first
            offset += whole
            if length >= _DIRECT_FROM or rows == 1:
                for step in range(rows):
                    hits |= _translate_run(table, source + step * length, target + step * stride, length, poison)
            elif length:
                hits |= _translate_run(table, source, scratch, rows * length, poison)
                _spread_rows(scratch, target, rows, length, stride)
    return hits != 0 and poison >= 0


def gather(start: Any, stop: Any, out: Any, table: Any, poison: Any, first: Any, second: Any) -> Any:
    """A table of 256 entries is indexed by `first` alone."""
    hit = False
    if len(table) == 256:
        for at in range(start, stop):
            out[at] = entry = table[first[at]]
            hit |= entry == poison
    else:
        for at in range(start, stop):
            out[at] = entry = table[uint64(first[at]) << uint8(8) | uint64(second[at])]
            hit |= entry == poison
    return hit


def linear(start: Any, stop: Any, out: Any, form: Any, first: Any, second: Any) -> Any:
    """-128, in or out, is the poison."""
    least = int8(0)
    for at in range(start, stop):
        a, b = int8(first[at]), int8(second[at])
        out[at] = entry = weighted_sum(a, b, form) if min(a, b) > int8(-128) else int8(-128)
        least = min(least, entry)
    return least == -128


def build_linear() -> Build:
    return prepare(linear, types.boolean(uint64, uint64, int8[::1], types.UniTuple(types.int32, 5), _BYTES, _BYTES))


def build_interleave() -> Build:
    layout = types.Array(types.int64, 1, "C", readonly=True)
    return prepare(interleave, types.boolean(int64, int64, uint8[::1], layout, *[_BYTES] * 5), seconds=0.5)


def build_gather(dtype: np.dtype[Any]) -> Build:
    entry = from_dtype(dtype)
    table = types.Array(entry, 1, "C", readonly=True)
    return prepare(gather, types.boolean(uint64, uint64, entry[::1], table, entry, _BYTES, _BYTES))
