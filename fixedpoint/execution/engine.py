"""Choosing between the two speeds, and sharing compiled work between cores."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any, Literal, TypeAlias

Speed: TypeAlias = Literal["auto", "plain", "compiled"]
Entry: TypeAlias = Callable[..., Any]

NUMBA_LOAD_SECONDS = 0.25
"""What it costs to import Numba and read a first kernel from its cache. Plain work goes on until it has cost that."""
KERNEL_LOAD_SECONDS = 0.002
"""The same for each further kernel."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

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


class CannotCompile(Exception):
    """There is no kernel for this work, for a reason that is no fault, such as Numba being switched off."""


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


def share(entry: Entry, count: int, threads: int, *arguments: Any) -> bool:
    """Run `entry(start, stop, *arguments)` over `count` items, and tell whether any part met trouble.

    Whoever is free takes the next part, the caller included, so nothing waits for a worker that is busy elsewhere.
    """
    if threads <= 1 or CORES == 1:
        return bool(entry(0, count, *arguments))
    parts = min(threads, count, 4 * CORES)
    waiting = iter(range(parts))
    results: SimpleQueue[bool] = SimpleQueue()

    def take_parts() -> None:
        for part in waiting:
            results.put(entry(count * part // parts, count * (part + 1) // parts, *arguments))

    jobs = _workers()
    for _ in range(min(parts, CORES) - 1):
        jobs.put(take_parts)
    take_parts()
    return any([results.get() for _ in range(parts)])  # noqa: C419  # every part must have ended


@cache
def _workers() -> SimpleQueue[Callable[[], None]]:
    jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            jobs.get()()

    for _ in range(CORES - 1):
        threading.Thread(target=serve, daemon=True).start()
    return jobs


if hasattr(os, "register_at_fork"):
    # A child inherits no workers, and must not inherit a compiler that another thread is half-way through using.
    os.register_at_fork(after_in_child=_workers.cache_clear)
    os.register_at_fork(before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release)
