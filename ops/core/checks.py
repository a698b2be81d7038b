"""What the families of operators share: axes, Cairo's checked `usize` arithmetic on shapes, and common panics."""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import I32, U32, Codes
from fixedpoint.panics import DIVISION_BY_ZERO, INDEX_OUT_OF_BOUNDS, UNWRAP_FAILED
from ops.core.tensor import Shape, Tensor, from_flat
from ops.limits import MAX_RANK, check_size

NO_AXIS = 999
"""Orion turns an axis of `None` into this number, so the number means `None` too."""


def usize_product(dimensions: Iterable[int]) -> int:
    """A running product in `usize`, which can overflow before it meets a 0.

    So an empty tensor with vast dimensions can panic. Some callers drop the result, and only want that panic.
    """
    total = 1
    for dimension in dimensions:
        if (total := total * dimension) > U32.high:
            raise CairoPanic("u32_mul Overflow", f"a product of dimensions reaches {total}, which no usize holds")
    return total


def row_major_steps(shape: Sequence[int]) -> Shape:
    """For each axis, how far apart two neighbours lie in the flat data."""
    return tuple([prod(shape[axis + 1 :]) for axis in range(len(shape))])


def check_divisor(divisor: int, what: str) -> None:
    if divisor == 0:
        raise CairoPanic(DIVISION_BY_ZERO, f"Orion divides by {what}, which is 0")


def quotient(dividend: int, divisor: int, what: str) -> int:
    check_divisor(divisor, what)
    return dividend // divisor


def as_i32(value: int, what: str = "size") -> int:
    if value > I32.high:
        raise CairoPanic(UNWRAP_FAILED, f"Orion converts the {what} {value} to i32")
    return value


def out_of_bounds(step: str) -> CairoPanic:
    """Cairo's own panic for a read past the end of an array."""
    return CairoPanic(INDEX_OUT_OF_BOUNDS, step)


def entry(values: Sequence[int], index: int, name: str) -> int:
    """Cairo's `values.at(index)`. `name` is what the panic calls the list."""
    if index >= len(values):
        raise out_of_bounds(f"{name} has no entry {index}")
    return values[index]


def check_axis(shape: Shape, axis: int, message: str = "axis out of dimensions") -> None:
    if not -len(shape) <= axis < len(shape):
        raise CairoPanic(message, f"there is no axis {axis} in shape {list(shape)}")


def from_front(shape: Shape, axis: int) -> int:
    """A negative axis counts from the back. Any other is left to be checked later."""
    if axis >= 0:
        return axis
    check_axis(shape, axis, UNWRAP_FAILED)
    return axis + len(shape)


def check_offsets(products: Codes, sums: Codes) -> None:
    """For each of a run of flat offsets, Orion takes a product and then a sum, both in `usize`."""
    if (overflowed := np.maximum(products, sums).ravel() > U32.high).any():
        first = overflowed.argmax()
        operation = "mul" if products.flat[first] > U32.high else "add"
        raise CairoPanic(f"u32_{operation} Overflow", f"no usize holds a step toward the offset of index {first}")


def check_unravels(x: Tensor) -> None:
    if not x.shape:
        raise CairoPanic("shape cannot be empty", "Orion cannot unravel an index of a tensor of rank 0")


def shaped(shape: Sequence[int], codes: Codes, dtype: Format) -> Tensor:
    """Orion's `TensorTrait::new`, for a shape that has not been checked."""
    if usize_product(shape) == codes.size and (codes.size == 0 or len(shape) > MAX_RANK):
        check_size(shape)
    return from_flat(shape, codes, dtype)
