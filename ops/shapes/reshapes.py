"""Operators that keep every element and change the shape (`tensor/core.cairo`, `linalg/transpose.cairo`)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fixedpoint import CairoPanic
from ops.core.checks import as_i32, check_axis, check_unravels, out_of_bounds, quotient, shaped, usize_product
from ops.core.kinds import Int32, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NUMBERS, ORION
from ops.limits import check_size
from ops.registry import operator

__all__ = ["flatten", "identity", "reshape", "squeeze", "transpose", "unsqueeze"]


@operator("tensor", ORION)
def identity(x: Tensor, /) -> Tensor:
    """The tensor itself."""
    return x


@operator("tensor", ORION)
def transpose(x: Tensor, /, axes: Sequence[Usize]) -> Tensor:
    """Permute the axes.

    A vector ignores `axes`, and a matrix is transposed whatever its two axes say. Rank 0 panics.

    >>> transpose(Tensor((2, 3), [1, 2, 3, 4, 5, 6], "i8"), [1, 0])
    Tensor((3, 2), [1, 4, 2, 5, 3, 6], 'i8')
    """
    return transposed(x, axes)


def transposed(x: Tensor, axes: Sequence[int]) -> Tensor:
    if x.ndim == 1:
        return x
    if len(axes) != x.ndim:
        raise CairoPanic("shape and axes length unequal", f"{len(axes)} axes cannot permute shape {list(x.shape)}")
    if x.ndim == 2:
        return wrap(x.stored.T, x.dtype)
    check_unravels(x)
    if max(axes) < x.ndim and usize_product(shape := [x.shape[axis] for axis in axes]) == 0:
        return shaped(shape, x.stored.ravel(), x.dtype)  # a repeated axis is noticed only when an element is read
    if sorted(axes) != list(range(x.ndim)):
        raise out_of_bounds(f"{list(axes)} is no permutation of the axes of shape {list(x.shape)}")
    return wrap(np.transpose(x.stored, axes), x.dtype)


@operator("tensor", ORION)
def reshape(x: Tensor, /, target_shape: Sequence[Int32], allowzero: bool = False) -> Tensor:
    """The same elements in another shape.

    One dimension may be -1, to be inferred. A 0 copies the input's dimension there, unless `allowzero` is set.

    >>> reshape(Tensor((2, 3), [1, 2, 3, 4, 5, 6], "i8"), [-1, 2])
    Tensor((3, 2), [1, 2, 3, 4, 5, 6], 'i8')
    """
    return reshaped(x, target_shape, allowzero)


def reshaped(x: Tensor, target_shape: Sequence[int], allowzero: bool = False) -> Tensor:
    size = x.size or usize_product(x.shape)
    shape, known, inferred = list(target_shape), 1, None
    for axis, dimension in enumerate(target_shape):
        if dimension == -1:
            if inferred is not None:
                raise CairoPanic("Only one dimension can be inferred", f"dimensions {inferred} and {axis} are both -1")
            inferred = axis
            continue
        if dimension < 0:
            raise CairoPanic("Invalid dimension size", f"dimension {axis} is {dimension}")
        if dimension == 0 and not allowzero:
            check_axis(x.shape, axis, "Dimension out of bounds for using original dimension value")
            shape[axis] = x.shape[axis]
        known = usize_product((known, shape[axis]))
    if inferred is not None:
        shape[inferred] = quotient(size, known, "the product of the other dimensions")
    return shaped(shape, x.stored, x.dtype)


@operator("tensor", NUMBERS)
def flatten(x: Tensor, /, axis: Usize) -> Tensor:
    """A matrix whose rows run over the dimensions before `axis`. Unlike ONNX's, the axis cannot equal the rank."""
    check_axis(x.shape, axis)
    rows = usize_product(x.shape[:axis])
    columns = quotient(x.size, rows, "the number of rows")
    return reshaped(x, [as_i32(rows), as_i32(columns)])


@operator("tensor", NUMBERS)
def squeeze(x: Tensor, /, axes: Sequence[Usize] | None = None) -> Tensor:
    """Remove dimensions of 1: those named, or all.

    Orion renumbers each axis as if those removed so far lay before it, so name them in rising order. Even so, an axis
    that this brings to the front is removed twice: `[0, 1]` panics on shape `[1, 1, 3]`.
    """
    if axes is None:
        return wrap(x.stored.squeeze(), x.dtype)
    shape = list(x.shape)
    for axis in axes:
        check_axis(x.shape, axis, "axis out of accepted range")
        removed = x.ndim - len(shape)
        places = {0, axis} if axis == removed else {axis - removed if axis > removed else axis}
        if any(dimension != 1 for place, dimension in enumerate(shape) if place in places):
            raise CairoPanic("shape entry not equal to one", f"axis {axis} is taken for {sorted(places)} of {shape}")
        shape = [dimension for place, dimension in enumerate(shape) if place not in places]
    return wrap(x.stored.reshape(shape), x.dtype)


@operator("tensor", NUMBERS)
def unsqueeze(x: Tensor, /, axes: Sequence[Usize]) -> Tensor:
    """Insert dimensions of 1, at the places that they have in the result."""
    if any(first == second for first, second in pairwise(axes)):
        raise CairoPanic("Duplicated input axes", "an axis is named twice in a row")
    rank = x.ndim + len(axes)
    if len({axis for axis in axes if axis < rank}) != len(axes):
        raise CairoPanic("Invalid input axes", f"an axis is named twice, or is past the result's rank of {rank}")
    inserted, kept = set(axes), iter(x.shape)
    shape = [1 if axis in inserted else next(kept) for axis in range(rank)]
    check_size(shape)
    return wrap(x.stored.reshape(shape), x.dtype)
