"""The loops that make and apply tables. `execution.byte_tables` prepares their arguments, and has the plain forms."""

from typing import Any

import numpy as np
from numba import int8, int64, types, uint8, uint64
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, POISON, Build
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.format_type import FormatType, trouble_of
from fixedpoint.compiled.loops import array_type
from fixedpoint.compiled.simd.byte_vectors import WIDTH, filled, least_of, lesser, load, store, weighted_sum
from fixedpoint.compiled.simd.instructions import ADDRESSES, byte_at, set_byte
from fixedpoint.formats import I8, Format

# `prepare` binds these two anew for each kernel.
ALGORITHM: Any = None
watch: Any = None

_BYTES = array_type(I8.storage, 1)

_coarse_sum, _fine_sum = weighted_sum(2), weighted_sum(3)


def tabulate(start: Any, stop: Any, out: Any, codes: Any) -> Any:
    for index in range(start, stop):
        for byte in range(256):
            f = watch()
            entry = ALGORITHM(f, int64(int8(byte)), index, codes)
            out[uint64(index), uint64(byte)] = POISON if trouble_of(f) else entry
    return False


@register_jitable(**OPTIONS)
def _by_sum(weighted: Any, form: Any, start: Any, stop: Any, arrays: Any) -> Any:
    out, first, second = arrays[0], arrays[1], arrays[2]
    least = filled(127)
    for next_start in range(start, stop, WIDTH):
        at = min(next_start, stop - WIDTH)
        a, b = load(first + at), load(second + at)
        results = weighted(form, a, b)
        store(out + at, results)
        least = lesser(least, lesser(lesser(a, b), results))
    return least_of(least) == POISON


def pairs(start: Any, stop: Any, table: Any, plane: Any, arrays: Any) -> Any:
    """`plane` is how many low digits a form has, or 0 if there is none, and then the form."""
    form = (plane[1], plane[2], plane[3], plane[4])
    if plane[0] == 2 and stop - start >= WIDTH:
        return _by_sum(_coarse_sum, form, start, stop, arrays)
    if plane[0] == 3 and stop - start >= WIDTH:
        return _by_sum(_fine_sum, form, start, stop, arrays)
    out, first, second = arrays[0], arrays[1], arrays[2]
    least = int8(127)
    for at in range(start, stop):
        entry = table[uint64(uint8(byte_at(first, at))) << uint8(8) | uint64(uint8(byte_at(second, at)))]
        set_byte(out, at, entry)
        least = min(least, entry)
    return least == POISON


def gather(start: Any, stop: Any, out: Any, table: Any, low: Any, high: Any, indices: Any) -> Any:
    """Tell whether any index is outside `low` to `high`."""
    least, greatest = int8(127), int8(-128)
    for at in range(start, stop):
        least, greatest = min(least, indices[at]), max(greatest, indices[at])
    for at in range(start, stop):
        out[at] = table[uint8(indices[at])]
    return least < low or greatest > high


def build_tabulate(algorithm: Any, f: Format, codes: np.dtype[Any]) -> Build:
    signature = types.boolean(int64, int64, int8[:, ::1], array_type(codes, 1))
    return prepare(tabulate, signature, algorithm, FormatType.of(f, f.kernel_widths[0], has_one_divisor=True))


def build_pairs() -> Build:
    return prepare(pairs, types.boolean(int64, int64, _BYTES, array_type(np.dtype(np.int64), 1), ADDRESSES))


def build_gather(dtype: np.dtype[Any]) -> Build:
    out, table = array_type(dtype, 1, readonly=False), array_type(dtype, 1)
    return prepare(gather, types.boolean(uint64, uint64, out, table, int64, int64, _BYTES))
