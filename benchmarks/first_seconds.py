"""What a new process meets in its first seconds of calls. Run as `python -m benchmarks.first_seconds`.

Each work runs in two processes: one with an empty cache of kernels, and one with the cache that the first left.
"""

import operator
import os
import subprocess
import sys
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.qlinear_concat import joins
from benchmarks.timing import duration, print_header, print_row, side_by_side
from ops import Tensor

SECONDS = 2.5


def small(function, *shapes):
    values = [np.random.default_rng(0).uniform(-8, 8, shape) for shape in shapes]
    ours = partial(function, *(Tensor.from_float(x, "fp16x16") for x in values))
    return ours, partial(function, *(x.astype(np.int64) for x in values))


WORK = {
    "`qlinear_concat` of 313 kB": ("onnxruntime", lambda: joins([(1, c, 35, 35) for c in (64, 64, 96, 32)], 1)[:2]),
    "mul of a dozen elements": ("NumPy", partial(small, operator.mul, (3, 4), (3, 4))),
    "matmul of a dozen elements": ("NumPy", partial(small, operator.matmul, (3, 4), (4, 3))),
}


def measure(name, cache):
    peer_name, prepare = WORK[name]
    ours, peer = prepare()
    times, started, switched = [], perf_counter(), None
    while (before := perf_counter()) < started + SECONDS:
        ours()
        times.append(perf_counter() - before)
        if switched is None and "numba" in sys.modules:
            switched = f"{duration(times[-1])}, after {duration(before - started)}"
    our_time, peer_time = side_by_side(ours, peer)
    ratio = f"{peer_time / our_time:.1f}x" if our_time < peer_time else f"{our_time / peer_time:.1f} times as long"
    print_row(name, cache, duration(median(times[:20])), switched, duration(our_time), f"{peer_name}: {ratio}")


def main():
    print_header("Work", "Cache", "A call at first", "The pause for its kernel", f"After {SECONDS} s", "Beside")
    for name in WORK:
        with TemporaryDirectory() as folder:
            for cache in ("empty", "filled"):
                command = [sys.executable, "-m", "benchmarks.first_seconds", name, cache]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": folder}, check=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        main()
