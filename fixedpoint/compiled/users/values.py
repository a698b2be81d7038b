"""The values of a user's function as Numba sees them: numbers, integers, tuples, and whatever is known beforehand."""

from decimal import Decimal
from fractions import Fraction
from functools import cache
from types import MethodType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, models, register_model, typeof_impl

from fixedpoint.compiled.integers.format_type import FormatType
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.formats import I64, LONG_LIMIT, FixedFormat
from fixedpoint.number import Fixed


class Refusal(Exception):
    """The function does something that compiled code could not do just as Python does."""


class NumberType(types.Type):
    """A fixed-point number, held as its code in the widest kernel of its format."""

    def __init__(self, f: FixedFormat) -> None:
        if not f.kernel_widths:
            raise Refusal(f"{f} has no kernel")
        self.format, self.compiled = f, FormatType.of(f, f.kernel_widths[-1], tells_cause=True)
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
        elif isinstance(value, int | float | str | Fraction | Decimal | Exception):
            identity = f"{id(type(value))}_{hex(value) if isinstance(value, int) else repr(value)}"
        else:
            identity = str(id(value))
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


def type_of(value: Any) -> Any:
    """The type of a constant. A list is a tuple, so a function that would change it does not compile."""
    if value is None or type(value) is bool or (type(value) is int and I64.low <= value <= I64.high):
        return types.none if value is None else types.literal(value)
    if type(value) is int and abs(value) < LONG_LIMIT:
        return int128
    if isinstance(value, Fixed) and value.mag < LONG_LIMIT:
        return number_type(value.format)
    if isinstance(value, tuple | list):
        items = [types.unliteral(type_of(item)) for item in value]
        return types.BaseTuple.from_types(items, type(value) if hasattr(value, "_fields") else None)
    return Known(value)


def constant(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A constant whose type is `kind`, as LLVM has it."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(
            builder, kind, [constant(context, builder, *pair) for pair in zip(kind, value, strict=True)]
        )
    if isinstance(kind, NumberType) or is_integer(kind):
        return context.get_value_type(kind)(value._code if isinstance(value, Fixed) else int(value))
    return context.get_dummy_value()


@intrinsic
def code_of(_: Any, number: Any) -> Any:
    return number.compiled.integer(number), lambda context, builder, _, values: values[0]


@cache
def number_maker(kind: NumberType) -> Any:
    """A function for compiled code, from a code that fits to its number."""
    return intrinsic(lambda _, code: (kind(kind.compiled.integer), lambda context, builder, _, values: values[0]))
