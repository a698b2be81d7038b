"""Moving elements by a fixed pattern (`reverse_sequence.cairo`, `trilu.cairo`, `depth_to_space.cairo` and so on)."""

from typing import Annotated

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import I32, I64
from fixedpoint.formats.comparisons import choose
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import as_i32, check_axis, out_of_bounds, quotient, usize_product
from ops.core.kinds import CountKind, TextKind, U32Tensor, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NN_TYPES, NUMBERS, ORION
from ops.registry import operator
from ops.shapes.reshapes import reshaped, transposed

__all__ = ["depth_to_space", "reverse_sequence", "space_to_depth", "trilu"]


@operator("tensor", ORION, by_value=("sequence_lens",))
def reverse_sequence(
    x: Tensor, /, sequence_lens: U32Tensor, batch_axis: Usize | None = None, time_axis: Usize | None = None
) -> Tensor:
    """Reverse the first `sequence_lens[i]` elements of each row of a matrix, or of each column.

    It takes rows for the default axes, batch 0 and time 1 (ONNX's are the reverse), and columns for any other two.
    A length cannot be 0, and a further dimension can only be 1.
    """
    axes = (batch_axis or 0, 1 if time_axis is None else time_axis)
    if axes[0] == axes[1]:
        raise CairoPanic("batch_axis and time_axis cannot be equal", f"both are {axes[0]}")
    if x.size < 2:
        raise CairoPanic("Tensor of rank r >= 2", f"Orion needs two elements or more, and there are {x.size}")
    check_axis(x.shape, 1, INDEX_OUT_OF_BOUNDS)
    along_rows = axes == (0, 1)
    count, steps = x.shape[:2] if along_rows else x.shape[1::-1]
    lengths = sequence_lens.codes.ravel()
    counts = f"there are {len(lengths)} lengths for {count} sequences"
    if len(lengths) > count:
        raise CairoPanic(f"The length of sequence_lens cannot exceed {'batch' if along_rows else 'time'}_axis", counts)
    if lengths.min(initial=1) < 1 or lengths.max(initial=1) > steps:
        message = "sequence_lens must be greater than one and less than batch_size"
        raise CairoPanic(message, f"a length is outside 1 to {steps}")
    if len(lengths) < count:
        raise out_of_bounds(counts)
    if x.size != count * steps:
        raise CairoPanic("wrong tensor shape", f"Orion reverses only a matrix, and the shape is {list(x.shape)}")
    times, ends = np.arange(steps, dtype=np.int32), lengths.astype(np.int32)
    times, ends = (times, ends[:, None]) if along_rows else (times[:, None], ends)
    sources = np.where(times < ends, ends - 1 - times, times)
    return wrap(np.take_along_axis(x.stored.reshape(x.shape[:2]), sources, int(along_rows)).reshape(x.shape), x.dtype)


@operator("tensor", NUMBERS)
def trilu(x: Tensor, /, upper: bool = True, k: Annotated[int, CountKind(I64)] = 0) -> Tensor:
    """Keep the upper or lower triangle of each matrix, from the `k`th diagonal above the main one, and zero the rest.

    >>> trilu(Tensor((2, 2), [1, 2, 3, 4], "i8"), upper=False, k=0)
    Tensor((2, 2), [1, 0, 3, 4], 'i8')
    """
    if x.ndim < 2:
        raise CairoPanic("must have at least 2 dimensions", f"the shape is {list(x.shape)}")
    if x.size == 0:
        return x
    rows, columns = x.shape[-2:]
    if rows - 1 + k > I64.high:
        raise CairoPanic("i64_add Overflow", f"Orion adds k to the number of each row, up to {rows - 1}")
    diagonal = min(max(k, -rows), columns)
    kept = ~np.tri(rows, columns, diagonal - 1, bool) if upper else np.tri(rows, columns, diagonal, bool)
    return wrap(choose(kept, x.stored, x.dtype.pack(0)), x.dtype)


def _image_shape(tensor: Tensor, blocksize: int) -> tuple[int, ...]:
    if tensor.ndim != 4:
        raise CairoPanic("Unexpected shape 4.", f"shape {list(tensor.shape)} is not [batch, channels, height, width]")
    as_i32(max(blocksize, tensor.shape[0]))
    return tensor.shape


@operator("nn", NN_TYPES)
def depth_to_space(tensor: Tensor, blocksize: Usize, mode: Annotated[str, TextKind("felt252")] = "DCR") -> Tensor:
    """Spread channels into square blocks of an image. Any mode but `DCR`, in capitals, means `CRD`.

    >>> depth_to_space(Tensor((1, 4, 1, 1), [1, 2, 3, 4], "i8"), 2)
    Tensor((1, 1, 2, 2), [1, 2, 3, 4], 'i8')
    """
    batch, channels, height, width = _image_shape(tensor, blocksize)
    as_i32(max(height, width))
    depth = as_i32(quotient(channels, usize_product((blocksize, blocksize)), "the size of a block"))
    shape = [batch, depth, I32.mul(height, blocksize), I32.mul(width, blocksize)]
    if mode == "DCR":
        blocks, axes = [blocksize, blocksize, depth], (0, 3, 4, 1, 5, 2)
    else:
        blocks, axes = [depth, blocksize, blocksize], (0, 1, 4, 2, 5, 3)
    return reshaped(transposed(reshaped(tensor, [batch, *blocks, height, width]), axes), shape)


@operator("nn", NN_TYPES)
def space_to_depth(tensor: Tensor, blocksize: Usize) -> Tensor:
    """Gather square blocks of an image into channels: the inverse of `depth_to_space` in mode `DCR`."""
    batch, channels, height, width = _image_shape(tensor, blocksize)
    as_i32(channels)
    rows, columns = (as_i32(quotient(side, blocksize, "the block size")) for side in (height, width))
    blocks = transposed(reshaped(tensor, [batch, channels, rows, blocksize, columns, blocksize]), (0, 3, 5, 1, 2, 4))
    return reshaped(blocks, [batch, I32.mul(I32.mul(channels, blocksize), blocksize), rows, columns])
