"""The values of a user's function as Numba sees them: numbers, integers, tuples, and whatever is known beforehand."""

from functools import cache
from types import MethodType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, models, register_model, typeof_impl

from fixedpoint.compiled import Layout
from fixedpoint.compiled.integers.format_type import FormatType
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.compiled.users.allow_lists import is_constant, is_number_class, is_plain_named_tuple, key_of
from fixedpoint.formats import BOOL, I64, LONG_LIMIT, FixedFormat, Format, IntegerFormat
from fixedpoint.integer import Integer
from fixedpoint.scalar import Scalar


class Refusal(Exception):
    """The function does something that compiled code could not do just as Python does."""


class NumberType(types.Type):
    """A number, held as its code: in the widest kernel of a fixed-point format, or in 128 bits for an integer."""

    def __init__(self, f: FixedFormat | IntegerFormat) -> None:
        widths = (128,) if isinstance(f, IntegerFormat) and not f.plain_only else f.kernel_widths
        if not (widths and is_number_class(f.number)):
            raise Refusal(f"{f} has no kernel")
        self.format, self.compiled = f, FormatType.of(f, widths[-1], tells_cause=True)
        super().__init__(f"{f.number.__name__}[{self.compiled.path}]")


number_type = cache(NumberType)


@register_model(NumberType)
class _NumberModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: NumberType) -> None:
        super().__init__(manager, kind, ir.IntType(kind.compiled.width))


class Known(types.Dummy):
    """A value that is fixed while compiling, such as a function, a class or a float. Compiled code never holds it."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # Typing may work a value out several times, and must get one type for it.
        if isinstance(value, MethodType):
            identity = f"{id(value.__self__)}_{id(value.__func__)}"
        elif isinstance(value, Exception):
            identity = repr(value)
        else:
            identity = key_of(value) or str(id(value))
        super().__init__(f"{type(value).__name__}_{identity}")


register_model(Known)(models.OpaqueModel)
typeof_impl.register(Known, lambda known, _: known)
lower_constant(Known)(lambda context, *_: context.get_dummy_value())


class Method(types.Type):
    """A function with its first argument, as `x.sqrt` is. Compiled code holds that argument."""

    def __init__(self, owner: Any, function: Any) -> None:
        self.owner, self.function = owner, function
        super().__init__(f"{owner}.{function.__name__}_{id(function)}")


register_model(Method)(lambda manager, kind: manager.lookup(kind.owner))


def is_integer(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean) or kind == int128


def is_cairo_integer(kind: Any) -> bool:
    return isinstance(kind, NumberType) and isinstance(kind.format, IntegerFormat)


def is_whole(kind: Any) -> bool:
    """Whether this is an `int` or one of Cairo's integers, and no bool."""
    return kind in (types.int64, int128) or is_cairo_integer(kind)


def type_of(value: Any) -> Any:
    """The type of a constant. A list is a tuple, so a function that would change it does not compile."""
    if not is_constant(value):
        raise Refusal(f"it reads a {type(value).__name__}, which is not a listed kind of constant")
    if value is None or type(value) is bool or (type(value) is int and I64.low <= value <= I64.high):
        return types.none if value is None else types.literal(value)
    if type(value) is int and -LONG_LIMIT <= value < LONG_LIMIT:
        return int128
    if isinstance(value, Scalar) and -LONG_LIMIT <= value._code < LONG_LIMIT:
        return number_type(value.format)
    if isinstance(value, Integer):
        raise Refusal(f"{value!r} is too large for a kernel's 128 bits")
    if isinstance(value, tuple | list):
        items = [types.unliteral(type_of(item)) for item in value]
        return types.BaseTuple.from_types(items, type(value) if hasattr(value, "_fields") else None)
    return Known(value)


def layout_type(layout: Layout) -> Any:
    """The type of an argument or a result."""
    if layout is None or isinstance(layout, Format):
        if isinstance(layout, FixedFormat | IntegerFormat):
            return number_type(layout)
        return types.boolean if layout is BOOL else types.int64 if layout and layout.high < 1 << 63 else int128
    cls = None if type(layout) is tuple else checked_named_tuple(type(layout))
    return types.BaseTuple.from_types(list(map(layout_type, layout)), cls)


def checked_named_tuple(cls: type) -> type:
    if not is_plain_named_tuple(cls):
        raise Refusal(f"{cls.__name__} changes how a tuple is built or read")
    return cls


def constant(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A constant whose type is `kind`, as LLVM has it."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(
            builder, kind, [constant(context, builder, *pair) for pair in zip(kind, value, strict=True)]
        )
    if isinstance(kind, NumberType) or is_integer(kind):
        return context.get_value_type(kind)(value._code if isinstance(value, Scalar) else int(value))
    return context.get_dummy_value()


@intrinsic
def code_of(_: Any, number: Any) -> Any:
    return number.compiled.integer(number), lambda context, builder, _, values: values[0]


@cache
def number_maker(kind: NumberType) -> Any:
    """A function for compiled code, from a code that fits to its number."""
    return intrinsic(lambda _, code: (kind(kind.compiled.integer), lambda context, builder, _, values: values[0]))
