"""Formats inside compiled code.

There a format is a type: its fields are compile-time constants and its methods are compiled from their Python source.
Its only run-time value is a pointer to the flag that the primitives raise when they meet trouble.
"""

from collections.abc import Callable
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

from fixedpoint.formats import FORMATS

# Without reference counts or division checks, and fully inlined, a loop has no calls left and can be vectorized.
OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}

_FLAG = ir.IntType(1)


class RecordType(types.Type):
    """A format, or a record nested in one, named by its path: `fp16x16`, `fp16x16.wide`."""

    def __init__(self, path: str, record: Any) -> None:
        super().__init__(f"Record({path})")
        self.path, self.record = path, record


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record_type: RecordType) -> None:
        super().__init__(manager, record_type, _FLAG.as_pointer())


def _constant(value: Any) -> Any:
    """A field as compiled code sees it. A tuple of integers becomes an array, which can be indexed at run time."""
    return np.array(value, np.int64) if type(value) is tuple else value


@infer_getattr
class _Fields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record_type: RecordType, name: str) -> Any:
        if isinstance(getattr(type(record_type.record), name, None), FunctionType):
            return None
        value = _constant(getattr(record_type.record, name))
        if isinstance(value, np.ndarray):
            return types.Array(types.int64, value.ndim, "C", readonly=True)
        if isinstance(value, bool):
            return types.boolean
        if isinstance(value, int):
            if value.bit_length() > 63:
                raise TypeError(f"{record_type.path}.{name} does not fit an int64, so only a primitive may read it")
            return types.int64
        return types.literal(value) if isinstance(value, str) else RecordType(f"{record_type.path}.{name}", value)


@lower_getattr_generic(RecordType)
def _lower_field(context: Any, builder: Any, record_type: RecordType, flag: Any, name: str) -> Any:
    field_type = context.typing_context.resolve_getattr(record_type, name)
    if isinstance(field_type, RecordType):
        return flag
    return context.get_constant_generic(builder, field_type, _constant(getattr(record_type.record, name)))


@cache
def allow_method(name: str, parameters: int) -> None:
    """Let compiled code call the method of this name, on whichever class the format has."""

    def choose(record_type: RecordType, *arguments: Any) -> Callable[..., Any] | None:
        method = getattr(type(record_type.record), name, None)
        return method if isinstance(method, FunctionType) else None

    # Numba matches a call's arguments against this signature, so it must have no star.
    vars(choose)["__signature__"] = Signature(
        [Parameter(f"x{i}", Parameter.POSITIONAL_OR_KEYWORD) for i in range(parameters)]
    )
    overload_method(RecordType, name, jit_options=OPTIONS, strict=False)(choose)


@intrinsic(prefer_literal=True)
def watch(_: Any, name: Any) -> Any:
    """The named format, with a flag that is down."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        flag = cgutils.alloca_once(builder, _FLAG)
        builder.store(_FLAG(0), flag)
        return flag

    return RecordType(name.literal_value, FORMATS[name.literal_value])(name), generate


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
