"""Computing a table of 256 signed bytes that lies on a line. With AVX2 that takes four shuffles, and looking up 16.

Cut the inputs into *rows* of 16. On a line rounded down, an entry is `floor(start[row] + rise[column])`: the two whole
parts, and one more if the two fractions carry. A shuffle looks up each of those four. Requantizing truncates toward
zero, so its line jumps by about one there; the rows are shifted so that the jump falls between two of them. That
makes 17 rows. The lowest gets its parts from the zero that a shuffle gives for a negative index.
"""

from collections.abc import Callable
from typing import Any

from numba import int64, uint64
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, POISON
from fixedpoint.compiled.simd import byte_vectors as vectors
from fixedpoint.compiled.simd.instructions import emit_byte
from fixedpoint.compiled.simd.lanes import reserve

NO_LINE, SAME, SLOPED, CAPPED = range(4)
"""The kinds of line. A capped one gives 127 past its last input."""

# A line is four tables of 16 bytes, and then five single bytes.
_ROW_WHOLES, _ROW_FRACTIONS, _COLUMN_WHOLES, _COLUMN_ROOMS = range(0, 64, 16)
KIND, FIRST, _LAST, _SHIFT, _MASK = range(64, 69)

_FRACTION_BITS = 6
_UNIT = 1 << _FRACTION_BITS
_MOST_PASSES = 12
_FAR = 1 << 20


def _sloped(builder: Any, line: Any) -> Callable[[Any], Any]:
    places = _ROW_WHOLES, _ROW_FRACTIONS, _COLUMN_WHOLES, _COLUMN_ROOMS
    row_whole, row_fraction, column_whole, column_room = (vectors.table_of_16(builder, line, at) for at in places)
    shift = vectors.emit_filled(builder, emit_byte(builder, line, _SHIFT))
    mask = vectors.emit_filled(builder, emit_byte(builder, line, _MASK))  # LLVM would load a constant in every turn.
    second_row = builder.sub(vectors.emit_filled(builder, -128 + 16), shift)

    def step(x: Any) -> Any:
        column = builder.and_(x, mask)
        row = builder.and_(vectors.shifted_pairs(builder, builder.add(x, shift), 4), mask)
        row = builder.or_(row, vectors.exceeds(builder, second_row, x))
        carries = vectors.exceeds(builder, row_fraction(row), column_room(column))
        return builder.sub(builder.add(row_whole(row), column_whole(column)), carries), x

    return step


def _capped(builder: Any, line: Any) -> Callable[[Any], Any]:
    sloped, last = _sloped(builder, line), vectors.emit_filled(builder, emit_byte(builder, line, _LAST))
    highest = vectors.emit_filled(builder, 127)
    return lambda x: (builder.select(builder.icmp_signed(">", x, last), highest, sloped(x)[0]), x)


sloped_rows, capped_rows = vectors.row_loop(_sloped), vectors.row_loop(_capped)


@register_jitable(**OPTIONS)
def fit(table: Any, line: Any) -> None:
    """Fill `line` for a table, whose poisoned entries must all be at its lower end.

    Each entry bounds the sum of a start and a rise from both sides. Where a sum is too low the start goes up, and where
    it is too high the rise goes down. A line is kept only after a pass in which every entry holds.
    """
    first, last = -128, 127
    while first < 127 and table[first] == POISON:
        first += 1
    while last > first and table[last] == 127:
        last -= 1
    is_same, has_poison, signs = True, False, 0
    for x in range(first, 128):
        entry = table[uint64(x & 255)]
        is_same &= entry == x
        has_poison |= entry == POISON
        signs += int64(entry < 0) + int64(entry <= 0)
    line[KIND], line[FIRST], line[_LAST] = SAME if is_same and not has_poison else NO_LINE, first, last
    if is_same or has_poison:
        return
    scratch = reserve(2, 32)
    starts, rises = scratch[0], scratch[1]
    slope = (table[last] - table[first] + int64(table[first] < 0) << 16) // ((last - first) | 1)
    middle_of_zeros = first + (signs >> 1)
    for jump in range(middle_of_zeros, middle_of_zeros + 16):
        shift = -jump & 15
        for index in range(17):
            starts[index] = -_FAR
            rises[index] = slope * _UNIT * (index + shift & 15) >> 16
        for _ in range(_MOST_PASSES):
            holds = True
            for x in range(first, last + 1):
                row, column = uint64(x + 128 + shift >> 4), uint64(x & 15)
                lack = _UNIT * table[uint64(x & 255)] - starts[row] - rises[column]
                if lack > 0:
                    starts[row] += lack
                    holds = False
                elif lack <= -_UNIT:
                    rises[column] += lack + _UNIT - 1
                    holds = False
            if holds:
                for index in range(16):
                    # The vector code numbers the rows from the middle one, and row 0 must have a start of zero.
                    start, rise = starts[(index + 7 & 15) + 1] - starts[0], rises[index] + starts[0]
                    line[_ROW_WHOLES + index] = start >> _FRACTION_BITS
                    line[_ROW_FRACTIONS + index] = start & _UNIT - 1
                    line[_COLUMN_WHOLES + index] = rise >> _FRACTION_BITS
                    line[_COLUMN_ROOMS + index] = ~rise & _UNIT - 1
                line[KIND], line[_SHIFT], line[_MASK] = CAPPED if last < 127 else SLOPED, shift, 15
                return
