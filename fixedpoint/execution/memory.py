"""Memory for large results. The system takes longer to hand out fresh pages than a kernel takes to fill them."""

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_BYTES = 1 << 20
_MOST_BYTES = 1 << 28
_ALIGNMENT = 64

_spare: deque[memoryview] = deque(maxlen=2)
"""The memory of the last results that were dropped."""


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`np.empty`, in the memory of an earlier result of about this size if one has been dropped."""
    count = prod(shape)
    if not _LEAST_BYTES <= (size := count * dtype.itemsize) <= _MOST_BYTES or dtype.hasobject:
        return np.empty(shape, dtype)
    block = _block(size)
    # Every view of this array keeps it alive, since NumPy cannot see through a memoryview.
    array = np.frombuffer(block, dtype, count)
    # By default a finalizer also runs at exit, when the array may still be in use.
    weakref.finalize(array, _keep, block).atexit = False
    return array.reshape(shape)


def allocator(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], NDArray[Any]]:
    """`empty` for many calls alike. A small one then costs only NumPy's own time."""
    return partial(np.empty if prod(shape) * dtype.itemsize < _LEAST_BYTES else empty, shape, dtype)


def _keep(block: memoryview) -> None:
    if len(block) > _MOST_BYTES // 2:  # Keeping two blocks this large would waste memory.
        _spare.clear()
    _spare.append(block)


def _block(size: int) -> memoryview:
    with suppress(IndexError):  # Another thread took the last one.
        for _ in range(len(_spare)):
            if size <= len(block := _spare.popleft()) <= size + size // 4:
                return block
            _spare.append(block)
    fresh = np.empty(size + _ALIGNMENT, np.uint8)
    return fresh[-fresh.ctypes.data % _ALIGNMENT :][:size].data
