"""Sums, means and running sums, after Orion's `math/reduce_sum.cairo`, `reduce_mean.cairo` and `cumsum.cairo`.

Terms are added in order, and any partial sum can overflow.
"""

from collections.abc import Sequence

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import NumberFormat, Stored, as_number_format, is_long
from ops.core.checks import check_axis
from ops.core.kinds import Int32, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NUMBERS
from ops.maths.axes import lanes_of, reduce_axes
from ops.maths.totals import running_totals, totals_until_overflow
from ops.registry import operator

__all__ = ["cumsum", "reduce_mean", "reduce_sum"]


def _sum(f: NumberFormat, codes: Stored, axis: int) -> Stored:
    totals, panic = totals_until_overflow(f, codes, axis)
    if panic:
        raise panic
    return totals


def summed(x: Tensor, axis: int, keepdims: bool = True) -> Tensor:
    """`reduce_sum` along one axis, for operators whose arguments are already checked."""
    return reduce_axes(_sum, x, [axis], keepdims, None)


def _mean(f: NumberFormat, codes: Stored, axis: int) -> Stored:
    length, most = codes.shape[axis], f.high // f.one
    if length > most and codes.size:
        # Orion counts the terms in the element type, which is too small. So the first lane's sum or count overflows.
        _sum(f, lanes_of(codes, axis)[0, : most + 1, 0], 0)
        try:
            f.add(most * f.one, f.one)
        except CairoPanic as overflow:
            step = f"Orion counts the {length} terms in {f}, which stops at {most}"
            raise CairoPanic(overflow.message, step) from None
    totals, panic = totals_until_overflow(f, codes, axis)
    # Orion divides each lane before it adds up the next, so a division's panic comes before a later sum's.
    means = arrays.Elements(type(f).div, f, [totals if is_long(totals) else f.pack(totals), length * f.one], f).run()
    if panic:
        raise panic
    return means


@operator("tensor", NUMBERS)
def reduce_sum(
    x: Tensor,
    /,
    axes: Sequence[Int32] | None = None,
    keepdims: bool | None = None,
    noop_with_empty_axes: bool | None = None,
) -> Tensor:
    """The sum over `axes`, or over all of them. Axes are kept unless `keepdims` is false.

    Panics if a partial sum overflows, even where the total would fit. A sum is never negative zero.

    >>> reduce_sum(Tensor((2, 2), [1, 2, 3, 4], "i32"), [-1], keepdims=False)
    Tensor((2,), [3, 7], 'i32')
    """
    return reduce_axes(_sum, x, axes, keepdims, noop_with_empty_axes)


@operator("tensor", NUMBERS)
def reduce_mean(
    x: Tensor,
    /,
    axes: Sequence[Usize] | None = None,
    keepdims: bool | None = None,
    noop_with_empty_axes: bool | None = None,
) -> Tensor:
    """The mean over `axes`, or over all of them. Axes are kept unless `keepdims` is false.

    Over several axes it is a mean of means, each truncated. Panics as `reduce_sum` and `div` do, and on an axis whose
    length the element type cannot hold: 128 for i8, 512 for FP8x23 and 65,536 for FP16x16.

    >>> reduce_mean(Tensor((2, 2), [1, 2, 2, 3], "i32"))
    Tensor((1, 1), [1], 'i32')
    """
    return reduce_axes(_mean, x, axes, keepdims, noop_with_empty_axes)


@operator("tensor", NUMBERS)
def cumsum(x: Tensor, /, axis: Usize, exclusive: bool | None = None, reverse: bool | None = None) -> Tensor:
    """Running sums along an axis: without each element itself if `exclusive`, and from the back if `reverse`.

    Panics on overflow. In reverse the sums from the front must fit as well, because Orion starts from the total.

    >>> cumsum(Tensor((4,), [1, 2, 3, 4], "i32"), 0, reverse=True)
    Tensor((4,), [10, 9, 7, 4], 'i32')
    """
    check_axis(x.shape, axis)
    if x.size == 0:
        return x
    return wrap(running_totals(as_number_format(x.dtype), x.codes, axis, bool(exclusive), bool(reverse)), x.dtype)
