"""Choosing between the two speeds: plain Python, or a kernel that Numba compiles.

A kernel is compiled once plain work on it has taken half a second, or the call at hand would. That happens once for
each machine. One that is in the cache is loaded much sooner, though not so soon that a short script imports Numba.
The first kernel pays for starting Numba, so the later ones of a process wait less.
"""

import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, Literal, TypeAlias

from fixedpoint.compiled import Build, CannotCompile, Entry
from fixedpoint.compiled import cache as files

Speed: TypeAlias = Literal["auto", "plain", "compiled"]

SMALL = 64
"""A job of fewer steps than this is too short to tell how long a longer one would take."""
STEP_SECONDS = 1e-7
"""One arithmetic step takes at least this long in plain Python."""
_CALL_SECONDS = 1e-5  # An operator's checks and choices take about this long.

_FIRST_COMPILE_AFTER = 0.5  # These are seconds of plain work on one kernel.
_COMPILE_AFTER = 0.1  # Once the compiler has started, compiling a simple kernel takes about this long.
_FIRST_LOAD_AFTER = 0.05
_LOAD_AFTER = 0.002  # Once Numba is imported, loading a kernel takes about this long.

speed: ContextVar[Speed] = ContextVar("speed", default="auto")
_any_loaded = _any_compiled = False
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


class Kernel:
    """Compiled code that is loaded only when that pays. `identity` tells it from most other kernels, in any process."""

    def __init__(self, prepare: Callable[[], Build], identity: Sequence[Any]) -> None:
        self.loaded: Entry | None = None
        self.failure: Exception | None = None
        self._prepare, self._identity = prepare, identity
        self._plain_seconds = 0.0
        self._was_sought = False

    def entry(self, expected_seconds: float = 0.0) -> Entry | None:
        """The compiled function, or `None` if work that takes at least this long when plain should stay plain."""
        if (choice := speed.get()) == "plain":
            return None
        if self.loaded is None and self.failure is None:
            seconds = self._plain_seconds + expected_seconds
            if choice == "compiled" or seconds >= (_COMPILE_AFTER if _any_compiled else _FIRST_COMPILE_AFTER):
                self._load(may_compile=True)
            elif not self._was_sought and seconds >= (_LOAD_AFTER if _any_loaded else _FIRST_LOAD_AFTER):
                self._was_sought = True
                self._load(may_compile=False)
        return self.loaded

    def ran_plain(self, seconds: float) -> None:
        if speed.get() == "auto":
            self._plain_seconds += seconds

    def missed(self) -> None:
        """Count a prepared call that had to go the long way, because this kernel was not at hand."""
        self.ran_plain(_CALL_SECONDS)

    def _load(self, *, may_compile: bool) -> None:
        """Whatever goes wrong, the plain path is left."""
        global _any_loaded, _any_compiled
        with _building:
            try:
                hint = files.digest([getattr(part, "__qualname__", part) for part in self._identity])
                if self.loaded is None and (may_compile or files.may_hold(hint)):
                    build = self._prepare()
                    path = files.path_of(hint, build.key)
                    is_cached = os.access(path, os.R_OK)
                    if may_compile or is_cached:
                        self.loaded, _any_loaded = build.load(path), True
                        _any_compiled |= not is_cached
            except Exception as error:
                self.failure = error
                if not isinstance(error, CannotCompile):
                    warnings.warn(f"a kernel failed to compile, so Python runs: {error!r:.500}", RuntimeWarning, 2)


@cache
def kernel(builder: str, *arguments: Any) -> Kernel:
    """The kernel that a function in `fixedpoint.compiled`, such as `loops.build`, makes from these arguments."""
    module, function = builder.rsplit(".", 1)
    path = f"fixedpoint.compiled.{module}"
    return Kernel(lambda: getattr(import_module(path), function)(*arguments), (builder, *arguments))


if hasattr(os, "register_at_fork"):
    # A child must not inherit a compiler that another thread is half-way through using.
    os.register_at_fork(before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release)
