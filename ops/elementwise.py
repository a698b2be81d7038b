"""Running an algorithm on each element of a tensor, or on each broadcast pair of two."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.arrays import Algorithm, ArrayOrCode
from fixedpoint.formats import LONG, Stored, code_of
from ops.core.broadcasting import spread
from ops.core.prepared import Blank, PreparedCall
from ops.core.tensor import Shape, Tensor, adopt


def map_elements(algorithm: Algorithm, x: Tensor, *constants: int, out: Format | None = None) -> Tensor:
    """`algorithm(x.dtype, element, *constants)` for each element. Constants are codes or plain integers."""
    return map_together(algorithm, x.dtype, [x], constants, out)


def map_pairs(algorithm: Algorithm, a: Tensor, b: Tensor, *constants: int, out: Format | None = None) -> Tensor:
    """`algorithm(a.dtype, x, y, *constants)` for each broadcast pair of elements."""
    if a.shape == b.shape and a.shape:
        return map_together(algorithm, a.dtype, [a, b], constants, out)
    shape, (left, right), failure = spread(a, b)
    second = code_of(right.flat[0]) if b.size == 1 and right.size else right.ravel()
    if failure is None:
        return apply_shaped(algorithm, a.dtype, shape, [left.ravel(), second, *constants], out)
    # The elements before the bad index are computed first, and may panic first.
    _apply(algorithm, a.dtype, shape, [left, second, *constants], out)
    raise failure


def arithmetic(name: str, lhs: Tensor, rhs: Tensor) -> Tensor:
    """The format's method of this name on each broadcast pair, for operators whose arguments are already checked."""
    return map_pairs(getattr(type(lhs.dtype), name), lhs, rhs)


def map_together(
    algorithm: Algorithm, f: Format, tensors: Sequence[Tensor], constants: Sequence[int], out: Format | None
) -> Tensor:
    """`algorithm(f, *elements, *constants)` for one tensor, or for two of one shape."""
    shape = tensors[0].shape
    if type(tensors[0]) is Blank:
        return Blank.of(shape, out or f, tensors, _prepared(algorithm, f, tensors, constants, out or f))
    return apply_shaped(algorithm, f, shape, [*(x.stored.ravel() for x in tensors), *constants], out)


def _prepared(
    algorithm: Algorithm, f: Format, blanks: Sequence[Tensor], constants: Sequence[int], out: Format
) -> PreparedCall | None:
    shape, count = blanks[0].shape, blanks[0].size
    storages = [LONG if x.dtype.exceeds_machine else x.dtype.storage for x in blanks]
    choice = arrays.kernel_for_small_calls(algorithm, f, count, storages, constants, out)
    if choice is None:
        return None
    (kernel, storage, codes), first, last = choice, storages[0], storages[-1]

    def run(inputs: tuple[Stored, ...]) -> Tensor | None:
        if (entry := kernel.entry()) is None or inputs[0].dtype is not first or inputs[-1].dtype is not last:
            kernel.missed()
            return None
        result = np.empty(shape, storage)
        if entry(0, count, result, inputs + codes):
            return None
        return adopt(result, shape, out)

    return run


def apply_shaped(
    algorithm: Algorithm, f: Format, shape: Shape, operands: list[ArrayOrCode], out: Format | None
) -> Tensor:
    """`arrays.apply` as a tensor of `shape`. A panic names the element's place and its operands."""
    return adopt(_apply(algorithm, f, shape, operands, out), shape, out or f)


def _apply(algorithm: Algorithm, f: Format, shape: Shape, operands: list[ArrayOrCode], out: Format | None) -> Stored:
    try:
        return arrays.Elements(algorithm, f, operands, out or f).run()
    except CairoPanic as panic:
        (index,) = panic.element or (0,)
        panic.renumbered(partial(np.unravel_index, shape=shape))
        # An i8 operand of a fixed-point algorithm is a plain integer, not a code.
        panic.operands = tuple(
            str(x.item(index)) if x.dtype == np.int8 else f.raw_text(code_of(x[index]))
            for x in operands
            if not isinstance(x, int)
        )
        raise
