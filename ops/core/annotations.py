"""The layout that a user's annotation names: a format, or a tuple of layouts. Its leaves are the numbers in it."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from fixedpoint import Fixed, Format, Integer, as_format
from fixedpoint.execution.user_functions import leaves
from fixedpoint.formats import BOOL, IntegerFormat
from fixedpoint.scalar import Scalar
from ops.core.kinds import CountKind

MAX_DEPTH = 8
MAX_NUMBERS = 1024
"""An array, or any other parameter or result, holds at most this many."""


class OptionLayout(NamedTuple):
    """`X | None`. The numbers of `None` are all zero."""

    is_some: Format
    value: Any


class ArrayLayout(tuple[Any, ...]):
    """A list."""


class SpanLayout(tuple[Any, ...]):
    """A sequence that is only read, which arrives as a tuple."""


class StructLayout(tuple[Any, ...]):
    """A frozen dataclass."""

    cls: type
    _fields: Sequence[str]


def annotated_layout(hint: Any, given: Mapping[Any, Any], owner: type | None = None, depth: int = 0) -> Any:
    """Raises `ValueError`. `owner` is `Self`, and `given` has the layout of `int`, of `Any` and of type variables."""
    if depth > MAX_DEPTH:
        raise ValueError(f"types are nested more than {MAX_DEPTH} deep, or one holds itself")

    def inner(part: Any, given: Mapping[Any, Any] = given) -> Any:
        return _within_limit(annotated_layout(part, given, owner, depth + 1), 1)

    hint = owner if hint is Self else getattr(hint, "__supertype__", getattr(hint, "__value__", hint))
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        container, length = get_origin(arguments[0]), arguments[-1]
        if type(length) is int and (container in (list, Sequence) or ... in get_args(arguments[0])):
            item = _within_limit(inner(get_args(arguments[0])[0]), length)
            return (ArrayLayout if container is list else SpanLayout)([item] * length)
        return _named_integer(hint) or annotated_layout(arguments[0], given, owner, depth)
    if hint is bool:
        return BOOL
    if hint in (inspect.Parameter.empty, Any, Fixed, Integer, int) or isinstance(hint, TypeVar):
        if (layout := given.get(hint, given.get(Any))) is None:
            raise ValueError("its type is not known; annotate it with a class such as CubitF64, or give --dtype")
        return layout
    if isinstance(hint, type) and issubclass(hint, Scalar) and hasattr(hint, "format"):
        return hint.format
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return OptionLayout(BOOL, inner(arguments[1] if arguments[0] is NoneType else arguments[0]))
    if names := _field_names(origin):
        hints = get_type_hints(origin, include_extras=True)
        variables = dict(zip(getattr(origin, "__parameters__", ()), map(inner, arguments), strict=False))
        parts = [inner(hints.get(name, Any), {**given, **variables}) for name in names]
        if issubclass(origin, tuple):
            return tuple.__new__(origin, parts)
        struct = StructLayout(parts)
        struct.cls, struct._fields = origin, names
        return struct
    if origin in (list, Sequence) or ... in arguments:
        raise ValueError("an array needs its length, as in Annotated[list[U64], 3]")
    if origin is tuple and arguments:
        return tuple(map(inner, arguments))
    wanted = "a class such as CubitF64 or U64, a bool, or a tuple, Option, array or frozen dataclass of those"
    raise ValueError(f"expected {wanted}, got {hint.__name__ if type(hint) is type else hint}")


def _within_limit(layout: Any, copies: int) -> Any:
    if not 0 < (count := len(leaves(layout)) * copies) <= MAX_NUMBERS:
        raise ValueError(f"a value holds 1 to {MAX_NUMBERS:,} numbers, not {count:,}")
    return layout


def _field_names(cls: Any) -> Sequence[str]:
    if not dataclasses.is_dataclass(cls):
        return getattr(cls, "_fields", ())
    if not cls.__dataclass_params__.frozen:  # type: ignore[union-attr]
        raise ValueError("a case could not show a change to a dataclass; write @dataclass(frozen=True)")
    return [field.name for field in dataclasses.fields(cls)]


def _named_integer(hint: Any) -> IntegerFormat | None:
    """The type that a hint such as `Annotated[int, "u64"]` names. Raises `ValueError` if that is no integer."""
    base, *_, note = get_args(hint)
    named = note.format if isinstance(note, CountKind) else note
    if base is not int or not isinstance(named, str | Format):
        return None
    if not isinstance(f := as_format(named), IntegerFormat):
        raise ValueError(f"an int cannot be {f}")
    return f


def containers(layout: Any) -> list[Any]:
    """The Options, arrays and dataclasses within a layout: all that is more than a tuple."""
    if not isinstance(layout, tuple):
        return []
    inner = [found for part in layout for found in containers(part)]
    return [layout, *inner] if isinstance(layout, OptionLayout | ArrayLayout | SpanLayout | StructLayout) else inner
