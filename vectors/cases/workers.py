"""Sharing independent jobs, such as files of cases, between processes.

A worker is only a shortcut. A job that it cannot finish, for any reason, is left to the caller, who does it as if
there were no workers. So errors are raised in the order of the jobs, and no exception has to cross between processes.
"""

import re
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import repeat
from time import monotonic
from typing import Any, TypeAlias, TypeVar

from fixedpoint.execution.threads import CORES

T = TypeVar("T")
Result = TypeVar("Result")
Advance: TypeAlias = Callable[[int], object]
"""Is told how many more steps, such as cases, are done."""

MOST_WORKERS = min(CORES, 8)  # each may load Numba, and hold a large case
SECONDS_PER_WORKER = {"fork": 0.1, "spawn": 0.6}
"""The least work that repays starting one."""
_BATCH_SECONDS = 0.02  # Short jobs are handed out together.
_PROGRESS_SECONDS = 0.1
_is_the_command = re.compile(r"(?:^|[/\\])(?:fpvec|(?:fpvec\.exe|vectors)[/\\]__main__\.py)$").search


def no_progress(steps: int) -> None:
    pass


def counted(items: Iterable[T], advance: Advance) -> Iterator[T]:
    for item in items:
        yield item
        advance(1)


@contextmanager
def in_workers(
    work: Callable[[T, Advance], Result], jobs: Sequence[T], seconds: Sequence[float], advance: Advance = no_progress
) -> Iterator[Iterator[Result | None]]:
    """For each job in order, `work(job, advance)`, or `None` where the caller must do that job itself.

    `seconds` is about how long each takes. `work`, the jobs and the results are pickled, and it must be harmless to
    begin a job twice. When the block ends, no worker is running.
    """
    spare_seconds = sum(seconds) - max(seconds, default=0)
    method = start_method() if MOST_WORKERS > 1 and spare_seconds >= SECONDS_PER_WORKER["fork"] else None
    count = min(MOST_WORKERS, len(jobs), 1 + int(spare_seconds / SECONDS_PER_WORKER[method])) if method else 1
    with ExitStack() as stack:
        pipes: list[Any] = []
        if count > 1:
            with suppress(OSError):  # The system may allow no more processes.
                _start(method, count, pipes, stack)
        yield _results(pipes, work, _batches(jobs, seconds), advance) if pipes else repeat(None, len(jobs))


def start_method() -> str | None:
    """How workers can be started safely, if at all.

    A forked one has all that a user's program declared, but must not be forked among that program's threads. A spawned
    one would run the program again, and lack what it declared since, so only the `fpvec` command spawns.
    """
    import multiprocessing

    is_command = _is_the_command(getattr(sys.modules["__main__"], "__file__", None) or "")
    may_fork = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) in (None, "fork")
    if multiprocessing.parent_process():  # this is itself a worker of some pool
        return None
    if may_fork and (is_command or threading.active_count() == 1):
        return "fork"
    return "spawn" if is_command else None


def _start(method: str | None, count: int, pipes: list[Any], stack: ExitStack) -> None:
    import multiprocessing

    context: Any = multiprocessing.get_context(method)
    for _ in range(count):
        ours, theirs = context.Pipe()
        stack.callback(ours.close)
        process = context.Process(target=_serve, args=(theirs, [*pipes, ours]), daemon=True)
        with theirs, _holding_interrupts(method):
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        pipes.append(ours)


@contextmanager
def _holding_interrupts(method: str | None) -> Iterator[None]:
    """A process that is started here never sees Ctrl-C, and this one sees it afterwards."""
    if sys.platform == "win32":
        yield
        return
    if method == "spawn":  # Starting this helper of the first spawned process would lift the hold.
        import_module("multiprocessing.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _batches(jobs: Sequence[T], seconds: Sequence[float]) -> list[list[T]]:
    batches, length = list[list[T]](), _BATCH_SECONDS
    for job, cost in zip(jobs, seconds, strict=True):
        if (length := length + cost) >= _BATCH_SECONDS:
            batches.append([])
            length = cost
        batches[-1].append(job)
    return batches


def _results(pipes: list[Any], work: object, batches: list[list[T]], advance: Advance) -> Iterator[Any]:
    from multiprocessing.connection import wait

    waiting, idle = deque(enumerate(batches)), list(pipes)
    busy: dict[Any, int] = {}
    done: dict[int, list[Any] | None] = {}
    for number, batch in enumerate(batches):
        while True:
            while idle and waiting:
                given, jobs = waiting.popleft()
                with suppress(Exception):  # A job cannot be pickled, or the worker is gone.
                    idle[-1].send((work, jobs))
                    busy[idle.pop()] = given
            if number not in busy.values():
                break
            pipe: Any
            for pipe in wait(list(busy)):
                try:
                    steps, results = pipe.recv()
                except (EOFError, OSError):  # The worker was killed.
                    del busy[pipe]
                    continue
                advance(steps)
                if results is not None:
                    done[busy.pop(pipe)] = results
                    idle.append(pipe)
        yield from done.pop(number, None) or repeat(None, len(batch))


def _serve(pipe: Any, other_ends: list[Any]) -> None:
    """Answer each batch with its results, and meanwhile with progress. This ends when the parent's end is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    for end in other_ends:  # They are the parent's. Held open here, they would hide that it has died.
        end.close()
    unsent, due = 0, 0.0

    def send(results: list[Any] | None) -> None:
        nonlocal unsent, due
        pipe.send((unsent, results))
        unsent, due = 0, monotonic() + _PROGRESS_SECONDS

    def advance(steps: int) -> None:
        nonlocal unsent
        unsent += steps
        if monotonic() > due:
            send(None)

    with suppress(OSError):
        while True:
            try:
                work, jobs = pipe.recv()
                send([work(job, advance) for job in jobs])
            except Exception:
                send([])
