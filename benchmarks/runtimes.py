"""The other runtimes' copies beside NumPy's, and their rescaling. Run as `python -m benchmarks.runtimes`."""

from functools import partial

import numpy as np

from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import running
from ops import QuantizedTensor, Tensor, TensorType, cann, concat, luci, mir, onert

SHAPE = (8, 40, 125, 125)  # two of these make 10^7 elements
RANDOM = np.random.default_rng(0)


def copies():
    floats = [RANDOM.random(SHAPE, np.float32) for _ in range(2)]
    tensors, f32 = [Tensor.from_numpy(array) for array in floats], TensorType("f32")
    integers = [Tensor.from_numpy(array.view(np.int32)) for array in floats]
    joined = partial(np.concatenate, floats, 1)
    return {
        "tensor.concat": (partial(concat, integers, 1), joined),
        "mir.concat": (partial(mir.concat, tensors, 1, f32), joined),
        "cann.concat_d": (partial(cann.concat_d, tensors, 1), joined),
        "cann.cat": (partial(cann.cat, tensors, 1), joined),
        "luci.pack": (partial(luci.pack, tensors, 1, 2, f32), partial(np.stack, floats, 1)),
    }


def rescalings():
    octets = [Tensor.from_numpy(RANDOM.integers(0, 256, SHAPE, np.uint8)) for _ in range(2)]
    inputs = [QuantizedTensor(octets[0], 0.05, 7), QuantizedTensor(octets[1], 0.031, 120)]
    values, i8 = Tensor.from_numpy(RANDOM.standard_normal((2, *SHAPE), np.float32)), TensorType("i8", 0.02, 3)
    return {
        "mir.concat, uint8": partial(mir.concat, inputs, 1, TensorType("u8", 0.1, 9)),
        "onert.quantize": partial(onert.quantize, values, i8),
        "onert.dequantize": partial(onert.dequantize, onert.quantize(values, i8)),
    }


def main():
    print(describe_machine())
    print_header("Copy of 10^7 elements", "Ours", "Against NumPy's time")
    for name, works in copies().items():
        ours, numpy = side_by_side(*works)
        print_row(name, duration(ours), f"{ours / numpy:.2f}x")
    print_header("Rescaling 10^7 elements", "An element")
    with running("compiled"):
        for name, work in rescalings().items():
            print_row(name, f"{side_by_side(work)[0] * 100:.2f} ns")


if __name__ == "__main__":
    main()
