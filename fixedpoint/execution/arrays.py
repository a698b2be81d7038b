"""Running an algorithm over flat arrays, plain or compiled.

An algorithm is a plain function `algorithm(f, ...)` of a format and codes, built from the format's methods and the
primitives. Its compiled form only notices trouble. The plain form then reruns those items, in order, to raise the
exact panic or to supply a value that is too large for an int64.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint.compiled import Entry
from fixedpoint.execution import engine
from fixedpoint.execution.threads import share
from fixedpoint.formats import Codes, Format, holds_python_ints
from fixedpoint.panics import CairoPanic

Algorithm: TypeAlias = Callable[..., Any]
Operand: TypeAlias = Codes | int
Mask: TypeAlias = NDArray[np.bool_]
_Machine: TypeAlias = tuple[list[Operand], list[Any], Mask | None]

SMALL = 64
"""Fewer steps than this are never a reason to compile."""
_STEPS_PER_THREAD = 1 << 16
_PLAIN_STEPS = 1 << 16  # run between two looks at the clock
_LEAST, _GREATEST = -(1 << 63), (1 << 63) - 1


def apply(algorithm: Algorithm, f: Format, *operands: Operand, out: Format | None = None) -> Codes:
    """`algorithm(f, *codes)` for each element, as codes of `out`, which defaults to `f`.

    Operands are flat arrays of one length, the first included, or single codes that every element shares.
    The earliest element's panic is raised, with its index.
    """
    return _Elements(algorithm, f, operands, out or f).run()


def attempt(algorithm: Algorithm, f: Format, *operands: Operand, out: Format | None = None) -> tuple[Codes, Mask]:
    """As `apply`, but go on past panics. Returns the codes, and where it panicked; the codes there mean nothing."""
    job = _Elements(algorithm, f, operands, out or f)
    job.panicked = panicked = np.zeros(job.count, bool)
    return job.run(), panicked


def map_rows(
    algorithm: Algorithm, f: Format, shape: tuple[int, int], steps: int, *operands: Operand, out: Format | None = None
) -> Codes:
    """Fill an array of `shape` by calling `algorithm(f, index, row, *operands)` for each row.

    This serves folds, scans and products. `row` starts as zeros; `steps` is about how many arithmetic steps one takes.
    Operands are integers or arrays of any rank, which the algorithm may only index in full: `a[i, k]`, `a.shape[1]`.
    It allocates nothing. The earliest row's panic is raised, with the row's index as its element.
    """
    return _Rows(algorithm, f, operands, out or f, shape, steps).run()


def growing_ranges(count: int, first: int, longest: int = sys.maxsize) -> Iterator[range]:
    """`range(count)` in pieces, each eight times as long as the last, so that an early panic is found early."""
    start, length = 0, max(first, 1)
    while start < count:
        yield range(start, min(start + length, count))
        start, length = start + length, max(min(8 * length, longest), 1)


def with_supplied(codes: Codes, places: Any, supplied: Codes) -> Codes:
    """A kernel's result, with the plain path's codes in the places where the kernel met trouble."""
    codes = codes.astype(np.promote_types(codes.dtype, supplied.dtype), copy=False)
    codes[places] = supplied
    return codes


def as_int64(codes: Codes) -> tuple[Codes, Mask]:
    """Python's integers as int64, with 0 in place of each that is too large, and where those are."""
    too_large = (codes < _LEAST) | (codes > _GREATEST)
    return np.where(too_large, 0, codes).astype(np.int64), too_large


class _Job:
    """Independent items, and the order in which the two speeds take them."""

    loop: str
    algorithm: Algorithm
    f: Format
    operands: Sequence[Operand]
    out: Format
    shape: tuple[int, ...]
    count: int
    steps = 1
    panicked: Mask | None = None

    def plain(self, items: range | list[int]) -> list[Any]:
        raise NotImplementedError

    def machine_operands(self) -> _Machine | None:
        """The operands in machine integers, their dtypes and ranks, and the items that do not fit; or `None`."""
        raise NotImplementedError

    def run(self) -> Codes:
        small = self.count * self.steps < SMALL
        if small and not engine.any_compiled():
            return self._run_plain(range(self.count))
        if not (self.f.compiles and self.out.compiles) or not (machine := self.machine_operands()):
            return self._run_plain(range(self.count))
        operands, layout, too_large = machine
        kernel = engine.kernel("loops.build", self.loop, self.algorithm, self.f, self.out.storage, *layout)
        if entry := kernel.entry():
            return self._run_compiled(entry, operands, too_large)
        if small:
            return self._run_plain(range(self.count))
        # Plain work comes in growing pieces, each timed to foresee the rest.
        pieces = []
        for items in growing_ranges(self.count, SMALL // self.steps, _PLAIN_STEPS // self.steps):
            started = perf_counter()
            pieces.append(self._run_plain(items))
            kernel.ran_plain(seconds := perf_counter() - started)
            if (rest := self.count - items.stop) and (entry := kernel.entry(seconds / len(items) * rest)):
                return self._run_compiled(entry, operands, too_large)
        return np.concatenate(pieces)

    def _run_plain(self, items: range | list[int]) -> Codes:
        codes = self.out.pack(self.plain(items))
        return codes if len(self.shape) == 1 else codes.reshape(len(items), self.shape[1])

    def _run_compiled(self, entry: Entry, operands: list[Operand], too_large: Mask | None) -> Codes:
        codes, trouble = np.empty(self.shape, self.out.storage), np.empty(self.count, bool)
        threads = self.count * self.steps // _STEPS_PER_THREAD
        if not share(entry, self.count, threads, codes, trouble, tuple(operands)) and too_large is None:
            return codes
        items = np.flatnonzero(trouble if too_large is None else trouble | too_large)
        for piece in growing_ranges(len(items), 1):
            places = items[piece.start : piece.stop].tolist()
            codes = with_supplied(codes, places, self._run_plain(places))
        return codes


class _Elements(_Job):
    loop = "elements"

    def __init__(self, algorithm: Algorithm, f: Format, operands: Sequence[Any], out: Format) -> None:
        self.algorithm, self.f, self.operands, self.out = algorithm, f, operands, out
        self.count = len(operands[0])
        self.shape = (self.count,)

    def plain(self, items: range | list[int]) -> list[Any]:
        where = slice(items.start, items.stop) if isinstance(items, range) else items
        columns = [repeat(x) if isinstance(x, int) else x[where].tolist() for x in self.operands]
        results: list[Any] = []
        pending = map(self.algorithm, repeat(self.f), *columns)
        while True:
            try:
                results.extend(pending)
                return results
            except CairoPanic as panic:
                index = items[len(results)]
                if self.panicked is None:
                    panic.element = (index,)
                    raise
                self.panicked[index] = True
                results.append(0)

    def machine_operands(self) -> _Machine | None:
        operands: list[Operand] = []
        layout: list[Any] = []
        too_large = None
        for operand in self.operands:
            if isinstance(operand, int):
                if not _LEAST <= operand <= _GREATEST:
                    return None
                layout.append(None)
            else:
                if holds_python_ints(operand):
                    operand, beyond = as_int64(operand)
                    too_large = beyond if too_large is None else too_large | beyond
                operand = operand.ravel()  # which makes it contiguous
                layout.append((operand.dtype, 1))
            operands.append(operand)
        return operands, layout, too_large


class _Rows(_Job):
    loop = "rows"

    def __init__(
        self,
        algorithm: Algorithm,
        f: Format,
        operands: Sequence[Operand],
        out: Format,
        shape: tuple[int, int],
        steps: int,
    ) -> None:
        operands = [operand if isinstance(operand, int) else np.ascontiguousarray(operand) for operand in operands]
        self.algorithm, self.f, self.operands, self.out = algorithm, f, operands, out
        self.shape, self.count, self.steps = shape, shape[0], max(steps, 1)

    def plain(self, items: range | list[int]) -> list[Any]:
        # A memoryview gives Python's integers, where an array would give NumPy's, which wrap.
        operands = [x if isinstance(x, int) or holds_python_ints(x) else x.data for x in self.operands]
        rows = []
        for index in items:
            row = [0] * self.shape[1]
            try:
                self.algorithm(self.f, index, row, *operands)
            except CairoPanic as panic:
                panic.element = (index,)
                raise
            rows.append(row)
        return rows

    def machine_operands(self) -> _Machine | None:
        if all(_LEAST <= x <= _GREATEST if isinstance(x, int) else not holds_python_ints(x) for x in self.operands):
            return list(self.operands), [None if isinstance(x, int) else (x.dtype, x.ndim) for x in self.operands], None
        return None
