"""mir-interpreter's Concat, after Samsung ONE's `ops/Concat.cpp`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.execution.byte_joins import ByteJoin, JoinTables
from fixedpoint.formats import I32, I64, U8
from ops.core.kinds import Int32
from ops.core.tensor import Tensor, wrap
from ops.registry import operator
from ops.runtimes import quantization
from ops.runtimes.floats import F32, F64
from ops.runtimes.quantization import OneTensor, Output, TensorType, tensor_of, type_of
from ops.shapes.concatenation import join, joined_shape

__all__ = ["concat"]

TYPES = (F32, F64, I32, I64, U8)

_EVERY_BYTE = np.arange(256, dtype=np.float32)

Affine: TypeAlias = tuple[np.float32, int]
"""A scale and a zero point."""


@operator("mir", TYPES)
def concat(inputs: Sequence[OneTensor], axis: Int32, output: Output) -> OneTensor:
    """Join one tensor or more. u8 is rescaled to the output's quantization, and the other types are copied.

    A failed assertion is a `CairoPanic` that names it. No inputs, an axis out of range, a zero output scale,
    and a rescaled value that is NaN or beyond int32 are `Unsupported`.

    >>> from ops import QuantizedTensor
    >>> halves = QuantizedTensor(Tensor((3,), [9, 11, 13], "u8"), 0.5, 10)
    >>> concat([halves], 0, TensorType("u8", 1.0, 100)).tensor
    Tensor((3,), [99, 101, 102], 'u8')
    """
    if not inputs:
        raise Unsupported("ONE leaves Concat undefined without inputs")
    tensors = list(map(tensor_of, inputs))
    dtype, rank = tensors[0].dtype, tensors[0].ndim
    if dtype not in TYPES:  # a case's own dtype may not be its tensors'
        raise Unsupported(f"mir has no Concat for {dtype}")
    if not -rank <= axis < rank:
        raise Unsupported(f"there is no axis {axis} in shape {list(tensors[0].shape)}, which ONE leaves undefined")
    axis %= rank
    joined_shape([tensor.shape for tensor in tensors], axis, "rank_mismatch", "shape_mismatch")
    for index, tensor in enumerate(tensors):
        if tensor.dtype is not dtype:
            raise CairoPanic("dtype_mismatch", f"input {index} is {tensor.dtype}, and input 0 is {dtype}")
        if not tensor.size:
            raise CairoPanic("empty_tensor", f"input {index} has shape {list(tensor.shape)}")
    quantization.check_output_dtype(output, dtype)
    if dtype is not U8:
        return output.label(join(tensors, axis))
    return output.label(_join_rescaled(tensors, list(map(type_of, inputs)), axis, output))


def _affine(tensor_type: TensorType, role: str, whose: str) -> Affine:
    if not tensor_type.is_quantized:
        raise CairoPanic(f"{role}_not_quantized", f"{whose} is u8 and has no scale")
    scale, zero_point = tensor_type.single(whose)
    if not I32.low <= zero_point <= I32.high:
        raise Unsupported(f"{whose} has zero point {zero_point}, and mir holds it in an int32")
    return scale, zero_point


def _join_rescaled(tensors: list[Tensor], types: list[TensorType], axis: int, output: TensorType) -> Tensor:
    sources = [_affine(tensor_type, "input", f"input {index}") for index, tensor_type in enumerate(types)]
    target = _affine(output, "output", "the output")
    if target[0] == 0:
        raise Unsupported("the output scale is zero, and ONE leaves that division undefined")
    if all(_is_copied(source, target) for source in sources):
        return join(tensors, axis)
    rescalings = [rescaling(source, target) for source in sources]
    for index, (tensor, (_, undefined)) in enumerate(zip(tensors, rescalings, strict=True)):
        if undefined.any() and undefined[tensor.codes].any():
            raise Unsupported(f"input {index} rescales to a NaN or beyond int32, which ONE leaves undefined")
    tables = np.frombuffer(b"".join(table for table, _ in rescalings), np.uint8).reshape(-1, 256)
    dtype, arrays = tensors[0].dtype, [tensor.stored for tensor in tensors]
    joining = ByteJoin([tensor.shape for tensor in tensors], axis, dtype.storage)
    return wrap(joining.run(JoinTables(tables, may_poison=False), arrays), dtype)


def _is_copied(source: Affine, target: Affine) -> bool:
    return bool(source[0] == target[0]) and source[1] == target[1]


class Rescaling(NamedTuple):
    table: bytes
    """What each byte becomes."""
    undefined: NDArray[np.bool_]
    """The bytes whose entry means nothing."""


def multiplier(scale: np.float32, output_scale: np.float32) -> np.float32:
    """ONE multiplies by a rounded reciprocal, which is not the rounded quotient."""
    with np.errstate(all="ignore"):
        return scale * (np.float32(1) / output_scale)


@lru_cache(maxsize=1024)
def rescaling(source: Affine, target: Affine) -> Rescaling:
    """Each product and sum rounds to float32 on its own, and the output's zero point comes after the rounding."""
    if _is_copied(source, target):
        return Rescaling(bytes(range(256)), np.zeros(256, bool))
    (scale, zero_point), (output_scale, output_zero_point) = source, target
    factor = multiplier(scale, output_scale)
    with np.errstate(all="ignore"):
        scaled = _EVERY_BYTE * factor + np.float32(-zero_point) * factor
        rounded = np.trunc(quantization.bias_half_away(scaled), dtype=np.float64)
    table = np.fmin(np.fmax(rounded + output_zero_point, 0), 255).astype(np.uint8).tobytes()
    # A value must fit an int32 both before and after the zero point is added, and so must the negated zero point.
    least, greatest = I32.low - min(output_zero_point, 0), I32.high - max(output_zero_point, 0)
    if zero_point == I32.low:
        return Rescaling(table, np.ones(256, bool))
    return Rescaling(table, ~((rounded >= least) & (rounded <= greatest)))
