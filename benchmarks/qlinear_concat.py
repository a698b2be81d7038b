"""`ops.qlinear_concat` beside onnxruntime's QLinearConcat. Run as `python -m benchmarks.qlinear_concat`."""

import subprocess
import sys
import tracemalloc
from functools import partial
from itertools import count
from statistics import geometric_mean, median

import numpy as np

import ops
from benchmarks.peers import onnxruntime_call
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import FP16x16, running

JOINS = {
    "A handful": ([(2, 2)] * 2, 0),
    "Inception 3a": ([(1, c, 28, 28) for c in (64, 128, 32, 32)], 1),
    "Inception 5b": ([(1, c, 7, 7) for c in (384, 384, 128, 128)], 1),
    "Inception 4c, batch of 16": ([(16, c, 14, 14) for c in (128, 256, 64, 64)], 1),
    "U-Net, deep": ([(1, 512, 56, 56)] * 2, 1),
    "U-Net, shallow": ([(1, 64, 392, 392)] * 2, 1),
    "Channels last, 3 + 3": ([(1, 224, 224, 3)] * 2, 3),
    "Channels last, 12 + 20": ([(1, 112, 112, c) for c in (12, 20)], 3),
    "Channels last, Inception 3a": ([(1, 28, 28, c) for c in (64, 128, 32, 32)], 3),
    "Channels last, 200 + 72": ([(4, 56, 56, c) for c in (200, 72)], 3),
    "Seven inputs": ([(8, 24, 30, 30)] * 7, 1),
    "100 MB": ([(1, 50, 1000, 1000)] * 2, 1),
}

NEW_SCALES = count(4000)

NEW_PROCESS = """
from time import perf_counter
started = perf_counter()
import sys, numpy as np, ops
from fixedpoint import FP16x16
x, n = ops.Tensor.from_numpy(np.ones({shape}, np.int8), copy=False), FP16x16.from_int
ops.qlinear_concat([x, x], [n(2), n(4)], [n(5), n(0)], n(4), n(1), axis=1)
print(perf_counter() - started, "numba" in sys.modules)
"""


def prepare(shapes, axis):
    """Our call, onnxruntime's, and ours with a new output scale each time. No input shares the output's scale."""
    random = np.random.default_rng(0)
    arrays = [random.integers(-127, 128, shape, np.int8) for shape in shapes]
    scales, zero_points = random.uniform(0.01, 0.04, len(shapes)), random.integers(-10, 10, len(shapes))
    peer_inputs = [np.float32(0.05), np.int8(3)]
    for array, scale, zero_point in zip(arrays, scales, zero_points, strict=True):
        peer_inputs += array, np.float32(scale), np.int8(zero_point)
    inputs = (
        [ops.Tensor.from_numpy(array) for array in arrays],
        [ops.Tensor.from_float([scale], FP16x16) for scale in scales],
        [ops.Tensor.from_float([zero_point], FP16x16) for zero_point in zero_points],
    )
    y_scale, y_zero_point = (ops.Tensor.from_float([value], FP16x16) for value in (0.05, 3))
    ours = partial(ops.qlinear_concat, *inputs, y_scale, y_zero_point, axis)
    peer = onnxruntime_call("QLinearConcat", peer_inputs, np.int8, axis=axis)
    # The two round differently, so they agree to within one.
    assert np.abs(ours().to_numpy().astype(np.int16) - peer()[0]).max() <= 1
    return ours, peer, lambda: ops.qlinear_concat(*inputs, FP16x16(next(NEW_SCALES)), y_zero_point, axis)


def extra_memory(work):
    tracemalloc.start()
    size = work().size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - size


def main():
    print(describe_machine("onnxruntime"))
    with running("compiled"):  # as in a process that has worked for a while
        prepare([(2, 512)] * 2, 0)
    print_header("Join", "Elements", "Ours", "onnxruntime", "Speed-up", "With new scales", "Before Numba loads")
    ratios, extras = [], []
    for name, (shapes, axis) in JOINS.items():
        ours, peer, rescaled = prepare(shapes, axis)
        our_time, peer_time = side_by_side(ours, peer)
        (new_time,) = side_by_side(rescaled, rounds=3)
        extras.append(extra_memory(ours))
        with running("plain"):
            (plain_time,) = side_by_side(ours, rounds=3)
            extras.append(extra_memory(ours))
        ratios.append(peer_time / our_time)
        times = [duration(seconds) for seconds in (our_time, peer_time, new_time, plain_time)]
        print_row(name, f"{ours().size:,}", *times[:2], f"{ratios[-1]:.1f}x", *times[2:])
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")
    print(f"Memory beyond the output: at most {max(extras) / 1e6:.2f} MB.")
    print_header("New process: import, make the inputs, call once", "Time", "Imports Numba")
    for shape in ((2, 2), (1, 64, 28, 28), (1, 50, 1000, 1000)):
        command = [sys.executable, "-c", NEW_PROCESS.format(shape=shape)]
        runs = [subprocess.check_output(command, text=True).split() for _ in range(5)]
        print_row(f"Two of {shape}", duration(median(float(run[0]) for run in runs)), runs[0][1])


if __name__ == "__main__":
    main()
