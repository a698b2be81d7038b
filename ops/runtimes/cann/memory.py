"""A tensor as the bytes that a device holds: little-endian, with float4 packed two to a byte."""

from collections.abc import Iterable

import numpy as np

from fixedpoint import DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL
from ops.core.tensor import Tensor, checked_shape, wrap
from ops.limits import check_size
from ops.runtimes.cann.products import DTYPES, FLOAT4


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
