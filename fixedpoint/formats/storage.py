"""How arrays of codes are stored.

NumPy computes with machine integers and with Python's integers. Kernels compute with machine integers and with *long*
codes: 128 bits in two's complement, which NumPy can only move.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Codes: TypeAlias = NDArray[Any]
"""Codes that NumPy can compute with."""
Stored: TypeAlias = NDArray[Any]
"""Codes that may be long."""

LONG = np.dtype([("low", np.uint64), ("high", np.int64)])
LONG_LIMIT = 1 << 127
"""Long codes run from `-LONG_LIMIT` to `LONG_LIMIT - 1`."""
LOW_WORD = (1 << 64) - 1


def holds_python_ints(codes: Stored) -> bool:
    return codes.dtype.hasobject


def is_long(codes: Stored) -> bool:
    return codes.dtype.kind == "V"


def to_long(codes: Stored) -> Stored:
    """Raises `OverflowError` on a magnitude from 2^127."""
    if is_long(codes):
        return codes
    long = np.empty(codes.shape, LONG)
    if holds_python_ints(codes):
        long["high"], long["low"] = codes >> 64, codes & LOW_WORD
    else:
        long["high"], long["low"] = codes >> 63, codes
    return long


def computable(codes: Stored) -> Codes:
    """Long codes as Python's integers, and any others as they are."""
    if not is_long(codes):
        return codes
    flat = codes.reshape(-1)
    result: Codes = flat["high"].astype(object) << 64 | flat["low"].astype(object)
    return result.reshape(codes.shape)


def code_of(item: Any) -> int:
    """One item of a stored array."""
    return int(item["high"]) << 64 | int(item["low"]) if isinstance(item, np.void) else int(item)


def shortened(long: Stored) -> Stored:
    """Long codes as int64 if they all fit, and otherwise as they are."""
    low = long["low"].astype(np.int64)
    return low if np.array_equal(low >> 63, long["high"]) else long


def stored_alike(arrays: Sequence[Stored]) -> Sequence[Stored]:
    """Arrays of one format in one storage, so that NumPy can mix them."""
    if not any(map(is_long, arrays)):
        return arrays
    try:
        return list(map(to_long, arrays))
    except OverflowError:
        return list(map(computable, arrays))
