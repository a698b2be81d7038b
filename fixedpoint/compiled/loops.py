"""The two loops that carry an algorithm over arrays. Each marks the items that met trouble, and says if any did."""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from fixedpoint.compiled import CannotCompile, Entry
from fixedpoint.compiled.compiler import compile_function
from fixedpoint.compiled.format_type import met_trouble
from fixedpoint.compiled.primitives import serves
from fixedpoint.formats import Format

# compile_function binds these two anew for each kernel.
ALGORITHM: Any = None
watch: Any = None


@intrinsic
def _codes_at(_: Any, operands: Any, index: Any) -> Any:
    """Each array's element at `index` and each single code, all as int64."""
    result = types.UniTuple(types.int64, len(operands))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        codes = []
        for kind, value in zip(operands, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            if isinstance(kind, types.Array):
                pointer = builder.gep(context.make_array(kind)(context, builder, value).data, [arguments[1]])
                value = context.cast(
                    builder, context.unpack_value(builder, kind.dtype, pointer), kind.dtype, types.int64
                )
            codes.append(value)
        return context.make_tuple(builder, result, codes)

    return result(operands, types.uint64), generate


def elements(start: Any, stop: Any, out: Any, trouble: Any, operands: Any) -> Any:
    troubled = False
    for index in range(start, stop):
        f = watch()
        out[index] = ALGORITHM(f, *_codes_at(operands, index))
        trouble[index] = met_trouble(f)
        troubled |= met_trouble(f)
    return troubled


def rows(start: Any, stop: Any, out: Any, trouble: Any, operands: Any) -> Any:
    troubled = False
    for index in range(start, stop):
        f = watch()
        row = out[index]
        for column in range(len(row)):
            row[column] = 0
        ALGORITHM(f, np.int64(index), row, *operands)
        trouble[index] = met_trouble(f)
        troubled |= met_trouble(f)
    return troubled


def build(loop: str, algorithm: Any, f: Format, out: np.dtype[Any], *layout: tuple[np.dtype[Any], int] | None) -> Entry:
    """`layout` has each array operand's dtype and rank, and `None` for a single code."""
    if not serves(f):
        raise CannotCompile
    template, rank = (elements, 1) if loop == "elements" else (rows, 2)
    operands = [types.Array(from_dtype(x[0]), x[1], "C", readonly=True) if x else types.int64 for x in layout]
    # Unsigned indices spare each access the check for a negative one.
    signature = types.boolean(
        types.uint64, types.uint64, types.Array(from_dtype(out), rank, "C"), types.boolean[::1], types.Tuple(operands)
    )
    return compile_function(template, signature, algorithm, f)
