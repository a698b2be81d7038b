"""Orion's check of a signed position among some places, which the sequence operators share."""

from fixedpoint import CairoPanic
from fixedpoint.formats import I32


def checked_place(position: int, count: int, message: str) -> int:
    """The place from the front. A negative position counts from the back."""
    if position == I32.low:
        raise CairoPanic("i32_mul Overflow", f"Orion negates {position} as an i32 to find its magnitude")
    if count == 0 and position >= 0:
        raise CairoPanic("u32_sub Overflow", "Orion subtracts 1 from a length of 0")
    if not -count <= position < count:
        raise CairoPanic(message, f"{position} is not among {count} places")
    return position % count
