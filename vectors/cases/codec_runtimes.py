"""The JSON form of ONE's quantization: `scale_bits`, `zero_point` and `channel_axis` beside a dtype."""

from typing import Any

from fixedpoint import Format
from fixedpoint.formats import I64, Codes
from ops.core.kinds import CountKind
from ops.core.tensor import Tensor, wrap
from ops.runtimes.floats import F32
from ops.runtimes.quantization import OneTensorKind, OutputKind, TensorType, tensor_of
from vectors.cases import codec, elements
from vectors.errors import BadInput

_TENSOR_FIELDS = ("dtype", "shape", "data")
_QUANTIZATION_FIELDS = ("scale_bits", "zero_point", "channel_axis")


def _decode_list(parts: dict[str, Any], name: str, f: Format) -> Codes:
    try:
        return elements.decode_elements(parts.get(name, []), f)
    except BadInput as error:
        raise error.within(name) from None


def _decode_type(parts: dict[str, Any]) -> TensorType:
    f, axis = elements.decode_format(parts["dtype"]), parts.get("channel_axis")
    if axis is not None:
        axis = codec.decode_field(CountKind(I64), axis, f, "channel_axis")
    scales = wrap(_decode_list(parts, "scale_bits", F32), F32)
    return TensorType(f, scales, _decode_list(parts, "zero_point", I64).tolist(), axis)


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
    parts = elements.fields(value, _TENSOR_FIELDS, _QUANTIZATION_FIELDS)
    return _decode_type(parts).label(elements.decode_tensor({name: parts[name] for name in _TENSOR_FIELDS}))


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
