"""Making, reading and changing a sequence, after Orion's `sequence/functional/sequence_*.cairo`."""

from fixedpoint import CairoPanic, DTypeLike, as_format
from fixedpoint.formats import U32
from ops.core.kinds import I32Tensor, U32Tensor
from ops.core.registry import operator
from ops.core.tensor import Tensor, wrap
from ops.core.traits import ORION
from ops.sequence.positions import checked_place

__all__ = [
    "sequence_at",
    "sequence_construct",
    "sequence_empty",
    "sequence_erase",
    "sequence_insert",
    "sequence_length",
]


def _place(sequence: list[Tensor], position: Tensor | None) -> int:
    if position is not None and position.ndim:
        raise CairoPanic("Position must be a scalar", f"its shape is {list(position.shape)}")
    return checked_place(-1 if position is None else position.codes.item(), len(sequence), "Position out of bounds")


@operator("sequence", ORION)
def sequence_construct(tensors: list[Tensor]) -> list[Tensor]:
    """A sequence of one tensor or more."""
    if not tensors:
        raise CairoPanic("Input tensors must be >= 1", "the list of tensors is empty")
    return tensors


@operator("sequence", ORION)
def sequence_empty(*, dtype: DTypeLike | None = None) -> list[Tensor]:
    """A sequence of one empty tensor. Unlike ONNX's, its length is 1.

    >>> sequence_empty(dtype="i8")
    [Tensor((0,), [], 'i8')]
    """
    return [wrap([], as_format(dtype))]


@operator("sequence", ORION)
def sequence_length(sequence: list[Tensor], /) -> U32Tensor:
    """The number of tensors, as a tensor of rank 0."""
    return wrap(len(sequence), U32)


@operator("sequence", ORION, by_value=("position",))
def sequence_at(sequence: list[Tensor], position: I32Tensor) -> Tensor:
    """The tensor at a position, which has rank 0. A negative one counts from the back."""
    return sequence[_place(sequence, position)]


@operator("sequence", ORION)
def sequence_insert(sequence: list[Tensor], /, tensor: Tensor, position: I32Tensor | None = None) -> list[Tensor]:
    """The sequence with `tensor` before the one at `position`, which defaults to the last.

    Unlike ONNX, it cannot append: it panics on a position that equals the length, and on an empty sequence.
    """
    place = _place(sequence, position)
    return [*sequence[:place], tensor, *sequence[place:]]


@operator("sequence", ORION)
def sequence_erase(sequence: list[Tensor], position: I32Tensor | None = None) -> list[Tensor]:
    """The sequence without the tensor at `position`, which defaults to the last."""
    place = _place(sequence, position)
    return [*sequence[:place], *sequence[place + 1 :]]
