"""Telling which of cubit's types a call is in, where an `int` may stand for any number but one."""

from functools import singledispatch
from typing import Any

from fixedpoint.classes import CubitFixed


@singledispatch
def first_number(a: Any, b: Any) -> Any:
    """`a`, unless it is an `int`."""
    return a


@first_number.register
def _(a: int, b: Any) -> Any:
    return b


def cubit_type(number: Any) -> Any:
    if not isinstance(number, CubitFixed):
        raise TypeError("expected a CubitF64 or a CubitF128, or a tensor of one; write CubitF64.from_float(x)")
    return type(number)


def same_type(a: Any, b: Any) -> tuple[Any, Any]:
    F = cubit_type(first_number(a, b))
    return F.exactly(a), F.exactly(b)
