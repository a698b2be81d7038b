"""Sorting integers into groups of equals."""

from typing import NamedTuple

import numpy as np

from fixedpoint.formats import Codes, holds_python_ints


class Groups(NamedTuple):
    """The distinct keys in rising order. Group `g` is at the positions `order[bounds[g] : bounds[g + 1]]`, in order."""

    keys: Codes
    order: Codes
    bounds: Codes

    @property
    def firsts(self) -> Codes:
        return self.order[self.bounds[:-1]]

    @property
    def lasts(self) -> Codes:
        return self.order.take(self.bounds[1:] - 1)

    @property
    def counts(self) -> Codes:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def labels(self) -> Codes:
        """The group of each position."""
        labels = np.empty(len(self.order), np.int32)
        labels[self.order] = np.arange(len(self.keys), dtype=np.int32).repeat(self.counts)
        return labels


def group(keys: Codes) -> Groups:
    """Group a flat array of anything that NumPy can sort."""
    order, ordered = _stable_sort(keys)
    is_bound = np.ones(len(keys) + 1, bool)
    is_bound[1:-1] = ordered[1:] != ordered[:-1]
    bounds = is_bound.nonzero()[0]
    return Groups(ordered[bounds[:-1]], order, bounds)


def group_rows(rows: Codes) -> Groups:
    """Group the rows of a matrix that is not empty, in lexicographic order. The keys mean nothing."""
    if rows.shape[1] == 1:
        return group(rows[:, 0])
    if holds_python_ints(rows):
        rows = group(rows.ravel()).labels.reshape(rows.shape)
    # As unsigned big-endian bytes, rows sort as their numbers do.
    least = int(rows.min())
    digit = np.min_scalar_type(int(rows.max()) - least).newbyteorder(">")
    digits = np.subtract(rows, least, dtype=np.int64).astype(digit, order="C")
    return group(digits.view(f"S{digits[0].nbytes}")[:, 0])


def _stable_sort(keys: Codes) -> tuple[Codes, Codes]:
    """The order that sorts the keys, and the keys in that order."""
    position_bits = len(keys).bit_length()
    if keys.dtype.kind in "iu" and max(-int(keys.min(initial=0)), int(keys.max(initial=0))) < 1 << 63 - position_bits:
        # Sorting each key with its position in its low bits is several times as fast as a stable argsort.
        packed = np.left_shift(keys, position_bits, dtype=np.int64)
        packed |= np.arange(len(keys))
        packed.sort()
        return packed & (1 << position_bits) - 1, packed >> position_bits
    order = keys.argsort(kind="stable")
    return order, keys[order]
