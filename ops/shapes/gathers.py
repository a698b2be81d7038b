"""Picking elements by index (`math/gather*.cairo`, `math/compress.cairo`, `ml/array_feature_extractor.cairo`)."""

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, U32, Codes
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS, UNWRAP_FAILED
from ops.core import checks
from ops.core.checks import NO_AXIS, check_axis, check_divisor, out_of_bounds, shaped, usize_product
from ops.core.kinds import I32Tensor, Int32, U32Tensor, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import ORION
from ops.limits import check_size
from ops.registry import operator

__all__ = ["array_feature_extractor", "compress", "gather", "gather_elements", "gather_nd"]


def _take(x: Tensor, positions: Codes, axis: int) -> Tensor:
    """`np.take`, for positions that are in range unless the result is empty."""
    shape = (*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])
    if (size := usize_product(shape)) == 0:
        return shaped(shape, x.dtype.pack([]), x.dtype)
    if size > x.size or len(shape) > x.ndim:
        check_size(shape)
    return wrap(x.stored.take(positions, axis), x.dtype)


def _resolved(x: Tensor, indices: Tensor, axis: int | None) -> tuple[Codes, int]:
    """The positions and the axis, each counted from the end where it is negative."""
    axis = checks.from_front(x.shape, axis or 0)
    check_axis(x.shape, axis)
    dimension, codes = x.shape[axis], indices.codes
    least = -dimension if dimension <= I32.high else 0  # Orion adds a negative index to the dimension as i32
    lowest = codes.min(initial=0)
    if codes.size and (lowest < least or codes.max() >= dimension):
        index = codes.flat[((codes < least) | (codes >= dimension)).argmax()]
        step = f"there is no index {index} along axis {axis} of shape {list(x.shape)}"
        raise CairoPanic(UNWRAP_FAILED if index < 0 else INDEX_OUT_OF_BOUNDS, step)
    return codes + (codes < 0) * np.int32(dimension) if lowest < 0 else codes, axis


@operator("tensor", ORION, by_value=("indices",))
def gather(x: Tensor, /, indices: I32Tensor, axis: Int32 | None = None) -> Tensor:
    """The slices at some indices along an axis, by default 0. Both may count from the end.

    >>> gather(Tensor((3,), [10, 20, 30], "i8"), Tensor((2,), [-1, 0], "i32"))
    Tensor((2,), [30, 10], 'i8')
    """
    positions, axis = _resolved(x, indices, axis)
    check_divisor(min(x.shape[: axis + 1]), "a dimension up to the axis")
    usize_product(reversed(x.shape[axis:]))
    return _take(x, positions, axis)


@operator("tensor", ORION, by_value=("indices",))
def gather_elements(x: Tensor, /, indices: I32Tensor, axis: Int32 | None = None) -> Tensor:
    """One element for each index, along an axis that is by default 0.

    Orion reads the indices flat and never looks at their shape. It agrees with ONNX on axis 0 when the other dimensions
    are the tensor's, and on the last axis when the shapes are equal. On any other it misreads, and often panics.
    """
    positions, axis = _resolved(x, indices, axis)
    dimension, inner = x.shape[axis], usize_product(x.shape[axis + 1 :])
    usize_product(x.shape[axis:])
    check_divisor(dimension, "the dimension of the axis")
    if indices.size == 0:
        return shaped(indices.shape, x.dtype.pack([]), x.dtype)
    check_divisor(inner, "a dimension after the axis")
    offsets = np.arange(indices.size)
    if axis == 0:
        offsets -= offsets // inner * inner
    elif axis == x.ndim - 1:
        offsets //= dimension
        offsets *= dimension
    offsets += positions.ravel() * np.int64(inner)
    if (last := offsets.max()) >= x.size:
        raise out_of_bounds(f"Orion reads offset {last} of {x.size} elements")
    return wrap(x.stored.take(offsets).reshape(indices.shape), x.dtype)


@operator("tensor", ORION, by_value=("indices",))
def gather_nd(x: Tensor, /, indices: U32Tensor, batch_dims: Usize | None = None) -> Tensor:
    """The slices that the rows of `indices` name, within each batch of the first `batch_dims` axes.

    Only the flat offset is checked, so an index past its dimension reads on. Orion multiplies each index by the size of
    a batch, which overflows on large tensors.
    """
    batch_dims = batch_dims or 0
    if not (x.shape and indices.shape):
        raise CairoPanic("rank must > 1", "the tensor or the indices have rank 0")
    if batch_dims > x.ndim:
        raise CairoPanic("u32_sub Overflow", f"there are no {batch_dims} batch dimensions in shape {list(x.shape)}")
    batch, depth = x.shape[batch_dims:], indices.shape[-1]
    if not 1 <= depth <= len(batch):
        raise CairoPanic("check indices", f"a row of indices needs 1 to {len(batch)} of them, not {depth}")
    shape, width = (*indices.shape[:-1], *batch[depth:]), usize_product(batch[depth:])
    usize_product((batch_dims, *indices.shape[:-1][:batch_dims]))
    batch_size, indices_per_batch = usize_product(batch), usize_product(indices.shape[batch_dims:])
    if indices.size:
        check_divisor(min(batch[:depth]), "an indexed dimension")
    if indices.size == 0 or width == 0:
        return shaped(shape, x.dtype.pack([]), x.dtype)
    rows = indices.codes.reshape(-1, depth)
    starts = _slice_starts(rows, batch, batch_size, indices_per_batch, x.size)
    check_size(shape)
    return wrap(x.stored.reshape(-1, width).take(starts // width, axis=0).reshape(shape), x.dtype)


def _slice_starts(rows: Codes, batch: Shape, batch_size: int, indices_per_batch: int, size: int) -> Codes:
    """The flat offset that each row of indices names, if all are in range."""
    depth = rows.shape[1]
    steps = np.array(checks.row_major_steps(batch)[:depth])
    bases = np.arange(depth - 1, rows.size, depth) // indices_per_batch * batch_size
    starts: Codes = rows @ steps + bases
    if int(rows.max()) * batch_size <= U32.high and starts.max() < size:
        return starts
    # Orion finds every offset before it reads any, so an overflow comes first.
    batch_numbers = np.arange(rows.size).reshape(rows.shape) // indices_per_batch
    sums = np.cumsum(rows * steps, axis=1)
    sums[:, -1] += steps[-1] + np.maximum(bases - 1, 0)
    checks.check_offsets(np.maximum(rows, batch_numbers).astype(np.uint64) * batch_size, sums)
    raise out_of_bounds(f"Orion reads offset {starts.max()} of {size} elements")


@operator("tensor", ORION, by_value=("condition",))
def compress(x: Tensor, /, condition: U32Tensor, axis: Usize | None = None) -> Tensor:
    """The slices along an axis, or with no axis the flat elements, for which the condition is not 0."""
    if not x.shape:
        raise CairoPanic("data rank must > 1", "the tensor has rank 0")
    if condition.ndim != 1:
        raise CairoPanic("condition rank must be 1", f"the condition has shape {list(condition.shape)}")
    positions = np.flatnonzero(condition.codes != 0)
    if axis is None or axis == NO_AXIS:
        if positions.size and positions[-1] >= x.size:
            raise CairoPanic("wrong tensor shape", f"the condition holds at {positions[-1]}, past {x.size} elements")
        return wrap(x.stored.take(positions), x.dtype)
    check_axis(x.shape, axis, INDEX_OUT_OF_BOUNDS)
    if condition.size > x.shape[axis]:
        raise CairoPanic("index out of bound", f"{condition.size} conditions for a dimension of {x.shape[axis]}")
    usize_product(x.shape[axis + 1 :])
    return _take(x, positions, axis)


@operator("tensor", ORION, by_value=("indices",))
def array_feature_extractor(x: Tensor, /, indices: U32Tensor) -> Tensor:
    """The elements at some indices along the last axis."""
    if indices.ndim != 1:
        raise CairoPanic("Indices must be a 1D tensor", f"the indices have shape {list(indices.shape)}")
    if not x.shape:
        raise CairoPanic("u32_sub Overflow", "the tensor has rank 0")
    usize_product(reversed(x.shape))
    if indices.size and all(x.shape[:-1]) and (largest := indices.codes.max()) >= x.shape[-1]:
        raise CairoPanic("Indices out of range", f"there is no index {largest} in a last dimension of {x.shape[-1]}")
    return _take(x, indices.codes, x.ndim - 1)
