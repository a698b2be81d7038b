"""A case's arguments, in the form that a runner takes. Each form is in its runner's module."""

from collections.abc import Sequence
from typing import Any

from fixedpoint import Unsupported
from ops.core.kinds import TupleKind
from vectors.cairo.calls import call_of
from vectors.cairo.runners import RUNNERS
from vectors.cairo.types import TypeLike, as_kind, shown_kind
from vectors.cases.case import Case
from vectors.errors import BadInput, brief


def encode(case: Case, runner: str) -> str:
    """The arguments of a `main` that has the operator's parameters, in its order.

    >>> encode(Case("fp.mul", "fp16x16", {"a": "-98304", "b": "1"}), "cairo1-run")
    '98304 1 1 0'
    """
    try:
        call = call_of(case)
        return encode_values(case.arguments(), runner, [parameter.kind for parameter in call.parameters])
    except Unsupported as reason:
        raise BadInput(str(reason), place=case.place) from None


def encode_values(values: Sequence[Any], runner: str, types: Sequence[TypeLike] | None = None) -> str:
    """`encode` for Python values, such as a model's input. Only an Option needs the types named."""
    if (write := RUNNERS.get("-".join(runner.lower().replace("_", " ").split()))) is None:
        raise BadInput(f"expected one of {', '.join(RUNNERS)}, got {brief(runner)}", "runner")
    return write(TupleKind(tuple(map(shown_kind, values) if types is None else map(as_kind, types))), values)
