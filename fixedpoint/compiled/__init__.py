"""Everything that needs Numba. Its modules are imported only when a kernel is worth loading."""

from collections.abc import Callable
from typing import Any, TypeAlias

Entry: TypeAlias = Callable[..., Any]
"""The entry point of a compiled kernel."""

TILE_ROWS, TILE_COLUMNS = 64, 256
"""The part of a matrix product that is one item of work."""
DOUBTFUL = 1 << 62
"""What a matrix kernel gives for an element that may have overflowed."""


class CannotCompile(Exception):
    """There is no kernel for this work, for a reason that is no fault, such as Numba being switched off."""
