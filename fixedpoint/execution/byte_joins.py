"""Laying the rows of several arrays of bytes side by side, while each array passes through its own table."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from operator import itemgetter
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from fixedpoint.compiled import LINE_FIELDS, POISON
from fixedpoint.execution import engine, memory
from fixedpoint.execution.byte_tables import BLOCK, BYTES_PER_THREAD
from fixedpoint.execution.threads import share
from fixedpoint.formats import Codes

Join: TypeAlias = Callable[[list[Codes]], Codes | None]

_TINY = 256  # bytes for which a call costs more than the work, and the fewest calls win
_LINE_FROM = 4096  # bytes of an input, on average. Fewer do not repay the search for its table's line.
_NO_LINES = np.empty((0, LINE_FIELDS), np.int64)

_kernel = engine.kernel("simd.join_loops.build")


class Interleaving:
    """An output of `shape` that has `rows` rows, to each of which the inputs give `lengths` bytes."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], rows: int, lengths: Sequence[int]) -> None:
        self._shape, self._dtype, self._rows, self._lengths = shape, dtype, rows, lengths
        self._size, stride = prod(shape), sum(lengths)
        pieces = stride // BLOCK + 1  # so that threads can share a single long row
        self._items = rows * pieces
        self._layout = np.array([stride, pieces, *lengths], np.int64)
        self._empty = memory.allocator(shape, dtype)

    def through(self, tables: Codes, *, may_poison: bool) -> Join:
        """The join, given 256 entries for each input. It takes contiguous arrays, and gives `None` on a poison."""
        layout, items, empty, threads = self._layout, self._items, self._empty, self._size // BYTES_PER_THREAD
        takes_lines = may_poison and self._size >= _LINE_FROM * len(self._lengths)
        lines = None if takes_lines else _NO_LINES
        plain = self._tiny if self._size <= _TINY else self._plain
        if not self._size:
            return lambda _: empty()

        def join(inputs: list[Codes]) -> Codes | None:
            nonlocal lines
            if (entry := _kernel.entry()) is None:
                return plain(inputs, tables, may_poison)
            if lines is None:
                entry(0, 0, layout, tables, fitted := np.empty((len(inputs), LINE_FIELDS), np.int64), [])
                lines = fitted
            arrays = [out := empty(), *inputs]
            if threads > 1:
                poisoned = share(entry, items, threads, layout, tables, lines, arrays)
            else:
                poisoned = entry(0, items, layout, tables, lines, arrays)
            return None if poisoned and may_poison else out

        return join

    def _tiny(self, inputs: list[Codes], tables: Codes, may_poison: bool) -> Codes | None:
        parts = self._split(tables.tobytes())
        translated = b"".join(map(bytes.translate, map(np.ndarray.tobytes, inputs), parts))
        if may_poison and POISON % 256 in translated:
            return None
        end_to_end: Codes = np.ndarray(self._shape, self._dtype, translated)
        return end_to_end if self._rows == 1 else end_to_end.take(self._order)

    @cached_property
    def _split(self) -> Callable[[bytes], tuple[bytes, ...]]:
        # One slice too many, so that even a single table comes in a tuple.
        return itemgetter(*(slice(256 * index, 256 * index + 256) for index in range(len(self._lengths) + 1)))

    @cached_property
    def _order(self) -> Codes:
        """Where each output byte stands when the inputs are laid end to end."""
        places = np.split(np.arange(self._size), np.cumsum(self._lengths[:-1], dtype=int) * self._rows)
        return np.hstack([part.reshape(self._rows, -1) for part in places]).reshape(self._shape)

    def _plain(self, inputs: list[Codes], tables: Codes, may_poison: bool) -> Codes | None:
        started, out = perf_counter(), self._empty()
        target, offset = out.reshape(self._rows, -1), 0
        for codes, length, table in zip(inputs, self._lengths, tables.reshape(-1, 256), strict=True):
            source, step = codes.reshape(self._rows, length), BLOCK // (length or 1) or 1
            for row in range(0, self._rows, step):
                for column in range(0, length, BLOCK):
                    block = source if codes.size <= BLOCK else source[row : row + step, column : column + BLOCK]
                    translated = block.tobytes().translate(table.data)
                    if may_poison and POISON % 256 in translated:
                        return None
                    place = offset + column
                    target[row : row + step, place : place + block.shape[1]] = np.ndarray(
                        block.shape, out.dtype, translated
                    )
            offset += length
        _kernel.ran_plain(perf_counter() - started)
        return out
