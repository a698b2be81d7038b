"""Writing updates into a copy of a tensor (`math/scatter.cairo`, `math/scatter_nd.cairo`).

Each operator finds the *target* of each update, its offset in the flat data, and `_updated` then writes them.
"""

from math import prod
from typing import Annotated, Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.formats import U32, Codes, NumberFormat
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS, UNWRAP_FAILED
from ops.core.checks import check_axis, check_divisor, check_offsets, out_of_bounds, usize_product
from ops.core.kinds import TextKind, U32Tensor, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NUMBERS
from ops.registry import operator
from ops.shapes.groups import group
from ops.shapes.reshapes import transposed

__all__ = ["scatter", "scatter_nd"]

Reduction: TypeAlias = Annotated[str, TextKind("usize")]
REDUCTIONS = ("none", "add", "mul", "max", "min")

_SWAP_LAST = (0, 2, 1)


@operator("tensor", NUMBERS, by_value=("updates", "indices"))
def scatter(
    x: Tensor, /, updates: Tensor, indices: U32Tensor, axis: Usize | None = None, reduction: Reduction | None = None
) -> Tensor:
    """ONNX's ScatterElements: write each update at its index along an axis, by default 0.

    `reduction` is `none`, where the last update to an element wins, or `add`, `mul`, `max` or `min`. A vector panics.
    With indices as large as the tensor, Orion agrees with ONNX on the first and the last axis; with smaller ones it
    can misplace updates. Axis 1 of rank 3 transposes the elements that get none. Other axes write only element 0.

    >>> x, updates = Tensor((2, 2), [1, 2, 3, 4], "i8"), Tensor((1, 2), [10, 20], "i8")
    >>> scatter(x, updates, Tensor((1, 2), [1, 0], "u32"), reduction="add")
    Tensor((2, 2), [1, 22, 13, 4], 'i8')
    """
    axis = axis or 0
    shapes = (
        f"the tensor, updates and indices have shapes {list(x.shape)}, {list(updates.shape)}, {list(indices.shape)}"
    )
    if not x.ndim == updates.ndim == indices.ndim:
        raise CairoPanic("must be same rank", shapes)
    largest = _largest(indices)
    check_axis(x.shape, axis, INDEX_OUT_OF_BOUNDS)
    if largest >= x.shape[axis]:
        raise CairoPanic("index is out of bound", f"there is no index {largest} in a dimension of {x.shape[axis]}")
    check_axis(indices.shape, 1, INDEX_OUT_OF_BOUNDS)
    if indices.shape[:2] != updates.shape[:2]:
        raise CairoPanic("shape must be same", shapes)
    row_length = indices.shape[-1]
    # Orion makes axis 1 the last by transposing the indices, the updates and the result, but not the tensor.
    if swapped := axis == 1 and x.ndim > 2:
        indices, updates = transposed(indices, _SWAP_LAST), transposed(updates, _SWAP_LAST)
    if axis == 0:
        targets = _targets_on_first_axis(x.shape, indices)
    elif swapped or axis == x.ndim - 1:
        targets = _targets_on_last_axis(x.shape, indices, row_length)
    else:
        targets = np.zeros(indices.size, np.int64)
    written, sources, bounds = group(targets)
    inside = written.searchsorted(x.size)  # an update past the end is dropped
    result = _updated(x, updates, written[:inside], sources, bounds[: inside + 1], reduction)
    return transposed(result, _SWAP_LAST) if swapped else result


def _largest(indices: Tensor) -> int:
    if indices.size == 0:
        raise CairoPanic(UNWRAP_FAILED, "there are no indices, and Orion takes the largest")
    return int(indices.codes.max())


def _targets_on_first_axis(shape: Shape, indices: Tensor) -> Codes:
    slice_size = usize_product(shape[1:])
    check_divisor(shape[-1], "the last dimension")
    columns = np.arange(prod(indices.shape[1:]))
    if shape[-1] < indices.shape[-1]:
        raise CairoPanic("u32_sub Overflow", "the last dimension of the indices is larger than the tensor's")
    # Where the indices' rows are shorter than the tensor's, Orion adds the difference once, not once for each row.
    out_of_step = columns % shape[-1] != columns % indices.shape[-1]
    columns += out_of_step * (shape[-1] - indices.shape[-1])
    return np.ravel(indices.codes.reshape(-1, len(columns)) * np.int64(slice_size) + columns)


def _targets_on_last_axis(shape: Shape, indices: Tensor, row_length: int) -> Codes:
    rows = np.arange(indices.size // row_length)
    if len(shape) > 2:
        check_divisor(shape[1], "the second dimension")
        # The rows that the indices lack are skipped once, and not once for each matrix.
        rows[indices.shape[1] :] += max(shape[1] - indices.shape[1], 0)
    starts = rows[:, None] * shape[-1]
    targets: Codes = starts + indices.codes.reshape(-1, row_length)
    if targets[-1].max() > U32.high:
        check_offsets(np.broadcast_to(starts, targets.shape), targets)
    return targets.ravel()


@operator("tensor", NUMBERS, by_value=("updates", "indices"))
def scatter_nd(x: Tensor, /, updates: Tensor, indices: U32Tensor, reduction: Reduction | None = None) -> Tensor:
    """Replace whole slices along axis 0, or combine them by a `reduction` as `scatter` does.

    Unlike ONNX, Orion takes every number in `indices` for an index along axis 0, and applies only the last update to a
    slice, whatever the reduction. Unless the tensor is a vector, each index must be less than its *rank*.
    """
    if not indices.shape:
        raise CairoPanic(UNWRAP_FAILED, "the indices have rank 0")
    *leading, depth = indices.shape
    if depth > x.ndim:
        raise CairoPanic("must be <= data rank", f"{depth} indices cannot address shape {list(x.shape)}")
    if (largest := _largest(indices)) >= x.ndim > 1:
        raise CairoPanic("index is out of bound", f"Orion compares the index {largest} with the rank, {x.ndim}")
    if leading:
        check_axis(updates.shape, 0, INDEX_OUT_OF_BOUNDS)
    if any(dimension != updates.shape[0] for dimension in leading):
        raise CairoPanic("must be same", f"each of {leading} must be the updates' first dimension, {updates.shape[0]}")
    slice_size = usize_product(x.shape[1:])
    if x.size == 0:
        return x
    rows = group(indices.codes.ravel())
    inside = rows.keys.searchsorted(len(x))  # an update past the end is dropped
    columns = np.arange(slice_size)
    targets = np.ravel(rows.keys[:inside, None] * slice_size + columns)
    sources = np.ravel(rows.lasts[:inside, None] * slice_size + columns)
    return _updated(x, updates, targets, sources, np.arange(len(targets) + 1), reduction)


def _updated(
    x: Tensor, updates: Tensor, targets: Codes, sources: Codes, bounds: Codes, reduction: str | None
) -> Tensor:
    """Apply to each of the rising `targets[g]` the updates at the flat offsets `sources[bounds[g] : bounds[g + 1]]`."""
    if len(targets) == 0:
        return x
    if reduction not in (None, *REDUCTIONS):
        step = f"the reduction {reduction!r} is none of {', '.join(REDUCTIONS)}, so Orion drops the updated elements"
        raise CairoPanic("wrong tensor shape", step)
    replaces = reduction in (None, "none")
    sources = sources[bounds[1:] - 1] if replaces else sources[: bounds[-1]]
    if sources.max() >= updates.size:
        missing = int((sources >= updates.size).argmax())
        if reduction in ("add", "mul"):  # an earlier update may overflow first
            _folded(x, targets, updates.codes.take(sources[:missing]), bounds.clip(max=missing), reduction)
        raise out_of_bounds(f"Orion reads update {sources[missing]}, and there are {updates.size}")
    values = updates.codes.take(sources)
    if reduction in ("add", "mul"):
        values = _folded(x, targets, values, bounds, reduction)
    elif not replaces:
        extreme = np.maximum if reduction == "max" else np.minimum
        values = extreme(extreme.reduceat(values, bounds[:-1]), x.codes.take(targets))
    codes = x.codes.astype(np.result_type(x.codes, values))
    codes.ravel()[targets] = values
    return wrap(codes, x.dtype)


def _folded(x: Tensor, targets: Codes, values: Codes, bounds: Codes, reduction: str) -> Codes:
    operands = (x.codes.take(targets), values, bounds, int(reduction == "mul"))
    try:
        return arrays.map_rows(_fold, x.dtype, (len(targets), 1), len(values) // len(targets), *operands).ravel()
    except CairoPanic as panic:
        raise panic.renumbered(lambda index: np.unravel_index(targets[index], x.shape)) from None


def _fold(f: NumberFormat, index: int, row: Any, initial: Any, values: Any, bounds: Any, multiplies: int) -> None:
    total = initial[index]
    for source in range(bounds[index], bounds[index + 1]):
        total = f.mul(total, values[source]) if multiplies else f.add(total, values[source])
    row[0] = total
