"""Least and greatest elements, and where they are, after Orion's `math/min*.cairo`, `max*.cairo` and `arg*.cairo`.

Most of Orion's searches start from the type's `min_value` or `max_value`, which lie inside its range.
An element beyond them is then never chosen.
"""

import builtins
from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, U32, NumberFormat, Stored, as_number_format
from fixedpoint.formats.comparisons import choose, compare, extreme, greater_of, index_of_extreme, lesser_of
from fixedpoint.formats.storage import LONG_LIMIT, code_of, computable, holds_python_ints, is_long
from ops.core.broadcasting import broadcast
from ops.core.checks import from_front
from ops.core.kinds import Element, I32Tensor, Int32, U32Tensor, Usize
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import NUMBERS
from ops.maths.reductions import reduce_axes, reduced_shape
from ops.registry import operator

__all__ = ["argmax", "argmin", "clip", "max", "max_in_tensor", "min", "min_in_tensor", "reduce_min"]


def _index_of_extreme(x: Tensor, axis: int, keepdims: bool | None, last: bool | None, greatest: bool) -> Tensor:
    out = I32 if greatest else U32
    # A vector keeps its axis whatever was asked.
    shape = reduced_shape(x.shape, axis, keepdims is not False or x.ndim == 1)
    if x.size == 0:
        return from_flat(shape, np.zeros(0 if x.ndim == 1 else shape, out.storage), out)
    codes = np.flip(x.stored, axis) if last else x.stored
    found = index_of_extreme(codes, axis, greatest)
    indices = x.shape[axis] - 1 - found if last else found
    if x.ndim > 1:  # only a vector's search starts from its own first element
        best = computable(np.take_along_axis(codes, found, axis))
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


def _bounded(pick: Callable[[Stored, Stored], Stored], f: NumberFormat, codes: Stored, bound: int) -> Stored:
    """`pick` of each code and a bound. One far past their storage has no effect, but NumPy would turn to objects."""
    limit = LONG_LIMIT if is_long(codes) else 1 << 63
    is_idle = not holds_python_ints(codes) and (bound >= limit if pick is lesser_of else bound < -limit)
    return codes if is_idle else pick(codes, f.pack([bound]))


def _least(f: NumberFormat, codes: Stored, axis: int) -> Stored:
    _, most = f.nominal_range
    if codes.shape[axis] == 0:
        return np.tile(f.pack([most]), prod(reduced_shape(codes.shape, axis, keepdims=False)))
    return _bounded(lesser_of, f, extreme(codes, axis, greatest=False), most)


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
    least: Element = x.dtype.element(code_of(_least(as_number_format(x.dtype), x.stored.ravel(), 0)[0]))
    return least


@operator("tensor", NUMBERS)
def max_in_tensor(x: Tensor, /) -> Element:
    """The greatest element, but at least the type's `min_value`, which is also the answer for an empty tensor."""
    least, _ = as_number_format(x.dtype).nominal_range
    found = code_of(extreme(x.stored.ravel(), 0, greatest=True)[0]) if x.size else least
    greatest: Element = x.dtype.element(builtins.max(found, least))
    return greatest


def _choose_among(pick: Callable[[Stored, Stored], Stored], tensors: Sequence[Tensor]) -> Tensor:
    if not tensors:
        raise CairoPanic("Input tensors must be >= 1", "the list of tensors is empty")
    chosen = tensors[0]
    for tensor in tensors[1:]:
        chosen = wrap(pick(*broadcast(chosen, tensor)), chosen.dtype)
    return chosen


@operator("tensor", NUMBERS, elementwise=True)
def min(tensors: Sequence[Tensor]) -> Tensor:
    """The elementwise least of one or more tensors, broadcast in turn. Negative zero is less than zero."""
    return _choose_among(lesser_of, tensors)


@operator("tensor", NUMBERS, elementwise=True)
def max(tensors: Sequence[Tensor]) -> Tensor:
    """The elementwise greatest of one or more tensors, broadcast in turn. Zero is greater than negative zero."""
    return _choose_among(greater_of, tensors)


@operator("tensor", NUMBERS, elementwise=True)
def clip(x: Tensor, /, min: Element | None = None, max: Element | None = None) -> Tensor:
    """Each element held between two bounds. One that is left out is the type's `min_value` or `max_value`.

    Unlike ONNX, if the bounds are crossed an element below `min` becomes `min`, and only the others become `max`.

    >>> clip(Tensor((3,), [-128, 0, 100], "i8"), max=6)
    Tensor((3,), [-127, 0, 6], 'i8')
    """
    f = as_number_format(x.dtype)
    least, most = f.nominal_range
    low, high = least if min is None else f.code(min), most if max is None else f.code(max)
    codes = x.stored.ravel()
    if low > high:
        clipped = choose(compare(np.less, codes, f.pack(low)), f.pack(low), f.pack(high))
    else:
        clipped = _bounded(lesser_of, f, _bounded(greater_of, f, codes, low), high)
    return wrap(clipped.reshape(x.shape), f)
