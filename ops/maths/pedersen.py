"""Starknet's Pedersen hash: of any two felts, and of a 32-bit seed and 1 for many seeds at once.

It is the x coordinate of `SHIFT + a * FIRST + b * SECOND` on the STARK curve, y^2 = x^3 + x + c modulo Cairo's prime.
The bits of `a` and `b` from 248 on multiply points of their own.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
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
_FIRST_HIGH = (
    0x4FA56F376C83DB33F9DAB2656558F3399099EC1DE5E3018B7A6932DBA8AA378,
    0x3FA0984C931C9E38113E0C0E47E4401562761F92A7A23B45168F4E80FF5B54D,
)
_SECOND_HIGH = (
    0x54302DCB0E6CC1C6E44CCA8F61A63BB2CA65048D53FB325D36FF12C49A58202,
    0x1B77B3E37D13504B348046268D8AE25CE98AD783C25561A879DCC77E99C2426,
)
_DIGIT_BITS = 8
_LOW_DIGITS = 248 // _DIGIT_BITS


def hash_pair(a: int, b: int) -> int:
    """`pedersen(a, b)`, for felts from 0 to P - 1."""
    return _total([_first_part(a), *_terms(b, _SECOND, _SECOND_HIGH)])[0]


@lru_cache(maxsize=16)  # one seed mostly gives many hashes in a row
def _first_part(a: int) -> Point:
    return _total([_SHIFT, *_terms(a, _FIRST, _FIRST_HIGH)])


def _terms(felt: int, low: Point, high: Point) -> list[Point]:
    """A point for each byte that is not zero."""
    return [
        (_multiples(low, place) if place < _LOW_DIGITS else _multiples(high, 0))[digit - 1]
        for place, digit in enumerate(felt.to_bytes(_LOW_DIGITS + 1, "little"))
        if digit
    ]


def _total(points: list[Point]) -> Point:
    """Added in pairs, so that few inverses are needed."""
    while half := len(points) // 2:
        points = _add(points[:half], points[half : 2 * half]) + points[2 * half :]
    return points[0]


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
    offsets = [_SHIFT, _SECOND, _SHIFT, (_SHIFT[0], -_SHIFT[1])]
    tables = [_multiples(_FIRST, place) for place in range(len(offsets))]
    return [[offset, *_add(table, [offset] * len(table))] for offset, table in zip(offsets, tables, strict=True)]


@cache
def _multiples(base: Point, place: int) -> list[Point]:
    """1 to 255 times `256^place * base`."""
    table = list[Point]()
    for bit in range(_DIGIT_BITS):
        power = _doubled(base, place * _DIGIT_BITS + bit)
        table += [power, *_add(table, [power] * len(table))]
    return table


@cache
def _doubled(base: Point, times: int) -> Point:
    if times == 0:
        return base
    x, y = _doubled(base, times - 1)
    return _sum_by_slope((x, y), x, (3 * x * x + 1) * pow(2 * y, -1, PRIME))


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
