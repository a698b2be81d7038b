"""Other operators, with default settings. Run as `python -m benchmarks.operators [WORD...]` to time some or all."""

import math
import operator
import sys
from functools import partial

import numpy as np
from apytypes import APyFixedArray

import ops
from benchmarks.peers import onnxruntime_call
from benchmarks.timing import duration, print_header, print_row, settle, side_by_side
from fixedpoint import FP16x16, FP64x64
from ops import Tensor

SIZES = (12, 10**4, 10**6)
BITS = {FP16x16: (17, 16), FP64x64: (65, 64)}  # before the point, with the sign, and after it
ARITHMETIC = {"add": operator.add, "mul": operator.mul, "div": operator.truediv}
RANDOM = np.random.default_rng(0)


def reals(*shape, reach=8):
    """Both signs, and clear of zero so that they can divide."""
    return RANDOM.uniform(0.05, reach, shape) * RANDOM.choice([-1, 1], shape)


def fixed(values, dtype=FP16x16):
    return Tensor.from_float(values, dtype)


def apy(values, dtype):
    return APyFixedArray.from_float(values, *BITS[dtype])


def arithmetic(dtype, name, size):
    a, b, function = reals(size), reals(size), ARITHMETIC[name]
    x, y, bits = apy(a, dtype), apy(b, dtype), BITS[dtype]
    return partial(function, fixed(a, dtype), fixed(b, dtype)), lambda: function(x, y).cast(*bits)


def from_float(dtype, size):
    values = reals(size)
    return partial(Tensor.from_float, values, dtype), partial(APyFixedArray.from_float, values, *BITS[dtype])


def product(dtype, size):
    """`size` counts the terms."""
    a, b = reals(2, *[round(size ** (1 / 3))] * 2)
    return partial(ops.matmul, fixed(a, dtype), fixed(b, dtype)), partial(operator.matmul, apy(a, dtype), apy(b, dtype))


def sigmoid(size):
    floats = (values := reals(size)).tolist()
    return partial(ops.sigmoid, fixed(values)), lambda: [math.exp(value) for value in floats]


def quantized(name, size):
    a, b = RANDOM.integers(-127, 128, (2, size), np.int8)
    x, y, values = Tensor.from_numpy(a), Tensor.from_numpy(b), reals(size, reach=6)
    pairs = [(0.021, 2), (0.017, -5), (0.05, 3)]
    first, second, out = ([fixed([scale]), fixed([zero_point])] for scale, zero_point in pairs)
    peer_first, peer_second, peer_out = ([np.float32(scale), np.int8(zero_point)] for scale, zero_point in pairs)
    ours, node, inputs = {
        "qlinear_add": ([x, *first, y, *second, *out], "QLinearAdd", [a, *peer_first, b, *peer_second, *peer_out]),
        "quantize_linear": ([fixed(values), *out], "QuantizeLinear", [values.astype(np.float32), *peer_out]),
        "dequantize_linear": ([x, *first], "DequantizeLinear", [a, *peer_first]),
    }[name]
    result = np.float32 if name == "dequantize_linear" else np.int8
    return partial(getattr(ops, name), *ours), onnxruntime_call(node, inputs, result)


def beside_apytypes(dtype):
    for name in ARITHMETIC:
        yield f"{dtype.__name__} {name}", "apytypes, with its cast", partial(arithmetic, dtype, name)
    yield f"{dtype.__name__} from_float", "apytypes", partial(from_float, dtype)
    yield f"{dtype.__name__} matmul", "apytypes `@`", partial(product, dtype)


ROWS = [
    *beside_apytypes(FP16x16),
    *beside_apytypes(FP64x64),
    ("sigmoid", "a loop of `math.exp`", sigmoid),
    *(
        (name, "onnxruntime", partial(quantized, name))
        for name in ("quantize_linear", "dequantize_linear", "qlinear_add")
    ),
]


def ratio(value):
    return f"{value:.{2 if value < 0.995 else 1 if value < 10 else 0}f}x"


def main(words):
    print_header("Work", "Peer", *(f"{size:,}" for size in SIZES))
    for name, peer_name, prepare in ROWS:
        if words and not any(word in name for word in words):
            continue
        for size in SIZES[:2]:  # A small call may have a kernel of its own.
            settle(prepare(size)[0])
        timings = [side_by_side(*prepare(size), rounds=5) for size in SIZES]
        print_row(name, peer_name, *(f"{duration(ours)}, {ratio(peer / ours)}" for ours, peer in timings))


if __name__ == "__main__":
    main(sys.argv[1:])
