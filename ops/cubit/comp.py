"""The greater and the lesser of two numbers, after `math/comp.cairo`."""

from ops.core.vectorized import vectorize
from ops.cubit.vecs import N, same_type


@vectorize
def max(a: N | int, b: N | int) -> N:
    """The greater number. Zero is greater than negative zero."""
    first, second = same_type(a, b)
    chosen: N = first if first >= second else second
    return chosen


@vectorize
def min(a: N | int, b: N | int) -> N:
    """The lesser number. Negative zero is less than zero."""
    first, second = same_type(a, b)
    chosen: N = first if first <= second else second
    return chosen
