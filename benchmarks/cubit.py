"""cubit's noise and random numbers over tensors, beside a Python loop. Run as `python -m benchmarks.cubit`."""

from functools import partial

import numpy as np

from benchmarks.timing import describe_machine, duration, print_header, print_row, side_by_side
from fixedpoint import CubitF64, CubitF128, running
from ops import Tensor
from ops.cubit import Vec3, rand, simplex3

SIZE, LOOPED = 100_000, 100


def main():
    print(describe_machine())
    print_header("Function", "Type", "Vectorized, an element", "A Python loop", "Speed-up")
    random = np.random.default_rng(0)
    seeds = Tensor.from_numpy(random.integers(0, 2**63, SIZE))
    for number in (CubitF64, CubitF128):
        points = Vec3(*(Tensor.from_float(random.uniform(-100, 100, SIZE), number) for _ in range(3)))
        few_points = list(map(Vec3, *(axis[:LOOPED] for axis in points)))
        draw = partial(rand.fixed_between, low=-number.ONE(), high=number.ONE())
        for name, function, many, few in (
            ("simplex3.noise", simplex3.noise, points, few_points),
            ("rand.fixed_between", draw, seeds, seeds[:LOOPED].tolist()),
        ):
            with running("compiled"):
                assert function(many)[:LOOPED].data == list(map(function, few))
            ours, loop = side_by_side(partial(function, many), lambda: list(map(function, few)))  # noqa: B023
            ours, loop = ours / SIZE, loop / LOOPED
            print_row(name, number.__name__, duration(ours), duration(loop), f"{loop / ours:.0f}x")


if __name__ == "__main__":
    main()
