"""The loop that joins bytes through tables. `execution.interleaving` prepares its arguments, and has its plain form."""

from typing import Any

from numba import int8, int64, types, uint8
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, Build
from fixedpoint.compiled.addresses import ADDRESSES, byte_at, move, set_byte, stack_bytes
from fixedpoint.compiled.byte_terms import POISON
from fixedpoint.compiled.byte_vectors import (
    CAN_LOOK_UP,
    WIDTH,
    filled,
    least_of,
    lesser,
    load,
    look_up,
    store,
    wrapping_add,
)
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.lines import NO_LINE, SAME, SLOPED, fit, on_line

_TAKES_LINES = WIDTH < 64
_SCRATCH = 1 << 14
# A row's last vector overlaps the one before it. Below this length the repeated work outweighs a second copy.
_DIRECT_FROM = 64 if WIDTH == 64 else 128


# Each step gives a vector's results, and the bytes whose least shows whether any of those is poisoned.


@register_jitable(**OPTIONS)
def _looked_up(table: Any, _: Any, x: Any) -> Any:
    entries = look_up(table, x)
    return entries, entries


@register_jitable(**OPTIONS)
def _computed(line: Any, turn: Any, x: Any) -> Any:
    return on_line(line, x), wrapping_add(x, filled(turn))


@register_jitable(**OPTIONS)
def _copied(_: Any, turn: Any, x: Any) -> Any:
    return x, wrapping_add(x, filled(turn))


@register_jitable(**OPTIONS)
def _by_vectors(step: Any, form: Any, turn: Any, place: Any) -> Any:
    source, target, rows, length, stride = place
    least = filled(127)
    for _ in range(rows):
        for start in range(0, length, WIDTH):
            at = min(start, length - WIDTH)
            results, witnesses = step(form, turn, load(source + at))
            store(target + at, results)
            least = lesser(least, witnesses)
        source += length
        target += stride
    return least_of(least)


@register_jitable(**OPTIONS)
def _by_bytes(table: Any, place: Any) -> Any:
    source, target, rows, length, stride = place
    least = int8(127)
    for row in range(rows):
        for at in range(length):
            entry = byte_at(table, uint8(byte_at(source + row * length, at)))
            set_byte(target + row * stride, at, entry)
            least = min(least, entry)
    return least


@register_jitable(**OPTIONS)
def _translate(table: Any, lines: Any, index: Any, place: Any) -> Any:
    """Pass packed rows through a table, and tell whether any byte is poisoned."""
    is_wide = place[3] >= WIDTH
    if _TAKES_LINES and is_wide and len(lines) and lines[index, 0] != NO_LINE:
        line = lines[index]
        turn = 127 - line[2]  # which wraps the inputs past the line's last round to below its first
        if line[0] == SLOPED:
            return _by_vectors(_computed, (line[3], line[4], line[5], line[6], line[7]), turn, place) < line[1] + turn
        return _by_vectors(_copied, SAME, turn, place) < line[1] + turn
    if CAN_LOOK_UP and is_wide:
        return _by_vectors(_looked_up, table, 0, place) == POISON
    return _by_bytes(table, place) == POISON


def _row_spreader(width: int) -> Any:
    """The function that copies packed rows of under twice `width` bytes apart, in moves of a fixed size."""
    narrower = _row_spreader(width // 2) if width > 1 else None

    @register_jitable(**OPTIONS)
    def spread(source: Any, target: Any, rows: Any, length: Any, stride: Any) -> None:
        if narrower is not None and length < width:
            narrower(source, target, rows, length, stride)
        elif length == width:
            for row in range(rows):
                move(width, source + row * width, target + row * stride)
        else:
            for _ in range(rows):
                move(width, source, target)
                move(width, source + length - width, target + length - width)
                source += length
                target += stride

    return spread


_spread_rows = _row_spreader(_DIRECT_FROM // 2)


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
                _spread_rows(scratch, target, rows, length, stride)
    return poisoned


def build() -> Build:
    layout, tables = (types.Array(entry, 1, "C", readonly=True) for entry in (int64, int8))
    return prepare(interleave, types.boolean(int64, int64, layout, tables, int64[:, ::1], ADDRESSES), seconds=1.0)
