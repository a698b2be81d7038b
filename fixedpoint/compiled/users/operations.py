"""What each operator, attribute and call in a user's function means.

Whatever has no meaning here is refused, and the function then runs as plain Python. So a float, a dictionary or a
call of `print` can never give another result than Python would.
"""

import inspect
import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from types import FunctionType, MethodType, NoneType
from typing import Any

from fixedpoint.compiled.users import allow_lists, arithmetic, sequences
from fixedpoint.compiled.users.allow_lists import is_number_class, is_ours, key_of, members
from fixedpoint.compiled.users.emitter import Emitter
from fixedpoint.compiled.users.values import (
    Refusal,
    Variable,
    checked_tuple_class,
    class_of,
    constant,
    described,
    worked_out,
)
from fixedpoint.formats import FixedFormat, Format, IntegerFormat
from fixedpoint.integer import Integer
from fixedpoint.panics import CairoPanic
from fixedpoint.scalar import Scalar, conversion

_MISSING = object()
_PURE = (Fraction, float, int, bool, abs, round, CairoPanic, conversion)
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod)


def _is_among(value: Any, candidates: Sequence[Any]) -> bool:
    """`in` would call the value's own `==`."""
    return any(value is candidate for candidate in candidates)


def _member(holder: Any, name: str) -> Any:
    """What a class or a namespace stores under a name. The cache key lacks additions to a number's class."""
    member = members(holder).get(name, _MISSING)
    if is_number_class(holder) and name != "format" and not allow_lists.is_our_member(member):
        return _MISSING
    return member


def attribute(emitter: Emitter, owner: Any, name: str) -> Any:
    if isinstance(owner, Format) and hasattr(owner, name):
        if not is_number_class(getattr(owner, "number", None)):  # The cache key holds only the name of a format.
            raise Refusal(f"it reads the format {owner}, which has none of our number classes")
        return constant(getattr(owner, name))
    is_instance = isinstance(owner, Variable | Scalar | tuple)
    holder = class_of(owner) if is_instance else owner
    member = _member(holder, name)
    if is_instance:
        if name in getattr(holder, "_fields", ()):
            return getattr(owner, name)
        if name == "_code" and is_number_class(holder):
            return arithmetic.code_of(emitter, owner)
        if type(member) is property:
            return call(emitter, member.fget, owner)
        if type(member) is FunctionType:
            return MethodType(member, owner)
    # What is left is read without running any code.
    if member is not _MISSING:
        if not isinstance(holder, type) or type(member) in (FunctionType, staticmethod, classmethod):
            return constant(getattr(holder, name))
        # A metaclass or a descriptor could give something other than what the class stores.
        if member is getattr(holder, name, _MISSING) and not hasattr(member, "__get__"):
            return constant(member)
    raise Refusal(f"it takes .{name} of {described(owner)}")


def operate(emitter: Emitter, symbol: Any, *operands: Any) -> Any:
    """One of Python's operators, such as `operator.add`; also `abs`, `int` and `bool`."""
    classes = list(map(class_of, operands))
    if symbol in (operator.is_, operator.is_not):
        if not (_is_among(None, operands) or classes == [type, type]):
            raise Refusal("it applies `is` to something other than None or a class")
        return symbol(*operands)
    with suppress(Refusal):
        return worked_out(symbol, *operands)
    if symbol in (operator.eq, operator.ne) and NoneType in classes and Variable in map(type, operands):
        return symbol is operator.ne
    if symbol is operator.not_:
        return arithmetic.on_ints(emitter, operator.eq, operate(emitter, bool, *operands), False)
    if all(cls in (int, bool) for cls in classes):
        if symbol in (int, operator.pos):
            return arithmetic.code_of(emitter, *operands)
        if symbol is bool:
            return arithmetic.on_ints(emitter, operator.ne, *operands, 0)
        return arithmetic.on_ints(emitter, symbol, *operands)
    return _by_method(emitter, symbol, *operands)


def _by_method(emitter: Emitter, symbol: Any, *operands: Any) -> Any:
    """An operator on numbers or named tuples."""
    classes, name = list(map(class_of, operands)), symbol.__name__.rstrip("_")
    method, left, right = None, classes[0], classes[-1]
    if all(cls is int or is_number_class(cls) for cls in classes):
        cls = _deciding(classes)
        if symbol in arithmetic.COMPARISONS:
            return arithmetic.compare(emitter, symbol, cls, *operands)
        method = _member(cls, f"__{name}__")
    elif issubclass(left, tuple):
        if right is left or not issubclass(right, left):  # Python may ask a subclass on the right side first.
            method = _member(left, f"__{name}__")
    elif issubclass(right, tuple) and (left in (int, bool) or is_number_class(left)):
        method, operands = _member(right, f"__r{name}__"), operands[::-1]
    if type(method) is not FunctionType:
        raise Refusal(f"it applies {name} to {' and '.join(cls.__name__ for cls in classes)}")
    return call(emitter, method, *operands)


def _deciding(classes: Sequence[Any]) -> Any:
    """The class whose method an operator calls. Beside a fixed-point number, one of Cairo's integers is as an `int`."""
    numbers = [cls for cls in classes if is_number_class(cls)]
    fixed_point = [cls for cls in numbers if not issubclass(cls, Integer)]
    return (fixed_point or numbers or classes)[0]


def call(emitter: Emitter, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    is_pure = _is_among(function, _PURE) or is_number_class(function)
    if type(function) is MethodType:
        is_pure = is_ours(function.__func__) and key_of(function.__self__) is not None
        function, arguments = function.__func__, (function.__self__, *arguments)
    if is_pure:
        with suppress(Refusal):
            return worked_out(function, *arguments, **keywords)
    if is_number_class(function):
        function, arguments = function.__new__, (function, *arguments)
    elif allow_lists.is_dispatching(function):
        # An abstract class can gain members at any time.
        if not (arguments and all(type(each) is type for each in function.registry)):
            raise Refusal(f"it calls {function.__name__}, which dispatches on an abstract class or on nothing")
        function = function.dispatch(class_of(arguments[0]))
    if allow_lists.is_vectorized(function):
        return _call_vectorized(emitter, function, arguments, keywords)
    if type(function) is FunctionType:
        return _call_function(emitter, function, list(_bound(function, arguments, keywords).values()))
    if isinstance(function, type) and issubclass(function, tuple) and function is not tuple:
        _, *fields = _bound(checked_tuple_class(function).__new__, (function, *arguments), keywords).values()
        return tuple.__new__(function, fields)
    if isinstance(function, type) and issubclass(function, Exception) and function is not CairoPanic:
        return emitter.leave_to_python()
    if keywords or not arguments:
        raise Refusal(f"it calls {described(function)}")
    return _call_builtin(emitter, function, *arguments)


def _given(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> inspect.BoundArguments:
    """The arguments by the names of the parameters that the code really has."""
    if type(function) is not FunctionType:
        raise Refusal(f"it calls a {type(function).__name__}")
    if function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        raise Refusal(f"{function.__name__} takes any number of arguments")
    try:
        return inspect.signature(allow_lists.bare(function)).bind(*arguments, **keywords)
    except TypeError as error:
        raise Refusal(f"it calls {function.__name__} wrongly: {error}") from None


def _bound(function: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """An argument for each parameter, in order."""
    given = _given(function, arguments, keywords)
    parameters = given.signature.parameters.items()
    return {name: given.arguments[name] if name in given.arguments else constant(p.default) for name, p in parameters}


def _call_function(emitter: Emitter, function: FunctionType, arguments: Sequence[Any]) -> Any:
    if is_ours(function) and hasattr(function, "algorithm"):
        if not is_number_class(cls := _deciding(list(map(class_of, arguments)))):
            raise Refusal(f"it calls a number's method on {cls.__name__}")
        return arithmetic.on_numbers(emitter, function, cls, *arguments)
    if is_ours(function) and function.__qualname__ in arithmetic.CONSTRUCTORS:
        return arithmetic.CONSTRUCTORS[function.__qualname__](emitter, *arguments)
    return emitter.inline(function, *arguments)


def _call_vectorized(emitter: Emitter, vectorized: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """A vectorized function converts each argument that it is given to the type of its annotation."""
    given = _given(vectorized.elementwise_function, arguments, keywords)
    for name, value in given.arguments.items():
        given.arguments[name] = _as_declared(emitter, value, vectorized.declared.get(name))
    return call(emitter, vectorized.elementwise_function, *given.args, **given.kwargs)


def _as_declared(emitter: Emitter, value: Any, layout: Any) -> Any:
    if isinstance(layout, FixedFormat | IntegerFormat):
        return arithmetic.exactly(emitter, layout.number, value)
    if not isinstance(layout, tuple):
        return value
    if type(value) is not type(layout) or len(value) != len(layout):
        raise Refusal(f"it passes {described(value)} where another tuple is annotated")
    return tuple.__new__(type(value), [_as_declared(emitter, *pair) for pair in zip(value, layout, strict=True)])


def _call_builtin(emitter: Emitter, function: Any, *arguments: Any) -> Any:
    def is_call(functions: Sequence[Any], *counts: int) -> bool:
        """Whether one of these functions is called, with one of these counts of arguments."""
        return _is_among(function, functions) and len(arguments) in counts

    first, *rest = arguments
    if is_call(_ARITHMETIC, 2) or is_call([abs, int, bool], 1):
        return operate(emitter, function, *arguments)
    if is_call([type], 1) and not allow_lists.is_namespace(first):  # The cache key lacks the class of an object.
        return class_of(first)
    if is_call([isinstance], 2):
        return worked_out(issubclass, class_of(first), *rest)
    if is_call([min, max], 2):
        return emitter.inline(_lesser if function is min else _greater, *arguments)
    if function is min or function is max:
        return emitter.inline(_extreme, arguments if rest else first, function)
    if is_call([len], 1):
        return sequences.length(emitter, first)
    if is_call([slice], 2, 3) and all(each is None or type(each) is int for each in arguments):
        return slice(*arguments)
    if is_call([range], 1, 2, 3):
        return sequences.range_of(emitter, *arguments)
    if is_call([enumerate], 1, 2):
        return sequences.enumerated(emitter, *arguments)
    if is_call([reversed], 1):
        return sequences.backwards(emitter, first)
    if function is zip:
        return sequences.zipped(emitter, *arguments)
    raise Refusal(f"it calls {described(function)}")


# These are compiled as a user's functions are.


def _lesser(a: Any, b: Any) -> Any:
    return b if b < a else a


def _greater(a: Any, b: Any) -> Any:
    return b if b > a else a


def _extreme(values: Any, choose: Any) -> Any:
    best = values[0]
    for value in values[1:]:
        best = choose(best, value)
    return best
