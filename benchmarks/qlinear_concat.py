"""`qlinear_concat` and `qlinear_add` beside onnxruntime's. Run as `python -m benchmarks.qlinear_concat`.

To compile for AVX2 on a better processor, set `NUMBA_CPU_NAME=znver3 NUMBA_CPU_FEATURES=+avx2,+avx,+bmi2`.
"""

import subprocess
import sys
import tracemalloc
from functools import partial
from itertools import cycle
from statistics import geometric_mean, median

import numpy as np

import ops
from benchmarks.peers import onnxruntime_call
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import FP8x23, FP16x16, FP32x32, FP64x64, running
from fixedpoint.compiled.simd.byte_vectors import WIDTH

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

SUM_SIZES = (10, 10**4, 10**5, 10**6, 10**7)
PROCESSORS = {64: "AVX-512", 32: "AVX2", 16: "no byte shuffle"}
RANDOM = np.random.default_rng(0)

NEW_PROCESS = """
from time import perf_counter
started = perf_counter()
import sys, numpy as np, ops
from fixedpoint import FP16x16
x, n = ops.Tensor.from_numpy(np.ones({shape}, np.int8), copy=False), FP16x16.from_int
ops.qlinear_concat([x, x], [n(2), n(4)], [n(5), n(0)], n(4), n(1), axis=1)
print(perf_counter() - started, "numba" in sys.modules)
"""


def quantization(scale, zero_point, number=FP16x16):
    """A scale and a zero point, as we take them and as onnxruntime does."""
    ours = [ops.Tensor.from_float([value], number) for value in (scale, zero_point)]
    return ours, [np.float32(scale), np.int8(zero_point)]


def ready(ours, peer):
    """Both calls, once our kernels are loaded, as in a process that has worked for a while."""
    with running("compiled"):
        for _ in range(8):  # a small sum's table comes only with the seventh call
            ours()
    # The two round differently, so they agree to within one.
    assert np.abs(ours().to_numpy().astype(np.int16) - peer()[0]).max() <= 1
    return ours, peer


def joins(shapes, axis, number=FP16x16):
    """Our call and onnxruntime's with constant scales, and then with an output scale that is new each time."""
    arrays = [RANDOM.integers(-127, 128, shape, np.int8) for shape in shapes]
    pairs = [quantization(RANDOM.uniform(0.01, 0.04), RANDOM.integers(-10, 10), number) for _ in shapes]
    (y_scale, y_zero_point), constants = quantization(0.05, 3, number)
    for array, (_, peer_pair) in zip(arrays, pairs, strict=True):
        constants += array, *peer_pair
    scales, zero_points = ([pair[index] for pair, _ in pairs] for index in (0, 1))
    join = partial(ops.qlinear_concat, list(map(ops.Tensor.from_numpy, arrays)), scales, zero_points)
    peer, fed_peer = (
        onnxruntime_call("QLinearConcat", inputs, np.int8, axis=axis)
        for inputs in (constants, [np.asarray(constants[0]), *constants[1:]])
    )
    new_scales = cycle([number.from_float(0.05 + step / 50_000) for step in range(2000)])  # more than are remembered
    return (
        *ready(partial(join, y_scale, y_zero_point, axis), peer),
        lambda: join(next(new_scales), y_zero_point, axis),
        fed_peer,
    )


def sums(size):
    a, b = RANDOM.integers(-127, 128, (2, size), np.int8)
    (first, peer_first), (second, peer_second), (out, peer_out) = map(quantization, (0.021, 0.017, 0.05), (2, -5, 3))
    ours = partial(ops.qlinear_add, ops.Tensor.from_numpy(a), *first, ops.Tensor.from_numpy(b), *second, *out)
    return ready(ours, onnxruntime_call("QLinearAdd", [a, *peer_first, b, *peer_second, *peer_out], np.int8))


def compared(ours, peer):
    """The speed-up, and the cells that show it."""
    our_time, peer_time = side_by_side(ours, peer)
    return peer_time / our_time, (duration(our_time), duration(peer_time), f"{peer_time / our_time:.1f}x")


def extra_memory(work):
    tracemalloc.start()
    size = work().size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - size


def main():
    print(f"{describe_machine('onnxruntime')}; compiled for {PROCESSORS[WIDTH]}")
    comparison = ("Ours", "onnxruntime", "Speed-up")
    print_header("Join", "Elements", *comparison, "With a new scale each call", "Before Numba loads")
    ratios, extras = [], []
    for name, (shapes, axis) in JOINS.items():
        ours, peer, *rescaled = joins(shapes, axis)
        (ratio, cells), (_, (new_time, _, new_ratio)) = compared(ours, peer), compared(*rescaled)
        ratios.append(ratio)
        extras.append(extra_memory(ours))
        with running("plain"):
            (plain_time,) = side_by_side(ours, rounds=3)
            extras.append(extra_memory(ours))
        print_row(name, f"{ours().size:,}", *cells, f"{new_time}, {new_ratio}", duration(plain_time))
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")
    print(f"Memory beyond the output: at most {max(extras) / 1e6:.2f} MB.")
    print_header("Inception 3a, with scales of", *comparison, "With a new scale each call")
    for number in (FP8x23, FP32x32, FP64x64):
        ours, peer, *rescaled = joins(*JOINS["Inception 3a"], number)
        print_row(number.__name__, *compared(ours, peer)[1], ", ".join(compared(*rescaled)[1][::2]))
    print_header("Elements of qlinear_add", *comparison)
    for size in SUM_SIZES:
        print_row(f"{size:,}", *compared(*sums(size))[1])
    print_header("New process: import, make the inputs, call once", "Time", "Imports Numba")
    for shape in ((2, 2), (1, 64, 28, 28), (1, 50, 1000, 1000)):
        command = [sys.executable, "-c", NEW_PROCESS.format(shape=shape)]
        runs = [subprocess.check_output(command, text=True).split() for _ in range(5)]
        print_row(f"Two of {shape}", duration(median(float(run[0]) for run in runs)), runs[0][1])


if __name__ == "__main__":
    main()
