"""Making a large result a piece at a time, so that what each piece needs on the way stays in the processor's cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays, memory
from fixedpoint.formats import Stored, holds_python_ints
from ops.core.checks import row_major_steps
from ops.core.tensor import Shape

GATHERED_ELEMENTS = 1 << 17
"""How many values an interpolation copies out of its input at a time."""


def pieces(shape: Sequence[int], most: int) -> Iterator[tuple[slice, ...]]:
    """Cut a shape into boxes of at most `most` items, or of one, that follow each other in row-major order."""
    widths = [max(most // step, 1) for step in row_major_steps(shape)]
    cuts = ([slice(i, i + width) for i in range(0, length, width)] for length, width in zip(shape, widths, strict=True))
    return product(*cuts)


def assembled(shape: Shape, parts: Iterable[tuple[Any, Stored]]) -> Stored:
    """The array that some parts fill. Each is an index and the codes that go there, which may differ in storage."""
    place, codes = next(parts := iter(parts))
    if codes.size == prod(shape):
        return codes
    result = np.zeros(shape, object) if holds_python_ints(codes) else memory.empty(shape, codes.dtype)
    result[place] = codes
    for place, codes in parts:
        result = arrays.with_supplied(result, place, codes)
    return result


def first_failing(count: int, run: Callable[[slice], object]) -> int:
    """The first of some independent items on which `run` panics, or `count` if there is none."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        try:
            run(slice(low, middle + 1))
            low = middle + 1
        except CairoPanic:
            high = middle
    return low
