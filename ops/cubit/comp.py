"""The greater and the lesser of two numbers, after `math/comp.cairo`."""

from typing import Any

from ops.core.vectorizing import vectorize
from ops.cubit.operands import same_type


@vectorize
def max(a: Any, b: Any) -> Any:
    """The greater number. Zero is greater than negative zero."""
    first, second = same_type(a, b)
    return first if first >= second else second


@vectorize
def min(a: Any, b: Any) -> Any:
    """The lesser number. Negative zero is less than zero."""
    first, second = same_type(a, b)
    return first if first <= second else second
