"""Choosing between the two speeds: plain Python, or a kernel that Numba compiles."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, Literal, TypeAlias

from fixedpoint.compiled import CannotCompile, Entry

Speed: TypeAlias = Literal["auto", "plain", "compiled"]

NUMBA_LOAD_SECONDS = 0.25
"""What it costs to import Numba and read a first kernel from its cache. Plain work goes on until it has cost that."""
KERNEL_LOAD_SECONDS = 0.002
"""The same for each further kernel."""

_speed: ContextVar[Speed] = ContextVar("speed", default="auto")
_plain_seconds = 0.0
_building = threading.Lock()


@contextmanager
def running(choice: Speed) -> Iterator[None]:
    """Force `"plain"` Python or `"compiled"` kernels within the block, in this thread or task alone.

    Both give the same results.
    """
    if choice not in ("auto", "plain", "compiled"):
        raise ValueError(f"the speed is 'auto', 'plain' or 'compiled', not {choice!r}")
    token = _speed.set(choice)
    try:
        yield
    finally:
        _speed.reset(token)


def any_compiled() -> bool:
    """Whether it is worth looking for a kernel that is ready."""
    return "numba" in sys.modules or _speed.get() == "compiled"


class Kernel:
    """Compiled code that is loaded only when the plain work which it would have saved has paid for it."""

    def __init__(self, build: Callable[[], Entry]) -> None:
        self._build: Callable[[], Entry] | None = build
        self._entry: Entry | None = None
        self._plain_seconds = 0.0

    def entry(self, expected_seconds: float = 0.0) -> Entry | None:
        """The compiled function, or `None` if work that takes this long when plain should stay plain."""
        if (speed := _speed.get()) == "plain":
            return None
        if self._build and (speed == "compiled" or self._pays(expected_seconds)):
            with _building:
                self._load()
        return self._entry

    def _load(self) -> None:
        """Try once. Whatever goes wrong, the plain path still has the answer."""
        try:
            self._entry = self._entry or (self._build() if self._build else None)
        except CannotCompile:
            pass
        except Exception as error:
            warnings.warn(f"a kernel failed to compile, so plain Python runs: {error!r:.500}", RuntimeWarning, 2)
        self._build = None

    def _pays(self, expected_seconds: float) -> bool:
        return self._plain_seconds + expected_seconds >= KERNEL_LOAD_SECONDS and (
            "numba" in sys.modules or _plain_seconds + expected_seconds >= NUMBA_LOAD_SECONDS
        )

    def ran_plain(self, seconds: float) -> None:
        global _plain_seconds
        _plain_seconds += seconds
        self._plain_seconds += seconds


@cache
def kernel(builder: str, *arguments: Any) -> Kernel:
    """The kernel that a function in `fixedpoint.compiled`, such as `loops.build`, makes from these arguments."""
    module, function = builder.split(".")
    return Kernel(lambda: getattr(import_module(f"fixedpoint.compiled.{module}"), function)(*arguments))


if hasattr(os, "register_at_fork"):
    # A child must not inherit a compiler that another thread is half-way through using.
    os.register_at_fork(before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release)
