"""What each operation in a user's function means, given the types of its operands.

Whatever has no meaning here is refused, and the function then runs as plain Python. So a float, a dictionary or a
call of `print` can never give another result than Python would.
"""

import inspect
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from numba import types

from fixedpoint.classes import CubitFixed
from fixedpoint.compiled import UNDECIDED
from fixedpoint.compiled.users import allow_lists, arithmetic
from fixedpoint.compiled.users.allow_lists import is_number_class, is_ours, key_of, members
from fixedpoint.compiled.users.values import (
    Known,
    Method,
    NumberType,
    Refusal,
    checked_named_tuple,
    code_of,
    is_cairo_integer,
    is_integer,
    is_whole,
    layout_type,
    number_type,
    type_of,
)
from fixedpoint.formats import BOOL, LONG_LIMIT, FixedFormat, Format, IntegerFormat
from fixedpoint.integer import Integer
from fixedpoint.panics import CairoPanic
from fixedpoint.scalar import Scalar, conversion


class Input(NamedTuple):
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


class Invocation(NamedTuple):
    """A call of a user's function, of one that Numba has (`"numba"`), or of one of `arithmetic` (`"step"`)."""

    style: str
    function: Any
    arguments: Sequence["Input | Constant"]


class Repacking(NamedTuple):
    """The same bits as another type, or with `order` some items of a tuple."""

    kind: Any
    source: Input
    order: Sequence[int] | int | None = None


class Stop(NamedTuple):
    """The element stops here. Python runs it again, and raises."""

    cause: int


class Step:
    """One pass of a loop, which counts toward the limit on steps."""


Argument = Input | Constant
Meaning = Input | Constant | Invocation | Repacking | Stop | Step

_PURE = (Fraction, float, int, abs, round, CairoPanic, conversion)
ITERATORS = (enumerate, zip, reversed)
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod)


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
    """The result as a constant if the cache key holds every argument whole and Python gives one, or else `None`."""
    with suppress(Exception):
        values = list(map(_known, arguments))
        if not all(key_of(value) is not None or type(value) is type for value in values):
            return None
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
    except LookupError:  # A plain tuple may have been written as a list.
        raise Refusal(f"it asks for the type of {_described(kind)}") from None


def _described(kind: Any) -> str:
    if isinstance(kind, Known) and type(kind.value) is int:
        return "an int past 128 bits"
    if isinstance(kind, Known):
        return getattr(kind.value, "__name__", f"a {type(kind.value).__name__}")
    return "int" if is_integer(kind) else cls.__name__ if (cls := _class_of(kind)) else str(kind).partition("(")[0]


def _member(holder: Any, name: str) -> Any:
    """What a class or a namespace stores under a name, or `None`. The cache key lacks additions to a number's class."""
    member = members(holder).get(name)
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return None if is_number_class(holder) and not (name == "format" or is_ours(function)) else member


def _stored_constant(holder: Any, name: str) -> Constant | None:
    """An attribute that is read without running any code."""
    member = _member(holder, name)
    if not isinstance(holder, type):
        return Constant(member) if name in members(holder) else None
    if type(member) in (FunctionType, staticmethod, classmethod):
        return Constant(getattr(holder, name))
    is_stored = name in members(holder) and member is getattr(holder, name, ...)
    return Constant(member) if is_stored and not hasattr(member, "__get__") else None


def attribute(name: str, owner: Input) -> Meaning:
    if isinstance(owner.kind, Known):
        holder = owner.kind.value
        if isinstance(holder, Format) and hasattr(holder, name):
            return Constant(getattr(holder, name))
        if stored := _stored_constant(holder, name):
            return stored
    elif cls := _class_of(owner.kind):
        if name in getattr(cls, "_fields", ()):
            return Repacking(owner.kind[place := owner.kind.fields.index(name)], owner, place)
        if name == "_code" and is_number_class(cls):
            return Invocation("numba", code_of, [owner])
        member = _member(cls, name)
        if type(member) is property:
            return Invocation("user", member.fget, [owner])
        if type(member) is FunctionType:
            return Repacking(Method(owner.kind, member), owner)
        if stored := _stored_constant(cls, name):
            return stored
    raise Refusal(f"it takes .{name} of {_described(owner.kind)}")


def check_index(container: Input, index: Input) -> Meaning:
    """Numba indexes a tuple as Python does, from either end, but it would narrow a long integer."""
    kind = types.unliteral(index.kind)
    if isinstance(container.kind, types.BaseTuple) and (kind == types.int64 or isinstance(kind, types.SliceType)):
        return Constant(None)
    if isinstance(container.kind, types.BaseTuple) and is_cairo_integer(kind):
        return Invocation("step", arithmetic.checked_index, [index])
    raise Refusal(f"it indexes {_described(container.kind)} by {_described(kind)}")


def operate(function: Any, *operands: Argument) -> Meaning:
    """One of Python's operators, such as `operator.add`."""
    kinds = tuple(types.unliteral(operand.kind) for operand in operands)
    if function in (operator.is_, operator.is_not) and types.none in kinds:
        return _compared_with_none(function, operands)
    if function is operator.not_:
        return Invocation("user", _negation, operands)
    if function in (operator.is_, operator.is_not) and not all(type(getattr(k, "value", None)) is type for k in kinds):
        raise Refusal("it applies `is` to something other than None or a class")
    if result := _worked_out(function, operands):
        return result
    if all(map(is_integer, kinds)):
        if function in _UNARY:
            return Invocation("user", _UNARY[function], operands)
        if set(kinds) == {types.boolean} and function in (operator.and_, operator.or_, operator.xor):
            return Invocation("numba", function, operands)
        if step := arithmetic.on_integers(function, arithmetic.integer_result(function, kinds)):
            return Invocation("step", step, operands)
    elif function in arithmetic.COMPARISONS and (result := _against_huge_integer(function, operands)):
        return result
    elif method := _reflected_method(function, kinds):
        return _call_function(method, operands[::-1], ())
    elif cls := next(filter(None, map(_class_of, _deciding(kinds))), None):
        if issubclass(cls, Scalar) and function in arithmetic.COMPARISONS:
            return _on_numbers(function, operands)
        method, other = _member(cls, f"__{function.__name__.rstrip('_')}__"), _class_of(kinds[-1]) or cls
        yields_to_subclass = other is not cls and issubclass(other, cls)  # Python may ask the right side first.
        if type(method) is FunctionType and not yields_to_subclass and (is_number_class(cls) or _class_of(kinds[0])):
            return _call_function(method, operands, ())
    raise Refusal(f"it applies {function.__name__.rstrip('_')} to {' and '.join(map(_described, kinds))}")


def _deciding(kinds: Sequence[Any]) -> Sequence[Any]:
    """The types that decide an operation. Beside a fixed-point number, one of Cairo's integers is as an `int`."""
    has_fixed_point = any(isinstance(kind, NumberType) and not is_cairo_integer(kind) for kind in kinds)
    return [kind for kind in kinds if not is_whole(kind) or (is_cairo_integer(kind) and not has_fixed_point)]


def _compared_with_none(function: Any, operands: Sequence[Argument]) -> Meaning:
    for a in operands:
        if isinstance(a, Input) and a.may_be_none:
            return Invocation("numba", function, [Input(a.place, types.Optional(a.kind)), Constant(None)])
    return Constant((operands[0].kind == operands[1].kind) == (function is operator.is_))


def _against_huge_integer(function: Any, operands: Sequence[Argument]) -> Constant | None:
    """A comparison with a constant past 128 bits, to which every integer in compiled code compares as 0 does."""
    is_huge = [type(value := getattr(a.kind, "value", None)) is int and abs(value) > LONG_LIMIT for a in operands]
    if not (any(is_huge) and any(is_integer(a.kind) or is_cairo_integer(a.kind) for a in operands)):
        return None
    return _worked_out(function, [a if huge else Constant(0) for a, huge in zip(operands, is_huge, strict=True)])


def _reflected_method(function: Any, kinds: Sequence[Any]) -> FunctionType | None:
    """Such as `__rmul__`, where a number stands before a named tuple."""
    if isinstance(kinds[-1], types.BaseNamedTuple) and (is_integer(kinds[0]) or isinstance(kinds[0], NumberType)):
        method = _member(_class_of(kinds[-1]), f"__r{function.__name__.rstrip('_')}__")
        return method if isinstance(method, FunctionType) else None
    return None


def _on_numbers(algorithm: Any, operands: Sequence[Argument], *, takes_exponent: bool = False) -> Meaning:
    given = [types.unliteral(operand.kind) for operand in operands]
    kinds = set(given[:1] if takes_exponent and is_whole(given[1]) else _deciding(given))
    if len(kinds) != 1 or not isinstance(kind := kinds.pop(), NumberType):
        raise Refusal(f"it mixes {' and '.join(map(_described, given))}")
    step = arithmetic.on_numbers(algorithm, kind, len(operands), takes_exponent=takes_exponent)
    return Invocation("step", step, operands)


def call(names: Sequence[str], is_looped_over: bool, callee: Input, *arguments: Argument) -> Meaning:
    """`names` are those of the last arguments, which are given by keyword."""
    if isinstance(callee.kind, Method):
        return _call_function(callee.kind.function, [Input(callee.place, callee.kind.owner), *arguments], names)
    function: Any = getattr(callee.kind, "value", None)
    if allow_lists.is_vectorized(function):
        return _call_vectorized(function, arguments, names)
    cls: Any = function.__self__ if isinstance(function, MethodType) else function
    if is_number_class(cls) and (function is cls or is_ours(function.__func__)):
        return _worked_out(function, arguments, names) or _make_number(cls, function, arguments, names)
    if any(function is pure for pure in _PURE) and (result := _worked_out(function, arguments, names)):
        return result
    if isinstance(function, type) and issubclass(function, Exception) and function is not CairoPanic:
        return Stop(UNDECIDED)
    if isinstance(function, MethodType) and type(cls) is type and not is_number_class(cls):
        return _call_function(function.__func__, [Constant(cls), *arguments], names)
    if allow_lists.is_dispatching(function) and len(arguments) > len(names):
        if all(type(each) is type for each in function.registry):  # An abstract class can gain members at any time.
            return _call_function(function.dispatch(_python_type(arguments[0])), arguments, names)
    elif isinstance(function, FunctionType):
        return _call_function(function, arguments, names)
    if isinstance(function, type) and issubclass(function, tuple) and function is not tuple:
        return Invocation("numba", checked_named_tuple(function), _bound(function, arguments, names))
    if any(function is iterator for iterator in ITERATORS) and not is_looped_over:
        raise Refusal(f"it keeps the iterator that {function.__name__} gives")
    if arguments and not names and (meaning := _call_builtin(function, arguments)):
        return meaning
    raise Refusal(f"it calls {_described(callee.kind)}")


def _signature(function: Any) -> inspect.Signature:
    """The parameters that the code really has."""
    if isinstance(function, type | MethodType):
        signature = _signature(function.__new__ if isinstance(function, type) else function.__func__)
        return signature.replace(parameters=[*signature.parameters.values()][1:])
    if not isinstance(function, FunctionType):
        raise Refusal(f"it calls a {type(function).__name__}")
    return inspect.signature(allow_lists.bare(function))


def _bound(function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> list[Argument]:
    """An argument for each parameter, in order."""
    signature, count = _signature(function), len(arguments) - len(names)
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in signature.parameters.values()):
        raise Refusal(f"{function.__name__} takes any number of arguments")
    try:
        given = signature.bind(*arguments[:count], **dict(zip(names, arguments[count:], strict=True))).arguments
    except TypeError as error:
        raise Refusal(f"it calls {function.__name__} wrongly: {error}") from None
    return [given.get(name) or Constant(parameter.default) for name, parameter in signature.parameters.items()]


def _call_function(function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> Meaning:
    bound, marks = _bound(function, arguments, names), vars(function) if is_ours(function) else {}
    if "left_to_python" in marks:
        return Stop(UNDECIDED)
    if "algorithm" in marks:
        return _on_numbers(marks["algorithm"], bound, takes_exponent="takes_exponent" in marks)
    return Invocation("user", function, bound)


def _call_vectorized(vectorized: Any, arguments: Sequence[Argument], names: Sequence[str]) -> Meaning:
    """A vectorized function converts each argument that it is given to the type of its annotation."""
    function = vectorized.elementwise_function
    bound = dict(zip(_signature(function).parameters, _bound(function, arguments, names), strict=True))
    for name, layout in vectorized.declared.items():
        if name == "return" or layout is BOOL or isinstance(given := bound.get(name), Constant):
            continue
        if given and types.unliteral(given.kind) == layout_type(layout):
            continue
        converted = (
            given and isinstance(layout, FixedFormat | IntegerFormat) and _worked_out(layout.number.exactly, [given])
        )
        if not converted:
            raise Refusal(f"the argument {name} of {function.__name__} is not of its annotated type")
        bound[name] = converted
    return Invocation("user", function, [*bound.values()])


def _make_number(cls: type[Scalar], function: Any, arguments: Sequence[Argument], names: Sequence[str]) -> Meaning:
    kind, bound, name = number_type(cls.format), _bound(function, arguments, names), function.__name__
    first, *rest = [types.unliteral(argument.kind) for argument in bound] or [None]
    if name == "exactly" and first == kind:
        return bound[0]
    if is_whole(first) and rest in ([], [types.boolean]):
        is_integer_class = issubclass(cls, Integer)
        if not is_integer_class and (function is cls or name == "new_unscaled"):
            return Invocation("step", arithmetic.from_integer(kind, is_whole=function is not cls), bound)
        mixes_types = is_integer_class and is_cairo_integer(first)
        if function is cls or name == "from_int" or (name == "exactly" and not mixes_types):
            return Invocation("step", arithmetic.on_numbers(arithmetic.same_code, kind, 1), bound)
        if name == "_of":
            return Invocation("step", arithmetic.from_code(kind), bound)
    if function is not cls and name in {*vars(CubitFixed), *vars(Integer), *vars(cls)}:  # These are conversions.
        return Invocation("user", function.__func__, [Constant(cls), *bound])
    raise Refusal(f"it calls {name} on a value that is not a constant")


def _is_small(argument: Argument) -> bool:
    return (
        isinstance(argument.kind, types.IntegerLiteral) and abs(argument.kind.literal_value) < arithmetic.LONGEST_RANGE
    )


def _call_builtin(function: Any, arguments: Sequence[Argument]) -> Meaning | None:
    first, kind = arguments[0], types.unliteral(arguments[0].kind)
    if function is range and len(arguments) <= 3 and all(is_whole(types.unliteral(a.kind)) for a in arguments):
        start_and_stop = [Constant(0), *arguments] if len(arguments) == 1 else arguments
        return Invocation("step", arithmetic.checked_range, [*start_and_stop, Constant(1)][:3])
    counts_from_zero = function is enumerate and len(arguments) == 1
    if function is len or function is zip or counts_from_zero or (function is enumerate and _is_small(arguments[1])):
        return Invocation("numba", function, arguments)
    if any(function is symbol for symbol in _ARITHMETIC) and len(arguments) == 2:
        return operate(function, *arguments)
    if function is isinstance and len(arguments) == 2:
        return _worked_out(issubclass, [Constant(_python_type(first)), *arguments[1:]])
    if function is min or function is max:
        functions = _LEAST if function is min else _GREATEST
        if len(arguments) <= len(functions):
            return Invocation("user", functions[len(arguments) - 1], arguments)
    if len(arguments) > 1 or not isinstance(first, Input):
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
        return Invocation("user", _UNARY[function], arguments)
    if isinstance(kind, NumberType) and (function is abs or function is int or function is bool):
        return _call_function(getattr(kind.format.number, f"__{function.__name__}__"), arguments, ())
    return None


def raising(error: Input) -> Meaning:
    """A panic that is known while compiling is the same each time, so one element can speak for all."""
    return Stop(0 if type(getattr(error.kind, "value", None)) is CairoPanic else UNDECIDED)


def _negation(a: Any) -> bool:
    return False if a else True  # noqa: SIM211  # `not` would call this function again.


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
