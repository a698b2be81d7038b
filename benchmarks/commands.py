"""`fpvec` as users run it, start-up included. Run as `python -m benchmarks.commands`."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import onnx

import vectors
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from ops.core.registry import OPERATORS
from ops.core.traits import NUMBERS
from tests.vectors.models.onnx_models import mlp

SMALL_CASES = ("fp.mul", "fp.exp", "tensor.add", "tensor.matmul", "nn.softmax", "tensor.qlinear_concat", "nn.conv")
FAMILIES = ("tensor.mul", "tensor.exp", "tensor.reduce_sum", "nn.relu", "tensor.transpose", "tensor.quantize_linear")


def fpvec(*arguments):
    """Its seconds and its peak memory in MB."""
    started = perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "vectors", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"fpvec {arguments} ended with {process.returncode}")
    return perf_counter() - started, usage.ru_maxrss // 1024


def generate_and_check(op, dtype, *options):
    with TemporaryDirectory() as out:
        return fpvec("generate", op, "--dtype", dtype, *options, "--out", out), fpvec("check", out)


def small_cases():
    counts = (20_000, 200_000)
    print_header("Cases a second, peak memory", *(f"`{job}`, {n:,}" for n in counts for job in ("generate", "check")))
    for op in SMALL_CASES:
        runs = [(n, run) for n in counts for run in generate_and_check(op, "fp16x16", "--count", n)]
        print_row(op, *(f"{round(n / seconds, -2):,.0f}, {memory} MB" for n, (seconds, memory) in runs))


def one_case():
    shapes = {"10": "2,5", "10^4": "100,100", "10^6": "1000,1000", "10^7": "10000,1000"}
    print_header("`check` of one case", *shapes)
    others = [("tensor.mul", dtype) for dtype in NUMBERS[1:] if dtype in OPERATORS["tensor.mul"].types]
    for op, dtype in [*((op, "fp16x16") for op in FAMILIES), *others]:
        checks = [generate_and_check(op, dtype, "--count", 1, "--shape", shape)[1] for shape in shapes.values()]
        print_row(f"{op}, {dtype}", *(f"{duration(seconds)}, {memory} MB" for seconds, memory in checks))


def model():
    print_header("A 784-256-10 MLP", "`fpvec run --json`", "From Python")
    with TemporaryDirectory() as folder:
        path, inputs = Path(folder, "mlp.onnx"), Path(folder, "inputs.npy")
        onnx.save(mlp((784, 256, 10))[0], path)
        for count in (10_000, 100_000):
            np.save(inputs, rows := np.random.default_rng(0).random((count, 784), np.float32))
            seconds, memory = min(fpvec("run", path, "--input", inputs, "--json") for _ in range(3))
            run = partial(lambda rows: list(vectors.models.Model(path).run_all(rows)), rows)
            print_row(f"{count:,} inputs", f"{duration(seconds)}, {memory} MB", duration(*side_by_side(run, rounds=3)))


if __name__ == "__main__":
    print(describe_machine())
    for table in (small_cases, one_case, model):
        if len(sys.argv) == 1 or table.__name__ in sys.argv:
            table()
