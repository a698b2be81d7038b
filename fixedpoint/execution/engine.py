"""Choosing between the two speeds: plain Python, or a kernel that Numba compiles.

Importing Numba, loading a kernel from its cache and compiling one all take time, and are lost if the work then ends.
So they are paid for out of an allowance: a share of the time that plain work has taken, and will surely still take.
That keeps the whole within 1.5 times what plain work alone would have taken.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from time import perf_counter
from timeit import repeat
from typing import Any, Literal, TypeAlias

from fixedpoint.compiled import Build, CannotCompile, Entry

Speed: TypeAlias = Literal["auto", "plain", "compiled"]

SMALL = 64
"""A job of fewer steps than this is not timed, and takes a kernel only if one may be at hand."""
STEP_SECONDS = 1e-7
"""What one arithmetic step takes in plain Python, at the least."""
_CALL_SECONDS = 2e-6  # what a prepared call saves apart from its steps

SHARE = 0.4
"""Of plain work, for the allowance. It is under a half because the prices are estimates."""

# Prices, in seconds on a machine where `_YARDSTICK` takes `_YARDSTICK_SECONDS`.
_IMPORT_NUMBA = 0.15
_IMPORT_COMPILER = 0.03
_FIRST_LOAD = 0.11
_LOAD = 0.005
_YARDSTICK, _YARDSTICK_SECONDS = "for i in range(1000): i * i >> 3", 26e-6

speed: ContextVar[Speed] = ContextVar("speed", default="auto")
_allowance = 0.0
_any_loaded = False
_building = threading.Lock()


@contextmanager
def running(choice: Speed) -> Iterator[None]:
    """Force `"plain"` Python or `"compiled"` kernels within the block, in this thread or task alone.

    Both give the same results.
    """
    if choice not in ("auto", "plain", "compiled"):
        raise ValueError(f"the speed is 'auto', 'plain' or 'compiled', not {choice!r}")
    token = speed.set(choice)
    try:
        yield
    finally:
        speed.reset(token)


def any_compiled() -> bool:
    """Whether it is worth looking for a kernel that is ready."""
    return _any_loaded or speed.get() == "compiled"


@cache
def _slowness() -> float:
    return min(repeat(_YARDSTICK, number=1, repeat=5)) / _YARDSTICK_SECONDS


class Kernel:
    """Compiled code that is loaded only when that pays."""

    def __init__(self, prepare: Callable[[], Build]) -> None:
        self.loaded: Entry | None = None
        self.failure: Exception | None = None
        self._prepare = prepare
        self._build: Build | None = None
        self._plain_seconds = 0.0
        self._price = _LOAD
        """What its next step was last found to cost. Until plain work reaches that, there is nothing to weigh."""

    def entry(self, expected_seconds: float = 0.0) -> Entry | None:
        """The compiled function, or `None` if work that takes at least this long when plain should stay plain."""
        if (choice := speed.get()) == "plain":
            return None
        if self.loaded is None and self.failure is None:
            if choice == "compiled":
                self._load(None)
            elif self._plain_seconds + expected_seconds >= self._price:
                self._load(expected_seconds)
        return self.loaded

    def ran_plain(self, seconds: float) -> None:
        global _allowance
        if speed.get() == "auto":
            _allowance += SHARE * seconds
            self._plain_seconds += seconds

    def missed(self, steps: int) -> None:
        """Count a prepared call that this kernel was not at hand for, if the plain path will not count it."""
        if steps < SMALL:
            self.ran_plain(_CALL_SECONDS + (0 if _any_loaded else steps * STEP_SECONDS))

    def _load(self, expected: float | None) -> None:
        """Take the steps that are affordable, or with `None` all. Whatever goes wrong, the plain path is left."""
        global _allowance, _any_loaded
        with _building:
            started = perf_counter()
            try:
                # Only after the import is it known whether the kernel is cached, so the import may be for nothing.
                if self._build is None and (expected is None or _import_price() <= _allowance + SHARE * expected):
                    self._build = self._prepare()
                if self._build and not self.loaded and (expected is None or self._pays(self._build, expected)):
                    self.loaded, _any_loaded = self._build.load(), True
                    _allowance += expected or 0
            except Exception as error:
                self.failure = error
                if not isinstance(error, CannotCompile):
                    warnings.warn(f"a kernel failed to compile, so Python runs: {error!r:.500}", RuntimeWarning, 2)
            if expected is not None:
                _allowance -= perf_counter() - started

    def _pays(self, build: Build, expected: float) -> bool:
        self._price = (build.compile_seconds or _LOAD) * _slowness()
        price = self._price + (0 if _any_loaded else _FIRST_LOAD * _slowness())
        return self._price <= self._plain_seconds + expected and price <= _allowance + expected


def _import_price() -> float:
    if "fixedpoint.compiled.compiler" in sys.modules:
        return _LOAD * _slowness()
    return (_IMPORT_COMPILER + _IMPORT_NUMBA * ("numba" not in sys.modules)) * _slowness()


@cache
def kernel(builder: str, *arguments: Any) -> Kernel:
    """The kernel that a function in `fixedpoint.compiled`, such as `loops.build`, makes from these arguments."""
    module, function = builder.rsplit(".", 1)
    return Kernel(lambda: getattr(import_module(f"fixedpoint.compiled.{module}"), function)(*arguments))


if hasattr(os, "register_at_fork"):
    # A child must not inherit a compiler that another thread is half-way through using.
    os.register_at_fork(before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release)
