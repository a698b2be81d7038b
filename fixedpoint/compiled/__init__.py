"""Everything that needs Numba. Its modules are imported only when a kernel is worth loading."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from zlib import crc32

from fixedpoint.formats import Format

Entry: TypeAlias = Callable[..., Any]
"""The entry point of a compiled kernel."""


# Without reference counts or division checks, and fully inlined, a loop has no calls left and can be vectorized.
OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": True}

UNDECIDED = 1
"""The cause of trouble that may be no panic, such as a magnitude that is too large for the kernel alone."""

Layout: TypeAlias = Format | tuple["Layout", ...] | None
"""The types of a user's arguments or result: a format, `None` for a Python integer, or a tuple, perhaps a named one."""

OWN_MODULES = ("fixedpoint.", "ops.core.", "ops.cubit.", "ops.elementwise", "ops.registry")
"""A panic in one of these is reported on the user's line that called it."""

TILE_ROWS, TILE_COLUMNS = 64, 256
"""The part of a matrix product that is one item of work."""
DOUBTFUL = 1 << 62
"""What a matrix kernel gives for an element that may have overflowed."""

POISON = -128
"""A table's entry where the computation panics. Quantizing never gives it: each type clamps above it, or panics."""

LINE_BYTES = 69
"""The size of what `lines.fit` gives for a table."""


def cause_of(text: str) -> int:
    """The number for one cause of panics. It is the same in every process, and is neither 0 nor `UNDECIDED`."""
    return crc32(text.encode()) | 2


class Build(NamedTuple):
    """A kernel that is ready to be loaded."""

    key: str
    """A digest of all that shapes its code."""
    load: Callable[[Path], Entry]
    """Read the kernel from its file in the cache, or else compile it and write that file."""


class CannotCompile(Exception):
    """There is no kernel for this work, for a reason that is no fault, such as Numba being switched off."""
