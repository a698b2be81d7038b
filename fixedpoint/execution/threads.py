"""The threads that share compiled work between cores."""

import os
import threading
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any

from fixedpoint.compiled import Entry

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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

    jobs, _ = _workers()
    for _ in range(min(parts, CORES) - 1):
        jobs.put(take_parts)
    take_parts()
    return any([results.get() for _ in range(parts)])  # noqa: C419  # Every part must have ended.


def stop_threads() -> None:
    """End our idle threads, so that the process can be forked. The next call that needs them starts new ones."""
    if _workers.cache_info().currsize:
        jobs, threads = _workers()
        _workers.cache_clear()
        for _ in threads:
            jobs.put(None)
        for thread in threads:
            thread.join()


@cache
def _workers() -> tuple[SimpleQueue[Callable[[], None] | None], list[threading.Thread]]:
    jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def serve() -> None:
        while job := jobs.get():
            job()
            del job  # It refers to the call's arrays, which should not outlive the call.

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(CORES - 1)]
    for thread in threads:
        thread.start()
    return jobs, threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)  # A child inherits no threads.
