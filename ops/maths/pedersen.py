"""Starknet's Pedersen hash of a 32-bit seed and 1, for many seeds at once.

It is the x coordinate of `SHIFT + seed * FIRST + SECOND` on the STARK curve, y^2 = x^3 + x + b modulo Cairo's prime.
"""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

from fixedpoint.formats import PRIME

Point: TypeAlias = tuple[int, int]

_SHIFT = (
    0x49EE3EBA8C1600700EE1B87EB599F16716B0B1022947733551FDE4050CA6804,
    0x3CA0CFE4B3BC6DDF346D49D06EA0ED34E621062C0E056C1D0405D266E10268A,
)
_FIRST = (
    0x234287DCBAFFE7F969C748655FCA9E58FA8120B6D56EB0C1080D17957EBE47B,
    0x3B056F100F96FB21E889527D41F4E39940135DD7A6C94CC6ED0268EE89E5615,
)
_SECOND = (
    0x4BA4CC166BE8DEC764910F75B45F74B40C690C74709E90F3AA372F0BD2D6997,
    0x40301CF5C1751F4B971E46C4EDE85FCAC5C59A5CE5AE7C48151F27B24B219C,
)
_SEED_BITS = 32
_DIGIT_BITS = 8


def hashes(seeds: Sequence[int]) -> list[int]:
    """`pedersen(seed, 1)` for each seed."""
    points: list[Point] = []
    for place, table in enumerate(_tables()):
        terms = [table[(seed >> place * _DIGIT_BITS) % len(table)] for seed in seeds]
        points = _add(points, terms) if place else terms
    return [x for x, _ in points]


@cache
def _tables() -> list[list[Point]]:
    """For each digit of a seed, what each of its values adds.

    Each table is offset by a point, so that no entry is the point at infinity. The offsets add up to SHIFT + SECOND.
    """
    tables = [[_SHIFT], [_SECOND], [_SHIFT], [(_SHIFT[0], -_SHIFT[1])]]
    x, y = _FIRST
    for bit in range(_SEED_BITS):
        table = tables[bit // _DIGIT_BITS]
        table += _add(table, [(x, y)] * len(table))
        x, y = _sum_by_slope((x, y), x, (3 * x * x + 1) * pow(2 * y, -1, PRIME))  # doubles the point
    return tables


def _add(points: Sequence[Point], others: Sequence[Point]) -> list[Point]:
    """The sums of pairs with different x. One modular inverse serves them all, by Montgomery's trick."""
    gaps = [other[0] - point[0] for point, other in zip(points, others, strict=True)]
    products = [1]
    for gap in gaps:
        products.append(products[-1] * gap % PRIME)
    inverse = pow(products.pop(), -1, PRIME)
    sums = []
    for point, (x, y), gap, product in zip(points[::-1], others[::-1], gaps[::-1], products[::-1], strict=True):
        sums.append(_sum_by_slope(point, x, (y - point[1]) * product * inverse % PRIME))
        inverse = inverse * gap % PRIME
    return sums[::-1]


def _sum_by_slope(point: Point, other_x: int, slope: int) -> Point:
    x = (slope * slope - point[0] - other_x) % PRIME
    return x, (slope * (point[0] - x) - point[1]) % PRIME
