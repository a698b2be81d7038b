"""Pseudo-random numbers from a seed, after `procgen/rand.cairo`.

A seed is a felt: an `int` from 0 to P - 1, or the same less P. Only its lowest bits decide a draw, so first pass a
small seed through `derive`.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, overload

import numpy as np

from fixedpoint import CairoPanic, CubitF64, CubitF128, Integer
from fixedpoint.formats import FELT, PRIME, IntegerFormat, as_fixed_format
from ops.core.tensor import Tensor, wrap
from ops.core.vectorized import vectorize
from ops.cubit.vecs import N, same_type
from ops.limits import check_size
from ops.maths import pedersen

_SAMPLES = 5


def _checked(felt: Any) -> Any:
    if not (isinstance(felt, int) or isinstance(felt, Integer)):  # noqa: SIM101  # A union would not compile.
        raise TypeError("a seed or its entropy is an int, or a tensor of integers")
    if not -PRIME < felt < PRIME:
        raise ValueError("a seed or its entropy is a felt, so its magnitude is below Cairo's prime")
    return int(felt)


def _hash(seed: int, entropy: int) -> int:
    digest = pedersen.hash_pair(_checked(seed) % PRIME, _checked(entropy) % PRIME)
    return digest - PRIME if digest > FELT.high else digest


@overload
def derive(seed: int, entropy: int) -> int: ...
@overload
def derive(seed: Tensor, entropy: Tensor | int) -> Tensor: ...
@overload
def derive(seed: int, entropy: Tensor) -> Tensor: ...
def derive(seed: Tensor | int, entropy: Tensor | int) -> Tensor | int:
    """A new seed: the Pedersen hash of the two. Above P/2 it is written negative, as felts are in cases."""
    if not (isinstance(seed, Tensor) or isinstance(entropy, Tensor)):
        return _hash(seed, entropy)
    seeds, entropies = np.broadcast_arrays(_integers(seed), _integers(entropy))
    check_size(seeds.shape)
    return wrap(FELT.pack([*map(_hash, seeds.ravel().tolist(), entropies.ravel().tolist())]).reshape(seeds.shape), FELT)


def _integers(value: Tensor | int) -> Any:
    if isinstance(value, Tensor) and (value.dtype is FELT or isinstance(value.dtype, IntegerFormat)):
        return value.codes
    return np.array(_checked(value), object)


def _between(seed: int, low: Any, high: Any) -> Any:
    F = type(low)
    # P is 1 more than a multiple of 2^192, so adding 1 to a negative seed gives the low bits of its felt.
    fraction = F((_checked(seed) + (1 if seed < 0 else 0)) & (F.format.one - 1))
    if not high > low:
        raise CairoPanic("high !> low")
    return fraction * (high - low) + low


def _normal_between(seed: int, low: Any, high: Any) -> Any:
    total = low.ZERO()
    for entropy in range(_SAMPLES, 0, -1):
        total += _between(_hash(seed, entropy), low, high)
    return total / _SAMPLES


@vectorize
def fixed_between(seed: int, low: N | int, high: N | int) -> N:
    """A number from `low` up to but not including `high`. Panics unless `high > low`."""
    least, bound = same_type(low, high)
    draw: N = _between(seed, least, bound)
    return draw


@vectorize
def fixed_normal_between(seed: int, low: N | int, high: N | int) -> N:
    """The mean of five draws of `fixed_between` from derived seeds, which is roughly normal."""
    least, bound = same_type(low, high)
    draw: N = _normal_between(seed, least, bound)
    return draw


@singledispatch
def _whole_part(number: Any) -> Any:
    return int(number)


@_whole_part.register
def _(number: Tensor) -> Any:
    return number.astype(as_fixed_format(number.dtype).magnitude_format)


def _integer_draws(F: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    underflow = f"{F.format.magnitude_format}_sub Overflow"

    @vectorize
    def uniform(seed: int, low: int, high: int) -> F:
        return _between(seed, F.new_unscaled(low), F.new_unscaled(high))

    @vectorize
    def normal(seed: int, low: int, high: int) -> F:
        least = F.new_unscaled(low)
        if high == 0:
            raise CairoPanic(underflow, "cubit subtracts 1 from high, which is 0")
        return _normal_between(seed, least, F.new_unscaled(high - 1)).round()

    def between(seed: Tensor | int, low: Tensor | int, high: Tensor | int) -> Any:
        """An integer from `low` up to but not including `high`. Panics unless both fit the fixed-point type."""
        return _whole_part(uniform(seed, low, high))

    def normal_between(seed: Tensor | int, low: Tensor | int, high: Tensor | int) -> Any:
        """A roughly normal integer from `low` to `high - 1`. Panics unless `high - 1 > low`."""
        return _whole_part(normal(seed, low, high))

    return between, normal_between


u64_between, u64_normal_between = _integer_draws(CubitF64)
u128_between, u128_normal_between = _integer_draws(CubitF128)
