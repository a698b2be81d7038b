"""What the kernels on bytes and their callers agree on. This module needs no Numba."""

POISON = -128
"""A table's entry where the computation panics. Quantizing never gives it: each type clamps above it, or panics."""

LINE_FIELDS = 8
"""The integers that `lines.fit` gives for a table."""
