"""`concat`, after Orion's `math/concat.cairo`. Other runtimes' joins share its check of shapes and its copy."""

from collections.abc import Sequence

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import stored_alike
from ops.core.kinds import Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NUMBERS
from ops.limits import check_size
from ops.registry import operator

__all__ = ["concat"]


def joined_shape(shapes: Sequence[Shape], axis: int, other_rank: str, other_shape: str) -> Shape:
    """The shape of the join along a valid, non-negative axis, or a panic with one of the runtime's two messages."""
    first = shapes[0]
    before, after = first[:axis], first[axis + 1 :]
    for index, shape in enumerate(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            step = f"input {index} has shape {list(shape)}, input 0 has {list(first)}, and the axis is {axis}"
            raise CairoPanic(other_rank if len(shape) != len(first) else other_shape, step)
    joined = (*before, sum(shape[axis] for shape in shapes), *after)
    check_size(joined)
    return joined


def join(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """Copy tensors of one type, whose shapes `joined_shape` has passed, side by side."""
    return wrap(np.concatenate(stored_alike([tensor.stored for tensor in tensors]), axis), tensors[0].dtype)


def orion_joined_shape(tensors: Sequence[Tensor], axis: int) -> Shape:
    """The shape of the result, after Orion's checks in Orion's order."""
    if len(tensors) < 2:
        raise CairoPanic("Input tensors must be > 1", "Orion joins two tensors or more")
    if axis >= tensors[0].ndim:
        raise CairoPanic("Out of bounds for dimension", f"there is no axis {axis} in shape {list(tensors[0].shape)}")
    return joined_shape([tensor.shape for tensor in tensors], axis, "Dimension not the same", "Shape is not the same")


@operator("tensor", NUMBERS)
def concat(tensors: Sequence[Tensor], axis: Usize) -> Tensor:
    """Join two tensors or more along an axis, which cannot be negative.

    >>> concat([Tensor((1, 2), [1, 2], "i32"), Tensor((1, 1), [3], "i32")], axis=1)
    Tensor((1, 3), [1, 2, 3], 'i32')
    """
    orion_joined_shape(tensors, axis)
    return join(tensors, axis)
