"""The loops that carry an algorithm over arrays. Each takes a range of items, and says whether any met trouble."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from fixedpoint.compiled import Build, CannotCompile
from fixedpoint.compiled.compiler import prepare
from fixedpoint.compiled.integers.format_type import FormatType, trouble_of
from fixedpoint.compiled.integers.int128 import int128
from fixedpoint.formats import LONG, Format

# `prepare` binds these two anew for each kernel.
ALGORITHM: Any = None
watch: Any = None

_MOST_RANK = 64  # This is NumPy's limit.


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


def operand_at(context: Any, builder: Any, kind: Any, value: Any, index: Any, wanted: Any) -> Any:
    """An array's element or a single code, in the integer type that is wanted."""
    if isinstance(kind, types.Array):
        data = context.make_array(kind)(context, builder, value).data
        pointer = builder.gep(data, [index if kind.ndim else index.type(0)])
        kind, value = kind.dtype, context.unpack_value(builder, kind.dtype, pointer, align=None if kind.aligned else 8)
    return context.cast(builder, value, kind, wanted)


@intrinsic
def _codes_at(_: Any, f: Any, operands: Any, index: Any) -> Any:
    """Each array's element at `index` and each single code, all in the kernel's own width."""
    result = types.UniTuple(f.integer, len(operands))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pairs = zip(operands, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        codes = [operand_at(context, builder, *pair, arguments[2], f.integer) for pair in pairs]
        return context.make_tuple(builder, result, codes)

    return result(f, operands, types.uint64), generate


def elements(start: Any, stop: Any, out: Any, operands: Any) -> Any:
    troubled = False
    for index in range(start, stop):
        f = watch()  # LLVM vectorizes the loop only if it carries one plain `or` from each element to the next
        out[index] = ALGORITHM(f, *_codes_at(f, operands, index))
        troubled |= trouble_of(f)
    return troubled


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


def array_type(dtype: np.dtype[Any], rank: int, readonly: bool = True) -> Any:
    # LLVM would take an int128 to be aligned to 16 bytes, which NumPy does not promise.
    return types.Array(int128 if dtype == LONG else from_dtype(dtype), rank, "C", readonly, aligned=dtype != LONG)


def operand_types(layout: Iterable[tuple[np.dtype[Any], int] | None], *, is_flat: bool = True) -> Any:
    """`layout` has each array operand's dtype and rank, and `None` for a single code that fits an int64."""
    kinds = [array_type(*x) if x else types.int64 for x in layout]
    return types.Tuple([_Flat(kind) if is_flat and kind != types.int64 and kind.ndim else kind for kind in kinds])


def build(
    loop: str, algorithm: Any, f: Format, width: int, out: np.dtype[Any], *layout: tuple[np.dtype[Any], int] | None
) -> Build:
    if width not in f.kernel_widths:
        raise CannotCompile
    template = {"elements": elements, "attempts": attempts, "rows": rows}[loop]
    result = array_type(out, 2, readonly=False) if template is rows else _Flat(array_type(out, 1, readonly=False))
    outputs = (result, types.uint32[::1]) if template is attempts else (result,)
    # Unsigned indices spare each access the check for a negative one.
    signature = types.boolean(types.uint64, types.uint64, *outputs, operand_types(layout, is_flat=template is not rows))
    return prepare(template, signature, algorithm, FormatType.of(f, width, tells_cause=template is attempts))
