"""`concat`, after Orion's `math/concat.cairo`."""

from collections.abc import Sequence

from fixedpoint import CairoPanic
from ops.core.joins import Mismatch, join, joined_shape
from ops.core.kinds import Usize
from ops.core.tensor import Shape, Tensor
from ops.core.traits import NUMBERS
from ops.registry import operator

__all__ = ["concat"]


def _orion_refusal(mismatch: Mismatch, step: str) -> CairoPanic:
    return CairoPanic("Dimension not the same" if mismatch == "rank" else "Shape is not the same", step)


def orion_joined_shape(tensors: Sequence[Tensor], axis: int) -> Shape:
    """The shape of the result, after Orion's checks in Orion's order."""
    if len(tensors) < 2:
        raise CairoPanic("Input tensors must be > 1", "Orion joins two tensors or more")
    if axis >= tensors[0].ndim:
        raise CairoPanic("Out of bounds for dimension", f"there is no axis {axis} in shape {list(tensors[0].shape)}")
    return joined_shape([tensor.shape for tensor in tensors], axis, _orion_refusal)


@operator("tensor", NUMBERS)
def concat(tensors: Sequence[Tensor], axis: Usize) -> Tensor:
    """Join two tensors or more along an axis, which cannot be negative.

    >>> concat([Tensor((1, 2), [1, 2], "i32"), Tensor((1, 1), [3], "i32")], axis=1)
    Tensor((1, 3), [1, 2, 3], 'i32')
    """
    orion_joined_shape(tensors, axis)
    return join(tensors, axis)
