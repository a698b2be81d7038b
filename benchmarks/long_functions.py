"""Each function of the 128-bit types beside its own plain path. Run as `python -m benchmarks.long_functions`."""

from functools import partial

import numpy as np

import ops
from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import CubitF128, FP64x64, functions, running
from fixedpoint.execution import arrays

SIZE, PLAIN_SIZE = 100_000, 1_000
TYPES = (FP64x64, CubitF128)
RANDOM = np.random.default_rng(0)


def plain(work):
    with running("plain"):
        work()


def speed_up(name, dtype):
    """On those of some ordinary inputs that do not panic."""
    algorithm, f = getattr(functions, name), dtype.format
    low, high = (1, 6) if name == "acosh" else (0.05, 0.95 if name.startswith(("acos", "asin", "atanh")) else 6)
    inputs = [ops.Tensor.from_float(RANDOM.uniform(low, high, SIZE), dtype).stored for _ in range(1 + (name == "pow_"))]
    with running("compiled"):
        succeeds = ~arrays.attempt(algorithm, f, *inputs).panicked
        inputs = [codes[succeeds] for codes in inputs]
        compiled = arrays.Elements(algorithm, f, inputs, f).run
        few = arrays.Elements(algorithm, f, [codes[:PLAIN_SIZE] for codes in inputs], f).run
        ours, peer = side_by_side(compiled, partial(plain, few), rounds=5)
    return ours / len(inputs[0]), peer / PLAIN_SIZE / (ours / len(inputs[0]))


def main():
    print(describe_machine())
    print_header("An element", *(dtype.__name__ for dtype in TYPES))
    ratios = []
    for name in functions.__all__:
        figures = [speed_up(name, dtype) for dtype in TYPES]
        print_row(name.rstrip("_"), *(f"{duration(seconds)}, {ratio:.0f}x" for seconds, ratio in figures))
        ratios += [ratio for _, ratio in figures]
    print(f"\nThe least speed-up is {min(ratios):.0f}x, and the median {np.median(ratios):.0f}x.")


if __name__ == "__main__":
    main()
