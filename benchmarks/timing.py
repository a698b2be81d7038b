"""Timing two things side by side."""

import os
import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

_ROUND_SECONDS = 0.01
_WARM_SECONDS = 0.05
_SETTLE_SECONDS = 0.9
_PAUSE_SECONDS = 0.04  # onnxruntime's idle threads spin for 30 ms, which would take a core from the next turn


def _seconds_per_call(work: Callable[[], object], calls: int) -> float:
    started = perf_counter()
    for _ in range(calls):
        work()
    return (perf_counter() - started) / calls


def _calls_per_round(work: Callable[[], object]) -> int:
    """Warms the work up too. A call that loads a kernel counts for little, so that warming goes on after it."""
    times, spent = [], 0.0
    while spent < _WARM_SECONDS:
        times.append(_seconds_per_call(work, 1))
        spent += min(times[-1], _WARM_SECONDS / 3)
    return max(1, int(_ROUND_SECONDS / min(times)))


def settle(work: Callable[[], object]) -> None:
    """Call it for most of a second, not counting any pause to compile. By default it then has its kernels."""
    spent = 0.0
    while spent < _SETTLE_SECONDS:
        spent += min(_seconds_per_call(work, 1), 0.25)


def _turn(work: Callable[[], object], calls: int) -> float:
    sleep(_PAUSE_SECONDS)
    work()
    return _seconds_per_call(work, calls)


def side_by_side(*works: Callable[[], object], rounds: int = 9) -> list[float]:
    """Each one's median seconds per call, over rounds in which they take turns."""
    calls = [_calls_per_round(work) for work in works]
    samples = [[_turn(*pair) for pair in zip(works, calls, strict=True)] for _ in range(rounds)]
    return [median(column) for column in zip(*samples, strict=True)]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.{0 if seconds / size >= 100 else 1}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def describe_machine(*packages: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    return f"{cpu}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}"
