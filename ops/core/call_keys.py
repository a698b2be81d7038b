"""Telling one call of an operator from another, quickly enough for calls that take a microsecond or two.

A loop over the parameters would take twice as long as code that names each argument. So that code is written out for
each operator, as `dataclasses` does for its methods. Nothing of a caller's goes into it but a list's length.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from fixedpoint import Fixed
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind
from ops.core.tensor import Tensor

Role: TypeAlias = Literal["operand", "scale", "value"]
"""What a parameter, or each item of a list, is to a prepared call. Its key has an operand's type and shape, a scale's
type, and a value whole."""

_SOURCE = """
def key_of(arguments):
    try:
        {reading}
        return {key}
    except (AttributeError, TypeError, ValueError):
        return None

def replay(arguments):
    try:
        {reading}
        call = calls.get({key})
    except (AttributeError, TypeError, ValueError):
        return None
    return None if call is None or call is False else call{scales}({operands})
"""


class Reader(NamedTuple):
    """Arguments that the operator would refuse give `None` here, or a key of their own. So do per-axis scales."""

    key_of: Callable[[Sequence[Any]], tuple[Any, ...] | None]
    replay: Callable[[Sequence[Any]], Tensor | None]
    """Serve unchecked arguments by the prepared call that has their key, if there is one."""


def role_of(kind: Kind) -> Role | None:
    """`None` for a parameter that a prepared call cannot have."""
    if isinstance(item := kind.item if isinstance(kind, ListKind) else kind, TensorKind):
        return "scale" if item.or_number else "operand"
    return "value" if isinstance(kind.item if isinstance(kind, OptionKind) else kind, ElementKind | CountKind) else None


def reader(
    roles: Sequence[Role | None],
    listed: Sequence[int],
    length: int,
    calls: Mapping[Any, Any],
) -> Reader:
    """For calls in which the parameters at the `listed` places are all lists of this length.

    `calls[key]` is the prepared call or, where there are scales, `calls[key][their stored items]` is.
    """
    lines = [f"{_tuple([f'x{place}' for place in range(len(roles))])} = arguments"]
    names: dict[Role | None, list[str]] = {"operand": [], "scale": [], "value": []}
    for place, role in enumerate(roles):
        items = [f"x{place}_{index}" for index in range(length)] if place in listed else [f"x{place}"]
        if place in listed:
            lines.append(f"if type(x{place}) is not list and type(x{place}) is not tuple: raise TypeError")
            lines.append(f"{_tuple(items)} = x{place}")
        names[role] += items
    key = [f"{x}.dtype.token, {x}.shape" for x in names["operand"]]
    key += [f"type({x}), {x}" for x in names["value"]]  # Without the type, 1.0 and True would pass for 1.
    for x in (scales := names["scale"]):
        lines.append(f"if type({x}) is Tensor: {x}_type, {x} = {x}.dtype, {x}.stored.item()")
        if x != scales[0]:  # the first shows the type, so a later one may be an int
            shown = f"{scales[0]}_type"
            lines.append(f"elif type({x}) is int: {x}_type, {x} = {shown}, whole_code({shown}.number, {x})")
        lines.append(f"else: {x}_type, {x} = {x}.format, {x}._code")
    if scales:
        lines.append(f"if not {' is '.join(f'{x}_type' for x in scales)}: raise TypeError")
        key.append(f"{scales[0]}_type.token")
    source = _SOURCE.format(
        reading="\n        ".join(lines),
        key=_tuple(key),
        operands=_tuple([f"{x}.stored" for x in names["operand"]]),
        scales=f"[{_tuple(scales)}]" if scales else "",
    )
    scope: dict[str, Any] = {"Tensor": Tensor, "whole_code": _whole_code, "calls": calls}
    exec(source, scope)
    return Reader(scope["key_of"], scope["replay"])


@lru_cache(maxsize=1024)
def _whole_code(number: type[Fixed], whole: int) -> int:
    return number.exactly(whole)._code


def _tuple(items: Sequence[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
