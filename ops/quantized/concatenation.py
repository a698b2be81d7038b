"""`qlinear_concat`, after Orion's `quantization/qlinear_concat.cairo`."""

from collections.abc import Sequence
from math import prod
from typing import Any

from fixedpoint import CairoPanic, DTypeLike, Format, as_format
from fixedpoint.formats import NumberFormat
from ops.core.kinds import I8Tensor, Scale, Usize
from ops.core.prepared import ForScales
from ops.core.tensor import Shape, Tensor, from_flat, wrap
from ops.quantized import tables
from ops.quantized.conversion import QLINEAR_TYPES, dequantize, dequantized, lower_clamp, quantize, quantized
from ops.registry import operator
from ops.shapes.concatenation import join, orion_joined_shape

__all__ = ["qlinear_concat"]


def _requantized(f: NumberFormat, x: int, index: int, codes: Sequence[int]) -> int:
    """`codes` are the inputs' scales, their zero points, the output's two, and the lower clamp."""
    count = (len(codes) - 3) >> 1
    real = dequantized(f, x, codes[index], codes[count + index])
    return quantized(f, real, codes[-3], codes[-2], codes[-1])


def _join_reshaped(real: Sequence[Tensor], shape: Shape, axis: int) -> Tensor:
    """Where broadcasting against its scale has reshaped an input, Orion still cuts its data into the same rows."""
    rows = prod(shape[:axis])
    lengths = [tensor.size // rows if rows else 0 for tensor in real]
    parts = [wrap(t.codes.ravel()[: rows * n].reshape(rows, n), t.dtype) for t, n in zip(real, lengths, strict=True)]
    return from_flat(shape, join(parts, 1).codes, real[0].dtype)


def _join_by_tables(f: Format, tensors: Sequence[Tensor], *arguments: Any) -> ForScales:
    """The shortcut: with one scale for each input, requantizing it is a table of 256 bytes."""
    axis = arguments[-1]
    orion_joined_shape(tensors, axis)  # A call that panics here is not prepared.
    return tables.by_byte_tables(_requantized, f, tensors, axis, lower_clamp(f))


@operator("tensor", QLINEAR_TYPES, shortcut=_join_by_tables)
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
    """Dequantize each tensor, join them along an axis, and quantize the result.

    Each scale and zero point is a single value, or a tensor that broadcasts. Fixed point panics on an input of -128,
    and wherever the output saturates downward. With i32 scales it panics unless the output saturates upward.

    >>> from fixedpoint import FP16x16
    >>> n = FP16x16.from_int
    >>> a, b = Tensor((2, 2), [5] * 4, "i8"), Tensor((2, 2), [1] * 4, "i8")
    >>> qlinear_concat([a, b], [n(2), n(4)], [n(5), n(0)], n(4), n(1), axis=0)
    Tensor((4, 2), [1, 1, 1, 1, 2, 2, 2, 2], 'i8')
    """
    if not len(tensors) == len(scales) == len(zero_points):
        counts = f"{len(tensors)} tensors, {len(scales)} scales and {len(zero_points)} zero points"
        raise CairoPanic("Each Tensors must have a scale", f"there are {counts}")
    shape = orion_joined_shape(tensors, axis)
    real = []
    try:
        for arguments in zip(tensors, scales, zero_points, strict=True):
            real.append(dequantize(*arguments))
        reshaped = any(after.shape != before.shape for after, before in zip(real, tensors, strict=True))
        joined = _join_reshaped(real, shape, axis) if reshaped else join(real, axis)
        return quantize(joined, y_scale, y_zero_point, lower_clamp(as_format(dtype)))
    except CairoPanic as panic:
        stage = f"dequantizing input {len(real)}" if len(real) < len(tensors) else "quantizing the output"
        panic.step = f"while {stage}, {panic.step}"
        raise
