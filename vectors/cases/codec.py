"""The JSON form of values, by kind. An element is a string, so that no reader rounds it or loses `-0`."""

import re
from typing import Any

import msgspec

from fixedpoint import Format, as_format
from fixedpoint.formats import BOOL, FORMATS, I64, Codes, FixedFormat, Stored
from ops.core.kinds import AnyTensorKind, CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TupleKind
from ops.core.tensor import Tensor, adopt, checked_shape, wrap
from ops.cubit.vecs import VecKind
from ops.limits import check_size
from ops.ml.attributes import Packed
from ops.runtimes.floats import F32
from ops.runtimes.quantization import OneTensorKind, OutputKind, TensorType, tensor_of
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

TENSOR_FIELDS = ("dtype", "shape", "data")
_QUANTIZATION_FIELDS = ("scale_bits", "zero_point", "channel_axis")
"""The fields that ONE's tensors have beside their dtype."""

encode_json = msgspec.json.Encoder().encode
encode_sorted_json = msgspec.json.Encoder(order="sorted").encode

_is_integer = re.compile(r"-?(?:0|[1-9][0-9]{0,77})").fullmatch


def decode_element(value: Any, f: Format) -> int:
    """The code of one element."""
    if f is BOOL:
        if type(value) is not bool:
            raise BadInput(f"expected true or false, got {brief(value)}")
        return value
    if type(value) is not str or not _is_integer(value):
        raise BadInput(f'expected a raw integer in a string, such as "-98304", got {brief(value)}')
    code = int(value)
    if value[0] == "-" and isinstance(f, FixedFormat):
        code -= 1  # A negative number's code is the ones' complement of its magnitude, so that -0 has one of its own.
    if not f.low <= code <= f.high:
        raise BadInput(f"{value} is outside {f}, which holds {f.raw_text(f.low)} to {f.raw_text(f.high)}")
    return code


def decode_elements(values: Any, f: Format, field: str = "data") -> Stored:
    """The codes of a list of elements. An error names the index."""
    if type(values) is not list:
        raise BadInput(f"expected a list, got {brief(values)}", field)
    codes: list[int] = []
    try:
        for value in values:
            codes.append(decode_element(value, f))
    except BadInput as error:
        raise error.within(f"{field}[{len(codes)}]") from None
    return f.pack(codes)


def encode_elements(codes: Codes, f: Format) -> list[Any]:
    flat: list[Any] = codes.ravel().tolist()
    if isinstance(f, FixedFormat):
        return [str(code) if code >= 0 else f"-{~code}" for code in flat]
    return flat if f is BOOL else list(map(str, flat))


def fields(value: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """A JSON object that has just these fields."""
    if type(value) is not dict:
        raise BadInput(f"expected an object with {', '.join(required) or 'no fields'}, got {brief(value)}")
    if tuple(value) != required:
        for name in value:
            if name not in required and name not in optional:
                raise BadInput(f"unknown field{suggestion(name, required + optional)}", name[:60])
        for name in required:
            if name not in value:
                raise BadInput("this field is missing", name)
    return value


def decode_format(name: Any) -> Format:
    if type(name) is not str:
        raise BadInput(f"expected a type's name, got {brief(name)}", "dtype")
    try:
        return FORMATS.get(name) or as_format(name)
    except ValueError as error:
        raise BadInput(str(error), "dtype") from None


def decode_tensor(value: Any, expected: Format | None = None) -> Tensor:
    parts = fields(value, TENSOR_FIELDS)
    f, shape = decode_format(parts["dtype"]), parts["shape"]
    if expected is not None and f is not expected:
        raise BadInput(f"expected {expected}, got {f}", "dtype")
    if type(shape) is not list or any(type(dimension) is not int for dimension in shape):
        raise BadInput(f"expected a list of whole numbers, got {brief(shape)}", "shape")
    try:
        size = check_size(dimensions := checked_shape(shape))
    except ValueError as error:
        raise BadInput(str(error), "shape") from None
    if len(codes := decode_elements(parts["data"], f)) != size:
        raise BadInput(f"shape {shape} needs {size} elements, and there are {len(codes)}", "data")
    return adopt(codes, dimensions, f)


def encode_tensor(tensor: Tensor) -> dict[str, Any]:
    f = tensor.dtype
    return {"dtype": f.name, "shape": list(tensor.shape), "data": encode_elements(tensor.codes, f)}


def decode_field(kind: Kind, value: Any, dtype: Format, field: str) -> Any:
    """`decode`, with the field's name added to any error."""
    try:
        return decode(kind, value, dtype)
    except BadInput as error:
        raise error.within(field) from None
    except (TypeError, ValueError) as error:
        raise BadInput(str(error), field) from None


def decode(kind: Kind, value: Any, dtype: Format) -> Any:
    """The value that some JSON stands for, as `kind` would accept it. For a count or a text the two are the same."""
    match kind:
        case ElementKind():
            f = kind.resolve(dtype)
            return f.element(decode_element(value, f))
        case TensorKind():
            return decode_tensor(value, kind.format or dtype)
        case OptionKind():
            return None if value is None else decode(kind.item, value, dtype)
        case ListKind():
            items = _listed(value, kind.length)
            return [decode_field(kind.item, item, dtype, f"[{index}]") for index, item in enumerate(items)]
        case VecKind():
            return kind.accept(decode(TupleKind(kind.items), value, dtype), dtype)
        case TupleKind():
            items = _listed(value, len(kind.items))
            return tuple(decode_field(kind.items[index], item, dtype, f"[{index}]") for index, item in enumerate(items))
        case AnyTensorKind():
            return decode_tensor(value)
        case OneTensorKind():
            parts = fields(value, TENSOR_FIELDS, _QUANTIZATION_FIELDS)
            return _decode_quantization(parts).label(decode_tensor({name: parts[name] for name in TENSOR_FIELDS}))
        case OutputKind():
            return _decode_quantization(fields(value, ("dtype",), _QUANTIZATION_FIELDS))
    return kind.accept(value, dtype)


def encode(kind: Kind, value: Any, dtype: Format) -> Any:
    """The JSON form of a value. For a count or a text the two are the same."""
    match kind:
        case ElementKind():
            f = kind.resolve(dtype)
            return bool(value) if f is BOOL else f.raw_text(f.code(value))
        case TensorKind() | AnyTensorKind():
            return encode_tensor(value)
        case OptionKind():
            return None if value is None else encode(kind.item, value, dtype)
        case ListKind():
            items = value.unpacked(kind.item, dtype) if type(value) is Packed else value
            return [encode(kind.item, item, dtype) for item in items]
        case TupleKind():
            return [encode(item, part, dtype) for item, part in zip(kind.items, value, strict=True)]
        case OneTensorKind():
            quantization = {} if isinstance(value, Tensor) else _encode_quantization(value.type)
            return encode_tensor(tensor_of(value)) | quantization
        case OutputKind():
            return {"dtype": value.dtype.name} | _encode_quantization(value)
    return value


def _listed(value: Any, length: int | None) -> list[Any]:
    if type(value) is not list or length not in (None, len(value)):
        expected = "a list" if length is None else f"a list of {length}"
        raise BadInput(f"expected {expected}, got {brief(value)}")
    return value


def _decode_quantization(parts: dict[str, Any]) -> TensorType:
    f, axis = decode_format(parts["dtype"]), parts.get("channel_axis")
    if axis is not None:
        axis = decode_field(CountKind(I64), axis, f, "channel_axis")
    scales = decode_elements(parts.get("scale_bits", []), F32, "scale_bits")
    zero_points = decode_elements(parts.get("zero_point", []), I64, "zero_point")
    return TensorType(f, wrap(scales, F32), zero_points.tolist(), axis)


def _encode_quantization(tensor_type: TensorType) -> dict[str, Any]:
    if not tensor_type.is_quantized:
        return {}
    return {
        "scale_bits": encode_elements(tensor_type.scales.codes, F32),
        "zero_point": list(map(str, tensor_type.zero_points)),
        **({} if tensor_type.channel_axis is None else {"channel_axis": tensor_type.channel_axis}),
    }
