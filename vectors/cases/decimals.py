"""Between arrays and the text of JSON list items such as `,"12","-0"`, with no Python object for each item.

The arrays hold codes as fixed point does: the magnitude, or its ones' complement after a minus sign.
"""

import re
from functools import cache, reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from fixedpoint.formats import LONG, Codes, Stored, is_long, shortened

_MOST_DIGITS = 38  # every such number is below 2^127
_ITEMS_AT_ONCE = 1 << 13  # which keeps the arrays in the processor's cache
_LOW_HALF = (1 << 32) - 1
_LAST_BYTES = np.array([(1 << 64) - (1 << 8 * (8 - count)) for count in range(9)], np.uint64)
"""By a count, the mask that keeps so many bytes at the end of a little-endian word."""
_separator = re.compile(r',[ \t\n]{0,80}(?=")').match

# glibc gives freed memory back to the system, to fault it in again for the next piece, unless it has seen a larger
# block freed. This block is never touched, and it halves the time for short numbers.
np.empty(8 << 20, np.uint8)


def parse_items(text: str) -> Stored | None:
    """The codes of strings that each follow the same separator. It is `None` unless all are plain integers.

    >>> parse_items(', "12", "-0"').tolist(), parse_items(',"012"')
    ([12, -1], None)
    """
    if not (text.isascii() and (found := _separator(text))):
        return None
    separator, padding = found[0].encode(), _MOST_DIGITS + 8
    raw = np.frombuffer(bytes(padding) + text.encode(), np.uint8)
    quotes = np.flatnonzero(raw == ord('"'))
    opening, closing = quotes[::2], quotes[1::2].copy()
    if len(quotes) % 2 or closing[-1] != len(raw) - 1 or (opening[1:] - closing[:-1] != len(separator) + 1).any():
        return None
    if any((raw[offset:].take(closing[:-1]) != byte).any() for offset, byte in enumerate(separator, 1)):
        return None
    negative = raw[1:].take(opening) == ord("-")
    first = opening + 1 + negative
    lengths = closing - first
    if lengths.min() < 1 or (longest := int(lengths.max())) > _MOST_DIGITS:
        return None
    if ((raw.take(first) == ord("0")) & (lengths > 1)).any():
        return None
    # Each number is read as words of eight digits, which end at its closing quote.
    words = np.ndarray(len(raw) - 7, "<u8", raw, strides=(1,))
    groups = [
        (words[closing - (after + 8)] ^ 0x3030303030303030) & _LAST_BYTES.take(lengths - after, mode="clip")
        for after in reversed(range(0, longest, 8))
    ]
    if any(group.view(np.uint8).max() > 9 for group in groups):
        return None
    codes = _signed([*map(_value_of_digits, groups)], negative)
    return codes.astype(np.int16) if longest <= 4 else codes


def _value_of_digits(words: Codes) -> Codes:
    """Each byte is a digit. Three multiplications join all the digits into pairs, fours and eights."""
    pairs = (words * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    eights: Codes = fours * (10_000 << 32 | 1) >> 32
    return eights


def _signed(groups: list[Codes], negative: NDArray[np.bool_]) -> Stored:
    """Codes from their digits in base 10^8, the highest first."""
    flip = -negative.astype(np.int64)
    low = groups[0] if len(groups) == 1 else groups[0] * 10**8 + groups[1]
    if len(groups) <= 2:
        return low.view(np.int64) ^ flip
    high = np.zeros_like(low)
    for group in groups[2:]:
        carry = ((low >> 32) * 10**8 + ((low & _LOW_HALF) * 10**8 + group >> 32)) >> 32
        high, low = high * 10**8 + carry, low * 10**8 + group
    long = np.empty(len(low), LONG)
    long["high"], long["low"] = high.view(np.int64) ^ flip, low.view(np.int64) ^ flip
    return shortened(long)


def format_list(codes: Stored) -> bytes:
    """The JSON list of some codes, at least one.

    >>> format_list(np.array([12, -1]))
    b'["12","-0"]'
    """
    pieces = [_format_items(codes[start : start + _ITEMS_AT_ONCE]) for start in range(0, len(codes), _ITEMS_AT_ONCE)]
    return b"".join([b"[", pieces[0].removeprefix(b'",'), *pieces[1:], b'"]'])


def _format_items(codes: Stored) -> bytes:
    """Each item is laid out in words of four characters, padded with zero bytes, which are then dropped."""
    highest = codes["high"] if is_long(codes) else codes.astype(np.int64)
    flip = highest >> 63
    limbs = [highest ^ flip]  # the magnitude, whose lower 64 bits are in two halves if it is long
    if is_long(codes):
        low = codes["low"].view(np.int64) ^ flip
        limbs += [low >> 32 & _LOW_HALF, low & _LOW_HALF]
    words: list[Codes] = []
    while True:
        rest = 0
        for number, limb in enumerate(limbs):  # long division by 10,000
            dividend = rest << 32 | limb
            limbs[number] = dividend // 10_000
            rest = dividend - limbs[number] * 10_000
        is_last = reduce(or_, limbs) == 0
        words.append(_four_digits(is_lowest=not words).take(rest + 10_000 * is_last))
        if is_last.all():
            break
    words.append(np.frombuffer(b'","\0","-', np.uint32).take(-flip))
    return np.stack(words[::-1], 1).tobytes().translate(None, b"\0")


@cache
def _four_digits(*, is_lowest: bool) -> NDArray[np.uint32]:
    """The text of 0 to 9,999 with leading zeros, and then without. Only the lowest word of a number may be a lone 0."""
    numbers, places = np.arange(10_000)[:, None], np.array([1000, 100, 10, 1])
    digits = (numbers // places % 10 + ord("0")).astype(np.uint8)
    return np.concatenate([digits, digits * (np.maximum(numbers, is_lowest) >= places)]).view(np.uint32).ravel()
