"""The Python that is compiled: its instructions, its constants and its classes. All else runs plain.

This file does not need Numba, so the cache key is made from the same lists. `operations` lists what each type can do.
"""

import dis
import inspect
import re
import sys
from collections.abc import Mapping
from fractions import Fraction
from functools import singledispatch
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, NoneType, WrapperDescriptorType
from typing import Any, Generic, cast

import numpy as np

from fixedpoint.compiled import OWN_MODULES
from fixedpoint.formats import Format
from fixedpoint.scalar import Scalar

# Each construct has the names of its instructions in every version of Python.
_CONSTRUCTS = {
    "reading": r"LOAD_(CONST|SMALL_INT|GLOBAL|DEREF|ATTR|METHOD|FAST\w*)",
    "assigning to local names": r"STORE_FAST\w*|UNPACK_SEQUENCE",
    "operators": r"BINARY_(OP|SUBSCR|SLICE)|UNARY_\w+|COMPARE_OP|IS_OP|TO_BOOL|INTRINSIC_UNARY_POSITIVE",
    "tuples and lists": r"BUILD_(TUPLE|LIST|SLICE)|LIST_EXTEND",
    "branches and loops": r"\w*JUMP\w*|NOT_TAKEN|(GET|FOR|POP)_ITER|END_FOR",
    "calls": r"PRECALL|CALL|CALL_KW|KW_NAMES|PUSH_NULL|RETURN_(VALUE|CONST)|MAKE_FUNCTION|SET_FUNCTION_ATTRIBUTE",
    "raise and assert": r"RAISE_VARARGS|LOAD_(ASSERTION_ERROR|COMMON_CONSTANT)",
    "bookkeeping": r"RESUME|NOP|EXTENDED_ARG|COPY|SWAP|POP_TOP|COPY_FREE_VARS",
}
# These only word the reason for running plain.
_WORDS = {
    r"MAKE_CELL|LOAD_CLOSURE": "an inner function that reads a local variable",
    r"\w*(GENERATOR|YIELD)\w*": "a generator",
    r"LIST_APPEND|LOAD_FAST_AND_CLEAR": "a comprehension",
    r"\w*(_MAP|_SET|DICT_\w+)": "a dict or a set",
    r"(STORE|DELETE)_\w+": "a statement that changes something",
    r"CALL_FUNCTION_EX|UNPACK_EX|\w*LIST_TO_TUPLE": "* or **",
    r"\w*(EXC_INFO|WITH\w*|SPECIAL)": "try or with",
    r"(FORMAT|CONVERT)_\w+": "an f-string",
    r"CONTAINS_OP": "the operator `in`",
    r"IMPORT_\w+": "import",
}
_is_listed = re.compile("|".join(_CONSTRUCTS.values())).fullmatch

_TUPLE_METHODS = re.compile(
    r"__(r?(add|sub|mul|truediv|floordiv|mod|pow|matmul|and|or|xor|lshift|rshift)|neg|pos|abs|invert"
    r"|eq|ne|lt|le|gt|ge|hash|repr|str|format|float|getnewargs|replace|annotate\w*|class_getitem)__"
)
"""The special methods that a named tuple may define. Compiled code either calls each, or never needs it."""

_LIBRARIES = {"fixedpoint", "ops", "vectors", "numpy", "mpmath", "scipy"}
_STANDARD_FOLDER = inspect.__file__.removesuffix("inspect.py")
_DISPATCHING_CODE = cast(FunctionType, singledispatch(abs)).__code__


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of the user's code, and not those of a library that we know."""
    package = namespace.get("__name__", "").partition(".")[0]
    if package in sys.stdlib_module_names:  # The user's own module may have such a name, as `statistics.py` does.
        return not (namespace.get("__file__") or _STANDARD_FOLDER).startswith(_STANDARD_FOLDER)
    return package not in _LIBRARIES and not package.startswith("namedtuple_")


def is_ours(function: Any) -> bool:
    """`__module__` would not tell, since a decorator copies it."""
    return type(function) is FunctionType and function.__globals__.get("__name__", "").startswith(OWN_MODULES)


def is_our_member(member: Any) -> bool:
    """Whether a class's method or property runs our own code."""
    return is_ours(member.fget if type(member) is property else getattr(member, "__func__", member))


def is_dispatching(function: Any) -> bool:
    return type(function) is FunctionType and function.__code__ is _DISPATCHING_CODE


def is_vectorized(value: Any) -> bool:
    return is_ours(vars(type(value)).get("__call__")) and hasattr(value, "elementwise_function")


def bare(function: FunctionType) -> FunctionType:
    """A copy without `__wrapped__`, from which `inspect` and Numba would take another function's parameters."""
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def unlisted_instruction(code: CodeType) -> tuple[int, str] | None:
    """The line and the construct of the first instruction that is not compiled, if there is one."""
    for instruction in dis.get_instructions(code):
        name = instruction.argrepr if instruction.opname.startswith("CALL_INTRINSIC") else instruction.opname
        if not _is_listed(name):
            words = (text for pattern, text in _WORDS.items() if re.fullmatch(pattern, name))
            line = instruction.positions and instruction.positions.lineno
            return line or code.co_firstlineno, next(words, f"Python's instruction {name}")
    return None


def key_of(value: Any) -> str | None:
    """A text that holds all of an immutable value, or `None` if its type is not listed. Subclasses are not."""
    kind = type(value)
    if kind is int or kind is Fraction:
        return f"{kind.__name__} {value.numerator:x}/{value.denominator:x}"
    if kind in (bool, float, str, range, NoneType) or isinstance(value, Format) or is_number_class(kind):
        return repr(value)
    if isinstance(value, np.number | np.bool_) and kind.__module__ == "numpy":
        return f"{kind.__name__} {value.tobytes().hex()}"
    return repr(value) if is_number_class(value) else None


def is_number_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Scalar) and value.__module__.startswith(OWN_MODULES)


def is_plain_named_tuple(cls: Any) -> bool:
    """Whether the class builds, reads and iterates its instances as any named tuple does."""
    if type(cls) is not type or not issubclass(cls, tuple) or not hasattr(cls, "_fields"):
        return False
    found = members(cls)
    special = [name for name in found if name.startswith("__") and hasattr(found[name], "__get__")]
    return (
        getattr(cls.__new__, "__globals__", {}).get("__name__", "").startswith("namedtuple_")
        and all(name in ("__new__", "__dict__", "__weakref__") or _TUPLE_METHODS.fullmatch(name) for name in special)
        and all(type(found[name]).__name__ == "_tuplegetter" for name in cls._fields)
    )


def is_namespace(value: Any) -> bool:
    """Whether this is a module, a class or an object whose attributes are looked up in the usual way."""
    kind = type(value)
    return (
        hasattr(value, "__dict__")
        and (kind is type or not callable(value))
        and not isinstance(value, tuple | list)
        and isinstance(inspect.getattr_static(kind, "__getattribute__"), WrapperDescriptorType)
    )


def is_constant(value: Any) -> bool:
    """Whether compiled code may use this value, because the cache key holds all that can be learnt of it there."""
    if type(value) in (tuple, list) or (is_plain_named_tuple(type(value)) and not getattr(value, "__dict__", None)):
        return all(map(is_constant, value))
    if type(value) is MethodType:
        return is_constant(value.__self__) and is_constant(value.__func__)
    is_function = type(value) in (FunctionType, BuiltinFunctionType) or is_vectorized(value)
    return key_of(value) is not None or is_function or value is Fraction or is_namespace(value)


def members(holder: Any) -> Mapping[str, Any]:
    """The attributes that compiled code may read from a module, a class or another object."""
    if isinstance(holder, type):
        bases = [base for base in holder.__mro__[::-1] if base not in (object, tuple, Generic)]
        return {name: value for base in bases for name, value in vars(base).items()}
    if not is_namespace(holder):
        return {}
    if type(holder) is ModuleType:
        return vars(holder)
    computed = {name for name, value in members(type(holder)).items() if inspect.isdatadescriptor(value)}
    return {name: value for name, value in vars(holder).items() if name not in computed}
