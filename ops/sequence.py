"""Orion's SequenceTrait, after `sequence/functional/*.cairo`. A sequence is a list of tensors."""

from fixedpoint import CairoPanic, DTypeLike, as_format
from fixedpoint.formats import I32, U32
from ops.core.checks import out_of_bounds, shaped
from ops.core.kinds import I32Tensor, Int32, U32Tensor, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import ORION
from ops.registry import operator
from ops.shapes.concatenation import join, orion_joined_shape

__all__ = [
    "concat_from_sequence",
    "sequence_at",
    "sequence_construct",
    "sequence_empty",
    "sequence_erase",
    "sequence_insert",
    "sequence_length",
]


def _checked_place(position: int, count: int, message: str) -> int:
    """The place from the front. A negative position counts from the back."""
    if position == I32.low:
        raise CairoPanic("i32_mul Overflow", f"Orion negates {position} as an i32 to find its magnitude")
    if count == 0 and position >= 0:
        raise CairoPanic("u32_sub Overflow", "Orion subtracts 1 from a length of 0")
    if not -count <= position < count:
        raise CairoPanic(message, f"{position} is not among {count} places")
    return position % count


def _place(sequence: list[Tensor], position: Tensor | None) -> int:
    if position is not None and position.ndim:
        raise CairoPanic("Position must be a scalar", f"its shape is {list(position.shape)}")
    return _checked_place(-1 if position is None else position.codes.item(), len(sequence), "Position out of bounds")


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


@operator("sequence", ORION)
def concat_from_sequence(sequence: list[Tensor], axis: Int32, new_axis: Usize | None = None) -> Tensor:
    """Join two tensors or more along an axis or, if `new_axis` is 1, stack them along a new one.

    Unlike ONNX, a negative new axis counts from the back of the inputs, so -1 stands before their last axis.

    >>> concat_from_sequence([Tensor((3,), [1, 2, 3], "i8")] * 2, axis=-1, new_axis=1).shape
    (2, 3)
    """
    if new_axis not in (None, 0, 1):
        raise CairoPanic("new_axis must be 0 or 1", f"it is {new_axis}")
    if not sequence:
        raise out_of_bounds("the sequence has no first tensor")
    rank = sequence[0].ndim + 1 if new_axis else sequence[0].ndim
    place = _checked_place(axis, rank, "Out of bounds for dimension")
    if new_axis:
        if axis < 0:
            place = max(place - 1, 0)
        sequence = [shaped((*x.shape[:place], 1, *x.shape[place:]), x.stored, x.dtype) for x in sequence]
    orion_joined_shape(sequence, place)
    return join(sequence, place)
