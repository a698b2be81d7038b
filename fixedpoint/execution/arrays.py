"""Running an algorithm over flat arrays, plain or compiled.

The compiled form only notices trouble. The plain form then reruns the troubled items, in order, to raise the exact
panic or to supply a value that is too large for the kernel.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from time import perf_counter
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint.compiled import UNDECIDED, Entry, cause_of
from fixedpoint.execution import engine, memory
from fixedpoint.execution.engine import SMALL, STEP_SECONDS
from fixedpoint.execution.threads import share
from fixedpoint.formats import (
    I64,
    LONG,
    LONG_LIMIT,
    Codes,
    FixedFormat,
    Format,
    Stored,
    code_of,
    computable,
    holds_python_ints,
    is_long,
    shortened,
    stored_alike,
    to_long,
)
from fixedpoint.panics import CairoPanic

Algorithm: TypeAlias = Callable[..., Any]
ArrayOrCode: TypeAlias = Stored | int
Mask: TypeAlias = NDArray[np.bool_]

STEPS_PER_THREAD = 1 << 16
_LONG_STEP = 8  # A step on long codes takes as long as this many on machine integers.
_PLAIN_STEPS = 1 << 16  # At most this many steps run between two looks at the clock.
_TELLING_SECONDS = 5e-4  # A shorter piece is mostly start-up, and would overstate the rest.


def apply(algorithm: Algorithm, f: Format, *operands: ArrayOrCode, out: Format | None = None) -> Codes:
    """`algorithm(f, *codes)` for each element, as codes of `out`, which defaults to `f`.

    Operands are flat arrays of one length, the first included, or single codes that every element shares.
    The earliest element's panic is raised, with its index.
    """
    return computable(Elements(algorithm, f, operands, out or f).run())


class Attempt(NamedTuple):
    stored: Stored
    """The results. Where an element panicked, its code means nothing."""
    causes: NDArray[np.uint32]
    """0 where an element succeeded. Elements with the same other number panicked with the same text."""
    panic_at: Callable[[int], CairoPanic]
    """The panic of one element, by running it again."""

    @property
    def codes(self) -> Codes:
        return computable(self.stored)

    @property
    def panicked(self) -> Mask:
        return self.causes.astype(bool)

    def panics(self) -> dict[int, CairoPanic]:
        """For each cause that occurs, the panic of its first element."""
        found, places = {}, np.flatnonzero(self.causes)
        while len(places):
            found[cause := self.causes.item(places[0])] = self.panic_at(places.item(0))
            places = places[self.causes[places] != cause]
        return found


def attempt(algorithm: Algorithm, f: Format, *operands: ArrayOrCode, out: Format | None = None) -> Attempt:
    """As `apply`, but go on past panics. Those that a kernel can tell apart cost no more than a result does."""
    job = Attempts(algorithm, f, operands, out or f)
    return Attempt(job.run(), job.causes, job.panic_at)


def map_rows(
    algorithm: Algorithm,
    f: Format,
    shape: tuple[int, int],
    steps: int,
    *operands: ArrayOrCode,
    out: Format | None = None,
) -> Codes:
    """Fill an array of `shape` by calling `algorithm(f, index, row, *operands)` for each row.

    This serves folds, scans and products. `row` starts as zeros; `steps` is about how many arithmetic steps one takes.
    Operands are integers that fit an int64, or arrays of any rank, which the algorithm may only index in full:
    `a[i, k]`, `a.shape[1]`. It allocates nothing. The earliest row's panic is raised, with the row as its element.
    """
    return computable(Rows(algorithm, f, operands, out or f, shape, steps).run())


def kernel_for_small_calls(
    algorithm: Algorithm,
    f: Format,
    count: int,
    storages: Sequence[np.dtype[Any]],
    constants: Sequence[int],
    out: Format,
) -> tuple[engine.Kernel, np.dtype[Any], tuple[ArrayOrCode, ...]] | None:
    """What `apply` would choose for operands of these storages: its kernel, the result's storage, and the constants.

    It is `None` if there is no kernel, or if the work is long enough for threads, beside which choosing costs little.
    """
    job = Elements(algorithm, f, [*(np.empty(0, storage) for storage in storages), *constants], out)
    if not ((widths := job.widths()) and 0 < count * _LONG_STEP < 2 * STEPS_PER_THREAD):
        return None
    try:
        return job.kernel(widths[0]), job.storage(widths[0]), tuple(job.for_kernel(code)[0] for code in constants)
    except OverflowError:
        return None


def growing_ranges(count: int, first: int, longest: int = sys.maxsize) -> Iterator[range]:
    """`range(count)` in pieces, each eight times as long as the last, so that an early panic is found early."""
    start, length = 0, max(first, 1)
    while start < count:
        yield range(start, min(start + length, count))
        start, length = start + length, max(min(8 * length, longest), 1)


def with_supplied(codes: Stored, places: Any, supplied: Stored) -> Stored:
    """A kernel's result with other codes in some places, stored in a way that holds them all."""
    codes, supplied = stored_alike([codes, supplied])
    if holds_python_ints(supplied):
        codes = codes.astype(object, copy=False)
    codes[places] = supplied
    return codes


def _needs_long(operand: ArrayOrCode) -> bool:
    return not I64.low <= operand <= I64.high if isinstance(operand, int) else operand.dtype.kind in "OV"


class _Job:
    """Independent items, and the order in which the two speeds take them."""

    loop: str
    algorithm: Algorithm
    f: Format
    operands: Sequence[Any]
    out: Format
    shape: tuple[int, ...]
    count: int
    steps = 1

    def plain(self, items: range) -> list[Any]:
        raise NotImplementedError

    def for_kernel(self, operand: ArrayOrCode) -> tuple[ArrayOrCode, Mask | None]:
        """An operand as a kernel takes it, and the items that it is wrong for. Raises `OverflowError` for all."""
        raise NotImplementedError

    def widths(self) -> tuple[int, ...]:
        """Those of the format's kernels that can take these operands, the quickest first."""
        widths = self.f.kernel_widths
        return tuple(width for width in widths if width > 64) if any(map(_needs_long, self.operands)) else widths

    def storage(self, width: int) -> np.dtype[Any]:
        return LONG if width == 128 and isinstance(self.out, FixedFormat) else self.out.storage

    def layout(self) -> list[tuple[np.dtype[Any], int] | None]:
        return [
            (LONG, np.ndim(x)) if _needs_long(x) else None if isinstance(x, int) else (x.dtype, x.ndim)
            for x in self.operands
        ]

    def kernel(self, width: int) -> engine.Kernel:
        return engine.kernel(
            "loops.build", self.loop, self.algorithm, self.f, width, self.storage(width), *self.layout()
        )

    def run(self) -> Stored:
        return self._run(self.widths())

    def _run(self, widths: tuple[int, ...]) -> Stored:
        if not (widths and self.count) or self.storage(widths[0]).hasobject:
            return self._run_plain(range(self.count))
        kernel = self.kernel(widths[0])
        entry, pieces = kernel.entry(self.count * self.steps * STEP_SECONDS), []
        if entry is None:
            # Plain work comes in growing pieces, each timed to foresee the rest.
            for items in growing_ranges(self.count, SMALL // self.steps, _PLAIN_STEPS // self.steps):
                started = perf_counter()
                pieces.append(self._run_plain(items))
                kernel.ran_plain(seconds := perf_counter() - started)
                rest = self.count - items.stop
                if rest and seconds > _TELLING_SECONDS and (entry := kernel.entry(seconds / len(items) * rest)):
                    break
        if entry is None:
            return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        try:
            operands, masks = zip(*map(self.for_kernel, self.operands), strict=True)
        except OverflowError:
            return self._run(())
        wrong = [mask for mask in masks if mask is not None]
        codes = self._run_compiled(entry, widths, operands, np.logical_or.reduce(wrong) if wrong else None)
        return shortened(codes) if is_long(codes) and not self.out.exceeds_machine else codes

    def _run_plain(self, items: range) -> Codes:
        codes = self.out.pack(self.plain(items))
        return codes if len(self.shape) == 1 else codes.reshape(len(items), self.shape[1])

    def _share(self, entry: Entry, width: int, *arguments: Any) -> bool:
        steps = self.count * self.steps * (_LONG_STEP if width == 128 else 1)
        return share(entry, self.count, steps // STEPS_PER_THREAD, *arguments)

    def _run_compiled(self, entry: Entry, widths: tuple[int, ...], operands: Any, wrong: Mask | None) -> Stored:
        codes = out = memory.empty(self.shape, self.storage(widths[0]))
        if not self._share(entry, widths[0], out, operands) and wrong is None:
            return codes

        def troubled(items: range) -> Iterator[range]:
            """The short pieces that have trouble, in order. Running the kernel again on parts finds them."""
            if len(items) == 1 or len(items) * self.steps <= 8:
                yield items
                return
            for start in range(0, len(items), length := -(-len(items) // 8)):
                part = items[start : start + length]
                if entry(part.start, part.stop, out, operands) or (
                    wrong is not None and wrong[part.start : part.stop].any()
                ):
                    yield from troubled(part)

        for items in troubled(range(self.count)):
            supplied = self._run_plain(items)
            if widths[1:]:  # it was no panic, so the next width has the answer
                return self._run(widths[1:])
            codes = with_supplied(codes, slice(items.start, items.stop), supplied)
        return codes


class Elements(_Job):
    """The job of `apply`. Its `run` may give long codes."""

    loop = "elements"

    def __init__(self, algorithm: Algorithm, f: Format, operands: Sequence[Any], out: Format) -> None:
        self.algorithm, self.f, self.operands, self.out = algorithm, f, operands, out
        self.count = len(operands[0])
        self.shape = (self.count,)

    def columns(self, items: range) -> list[Iterable[int]]:
        where = slice(items.start, items.stop)
        return [repeat(x, len(items)) if isinstance(x, int) else computable(x[where]).tolist() for x in self.operands]

    def pending(self, items: range) -> Iterator[Any]:
        """The result of each item. It can be resumed after a panic."""
        return map(self.algorithm, repeat(self.f), *self.columns(items))

    def plain(self, items: range) -> list[Any]:
        results: list[Any] = []
        try:
            results.extend(self.pending(items))
        except CairoPanic as panic:
            panic.element = (items[len(results)],)
            raise
        return results

    def for_kernel(self, operand: ArrayOrCode) -> tuple[ArrayOrCode, Mask | None]:
        if isinstance(operand, int):
            return to_long(np.array([operand], object)).reshape(()) if _needs_long(operand) else operand, None
        if not holds_python_ints(operand):
            return operand.ravel(), None  # This also makes it contiguous.
        with suppress(OverflowError):
            return to_long(operand), None
        too_large = (operand < -LONG_LIMIT) | (operand >= LONG_LIMIT)
        return to_long(np.where(too_large, 0, operand)), too_large


class Attempts(Elements):
    """The job of `attempt`."""

    loop = "attempts"

    def __init__(self, algorithm: Algorithm, f: Format, operands: Sequence[Any], out: Format) -> None:
        super().__init__(algorithm, f, operands, out)
        self.causes = np.zeros(self.count, np.uint32)

    def plain(self, items: range) -> list[Any]:
        results, pending = list[Any](), self.pending(items)
        while len(results) < len(items):
            try:
                results.extend(pending)
            except CairoPanic as panic:
                panic.element = (index := items[len(results)],)
                cause, filler = self.failed(panic)
                self.causes[index] = cause_of(cause)
                results.append(filler)
        return results

    def failed(self, panic: CairoPanic) -> tuple[str, Any]:
        """What tells this panic from others, and what stands in place of a result."""
        return panic.message, 0

    def subset(self, operands: Sequence[ArrayOrCode], count: int) -> Self:
        return type(self)(self.algorithm, self.f, operands, self.out)

    def panic_at(self, index: int) -> CairoPanic:
        try:
            super().plain(range(index, index + 1))
        except CairoPanic as panic:
            return panic
        raise ValueError(f"element {index} does not panic")

    def _run_compiled(self, entry: Entry, widths: tuple[int, ...], operands: Any, wrong: Mask | None) -> Stored:
        codes = memory.empty(self.shape, self.storage(widths[0]))
        if not self._share(entry, widths[0], codes, self.causes, operands) and wrong is None:
            return codes
        undecided = self.causes == UNDECIDED
        if not len(places := np.flatnonzero(undecided if wrong is None else undecided | wrong)):
            return codes
        rest = self.subset([x if isinstance(x, int) else x[places] for x in self.operands], len(places))
        supplied = rest._run(widths[1:])
        self.causes[places] = rest.causes
        return with_supplied(codes, places, supplied)


class Rows(_Job):
    """The job of `map_rows`. Its `run` may give long codes."""

    loop = "rows"

    def __init__(
        self,
        algorithm: Algorithm,
        f: Format,
        operands: Sequence[ArrayOrCode],
        out: Format,
        shape: tuple[int, int],
        steps: int,
    ) -> None:
        operands = [operand if isinstance(operand, int) else np.ascontiguousarray(operand) for operand in operands]
        self.algorithm, self.f, self.operands, self.out = algorithm, f, operands, out
        self.shape, self.count, self.steps = shape, shape[0], max(steps, 1)

    def plain(self, items: range) -> list[Any]:
        operands = [x if isinstance(x, int) else _LongView(x) if is_long(x) else _python_view(x) for x in self.operands]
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

    def for_kernel(self, operand: ArrayOrCode) -> tuple[ArrayOrCode, None]:
        if isinstance(operand, int) and _needs_long(operand):
            raise OverflowError
        return to_long(operand) if not isinstance(operand, int) and holds_python_ints(operand) else operand, None


def _python_view(codes: Codes) -> Any:
    """A memoryview gives Python's integers, where an array would give NumPy's, which wrap."""
    return codes if holds_python_ints(codes) else codes.data


class _LongView:
    """Long codes that are read as Python's integers, one at a time."""

    def __init__(self, long: Stored) -> None:
        self.shape, self._long = long.shape, long

    def __getitem__(self, index: Any) -> int:
        return code_of(self._long[index])
