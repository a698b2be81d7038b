"""The values of a user's function while it is compiled.

A constant is the Python object itself, and a number that only the running kernel knows is a `Variable`. Tuples, lists
and bound methods are Python's own, and may hold either.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from types import MethodType
from typing import Any

from llvmlite import ir
from numba import types

from fixedpoint.compiled import CannotCompile
from fixedpoint.compiled.integers.format_type import FormatType
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.users.allow_lists import is_constant, is_number_class, is_plain_named_tuple, key_of
from fixedpoint.formats import LONG_LIMIT, IntegerFormat
from fixedpoint.scalar import Scalar

LONG_INTEGER = ir.IntType(128)


class Refusal(CannotCompile):
    """The function does something that compiled code could not do just as Python does."""


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """A `bool`, an `int` or a number. `bits` is LLVM's value, which for a number is its code."""

    cls: Any
    bits: Any


@dataclass(frozen=True, eq=False, slots=True)
class Items:
    """What a `for` can go over. `count` and a position are LLVM's integers. Past the end, `at` gives any item."""

    count: Any
    at: Callable[[Any], Any]
    is_iterator: bool = False
    """If so, Python could go over it only once."""


@cache
def format_type(cls: Any) -> FormatType:
    """A fixed-point number takes the widest kernel of its format, and one of Cairo's integers takes 128 bits."""
    f = cls.format
    widths = (128,) if isinstance(f, IntegerFormat) and not f.plain_only else f.kernel_widths
    if not (widths and is_number_class(cls)):
        raise Refusal(f"{f} has no kernel")
    return FormatType.of(f, widths[-1], tells_cause=True)


def numba_type(cls: Any) -> Any:
    if cls is bool:
        return types.boolean
    return int128 if cls is int else format_type(cls).integer


def class_of(value: Any) -> Any:
    """What `type` would give in Python."""
    if isinstance(value, Items):
        raise Refusal("it uses a range or an iterator outside a `for`")
    return value.cls if isinstance(value, Variable) else type(value)


def described(value: Any) -> str:
    return str(getattr(value, "__name__", class_of(value).__name__))


def constant(value: Any) -> Any:
    if not is_constant(value):
        raise Refusal(f"it reads a {type(value).__name__}, which is not a listed kind of constant")
    return value


def checked_tuple_class(cls: Any) -> Any:
    if cls is not tuple and not is_plain_named_tuple(cls):
        raise Refusal(f"{cls.__name__} changes how a tuple is built or read")
    return cls


def worked_out(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Python's own result. It is refused unless the cache key holds every argument whole."""
    for value in (*arguments, *keywords.values()):
        if key_of(value) is None and type(value) is not type:
            raise Refusal(f"it applies {function.__name__} to {described(value)}")
    try:
        return constant(function(*arguments, **keywords))
    except Exception as error:
        raise Refusal(f"{function.__name__} fails: {error}") from None


def as_variable(value: Any) -> Any:
    """A constant as a variable, if one can hold it. Any other value stays as it is."""
    if type(value) is bool:
        return Variable(bool, ir.IntType(1)(value))
    if type(value) is int and -LONG_LIMIT <= value < LONG_LIMIT:
        return Variable(int, LONG_INTEGER(value))
    if isinstance(value, Scalar) and -LONG_LIMIT <= value._code < LONG_LIMIT:
        cls = class_of(value)
        return Variable(cls, ir.IntType(format_type(cls).width)(value._code))
    return value


def with_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """The value with a change to each thing that its tuples, lists and methods hold."""
    if isinstance(value, MethodType):
        return MethodType(value.__func__, with_leaves(change, value.__self__))
    if isinstance(value, tuple | list):
        items = [with_leaves(change, item) for item in value]
        return items if isinstance(value, list) else tuple.__new__(checked_tuple_class(type(value)), items)
    return change(value)


def leaves_of(kind: type, value: Any) -> list[Any]:
    """All of one class that a value holds, in order."""
    if isinstance(value, MethodType):
        return leaves_of(kind, value.__self__)
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves_of(kind, item)]
    return [value] if isinstance(value, kind) else []


def shape_of(value: Any) -> Hashable:
    """Two values of one shape differ only in the bits of their variables."""
    if isinstance(value, MethodType):
        return value.__func__, shape_of(value.__self__)
    if isinstance(value, tuple | list):
        return type(value), *map(shape_of, value)
    return value.cls if isinstance(value, Variable) else key_of(value) or id(value)
