"""`qlinear_concat` beside onnxruntime's, with default settings. Run as `python -m benchmarks.qlinear_concat`."""

from functools import partial
from itertools import cycle
from statistics import geometric_mean

import numpy as np

import ops
from benchmarks.peers import onnxruntime_call
from benchmarks.timing import duration, print_header, print_row, settle, side_by_side
from fixedpoint import FP16x16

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
    "DenseNet, six inputs": ([(1, c, 14, 14) for c in (256, 32, 32, 32, 32, 32)], 1),
    "YOLO, neck": ([(1, c, 40, 40) for c in (256, 128)], 1),
    "A class token": ([(8, 1, 768), (8, 196, 768)], 1),
    "100 MB": ([(1, 50, 1000, 1000)] * 2, 1),
}

RANDOM = np.random.default_rng(0)


def quantization(scale, zero_point):
    """A scale and a zero point, as we take them and as onnxruntime does."""
    ours = [ops.Tensor.from_float([value], FP16x16) for value in (scale, zero_point)]
    return ours, [np.float32(scale), np.int8(zero_point)]


def joins(shapes, axis):
    """Our call and onnxruntime's with constant scales, and then with an output scale that is new each time."""
    arrays = [RANDOM.integers(-127, 128, shape, np.int8) for shape in shapes]
    pairs = [quantization(RANDOM.uniform(0.01, 0.04), RANDOM.integers(-10, 10)) for _ in shapes]
    (y_scale, y_zero_point), constants = quantization(0.05, 3)
    for array, (_, peer_pair) in zip(arrays, pairs, strict=True):
        constants += array, *peer_pair
    scales, zero_points = ([pair[index] for pair, _ in pairs] for index in (0, 1))
    join = partial(ops.qlinear_concat, list(map(ops.Tensor.from_numpy, arrays)), scales, zero_points)
    peer, fed_peer = (
        onnxruntime_call("QLinearConcat", inputs, np.int8, axis=axis)
        for inputs in (constants, [np.asarray(constants[0]), *constants[1:]])
    )
    new_scales = cycle([FP16x16.from_float(0.05 + step / 50_000) for step in range(2000)])  # Fewer are remembered.
    return (
        partial(join, y_scale, y_zero_point, axis),
        peer,
        lambda: join(next(new_scales), y_zero_point, axis),
        fed_peer,
    )


def main():
    ours, _, with_new_scale, _ = joins(*JOINS["Inception 3a"])
    settle(ours)
    settle(with_new_scale)
    print_header("Join", "Elements", "Constant scales", "A new scale each call")
    constant, changing = [], []
    for name, (shapes, axis) in JOINS.items():
        ours, peer, with_new_scale, fed_peer = joins(shapes, axis)
        times = side_by_side(ours, peer, with_new_scale, fed_peer, rounds=7)
        # The two round differently, so they agree to within one.
        assert np.abs(ours().to_numpy().astype(np.int16) - peer()[0]).max() <= 1
        constant.append(times[1] / times[0])
        changing.append(times[3] / times[2])
        cells = f"{duration(times[0])}, {constant[-1]:.1f}x", f"{duration(times[2])}, {changing[-1]:.1f}x"
        print_row(name, f"{ours().size:,}", *cells)
    for name, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        print_row(f"**{name}**", "", f"**{summary(constant):.1f}x**", f"**{summary(changing):.1f}x**")


if __name__ == "__main__":
    main()
