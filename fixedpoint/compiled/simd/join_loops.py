"""The loop that joins bytes through tables. `execution.byte_joins` prepares its arguments, and has its plain form."""

from typing import Any

from numba import int8, int64, types, uint8

from fixedpoint.compiled import LINE_BYTES, POISON, Build
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.simd.byte_vectors import CAN_LOOK_UP, WIDTH, copied_rows, looked_up_rows
from fixedpoint.compiled.simd.instructions import ADDRESSES, byte_at, row_spreader, set_byte
from fixedpoint.compiled.simd.lanes import reserve
from fixedpoint.compiled.simd.lines import CAPPED, FIRST, KIND, NO_LINE, SAME, SLOPED, capped_rows, fit, sloped_rows

_TAKES_LINES = WIDTH < 64  # With AVX-512, looking up is quicker than any line.
_SCRATCH = 1 << 14
_SCRATCH_WORDS = _SCRATCH // 8

_spread_rows = row_spreader(WIDTH)


def interleave(start: Any, stop: Any, layout: Any, tables: Any, lines: Any, arrays: Any) -> Any:
    """Tell whether any byte is poisoned. `arrays` are the output and then the inputs.

    An item is a row of the output, or one of the `pieces` of a long row. Short rows go in blocks that fit the cache.
    With no items, this fills `lines` instead.
    """
    stride, pieces = layout[0], layout[1]
    if _TAKES_LINES and stop == 0:
        for index in range(len(lines)):
            fit(tables[index], lines[index])
    scratch = int64(reserve(1, _SCRATCH_WORDS).ctypes.data)
    block = _SCRATCH // stride if stride < _SCRATCH else 1
    poisoned = False
    for item in range(start, stop, block):
        row, piece, height = item // pieces, item % pieces, block if item + block < stop else stop - item
        corner, room = arrays[0] + row * stride, stride
        for index in range(len(tables)):
            whole = layout[2 + index]
            first, width = 0, whole
            if pieces > 1:
                first = whole * piece // pieces
                width = whole * (piece + 1) // pieces - first
            source = arrays[1 + index] + row * whole + first
            # Rows that are shorter than a vector are translated as one long row, and then copied apart.
            is_direct = width >= WIDTH or height == 1
            target, rows, length = (corner + first, height, width) if is_direct else (scratch, 1, height * width)
            table, line = int64(tables.ctypes.data) + 256 * index, int64(lines.ctypes.data) + LINE_BYTES * index
            kind = byte_at(line, KIND) if len(lines) and length >= WIDTH else NO_LINE
            if _TAKES_LINES and kind == SLOPED:
                poisoned |= sloped_rows(line, source, target, rows, length, stride) < byte_at(line, FIRST)
            elif _TAKES_LINES and kind == CAPPED:
                poisoned |= capped_rows(line, source, target, rows, length, stride) < byte_at(line, FIRST)
            elif _TAKES_LINES and kind == SAME:
                poisoned |= copied_rows(line, source, target, rows, length, stride) < byte_at(line, FIRST)
            elif CAN_LOOK_UP and length >= WIDTH:
                poisoned |= looked_up_rows(table, source, target, rows, length, stride) == POISON
            else:
                for number in range(rows):
                    for at in range(length):
                        entry = byte_at(table, uint8(byte_at(source + number * length, at)))
                        set_byte(target + number * stride, at, entry)
                        poisoned |= entry == POISON
            if not is_direct:
                _spread_rows(scratch, corner, height, width, stride, room)  # Later inputs mend what this spoils.
            corner, room = corner + whole, room - whole
    return poisoned


def build() -> Build:
    layout, tables = types.Array(int64, 1, "C", readonly=True), types.Array(int8, 2, "C", readonly=True)
    return prepare(interleave, types.boolean(int64, int64, layout, tables, int8[:, ::1], ADDRESSES))
