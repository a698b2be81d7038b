"""The ways to round a ratio of signed integers. The denominator is positive."""

from collections.abc import Callable
from typing import TypeAlias

Rounding: TypeAlias = Callable[[int, int], int]


def truncate(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator) if numerator < 0 else numerator // denominator


def floor(numerator: int, denominator: int) -> int:
    return numerator // denominator


def half_up(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def half_away(numerator: int, denominator: int) -> int:
    return -half_up(-numerator, denominator) if numerator < 0 else half_up(numerator, denominator)


def half_even(numerator: int, denominator: int) -> int:
    nearest, rest = divmod(2 * numerator + denominator, 2 * denominator)
    return nearest if rest else nearest & ~1
