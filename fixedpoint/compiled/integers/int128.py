"""A signed integer of 128 bits for Numba, in which long codes are computed.

It takes Python's operators and mixes with machine integers and bools. It wraps on overflow, and a shift must be by
less than 128. `division` adds `//` and `%`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin, lower_cast, lower_constant
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, models, overload, register_model, type_callable

from fixedpoint.compiled import OPTIONS

_WORD, _LONG, _DOUBLE_LONG = ir.IntType(64), ir.IntType(128), ir.IntType(256)
_MACHINE = (types.Integer, types.Boolean)


class Int128Type(types.Type):
    """A machine integer converts to it. The reverse is never implied, or Numba would prefer its own operators."""

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _MACHINE) else None

    def unify(self, _: Any, other: Any) -> Any:
        return self if isinstance(other, _MACHINE) else None


int128 = Int128Type("int128")


@register_model(Int128Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Int128Type) -> None:
        super().__init__(manager, kind, _LONG)


@lower_constant(Int128Type)
def _constant(context: Any, builder: Any, kind: Any, value: int) -> Any:
    return _LONG(value)


@lower_cast(types.Integer, Int128Type)
@lower_cast(types.IntegerLiteral, Int128Type)
@lower_cast(types.Boolean, Int128Type)
@lower_cast(types.BooleanLiteral, Int128Type)
def _extend(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if isinstance(source, types.Literal):
        return _LONG(int(source.literal_value))
    return (builder.sext if getattr(source, "signed", False) else builder.zext)(value, _LONG)


def _define(functions: tuple[Any, ...], count: int, emit: Callable[..., Any], result: Any = int128) -> None:
    """Give some of Python's functions a meaning wherever one of their `count` arguments is an int128."""

    def signature(*kinds: Any) -> Any:
        applies = int128 in kinds and all(isinstance(kind, (Int128Type, *_MACHINE)) for kind in kinds)
        return result(*[int128] * count) if applies else None

    for function in functions:
        type_callable(function)(lambda _: (lambda a: signature(a)) if count == 1 else (lambda a, b: signature(a, b)))
        lower_builtin(function, *[Int128Type] * count)(lambda context, builder, _, values: emit(builder, *values))


for _name in ("add", "sub", "mul", "and_", "or_", "xor", "lshift", "rshift"):
    _instruction = {"lshift": "shl", "rshift": "ashr"}.get(_name, _name)
    _in_place = getattr(operator, f"i{_name.rstrip('_')}")
    _define((getattr(operator, _name), _in_place), 2, getattr(ir.IRBuilder, _instruction))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.icmp_signed(symbol, a, b)


for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define((getattr(operator, _name),), 2, _comparison(_symbol), types.boolean)

_define((operator.neg,), 1, ir.IRBuilder.neg)
_define((operator.invert,), 1, ir.IRBuilder.not_)
_define((bool, operator.truth), 1, lambda builder, a: builder.icmp_signed("!=", a, _LONG(0)), types.boolean)
_define((min,), 2, lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
_define((max,), 2, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
_define((abs,), 1, lambda builder, a: builder.select(builder.icmp_signed("<", a, _LONG(0)), builder.neg(a), a))


@intrinsic
def extended(_: Any, value: Any) -> Any:
    """Any integer as an int128."""
    return int128(int128), lambda context, builder, _, values: values[0]


@intrinsic
def low_word(_: Any, value: Any) -> Any:
    return types.uint64(int128), lambda context, builder, _, values: builder.trunc(values[0], _WORD)


@intrinsic
def high_word(_: Any, value: Any) -> Any:
    """The upper 64 bits, unsigned."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.trunc(builder.lshr(values[0], _LONG(64)), _WORD)

    return types.uint64(int128), generate


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    """Count the bits of a value that is not negative."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sub(_WORD(128), builder.trunc(builder.ctlz(values[0], ir.IntType(1)(0)), _WORD))

    return types.int64(int128), generate


@intrinsic
def shifted_product(_: Any, a: Any, b: Any, shift: Any) -> Any:
    """`a * b >> shift` for values that are not negative: its low 128 bits, and whether it has more."""
    result = types.Tuple([int128, types.boolean])

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        a, b, shift = (builder.zext(value, _DOUBLE_LONG) for value in values)
        product = builder.lshr(builder.mul(a, b), shift)
        has_more = builder.icmp_unsigned(">=", product, _DOUBLE_LONG(1 << 128))
        return context.make_tuple(builder, result, [builder.trunc(product, _LONG), has_more])

    return result(int128, int128, int128), generate


@overload(operator.getitem, jit_options=OPTIONS, strict=False)
def _index(array: Any, index: Any) -> Any:
    if isinstance(array, types.Array) and index == int128:
        return lambda array, index: array[low_word(index)]
    return None


@overload(operator.setitem, jit_options=OPTIONS, strict=False)
def _store(array: Any, index: Any, value: Any) -> Any:
    """An array of machine integers takes a value that is known to fit."""

    def store(array: Any, index: Any, value: Any) -> None:
        array[index] = low_word(value)

    return store if isinstance(array, types.Array) and array.dtype != int128 and value == int128 else None
