"""A copy of a format with some of its methods or fields replaced. Operators compute with it as with the real one."""

from collections.abc import Callable
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeAlias

from fixedpoint import Fixed
from fixedpoint.formats import AnyFormat, FixedFormat

Changes: TypeAlias = dict[str, Any]
"""By name: a field's new value, or a function of codes that replaces a method."""

MOST_STEPS = 1_000_000
_COUNTED = ("add", "mul", "div")
_SYMBOLS = {
    "__add__": "add",
    "__sub__": "sub",
    "__mul__": "mul",
    "__truediv__": "div",
    "__mod__": "rem",
    "__neg__": "neg",
}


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
    """The copy is not registered, and never compiles. The wide format behind it is altered in the same way."""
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
    copy: AnyFormat = type("Altered", (type(real),), members)(**given)
    vars(copy).update({name: value for name, value in changes.items() if name not in replaced})
    if isinstance(real, FixedFormat):  # Defining a number class makes it the `number` of its format.
        symbols = {symbol: _number_method(name) for symbol, name in _SYMBOLS.items()}
        type(real.number.__name__, (real.number,), {"__slots__": (), "format": copy, **symbols})
    return copy


def _number_method(name: str) -> Callable[..., Fixed]:
    def method(a: Fixed, *others: Any) -> Any:
        if not all(isinstance(other, Fixed | int) for other in others):
            return NotImplemented  # It may be a vector of cubit's, which has the reflected method.
        codes = (a.format.code(a.exactly(x) if isinstance(x, int) else x) for x in (a, *others))
        return a.format.element(getattr(a.format, name)(*codes))

    return method
