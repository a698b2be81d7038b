"""Running an algorithm over flat arrays, plain or compiled.

An algorithm is a plain function `algorithm(f, ...)` of a format and codes, built from the format's methods and the
primitives. Its compiled form only notices trouble. The plain form then reruns those items, in order, to raise the
exact panic or to supply a value that is too large for an int64.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint.execution import engine
from fixedpoint.formats import Codes, Format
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

_kernels: dict[tuple[Any, ...], engine.Kernel] = {}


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
        """The operands in machine integers, their dtypes and ranks, and the items that they misstate; or `None`."""
        raise NotImplementedError

    def run(self) -> Codes:
        small = self.count * self.steps < SMALL
        if small and not engine.any_compiled():
            return self._run_plain(range(self.count))
        if self.f.storage.hasobject or self.out.storage.hasobject or not (machine := self.machine_operands()):
            return self._run_plain(range(self.count))
        operands, layout, misstated = machine
        key = (self.loop, self.algorithm, self.f.name, self.out.storage, *layout)
        kernel = _kernels.get(key) or _kernels.setdefault(key, engine.Kernel(partial(_build, *key)))
        if entry := kernel.entry():
            return self._run_compiled(entry, operands, misstated)
        if small:
            return self._run_plain(range(self.count))
        # Plain work comes in growing pieces, each timed to foresee the rest.
        done, size = 0, max(SMALL // self.steps, 1)
        pieces = []
        while entry is None:
            items = range(done, min(done + size, self.count))
            started = perf_counter()
            pieces.append(self._run_plain(items))
            kernel.ran_plain(seconds := perf_counter() - started)
            if (done := items.stop) == self.count:
                return np.concatenate(pieces)
            entry = kernel.entry(expected_seconds=seconds / size * (self.count - done))
            size = min(size * 8, max(_PLAIN_STEPS // self.steps, 1))
        return self._run_compiled(entry, operands, misstated)

    def _run_plain(self, items: range | list[int]) -> Codes:
        codes = self.out.pack(self.plain(items))
        return codes if len(self.shape) == 1 else codes.reshape(len(items), self.shape[1])

    def _run_compiled(self, entry: engine.Entry, operands: list[Operand], misstated: Mask | None) -> Codes:
        codes, trouble = np.empty(self.shape, self.out.storage), np.empty(self.count, bool)
        threads = self.count * self.steps // _STEPS_PER_THREAD
        if not engine.share(entry, self.count, threads, codes, trouble, tuple(operands)) and misstated is None:
            return codes
        items = np.flatnonzero(trouble if misstated is None else trouble | misstated)
        for start in range(0, len(items), SMALL):  # in pieces, since the first item nearly always raises
            piece = items[start : start + SMALL].tolist()
            supplied = self._run_plain(piece)
            codes = codes.astype(np.promote_types(codes.dtype, supplied.dtype), copy=False)
            codes[piece] = supplied
        return codes


def _build(*key: Any) -> engine.Entry:
    from fixedpoint.compiled import loops

    return loops.build(*key)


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
        misstated = None
        for operand in self.operands:
            if isinstance(operand, int):
                if not _LEAST <= operand <= _GREATEST:
                    return None
                layout.append(None)
            else:
                if operand.dtype.hasobject:
                    beyond = (operand < _LEAST) | (operand > _GREATEST)
                    misstated = beyond if misstated is None else misstated | beyond
                    operand = np.where(beyond, 0, operand).astype(np.int64)
                operand = operand.ravel()  # which makes it contiguous
                layout.append((operand.dtype, 1))
            operands.append(operand)
        return operands, layout, misstated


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
        operands = [x if isinstance(x, int) or x.dtype.hasobject else x.data for x in self.operands]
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
        if all(_LEAST <= x <= _GREATEST if isinstance(x, int) else not x.dtype.hasobject for x in self.operands):
            return list(self.operands), [None if isinstance(x, int) else (x.dtype, x.ndim) for x in self.operands], None
        return None
