"""The loop that joins bytes through tables. `execution.byte_joins` prepares its arguments, and has its plain form."""

from typing import Any

from numba import int8, int64, types, uint8
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, POISON, Build
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.simd.addresses import ADDRESSES, LONGEST_SPREAD, byte_at, set_byte, spread_rows, stack_bytes
from fixedpoint.compiled.simd.byte_vectors import (
    CAN_LOOK_UP,
    WIDTH,
    filled,
    least_unsigned,
    lesser_unsigned,
    load,
    look_up,
    store,
    wrapping_add,
)
from fixedpoint.compiled.simd.lines import NO_LINE, SAME, fit, on_line

_TAKES_LINES = WIDTH < 64
_SCRATCH = 1 << 14
# A row's last vector overlaps the one before it. Below this length the repeated work outweighs a second copy.
_DIRECT_FROM = 64 if WIDTH == 64 else LONGEST_SPREAD + 1


# Each step gives a vector's results, and the bytes that show whether any of those is poisoned.


@register_jitable(**OPTIONS)
def _looked_up(table: Any, x: Any) -> Any:
    entries = look_up(table, x)
    return entries, entries


@register_jitable(**OPTIONS)
def _computed(line: Any, x: Any) -> Any:
    return on_line(line, x), x


@register_jitable(**OPTIONS)
def _copied(_: Any, x: Any) -> Any:
    return x, x


@register_jitable(**OPTIONS)
def _by_vectors(step: Any, form: Any, first: Any, last: Any, place: Any) -> Any:
    """Tell whether any of the showing bytes is outside `first` to `last`."""
    source, target, rows, length, stride = place
    turn, least = 255 - last, filled(255)  # adding `turn` makes `last` the greatest byte, and wraps those past it round
    for _ in range(rows):
        for start in range(0, length, WIDTH):
            at = min(start, length - WIDTH)
            results, showing = step(form, load(source + at))
            store(target + at, results)
            least = lesser_unsigned(least, wrapping_add(showing, filled(turn)))
        source += length
        target += stride
    return least_unsigned(least) < first + turn


@register_jitable(**OPTIONS)
def _by_bytes(table: Any, place: Any) -> Any:
    source, target, rows, length, stride = place
    least = int8(127)
    for row in range(rows):
        for at in range(length):
            entry = byte_at(table, uint8(byte_at(source + row * length, at)))
            set_byte(target + row * stride, at, entry)
            least = min(least, entry)
    return least == POISON


@register_jitable(**OPTIONS)
def _translate(table: Any, lines: Any, index: Any, place: Any) -> Any:
    """Pass packed rows through a table, and tell whether any byte is poisoned."""
    is_wide = place[3] >= WIDTH
    if _TAKES_LINES and is_wide and len(lines) and lines[index, 0] != NO_LINE:
        line = lines[index]
        if line[0] == SAME:
            return _by_vectors(_copied, None, line[1], line[2], place)
        return _by_vectors(_computed, (line[3], line[4], line[5], line[6], line[7]), line[1], line[2], place)
    if CAN_LOOK_UP and is_wide:
        return _by_vectors(_looked_up, table, POISON + 1, 127, place)
    return _by_bytes(table, place)


def interleave(start: Any, stop: Any, layout: Any, tables: Any, lines: Any, arrays: Any) -> Any:
    """An item is a row of the output, or one of the `pieces` of a long row. Short rows go in cache-sized blocks.

    `arrays` are the output and then the inputs. With no items, this fills `lines` instead.
    """
    stride, pieces, lengths = layout[0], layout[1], layout[2:]
    if _TAKES_LINES and stop == 0:
        for index in range(len(lines)):
            fit(int64(tables.ctypes.data) + 256 * index, lines[index])
    scratch = stack_bytes(_SCRATCH)
    block = max(_SCRATCH // stride, 1) if pieces == 1 else 1
    poisoned = False
    for item in range(start, stop, block):
        row, piece, rows = item // pieces, item % pieces, min(block, stop - item)
        corner = arrays[0] + row * stride
        for index in range(len(lengths)):
            whole = lengths[index]
            first = whole * piece // pieces
            length = whole * (piece + 1) // pieces - first
            source, target = arrays[1 + index] + row * whole + first, corner + first
            corner += whole
            is_direct = length >= _DIRECT_FROM or rows == 1 or length % WIDTH == 0
            place = (source, target, rows, length, stride) if is_direct else (source, scratch, 1, rows * length, 0)
            poisoned |= _translate(int64(tables.ctypes.data) + 256 * index, lines, index, place)
            if not is_direct:
                spread_rows(scratch, target, rows, length, stride)
    return poisoned


def build() -> Build:
    layout, tables = (types.Array(entry, 1, "C", readonly=True) for entry in (int64, int8))
    signature = types.boolean(int64, int64, layout, tables, int64[:, ::1], ADDRESSES)
    return prepare(interleave, signature, seconds=1.7 if _TAKES_LINES else 0.6)
