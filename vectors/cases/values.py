"""Calling an operator on changed arguments, and changing its result. Values here are Python's, not JSON."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Fixed, Format
from fixedpoint.formats import NEGATIVE_ZERO, Stored
from fixedpoint.formats.comparisons import choose, compare
from ops.core.tensor import Tensor, wrap
from ops.registry import Operator
from vectors.cases.case import Case

Arguments: TypeAlias = dict[str, Any]
"""By Orion's names, in Orion's order."""


def named_arguments(case: Case) -> Arguments:
    return {p.name: value for p, value in zip(case.operator.signature.parameters, case.arguments(), strict=False)}


def invoke(operator: Operator, f: Format, arguments: Arguments) -> Any:
    return operator(f, list(arguments.values()))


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
    return map_codes(
        value, f, lambda codes: choose(compare(np.equal, codes, np.array(NEGATIVE_ZERO)), np.array(0), codes)
    )
