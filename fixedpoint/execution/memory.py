"""Memory for large results. The system takes longer to hand out fresh pages than a kernel takes to fill them."""

import weakref
from collections import deque
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_BYTES = 1 << 20
_MOST_BYTES = 1 << 27
_ALIGNMENT = 64

_spare: deque[NDArray[np.uint8]] = deque(maxlen=2)
"""The memory of the last results that were dropped."""


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`np.empty`, in the memory of an earlier result of about this size if one has been dropped."""
    count = prod(shape)
    if not _LEAST_BYTES <= (size := count * dtype.itemsize) <= _MOST_BYTES:
        return np.empty(shape, dtype)
    block = _block(size + _ALIGNMENT)
    # Every view of this array keeps it alive, since NumPy cannot see through the memoryview to the block.
    array = np.frombuffer(block.data, dtype, count, -block.ctypes.data % _ALIGNMENT)
    weakref.finalize(array, _spare.append, block)
    return array.reshape(shape)


def _block(size: int) -> NDArray[np.uint8]:
    with suppress(IndexError):  # another thread took the last one
        for _ in range(len(_spare)):
            if size <= (block := _spare.popleft()).size <= size + size // 4:
                return block
            _spare.append(block)
    return np.empty(size, np.uint8)
