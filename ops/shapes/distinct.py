"""Finding the distinct elements or slices of a tensor (`manipulation/unique.cairo`)."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from fixedpoint import CairoPanic, Format, Unsupported
from fixedpoint.execution import arrays
from fixedpoint.formats import I32, Codes, FixedFormat, as_number_format
from ops.core.checks import check_axis, out_of_bounds, usize_product
from ops.core.kinds import I32Tensor, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NUMBERS
from ops.limits import TooLarge, check_size
from ops.maths.logic import is_close
from ops.registry import operator
from ops.shapes.groups import Groups, group, group_rows

__all__ = ["unique"]

MAX_COMPARISONS = 2**27
"""The most pairs of slices that `unique` compares with a tolerance. A pair counts once for each 256 of its length."""

_BATCH = 128  # This many slices are compared before that limit is checked again.


class _Distinct(NamedTuple):
    """`kept` has the position of each item in the result. The rest are Orion's other three outputs."""

    kept: Codes
    firsts: Codes
    labels: Codes
    counts: Codes


@operator("tensor", NUMBERS)
def unique(
    x: Tensor, /, axis: Usize | None = None, sorted: bool | None = None
) -> tuple[Tensor, I32Tensor, I32Tensor, I32Tensor]:
    """The distinct elements, or slices along an axis; where each first occurs; which one each input is; and the counts.

    They are sorted unless `sorted` is `False`. Elements are compared by bits, but slices by Orion's tolerant `eq`:
    fixed-point slices may merge or overflow, and in i8 and FP64x64 all slices are equal. Raises `Unsupported` where a
    dimension between the first and the axis is more than 1, since Orion's result is then malformed.

    >>> [list(part.data) for part in unique(Tensor((4,), [2, 1, 2, 3], "i32"))]
    [[1, 2, 3], [1, 0, 3], [1, 0, 1, 2], [1, 2, 1]]
    """
    ascending = sorted is not False
    if axis is None:
        found = _distinct_by_bits(group(x.codes.ravel()), ascending)
    else:
        check_axis(x.shape, axis)
        found = _distinct_slices(x, axis, ascending)
        _check_result_size(x, axis, len(found.kept))
    firsts, labels, counts = (wrap(positions, I32) for positions in found[1:])
    return wrap(x.codes.take(found.kept, axis), x.dtype), firsts, labels, counts


def _check_result_size(x: Tensor, axis: int, count: int) -> None:
    """Orion assembles the result as if only the first dimension lay before the axis."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    made, needed = (prod(leading) * count * prod(after) for leading in (before[:1], before))
    if made > needed:
        raise out_of_bounds(f"Orion reads elements from the empty slices of shape {list(x.shape)}")
    if made < needed:
        raise Unsupported(f"Orion's unique returns shape {[*before, count, *after]} with only {made} elements")


def _distinct_by_bits(groups: Groups, ascending: bool) -> _Distinct:
    firsts, labels, counts = groups.firsts, groups.labels, groups.counts
    if ascending:
        return _Distinct(firsts, firsts, labels, counts)
    by_appearance = group(firsts)
    return _Distinct(by_appearance.keys, by_appearance.keys, by_appearance.labels[labels], counts[by_appearance.order])


def _distinct_slices(x: Tensor, axis: int, ascending: bool) -> _Distinct:
    count = x.shape[axis]
    usize_product(reversed((*x.shape[:axis], min(count, 1), *x.shape[axis + 1 :])))
    if count == 0:
        raise out_of_bounds(f"there is no slice along axis {axis} of shape {list(x.shape)}")
    if x.size == 0 or not as_number_format(x.dtype).eq_reads_data:
        check_size([count])
        return _Distinct(np.array([0]), np.array([0]), np.zeros(count, np.int32), np.array([count]))
    slices = np.moveaxis(x.codes, axis, 0).reshape(count, -1)
    groups = group_rows(slices)
    if not isinstance(x.dtype, FixedFormat):
        return _distinct_by_bits(groups, ascending)
    try:
        return _distinct_by_tolerance(x.dtype, slices, groups, ascending)
    except CairoPanic as panic:
        raise CairoPanic(panic.message, f"in the relative difference of two slices, {panic.step}") from None


def _distinct_by_tolerance(f: Format, slices: Codes, groups: Groups, ascending: bool) -> _Distinct:
    """Orion's tolerant `==` is neither symmetric nor transitive, so each output takes a search of its own.

    Slices with the same bits compare alike, so only the first of each is searched.
    """
    _, positions, copy_of, copies = _distinct_by_bits(groups, ascending=False)
    distinct = slices[positions]
    kept = _not_close_to_earlier(f, distinct)
    if ascending:
        kept = kept[groups.labels[positions[kept]].argsort()]
    firsts, counts = arrays.map_rows(
        _first_position_and_count, f, (len(kept), 2), len(distinct), distinct, kept, copies, out=I32
    ).T
    labels = arrays.map_rows(_label, f, (len(distinct), 1), len(kept), distinct, kept, out=I32)
    return _Distinct(positions[kept], positions[firsts], labels[copy_of, 0], counts)


def _not_close_to_earlier(f: Format, slices: Codes) -> Codes:
    """The slices that are close to none kept before them."""
    count, length = slices.shape
    kept = np.array([0])
    for start in range(1, count, _BATCH):
        size = min(_BATCH, count - start)
        steps = size * (len(kept) + size // 2)
        is_new = arrays.map_rows(_mark_new, f, (1, size), steps, slices, kept, start, size, out=I32)
        kept = np.concatenate([kept, start + np.flatnonzero(is_new)])
        if count * len(kept) * -(-length // 256) > MAX_COMPARISONS:
            raise TooLarge(f"unique along an axis compares at most {MAX_COMPARISONS:,} pairs of fixed-point slices")
    return kept


def _are_close(f: FixedFormat, slices: Any, left: int, right: int) -> bool:
    column = 0
    while column < slices.shape[1] and is_close(f, slices[left, column], slices[right, column]):
        column += 1
    return bool(column == slices.shape[1])


def _place_among(f: FixedFormat, slices: Any, kept: Any, sought: int) -> int:
    """The first of the kept slices that is close to the one sought, or -1."""
    for place in range(kept.shape[0]):
        if _are_close(f, slices, kept[place], sought):
            return place
    return -1


def _mark_new(f: FixedFormat, _: int, row: Any, slices: Any, kept: Any, start: int, size: int) -> None:
    for offset in range(size):
        is_new = _place_among(f, slices, kept, start + offset) < 0
        for earlier in range(offset):
            if is_new and row[earlier]:
                is_new = not _are_close(f, slices, start + earlier, start + offset)
        row[offset] = 1 if is_new else 0


def _first_position_and_count(f: FixedFormat, index: int, row: Any, slices: Any, kept: Any, copies: Any) -> None:
    for position in range(slices.shape[0]):
        if _are_close(f, slices, position, kept[index]):
            row[0] = row[0] if row[1] else position
            row[1] += copies[position]


def _label(f: FixedFormat, index: int, row: Any, slices: Any, kept: Any) -> None:
    row[0] = _place_among(f, slices, kept, index)
