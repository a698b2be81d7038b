"""The registry of recipes, and of the flags that they give cases.

A recipe makes an operator's arguments, as Python values in Orion's order.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from fixedpoint import Format
from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat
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


NEGATIVE_ZERO_FLAG = flag("NegativeZero", "A magnitude of 0 with the sign set: less than zero, and also Orion's NaN.")
BOUNDARY = flag("Boundary", "A value at or next to a limit of its type, or a point where the algorithm changes course.")
OVERFLOW = flag("Overflow", "A result, or a step on the way to it, is at or past the limit of its type.")
ZERO_DIVISOR = flag("ZeroDivisor", "Something is divided by zero.")
TRUNCATION = flag("Truncation", "The exact result lies between two values, so the direction of rounding shows.")
BAD_SHAPE = flag("BadShape", "The shapes or counts do not fit together.")
BAD_AXIS = flag("BadAxis", "An axis or index is out of range.")
EMPTY = flag("Empty", "A tensor or list has no elements, or a tensor has rank 0.")
BROADCAST = flag("Broadcast", "The shapes differ. Orion does not stretch an operand of lower rank as NumPy does.")
CHECK_ORDER = flag("CheckOrder", "There are two faults, so the panic shows which check comes first.")
REFUSED = flag("Refused", "Orion's implementation for this type only panics.")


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


def boundary_codes(f: Format) -> list[int]:
    """Both zeros, the least steps, one, and the extremes, as far as the type has them."""
    one = getattr(f, "one", 1)
    negative = [NEGATIVE_ZERO, ~1, ~one] if isinstance(f, FixedFormat) else [-1, f.low + 1]
    return list(dict.fromkeys(code for code in (0, 1, one, *negative, f.high, f.low) if f.low <= code <= f.high))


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


def by_name(op: str, *leading: Any, **named: Any) -> Arguments:
    """All of an operator's arguments in order, with `None` for each that is not given."""
    rest = OPERATORS[op].signature.parameters[len(leading) :]
    arguments = [*leading, *(named.pop(parameter.name, None) for parameter in rest)]
    if named:
        raise TypeError(f"{op} has no parameter {', '.join(named)}")
    return arguments
