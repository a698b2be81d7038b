"""The types that a function's annotations give. A layout is a format, or a tuple of layouts."""

from collections.abc import Iterator
from inspect import Parameter
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from fixedpoint import Fixed, Format, as_format
from fixedpoint.formats import BOOL, U32, IntegerFormat
from ops.core.kinds import CountKind, ElementKind, Kind, TupleKind


def annotated_layout(hint: Any, generic: Format | None) -> Any:
    """`generic` is the type of what is not annotated, or only as some `Fixed`. Raises `ValueError`."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        named = arguments[-1].format if isinstance(arguments[-1], CountKind) else arguments[-1]
        if arguments[0] is not int or not isinstance(named, str | Format):
            return annotated_layout(arguments[0], generic)
        if not isinstance(f := as_format(named), IntegerFormat):
            raise ValueError(f"an int cannot be {f}")
        return f
    if hint is bool or hint is int:
        return BOOL if hint is bool else U32
    if hint in (Parameter.empty, Any, Fixed) or isinstance(hint, TypeVar):
        if generic is None:
            raise ValueError("its type is not known; annotate it with a class such as CubitF64, or give --dtype")
        return generic
    if isinstance(hint, type) and issubclass(hint, Fixed):
        return hint.format
    if hasattr(origin, "_fields"):
        hints = get_type_hints(origin, include_extras=True)
        inner = annotated_layout(arguments[0], generic) if arguments else generic
        return tuple.__new__(origin, [annotated_layout(hints.get(field, Any), inner) for field in origin._fields])
    if origin is tuple and arguments and ... not in arguments:
        return tuple(annotated_layout(argument, generic) for argument in arguments)
    name = hint.__name__ if type(hint) is type else hint
    raise ValueError(f"expected a class such as CubitF64, a bool, an int or a tuple of those, got {name}")


def kind_of_layout(layout: Any) -> Kind:
    return TupleKind(tuple(map(kind_of_layout, layout))) if isinstance(layout, tuple) else ElementKind(layout)


def named_leaves(name: str, layout: Any) -> Iterator[tuple[str, Format]]:
    """Each number within a value, under a name such as `position.x` or `pair.0`."""
    if not isinstance(layout, tuple):
        yield name, layout
        return
    for field, part in zip(getattr(layout, "_fields", range(len(layout))), layout, strict=True):
        yield from named_leaves(f"{name}.{field}", part)
