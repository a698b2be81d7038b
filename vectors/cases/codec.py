"""Between values and their JSON form, by kind."""

from functools import singledispatch
from typing import Any

import msgspec

from fixedpoint import Format
from fixedpoint.formats import BOOL
from ops.core.kinds import AnyTensorKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TupleKind
from ops.cubit.kinds import VecKind
from ops.ml.attributes import Packed
from vectors.cases.elements import decode_element, decode_tensor, encode_tensor
from vectors.errors import BadInput, brief

encode_json = msgspec.json.Encoder().encode
encode_sorted_json = msgspec.json.Encoder(order="sorted").encode


def decode_field(kind: Kind, value: Any, dtype: Format, field: str) -> Any:
    """`decode`, with the field's name added to any error."""
    try:
        return decode(kind, value, dtype)
    except BadInput as error:
        raise error.within(field) from None
    except (TypeError, ValueError) as error:
        raise BadInput(str(error), field) from None


@singledispatch
def decode(kind: Kind, value: Any, dtype: Format) -> Any:
    """The value that some JSON stands for, as `kind` would accept it. By default the two are the same."""
    return kind.accept(value, dtype)


@singledispatch
def encode(kind: Kind, value: Any, dtype: Format) -> Any:
    """The JSON form of a value. By default the two are the same."""
    return value


@decode.register
def _(kind: ElementKind, value: Any, dtype: Format) -> Any:
    f = kind.resolve(dtype)
    return f.element(decode_element(value, f))


@encode.register
def _(kind: ElementKind, value: Any, dtype: Format) -> Any:
    f = kind.resolve(dtype)
    return bool(value) if f is BOOL else f.raw_text(f.code(value))


@decode.register
def _(kind: TensorKind, value: Any, dtype: Format) -> Any:
    return decode_tensor(value, kind.format or dtype)


@decode.register
def _(kind: AnyTensorKind, value: Any, dtype: Format) -> Any:
    return decode_tensor(value)


@encode.register
def _(kind: TensorKind | AnyTensorKind, value: Any, dtype: Format) -> Any:
    return encode_tensor(value)


@decode.register
def _(kind: OptionKind, value: Any, dtype: Format) -> Any:
    return None if value is None else decode(kind.item, value, dtype)


@encode.register
def _(kind: OptionKind, value: Any, dtype: Format) -> Any:
    return None if value is None else encode(kind.item, value, dtype)


@decode.register
def _(kind: ListKind, value: Any, dtype: Format) -> Any:
    if type(value) is not list:
        raise BadInput(f"expected a list, got {brief(value)}")
    return [decode_field(kind.item, item, dtype, f"[{index}]") for index, item in enumerate(value)]


@encode.register
def _(kind: ListKind, value: Any, dtype: Format) -> Any:
    encode_item = encode.dispatch(type(kind.item))
    items = value.unpacked(kind.item, dtype) if type(value) is Packed else value
    return [encode_item(kind.item, item, dtype) for item in items]


@decode.register
def _(kind: TupleKind, value: Any, dtype: Format) -> Any:
    if type(value) is not list or len(value) != len(kind.items):
        raise BadInput(f"expected a list of {len(kind.items)}, got {brief(value)}")
    return tuple(decode_field(item, value[index], dtype, f"[{index}]") for index, item in enumerate(kind.items))


@decode.register
def _(kind: VecKind, value: Any, dtype: Format) -> Any:
    return kind.accept(decode(TupleKind(kind.items), value, dtype), dtype)


@encode.register
def _(kind: TupleKind, value: Any, dtype: Format) -> Any:
    return [encode(item, part, dtype) for item, part in zip(kind.items, value, strict=True)]
