"""Elementwise arithmetic on two tensors, after Orion's `math/arithmetic.cairo`."""

from ops.core.operands import takes_numbers
from ops.core.tensor import Tensor
from ops.core.traits import NUMBERS
from ops.elementwise import map_pairs
from ops.registry import operator

__all__ = ["add", "div", "mul", "sub"]


def arithmetic(name: str, lhs: Tensor, rhs: Tensor) -> Tensor:
    """The format's method of this name on each broadcast pair, for operators whose arguments are already checked."""
    return map_pairs(getattr(type(lhs.dtype), name), lhs, rhs)


@takes_numbers
@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def add(lhs: Tensor, rhs: Tensor) -> Tensor:
    """The broadcast sum, also written `lhs + rhs`. Panics on overflow."""
    return arithmetic("add", lhs, rhs)


@takes_numbers
@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def sub(lhs: Tensor, rhs: Tensor) -> Tensor:
    """The broadcast difference, also written `lhs - rhs`. Panics on overflow."""
    return arithmetic("sub", lhs, rhs)


@takes_numbers
@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def mul(lhs: Tensor, rhs: Tensor) -> Tensor:
    """The broadcast product, truncated toward zero, also written `lhs * rhs`. Panics on overflow."""
    return arithmetic("mul", lhs, rhs)


@takes_numbers
@operator("tensor", NUMBERS, by_value=("lhs", "rhs"), elementwise=True)
def div(lhs: Tensor, rhs: Tensor) -> Tensor:
    """The broadcast quotient, truncated toward zero, also written `lhs / rhs`.

    Panics on overflow and on a zero divisor. For i8 and i32 it also panics where `lhs * rhs` would overflow.
    """
    return arithmetic("div", lhs, rhs)
