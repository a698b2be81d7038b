"""Running a user's function of numbers over flat arrays, plain or compiled."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from importlib import import_module
from threading import Event
from types import FunctionType
from typing import Any, Self

import numpy as np

from fixedpoint.compiled import OWN_MODULES, UNDECIDED, CannotCompile, Entry, Layout
from fixedpoint.execution import engine, memory, step_limit
from fixedpoint.execution.arrays import ArrayOrCode, Attempts, Mask, with_supplied
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.formats import BOOL, FP64X64, LONG, Format, IntegerFormat, Stored, computable
from fixedpoint.panics import CairoPanic, TooManySteps
from fixedpoint.scalar import Scalar

_LEAST_WORK = 16  # A call costs at least this many arithmetic steps, with the making of its numbers.
_MOST_KERNELS = 16
_ELEMENTS_BETWEEN_SIGNALS = 1 << 16
_MOST_SAMPLES = 4
_ELEMENTS_PER_SAMPLE = 1 << 14


def leaves(value: Any) -> list[Any]:
    """The items of nested tuples, in order. Anything else is its own one leaf."""
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, tuple) else [value]


def shaped_like(layout: Any, items: Iterator[Any]) -> Any:
    """The reverse of `leaves`."""
    if not isinstance(layout, tuple):
        return next(items)
    parts = [shaped_like(part, items) for part in layout]
    # The items are already a named tuple's fields, so its own constructor must not convert them again.
    return tuple.__new__(type(layout) if hasattr(layout, "_fields") else tuple, parts)


def layout_of(result: Any) -> Layout:
    for leaf in leaves(result):
        if not isinstance(leaf, Scalar | bool):
            raise TypeError(f"the function must give numbers or bools, alone or in a tuple, not {type(leaf).__name__}")
    layout: Layout = shaped_like(result, (BOOL if type(leaf) is bool else leaf.format for leaf in leaves(result)))
    return layout


def value_maker(f: Format) -> Callable[[int], Any]:
    """From a code to what a user's function gets: its element, but for an integer one of Cairo's."""
    return f.number._of if isinstance(f, IntegerFormat) else f.element


def as_result(f: Format, value: Any) -> Any:
    """A leaf of a function's result, where an `int` converts to the integer type that is wanted."""
    return f.number(value) if type(value) is int and isinstance(f, IntegerFormat) else value


def located(panic: CairoPanic) -> CairoPanic:
    """The panic, with the line of the user's function in which it arose."""
    for frame, line in traceback.walk_tb(panic.__traceback__):
        if not frame.f_globals.get("__name__", "").startswith(OWN_MODULES):
            panic.line = f"{frame.f_code.co_filename}:{line}"
    return panic


class UserFunction:
    """A function with its kernels: one for each set of types, and for each state of its helpers and constants."""

    def __init__(self, function: Callable[..., Any], count: int, keywords: Sequence[str]) -> None:
        """It is called with `count` arguments, the last of them by these keywords."""
        if not all(map(str.isidentifier, keywords)):
            raise TypeError(f"a keyword must be a name, and these are {list(keywords)}")
        names = [f"argument{place}" for place in range(count)]
        passed = [*names[: count - len(keywords)], *map("{}={}".format, keywords, names[count - len(keywords) :])]
        # With this call written out, compiled code fills in defaults and keywords just as it does for a helper.
        self.function: FunctionType = eval(
            f"lambda {', '.join(names)}: function({', '.join(passed)})", {"function": function, "__name__": __name__}
        )
        self._kernels: dict[Any, engine.Kernel] = {}

    def kernel(self, snapshot: Snapshot, arguments: Layout, result: Layout, layout: Sequence[Any]) -> engine.Kernel:
        key = snapshot.facts, *layout
        if (kernel := self._kernels.get(key)) is None:
            if len(self._kernels) >= _MOST_KERNELS:
                self._kernels.clear()
            details = self.function, snapshot.facts, arguments, result, *layout
            kernel = engine.Kernel(lambda: import_module("fixedpoint.compiled.users.kernel").build(*details), key)
            self._kernels[key] = kernel
        return kernel


def _within_limit(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step_limit.StepCounter().run(function, *arguments)
    except TooManySteps as error:
        error.arguments = arguments
        raise


class Calls(Attempts):
    """A call for each element. Its result has a row for each, with a column for each leaf of the function's result.

    `arguments` has the format of each operand in its place in the call, and `None` for a Python integer.
    """

    steps = _LEAST_WORK

    def __init__(
        self,
        function: UserFunction,
        arguments: Layout,
        result: Layout,
        operands: Sequence[ArrayOrCode],
        count: int,
        stops: bool,
    ) -> None:
        self.function, self.arguments, self.result, self.stops = function, arguments, result, stops
        self.operands, self.count, self.shape = operands, count, (count, len(leaves(result)))
        self.f = self.out = FP64X64  # Its storage holds the codes of every format.
        self.causes = np.zeros(count, np.uint32)

    def subset(self, operands: Sequence[ArrayOrCode], count: int) -> Self:
        return type(self)(self.function, self.arguments, self.result, operands, count, self.stops)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.function.function, self.arguments, self.result)

    def kernel(self, width: int) -> engine.Kernel:
        return self.function.kernel(self.snapshot, self.arguments, self.result, self.layout())

    def run(self) -> Stored:
        """A few elements take less time than the snapshot that would find their kernel."""
        if self.count * self.steps < engine.SMALL and engine.speed.get() != "compiled":
            return self._run(())
        return super().run()

    def storage(self, width: int) -> np.dtype[Any]:
        return LONG

    def values(self, items: range, *, is_known_to_end: bool = False) -> Iterator[Any]:
        """What the function returns for each item. It can be resumed after a panic."""
        formats: list[Format | None] = leaves(self.arguments)
        columns = [
            map(value_maker(f), column) if f else column for f, column in zip(formats, self.columns(items), strict=True)
        ]
        function: Callable[..., Any] = self.function.function
        # Counting steps slows a call, but for a few elements that costs less than a snapshot does.
        if not is_known_to_end and (self.count * self.steps < engine.SMALL or self.snapshot.may_loop):
            function = partial(_within_limit, function)
        if not any(isinstance(argument, tuple) for argument in self.arguments):  # type: ignore[union-attr]
            return map(function, *columns)
        return map(lambda *row: function(*shaped_like(self.arguments, iter(row))), *columns)

    def pending(self, items: range) -> Iterator[Any]:
        return map(self._codes, self.values(items))

    def _codes(self, value: Any) -> list[int]:
        if isinstance(value, Scalar) and value.format is self.result:
            return [value._code]
        if len(given := leaves(value)) == len(formats := leaves(self.result)):
            value = shaped_like(value, map(as_result, formats, given))
        if (layout := layout_of(value)) != self.result:
            raise TypeError(f"the function gives {self.result} for one element and {layout} for another")
        return [int(leaf) if type(leaf) is bool else leaf._code for leaf in leaves(value)]

    def failed(self, panic: CairoPanic) -> tuple[str, Any]:
        if self.stops:
            raise panic
        return f"{panic.message} {located(panic).line}", [0] * self.shape[1]

    def _run_compiled(self, entry: Entry, widths: tuple[int, ...], operands: Any, wrong: Mask | None) -> Stored:
        codes = memory.empty(self.shape, LONG)
        self._run_kernel(entry, codes, operands)
        if wrong is not None:
            self.causes[wrong] = UNDECIDED
        failed = np.flatnonzero(self.causes)
        is_undecided = self.causes[failed] == UNDECIDED
        first_panic = failed[~is_undecided][:1].tolist()
        # Plain Python would stop at the first panic, and so never meet an error in a later element.
        end = first_panic[0] if self.stops and first_panic else self.count
        samples = range(end - 1, -1, -max(_ELEMENTS_PER_SAMPLE, end // _MOST_SAMPLES + 1))
        for index in (*samples, *first_panic):
            if self.causes[index] != UNDECIDED and not self._agrees(index, codes):
                kernel = self.kernel(widths[0])
                kernel.loaded, kernel.failure = None, CannotCompile("compiled code gave another result than Python")
                self.causes[:] = 0
                return self._run(())
        if not len(places := failed[is_undecided & (failed < end)]):
            return codes
        rest = self.subset([x if isinstance(x, int) else x[places] for x in self.operands], len(places))
        try:
            supplied = rest._run(())
        except CairoPanic as panic:
            raise panic.renumbered(lambda index: [places[index]]) from None
        self.causes[places] = rest.causes
        return with_supplied(codes, places, supplied)

    def _run_kernel(self, entry: Entry, codes: Stored, operands: Any) -> None:
        """Run the kernel in short turns, between which Python answers signals."""
        interrupted = Event()

        def run_part(start: int, stop: int) -> None:
            while start < stop and not interrupted.is_set():
                end = min(stop, start + _ELEMENTS_BETWEEN_SIGNALS)
                done, passed_limit = entry(start, end, step_limit.MAX_STEPS, codes, self.causes, operands)
                start += done
                if passed_limit:  # Python will raise at that element, so the later ones are not needed.
                    self.causes[start:stop] = UNDECIDED
                    return

        try:
            self._share(run_part, 128)
        finally:
            interrupted.set()

    def _agrees(self, index: int, codes: Stored) -> bool:
        """Whether plain Python gives what the kernel gave for an element."""
        try:
            expected = self._codes(next(self.values(range(index, index + 1), is_known_to_end=True)))
        except Exception as error:
            return isinstance(error, CairoPanic) and bool(self.causes[index])
        return not self.causes[index] and expected == computable(codes[index]).tolist()
