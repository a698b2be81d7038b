"""Joining tensors of bytes while each passes through a table."""

from collections.abc import Sequence
from math import prod

from fixedpoint.execution.interleaving import Interleaving
from fixedpoint.formats import Codes
from ops.core.prepared import PreparedCall
from ops.core.tensor import Tensor, adopt


class TableJoin:
    """A join prepared for tensors like these, whose shapes `joined_shape` has passed."""

    def __init__(self, tensors: Sequence[Tensor], axis: int) -> None:
        first = tensors[0].shape
        self._dtype = tensors[0].dtype
        self._shape = (*first[:axis], sum(t.shape[axis] for t in tensors), *first[axis + 1 :]) if first else ()
        lengths = [prod(tensor.shape[axis:]) for tensor in tensors]
        self._interleaving = Interleaving(self._shape, self._dtype.storage, prod(first[:axis]), lengths)

    def through(self, tables: Codes, *, may_poison: bool = True) -> PreparedCall:
        """The call that joins, given a table of 256 bytes for each tensor, end to end."""
        join, shape, dtype = self._interleaving.through(tables, may_poison=may_poison), self._shape, self._dtype

        def run(tensors: Sequence[Tensor]) -> Tensor | None:
            codes = join([tensor.stored for tensor in tensors])
            return None if codes is None else adopt(codes, shape, dtype)

        return run
