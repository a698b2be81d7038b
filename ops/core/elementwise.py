"""Running an algorithm on each element of a tensor, or on each broadcast pair of two."""

from functools import partial

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.arrays import Algorithm, Operand
from fixedpoint.formats import Codes
from ops.core.broadcasting import spread
from ops.core.tensor import Shape, Tensor, adopt


def map_elements(algorithm: Algorithm, x: Tensor, *constants: int, out: Format | None = None) -> Tensor:
    """`algorithm(x.dtype, element, *constants)` for each element. Constants are codes or plain integers."""
    return apply_shaped(algorithm, x.dtype, x.shape, [x.codes.ravel(), *constants], out)


def map_pairs(algorithm: Algorithm, a: Tensor, b: Tensor, *constants: int, out: Format | None = None) -> Tensor:
    """`algorithm(a.dtype, x, y, *constants)` for each broadcast pair of elements."""
    if a.shape == b.shape and a.shape:
        return apply_shaped(algorithm, a.dtype, a.shape, [a.codes.ravel(), b.codes.ravel(), *constants], out)
    shape, (left, right), failure = spread(a, b)
    second = right.item(0) if b.size == 1 and right.size else right.ravel()
    if failure is None:
        return apply_shaped(algorithm, a.dtype, shape, [left.ravel(), second, *constants], out)
    # The elements before the bad index are computed first, and may panic first.
    _apply(algorithm, a.dtype, shape, [left, second, *constants], out)
    raise failure


def apply_shaped(algorithm: Algorithm, f: Format, shape: Shape, operands: list[Operand], out: Format | None) -> Tensor:
    """`arrays.apply` as a tensor of `shape`. A panic names the element's place and its operands."""
    return adopt(_apply(algorithm, f, shape, operands, out), shape, out or f)


def _apply(algorithm: Algorithm, f: Format, shape: Shape, operands: list[Operand], out: Format | None) -> Codes:
    try:
        return arrays.apply(algorithm, f, *operands, out=out)
    except CairoPanic as panic:
        (index,) = panic.element or (0,)
        panic.renumbered(partial(np.unravel_index, shape=shape))
        # An i8 operand of a fixed-point algorithm is a plain integer, not a code.
        panic.operands = tuple(
            str(x.item(index)) if x.dtype == np.int8 else f.raw_text(x.item(index))
            for x in operands
            if not isinstance(x, int)
        )
        raise
