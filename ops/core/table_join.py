"""Joining tensors of bytes while each passes through a table."""

from collections.abc import Sequence
from math import prod

from fixedpoint.execution.byte_tables import Interleaving
from ops.core.tensor import Tensor, adopt


class TableJoin:
    """A join prepared for tensors like these, whose shapes `joined_shape` has passed.

    Each table has 256 bytes and is indexed by the element's unsigned byte.
    """

    def __init__(self, tensors: Sequence[Tensor], tables: Sequence[bytes], axis: int, poison: int | None) -> None:
        first = tensors[0].shape
        self._dtype = tensors[0].dtype
        self._shape = (*first[:axis], sum(t.shape[axis] for t in tensors), *first[axis + 1 :]) if first else ()
        lengths = [prod(tensor.shape[axis:]) for tensor in tensors]
        self._interleave = Interleaving(prod(first[:axis]), lengths, tables, poison)

    def __call__(self, tensors: Sequence[Tensor]) -> Tensor | None:
        """The joined tensor, or `None` if any of its bytes is the poison."""
        flat = self._interleave([tensor.stored.ravel() for tensor in tensors], self._dtype.storage)
        return None if flat is None else adopt(flat, self._shape, self._dtype)


def join_through(
    tensors: Sequence[Tensor], tables: Sequence[bytes], axis: int, poison: int | None = None
) -> Tensor | None:
    """Prepare a `TableJoin` and run it once."""
    return TableJoin(tensors, tables, axis, poison)(tensors)
