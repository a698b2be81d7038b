"""ConcatD, and the aclnnCat wrapper around it."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Annotated, Any, TypeAlias

from fixedpoint import CairoPanic, DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import I64
from ops.core.joins import join, joined_shape
from ops.core.kinds import ANY_TENSOR, CountKind, Kind
from ops.core.tensor import Tensor
from ops.core.traits import Types
from ops.registry import operator
from ops.runtimes.cann.casts import cast_exactly, check_output_cast, promote
from ops.runtimes.cann.memory import byte_count
from ops.runtimes.cann.products import DTYPES, FLOAT4, MAX_RANK, NULL_POINTER, Product, find_product, invalid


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
    joined_shape([tensor.shape for tensor in tensors], axis, lambda _, step: invalid(step))
    for tensor in tensors:
        if tensor.dtype in FLOAT4 and prod(tensor.shape[axis:]) % 2:
            shape = list(tensor.shape)
            raise invalid(f"float4 moves in whole bytes, and shape {shape} is odd from dimension {axis} on")
    return axis
