"""A sweep beside the tensor operator of its function. Run as `python -m benchmarks.sweeps`."""

import numpy as np

import ops
import vectors
from benchmarks.timing import describe_machine, print_header, print_row, side_by_side
from fixedpoint import running

SIZE = 1 << 22
# The function, the type and the sweep's first magnitude. The tensor's inputs never panic.
WORK = [
    ("abs", "fp16x16", 0),
    ("exp", "fp8x23", 0),
    ("exp", "fp16x16", 2**30),  # every input panics
    ("ln", "fp16x16", 2**20),
    ("sqrt", "fp8x23", 2**20),
    ("tanh", "fp16x16", 2**30),  # likewise
    ("exp", "fp32x32", 2**32),
    ("exp", "fp64x64", 2**64),
]


def main():
    print(describe_machine())
    print_header("Sweep", "Type", "From", "An input", "Against the tensor operator's time")
    for name, dtype, first in WORK:
        tensor = ops.Tensor.from_float(np.random.default_rng(0).uniform(0.05, 4, SIZE), dtype)
        case = vectors.Case(f"sweep.{name}", dtype, {"first": str(first), "count": SIZE})
        with running("compiled"):
            sweep, operator = side_by_side(case.run, getattr(tensor, name), rounds=5)
        print_row(name, dtype, first, f"{sweep / SIZE * 1e9:.1f} ns", f"{sweep / operator:.1f}")


if __name__ == "__main__":
    main()
