"""luci-interpreter's Pack, after Samsung ONE's `kernels/Pack.cpp`."""

from collections.abc import Sequence

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import BOOL, I8, I16, I32, I64, U8, U16, U32, U64
from ops.core.kinds import Int32
from ops.core.tensor import wrap
from ops.registry import operator
from ops.runtimes.floats import F16, F32, F64
from ops.runtimes.quantization import OneTensor, Output, TensorType, check_output_dtype, tensor_of, type_of
from ops.shapes.concatenation import join, joined_shape

__all__ = ["pack"]

QUANTIZED_TYPES = (U8, I8, I16)
TYPES = (F32, *QUANTIZED_TYPES, I32, I64)
REJECTED_TYPES = (F16, F64, U16, U32, U64, BOOL)
"""ONE has these too. Pack fails on them, but only after its first two checks."""


@operator("luci", (*TYPES, *REJECTED_TYPES))
def pack(inputs: Sequence[OneTensor], axis: Int32, values_count: Int32, output: Output) -> OneTensor:
    """Stack tensors of one shape on a new axis. Only f32, u8, i8, i16, i32 and i64 pass its checks.

    Bits are copied and never rescaled, so u8, i8 and i16 must all share the output's scale and zero point.
    A failed check is a `CairoPanic` that names it.

    >>> from ops import Tensor
    >>> pack([Tensor((2,), [1, 2], "i32"), Tensor((2,), [3, 4], "i32")], -1, 2, TensorType("i32"))
    Tensor((2, 2), [1, 3, 2, 4], 'i32')
    """
    if len(inputs) != values_count:
        raise CairoPanic("values_count_mismatch", f"there are {len(inputs)} inputs, and values_count is {values_count}")
    if not inputs:
        raise Unsupported("ONE leaves Pack undefined without inputs")
    tensors = list(map(tensor_of, inputs))
    dtype, rank = tensors[0].dtype, tensors[0].ndim
    if not -rank - 1 <= axis <= rank:
        raise CairoPanic("axis_out_of_range", f"for rank {rank} the axis is {-rank - 1} to {rank}, not {axis}")
    if dtype not in TYPES:
        raise CairoPanic("unsupported_type", f"Pack takes {', '.join(map(str, TYPES))}, and not {dtype}")
    axis %= rank + 1
    # Each input is checked whole before the next, so a bad shape wins only if it comes before the first bad type.
    alike = next((index for index, tensor in enumerate(tensors) if tensor.dtype is not dtype), len(tensors))
    slices = [wrap(t.codes.reshape(*t.shape[:axis], 1, *t.shape[axis:]), dtype) for t in tensors[:alike]]
    try:
        joined_shape([piece.shape for piece in slices], axis, "rank_mismatch", "shape_mismatch")
    except CairoPanic as panic:
        panic.step = f"with the new axis in place, {panic.step}"
        raise
    if alike < len(tensors):
        raise CairoPanic("dtype_mismatch", f"input {alike} is {tensors[alike].dtype}, and input 0 is {dtype}")
    if dtype in QUANTIZED_TYPES:
        _check_quantization(list(map(type_of, inputs)), output)
    check_output_dtype(output, dtype)
    return output.label(join(slices, axis))


def _check_quantization(inputs: Sequence[TensorType], output: TensorType) -> None:
    """Scales compare as floats: the two zeros are equal, and a NaN is not even equal to itself."""
    first_scale, first_zero_point = inputs[0].single("input 0")
    for index, tensor_type in enumerate([output, *inputs], -1):
        role, whose = ("output", "the output") if index < 0 else ("input", f"input {index}")
        scale, zero_point = tensor_type.single(whose)
        if zero_point != first_zero_point:
            step = f"{whose} has zero point {zero_point}, and input 0 has {first_zero_point}"
            raise CairoPanic(f"{role}_zero_point_mismatch", step)
        if scale != first_scale:
            raise CairoPanic(f"{role}_scale_mismatch", f"{whose} has scale {scale!s}, and input 0 has {first_scale!s}")
