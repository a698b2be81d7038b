"""`qlinear_concat`, after Orion's `quantization/qlinear_concat.cairo`."""

from collections.abc import Sequence

from fixedpoint import CairoPanic, DTypeLike
from ops.joining import join, orion_joined_shape
from ops.kinds import I8Tensor, Scale, Usize
from ops.quantized.conversion import QLINEAR_TYPES, dequantize, lower_clamp, quantize
from ops.registry import operator

__all__ = ["qlinear_concat"]


@operator("tensor", QLINEAR_TYPES)
def qlinear_concat(
    tensors: Sequence[I8Tensor],
    scales: Sequence[Scale],
    zero_points: Sequence[Scale],
    y_scale: Scale,
    y_zero_point: Scale,
    axis: Usize,
    *,
    dtype: DTypeLike | None = None,
) -> I8Tensor:
    """Dequantize each tensor, join them along an axis, and quantize the result."""
    if not len(tensors) == len(scales) == len(zero_points):
        raise CairoPanic("Each Tensors must have a scale")
    orion_joined_shape(tensors, axis)
    real = join(list(map(dequantize, tensors, scales, zero_points)), axis)
    return quantize(real, y_scale, y_zero_point, lower_clamp(real.dtype))
