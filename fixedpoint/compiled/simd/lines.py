"""Finding the line in a table of 256 signed bytes. With AVX2, computing a line takes a third as long as looking up.

Requantizing scales a byte and truncates it toward zero. That is a line rounded down, which drops by about one where it
crosses zero. The search may go wrong, so a line is kept only if the vector code gives every entry with it.
"""

from typing import Any

from numba import int8, int64
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, POISON
from fixedpoint.compiled.simd.addresses import byte_at, set_byte, stack_bytes
from fixedpoint.compiled.simd.byte_vectors import WIDTH, exceeds, filled, load, store, weighted_sum

NO_LINE, SAME, SLOPED = range(3)
"""The kinds of line. A line is its kind, the first and last inputs that it serves, and what `on_line` takes."""

_FINEST_SHIFT, _LEAST_SHIFT = 15, 8
_LARGEST_SLOPE = 0xFE00  # leaves the search some room within two digits
_LARGEST_OFFSET = 250 << _FINEST_SHIFT
_TRIES = 8
_FAR = 1 << 40

_sum = weighted_sum(1, 8, toward_zero=False)


@register_jitable(**OPTIONS)
def on_line(line: Any, x: Any) -> Any:
    slope, drop, offset, shift, last_before_drop = line
    return _sum((slope, drop, offset, shift), x, exceeds(x, filled(last_before_drop)))


@register_jitable(**OPTIONS)
def _correction(most: Any, least: Any, shift: Any) -> Any:
    """The least change of slope that lets one offset suit two entries. Each is packed as in `_search`."""
    excess, run = (most >> 8) - (least >> 8) - (1 << shift) + 1, (most & 255) - (least & 255)
    if excess <= 0 or run == 0:
        return 0
    return (excess + run - 1) // run if run > 0 else excess // run


@register_jitable(**OPTIONS)
def _search(table: Any, first: Any, last: Any, slope: Any, shift: Any) -> Any:
    """Each entry bounds the offset on its side of zero. Where two bounds cross, they show how to change the slope."""
    for _ in range(_TRIES):
        left_most = right_most = -_FAR
        left_least = right_least = _FAR
        for x in range(first, last + 1):
            y = int64(byte_at(table, x))
            bound = ((y << shift) - slope * x) << 8 | x + 128
            # It is not known on which side a zero lies, so it sets just the bound that holds on both.
            left_most = max(left_most, bound if y <= 0 else -_FAR)
            left_least = min(left_least, bound if y < 0 else _FAR)
            right_most = max(right_most, bound if y > 0 else -_FAR)
            right_least = min(right_least, bound if 0 <= y < 127 else _FAR)
        change = _correction(left_most, left_least, shift) or _correction(right_most, right_least, shift)
        if change == 0:
            break
        slope += change
    right = (min(left_least, right_least) >> 8) + (1 << shift) - 1
    left = max(left_most >> 8, right)
    return slope, left - right, left, shift, min(max((-right - 1) // max(slope, 1), -128), 127)


@register_jitable(**OPTIONS)
def _gives_table(line: Any, table: Any, first: Any, last: Any) -> Any:
    results = stack_bytes(256) + 128
    for x in range(-128, 128):
        set_byte(results, x, x)
    for at in range(results - 128, results + 128, WIDTH):
        store(at, on_line(line, load(at)))
    differs = False
    for x in range(first, last + 1):
        differs |= byte_at(results, x) != byte_at(table, x)
    return not differs


@register_jitable(**OPTIONS)
def fit(unsigned_table: Any, out: Any) -> None:
    """Fill `out` with the line of the table at an address. Only the table's ends may be poisoned."""
    table = stack_bytes(256) + 128  # where the entry of 0 stands, so that an index is signed
    for at in range(0, 256, WIDTH):
        store(table + int8(at), load(unsigned_table + at))
    first, last = -128, 127
    while first < last and byte_at(table, first) == POISON:
        first += 1
    while first < last and byte_at(table, last) == POISON:
        last -= 1
    is_same, has_poison, saturated = True, False, 0
    for x in range(first, last + 1):
        is_same &= byte_at(table, x) == int8(x)
        has_poison |= byte_at(table, x) == int8(POISON)
        saturated += byte_at(table, x) == int8(127)
    top, lowest, shift = max(last - saturated, first), int64(byte_at(table, first)), _FINEST_SHIFT
    slope = (byte_at(table, top) - lowest << shift) // max(top - first, 1)
    offset = abs((lowest << shift) - slope * first)
    while shift > _LEAST_SHIFT and (slope > _LARGEST_SLOPE or offset > _LARGEST_OFFSET):
        shift, slope, offset = shift - 1, slope >> 1, offset >> 1
    line = _search(table, first, last, slope, shift)
    kind = NO_LINE if has_poison else SAME if is_same else SLOPED if _gives_table(line, table, first, last) else NO_LINE
    out[0], out[1], out[2] = kind, first, last
    out[3], out[4], out[5], out[6], out[7] = line
