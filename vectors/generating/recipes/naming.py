"""Arguments by name, for operators that have many optional ones."""

from typing import Any

from ops.core.registry import OPERATORS
from vectors.generating.recipes.declaring import Arguments


def by_name(op: str, *leading: Any, **named: Any) -> Arguments:
    """All of an operator's arguments in order, with `None` for each that is not given."""
    rest = OPERATORS[op].signature.parameters[len(leading) :]
    arguments = [*leading, *(named.pop(parameter.name, None) for parameter in rest)]
    if named:
        raise TypeError(f"{op} has no parameter {', '.join(named)}")
    return arguments
