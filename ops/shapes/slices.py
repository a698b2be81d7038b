"""Cutting ranges out of a tensor (`slice` in `tensor/core.cairo`, and `manipulation/split*.cairo`)."""

import builtins
from collections.abc import Sequence
from itertools import accumulate, pairwise

from fixedpoint import CairoPanic
from fixedpoint.formats import U32
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import as_i32, check_axis, check_unravels, out_of_bounds, quotient
from ops.core.kinds import U32Tensor, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import ORION
from ops.limits import TooLarge
from ops.registry import operator
from ops.shapes.reshapes import reshaped

__all__ = ["slice", "split", "split_to_sequence"]

MAX_PARTS = 1_000_000
"""The most tensors that one split may make."""


@operator("tensor", ORION)
def slice(
    x: Tensor,
    /,
    starts: Sequence[Usize],
    ends: Sequence[Usize],
    axes: Sequence[Usize] | None = None,
    steps: Sequence[Usize] | None = None,
) -> Tensor:
    """A range along each named axis, by default the first ones. Nothing can be negative.

    Ends are clipped. An axis that the tensor lacks is ignored, and of two ranges for one axis the first counts.

    >>> slice(Tensor((2, 3), [1, 2, 3, 4, 5, 6], "i8"), [0], [9], axes=[1], steps=[2])
    Tensor((2, 2), [1, 3, 4, 6], 'i8')
    """
    if not starts and (axes is None or steps is None):
        raise CairoPanic("u32_sub Overflow", "Orion cannot make default axes or steps when there are no starts")
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    for name, given in (("Ends", ends), ("Axes", axes), ("Steps", steps)):
        if len(given) != len(starts):
            raise CairoPanic(f"{name} and starts len unequal", f"{len(starts)} starts, but {len(given)} {name.lower()}")
    check_unravels(x)
    ranges = []
    for axis, dimension in enumerate(x.shape):
        named = axes.index(axis) if axis in axes else None
        bounds = (0, dimension, 1) if named is None else (starts[named], ends[named], steps[named])
        ranges.append(_range(dimension, *bounds))
    return wrap(x.stored[tuple(ranges)], x.dtype)


def _range(dimension: int, start: int, end: int, step: int) -> builtins.slice:
    if (length := min(end, dimension) - start) <= 0:
        return builtins.slice(0)
    if step == 0:
        raise CairoPanic("u32_sub Overflow", "a step is 0")
    if length + step - 1 > U32.high:
        raise CairoPanic("u32_add Overflow", f"Orion adds the step {step} to the length {length}")
    return builtins.slice(start, end, step)


@operator("tensor", ORION)
def split(x: Tensor, /, axis: Usize, num_outputs: Usize | None = None, spl: U32Tensor | None = None) -> list[Tensor]:
    """Cut a tensor into `num_outputs` parts, or into parts of the sizes `spl`.

    `axis` decides the sizes, but the cut is always along axis 1, and for axis 0 along both 0 and 1. So only a vector,
    or axis 1, splits as in ONNX. The sizes need not add up to the dimension.

    >>> split(Tensor((2, 2), [1, 2, 3, 4], "i8"), axis=0, num_outputs=2)
    [Tensor((1, 1), [1], 'i8'), Tensor((1, 1), [4], 'i8')]
    """
    if (num_outputs is None) == (spl is None):
        raise CairoPanic("split or num_outputs not both.", "give exactly one of num_outputs and spl")
    check_axis(x.shape, axis)
    return _parts(x, axis, _even_sizes(x.shape[axis], num_outputs or 0) if spl is None else _listed_sizes(spl))


@operator("tensor", ORION)
def split_to_sequence(x: Tensor, /, axis: Usize, keepdims: Usize = 1, split: U32Tensor | None = None) -> list[Tensor]:
    """Cut a tensor as `split` does, by default into parts of size 1, which lose the axis if `keepdims` is 0.

    A `split` of one element is the number of parts, where ONNX takes it for their size.
    """
    if split is None:
        check_axis(x.shape, axis, INDEX_OUT_OF_BOUNDS)
        parts = _parts(x, axis, [1] * _checked_count(x.shape[axis]))
        return parts if keepdims else [_without_axis(part, axis) for part in parts]
    if not split.shape:
        raise out_of_bounds("split has rank 0, and Orion reads its first dimension")
    check_axis(x.shape, axis)
    return _parts(x, axis, _even_sizes(x.shape[axis], split.codes.item()) if split.size == 1 else _listed_sizes(split))


def _without_axis(part: Tensor, axis: int) -> Tensor:
    return reshaped(part, [as_i32(dimension) for place, dimension in enumerate(part.shape) if place != axis])


def _checked_count(parts: int) -> int:
    if parts > MAX_PARTS:
        raise TooLarge(f"a split makes at most {MAX_PARTS:,} tensors, not {parts:,}")
    return parts


def _even_sizes(dimension: int, count: int) -> list[int]:
    size = -quotient(-dimension, count, "the number of parts")
    # Orion's size for an uneven last part is one whole part too large. `slice` clips that, unless it is negative.
    if size * (count - 2) > dimension:
        raise CairoPanic("u32_sub Overflow", f"{count} parts of size {size} run too far past {dimension}")
    sizes = [size] * _checked_count(count)
    if dimension % count:
        sizes[-1] += dimension - size * (count - 1)
    return sizes


def _listed_sizes(sizes: Tensor) -> list[int]:
    if _checked_count(sizes.size) and sizes.ndim != 1:
        raise CairoPanic("indices not match dimensions", f"the sizes have shape {list(sizes.shape)}, not a vector's")
    return list(sizes.data)


def _parts(x: Tensor, axis: int, sizes: list[int]) -> list[Tensor]:
    if sum(sizes) > U32.high:
        raise CairoPanic("u32_add Overflow", f"the sizes add up to {sum(sizes)}, which no usize holds")
    cuts = [builtins.slice(*bounds) for bounds in pairwise(accumulate(sizes, initial=0))]
    # Orion passes `slice` the range of axis 0 and the range of `axis`, and forgets to say which axes they are.
    if axis == 0 and x.ndim > 1:
        return [wrap(x.stored[cut, cut], x.dtype) for cut in cuts]
    return [wrap(x.stored[:, cut] if axis else x.stored[cut], x.dtype) for cut in cuts]
