"""Least and greatest elements, and where they are, after Orion's `math/min*.cairo`, `max*.cairo` and `arg*.cairo`.

Most of Orion's searches start from the type's `min_value` or `max_value`, which lie inside its range.
An element beyond them is then never chosen.
"""

import builtins
from collections.abc import Sequence
from math import prod

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, I64, U32, Codes, NumberFormat, as_number_format, holds_python_ints
from ops.core.broadcasting import broadcast
from ops.core.checks import from_front
from ops.core.kinds import Element, I32Tensor, Int32, U32Tensor, Usize
from ops.core.registry import operator
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import NUMBERS
from ops.maths.axes import reduce_axes, reduced_shape

__all__ = ["argmax", "argmin", "clip", "max", "max_in_tensor", "min", "min_in_tensor", "reduce_min"]


def _index_of_extreme(x: Tensor, axis: int, keepdims: bool | None, last: bool | None, greatest: bool) -> Tensor:
    out = I32 if greatest else U32
    # A vector keeps its axis whatever was asked.
    shape = reduced_shape(x.shape, axis, keepdims is not False or x.ndim == 1)
    if x.size == 0:
        return from_flat(shape, np.zeros(0 if x.ndim == 1 else shape, out.storage), out)
    codes = np.flip(x.codes, axis) if last else x.codes
    found = codes.argmax(axis, keepdims=True) if greatest else codes.argmin(axis, keepdims=True)
    indices = x.shape[axis] - 1 - found if last else found
    if x.ndim > 1:  # only a vector's search starts from its own first element
        best = np.take_along_axis(codes, found, axis)
        least, most = as_number_format(x.dtype).nominal_range
        if greatest:
            indices *= best >= least if last else best > least
        else:
            indices *= best <= most if last else best < most
    return wrap(indices.reshape(shape), out)


@operator("tensor", NUMBERS)
def argmax(x: Tensor, /, axis: Int32, keepdims: bool | None = None, select_last_index: bool | None = None) -> I32Tensor:
    """The index of the greatest element along an axis: the first of equals, unless `select_last_index`.

    A vector keeps its axis even if `keepdims` is false, and panics if it is empty. At a higher rank the index is 0
    where the axis is empty or every element is below the type's `min_value`.

    >>> argmax(Tensor((2, 3), [1, 5, 5, 7, 0, 2], "i32"), -1, keepdims=False)
    Tensor((2,), [1, 0], 'i32')
    """
    return _index_of_extreme(x, from_front(x.shape, axis), keepdims, select_last_index, greatest=True)


@operator("tensor", NUMBERS)
def argmin(x: Tensor, /, axis: Usize, keepdims: bool | None = None, select_last_index: bool | None = None) -> U32Tensor:
    """The index of the least element along an axis. It mirrors `argmax`, but the axis and the result are unsigned."""
    return _index_of_extreme(x, axis, keepdims, select_last_index, greatest=False)


def _least(f: NumberFormat, codes: Codes, axis: int) -> Codes:
    _, most = f.nominal_range
    if codes.shape[axis] == 0:
        return np.tile(f.pack([most]), prod(reduced_shape(codes.shape, axis, keepdims=False)))
    least: Codes = codes.min(axis, keepdims=True)
    return np.minimum(least, f.pack([most if holds_python_ints(least) else builtins.min(most, I64.high)]))


@operator("tensor", NUMBERS)
def reduce_min(
    x: Tensor,
    /,
    axes: Sequence[Usize] | None = None,
    keepdims: bool | None = None,
    noop_with_empty_axes: bool | None = None,
) -> Tensor:
    """The least element over `axes`, or over all of them, but at most the type's `max_value`."""
    return reduce_axes(_least, x, axes, keepdims, noop_with_empty_axes)


@operator("tensor", NUMBERS)
def min_in_tensor(x: Tensor, /) -> Element:
    """The least element, but at most the type's `max_value`, which is also the answer for an empty tensor."""
    least: Element = x.dtype.element(_least(as_number_format(x.dtype), x.codes.ravel(), 0).item())
    return least


@operator("tensor", NUMBERS)
def max_in_tensor(x: Tensor, /) -> Element:
    """The greatest element, but at least the type's `min_value`, which is also the answer for an empty tensor."""
    least, _ = as_number_format(x.dtype).nominal_range
    greatest: Element = x.dtype.element(builtins.max(int(x.codes.max()), least) if x.size else least)
    return greatest


def _choose_among(choose: np.ufunc, tensors: Sequence[Tensor]) -> Tensor:
    if not tensors:
        raise CairoPanic("Input tensors must be >= 1", "the list of tensors is empty")
    chosen = tensors[0]
    for tensor in tensors[1:]:
        chosen = wrap(choose(*broadcast(chosen, tensor)), chosen.dtype)
    return chosen


@operator("tensor", NUMBERS)
def min(tensors: Sequence[Tensor]) -> Tensor:
    """The elementwise least of one or more tensors, broadcast in turn. Negative zero is less than zero."""
    return _choose_among(np.minimum, tensors)


@operator("tensor", NUMBERS)
def max(tensors: Sequence[Tensor]) -> Tensor:
    """The elementwise greatest of one or more tensors, broadcast in turn. Zero is greater than negative zero."""
    return _choose_among(np.maximum, tensors)


@operator("tensor", NUMBERS)
def clip(x: Tensor, /, min: Element | None = None, max: Element | None = None) -> Tensor:
    """Each element held between two bounds. One that is left out is the type's `min_value` or `max_value`.

    Unlike ONNX, if the bounds are crossed an element below `min` becomes `min`, and only the others become `max`.

    >>> clip(Tensor((3,), [-128, 0, 100], "i8"), max=6)
    Tensor((3,), [-127, 0, 6], 'i8')
    """
    f = as_number_format(x.dtype)
    least, most = f.nominal_range
    low, high = least if min is None else f.code(min), most if max is None else f.code(max)
    codes = x.codes.ravel()
    if not holds_python_ints(codes):  # a bound past int64 has no effect, but NumPy would turn to slow objects
        low, high = builtins.max(low, I64.low), builtins.min(high, I64.high)
    lows, highs = f.pack([low]), f.pack([high])
    clipped = codes.clip(lows, highs) if low <= high else np.where(codes < lows, lows, highs)
    return wrap(clipped.reshape(x.shape), f)
