"""Elementwise activations, after Orion's `nn/functional`."""

import numpy as np

from ops.registry import IMPLEMENTED_FOR, operator
from ops.tensor import Tensor, wrap

__all__ = ["relu"]


@operator("nn", IMPLEMENTED_FOR["nn"])
def relu(tensor: Tensor) -> Tensor:
    """Each element, or zero where it is less. Negative zero is less.

    >>> relu(Tensor((3,), [-2, 0, 5], "i32"))
    Tensor((3,), [0, 0, 5], 'i32')
    """
    return wrap(np.maximum(tensor.codes, 0), tensor.dtype)
