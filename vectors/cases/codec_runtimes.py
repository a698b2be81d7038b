"""The JSON form of ONE's quantization: `scale_bits`, `zero_point` and `channel_axis` beside a dtype."""

from typing import Any

from fixedpoint import Format
from fixedpoint.formats import I64
from ops.core.kinds import CountKind
from ops.core.tensor import Tensor, wrap
from ops.runtimes.floats import F32
from ops.runtimes.quantization import OneTensorKind, OutputKind, TensorType, tensor_of
from vectors.cases import codec, elements

_QUANTIZATION_FIELDS = ("scale_bits", "zero_point", "channel_axis")


def _decode_type(parts: dict[str, Any]) -> TensorType:
    f, axis = elements.decode_format(parts["dtype"]), parts.get("channel_axis")
    if axis is not None:
        axis = codec.decode_field(CountKind(I64), axis, f, "channel_axis")
    scales = elements.decode_elements(parts.get("scale_bits", []), F32, "scale_bits")
    zero_points = elements.decode_elements(parts.get("zero_point", []), I64, "zero_point")
    return TensorType(f, wrap(scales, F32), zero_points.tolist(), axis)


def _encode_quantization(tensor_type: TensorType) -> dict[str, Any]:
    if not tensor_type.is_quantized:
        return {}
    return {
        "scale_bits": elements.encode_elements(tensor_type.scales.codes, F32),
        "zero_point": list(map(str, tensor_type.zero_points)),
        **({} if tensor_type.channel_axis is None else {"channel_axis": tensor_type.channel_axis}),
    }


@codec.decode.register
def _(kind: OneTensorKind, value: Any, dtype: Format) -> Any:
    parts = elements.fields(value, elements.TENSOR_FIELDS, _QUANTIZATION_FIELDS)
    return _decode_type(parts).label(elements.decode_tensor({name: parts[name] for name in elements.TENSOR_FIELDS}))


@codec.encode.register
def _(kind: OneTensorKind, value: Any, dtype: Format) -> Any:
    quantization = {} if isinstance(value, Tensor) else _encode_quantization(value.type)
    return elements.encode_tensor(tensor_of(value)) | quantization


@codec.decode.register
def _(kind: OutputKind, value: Any, dtype: Format) -> Any:
    return _decode_type(elements.fields(value, ("dtype",), _QUANTIZATION_FIELDS))


@codec.encode.register
def _(kind: OutputKind, value: Any, dtype: Format) -> Any:
    return {"dtype": value.dtype.name} | _encode_quantization(value)
