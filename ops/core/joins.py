"""What every runtime's concatenation shares: the shape of a join, and the copy."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from fixedpoint.formats import stored_alike
from ops.core.tensor import Shape, Tensor, wrap
from ops.limits import check_size

Mismatch: TypeAlias = Literal["rank", "shape"]
Refusal: TypeAlias = Callable[[Mismatch, str], Exception]
"""Makes a runtime's own error from a mismatch and its description."""


def joined_shape(shapes: Sequence[Shape], axis: int, refusal: Refusal) -> Shape:
    """The shape of the join along a valid, non-negative axis. Each input is checked in turn against the first."""
    first = shapes[0]
    before, after = first[:axis], first[axis + 1 :]
    for index, shape in enumerate(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            step = f"input {index} has shape {list(shape)}, input 0 has {list(first)}, and the axis is {axis}"
            raise refusal("rank" if len(shape) != len(first) else "shape", step)
    joined = (*before, sum(shape[axis] for shape in shapes), *after)
    check_size(joined)
    return joined


def join(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """Copy tensors of one type, whose shapes `joined_shape` has passed, side by side."""
    return wrap(np.concatenate(stored_alike([tensor.stored for tensor in tensors]), axis), tensors[0].dtype)
