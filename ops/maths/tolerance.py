"""Orion's `==` on tensors, after `tensor_eq` in each of its `tensor/implementations/`."""

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import BOOL, FixedFormat, NumberFormat, magnitude
from fixedpoint.panics import UNWRAP_FAILED
from ops.core.tensor import Tensor
from ops.core.traits import ORION
from ops.elementwise import apply_shaped
from ops.registry import operator

__all__ = ["eq"]


def is_close(f: FixedFormat, a: int, b: int) -> bool:
    difference = f.sub(a, b)
    return magnitude(f.div(difference, a) if magnitude(a) else difference) <= f.tolerance


@operator("tensor", ORION)
def eq(lhs: Tensor, rhs: Tensor) -> bool:
    """Orion's tolerant `==`, which its tests use. To compare bits, use Python's `==` on the tensors instead.

    A fixed-point element may differ by 0.9% of the one in `lhs` (0.00176% in FP32x32). For i8 and FP64x64 the data are
    not compared at all. `rhs` may have further axes, and then only the start of its data counts. Panics if `rhs` has
    too few axes, or if a difference or its ratio overflows before any element is found unequal.

    >>> a, b = Tensor.from_float([100], "fp16x16"), Tensor.from_float([100.5], "fp16x16")
    >>> eq(a, b), a == b
    (True, False)
    """
    f = lhs.dtype
    if lhs.shape[: rhs.ndim] != rhs.shape[: lhs.ndim]:
        return False
    if rhs.ndim < lhs.ndim:
        raise CairoPanic(UNWRAP_FAILED, "the right tensor has fewer axes than the left")
    if isinstance(f, NumberFormat) and not f.eq_reads_data:
        return True
    if rhs.size < lhs.size:
        raise CairoPanic(UNWRAP_FAILED, "the right tensor has no elements")
    left, right = lhs.codes.ravel(), rhs.codes.ravel()[: lhs.size]
    if not isinstance(f, FixedFormat):
        return np.array_equal(left, right)

    def all_close(shape: tuple[int, ...], count: int) -> bool:
        return bool(apply_shaped(is_close, f, shape, [left[:count], right[:count]], BOOL).codes.all())

    try:
        return all_close(lhs.shape, lhs.size)
    except CairoPanic as panic:
        # Orion stops at the first unequal element, and so never meets a later overflow.
        before = int(np.ravel_multi_index(panic.element, lhs.shape)) if panic.element else 0
        if all_close((before,), before):
            raise
        return False
