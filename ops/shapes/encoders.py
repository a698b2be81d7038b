"""Turning values into positions or labels (`tensor/core.cairo`, `math/onehot.cairo`, `ml/label_encoder.cairo`)."""

from collections.abc import Sequence

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import BOOL, U32, Codes, as_fixed_format
from ops.core.checks import NO_AXIS, check_unravels
from ops.core.kinds import Element, U32Tensor, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NOT_WIDE, NUMBERS
from ops.limits import check_size
from ops.registry import operator
from ops.shapes.groups import group
from ops.shapes.reshapes import transposed

__all__ = ["label_encoder", "nonzero", "onehot"]


@operator("tensor", NUMBERS)
def nonzero(x: Tensor, /) -> U32Tensor:
    """The indices of the elements that are not zero, a row for each axis. Negative zero is not zero.

    >>> nonzero(Tensor((2, 2), [0, 5, 0, 7], "i8"))
    Tensor((2, 2), [0, 1, 1, 1], 'u32')
    """
    offsets = np.flatnonzero(x.astype(BOOL).codes).astype(np.uint32)
    if offsets.size:
        check_unravels(x)
    check_size(shape := (x.ndim, offsets.size))
    indices = np.empty(shape, np.uint32)
    for axis in reversed(range(x.ndim)):
        outer = offsets // x.shape[axis]
        np.subtract(offsets, outer * x.shape[axis], out=indices[axis])
        offsets = outer
    return wrap(indices, U32)


@operator("tensor", NOT_WIDE)
def onehot(x: Tensor, /, depth: Usize, axis: Usize | None = None, values: Sequence[Usize] = (0, 1)) -> Tensor:
    """A new axis of length `depth`, by default the last, with `values[1]` at each element's index and else `values[0]`.

    A negative element counts from the end. One that is not whole, as negative zero is not, selects nothing.
    """
    f = as_fixed_format(x.dtype)
    if len(values) != 2:
        raise CairoPanic("Wrong values dimensions", f"there are {len(values)} values, not an off and an on")
    off_and_on = f.pack([f.from_whole(value, False) for value in values])
    axis = x.ndim if axis is None or axis == NO_AXIS else axis
    if axis > x.ndim:
        raise CairoPanic("axis out of dimensions", f"a result of rank {x.ndim + 1} has no axis {axis}")
    codes = x.codes.ravel()
    negative = codes < 0
    if x.size and depth:
        f.from_whole(depth if negative.any() else depth - 1, False)  # the largest index that Orion makes a number of
    check_size(shape := (*x.shape, depth))
    magnitudes = np.where(negative, ~codes, codes)
    wholes = magnitudes >> f.fraction_bits
    positions = np.where(negative, depth - wholes, wholes)
    (selecting,) = np.nonzero((magnitudes & f.one - 1 == 0) & (positions >= 0) & (positions < depth))
    encoded = np.full(shape, off_and_on[0], off_and_on.dtype)
    encoded.put(selecting * depth + positions[selecting].astype(np.int64), off_and_on[1])
    result = wrap(encoded, f)
    return result if axis == x.ndim else transposed(result, [*range(axis), x.ndim, *range(axis, x.ndim)])


@operator("tensor", NUMBERS)
def label_encoder(
    x: Tensor,
    /,
    default_list: Sequence[Element] | None = None,
    default_tensor: Tensor | None = None,
    keys: Sequence[Element] | None = None,
    keys_tensor: Tensor | None = None,
    values: Sequence[Element] | None = None,
    values_tensor: Tensor | None = None,
) -> Tensor:
    """Replace each element by the value of its key, or by the first default if it is no key.

    Each of the three is a list or a tensor, and a list goes first. Of equal keys the last counts, and here alone
    negative zero equals zero.

    >>> label_encoder(Tensor((3,), [1, 2, 3], "i8"), default_list=[-1], keys=[3, 1], values=[30, 10])
    Tensor((3,), [10, -1, 30], 'i8')
    """
    f = x.dtype
    default = _list_or_tensor(f, default_list, default_tensor, "default")[:1]
    if default.size == 0:
        raise CairoPanic("None", "the default has no element")
    known = _list_or_tensor(f, keys, keys_tensor, "keys")
    labels = _list_or_tensor(f, values, values_tensor, "values")
    if len(known) != len(labels):
        raise CairoPanic("keys must be eq to values", f"there are {len(known)} keys and {len(labels)} values")
    # Orion keys its dictionary by felts, which have one zero.
    by_key = group(f.raw_value(known))
    distinct, table = by_key.keys, np.concatenate([labels[by_key.lasts], default])
    sought = group(f.raw_value(x.codes.ravel()))  # sorted, so that the search stays in the processor's cache
    places = distinct.searchsorted(sought.keys)
    if distinct.size:
        places[distinct.take(places, mode="clip") != sought.keys] = len(distinct)
    return wrap(table.take(places).take(sought.labels).reshape(x.shape), f)


def _list_or_tensor(f: Format, elements: Sequence[Element] | None, tensor: Tensor | None, name: str) -> Codes:
    if elements is not None:
        return f.pack([f.code(element) for element in elements])
    if tensor is None:
        raise CairoPanic("None", f"give the {name} as a list or as a tensor")
    return tensor.codes.ravel()
