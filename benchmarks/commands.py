"""`fpvec` as users run it, start-up included. Run as `python -m benchmarks.commands [TABLE...]`."""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import vectors
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from ops.core.traits import NUMBERS
from ops.registry import OPERATORS

SMALL_CASES = ("fp.mul", "fp.exp", "tensor.add", "tensor.matmul", "nn.softmax", "tensor.qlinear_concat", "nn.conv")
FAMILIES = ("tensor.mul", "tensor.exp", "tensor.reduce_sum", "nn.relu", "tensor.transpose", "tensor.quantize_linear")


def fpvec(*arguments, status=0, **options):
    """Its seconds and its peak memory in MB. The options are `Popen`'s; `cwd` chooses the checkout that runs."""
    started = perf_counter()
    command = [sys.executable, "-m", "vectors", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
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


def least_in_turns(*runs, rounds):
    """For each run, its least seconds and its least memory."""
    samples = [[run() for run in runs] for _ in range(rounds)]
    return [tuple(map(min, zip(*column, strict=True))) for column in zip(*samples, strict=True)]


def many_files():
    cores = sorted(os.sched_getaffinity(0))
    pinned = [partial(fpvec, preexec_fn=partial(os.sched_setaffinity, 0, cores[:count])) for count in (1, 2)]
    print_header("Many files", "One core", "Two cores", "Ratio")

    def generate(run, options):
        with TemporaryDirectory() as out:
            return run("generate", *options, "--out", out)

    for options in ((), ("tensor.*", "--dtype", "fp16x16", "--count", 1000, "--gzip"), ("fp.mul",)):
        with TemporaryDirectory() as out:
            fpvec("generate", *options, "--out", out)
            for job, runs in (
                ("generate", [partial(generate, run, options) for run in pinned]),
                ("check", [partial(run, "check", out) for run in pinned]),
            ):
                (one, _), (two, _) = least_in_turns(*runs, rounds=3)
                name = " ".join(map(str, options)) or "all of level 1"
                print_row(f"`{job}`: {name}", duration(one), duration(two), f"{one / two:.2f}x")


def model():
    import onnx  # It is loaded last, since a child's peak memory is at least its parent's.

    from tests.vectors.models.onnx_models import mlp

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
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*")
    asked = parser.parse_args()
    print(describe_machine())
    for table in (small_cases, one_case, many_files, model):
        if table.__name__ in (asked.tables or [table.__name__]):
            table()
