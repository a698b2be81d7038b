"""Check the enclosures of the 32-bit functions against every input: python -m tools.enclosures [FUNCTION...]"""

import sys
from itertools import pairwise

import numpy as np

from fixedpoint import CairoPanic, functions
from fixedpoint.execution import arrays
from fixedpoint.formats import FP8X23, FP16X16
from vectors.bounds.numbers.algorithms import enclosed, ends_over
from vectors.bounds.numbers.paths import Doubt


def enclosure(algorithm, f, *box):
    """The ends, or `None` where a panic is not ruled out."""
    try:
        return ends_over(enclosed(algorithm), f, *(range(low, high + 1) for low, high in box))
    except (CairoPanic, Doubt):
        return None


def check_blocks(algorithm, f, starts):
    """Run every input of each block that is called safe. Count the wrong blocks, and the inputs that were run."""
    wrong = inputs = 0
    for first, after in pairwise(starts):
        if (found := enclosure(algorithm, f, (first, after - 1))) is not None:
            run = arrays.attempt(algorithm, f, np.arange(first, after))
            wrong += bool(run.panicked.any() or run.codes.min() < found[0] or run.codes.max() > found[1])
            inputs += after - first
    return wrong, inputs


def main(names):
    # Each power of two is cut into 512 blocks.
    sizes = sorted({(1 << bits) + (step << bits >> 9) for bits in range(32) for step in range(512)} | {1 << 32})
    starts, failed = [*(-size for size in reversed(sizes)), 0, *sizes], False
    for name in names or [name for name in functions.__all__ if name != "pow_"]:
        for f in (FP16X16, FP8X23):
            wrong, inputs = check_blocks(getattr(functions, name), f, starts)
            print(f"{name} {f}: {inputs:,} inputs in blocks that are called safe, {wrong} wrong blocks", flush=True)
            failed |= wrong > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
