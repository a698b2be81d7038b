"""Orion's pseudo-random tensor, after `math/random_uniform_like.cairo`."""

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import FixedFormat, as_fixed_format
from ops.core.kinds import Element, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import FIXED
from ops.elementwise import map_elements
from ops.maths import pedersen
from ops.registry import operator

__all__ = ["random_uniform_like"]

_MODULUS = (1 << 32) - 1
_MULTIPLIER, _INCREMENT = 1664525, 1013904223
_SEEDS_PER_BATCH = 1 << 12


def _magnitudes(seed: int, count: int) -> np.ndarray:
    """A linear congruential generator makes the seeds, and the upper half of each one's hash gives a magnitude."""
    magnitudes = np.empty(count, np.int64)
    for start in range(0, count, _SEEDS_PER_BATCH):
        seeds = []
        for _ in range(min(_SEEDS_PER_BATCH, count - start)):
            seeds.append(seed)
            seed = (_MULTIPLIER * seed + _INCREMENT) % _MODULUS
        magnitudes[start : start + len(seeds)] = [(digest >> 128) % _MODULUS for digest in pedersen.hashes(seeds)]
    return magnitudes


def _into_range(f: FixedFormat, random: int, low: int, high: int) -> int:
    return f.add(low, f.rem(random, f.add(f.sub(high, low), f.one)))


@operator("tensor", FIXED)
def random_uniform_like(
    tensor: Tensor, high: Element | None = None, low: Element | None = None, seed: Usize | None = None
) -> Tensor:
    """Pseudo-random values in the shape of `tensor`, fixed by the seed. The bounds default to 0 and 1.

    Unlike ONNX, values run from `low` to `high + 1`. Each is `low` plus less than 2^32 raw units, so in FP32x32 and
    FP64x64 they stay close to `low`. Panics unless `high > low`, and if the width of the range overflows.
    """
    f = as_fixed_format(tensor.dtype)
    least, most = 0 if low is None else f.code(low), f.one if high is None else f.code(high)
    if most <= least:
        raise CairoPanic("high must be larger than low", f"raw {f.raw_text(most)} is not above {f.raw_text(least)}")
    magnitudes = _magnitudes(_MODULUS if seed is None else seed, tensor.size)
    return map_elements(_into_range, wrap(magnitudes.reshape(tensor.shape), f), least, most)
