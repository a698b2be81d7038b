"""The registry of recipes and of their flags.

A recipe makes an operator's arguments, as Python values in Orion's order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TextKind
from ops.core.tensor import Shape
from ops.registry import OPERATORS, Operator
from vectors.generating.draw import Draw

Arguments: TypeAlias = Sequence[Any]
Edge: TypeAlias = tuple[str, Arguments]
"""A flag, and the arguments that earn it."""
RandomRecipe = TypeVar("RandomRecipe", bound=Callable[[Draw], Arguments])
EdgeRecipe = TypeVar("EdgeRecipe", bound=Callable[[Draw], Iterable[Edge]])

RANDOM: dict[str, Callable[[Draw], Arguments]] = {}
EDGES: dict[str, list[Callable[[Draw], Iterable[Edge]]]] = {}
NOTES: dict[str, str] = {}

SHAPE_ERRORS = (ValueError, IndexError, ZeroDivisionError)
"""How a recipe fails on a shape that it cannot take."""


def flag(name: str, note: str) -> str:
    """Declare a reason why a case exists. Each file's header explains the flags that it uses."""
    if NOTES.setdefault(name, note) != note:
        raise ValueError(f"the flag {name} already has another note")
    return name


def random_inputs(*ops: str) -> Callable[[RandomRecipe], RandomRecipe]:
    """Declare how these operators' random cases are drawn. Most should succeed, and follow `draw.shape()`."""

    def declare(recipe: RandomRecipe) -> RandomRecipe:
        RANDOM.update(dict.fromkeys(ops, recipe))
        return recipe

    return declare


def edges(*ops: str) -> Callable[[EdgeRecipe], EdgeRecipe]:
    """Declare hard cases for these operators. An operator may have several such recipes."""

    def declare(recipe: EdgeRecipe) -> EdgeRecipe:
        for op in ops:
            EDGES.setdefault(op, []).append(recipe)
        return recipe

    return declare


def any_value(kind: Kind, draw: Draw, shape: Shape) -> Any:
    """A well-typed value, from its kind alone. A tensor has this shape, and a count is one of its axes."""
    match kind:
        case TensorKind():
            return draw.tensor(shape, dtype=kind.format)
        case ElementKind():
            return draw.element(dtype=kind.resolve(draw.dtype))
        case CountKind():
            return draw.below(len(shape) or 1)
        case TextKind():
            return draw.choice(kind.variants or ("",))
        case OptionKind():
            return draw.optional(any_value(kind.item, draw, shape))
        case ListKind():
            return [any_value(kind.item, draw, shape) for _ in range(2)]
    raise TypeError(f"an operator that takes a {kind} needs a recipe")


def any_arguments(operator: Operator, draw: Draw) -> Arguments:
    """Well-typed arguments, from the signature alone. All tensors have one shape."""
    shape = draw.shape()
    return [any_value(parameter.kind, draw, shape) for parameter in operator.signature.parameters]


def by_name(draw: Draw, *leading: Any, **named: Any) -> Arguments:
    """All of the operator's arguments in order, with `None` for each that is not given."""
    rest = OPERATORS[draw.op].signature.parameters[len(leading) :]
    arguments = [*leading, *(named.pop(parameter.name, None) for parameter in rest)]
    if named:
        raise TypeError(f"{draw.op} has no parameter {', '.join(named)}")
    return arguments
