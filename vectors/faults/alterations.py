"""Alterations of a format's methods and fields, and of the Python values that an operator takes and gives."""

from collections.abc import Callable
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Fixed, Format
from fixedpoint.formats import NEGATIVE_ZERO, AnyFormat, FixedFormat, Stored
from fixedpoint.formats.comparisons import choose, compare
from fixedpoint.scalar import binary, unary
from ops.core.tensor import Tensor, wrap
from vectors.cases.case import Case

Arguments: TypeAlias = dict[str, Any]
"""An operator's arguments by Orion's names, in Orion's order."""
Changes: TypeAlias = dict[str, Any]
"""By name: a field's new value, or a function of codes that replaces a method."""

MOST_STEPS = 1_000_000
_COUNTED = ("add", "mul", "div")
_SYMBOLS = {"__add__": "add", "__sub__": "sub", "__mul__": "mul", "__truediv__": "div", "__mod__": "rem"}


class OverBudget(Exception):
    """The allowed steps are spent."""


class Budget:
    """An altered format runs as plain Python, and a fault can prolong a loop, so its arithmetic steps are counted."""

    def __init__(self) -> None:
        self.steps = MOST_STEPS

    def spend(self, steps: int = 1) -> None:
        if steps > self.steps:
            raise OverBudget
        self.steps -= steps


def altered(real: AnyFormat, changes_to: Callable[[AnyFormat], Changes], budget: Budget) -> AnyFormat:
    """A copy of a format with some changes, which its wide format shares. It is not registered, and never compiles."""
    changes = changes_to(real)
    replaced = {name: function for name, function in changes.items() if callable(function)}

    def method(name: str) -> Callable[..., Any]:
        replacement, original = replaced.get(name), getattr(type(real), name)
        cost = 1 if name in _COUNTED else 0

        def step(f: AnyFormat, *codes: int) -> Any:
            budget.spend(cost)
            return replacement(*codes) if replacement else original(f, *codes)

        return step

    members: Changes = {"plain_only": True} | {name: method(name) for name in (*_COUNTED, *replaced)}
    if wide := getattr(real, "widens_to", None):
        members["wide"] = cached_property(lambda _: altered(wide, changes_to, budget))
    given = {field.name: getattr(real, field.name) for field in fields(real) if field.init}
    kind: Any = type("Altered", (type(real),), members)
    copy: AnyFormat = kind(**given)
    vars(copy).update({name: value for name, value in changes.items() if name not in replaced})
    if isinstance(real, FixedFormat):  # Defining a number class makes it the `number` of its format.
        symbols = {symbol: binary(getattr(kind, name)) for symbol, name in _SYMBOLS.items()}
        negation = unary(kind.neg, "")
        type(real.number.__name__, (real.number,), {"__slots__": (), "format": copy, "__neg__": negation, **symbols})
    return copy


def named_arguments(case: Case) -> Arguments:
    return {p.name: value for p, value in zip(case.operator.signature.parameters, case.arguments(), strict=False)}


def map_values(value: Any, change: Callable[[Any], Any]) -> Any:
    """Arguments or a result, with each tensor, number or other leaf changed."""
    if isinstance(value, dict):
        return {name: map_values(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map_values(item, change) for item in value)
    return change(value)


def map_codes(value: Any, f: Format, change: Callable[[Stored], Any] = np.asarray, into: Format | None = None) -> Any:
    """Arguments or a result, with the codes of each tensor and number of type `f` changed or given another type."""

    def leaf(item: Any) -> Any:
        if isinstance(item, Tensor) and item.dtype is f:
            return wrap(change(item.stored), into or f)
        if isinstance(item, Fixed) and item.format is f:
            return (into or f).element(int(change(np.array([f.code(item)], object))[0]))
        return item

    return map_values(value, leaf)


def without_negative_zero(value: Any, f: Format) -> Any:
    def positive(codes: Stored) -> Stored:
        return choose(compare(np.equal, codes, np.array(NEGATIVE_ZERO)), np.array(0), codes)

    return map_codes(value, f, positive) if isinstance(f, FixedFormat) else value
