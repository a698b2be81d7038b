"""How Orion's reductions read their axes, after `math/reduce_sum.cairo`, which the others copy.

A *lane* is a run of elements along the reduced axis: those that make one element of the result.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeAlias

from fixedpoint import CairoPanic
from fixedpoint.formats import NumberFormat, Stored, as_number_format
from ops.core.checks import check_axis, from_front
from ops.core.tensor import Shape, Tensor, from_flat
from ops.limits import check_size

Fold: TypeAlias = Callable[[NumberFormat, Stored, int], Stored]
"""Given a format, codes and a valid axis: one code for each lane along that axis, in row-major order."""


def lanes_of(codes: Stored, axis: int) -> Stored:
    """The codes with three axes: all those before this one, this one, and all those after it."""
    return codes.reshape(prod(codes.shape[:axis]), codes.shape[axis], prod(codes.shape[axis + 1 :]))


def reduced_shape(shape: Shape, axis: int, keepdims: bool) -> Shape:
    check_axis(shape, axis)
    reduced = (*shape[:axis], 1, *shape[axis + 1 :]) if keepdims else (*shape[:axis], *shape[axis + 1 :])
    if shape[axis] == 0:
        check_size(reduced)
    return reduced


def reduce_axes(
    fold: Fold, x: Tensor, axes: Sequence[int] | None, keepdims: bool | None, noop_with_empty_axes: bool | None
) -> Tensor:
    """Fold one axis at a time, lowest first. Unlike ONNX, an empty list means every axis even with the no-op flag."""
    if axes is None and noop_with_empty_axes:
        return x
    f, codes, ordered = as_number_format(x.dtype), x.stored, _ordered(x.shape, axes)
    for done, axis in enumerate(ordered):
        if codes.ndim == 1:
            # With one axis left Orion reduces it, whichever was asked for, and ignores any others.
            codes = fold(f, codes, 0).reshape(())
            break
        if axis < done:
            raise CairoPanic("u32_sub Overflow", f"axis {axis} is named twice, once from the back")
        shape = reduced_shape(codes.shape, axis - done, keepdims=False)
        codes = fold(f, codes, axis - done).reshape(shape)
    if keepdims is False:
        return from_flat(codes.shape, codes, x.dtype)
    check_axis(x.shape, ordered[-1])
    return from_flat([1 if axis in ordered else length for axis, length in enumerate(x.shape)], codes, x.dtype)


def _ordered(shape: Shape, axes: Sequence[int] | None) -> Sequence[int]:
    if not axes:
        if not shape:
            raise CairoPanic("u32_sub Overflow", "a tensor of rank 0 has no last axis")
        return range(len(shape))
    # Orion looks for duplicates before it resolves negative axes.
    if len(set(axes)) < len(axes):
        raise CairoPanic("duplicated axis.", "an axis is named twice")
    return sorted(from_front(shape, axis) for axis in axes)
