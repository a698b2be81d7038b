"""Running a function of one number on every input of a range, and the checksum that stands for its results."""

from collections.abc import Iterator
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedpoint.execution.arrays import Algorithm, Attempt, attempt, map_rows
from fixedpoint.execution.threads import CORES
from fixedpoint.formats import FP32X32, I64, Codes, FixedFormat, magnitude

MULTIPLIER = 1_000_003
MODULUS = 2**61 - 1

FUNCTION: Any = None  # `_term_of` binds it anew for each function

_PIECE = min(CORES, 16) << 19  # This is enough for every core, and small enough to stay in the processor's cache.
_BLOCK = 256  # `_weigh` can add this many products within 63 bits.
_LIMB_BITS = 21


def pieces(first: int, count: int) -> Iterator[range]:
    """The codes of `count` inputs, from `first` away from zero, in pieces that fit in memory."""
    step = -1 if first < 0 else 1
    codes = range(first, first + step * count, step)
    return (codes[start : start + _PIECE] for start in range(0, count, _PIECE))


def results(algorithm: Algorithm, f: FixedFormat, codes: range) -> Attempt:
    """What a function gives on one of `pieces`. Each result is its term of the checksum: `2 * mag + sign + 1`.

    A term that would pass 63 bits is replaced by a smaller one with the same remainder.
    """
    return attempt(_term_of(algorithm), f, _offsets()[: len(codes)], codes[0], codes[-1], out=I64)


def checksum(algorithm: Algorithm, f: FixedFormat, first: int, count: int) -> int:
    """Starting from 0, each input makes it `(checksum * MULTIPLIER + term) % MODULUS`. A panic's term is 0."""
    total = 0
    for codes in pieces(first, count):
        terms, causes, _ = results(algorithm, f, codes)
        total = (total * pow(MULTIPLIER, len(codes), MODULUS) + _polynomial(f, terms, causes)) % MODULUS
    return total


@cache
def _offsets() -> NDArray[np.int32]:
    return np.arange(_PIECE, dtype=np.int32)


@cache
def _term_of(algorithm: Algorithm) -> Algorithm:
    """`_term` with its own `FUNCTION`. A kernel can be made of a function with globals, but not of a closure."""
    return FunctionType(_term.__code__, globals() | {"FUNCTION": algorithm})


def _term(f: FixedFormat, offset: int, first: int, last: int) -> int:
    # With both ends as operands, the kernel's integers are wide enough for every input between them.
    code: int = FUNCTION(f, first - offset if last < 0 else first + offset)
    size = magnitude(code)
    if f.magnitude_bits > 61:
        size = _folded(_folded(size))
    return 2 * size + (2 if code < 0 else 1)


def _folded(number: int) -> int:
    """A smaller number with the same remainder, since 2^61 leaves 1."""
    return (number & MODULUS) + (number >> 61)


def _polynomial(f: FixedFormat, terms: Codes, causes: NDArray[np.uint32], multiplier: int = MULTIPLIER) -> int:
    """The checksum of some terms. Each block becomes one term of a shorter sum, so that blocks can run side by side."""
    blocks, loose = divmod(len(terms), _BLOCK)
    total = 0
    for term in np.where(causes[:loose], 0, terms[:loose]).tolist():
        total = (total * multiplier + term) % MODULUS
    if not blocks:
        return total
    operands = (array[loose:].reshape(blocks, _BLOCK) for array in (terms, causes))
    sums = map_rows(_weigh, f, (blocks, 1), _BLOCK, *operands, _weights(multiplier), out=I64)
    # The sums are as long as the terms of a 64-bit format.
    rest = _polynomial(FP32X32, sums.ravel(), np.zeros(blocks, np.uint32), pow(multiplier, _BLOCK, MODULUS))
    return (total * pow(multiplier, blocks * _BLOCK, MODULUS) + rest) % MODULUS


@lru_cache
def _weights(multiplier: int) -> NDArray[np.uint32]:
    """For the low and the high half of each term of a block, its power of the multiplier, in three limbs."""
    powers = [pow(multiplier, exponent, MODULUS) for exponent in reversed(range(_BLOCK))]
    halves = np.array([powers, [(power << 32) % MODULUS for power in powers]])
    limbs = [halves >> _LIMB_BITS * limb & (1 << _LIMB_BITS) - 1 for limb in range(3)]
    return np.concatenate(limbs).astype(np.uint32)


def _weigh(f: FixedFormat, block: int, row: Any, terms: Any, causes: Any, weights: Any) -> None:
    first = second = third = 0
    for i in range(_BLOCK):
        low, high = terms[block, i] & -int(causes[block, i] == 0), 0
        if f.magnitude_bits > 32:
            low, high = low & 0xFFFFFFFF, low >> 32
        first += low * weights[0, i] + high * weights[1, i]
        second += low * weights[2, i] + high * weights[3, i]
        third += low * weights[4, i] + high * weights[5, i]
    row[0] = _folded(first) + _shifted(second, _LIMB_BITS) + _shifted(third, 2 * _LIMB_BITS)


def _shifted(number: int, bits: int) -> int:
    """A number with the remainder of `number << bits`."""
    return ((number & MODULUS >> bits) << bits) + (number >> 61 - bits)
