"""The loops that carry an algorithm over arrays. Each takes a range of items, and says whether any met trouble."""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from fixedpoint.compiled import Build, CannotCompile
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.format_type import FormatType, trouble_of
from fixedpoint.compiled.int128 import int128
from fixedpoint.formats import LONG, Format

# `prepare` binds these two anew for each kernel.
ALGORITHM: Any = None
watch: Any = None

_MOST_RANK = 64  # NumPy's


class _Flat(types.Array):
    """A C-contiguous array of any rank, seen as a vector. Flattening it in Python would cost as much as a small job."""

    def __init__(self, array: Any) -> None:
        super().__init__(array.dtype, 1, "C", not array.mutable, f"flat {array}", array.aligned)


register_model(_Flat)(models.ArrayModel)


@unbox(_Flat)
def _unbox_flat(kind: _Flat, array: Any, c: Any) -> Any:
    any_rank = c.context.make_array(types.Array(kind.dtype, _MOST_RANK, "C"))(c.context, c.builder)
    failed = c.pyapi.numba_array_adaptor(array, c.builder.bitcast(any_rank._getpointer(), cgutils.voidptr_t))
    flat = c.context.make_array(kind)(c.context, c.builder)
    size, step = any_rank.nitems, any_rank.itemsize
    c.context.populate_array(flat, data=any_rank.data, shape=[size], strides=[step], itemsize=step, meminfo=None)
    return NativeValue(flat._getvalue(), cgutils.is_not_null(c.builder, failed))


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    pointer = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return context.unpack_value(builder, kind.dtype, pointer, align=None if kind.aligned else 8)


@intrinsic
def _codes_at(_: Any, f: Any, operands: Any, index: Any) -> Any:
    """Each array's element at `index` and each single code, all in the kernel's own width."""
    result = types.UniTuple(f.integer, len(operands))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        codes = []
        for kind, value in zip(operands, cgutils.unpack_tuple(builder, arguments[1]), strict=True):
            if isinstance(kind, types.Array):
                place = arguments[2] if kind.ndim else arguments[2].type(0)
                kind, value = kind.dtype, _element(context, builder, kind, value, place)
            codes.append(context.cast(builder, value, kind, f.integer))
        return context.make_tuple(builder, result, codes)

    return result(f, operands, types.uint64), generate


def elements(start: Any, stop: Any, out: Any, operands: Any) -> Any:
    f = watch()
    for index in range(start, stop):
        out[index] = ALGORITHM(f, *_codes_at(f, operands, index))
    return trouble_of(f)


def attempts(start: Any, stop: Any, out: Any, causes: Any, operands: Any) -> Any:
    troubled = False
    for index in range(start, stop):
        f = watch()
        out[index] = ALGORITHM(f, *_codes_at(f, operands, index))
        causes[index] = trouble_of(f)
        troubled |= trouble_of(f) != 0
    return troubled


def rows(start: Any, stop: Any, out: Any, operands: Any) -> Any:
    f = watch()
    for index in range(start, stop):
        row = out[index]
        for column in range(len(row)):
            row[column] = 0
        ALGORITHM(f, np.int64(index), row, *operands)
    return trouble_of(f)


def _array(dtype: np.dtype[Any], rank: int, readonly: bool = True) -> Any:
    # LLVM would take an int128 to be aligned to 16 bytes, which NumPy does not promise.
    return types.Array(int128 if dtype == LONG else from_dtype(dtype), rank, "C", readonly, aligned=dtype != LONG)


def build(
    loop: str, algorithm: Any, f: Format, width: int, out: np.dtype[Any], *layout: tuple[np.dtype[Any], int] | None
) -> Build:
    """`layout` has each array operand's dtype and rank, and `None` for a single code that fits an int64."""
    if width not in f.kernel_widths:
        raise CannotCompile
    template = {"elements": elements, "attempts": attempts, "rows": rows}[loop]
    operands = [_array(*x) if x else types.int64 for x in layout]
    outputs = [_array(out, 1 + (template is rows), readonly=False), *[types.uint32[::1]] * (template is attempts)]
    if template is not rows:
        operands, outputs = ([_Flat(x) if getattr(x, "ndim", 0) else x for x in part] for part in (operands, outputs))
    # Unsigned indices spare each access the check for a negative one.
    signature = types.boolean(types.uint64, types.uint64, *outputs, types.Tuple(operands))
    return prepare(template, signature, algorithm, FormatType.of(f, width, tells_cause=template is attempts))
