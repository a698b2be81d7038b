"""What a model's `main` takes and returns."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from fixedpoint import Format
from ops.core.kinds import Kind, ListKind, TensorKind, TupleKind
from ops.core.signatures import Parameter
from vectors.cairo.spelling import Names
from vectors.models.plan import Plan

Item = TypeVar("Item")

_LONGEST_TUPLE = 4  # Cairo 2.6 can neither serialize nor drop a longer one
_RESERVED = ("main", "weights", "helpers", "tests", "tensor", "model", "ensemble", "result", "felts", "run", "check")


def variable_names() -> Names:
    return Names(_RESERVED)


def parameters(plan: Plan, names: Names) -> tuple[Parameter, ...]:
    return tuple(Parameter(names.new(value.name, "input"), TensorKind(value.format)) for value in plan.inputs)


def result_kind(plan: Plan) -> Kind:
    """A tensor, or a tuple of a few. Any other number of one type is an array, and of several types nested tuples."""
    formats: list[Format | None] = [value.format for value in plan.outputs]
    if plan.is_single:
        return TensorKind(formats[0])
    if not 1 < len(formats) <= _LONGEST_TUPLE and len(set(formats)) < 2:
        return ListKind(TensorKind(next(iter(formats), plan.conversion.dtype)), "Array")
    return _tuples([TensorKind(f) for f in formats])


def _tuples(kinds: Sequence[Kind]) -> TupleKind:
    if len(kinds) <= _LONGEST_TUPLE:
        return TupleKind(tuple(kinds))
    return TupleKind((*kinds[: _LONGEST_TUPLE - 1], _tuples(kinds[_LONGEST_TUPLE - 1 :])))


def arranged(kind: Kind, outputs: Iterator[Item]) -> Any:
    """Something for each output, in the tuples or the list of a `result_kind`."""
    if isinstance(kind, TupleKind):
        return tuple(arranged(item, outputs) for item in kind.items)
    return list(outputs) if isinstance(kind, ListKind) else next(outputs)
