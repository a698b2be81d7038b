"""onert-micro's `OMQuantizationData`, after Samsung ONE's `core/OMQuantizationData.h`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import Format, Unsupported
from fixedpoint.formats import I8, I16, I32, I64, U8, U16, U32, Codes
from ops.core.kinds import CountKind, TensorKind, TextKind
from ops.core.tensor import Shape, Tensor, wrap
from ops.registry import operator
from ops.runtimes import quantization
from ops.runtimes.floats import F32
from ops.runtimes.quantization import OneTensor, Output, QuantizedTensor, TensorType, tensor_of, type_of

__all__ = ["OMQuantizationData", "data_at", "dequantize", "quantization_type", "quantize", "set_data_at"]

TYPES = (I8, U8, I16, U16, I32, U32, I64)

_BLOCK = 1 << 16  # elements at a time, so that the passes over them stay in the cache
_EXACT_IN_FLOAT32 = 1 << 24


class OMQuantizationData(QuantizedTensor):
    """A quantized tensor with ONE's methods. It is immutable, so a write returns a new one.

    >>> data = OMQuantizationData(Tensor((2,), [3, 7], "i8"), 0.5, 3)
    >>> data.data_at(1), data.set_data_at(0, -1.0).tensor
    (2.0, Tensor((2,), [1, 7], 'i8'))
    """

    @property
    def quantization_type(self) -> str:
        return quantization_type(self)

    def quantize(self, values: Tensor) -> "OMQuantizationData":
        """Other values, in this one's type and quantization."""
        return quantize(values, self.type)

    def dequantize(self) -> Tensor:
        return dequantize(self)

    def data_at(self, index: int) -> float:
        return float(data_at(self, [index])[0])

    def set_data_at(self, index: int, value: float) -> "OMQuantizationData":
        return set_data_at(self, [index], Tensor((1,), [value], F32))


F32Tensor: TypeAlias = Annotated[Tensor, TensorKind(F32)]
Index: TypeAlias = Annotated[int, CountKind(I64)]
Quantized: TypeAlias = Annotated[OMQuantizationData, quantization.OneTensorKind()]


@operator("onert", TYPES)
def quantize(values: F32Tensor, output: Output) -> Quantized:
    """`round(value / scale + zero_point)` in float32, with ties away from zero, saturated to the type.

    ONNX adds the zero point after rounding, and ONE before. Infinities saturate. A NaN, a zero scale, and saturating
    upward in 32 or 64 bits are `Unsupported`.

    >>> quantize(Tensor((3,), [-0.5, 0.5, 999], "f32"), TensorType("i8", 1.0, 3)).tensor
    Tensor((3,), [3, 4, 127], 'i8')
    """
    codes = _quantized(values.to_numpy(), *_parameters(output, values.shape), output.dtype)
    return OMQuantizationData.of(wrap(codes, output.dtype), output)


@operator("onert", TYPES)
def dequantize(tensor: OneTensor) -> F32Tensor:
    """`(element - zero_point) * scale`: an exact difference, then float32.

    A difference beyond int64 and a NaN result are `Unsupported`.
    """
    data = tensor_of(tensor)
    return _dequantized(data.codes, *_parameters(type_of(tensor), data.shape))


@operator("onert", TYPES)
def data_at(tensor: OneTensor, indices: Sequence[Index]) -> F32Tensor:
    """The dequantized elements at flat indices. An index out of range is `Unsupported`."""
    places, scales, zero_points = _parameters_at(tensor, indices)
    return _dequantized(tensor_of(tensor).codes.take(places), scales, zero_points)


@operator("onert", TYPES)
def set_data_at(tensor: OneTensor, indices: Sequence[Index], values: F32Tensor) -> Quantized:
    """A copy with quantized values written at flat indices, in order. An index out of range is `Unsupported`."""
    if len(indices) != values.size:
        raise ValueError(f"there are {len(indices)} indices and {values.size} values")
    data = tensor_of(tensor)
    places, scales, zero_points = _parameters_at(tensor, indices)
    codes = data.codes.copy()
    codes.put(places, _quantized(values.to_numpy().ravel(), scales, zero_points, data.dtype))
    return OMQuantizationData.of(wrap(codes, data.dtype), type_of(tensor))


@operator("onert", TYPES)
def quantization_type(tensor: OneTensor) -> Annotated[str, TextKind("QuantizationType", ("CWQ", "LWQ"))]:
    """`CWQ` (channel-wise) if there is more than one scale, else `LWQ` (layer-wise). The label has no effect in ONE."""
    return "CWQ" if _checked(type_of(tensor)).scales.size > 1 else "LWQ"


def _checked(tensor_type: TensorType) -> TensorType:
    if tensor_type.dtype not in TYPES:  # a case's own dtype may not be its tensor's
        raise Unsupported(f"onert has no quantization for {tensor_type.dtype}")
    if not (tensor_type.scales.size and tensor_type.zero_points):
        raise Unsupported("ONE is undefined without a scale and a zero point")
    return tensor_type


def _parameters(tensor_type: TensorType, shape: Shape) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The scales and zero points in use, shaped to broadcast over the tensor."""
    scales = _checked(tensor_type).scales.to_numpy()
    zero_points = np.array(tensor_type.zero_points, np.int64)
    if (axis := tensor_type.channel_axis) is None:
        # However many there are, ONE reads only the first of each.
        return scales[0, ...], zero_points[0, ...]
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"there is no channel axis {axis} in shape {list(shape)}")
    if len(scales) != shape[axis] or len(zero_points) not in (1, shape[axis]):
        raise ValueError(
            f"axis {axis} has {shape[axis]} channels, and there are {len(scales)} scales "
            f"and {len(zero_points)} zero points"
        )
    along_axis = (-1, *[1] * (len(shape) - 1 - axis % len(shape)))
    return scales.reshape(along_axis), zero_points.reshape(along_axis)


def _parameters_at(tensor: Tensor | QuantizedTensor, indices: Sequence[int]) -> tuple[Codes, Codes, Codes]:
    """The checked indices, and the scale and zero point at each."""
    data, places = tensor_of(tensor), np.array(indices, np.int64)
    for index in indices:
        if not 0 <= index < data.size:
            raise Unsupported(f"index {index} is outside the {data.size} elements, which ONE leaves undefined")
    scales, zero_points = (
        np.broadcast_to(x, data.shape).flat[places] for x in _parameters(type_of(tensor), data.shape)
    )
    return places, scales, zero_points


def _blocks(out: NDArray[Any], *operands: NDArray[Any]) -> Iterator[Any]:
    """Matching flat pieces of an output and of operands that broadcast to it."""
    access: Any = [["writeonly"], *[["readonly"]] * len(operands)]
    with np.nditer([out, *operands], ["external_loop", "buffered", "zerosize_ok"], access, buffersize=_BLOCK) as pieces:
        yield from pieces


def _quantized(values: NDArray[np.float32], scales: Codes, zero_points: Codes, f: Format) -> Codes:
    if not scales.all():
        raise Unsupported("a scale is zero, and ONE leaves that division undefined")
    codes = np.empty(values.shape, f.storage)
    low, high = np.float32(f.low), np.float32(f.high)
    with np.errstate(all="ignore"):
        for out, block, scale, zero_point in _blocks(codes, values, scales, zero_points.astype(np.float32)):
            shifted = block / scale
            shifted += zero_point
            shifted.clip(low, high, out=shifted)
            if not (greatest := float(shifted.max())) <= f.high:
                # From 32 bits on, the type's maximum rounds up in float32, so ONE's clamp lets too much through.
                fault = f"a value saturates {f} upward" if greatest > f.high else "a NaN reaches the clamp"
                raise Unsupported(f"{fault}, and ONE's conversion to an integer is then undefined")
            out[...] = quantization.bias_half_away(shifted)
    return codes


def _dequantized(codes: Codes, scales: Codes, zero_points: Codes) -> Tensor:
    values = np.empty(codes.shape, np.float32)
    # Where both operands are exact in float32, its subtraction rounds the exact difference just as ONE's cast does.
    narrow = codes.itemsize <= 2 and np.abs(zero_points.astype(np.float64)).max(initial=0) <= _EXACT_IN_FLOAT32
    offsets = zero_points.astype(np.float32) if narrow else zero_points
    with np.errstate(all="ignore"):
        for out, block, scale, zero_point in _blocks(values, codes, scales, offsets):
            if narrow:
                out[...] = block
                out -= zero_point
            else:
                out[...] = _difference(block, zero_point)
            out *= scale
    if not np.isfinite(scales).all() and np.isnan(values).any():
        raise Unsupported("a scale that is not finite gives a NaN, whose bits depend on the processor")
    return wrap(values.view(F32.storage), F32)


def _difference(codes: Codes, zero_points: Codes) -> Codes:
    difference: Codes = codes - zero_points
    if ((difference < 0) != (codes < zero_points)).any():
        raise Unsupported("an element minus its zero point overflows int64, which ONE leaves undefined")
    return difference
