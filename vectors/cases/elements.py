"""The JSON form of elements and tensors. An element is a string, so that no reader rounds it or loses `-0`."""

import re
from functools import lru_cache
from typing import Any

from fixedpoint import Format, as_format
from fixedpoint.formats import BOOL, FORMATS, Codes, FixedFormat, Stored
from ops.core.tensor import Tensor, adopt, checked_shape
from ops.limits import check_size
from vectors.errors import BadInput, brief, suggestion

TENSOR_FIELDS = ("dtype", "shape", "data")

_INTEGER = r"-?(?:0|[1-9][0-9]{0,77})"
_ONLY_INT = frozenset([int])
_checked_shape = lru_cache(maxsize=256)(checked_shape)
_is_integer = re.compile(_INTEGER).fullmatch
_are_integers = re.compile(rf"{_INTEGER}(?:,{_INTEGER})*+").fullmatch


def decode_element(value: Any, f: Format) -> int:
    """The code of one element."""
    if f is BOOL:
        if type(value) is not bool:
            raise BadInput(f"expected true or false, got {brief(value)}")
        return value
    if type(value) is not str or not _is_integer(value):
        raise BadInput(f'expected a raw integer in a string, such as "-98304", got {brief(value)}')
    code = int(value) - (value[0] == "-" and isinstance(f, FixedFormat))
    if not f.low <= code <= f.high:
        raise BadInput(f"{value} is outside {f}, which holds {f.raw_text(f.low)} to {f.raw_text(f.high)}")
    return code


def decode_elements(values: Any, f: Format, field: str = "data") -> Stored:
    """`decode_element` for a whole list, which is checked in one pass. A bad list is then read one by one."""
    if type(values) is not list:
        raise BadInput(f"expected a list, got {brief(values)}", field)
    try:
        if len(values) > 1 and f is not BOOL and _are_integers(",".join(values)):
            fixed = isinstance(f, FixedFormat)
            codes = [int(text) - (text[0] == "-") for text in values] if fixed else list(map(int, values))
            if f.low <= min(codes) and max(codes) <= f.high:
                return f.pack(codes)
    except (TypeError, ValueError):
        pass
    codes = []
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
    if type(shape) is not list or not _ONLY_INT.issuperset(map(type, shape)):
        raise BadInput(f"expected a list of whole numbers, got {brief(shape)}", "shape")
    try:
        size = check_size(dimensions := _checked_shape(tuple(shape)))
    except ValueError as error:
        raise BadInput(str(error), "shape") from None
    if len(codes := decode_elements(parts["data"], f)) != size:
        raise BadInput(f"shape {shape} needs {size} elements, and there are {len(codes)}", "data")
    return adopt(codes, dimensions, f)


def encode_tensor(tensor: Tensor) -> dict[str, Any]:
    f = tensor.dtype
    return {"dtype": f.name, "shape": list(tensor.shape), "data": encode_elements(tensor.codes, f)}
