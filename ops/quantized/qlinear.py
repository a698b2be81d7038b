"""The operators that dequantize, compute and quantize again, after Orion's `quantization/qlinear_*.cairo`."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from math import prod
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, DTypeLike, Format, as_format
from fixedpoint.execution.byte_tables import Pairing, Tabulating
from fixedpoint.formats import I8, NumberFormat, Stored, as_number_format, stored_alike
from fixedpoint.panics import DIVISION_BY_ZERO
from ops.core.broadcasting import broadcast_shape, spread
from ops.core.checks import out_of_bounds
from ops.core.kinds import Element, I8Tensor, Scale, Usize
from ops.core.prepared import ForScales, PreparedCall
from ops.core.tensor import Shape, Tensor, adopt, from_flat, wrap
from ops.elementwise import arithmetic, map_elements
from ops.limits import check_size
from ops.nn.linear_algebra import multiply_codes
from ops.quantized import tables
from ops.quantized.conversion import QLINEAR_TYPES, dequantize, dequantized, lower_clamp, quantize, quantized
from ops.registry import operator
from ops.shapes.concatenation import join, orion_joined_shape

__all__ = ["qlinear_add", "qlinear_concat", "qlinear_leakyrelu", "qlinear_matmul", "qlinear_mul"]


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


def _pair_entry(f: NumberFormat, b: int, row: int, codes: Sequence[int]) -> int:
    """`codes` are the three scales, each before its zero point, whether to multiply, and the lower clamp."""
    left = dequantized(f, row if row < 128 else row - 256, codes[0], codes[1])
    right = dequantized(f, b, codes[2], codes[3])
    return quantized(f, f.mul(left, right) if codes[6] else f.add(left, right), codes[4], codes[5], codes[7])


def _plane(f: Format, codes: Sequence[int]) -> tuple[Fraction, ...]:
    """The exact sum's slope in each input, and its value where both are 0."""
    one = as_number_format(f).one
    a_scale, a_zero, b_scale, b_zero, y_scale, y_zero = (Fraction(f.raw_value(code), one) for code in codes)
    if y_scale == 0:
        return ()
    return a_scale / y_scale, b_scale / y_scale, y_zero - (a_zero * a_scale + b_zero * b_scale) / y_scale


def _by_pair_table(
    multiply: bool, f: Format, a: Tensor, _scale: Any, _zero: Any, b: Tensor, *_: Any
) -> ForScales | None:
    """The shortcut: with one scale for each input, a sum or a product is a table of every pair of bytes."""
    shape, tabulating = broadcast_shape(a.shape, b.shape), Tabulating(_pair_entry, f, 256)
    if not (shape and a.size and b.size):  # Then Orion panics, or dequantizes elements that no pair has
        return None
    Pairing.kernel.entry()  # `running("compiled")` loads it now, though the table may come only with a later call

    def make(codes: tuple[int, ...]) -> PreparedCall:
        table = tabulating.tables((*codes, multiply, lower_clamp(f))).ravel()
        pair = Pairing(shape, table, () if multiply else _plane(f, codes)).run

        def run(inputs: tuple[Stored, ...]) -> Tensor | None:
            if a.shape == b.shape:
                result = pair(*inputs)
            else:
                _, stretched, failure = spread(*(wrap(codes, I8) for codes in inputs))
                result = None if failure else pair(*map(np.ascontiguousarray, stretched))
            return None if result is None else adopt(result, shape, I8)

        return run

    return tables.by_table([a, b], make, tabulating)


def _binary(name: str, a: Tensor, b: Tensor, *parameters: Any) -> Tensor:
    a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point = parameters
    real = arithmetic(name, dequantize(a, a_scale, a_zero_point), dequantize(b, b_scale, b_zero_point))
    return quantize(real, y_scale, y_zero_point, lower_clamp(real.dtype))


@operator("tensor", QLINEAR_TYPES, shortcut=partial(_by_pair_table, False))
def qlinear_add(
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
    """The broadcast sum of two quantized tensors. It panics where `qlinear_concat` does.

    >>> from fixedpoint import FP16x16
    >>> a, half, zero = Tensor((2,), [3, -3], "i8"), FP16x16.from_float(0.5), FP16x16(0)
    >>> qlinear_add(a, half, zero, a, half, zero, FP16x16.from_int(2), zero)
    Tensor((2,), [1, -1], 'i8')
    """
    return _binary("add", a, b, a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point)


@operator("tensor", QLINEAR_TYPES, shortcut=partial(_by_pair_table, True))
def qlinear_mul(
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
    """The broadcast product of two quantized tensors. It panics where `qlinear_concat` does."""
    return _binary("mul", a, b, a_scale, a_zero_point, b_scale, b_zero_point, y_scale, y_zero_point)


def _leaked(f: NumberFormat, value: int, alpha: int) -> int:
    return f.mul(value, alpha) if value < 0 else value


def _leaky_entry(f: NumberFormat, x: int, _: int, codes: Sequence[int]) -> int:
    """`codes` are the scale, the zero point, alpha and the lower clamp."""
    return quantized(f, _leaked(f, dequantized(f, x, codes[0], codes[1]), codes[2]), codes[0], codes[1], codes[3])


def _leak_by_table(f: Format, a: Tensor, _scale: Any, _zero: Any, alpha: Element) -> ForScales:
    """The shortcut: with one scale, the whole operator is a table of 256 bytes."""
    return tables.by_byte_tables(_leaky_entry, f, [a], 0, f.code(alpha), lower_clamp(f))


@operator("tensor", QLINEAR_TYPES, shortcut=_leak_by_table)
def qlinear_leakyrelu(
    a: I8Tensor, /, a_scale: Scale, a_zero_point: Scale, alpha: Element, *, dtype: DTypeLike | None = None
) -> I8Tensor:
    """Multiply the negative values of a quantized tensor by `alpha`.

    Unlike onnxruntime's, it has no output scale or zero point, and uses the input's again.
    """
    f = as_format(dtype)
    real = map_elements(_leaked, dequantize(a, a_scale, a_zero_point), f.code(alpha))
    return quantize(real, a_scale, a_zero_point, lower_clamp(f))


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
