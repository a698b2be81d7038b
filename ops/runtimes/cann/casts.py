"""aclnnCat's promotion and casts."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedpoint import DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL, I8, I16, I32, I64, U8, U16, U32, IntegerFormat
from ops.core.tensor import Tensor, wrap
from ops.runtimes.cann.products import DTYPES, FLOAT4, FLOAT8, WIDE_UNSIGNED, invalid
from ops.runtimes.floats import BFLOAT16, COMPLEX64, F16, F32, F64, FloatFormat

_LADDER = ((BOOL,), (I8, U8), (I16,), (I32,), (I64,), (F16, BFLOAT16), (F32,), (F64,), (COMPLEX64,))
_RUNG = {f: rung for rung, formats in enumerate(_LADDER) for f in formats}


def promote(first: DTypeLike, *others: DTypeLike) -> Format:
    """The dtype in which aclnnCat joins these, folding from the left.

    A mix that it refuses is a `CairoPanic`. A mix with a float8 or a float4 is `Unsupported`.

    >>> promote("i64", "f16"), promote("i8", "u8"), promote("f16", "bfloat16")
    (f16, i16, f32)
    """
    formats = list(map(as_format, (first, *others)))
    for f in formats:
        if f not in DTYPES:
            raise invalid(f"{f} is not one of CANN's dtypes")
    return reduce(_promoted, formats)


def _promoted(left: Format, right: Format) -> Format:
    if left is right:
        return left
    if {left, right} & {*FLOAT8, *FLOAT4}:
        raise Unsupported(
            f"CANN does not define mixing {left} with {right}: its code falls to f32 for want of a table entry"
        )
    if left is COMPLEX64 and right in (U16, U32):  # only in the code's table, and only in this order
        return COMPLEX64
    if left in WIDE_UNSIGNED or right in WIDE_UNSIGNED:
        raise invalid(f"{left} and {right} have no common dtype")
    if {left, right} == {F64, COMPLEX64}:
        raise invalid("f64 with complex64 gives complex128, which ConcatD does not take")
    if _RUNG[left] == _RUNG[right]:
        return _LADDER[_RUNG[left] + 1][0]
    return max(left, right, key=_RUNG.__getitem__)


def check_output_cast(source: Format, target: Format) -> None:
    """As the code has it. The page allows float to integer and complex to float, but the code is what runs."""
    if (
        (source is COMPLEX64 and target is not COMPLEX64)
        or (isinstance(source, FloatFormat) and isinstance(target, IntegerFormat))
        or (target is BOOL and source is not BOOL)
    ):
        raise invalid(f"the result is {source}, which aclnnCat does not cast to {target}")


def cast_exactly(tensor: Tensor, target: Format) -> Tensor:
    """A cast that `check_output_cast` allows. It must change no value: a device's rounding is not published."""
    source = tensor.dtype
    if source is target:
        return tensor
    values = source.values(tensor.codes.ravel())
    if isinstance(target, FloatFormat):
        cast = target.codes_of(values)
        kept = _same_values(values, target.values(cast).real)
    else:
        cast = values.astype(target.storage)
        kept = cast == values
    if not kept.all():
        value = values[np.argmin(kept)].item()
        raise Unsupported(
            f"the {source} value {value} has no exact {target}, "
            "and CANN does not publish how a device rounds, overflows or casts a NaN"
        )
    return wrap(cast.reshape(tensor.shape), target)


def _same_values(values: NDArray[Any], floats: NDArray[Any]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        same: NDArray[np.bool_] = values == floats
        if values.dtype.kind == "f":
            same &= np.signbit(values) == np.signbit(floats)
        elif values.itemsize == 8:
            # NumPy compares these in float64, which rounds them. So go back to integers too, where that is in range.
            in_range = floats < np.float64(np.iinfo(values.dtype).max + 1)
            same &= in_range & (floats.astype(values.dtype) == values)
    return same
