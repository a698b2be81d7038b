"""Formats inside compiled code.

There a format is a type: its fields are compile-time constants and its methods are compiled from their Python source.
Its only run-time value is a pointer to where the primitives note trouble: as a flag, or as the number of its cause.
"""

import hashlib
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from inspect import Parameter, Signature
from types import FunctionType
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, overload_method, register_model

from fixedpoint.compiled import OPTIONS
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.formats import Format, to_long

_FLAG, _CAUSE = ir.IntType(1), ir.IntType(32)


class FormatType(types.Type):
    """A format, or a part of one such as its constants. Equal paths mean equal contents."""

    def __init__(self, path: str, contents: Any, width: int, tells_cause: bool, has_one_divisor: bool = False) -> None:
        super().__init__(f"Format({path}, {width}, {tells_cause}, {has_one_divisor})")
        self.path, self.format, self.width, self.tells_cause = path, contents, width, tells_cause
        self.has_one_divisor = has_one_divisor
        """Whether the kernel's loop divides by the same number throughout. Only the speed depends on it."""
        self.integer = int128 if width == 128 else types.int64
        """The type of its codes and of its integer fields."""
        self.trouble = _CAUSE if tells_cause else _FLAG

    @classmethod
    def of(cls, f: Format, width: int = 64, *, tells_cause: bool = False, has_one_divisor: bool = False) -> Self:
        return cls(_fingerprint(f), f, width, tells_cause, has_one_divisor)


@register_model(FormatType)
class _FormatModel(models.PrimitiveModel):
    def __init__(self, manager: Any, f: FormatType) -> None:
        super().__init__(manager, f, f.trouble.as_pointer())


def _constant(f: FormatType, name: str) -> Any:
    """A field as compiled code sees it. A tuple of integers becomes an array, which can be indexed at run time."""
    if type(value := getattr(f.format, name)) is not tuple:
        return value
    return to_long(np.array(value, object)) if f.width == 128 else np.array(value, np.int64)


@infer_getattr
class _Fields(AttributeTemplate):
    key = FormatType

    def generic_resolve(self, f: FormatType, name: str) -> Any:
        if isinstance(getattr(type(f.format), name, None), FunctionType):
            return None
        value = _constant(f, name)
        if isinstance(value, np.ndarray):
            return types.Array(f.integer, value.ndim, "C", readonly=True)
        if isinstance(value, bool):
            return types.boolean
        if isinstance(value, int):
            if max(value, ~value).bit_length() >= f.width:
                raise TypeError(f"{f.path}.{name} does not fit a kernel, so only a primitive may read it")
            return f.integer
        if isinstance(value, str):
            return types.literal(value)
        return FormatType(f"{f.path}.{name}", value, f.width, f.tells_cause)


@lower_getattr_generic(FormatType)
def _lower_field(context: Any, builder: Any, f: FormatType, flag: Any, name: str) -> Any:
    field_type = context.typing_context.resolve_getattr(f, name)
    if isinstance(field_type, FormatType):
        return flag
    return context.get_constant_generic(builder, field_type, _constant(f, name))


@cache
def allow_method(name: str, parameters: int) -> None:
    """Let compiled code call the method of this name, on whichever class the format has."""

    def choose(f: FormatType, *arguments: Any) -> Callable[..., Any] | None:
        method = getattr(type(f.format), name, None)
        return method if isinstance(method, FunctionType) else None

    # Numba matches a call's arguments against this signature, so it must have no star.
    vars(choose)["__signature__"] = Signature(
        [Parameter(f"x{i}", Parameter.POSITIONAL_OR_KEYWORD) for i in range(parameters)]
    )
    overload_method(FormatType, name, jit_options=OPTIONS, strict=False)(choose)


def _fingerprint(f: Format) -> str:
    """A name that only formats of the same class and fields share, and that is the same in every process."""
    values = (getattr(f, field.name) for field in fields(f) if field.init)
    facts = [type(f), *(_fingerprint(value) if isinstance(value, Format) else value for value in values)]
    return f"{f}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def watcher(f: FormatType) -> Any:
    """A function for compiled code that gives this format, with no trouble yet."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        trouble = cgutils.alloca_once(builder, f.trouble)
        builder.store(f.trouble(0), trouble)
        return trouble

    return intrinsic(lambda _: (f(), generate))


@intrinsic
def note_trouble(_: Any, f: Any, condition: Any, cause: Any) -> Any:
    """If the condition holds, raise the flag; or where the kernel tells causes, keep this one if it is the first."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        trouble, holds, cause = arguments
        before = builder.load(trouble)
        if f.tells_cause:
            is_first = builder.and_(holds, builder.icmp_unsigned("==", before, _CAUSE(0)))
        builder.store(builder.select(is_first, cause, before) if f.tells_cause else builder.or_(before, holds), trouble)
        return context.get_dummy_value()

    return types.none(f, types.boolean, types.uint32), generate


@intrinsic
def trouble_of(_: Any, f: Any) -> Any:
    """The flag, or the cause."""
    result = types.uint32 if f.tells_cause else types.boolean
    return result(f), lambda context, builder, _, arguments: builder.load(arguments[0])
