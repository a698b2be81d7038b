"""Sums along an axis, with the overflow of every partial sum.

Addition is exact until it overflows, so NumPy adds the raw values, and the format's own `add` or `sub` is called only
to raise the panic of the first partial sum that is out of range. Arrays have the three axes of `lanes_of`.
"""

from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution.arrays import Mask
from fixedpoint.formats import I64, NEGATIVE_ZERO, Codes, FixedFormat, NumberFormat, Stored
from fixedpoint.formats.storage import LONG, computable, holds_python_ints, is_long
from ops.core.tensor import Shape

Place: TypeAlias = tuple[int, int, int]

_HALF = 32
_LOW_HALF = (1 << _HALF) - 1


def lanes_of(codes: Stored, axis: int) -> Stored:
    """The codes with three axes: all those before this one, this one, and all those after it."""
    return codes.reshape(prod(codes.shape[:axis]), codes.shape[axis], prod(codes.shape[axis + 1 :]))


def totals_until_overflow(f: NumberFormat, codes: Stored, axis: int) -> tuple[Stored, CairoPanic | None]:
    """The sums of the lanes before the first that overflows, flat; and that lane's panic, if there is one."""
    terms = lanes_of(codes, axis)
    if f.plain_only:
        return _totals_term_by_term(f, computable(terms), codes.shape, axis)
    if is_long(terms) and f.exceeds_machine and (long_totals := _long_totals(terms)) is not None:
        return long_totals, None
    if _always_fits(f, terms := computable(terms)):
        # On short lanes, and on few long ones, `einsum` is several times as fast as `sum`.
        totals = np.einsum("ijk->ik", f.raw_value(terms), dtype=np.result_type(terms, np.int64))
        return f.code_of_raw(totals.ravel()), None
    sums = _PartialSums(f, terms)
    if (place := sums.first_overflow(by_lane=True)) is None:
        return sums[:, -1].ravel(), None
    before, step, after = place
    panic = _panic(f, f.add, sums.at(before, step - 1, after), terms.item(place), place, codes.shape, axis)
    return f.pack(sums[: before + 1, -1].ravel()[: before * terms.shape[2] + after]), panic


def _totals_term_by_term(f: NumberFormat, terms: Codes, shape: Shape, axis: int) -> tuple[Stored, CairoPanic | None]:
    """Add with the format's own `add`, which may be altered or watched."""
    totals: list[int] = []
    for before, after in np.ndindex(terms.shape[0], terms.shape[2]):
        total = 0
        for step, term in enumerate(terms[before, :, after].tolist()):
            try:
                total = f.add(total, term)
            except CairoPanic as panic:
                return f.pack(totals), _located(panic, f, total, term, (before, step, after), shape, axis)
        totals.append(total)
    return f.pack(totals), None


def _long_totals(terms: Stored) -> Stored | None:
    """The sums of long codes, added in three pieces. It is `None` unless no partial sum can come near 2^127."""
    high, low = terms["high"], terms["low"]
    if max(int(high.max(initial=0)), -int(high.min(initial=-1))) * terms.shape[1] >= 1 << 62:
        return None
    # A negative code is one less than its raw value.
    pieces = (low & _LOW_HALF).view(np.int64) - (high >> 63), (low >> _HALF).view(np.int64), high
    bottom, middle, top = (np.einsum("ijk->ik", piece).ravel() for piece in pieces)
    bottom -= top + (middle + (bottom >> _HALF) >> _HALF) < 0
    middle += bottom >> _HALF
    totals = np.empty(len(top), LONG)
    totals["high"], totals["low"] = top + (middle >> _HALF), middle << _HALF | bottom & _LOW_HALF
    return totals


def running_totals(f: NumberFormat, codes: Codes, axis: int, exclusive: bool, reverse: bool) -> Codes:
    """Orion's `cumsum`, for codes that are not empty."""
    lanes = lanes_of(codes, axis)
    skipped = 1 if exclusive and reverse else 0  # An exclusive sum leaves out the last term, or in reverse the first.
    terms = lanes[:, :-1] if exclusive and not reverse else lanes[:, skipped:]
    sums = _PartialSums(f, terms)
    # In reverse Orion adds up whole lanes from the front, and then takes the terms off again, also from the front.
    added = sums.first_overflow(by_lane=reverse)
    rests = _PartialSums(f, terms, backward=True) if reverse else sums
    taken = rests.first_overflow(by_lane=False) if reverse else None
    if added and not (taken and taken[0] < added[0]):
        before, step, after = added
        place = before, step + skipped, after
        raise _panic(f, f.add, sums.at(before, step - 1, after), terms.item(added), place, codes.shape, axis)
    if taken:
        before, step, after = taken
        place = before, step - 1 + skipped, after
        raise _panic(f, f.sub, rests.at(before, step - 1, after), lanes.item(place), place, codes.shape, axis)
    totals = rests[:]
    if exclusive:
        zeros = np.zeros_like(lanes[:, :1])
        totals = np.concatenate((totals, zeros) if reverse else (zeros, totals), 1)
    elif isinstance(f, FixedFormat) and (lanes[:, 0] == NEGATIVE_ZERO).any():
        # Orion starts from the first element and not from zero, so a sum of only negative zeros stays negative.
        unbroken = np.logical_and.accumulate(lanes == NEGATIVE_ZERO, 1)
        np.copyto(totals, NEGATIVE_ZERO, where=unbroken[:, -1:] if reverse else unbroken)
    return totals.reshape(codes.shape)


class _PartialSums:
    """The exact partial sums of some lanes, in range or not. Indexing gives their codes."""

    _low: Codes
    _high: Codes | None
    """The sums' low 32 bits and the rest. Where the sums need no splitting, `_low` has them and this is `None`."""

    def __init__(self, f: NumberFormat, terms: Codes, backward: bool = False) -> None:
        self._f = f
        raw: Codes = f.raw_value(terms) if isinstance(f, FixedFormat) else terms.astype(np.int64)
        # Sums of 64-bit magnitudes can overflow int64. Adding their halves apart avoids Python's slow integers.
        in_halves = f.high > I64.high and not holds_python_ints(raw) and not _always_fits(f, raw)
        self._low, self._high = (raw & _LOW_HALF, raw >> _HALF) if in_halves else (raw, None)
        _accumulate(self._low, backward)
        if self._high is not None:
            _accumulate(self._high, backward)
            self._high += self._low >> _HALF
            self._low &= _LOW_HALF

    def first_overflow(self, by_lane: bool) -> Place | None:
        """The first sum out of range: in row-major order, or finishing each lane before the next."""
        if (outside := self._outside()) is None:
            return None
        if by_lane:
            before, after = divmod(int(outside.any(1).argmax()), outside.shape[2])
            return before, int(outside[before, :, after].argmax()), after
        before, step, after = map(int, np.unravel_index(outside.argmax(), outside.shape))
        return before, step, after

    def _outside(self) -> Mask | None:
        if self._high is not None:
            # The range is symmetric: -2^64, whose low half is 0, is outside it too.
            outside: Mask = (self._high > _LOW_HALF) | (self._high - (self._low == 0) < ~_LOW_HALF)
            return outside if outside.any() else None
        least, greatest = self._f.raw_value(self._f.low), self._f.high
        if least <= int(self._low.min(initial=0)) and int(self._low.max(initial=0)) <= greatest:
            return None
        return (self._low < least) | (self._low > greatest)

    def __getitem__(self, index: Any) -> Codes:
        raw: Codes = self._low[index]
        if self._high is not None:
            high = self._high[index]
            fits_int64 = abs(high).max(initial=0) <= I64.high >> _HALF
            raw = raw | (high if fits_int64 else high.astype(object)) << _HALF
        return self._f.code_of_raw(raw)

    def at(self, before: int, step: int, after: int) -> int:
        return int(self[before, step, after : after + 1].item())


def _accumulate(raw: Codes, backward: bool) -> None:
    view = raw[:, ::-1] if backward else raw
    np.cumsum(view, 1, out=view)


def _always_fits(f: NumberFormat, terms: Codes) -> bool:
    """Whether no partial sum can leave the format, nor the array's own integers."""
    length = terms.shape[1]
    least, greatest = int(terms.min(initial=0)) * length, int(terms.max(initial=0)) * length
    room = f.high if holds_python_ints(terms) else min(f.high, I64.high)
    return bool(-room <= least and greatest <= room)


def _panic(
    f: NumberFormat, step: Callable[[int, int], int], total: int, term: int, place: Place, shape: Shape, axis: int
) -> CairoPanic:
    """The panic of a step that is known to overflow, naming the term's place in the tensor."""
    try:
        step(total, term)
    except CairoPanic as panic:
        return _located(panic, f, total, term, place, shape, axis)
    raise AssertionError("a partial sum is out of range, yet its step succeeded")


def _located(
    panic: CairoPanic, f: NumberFormat, total: int, term: int, place: Place, shape: Shape, axis: int
) -> CairoPanic:
    before, along, after = place
    index = (before * shape[axis] + along) * prod(shape[axis + 1 :]) + after
    panic.element = tuple(map(int, np.unravel_index(index, shape)))
    panic.operands = f.raw_text(total), f.raw_text(term)
    return panic
