"""What every runtime's concatenation shares: the shape of a join, a plain join, and one of bytes through tables."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Literal, TypeAlias

import numpy as np

from fixedpoint.execution.byte_joins import ByteJoin, JoinTables
from fixedpoint.formats import Codes, stored_alike
from ops.core.prepared import PreparedCall
from ops.core.tensor import Shape, Tensor, adopt, wrap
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


class TableJoin:
    """A join prepared for tensors like these, whose shapes `joined_shape` has passed."""

    def __init__(self, tensors: Sequence[Tensor], axis: int) -> None:
        first = tensors[0].shape
        self._dtype = tensors[0].dtype
        self._shape = (*first[:axis], sum(t.shape[axis] for t in tensors), *first[axis + 1 :]) if first else ()
        lengths = [prod(tensor.shape[axis:]) for tensor in tensors]
        self._join = ByteJoin(self._shape, self._dtype.storage, prod(first[:axis]), lengths)

    def through(self, tables: Codes, *, may_poison: bool = True) -> PreparedCall:
        """The call that joins, given a row of 256 bytes for each tensor."""
        join, given, shape, dtype = self._join.run, JoinTables(tables, may_poison), self._shape, self._dtype

        def run(inputs: tuple[Codes, ...]) -> Tensor | None:
            codes = join(given, inputs)
            return None if codes is None else adopt(codes, shape, dtype)

        return run
