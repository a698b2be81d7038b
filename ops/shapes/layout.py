"""Making a tensor, and finding an element in its flat data (`tensor/core.cairo`)."""

from collections.abc import Sequence

import numpy as np

from fixedpoint import CairoPanic, DTypeLike
from fixedpoint.formats import U32, as_format
from ops.core.checks import check_divisor, check_unravels, out_of_bounds, row_major_steps, shaped, usize_product
from ops.core.kinds import Element, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import ORION
from ops.limits import check_size
from ops.registry import operator

__all__ = ["at", "constant_of_shape", "new", "optional", "ravel_index", "stride", "unravel_index"]


@operator("tensor", ORION)
def new(shape: Sequence[Usize], data: Sequence[Element], *, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor from its shape and its flat, row-major data, which must fill it."""
    f = as_format(dtype)
    return shaped(shape, f.pack([f.code(element) for element in data]), f)


@operator("tensor", ORION)
def constant_of_shape(shape: Sequence[Usize], value: Element, *, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor filled with one value.

    >>> constant_of_shape([1, 2], 7, dtype="u32")
    Tensor((1, 2), [7, 7], 'u32')
    """
    f = as_format(dtype)
    usize_product(shape)
    check_size(shape)
    return wrap(np.full(shape, f.pack(f.code(value))), f)


@operator("tensor", ORION)
def optional(x: Tensor, /) -> Tensor | None:
    """The tensor as Cairo's `Option::Some`, which in Python is the tensor itself."""
    return x


@operator("tensor", ORION)
def stride(x: Tensor, /) -> Sequence[Usize]:
    """For each axis, how far apart two neighbours lie in the flat data."""
    usize_product(reversed(x.shape))
    return list(row_major_steps(x.shape))


def _offset(shape: Shape, indices: Sequence[int], mismatch: str) -> int:
    if len(indices) != len(shape):
        raise CairoPanic(mismatch, f"shape {list(shape)} needs {len(shape)} indices, not {len(indices)}")
    offset, step = 0, 1
    for index, dimension in zip(reversed(indices), reversed(shape), strict=True):
        offset, step = U32.add(offset, U32.mul(index, step)), U32.mul(step, dimension)
    return offset


@operator("tensor", ORION)
def ravel_index(x: Tensor, /, indices: Sequence[Usize]) -> Usize:
    """The offset of an element in the flat data. The indices are not checked against the shape."""
    return _offset(x.shape, indices, "shape & indices length unequal")


@operator("tensor", ORION)
def unravel_index(x: Tensor, /, index: Usize) -> Sequence[Usize]:
    """The indices of an offset in the flat data. Past the end, the first index simply goes on growing."""
    check_unravels(x)
    check_divisor(usize_product(x.shape), "the number of elements")
    indices = []
    for step in row_major_steps(x.shape):
        indices.append(index // step)
        index %= step
    return indices


@operator("tensor", ORION)
def at(x: Tensor, /, indices: Sequence[Usize]) -> Element:
    """One element. Only the flat offset is checked, so an index past its dimension reads on into the next row.

    >>> at(Tensor((2, 2), [1, 2, 3, 4], "i8"), [0, 2])
    3
    """
    offset = _offset(x.shape, indices, "indices not match dimensions")
    if offset >= x.size:
        raise out_of_bounds(f"{list(indices)} is past the end of shape {list(x.shape)}")
    element: Element = x.data[offset]
    return element
