"""The other operators beside their peers. Run as `python -m benchmarks.goals [WORD...]` to time some or all."""

import math
import operator
import sys
from functools import partial

import numpy as np
from apytypes import APyFixed, APyFixedArray

import ops
from benchmarks.peers import onnxruntime_call
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import FP16x16, FP16x16W, FP32x32, FP64x64, running
from fixedpoint.execution import arrays
from fixedpoint.functions import sin
from ops import Tensor

SIZES = (12, 10**4, 10**6, 10**7)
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


def product(dtype, name, size):
    """`size` counts the products."""
    side = round(size ** (1 / (2 if name == "linear" else 3)))
    a, b = reals(side, side), reals(side) if name == "linear" else reals(side, side)
    x, y, bias = (fixed(values, dtype) for values in (a, b, reals(side)))
    arguments = {"matmul": (x, y), "gemm": (x, y, bias), "linear": (y, x, bias)}[name]
    return partial(getattr(ops, name), *arguments), partial(operator.matmul, apy(a, dtype), apy(b, dtype))


def function(name, size):
    values = reals(size)
    if name == "sin":  # which panics on one angle in 23
        values[arrays.attempt(sin, FP16x16.format, fixed(values).codes).panicked] = 0.5
    floats = values.tolist()
    return partial(getattr(ops, name), fixed(values)), lambda: [math.exp(value) for value in floats]


def quantized(name, size):
    a, b = RANDOM.integers(-127, 128, (2, size), np.int8)
    x, y, values = Tensor.from_numpy(a), Tensor.from_numpy(b), reals(size, reach=6)
    pairs = [(0.021, 2), (0.017, -5), (0.05, 3)]
    first, second, out = ([fixed([scale]), fixed([zero_point])] for scale, zero_point in pairs)
    peer_first, peer_second, peer_out = ([np.float32(scale), np.int8(zero_point)] for scale, zero_point in pairs)
    ours, node, inputs = {
        "qlinear_add": ([x, *first, y, *second, *out], "QLinearAdd", [a, *peer_first, b, *peer_second, *peer_out]),
        "qlinear_leakyrelu": ([x, *first, FP16x16.from_float(0.01)], "QLinearLeakyRelu", [a, *peer_first * 2]),
        "quantize_linear": ([fixed(values), *out], "QuantizeLinear", [values.astype(np.float32), *peer_out]),
        "dequantize_linear": ([x, *first], "DequantizeLinear", [a, *peer_first]),
    }[name]
    result = np.float32 if name == "dequantize_linear" else np.int8
    return partial(getattr(ops, name), *ours), onnxruntime_call(node, inputs, result)


def wider(dtype, name, size):
    shape = (round(size ** (1 / 3)),) * 2 if name == "matmul" else (size,)
    inputs = [reals(*shape) for _ in range(1 if name == "exp" else 2)]
    return [partial(getattr(ops, name), *(fixed(values, f) for values in inputs)) for f in (dtype, FP16x16)]


def scalar_multiply():
    """Written out in a loop, since a call around each would cost as much as the work."""
    x, y, turns = FP16x16.from_float(-1.5), APyFixed.from_float(-1.5, *BITS[FP16x16]), range(1000)
    ours, peer = side_by_side(lambda: [x * x for _ in turns], lambda: [(y * y).cast(17, 16) for _ in turns])
    print(f"\nA scalar multiply: {duration(ours / 1000)}; apytypes with its cast: {duration(peer / 1000)}.")


def small_calls():
    a, b = reals(3, 4), reals(4, 3)
    for function, inputs in ((operator.mul, (a, a)), (operator.matmul, (a, b))):
        calls = partial(function, *map(fixed, inputs)), partial(function, *(x.astype(np.int64) for x in inputs))
        ours, peer = side_by_side(*calls)
        print(f"{function.__name__} of a dozen elements: {duration(ours)}, {ours / peer:.1f} times NumPy's on int64.")


def beside_apytypes(dtype, *products):
    for name in ARITHMETIC:
        yield f"{dtype.__name__} {name}", "apytypes, with its cast", partial(arithmetic, dtype, name)
    yield f"{dtype.__name__} from_float", "apytypes", partial(from_float, dtype)
    for name in products:
        yield f"{dtype.__name__} {name}", "apytypes `@`", partial(product, dtype, name)


ROWS = [
    *beside_apytypes(FP16x16, "matmul", "gemm", "linear"),
    *beside_apytypes(FP64x64, "matmul"),
    *((name, "a loop of `math.exp`", partial(function, name)) for name in ("exp", "sigmoid", "tanh", "sin")),
    *(
        (name, "onnxruntime", partial(quantized, name))
        for name in ("qlinear_add", "qlinear_leakyrelu", "quantize_linear", "dequantize_linear")
    ),
    *(
        (f"{dtype.__name__} {name}", "FP16x16", partial(wider, dtype, name))
        for dtype in (FP16x16W, FP32x32)
        for name in ("mul", "div", "exp", "matmul")
    ),
]


def memory_floor():
    """What NumPy takes just to read or to write 10^7 codes, which bounds quantizing and dequantizing."""
    read, write = side_by_side(np.ones(SIZES[-1], np.int64).max, partial(np.full, SIZES[-1], 1, np.int64))
    print(f"NumPy reads 10^7 codes in {duration(read)}, and fills a new array of them in {duration(write)}.")


def ratio(value):
    return f"{value:.{2 if value < 0.995 else 1 if value < 10 else 0}f}x"


def main(words):
    print(describe_machine("apytypes", "onnxruntime"))
    print_header("Work", "Peer", *(f"{size:,}" for size in SIZES))
    for name, peer_name, prepare in ROWS:
        if words and not any(word in name for word in words):
            continue
        with running("compiled"):  # as in a process that has worked for a while
            prepare(SIZES[1])[0]()
        timings = [side_by_side(*prepare(size), rounds=5 if size > 10**6 else 9) for size in SIZES]
        print_row(name, peer_name, *(f"{duration(ours)}, {ratio(peer / ours)}" for ours, peer in timings))
    scalar_multiply()
    small_calls()
    memory_floor()


if __name__ == "__main__":
    main(sys.argv[1:])
