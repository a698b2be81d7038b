"""`qlinear_matmul`, after Orion's `quantization/qlinear_matmul.cairo`."""

from math import prod

import numpy as np

from fixedpoint import CairoPanic, DTypeLike
from fixedpoint.formats import stored_alike
from fixedpoint.panics import DIVISION_BY_ZERO
from ops.core.checks import out_of_bounds
from ops.core.kinds import I8Tensor, Scale
from ops.core.tensor import Shape, Tensor, wrap
from ops.limits import check_size
from ops.nn.linear_algebra import multiply_codes
from ops.quantized.conversion import QLINEAR_TYPES, dequantize, lower_clamp, quantize
from ops.registry import operator

__all__ = ["qlinear_matmul"]


def _batched_product(a: Tensor, b: Tensor, a_shape: Shape, b_shape: Shape) -> Tensor:
    """Orion cuts the matrices from the flat data by the shapes before dequantizing, and never broadcasts a batch."""
    (*batch, rows, depth), (b_depth, columns) = a_shape, b_shape[-2:]
    if depth != b_depth:
        raise CairoPanic("incompatible dim for matmul", f"the shapes are {list(a_shape)} and {list(b_shape)}")
    if rows * depth == 0:
        raise CairoPanic(DIVISION_BY_ZERO, "Orion counts the batches by dividing by the size of an empty matrix")
    check_size((*batch, rows, columns))
    wanted = prod(batch)
    count = min(wanted, a.size // (rows * depth), b.size // (depth * columns) if columns else wanted)
    left = a.codes.ravel()[: count * rows * depth].reshape(count, rows, depth)
    right = b.codes.ravel()[: count * depth * columns].reshape(count, depth, columns)
    results = [multiply_codes(a.dtype, *pair) for pair in zip(left, right, strict=True)]
    if count < wanted:
        raise out_of_bounds(f"there are {wanted} matrices on the left and only {count} on the right")
    return wrap(np.array(stored_alike(results)).reshape(*batch, rows, columns), a.dtype)


@operator("tensor", QLINEAR_TYPES)
def qlinear_matmul(
    a: I8Tensor,
    /,
    a_scale: Scale,
    a_zero_point: Scale,
    b: I8Tensor,
    b_scale: Scale,
    b_zero_point: Scale,
    y_scale: Scale,
    y_zero_point: Scale,
    *,
    dtype: DTypeLike | None = None,
) -> I8Tensor:
    """The matrix product of two quantized tensors, or of two batches of the same rank.

    Unlike ONNX's it does not accumulate in integers: it dequantizes first, so each term is truncated.
    """
    batched = max(a.ndim, b.ndim) > 2
    if batched and a.ndim != b.ndim:
        raise CairoPanic("dim missmatch", f"the ranks are {a.ndim} and {b.ndim}")
    left, right = dequantize(a, a_scale, a_zero_point), dequantize(b, b_scale, b_zero_point)
    f = left.dtype
    real = (
        _batched_product(left, right, a.shape, b.shape)
        if batched
        else wrap(multiply_codes(f, left.stored, right.stored), f)
    )
    return quantize(real, y_scale, y_zero_point, lower_clamp(f))
