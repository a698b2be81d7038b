"""Applying tables to bytes. An entry whose computation panics holds a *poison* value, which no true result has."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from fixedpoint.execution import engine, memory
from fixedpoint.execution.threads import share
from fixedpoint.formats import Codes, holds_python_ints

EVERY_I8 = np.arange(256, dtype=np.uint8).view(np.int8)
"""In the order of a table."""

_BLOCK = 1 << 17  # bytes that plain code takes at a time, which bounds its extra memory
_TINY = 256  # bytes for which a call costs more than the work, and the fewest calls win
_GROUP = 4  # inputs to one call of the kernel
_BYTES_PER_THREAD = 1 << 19
_LOOKUPS_PER_THREAD = 1 << 17
_NOTHING = np.empty(0, np.uint8)


_interleave = engine.kernel("table_loops.build_interleave")


class Interleaving:
    """Rows of several inputs laid side by side, each input passing through its own table of 256 bytes."""

    def __init__(self, rows: int, lengths: Sequence[int], tables: Sequence[bytes], poison: int | None) -> None:
        self._rows, self._lengths, self._tables, self._poison = rows, lengths, tables, poison
        stride = sum(lengths)
        self._size = rows * stride
        pieces = stride // _BLOCK + 1  # so that threads can share a single long row
        self._items = rows * pieces
        self._groups = []
        offset = 0
        for start in range(0, len(lengths), _GROUP):
            group = slice(start, start + _GROUP)
            layout = np.array([stride, pieces, -1 if poison is None else poison, offset, *lengths[group]], np.int64)
            padding = [_NOTHING] * (_GROUP - len(lengths[group]))
            self._groups.append((group, layout, np.frombuffer(b"".join(tables[group]), np.uint8), padding))
            offset += sum(lengths[group])

    def __call__(self, inputs: list[Codes], dtype: np.dtype[Any]) -> Codes | None:
        """The flat result, or `None` if it is poisoned. The inputs must be flat, contiguous and of the stated sizes."""
        if self._size <= _TINY:
            translated = b"".join(map(bytes.translate, map(np.ndarray.tobytes, inputs), self._tables))
            if self._poison is not None and self._poison in translated:
                return None
            end_to_end = np.frombuffer(translated, dtype)
            return end_to_end if self._rows == 1 else end_to_end[self._order]
        out = memory.empty((self._size,), dtype)
        if (entry := _interleave.entry()) is None:
            started = perf_counter()
            poisoned = self._plain(inputs, out)
            _interleave.ran_plain(perf_counter() - started)
            return None if poisoned else out
        threads = self._size // _BYTES_PER_THREAD
        for group, layout, tables, padding in self._groups:
            if share(entry, self._items, threads, out, layout, tables, *inputs[group], *padding):
                return None
        return out

    @cached_property
    def _order(self) -> Codes:
        """Where each output byte stands when the inputs are laid end to end."""
        places = np.split(np.arange(self._size), np.cumsum(self._lengths[:-1], dtype=int) * self._rows)
        return np.hstack([part.reshape(self._rows, n) for part, n in zip(places, self._lengths, strict=True)]).ravel()

    def _plain(self, inputs: list[Codes], out: Codes) -> bool:
        target, offset = out.reshape(self._rows, -1), 0
        for codes, length, table in zip(inputs, self._lengths, self._tables, strict=True):
            source, step = codes.reshape(self._rows, length), _BLOCK // (length or 1) or 1
            for row in range(0, self._rows, step):
                for column in range(0, length, _BLOCK):
                    block = source if codes.size <= _BLOCK else source[row : row + step, column : column + _BLOCK]
                    translated = block.tobytes().translate(table)
                    if self._poison is not None and self._poison in translated:
                        return True
                    place = offset + column
                    target[row : row + step, place : place + block.shape[1]] = np.ndarray(
                        block.shape, out.dtype, translated
                    )
            offset += length
        return False


_linear = engine.kernel("table_loops.build_linear")


def every_pair() -> tuple[Codes, Codes]:
    """The two i8 inputs of each entry in a table of 65,536."""
    return np.repeat(EVERY_I8, 256), np.tile(EVERY_I8, 256)


class Gathering:
    """A table of 256 entries for one input of bytes, or of 65,536 for two. Bytes count as unsigned.

    `plane` is a guess that an i8 table of two inputs is `plane[0] * a + plane[1] * b + plane[2]`, truncated. Arithmetic
    is several times as quick as looking up, so it takes over if it gives every entry.
    """

    def __init__(self, table: Codes, poison: int, plane: Sequence[Fraction] = ()) -> None:
        self._table, self._poison, self._plane = table, poison, plane
        self._kernel = None if holds_python_ints(table) else engine.kernel("table_loops.build_gather", table.dtype)

    @cached_property
    def _form(self) -> tuple[int, ...] | None:
        if not self._plane or not (entry := _linear.entry(expected_seconds=math.inf)):
            return None
        reach = 128 * (abs(self._plane[0]) + abs(self._plane[1])) + abs(self._plane[2]) + 2
        shift = max(31 - math.ceil(reach).bit_length(), 0)
        # Rounding the weights moves a sum by at most 129, and the slack lifts one that should be whole back up.
        form = (*(round(term * 2**shift) for term in self._plane), 129, shift)
        out = np.empty(len(self._table), np.int8)
        if shift:
            entry(0, len(out), out, form, *every_pair())
        return form if shift and np.array_equal(out, self._table) else None

    def __call__(self, first: Codes, second: Codes = _NOTHING) -> Codes | None:
        """The flat result, or `None` if it is poisoned. The inputs must be flat, contiguous and of one size."""
        size = len(first)
        out = memory.empty((size,), self._table.dtype)
        if self._kernel and (entry := self._kernel.entry()):
            if self._form and (entry_by_form := _linear.entry()):
                poisoned = share(entry_by_form, size, size // _BYTES_PER_THREAD, out, self._form, first, second)
                return None if poisoned else out
            threads = size // _LOOKUPS_PER_THREAD
            return None if share(entry, size, threads, out, self._table, self._poison, first, second) else out
        started = perf_counter()
        step = _BLOCK // 8  # NumPy widens each index to 8 bytes
        for start in range(0, size, step):
            block = slice(start, start + step)
            index = first[block].view(np.uint8)
            if len(second):
                index = index.astype(np.uint16) << 8 | second[block].view(np.uint8)
            if self._poison in self._table.take(index, out=out[block], mode="wrap"):
                return None
        if self._kernel:
            self._kernel.ran_plain(perf_counter() - started)
        return out
