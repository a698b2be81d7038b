"""`concat_from_sequence`, after Orion's `sequence/functional/concat_from_sequence.cairo`."""

from fixedpoint import CairoPanic
from ops.core.checks import out_of_bounds, shaped
from ops.core.joining import join
from ops.core.kinds import Int32, Usize
from ops.core.registry import operator
from ops.core.tensor import Tensor
from ops.core.traits import ORION
from ops.sequence.positions import checked_place
from ops.shapes.concatenation import orion_joined_shape

__all__ = ["concat_from_sequence"]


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
    place = checked_place(axis, rank, "Out of bounds for dimension")
    if new_axis:
        if axis < 0:
            place = max(place - 1, 0)
        sequence = [shaped((*x.shape[:place], 1, *x.shape[place:]), x.stored, x.dtype) for x in sequence]
    orion_joined_shape(sequence, place)
    return join(sequence, place)
