"""Running sums in row algorithms, with Orion's check after each term only where a sum could fail it.

A sum that starts from zero is never negative zero. So unless it overflows, it is the plain sum of its terms' raw
values, which a kernel takes ten times as fast. The algorithms receive `checked`, which chooses between the two.
"""

from typing import Any

from fixedpoint.formats import Format, NumberFormat, Stored, is_long


def largest_magnitude(codes: Stored) -> int:
    """A bound that no magnitude exceeds."""
    top, shift = (codes["high"], 64) if is_long(codes) else (codes, 0)
    return (max(int(top.max(initial=0)), ~int(top.min(initial=0))) + 1) << shift


def needs_checks(f: Format, bound: int) -> int:
    """Whether a sum can overflow if its terms' magnitudes add up to `bound`. Kernels hold only half of some types."""
    return int(bound > f.high >> 1)


def add_term(f: NumberFormat, total: int, term: int, checked: int) -> int:
    """`term` is a code. So is `total` if it is checked, and otherwise it is a raw value."""
    return f.add(total, term) if checked else total + f.raw_value(term)


def finish_sums(f: NumberFormat, row: Any, checked: int) -> None:
    """Turn a row of totals into codes."""
    if not checked:
        for place in range(len(row)):
            row[place] = f.code_of_raw(row[place])
