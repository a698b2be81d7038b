"""Tables of an algorithm's results on every byte, or on every pair: making them, and looking elements up in them.

A table is in the order of the unsigned bytes. Using one gives `None` where an element's computation would panic.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from math import ceil
from time import perf_counter

import numpy as np

from fixedpoint.compiled import POISON, CannotCompile, Entry
from fixedpoint.execution import arrays, engine, memory
from fixedpoint.execution.threads import share
from fixedpoint.formats import I8, I64, LONG, Codes, Format, Stored, holds_python_ints, to_long
from fixedpoint.panics import CairoPanic

EVERY_I8 = np.arange(256, dtype=np.uint8).view(np.int8)
"""Every byte, in the order of a table's entries."""

PLAIN_SECONDS_PER_ENTRY = 20 * engine.STEP_SECONDS

_INDICES = 1 << 14  # Plain code takes this many at a time, since NumPy widens each to 8 bytes.
_PAIRS_PER_THREAD = 1 << 18
_LOOKUPS_PER_THREAD = 1 << 17
_NO_FORM = np.zeros(5, np.int64)

_pairs = engine.kernel("simd.table_loops.build_pairs")


class Tabulating:
    """Makes `count` tables of i8, one in each row, from `algorithm(f, byte, index of the table, codes)`."""

    def __init__(self, algorithm: arrays.Algorithm, f: Format, count: int) -> None:
        self._algorithm, self._f, self.count = algorithm, f, count
        self._is_long = 64 not in f.kernel_widths
        self.kernel = engine.kernel(
            "simd.table_loops.build_tabulate", algorithm, f, LONG if self._is_long else I64.storage
        )
        self._seconds = 256 * count * PLAIN_SECONDS_PER_ENTRY
        self._empty = partial(np.empty, (count, 256), I8.storage)
        if not f.kernel_widths:
            self.kernel.failure = CannotCompile(f"{f} has no kernels")

    def tables(self, codes: Sequence[int]) -> Codes:
        """A kernel also poisons an entry whose magnitudes it cannot hold, which costs only speed."""
        if (entry := self.kernel.entry(self._seconds)) is None:
            return self._plain(codes)
        try:
            stored = _long_codes(codes) if self._is_long else np.array(codes, np.int64)
        except OverflowError:
            return self._plain(codes)
        entry(0, self.count, tables := self._empty(), stored)
        return tables

    def _plain(self, codes: Sequence[int]) -> Codes:
        started, entries, every = perf_counter(), [], EVERY_I8.tolist()
        for index in range(self.count):
            for byte in every:
                try:
                    entries.append(self._algorithm(self._f, byte, index, codes))
                except CairoPanic:
                    entries.append(POISON)
        self.kernel.ran_plain(perf_counter() - started)
        return np.array(entries, I8.storage).reshape(-1, 256)


def _long_codes(codes: Sequence[int]) -> Stored:
    """On a few codes this takes a fifth as long as `to_long`."""
    return np.frombuffer(b"".join([code.to_bytes(16, "little", signed=True) for code in codes]), LONG)


class Pairing:
    """A table of 65,536 i8 entries for two inputs of `shape`, the first of which picks the row.

    `plane` is a guess that an entry is `plane[0] * a + plane[1] * b + plane[2]`, truncated. Arithmetic is several times
    as quick as looking up, so it takes over if it gives every entry.
    """

    kernel = _pairs

    def __init__(self, shape: tuple[int, ...], table: Codes, plane: Sequence[Fraction] = ()) -> None:
        self._table, self._plane, self._empty = table, plane, memory.allocator(shape, I8.storage)
        self._form: Codes | None = None

    def run(self, first: Codes, second: Codes) -> Codes | None:
        if (entry := _pairs.entry()) is None:
            return self._plain(first.ravel(), second.ravel())
        if (form := self._form) is None:
            form = self._form = self._exact_form(entry)
        out, size = self._empty(), first.size
        if size < _LOOKUPS_PER_THREAD:
            return None if entry(0, size, self._table, form, [out, first, second]) else out
        threads = size // (_LOOKUPS_PER_THREAD if form is _NO_FORM else _PAIRS_PER_THREAD)
        return None if share(entry, size, threads, self._table, form, [out, first, second]) else out

    def _exact_form(self, entry: Entry) -> Codes:
        """The kernel takes an input of -128 for a poison whatever it gives there, so those entries do not count."""
        first, second = _every_pair()
        for digits in (2, 3) if self._plane else ():
            if (form := _form_of(self._plane, digits)) is not None:
                entry(0, len(first), self._table, form, [out := np.empty_like(first), first, second])
                if not ((out != self._table) & (np.minimum(first, second) != POISON)).any():
                    return form
        return _NO_FORM

    def _plain(self, first: Codes, second: Codes) -> Codes | None:
        started, out = perf_counter(), self._empty()
        for start in range(0, out.size, _INDICES):
            block = slice(start, start + _INDICES)
            index = first[block].view(np.uint8).astype(np.uint16) << 8 | second[block].view(np.uint8)
            if POISON in self._table.take(index, out=out.ravel()[block], mode="wrap"):
                return None
        _pairs.ran_plain(perf_counter() - started)
        return out


@cache
def _every_pair() -> tuple[Codes, Codes]:
    return np.repeat(EVERY_I8, 256), np.tile(EVERY_I8, 256)


def _form_of(plane: Sequence[Fraction], digits: int) -> Codes | None:
    """The plane as `byte_vectors.weighted_sum` takes it, with this many low digits of 7 bits."""
    a, b, offset = plane
    # The top digits must not overflow a 16-bit lane, and 7 bits of fraction leave it room to saturate.
    top = min(7, 15 - ceil(max(128 * (a + b), abs(offset)) + 2).bit_length())
    if min(a, b) < 0 or top < 0:
        return None
    unit = 1 << 7 * digits + top
    weights = round(a * unit), round(b * unit)
    error = 127 * (abs(weights[0] - a * unit) + abs(weights[1] - b * unit))
    # In the second digit: no positive sum comes out too small, and no negative sum too large.
    above, below = ceil((offset * unit + error) / 128), ceil((offset * unit - error) / 128) - 1
    return np.array([digits, *weights, 128 * above + above - below, 7 * digits + top], np.int64)


class Gathering:
    """A table of 256 codes of any width, for an input of `shape`."""

    def __init__(self, shape: tuple[int, ...], attempt: arrays.Attempt) -> None:
        table = attempt.stored
        if holds_python_ints(table):
            with suppress(OverflowError):
                table = to_long(table)
        self._table, self._empty = table, memory.allocator(shape, table.dtype)
        self._kernel = None if holds_python_ints(table) else engine.kernel("simd.table_loops.build_gather", table.dtype)
        # Only the first stretch of bytes that do not panic is served. Dequantizing has no other.
        works = [*np.roll(~attempt.panicked, 128).tolist(), False, True, False]
        first = works.index(True)
        self._low, self._high = first - 128, works.index(False, first) - 129

    def run(self, indices: Codes) -> Stored | None:
        indices, out = indices.ravel(), self._empty()
        if self._kernel and (entry := self._kernel.entry()):
            arguments = out.ravel(), self._table, self._low, self._high, indices
            return None if share(entry, out.size, out.size // _LOOKUPS_PER_THREAD, *arguments) else out
        started = perf_counter()
        if indices.size and not self._low <= indices.min() <= indices.max() <= self._high:
            return None
        for start in range(0, out.size, _INDICES):
            block = slice(start, start + _INDICES)
            self._table.take(indices[block].view(np.uint8), out=out.ravel()[block], mode="wrap")
        if self._kernel:
            self._kernel.ran_plain(perf_counter() - started)
        return out
