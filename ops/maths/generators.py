"""Tensors made from a few numbers (`math/range.cairo`, `math/*_window.cairo`, `math/random_uniform_like.cairo`)."""

import builtins

import numpy as np

from fixedpoint import CairoPanic, DTypeLike, Fixed, functions
from fixedpoint.formats import (
    FP8X23,
    FP16X16,
    I64,
    NEGATIVE_ZERO,
    Codes,
    FixedFormat,
    NumberFormat,
    as_fixed_format,
    as_number_format,
)
from fixedpoint.panics import OUT_OF_GAS
from ops.core.kinds import Element, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import FIXED, NUMBERS, WIDE
from ops.elementwise import map_elements, map_pairs
from ops.limits import check_size
from ops.maths import pedersen
from ops.maths.functions import square
from ops.registry import operator

__all__ = ["blackman_window", "hamming_window", "hann_window", "random_uniform_like", "range"]

_WINDOW_TYPES = (FP16X16, FP8X23, *WIDE)
_MODULUS = (1 << 32) - 1
_MULTIPLIER, _INCREMENT = 1664525, 1013904223
_SEEDS_PER_BATCH = 1 << 12


def _progression(f: NumberFormat, start: int, end: int, step: int) -> Codes:
    if step == 0 or (start >= end if step > 0 else start <= end):
        return f.pack([])
    first, limit, stride = map(f.raw_value, (start, end, step))
    if stride == 0:
        raise CairoPanic(OUT_OF_GAS, "a step of negative zero counts as downward, and never arrives")
    if stride < 0 and end == NEGATIVE_ZERO:
        limit = -1  # zero is still above negative zero
    count = check_size([max(-((first - limit) // stride), 1)])
    # A sum is never negative zero, so only the first element can be.
    fits = abs(first) + abs(stride) * count <= I64.high
    codes: Codes = f.code_of_raw(np.arange(count, dtype=np.int64 if fits else object) * stride + first)
    codes[0] = start
    f.add(codes.item(-1), step)  # Orion takes the step past the end too, and it can overflow
    return codes


@operator("tensor", NUMBERS)
def range(start: Element, end: Element, step: Element, *, dtype: DTypeLike | None = None) -> Tensor:
    """`start`, `start + step` and so on, up to but without `end`. A step of zero gives an empty vector.

    Panics if the first value past the end overflows. Integers need `dtype`, since they do not show their type.

    >>> range(10, 0, -4, dtype="i8")
    Tensor((3,), [10, 6, 2], 'i8')
    """
    f = as_number_format(dtype)
    return wrap(_progression(f, f.code(start), f.code(end), f.code(step)), f)


def _angle(f: FixedFormat, position: int, sweep: int, period: int) -> int:
    return f.div(f.mul(position, sweep), period)


def _angles(size: Element, periodic: int | None, half_turns: int) -> Tensor:
    """`half_turns * pi * n / period` for each whole `n` below `size`. The period is `size - 1` unless periodic."""
    assert isinstance(size, Fixed)
    f, length = size.format, size.format.code(size)
    positions = wrap(_progression(f, 0, length, f.one), f)
    return map_elements(_angle, positions, half_turns * f.pi, length if periodic == 1 else f.sub(length, f.one))


@operator("tensor", _WINDOW_TYPES)
def hann_window(size: Element, periodic: Usize | None = None) -> Tensor:
    """The Hann window: periodic if `periodic` is 1, and otherwise symmetric.

    Panics on a symmetric window of size 1, where `size * pi` overflows, and on the angles where `sin` does.

    >>> from fixedpoint import FP16x16
    >>> hann_window(FP16x16.from_int(3)).to_float().round(3).tolist()
    [0.0, 1.0, 0.0]
    """
    return map_elements(square, map_elements(functions.sin, _angles(size, periodic, 1)))


def _hamming(f: FixedFormat, cosine: int) -> int:
    alpha = f.one * 25 // 46
    return f.sub(alpha, f.mul(cosine, f.one - alpha))


@operator("tensor", _WINDOW_TYPES)
def hamming_window(size: Element, periodic: Usize | None = None) -> Tensor:
    """The Hamming window, with 25/46 as its constant. Options and panics are like those of `hann_window`."""
    return map_elements(_hamming, map_elements(functions.cos, _angles(size, periodic, 2)))


def _blackman(f: FixedFormat, cosine: int, double_cosine: int) -> int:
    return f.add(f.mul(cosine, ~(f.one // 2)), f.add(f.mul(double_cosine, f.one * 2 // 25), f.one * 21 // 50))


@operator("tensor", _WINDOW_TYPES)
def blackman_window(size: Element, periodic: Usize | None = None) -> Tensor:
    """The Blackman window. Options and panics are like those of `hann_window`."""
    cosines = map_elements(functions.cos, _angles(size, periodic, 2))
    return map_pairs(_blackman, cosines, map_elements(functions.cos, _angles(size, periodic, 4)))


def _magnitudes(seed: int, count: int) -> np.ndarray:
    """A linear congruential generator makes the seeds, and the upper half of each one's hash gives a magnitude."""
    magnitudes = np.empty(count, np.int64)
    for start in builtins.range(0, count, _SEEDS_PER_BATCH):
        seeds = []
        for _ in builtins.range(min(_SEEDS_PER_BATCH, count - start)):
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
