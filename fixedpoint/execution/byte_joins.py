"""Laying the rows of several arrays of bytes side by side, while each array passes through its own table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from fixedpoint.compiled import LINE_BYTES, POISON
from fixedpoint.execution import engine, memory
from fixedpoint.execution.threads import share
from fixedpoint.formats import Codes

_LINE_FROM = 1 << 15  # Smaller inputs repay the search for their lines only if the same tables come again.
_NO_LINES = np.empty((0, LINE_BYTES), np.int8)
_BLOCK = 1 << 17  # Plain code takes this many bytes at a time, which bounds its extra memory.
_BYTES_PER_THREAD = 1 << 20

_kernel = engine.kernel("simd.join_loops.build")


@dataclass(slots=True)
class JoinTables:
    entries: Codes
    """A row of 256 for each input."""
    may_poison: bool
    uses: int = 0
    lines: Codes = field(default_factory=lambda: _NO_LINES)


class ByteJoin:
    """A join along an axis, for inputs of these shapes. They must agree on every other axis."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], axis: int, dtype: np.dtype[Any]) -> None:
        first = shapes[0]
        self.shape = (*first[:axis], sum(shape[axis] for shape in shapes), *first[axis + 1 :]) if first else ()
        self._rows, self._lengths = rows, lengths = prod(first[:axis]), [prod(shape[axis:]) for shape in shapes]
        self._size, stride = prod(self.shape), sum(lengths)
        pieces = stride // _BLOCK + 1  # Threads can then share a single long row.
        self._items, self._threads = rows * pieces, self._size // _BYTES_PER_THREAD
        self._layout = np.array([stride, pieces, *lengths], np.int64)
        self._empty = memory.allocator(self.shape, dtype)
        self._uses_until_lines = 1 if self._size >= _LINE_FROM * len(lengths) else 2

    def run(self, tables: JoinTables, inputs: Sequence[Codes]) -> Codes | None:
        """Join contiguous arrays. Meeting a poison gives `None`."""
        if (entry := _kernel.entry()) is None or not self._size:
            return self._plain(inputs, tables.entries, tables.may_poison)
        tables.uses += 1
        if tables.uses == self._uses_until_lines and tables.may_poison:
            entry(0, 0, self._layout, tables.entries, lines := np.empty((len(inputs), LINE_BYTES), np.int8), [])
            tables.lines = lines
        arrays = [out := self._empty(), *inputs]
        if self._threads > 1:
            poisoned = share(entry, self._items, self._threads, self._layout, tables.entries, tables.lines, arrays)
        else:
            poisoned = entry(0, self._items, self._layout, tables.entries, tables.lines, arrays)
        return None if poisoned and tables.may_poison else out

    def _plain(self, inputs: Sequence[Codes], tables: Codes, may_poison: bool) -> Codes | None:
        started, out = perf_counter(), self._empty()
        if not self._size:
            return out
        target, offset = out.reshape(self._rows, -1), 0
        for codes, length, table in zip(inputs, self._lengths, tables, strict=True):
            source, step = codes.reshape(self._rows, length), max(_BLOCK // max(length, 1), 1)
            for row in range(0, self._rows, step):
                for column in range(0, length, _BLOCK):
                    block = source if codes.size <= _BLOCK else source[row : row + step, column : column + _BLOCK]
                    translated = block.tobytes().translate(table.data)
                    if may_poison and POISON % 256 in translated:
                        return None
                    columns = slice(offset + column, offset + column + block.shape[1])
                    target[row : row + step, columns] = np.ndarray(block.shape, out.dtype, translated)
            offset += length
        _kernel.ran_plain(perf_counter() - started)
        return out
