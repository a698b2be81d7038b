"""Formats inside compiled code.

There a format is a type: its fields are compile-time constants and its methods are compiled from their Python source.
Its only run-time value is a pointer to the flag that the primitives raise when they meet trouble.
"""

import hashlib
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from inspect import Parameter, Signature
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, overload_method, register_model

from fixedpoint.formats import Format

# Without reference counts or division checks, and fully inlined, a loop has no calls left and can be vectorized.
OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}

_FLAG = ir.IntType(1)


class FormatType(types.Type):
    """A format, or a part of one such as its constants. Equal paths mean equal contents."""

    def __init__(self, path: str, contents: Any) -> None:
        super().__init__(f"Format({path})")
        self.path, self.format = path, contents


@register_model(FormatType)
class _FormatModel(models.PrimitiveModel):
    def __init__(self, manager: Any, f: FormatType) -> None:
        super().__init__(manager, f, _FLAG.as_pointer())


def _constant(value: Any) -> Any:
    """A field as compiled code sees it. A tuple of integers becomes an array, which can be indexed at run time."""
    return np.array(value, np.int64) if type(value) is tuple else value


@infer_getattr
class _Fields(AttributeTemplate):
    key = FormatType

    def generic_resolve(self, f: FormatType, name: str) -> Any:
        if isinstance(getattr(type(f.format), name, None), FunctionType):
            return None
        value = _constant(getattr(f.format, name))
        if isinstance(value, np.ndarray):
            return types.Array(types.int64, value.ndim, "C", readonly=True)
        if isinstance(value, bool):
            return types.boolean
        if isinstance(value, int):
            if value.bit_length() > 63:
                raise TypeError(f"{f.path}.{name} does not fit an int64, so only a primitive may read it")
            return types.int64
        return types.literal(value) if isinstance(value, str) else FormatType(f"{f.path}.{name}", value)


@lower_getattr_generic(FormatType)
def _lower_field(context: Any, builder: Any, f: FormatType, flag: Any, name: str) -> Any:
    field_type = context.typing_context.resolve_getattr(f, name)
    if isinstance(field_type, FormatType):
        return flag
    return context.get_constant_generic(builder, field_type, _constant(getattr(f.format, name)))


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


def fingerprint(f: Format) -> str:
    """A name that only formats of the same class and fields share, and that is the same in every process."""
    values = (getattr(f, field.name) for field in fields(f) if field.init)
    facts = [type(f), *(fingerprint(value) if isinstance(value, Format) else value for value in values)]
    return f"{f}_{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def watcher(f: Format) -> Any:
    """A function for compiled code that gives this format, with a flag that is down."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        flag = cgutils.alloca_once(builder, _FLAG)
        builder.store(_FLAG(0), flag)
        return flag

    return intrinsic(lambda _: (FormatType(fingerprint(f), f)(), generate))


@intrinsic
def note_trouble(_: Any, f: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        flag, raised = arguments
        builder.store(builder.or_(builder.load(flag), raised), flag)
        return context.get_dummy_value()

    return types.none(f, types.boolean), generate


@intrinsic
def met_trouble(_: Any, f: Any) -> Any:
    return types.boolean(f), lambda context, builder, _, arguments: builder.load(arguments[0])
