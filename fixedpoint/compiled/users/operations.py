"""What each operation in a user's function means, given the types of its operands.

Whatever has no meaning here is refused, and the function then runs as plain Python. So a float, a dictionary or a
call of `print` can never give another result than Python would.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from numba import types

from fixedpoint.classes import CubitFixed
from fixedpoint.compiled import UNDECIDED, members
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.users import arithmetic
from fixedpoint.compiled.users.values import (
    Known,
    Method,
    NumberType,
    Refusal,
    code_of,
    is_integer,
    number_type,
    type_of,
)
from fixedpoint.formats import LONG_LIMIT, Format
from fixedpoint.number import Fixed


class Operand(NamedTuple):
    """One of the operation's own operands, by its place."""

    place: int
    kind: Any
    may_be_none: bool = False
    """If so, `kind` is its type otherwise. Only `is` can use a `None`; anything else leaves the element to Python."""


class Constant(NamedTuple):
    value: Any

    @property
    def kind(self) -> Any:
        return type_of(self.value)


class Call(NamedTuple):
    """A call of a user's function, of one that Numba has (`"numba"`), or of one of `arithmetic` (`"step"`)."""

    style: str
    function: Any
    arguments: Sequence["Operand | Constant"]


class Repacking(NamedTuple):
    """The same bits as another type, or with `order` some items of a tuple."""

    kind: Any
    source: Operand
    order: Sequence[int] | int | None = None


class Failure(NamedTuple):
    """The element stops here. Python runs it again, and raises."""

    cause: int


Argument = Operand | Constant
Meaning = Operand | Constant | Call | Repacking | Failure

_PURE = (Fraction, Decimal, float, int, abs, round)
_NUMBAS_OWN = (range, len, enumerate, zip)
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod)


def _known(argument: Argument) -> Any:
    """Raises `LookupError` unless the value is known while compiling."""
    if isinstance(argument, Constant):
        return argument.value
    if isinstance(argument.kind, types.Literal):
        return argument.kind.literal_value
    if isinstance(argument.kind, Known | types.NoneType):
        return getattr(argument.kind, "value", None)
    raise LookupError


def _worked_out(
    function: Callable[..., Any], arguments: Sequence[Argument], names: Sequence[str] = ()
) -> Constant | None:
    """The result as a constant if every argument is known and Python gives one, and otherwise `None`."""
    with suppress(Exception):
        values = list(map(_known, arguments))
        return Constant(
            function(*values[: len(values) - len(names)], **dict(zip(names[::-1], values[::-1], strict=False)))
        )
    return None


def _class_of(kind: Any) -> type | None:
    return kind.format.number if isinstance(kind, NumberType) else getattr(kind, "instance_class", None)


def _python_type(argument: Argument) -> type:
    """What `type` would give."""
    kind = types.unliteral(argument.kind)
    if is_integer(kind):
        return bool if kind == types.boolean else int
    if cls := _class_of(kind):
        return cls
    try:
        return type(_known(argument))
    except LookupError:  # a plain tuple may have been written as a list
        raise Refusal(f"it asks for the type of {_described(kind)}") from None


def _described(kind: Any) -> str:
    if isinstance(kind, Known):
        return getattr(kind.value, "__name__", f"a {type(kind.value).__name__}")
    return "int" if is_integer(kind) else cls.__name__ if (cls := _class_of(kind)) else str(kind).partition("(")[0]


def attribute(name: str, owner: Operand) -> Meaning:
    if isinstance(owner.kind, Known):
        holder = owner.kind.value
        is_ours = isinstance(holder, Format) or (isinstance(holder, type) and issubclass(holder, Fixed))
        if is_ours or name in members(holder):
            with suppress(AttributeError):
                return Constant(getattr(holder, name))
    elif cls := _class_of(owner.kind):
        if name in getattr(cls, "_fields", ()):
            return Repacking(owner.kind[place := owner.kind.fields.index(name)], owner, place)
        if name == "_code":
            return Call("numba", code_of, [owner])
        member = inspect.getattr_static(cls, name, None)
        if isinstance(member, property):
            return Call("user", member.fget, [owner])
        if isinstance(member, FunctionType):
            return Repacking(Method(owner.kind, member), owner)
        if hasattr(cls, name):
            return Constant(getattr(cls, name))
    raise Refusal(f"it takes .{name} of {_described(owner.kind)}")


def operate(function: Any, *operands: Argument) -> Meaning:
    """One of Python's operators, such as `operator.add`."""
    kinds = tuple(types.unliteral(operand.kind) for operand in operands)
    if function in (operator.is_, operator.is_not) and types.none in kinds:
        return _compared_with_none(function, operands)
    if function is operator.not_:
        return Call("user", _negation, operands)
    if result := _worked_out(function, operands):
        return result
    if all(map(is_integer, kinds)):
        if function in _UNARY:
            return Call("user", _UNARY[function], operands)
        if set(kinds) == {types.boolean} and function in (operator.and_, operator.or_, operator.xor):
            return Call("numba", function, operands)
        if step := arithmetic.on_integers(function, arithmetic.integer_result(function, kinds)):
            return Call("step", step, operands)
    elif function in arithmetic.COMPARISONS and (result := _against_huge_integer(function, operands)):
        return result
    elif method := _reflected_method(function, kinds):
        return _call_function(method, operands[::-1], ())
    elif cls := next(filter(None, map(_class_of, kinds)), None):
        if issubclass(cls, Fixed) and function in arithmetic.COMPARISONS:
            return _on_numbers(function, operands)
        method = getattr(cls, f"__{function.__name__.rstrip('_')}__", None)
        if isinstance(method, FunctionType) and (hasattr(method, "algorithm") or _class_of(kinds[0])):
            return _call_function(method, operands, ())
    raise Refusal(f"it applies {function.__name__.rstrip('_')} to {' and '.join(map(_described, kinds))}")


def _compared_with_none(function: Any, operands: Sequence[Argument]) -> Meaning:
    for a in operands:
        if isinstance(a, Operand) and a.may_be_none:
            return Call("numba", function, [Operand(a.place, types.Optional(a.kind)), Constant(None)])
    return Constant((operands[0].kind == operands[1].kind) == (function is operator.is_))


def _against_huge_integer(function: Any, operands: Sequence[Argument]) -> Constant | None:
    """A comparison with a constant past 128 bits, to which every integer in compiled code compares as 0 does."""
    is_huge = [type(value := getattr(a.kind, "value", None)) is int and abs(value) > LONG_LIMIT for a in operands]
    if not (any(is_huge) and any(is_integer(operand.kind) for operand in operands)):
        return None
    return _worked_out(function, [a if huge else Constant(0) for a, huge in zip(operands, is_huge, strict=True)])


def _reflected_method(function: Any, kinds: Sequence[Any]) -> FunctionType | None:
    """Such as `__rmul__`, where a number stands before a named tuple."""
    if isinstance(kinds[-1], types.BaseNamedTuple) and (is_integer(kinds[0]) or isinstance(kinds[0], NumberType)):
        method = getattr(_class_of(kinds[-1]), f"__r{function.__name__.rstrip('_')}__", None)
        return method if isinstance(method, FunctionType) else None
    return None


def _on_numbers(algorithm: Any, operands: Sequence[Argument]) -> Meaning:
    kinds = {types.unliteral(operand.kind) for operand in operands} - {types.int64, int128}
    if len(kinds) != 1 or not isinstance(kind := kinds.pop(), NumberType):
        raise Refusal(f"it mixes {' and '.join(_described(operand.kind) for operand in operands)}")
    return Call("step", arithmetic.on_numbers(algorithm, kind, len(operands)), operands)


def call(names: Sequence[str], callee: Operand, *arguments: Argument) -> Meaning:
    """`names` are those of the last arguments, which are given by keyword."""
    if isinstance(callee.kind, Method):
        return _call_function(callee.kind.function, [Operand(callee.place, callee.kind.owner), *arguments], names)
    function: Any = getattr(callee.kind, "value", None)
    function = getattr(function, "elementwise_function", function)
    cls = function.__self__ if isinstance(function, MethodType) else function
    if isinstance(cls, type) and issubclass(cls, Fixed):
        return _worked_out(function, arguments, names) or _make_number(cls, function, arguments, names)
    is_error = isinstance(function, type) and issubclass(function, Exception)
    if (is_error or any(function is pure for pure in _PURE)) and (result := _worked_out(function, arguments, names)):
        return result
    if isinstance(function, MethodType) and isinstance(cls, type):
        return _call_function(function.__func__, [Constant(cls), *arguments], names)
    if isinstance(function, FunctionType):
        if hasattr(function, "dispatch") and len(arguments) > len(names):  # from `singledispatch`
            function = function.dispatch(_python_type(arguments[0]))
        return _call_function(function, arguments, names)
    if isinstance(function, type) and hasattr(function, "_fields"):
        return Call("numba", function, _bound(function, arguments, names))
    if arguments and not names and (meaning := _call_builtin(function, arguments)):
        return meaning
    raise Refusal(f"it calls {_described(callee.kind)}")


def _bound(function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> list[Argument]:
    """An argument for each parameter, in order."""
    signature, count = inspect.signature(function), len(arguments) - len(names)
    if any(
        parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        for parameter in signature.parameters.values()
    ):
        raise Refusal(f"{function.__name__} takes any number of arguments")
    try:
        given = signature.bind(*arguments[:count], **dict(zip(names, arguments[count:], strict=True))).arguments
    except TypeError as error:
        raise Refusal(f"it calls {function.__name__} wrongly: {error}") from None
    return [given.get(name) or Constant(parameter.default) for name, parameter in signature.parameters.items()]


def _call_function(function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> Meaning:
    if "left_to_python" in vars(function):
        return Failure(UNDECIDED)
    bound = _bound(function, arguments, names)
    return (
        _on_numbers(algorithm, bound)
        if (algorithm := vars(function).get("algorithm"))
        else Call("user", function, bound)
    )


def _make_number(cls: type[Fixed], function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> Meaning:
    kind, bound, name = number_type(cls.format), _bound(function, arguments, names), function.__name__
    first, *rest = [types.unliteral(argument.kind) for argument in bound] or [None]
    if name == "exactly" and first == kind:
        return bound[0]
    if first in (types.int64, int128) and rest in ([], [types.boolean]):
        if function is cls or name == "new_unscaled":
            return Call("step", arithmetic.from_integer(kind, is_whole=function is not cls), bound)
        if name in ("from_int", "exactly"):
            return Call("step", arithmetic.on_numbers(arithmetic.same_code, kind, 1), bound)
        if name == "_of":
            return Call("step", arithmetic.from_code(kind), bound)
    if function is not cls and name in vars(CubitFixed).keys() | vars(cls).keys():  # cubit's conversions
        return Call("user", function.__func__, [Constant(cls), *bound])
    raise Refusal(f"it calls {name} on a value that is not a constant")


def _call_builtin(function: Any, arguments: Sequence[Argument]) -> Meaning | None:
    first, kind = arguments[0], types.unliteral(arguments[0].kind)
    if any(function is own for own in _NUMBAS_OWN):
        return Call("numba", function, arguments)
    if any(function is symbol for symbol in _ARITHMETIC) and len(arguments) == 2:
        return operate(function, *arguments)
    if function is isinstance:
        return _worked_out(issubclass, [Constant(_python_type(first)), *arguments[1:]])
    if function is min or function is max:
        functions = _LEAST if function is min else _GREATEST
        return Call("user", functions[len(arguments) - 1], arguments) if len(arguments) <= len(functions) else None
    if len(arguments) > 1 or not isinstance(first, Operand):
        return None
    if function is type:
        return Constant(_python_type(first))
    if function is reversed and isinstance(kind, types.UniTuple):
        return Repacking(kind, first, range(len(kind))[::-1])
    if function is bool and (is_integer(kind) or isinstance(kind, Known | types.NoneType)):
        return _worked_out(bool, arguments) or (
            first if kind == types.boolean else operate(operator.ne, first, Constant(0))
        )
    if is_integer(kind) and (function is abs or function is int):
        return Call("user", _UNARY[function], arguments)
    if isinstance(kind, NumberType) and (function is abs or function is int or function is bool):
        return _call_function(getattr(kind.format.number, f"__{function.__name__}__"), arguments, ())
    return None


def raising(error: Operand) -> Meaning:
    """An exception that is known while compiling is the same each time, so one element can speak for all."""
    return Failure(0 if isinstance(error.kind, Known) else UNDECIDED)


def _negation(a: Any) -> bool:
    return False if a else True  # noqa: SIM211  # `not` would call this function again


def _extreme_of_tuple(values: Any, greatest: bool) -> Any:
    best = values[0]
    for value in values:
        best = value if (value > best if greatest else value < best) else best
    return best


# These are compiled as a user's functions are.
_UNARY: dict[Any, Callable[..., Any]] = {
    operator.neg: lambda a: 0 - a,
    operator.pos: lambda a: 0 + a,
    operator.invert: lambda a: -1 - a,
    int: lambda a: 0 + a,
    abs: lambda a: 0 - a if a < 0 else 0 + a,
}
_LEAST: Sequence[Callable[..., Any]] = (
    lambda values: _extreme_of_tuple(values, False),
    lambda a, b: b if b < a else a,
    lambda a, b, c: min((a, b, c)),
    lambda a, b, c, d: min((a, b, c, d)),
)
_GREATEST: Sequence[Callable[..., Any]] = (
    lambda values: _extreme_of_tuple(values, True),
    lambda a, b: b if b > a else a,
    lambda a, b, c: max((a, b, c)),
    lambda a, b, c, d: max((a, b, c, d)),
)
