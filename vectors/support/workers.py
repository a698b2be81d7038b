"""Worker processes, which share independent jobs such as files of cases.

A worker is only a shortcut. A job that it cannot finish, for any reason, is left to the caller, who does it as if
there were no workers. So errors are raised in the order of the jobs, whatever the number of cores.
"""

import os
import pickle
import re
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate, groupby, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar

from fixedpoint.execution.threads import CORES, stop_threads

T = TypeVar("T")
Result = TypeVar("Result")
Advance: TypeAlias = Callable[[int], object]
"""A function that is told how many more steps, such as cases, are done."""

MOST_WORKERS = min(CORES, 8)  # Each may load Numba, and hold a large case.
SECONDS_PER_WORKER = {"fork": 0.1, "spawn": 0.6}
"""The least work that repays starting one."""
_BATCH_SECONDS = 0.02  # Short jobs are handed out together.
_is_the_command = re.compile(r"(?:^|[/\\])(?:fpvec|(?:fpvec\.exe|vectors)[/\\]__main__\.py)$").search
_steps_done: Any = None
"""In a worker, the array in which it counts the steps of each batch for its parent."""


def no_progress(steps: int) -> None:
    pass


def counted(items: Iterable[T], advance: Advance, steps: Callable[[T], int] = lambda _: 1) -> Iterator[T]:
    for item in items:
        yield item
        advance(steps(item))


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
    results: Iterator[Result | None] = repeat(None, len(jobs))
    with ExitStack() as stack:
        if count > 1:
            by_time = groupby(zip(accumulate(seconds), jobs, strict=True), lambda pair: pair[0] // _BATCH_SECONDS)
            batches = [[job for _, job in batch] for _, batch in by_time]
            try:
                results = _start(method, count, work, batches, advance, stack)
            except (OSError, RuntimeError):  # The system may allow no more processes.
                stack.close()
        yield results


def start_method() -> str | None:
    """How workers can be started safely, if at all.

    A forked one has all that a user's program declared, but must not be forked among that program's threads. A spawned
    one would run the program again, and lack what it declared since, so only the `fpvec` command spawns.
    """
    import multiprocessing  # Most commands start no worker, and need not wait for this import.

    if multiprocessing.parent_process():  # This process is itself a worker of some pool.
        return None
    stop_threads()
    is_command = _is_the_command(getattr(sys.modules["__main__"], "__file__", None) or "")
    chosen, default = multiprocessing.get_start_method(allow_none=True), multiprocessing.get_all_start_methods()[0]
    if sys.platform == "linux" and chosen in (None, default, "fork") and (is_command or threading.active_count() == 1):
        return "fork"
    return "spawn" if is_command else None


def _start(
    method: str | None, count: int, work: object, batches: list[list[T]], advance: Advance, stack: ExitStack
) -> Iterator[Any]:
    """Hand out the batches, and return their jobs' results, lazily. Closing `stack` ends the workers."""
    from concurrent import futures
    from multiprocessing import get_context

    context = get_context(method)
    # Results come back in files, since the pool waits for ever if a worker is killed in the middle of a long message.
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="fpvec-")))
    steps, others = context.RawArray("q", len(batches)), set(context.active_children())
    with _signals_held():
        pool = futures.ProcessPoolExecutor(count, context, _prepare_worker, (steps, folder))
    workers, pending = set[Any](), {}

    @stack.callback
    def stop() -> None:
        for worker in workers:
            worker.kill()
        pool.shutdown()

    with _signals_held():
        try:
            for number, batch in enumerate(batches):
                with suppress(pickle.PicklingError, TypeError, AttributeError):  # A user's function cannot be pickled.
                    pending[number] = pool.submit(_do_batch, pickle.dumps((work, batch)), number, folder)
        finally:
            workers.update(set(context.active_children()) - others)

    def results() -> Iterator[Any]:
        reported = 0
        for number, batch in enumerate(batches):
            while number in pending:
                if futures.wait([pending[number]], timeout=0.1).done and pending.pop(number).exception():
                    stop()  # A worker has died, and the others must not go on with jobs that the caller now does.
                advance((total := sum(steps)) - reported)
                reported = total
            path = folder / str(number)
            yield from pickle.loads(path.read_bytes()) if path.exists() else repeat(None, len(batch))

    return results()


@contextmanager
def _signals_held() -> Iterator[None]:
    """A process that starts in this block never sees a terminal's Ctrl-C or hangup. Its parent does, and ends it."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _prepare_worker(steps: Any, folder: Path) -> None:
    from multiprocessing import parent_process

    global _steps_done
    _steps_done = steps
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=[parent_process(), folder], daemon=True).start()


def _end_with(parent: Any, folder: Path) -> None:
    """The pool's workers would outlive a parent that is killed."""
    parent.join()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _do_batch(pickled: bytes, number: int, folder: Path) -> None:
    def advance(steps: int) -> None:
        _steps_done[number] += steps

    with suppress(Exception):  # The caller will meet the same error, and raise it in its turn.
        work, jobs = pickle.loads(pickled)
        (draft := folder / f"{number}.part").write_bytes(pickle.dumps([work(job, advance) for job in jobs]))
        draft.replace(folder / str(number))
