"""Inputs for ranges, windows and random tensors."""

from collections.abc import Iterator
from itertools import product
from math import prod

from fixedpoint.formats import NEGATIVE_ZERO, U32, FixedFormat
from ops import Tensor
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.flags import flag
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs

ZERO_STEP = flag("ZeroStep", "A step of zero gives nothing, but one of negative zero can loop for ever.")

WINDOWS = ("tensor.hann_window", "tensor.hamming_window", "tensor.blackman_window")


def _length(draw: Draw, largest: int) -> int:
    return draw.between(2, largest) if draw.asked_shape is None else prod(draw.asked_shape)


@random_inputs("tensor.range")
def progression(draw: Draw) -> Arguments:
    f = draw.dtype
    start, step = f.raw_value(draw.codes(1)[0]), max(draw.codes(1, 0, 3)[0], 1)
    step *= -1 if f.low < 0 and draw.chance() else 1
    end = start + step * _length(draw, 12)
    return list(Tensor.from_raw([start, end, step], f).data)


@edges("tensor.range")
def range_edges(draw: Draw) -> Iterator[Edge]:
    f, one = draw.dtype, draw.code(1)
    cases = [
        (flags.EMPTY, one, one, one),
        (flags.EMPTY, one, 0, one),
        (ZERO_STEP, 0, one, 0),
        (flags.BOUNDARY, f.high - 2, f.high, 1),
        (flags.OVERFLOW, f.high - 2, f.high, 3),
    ]
    if f.low < 0:
        cases.append((flags.OVERFLOW, f.low + 2, f.low, -4))
    if isinstance(f, FixedFormat):
        cases += [
            (ZERO_STEP, one, 0, NEGATIVE_ZERO),
            (flags.NEGATIVE_ZERO, NEGATIVE_ZERO, 0, one),
            (flags.NEGATIVE_ZERO, one, NEGATIVE_ZERO, ~one),
        ]
    for reason, *codes in cases:
        yield reason, list(map(f.element, codes))


@random_inputs(*WINDOWS)
def window(draw: Draw) -> Arguments:
    return draw.number(_length(draw, 20)), draw.optional(draw.below(2))


@edges(*WINDOWS)
def window_edges(draw: Draw) -> Iterator[Edge]:
    sizes = [
        (flags.EMPTY, 0, 1),
        (flags.EMPTY, -3, 1),
        (flags.ZERO_DIVISOR, 1, 1),
        (flags.TRUNCATION, 1, 2),
        (flags.TRUNCATION, 7, 2),
    ]
    if draw.dtype.high // draw.code(1) < 512:
        sizes += [(flags.OVERFLOW, 200, 1), (flags.OVERFLOW, 1023, 2)]
    for (reason, *ratio), periodic in product(sizes, (0, 1, 2)):
        yield reason, (draw.number(*ratio), periodic)
    for size in (8, 35, 43):
        yield flags.MISPLACED, (draw.number(size), 1)
    yield flags.OVERFLOW, (draw.dtype.element(draw.dtype.low), 0)


@random_inputs("tensor.random_uniform_like")
def seeded(draw: Draw) -> Arguments:
    high, low = draw.optional(draw.element(1, 9)), draw.optional(draw.element(-8, 0))
    return draw.tensor(low=0, high=0), high, low, draw.optional(draw.below(1 << 32))


@edges("tensor.random_uniform_like")
def seed_edges(draw: Draw) -> Iterator[Edge]:
    f, x = draw.dtype, draw.tensor((3,))
    for seed in (0, 1, U32.high - 1, U32.high):
        yield flags.BOUNDARY, (x, None, None, seed)
    yield flags.CROSSED, (x, draw.number(1), draw.number(1), None)
    yield flags.NEGATIVE_ZERO, (x, f.element(0), f.element(NEGATIVE_ZERO), None)
    yield flags.OVERFLOW, (x, f.element(f.high), None, None)
    yield flags.EMPTY, (draw.tensor((0,)), f.element(f.high), None, None)
