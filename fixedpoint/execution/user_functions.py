"""Running a user's function of numbers over flat arrays, plain or compiled."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from types import FunctionType
from typing import Any, Self

import numpy as np

from fixedpoint.compiled import OWN_MODULES, Layout
from fixedpoint.execution import engine
from fixedpoint.execution.arrays import Attempts, Operand
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.formats import BOOL, FP64X64, LONG, Format
from fixedpoint.number import Fixed
from fixedpoint.panics import CairoPanic

_STEPS = 16  # that a call takes at the least, with the making of its numbers


def leaves(value: Any) -> list[Any]:
    """The items of nested tuples, in order. Anything else is its own one leaf."""
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, tuple) else [value]


def shaped_like(layout: Any, items: Iterator[Any]) -> Any:
    """The reverse of `leaves`."""
    if not isinstance(layout, tuple):
        return next(items)
    parts = [shaped_like(part, items) for part in layout]
    return type(layout)(*parts) if hasattr(layout, "_fields") else tuple(parts)


def layout_of(result: Any) -> Layout:
    for leaf in leaves(result):
        if not isinstance(leaf, Fixed | bool):
            raise TypeError(f"the function must give numbers or bools, alone or in a tuple, not {type(leaf).__name__}")
    layout: Layout = shaped_like(result, (BOOL if type(leaf) is bool else leaf.format for leaf in leaves(result)))
    return layout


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
        self._kernels = lru_cache(maxsize=16)(self._new_kernel)

    def kernel(self, arguments: Layout, result: Layout, layout: Sequence[Any]) -> engine.Kernel:
        snapshot = Snapshot(self.function, arguments, result)
        return self._kernels(snapshot.facts, snapshot.size, arguments, result, *layout)

    def _new_kernel(self, *key: Any) -> engine.Kernel:
        return engine.Kernel(lambda: import_module("fixedpoint.compiled.users.kernel").build(self.function, *key))


class Calls(Attempts):
    """A call for each element. Its result has a row for each, with a column for each leaf of the function's result.

    `arguments` has the format of each operand in its place in the call, and `None` for a Python integer.
    """

    steps = _STEPS

    def __init__(
        self,
        function: UserFunction,
        arguments: Layout,
        result: Layout,
        operands: Sequence[Operand],
        count: int,
        stops: bool,
    ) -> None:
        self.function, self.arguments, self.result, self.stops = function, arguments, result, stops
        self.operands, self.count, self.shape = operands, count, (count, len(leaves(result)))
        self.f = self.out = FP64X64  # whose storage holds the codes of every format
        self.causes = np.zeros(count, np.uint32)

    def subset(self, operands: Sequence[Operand], count: int) -> Self:
        return type(self)(self.function, self.arguments, self.result, operands, count, False)

    def kernel(self, width: int) -> engine.Kernel:
        return self.function.kernel(self.arguments, self.result, self.layout())

    def storage(self, width: int) -> np.dtype[Any]:
        return LONG

    def values(self, items: range) -> Iterator[Any]:
        """What the function returns for each item. It can be resumed after a panic."""
        formats: list[Format | None] = leaves(self.arguments)
        columns = [
            map(f.element, column) if f else column for f, column in zip(formats, self.columns(items), strict=True)
        ]
        function = self.function.function
        if len(formats) == len(self.arguments) and tuple not in map(type, self.arguments):  # type: ignore[arg-type]
            return map(function, *columns)
        return map(lambda *row: function(*shaped_like(self.arguments, iter(row))), *columns)

    def pending(self, items: range) -> Iterator[Any]:
        return map(self._codes, self.values(items))

    def _codes(self, value: Any) -> list[int]:
        if isinstance(value, Fixed) and value.format is self.result:
            return [value._code]
        if (layout := layout_of(value)) != self.result:
            raise TypeError(f"the function gives {self.result} for one element and {layout} for another")
        return [int(leaf) if type(leaf) is bool else leaf._code for leaf in leaves(value)]

    def failed(self, panic: CairoPanic) -> tuple[str, Any]:
        if self.stops:
            raise panic
        return f"{panic.message} {located(panic).line}", [0] * self.shape[1]
