"""Orion's broadcasting (`tensor/helpers.cairo`).

Shapes are matched as in NumPy, with three departures:
- an operand of lower rank is not stretched along its own dimensions of 1, so its index runs off its data;
- 0 against 1 gives 1, and then there is no element to read;
- two tensors of rank 0 have no index to unravel.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import Stored
from fixedpoint.panics import DIVISION_BY_ZERO
from ops.core.checks import out_of_bounds, row_major_steps
from ops.core.methods import NUMBER_TYPES
from ops.core.tensor import Shape, Tensor, exact_code, wrap
from ops.limits import check_size

_COPIED = 2000  # up to this many elements, copying is quicker than making a broadcast view


@lru_cache(maxsize=256)
def broadcast_shape(first: Shape, second: Shape) -> Shape:
    pairs = list(zip_longest(reversed(first), reversed(second), fillvalue=1))
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise CairoPanic("tensors shape must match", f"{list(first)} does not broadcast with {list(second)}")
    return tuple(map(max, reversed(pairs)))


def broadcast(a: Tensor, b: Tensor) -> tuple[Stored, Stored]:
    """Both tensors' codes in their common shape, for work that cannot panic by itself."""
    if a.shape == b.shape and a.shape:
        return a.stored, b.stored
    _, (left, right), failure = spread(a, b)
    if failure is not None:
        raise failure
    return left, right


def _stretched(codes: Stored, shape: Shape) -> Stored:
    if codes.shape == shape:
        return codes
    if prod(shape) > _COPIED:
        return np.broadcast_to(codes, shape)
    copy = np.empty(shape, codes.dtype)
    copy[...] = codes
    return copy


def spread(a: Tensor, b: Tensor) -> tuple[Shape, list[Any], CairoPanic | None]:
    """The common shape and each operand spread over it; or, with the panic, flat and cut off where indexing fails."""
    tensors, shape = (a, b), broadcast_shape(a.shape, b.shape)
    if not shape:
        raise CairoPanic("shape cannot be empty", "both tensors have rank 0")
    if not 0 < prod(shape) <= max(tensor.size for tensor in tensors):
        check_size(shape)
    if 0 in shape:
        return shape, [np.empty(shape, tensor.stored.dtype) for tensor in tensors], None
    if any(tensor.size == 0 and tensor.ndim == len(shape) for tensor in tensors):
        raise CairoPanic(DIVISION_BY_ZERO, "Orion takes an index modulo a dimension of 0")
    unstretched = [t for t in tensors if t.ndim < len(shape) and t.shape != shape[len(shape) - t.ndim :]]
    if not unstretched:
        return shape, [_stretched(tensor.stored, shape) for tensor in tensors], None
    (short,) = unstretched
    trailing = shape[len(shape) - short.ndim :]
    strides = row_major_steps(short.shape)
    offsets = np.ravel(sum(i * s for i, s in zip(np.indices(trailing, sparse=True), strides, strict=True)))
    valid = int(np.argmax(offsets >= short.size))
    step = f"Orion does not stretch {list(short.shape)} to {list(shape)}, because its rank is lower"
    before = [
        t.stored.ravel()[offsets[:valid]] if t is short else _stretched(t.stored, shape).flat[:valid] for t in tensors
    ]
    return shape, before, out_of_bounds(step)


def numbers_as_tensors(values: Sequence[Any], named: Format | None) -> Sequence[Any]:
    """The operands of an elementwise operator, with each number made a tensor that broadcasts with the others."""
    tensors = [x for x in values if isinstance(x, Tensor)]
    if len(tensors) == len(values) or not tensors:
        return values
    f, shape = named or tensors[0].dtype, max((x.shape for x in tensors), key=len)
    # Orion stretches no tensor of a lower rank, nor a dimension of 1 to one of 0.
    shape = tuple(min(length, 1) for length in shape) or (1,)
    return [
        wrap(np.broadcast_to(f.pack(exact_code(x, f)), shape), f) if isinstance(x, NUMBER_TYPES) else x for x in values
    ]
