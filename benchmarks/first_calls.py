"""A new process's first calls, by default and plain. Run as `python -m benchmarks.first_calls`.

"Cold" starts with an empty cache of kernels, and "warm" with a cache that holds every kernel of the work.
"""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.timing import describe_machine, duration, print_header, print_row

TURNS = 3
PROGRAM = """
import time, numpy, ops
from fixedpoint import running

def x(*shape, dtype="fp16x16"):
    return ops.Tensor.from_float(numpy.random.default_rng(0).uniform(-4, 4, shape), dtype)

with running("{speed}"):
    {before}
    started = time.perf_counter()
    {work}
    print(time.perf_counter() - started)
"""
WORK = {
    "exp of 2,000": ("pass", "ops.exp(x(2000))"),
    "exp of 100,000": ("pass", "ops.exp(x(100_000))"),
    "then tanh of 2,000": ("ops.exp(x(100_000))", "ops.tanh(x(2000))"),
    "exp of 10^6": ("pass", "ops.exp(x(10**6))"),
    "mul of 10^6": ("a = x(10**6)", "a * a"),
    "FP64x64 exp of 100,000": ("pass", "ops.exp(x(100_000, dtype='fp64x64'))"),
    "matmul of 100 by 100": ("a = x(100, 100)", "a @ a"),
    "100,000 muls of 12": ("a = x(12)", "for _ in range(100_000): a * a"),
    "eight functions of 20,000": (
        "a = x(20_000)",
        "[f(a) for f in (ops.exp, ops.tanh, ops.sinh, ops.cosh, ops.atan, ops.sigmoid, ops.softplus, ops.softsign)]",
    ),
}


def seconds(before, work, speed, cache):
    program = PROGRAM.format(before=before, work=work, speed=speed)
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", program], env=environment))


def turn(before, work):
    with TemporaryDirectory() as cache:
        plain, cold, _, warm = (seconds(before, work, speed, cache) for speed in ("plain", "auto", "compiled", "auto"))
    return plain, cold, warm


def main():
    print(describe_machine())
    print_header("Work", "Plain", "Cold, as a share of plain", "Warm")
    for name, (before, work) in WORK.items():
        plain, *defaults = map(min, zip(*(turn(before, work) for _ in range(TURNS)), strict=True))
        print_row(name, duration(plain), *(f"{default / plain:.2f}" for default in defaults))


if __name__ == "__main__":
    main()
