"""The layout of a function's parameter or result: a format, or a tuple of layouts. Its leaves are the numbers in it."""

import dataclasses
import inspect
from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from fixedpoint import Fixed, Format, Integer
from fixedpoint.execution.user_functions import leaves
from fixedpoint.formats import BOOL, U32
from fixedpoint.scalar import Scalar
from ops.core.kinds import ElementKind, Kind, ListKind, OptionKind, TupleKind
from ops.core.vectorized import named_integer
from vectors.cases.own import MAX_DEPTH, MAX_NUMBERS
from vectors.support.ranges import IS_SOME
from vectors.support.text import plural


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


def annotated_layout(hint: Any, generic: Format | None, owner: type | None = None, depth: int = 0) -> Any:
    """`generic` is the type of what is not annotated or is just `Fixed`, and `owner` is `Self`. Raises `ValueError`."""
    if depth > MAX_DEPTH:
        raise ValueError(f"types are nested more than {MAX_DEPTH} deep, or one holds itself")

    def inner(part: Any, generic: Format | None = generic) -> Any:
        layout = annotated_layout(part, generic, owner, depth + 1)
        return _within_limit(layout, 1)

    hint = owner if hint is Self else getattr(hint, "__supertype__", getattr(hint, "__value__", hint))
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        container, length = get_origin(arguments[0]), arguments[-1]
        if type(length) is int and (container in (list, Sequence) or ... in get_args(arguments[0])):
            item = _within_limit(inner(get_args(arguments[0])[0]), length)
            return (ArrayLayout if container is list else SpanLayout)([item] * length)
        return named_integer(hint) or annotated_layout(arguments[0], generic, owner, depth)
    if hint is bool or hint is int:
        return BOOL if hint is bool else U32
    if hint in (inspect.Parameter.empty, Any, Fixed, Integer) or isinstance(hint, TypeVar):
        if generic is None:
            raise ValueError("its type is not known; annotate it with a class such as CubitF64, or give --dtype")
        return generic
    if isinstance(hint, type) and issubclass(hint, Scalar):
        return hint.format
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return OptionLayout(BOOL, inner(arguments[1] if arguments[0] is NoneType else arguments[0]))
    if names := _field_names(origin):
        hints = get_type_hints(origin, include_extras=True)
        parts = [inner(hints.get(name, Any), inner(arguments[0]) if arguments else generic) for name in names]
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


def kind_of_layout(layout: Any) -> Kind:
    if isinstance(layout, OptionLayout):
        return OptionKind(kind_of_layout(layout.value))
    if isinstance(layout, ArrayLayout | SpanLayout):
        return ListKind(kind_of_layout(layout[0]), "Array" if isinstance(layout, ArrayLayout) else "Span", len(layout))
    return TupleKind(tuple(map(kind_of_layout, layout))) if isinstance(layout, tuple) else ElementKind(layout)


def named_leaves(name: str, layout: Any) -> Iterator[tuple[str, Format]]:
    """Each number within a value, under a name such as `position.x`, `pair.0` or `limit.is_some`."""
    if isinstance(layout, OptionLayout):
        yield name + IS_SOME, BOOL
        yield from named_leaves(name, layout.value)
    elif isinstance(layout, tuple):
        for field, part in zip(getattr(layout, "_fields", range(len(layout))), layout, strict=True):
            yield from named_leaves(f"{name}.{field}", part)
    else:
        yield name, layout


def containers(layout: Any) -> list[Any]:
    """The Options, arrays and dataclasses within a layout: all that is more than a tuple."""
    if not isinstance(layout, tuple):
        return []
    inner = [found for part in layout for found in containers(part)]
    return [layout, *inner] if isinstance(layout, OptionLayout | ArrayLayout | SpanLayout | StructLayout) else inner


def assembled(layout: Any, numbers: Iterator[Any], *, for_case: bool = False) -> Any:
    """The value that has these numbers. In a case, a dataclass is a tuple.

    No constructor runs, since Cairo too takes a struct as it is given.
    """
    if not isinstance(layout, tuple):
        return next(numbers)
    parts = [assembled(part, numbers, for_case=for_case) for part in layout]
    if isinstance(layout, OptionLayout):
        return parts[1] if parts[0] else None
    if isinstance(layout, ArrayLayout):
        return parts
    if not isinstance(layout, StructLayout):
        return tuple.__new__(type(layout) if hasattr(layout, "_fields") else tuple, parts)
    if for_case:
        return tuple(parts)
    struct: Any = object.__new__(layout.cls)
    for name, part in zip(layout._fields, parts, strict=True):
        object.__setattr__(struct, name, part)
    return struct


def flattened(layout: Any, value: Any) -> list[Any]:
    """The reverse of `assembled`. Raises `TypeError` if the value has another shape."""
    if not isinstance(layout, tuple):
        return [value]
    if isinstance(layout, OptionLayout):
        return [f.element(0) for f in leaves(layout)] if value is None else [True, *flattened(layout.value, value)]
    if isinstance(layout, StructLayout) and isinstance(value, layout.cls):
        value = [getattr(value, name) for name in layout._fields]
    if not isinstance(value, tuple | list) or len(value) != len(layout):
        given = plural(len(value), "value") if isinstance(value, tuple | list) else type(value).__name__
        raise TypeError(f"expected {plural(len(layout), 'value')}, got {given}")
    return [number for part, item in zip(layout, value, strict=True) for number in flattened(part, item)]
