"""Values by their layouts: the kind of each in a case, and the numbers that it is made of."""

from collections.abc import Iterator
from typing import Any

from fixedpoint import Format
from fixedpoint.execution.user_functions import leaves
from fixedpoint.formats import BOOL
from ops.core.annotations import ArrayLayout, OptionLayout, SpanLayout, StructLayout
from ops.core.kinds import ElementKind, Kind, ListKind, OptionKind, TupleKind
from vectors.support.ranges import IS_SOME
from vectors.support.text import plural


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
