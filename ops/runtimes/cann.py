"""Ascend CANN's ConcatD and its wrapper aclnnCat. They follow the published rules, unconfirmed on hardware."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import prod
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic, DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL, I8, I16, I32, I64, U8, U16, U32, U64, IntegerFormat
from ops.core.kinds import ANY_TENSOR, CountKind, Kind
from ops.core.tensor import Tensor, checked_shape, wrap
from ops.core.traits import Types
from ops.limits import check_size
from ops.registry import operator
from ops.runtimes.floats import BFLOAT16, COMPLEX64, F16, F32, F64, FLOAT4, FLOAT8, FloatFormat
from ops.shapes.concatenation import join, joined_shape

__all__ = ["DTYPES", "PRODUCTS", "cat", "concat_d", "from_bytes", "promote", "to_bytes"]

BASE: Types = (F16, F32, F64, I8, I16, I32, I64, U8, BOOL, COMPLEX64)
WIDE_UNSIGNED: Types = (U16, U32, U64)
ALL_BUT_BFLOAT16: Types = (*BASE, *WIDE_UNSIGNED, *FLOAT8, *FLOAT4)
DTYPES: Types = (*ALL_BUT_BFLOAT16, BFLOAT16)

MAX_RANK = 8
NULL_POINTER = "161001"
INVALID_PARAMETER = "161002"


def invalid(step: str) -> CairoPanic:
    """A failed check. ConcatD has no published code of its own, so it borrows the wrapper's."""
    return CairoPanic(INVALID_PARAMETER, step)


@dataclass(frozen=True)
class Product:
    name: str
    concat_types: Types
    """These are the types that CANN's page on ConcatD lists."""
    cat_types: Types
    """From aclnnCat's code, which is what runs; its page lists more for some products. Empty if neither names it."""
    cat_doubt: str = ""
    """Why a call to aclnnCat that fails no check still has no known result."""
    most_inputs: int | None = None
    """If set, ConcatD needs 1 to this many inputs, none of them empty or past `MAX_RANK`."""


_KIRIN_TYPES = (F16, F32, I8, I16, I32, I64, U8, *WIDE_UNSIGNED)

PRODUCTS = (
    *(Product(name, DTYPES, DTYPES) for name in ("Ascend 950PR", "Ascend 950DT")),
    *(Product(name, (*BASE, BFLOAT16, *FLOAT8), (*BASE, BFLOAT16)) for name in ("Atlas A2", "Atlas A3")),
    Product("Atlas 200I/500 A2", ALL_BUT_BFLOAT16, (*BASE, BFLOAT16), "its code allows it, but its page does not"),
    *(Product(name, ALL_BUT_BFLOAT16, BASE) for name in ("Atlas inference", "Atlas training")),
    *(Product(name, _KIRIN_TYPES, (), "no source names it", 32) for name in ("Kirin X90", "Kirin 9030")),
)

# A product's name in lower case, with only its letters and digits. Products that share their rules may be named as one.
_SPELLINGS = {
    "Ascend 950PR": r"(ascend)?950(pr)?((ascend)?950dt)?",
    "Ascend 950DT": r"(ascend)?950dt",
    "Atlas A2": r"(atlas)?a2((atlas)?a3)?(training|inference)*",
    "Atlas A3": r"(atlas)?a3(training|inference)*",
    "Atlas 200I/500 A2": r"(atlas)?(200i|500|200i500)(a2)?(inference)?",
    "Atlas inference": r"(atlas)?inference((atlas)?training)?",
    "Atlas training": r"(atlas)?training",
    "Kirin X90": r"kirin|(kirin)?x90((kirin)?9030)?",
    "Kirin 9030": r"(kirin)?9030",
}


@lru_cache(maxsize=64)
def find_product(name: str | None) -> Product:
    """By name, in any letter case and spacing. By default it is Ascend 950PR, where every source allows every dtype."""
    if name is None:
        return PRODUCTS[0]
    squeezed = re.sub(r"[\W_]|series|products?|processors?", "", name.lower())
    for product in PRODUCTS:
        if re.fullmatch(_SPELLINGS[product.name], squeezed):
            return product
    raise ValueError(f"unknown product {name[:40]!r}; the products are {', '.join(p.name for p in PRODUCTS)}")


class DTypeKind(Kind):
    """The name of an element type."""

    def accept(self, value: Any, dtype: Format) -> str:
        return as_format(value).name


class ProductKind(Kind):
    """The name of a product."""

    def accept(self, value: Any, dtype: Format) -> str:
        if not isinstance(value, str):
            raise TypeError(f"expected a product's name, got {type(value).__name__}")
        return find_product(value).name


AnyTensor: TypeAlias = Annotated[Tensor, ANY_TENSOR]
Int64: TypeAlias = Annotated[int, CountKind(I64)]
DTypeName: TypeAlias = Annotated[DTypeLike, DTypeKind()]
ProductName: TypeAlias = Annotated[str, ProductKind()]


@operator("cann", DTYPES)
def concat_d(
    x: Sequence[AnyTensor], concat_dim: Int64, N: Int64 | None = 1, product: ProductName | None = None
) -> AnyTensor:
    """Copy tensors of one dtype side by side. Not confirmed on hardware.

    `N` is the number of inputs, or its default of 1; any other is `Unsupported`. A failed check is a `CairoPanic`
    with the message `161002`.

    >>> concat_d([Tensor((1, 2), [0.5, 6], "e2m1"), Tensor((1, 2), [-1, 3], "e2m1")], -1, N=2)
    Tensor((1, 4), [0.5, 6.0, -1.0, 3.0], 'e2m1')
    """
    device = find_product(product)
    if device.most_inputs:
        if not 1 <= len(x) <= device.most_inputs:
            raise invalid(f"{device.name} joins 1 to {device.most_inputs} inputs, not {len(x)}")
        if not all(tensor.size and tensor.ndim <= MAX_RANK for tensor in x):
            raise invalid(f"{device.name} takes no input that is empty or has more than {MAX_RANK} dimensions")
    if not x:
        raise Unsupported("CANN does not define ConcatD without inputs")
    _check_dtypes([x[0].dtype], device.concat_types, device)
    for index, tensor in enumerate(x):
        if tensor.dtype is not x[0].dtype:
            raise invalid(f"input {index} is {tensor.dtype} and input 0 is {x[0].dtype}; only cat promotes")
    axis = _checked_axis(x, concat_dim)
    if N not in (None, 1, len(x)):
        raise Unsupported(f"N is {N} and there are {len(x)} inputs, which CANN does not define")
    return join(x, axis)


@operator("cann", DTYPES)
def cat(
    tensors: Sequence[AnyTensor | None] | None,
    dim: Int64,
    out_dtype: DTypeName | None = None,
    product: ProductName | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> AnyTensor:
    """Promote tensors to one dtype, join them, and cast the result. Not confirmed on hardware.

    Inputs of shape `[0]` are dropped first; if none is left, the result has that shape. `out_dtype` defaults to the
    promoted dtype. A failed check is a `CairoPanic` with the message `161002`, or `161001` for a `None` tensor.
    A cast that would change a value is `Unsupported`.

    >>> cat([Tensor((1,), [3], "i64"), Tensor((1,), [0.5], "f16")], 0)
    Tensor((2,), [3.0, 0.5], 'f16')
    """
    given = [tensor for tensor in tensors or () if tensor is not None]
    if tensors is None or len(given) < len(tensors):
        raise CairoPanic(NULL_POINTER, "the list of tensors, or one of them, is null")
    device, asked = find_product(product), [] if out_dtype is None else [as_format(out_dtype)]
    if not device.cat_types:
        raise _doubted(device)
    if not (inputs := [tensor for tensor in given if tensor.shape != (0,)]):
        return Tensor((0,), [], asked[0] if asked else given[0].dtype if given else dtype)
    dtypes = list(dict.fromkeys(tensor.dtype for tensor in inputs))
    _check_dtypes([*dtypes, *asked], device.cat_types, device)
    # Every check fails with the same code. Shapes come early here, so that a sure failure wins over an open question.
    if inputs[0].ndim > MAX_RANK:
        raise invalid(f"an input has at most {MAX_RANK} dimensions, not {inputs[0].ndim}")
    axis = _checked_axis(inputs, dim)
    promoted = promote(*dtypes)
    target = asked[0] if asked else promoted
    check_output_cast(promoted, target)
    if device.cat_doubt:
        raise _doubted(device)
    # A lone input with elements skips the promoted dtype, which might not hold its values.
    common = target if sum(tensor.size > 0 for tensor in inputs) == 1 else promoted
    result = cast_exactly(join([cast_exactly(tensor, common) for tensor in inputs], axis), target)
    byte_count(result.size, target)  # refuses half a byte of float4
    return result


def _doubted(device: Product) -> Unsupported:
    return Unsupported(f"it is open whether aclnnCat runs on {device.name}: {device.cat_doubt}")


def _check_dtypes(dtypes: Iterable[Format], allowed: Types, device: Product) -> None:
    for dtype in dtypes:
        if dtype not in allowed:
            raise invalid(f"{device.name} takes {', '.join(map(str, allowed))}, and not {dtype}")


def _checked_axis(tensors: Sequence[Tensor], dim: int) -> int:
    """The non-negative axis, once the shapes are known to join along it."""
    rank = tensors[0].ndim
    if not -rank <= dim < rank:
        raise invalid(f"there is no dimension {dim} in shape {list(tensors[0].shape)}")
    axis = dim % rank
    joined_shape([tensor.shape for tensor in tensors], axis, INVALID_PARAMETER, INVALID_PARAMETER)
    for tensor in tensors:
        if tensor.dtype in FLOAT4 and prod(tensor.shape[axis:]) % 2:
            shape = list(tensor.shape)
            raise invalid(f"float4 moves in whole bytes, and shape {shape} is odd from dimension {axis} on")
    return axis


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


def byte_count(size: int, f: Format) -> int:
    """The bytes that so many elements fill."""
    if f not in DTYPES:
        raise TypeError(f"{f} is not one of CANN's dtypes")
    if f in FLOAT4 and size % 2:
        raise Unsupported(f"{size} elements of {f} leave half a byte, whose content CANN does not publish")
    return size // 2 if f in FLOAT4 else size * f.storage.itemsize


def to_bytes(tensor: Tensor) -> bytes:
    """The even-indexed float4 takes the low nibble, as in CANN's test data for other operators.

    >>> to_bytes(Tensor((4,), [0.5, 1, 6, -6], "e2m1")).hex()
    '21f7'
    """
    byte_count(tensor.size, tensor.dtype)
    codes = tensor.codes.ravel()
    if tensor.dtype in FLOAT4:
        codes = codes[::2] | codes[1::2] << 4
    return codes.astype(codes.dtype.newbyteorder("<"), copy=False).tobytes()


def from_bytes(data: bytes, shape: Iterable[int], dtype: DTypeLike) -> Tensor:
    """The inverse of `to_bytes`."""
    f, dimensions, octets = as_format(dtype), checked_shape(shape), np.frombuffer(data, np.uint8)
    if len(octets) != (needed := byte_count(check_size(dimensions), f)):
        raise ValueError(f"shape {list(dimensions)} of {f} needs {needed} bytes, not {len(octets)}")
    if f is BOOL:
        return Tensor.from_raw(octets.reshape(dimensions), f)
    if f in FLOAT4:
        octets = np.column_stack([octets & 0xF, octets >> 4])
    return wrap(octets.view(f.storage.newbyteorder("<")).astype(f.storage).reshape(dimensions), f)
