"""Adding overlapping blocks into an image, after Orion's `col2im.cairo`.

The *columns* of an image have a row for each place in the kernel, and an entry for each block. They are added in that
order, row by row, so that a partial sum can overflow.
"""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.formats import U32, Codes, NumberFormat, Stored
from fixedpoint.formats.primitives import require
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import as_i32, entry, quotient, shaped, usize_product
from ops.core.kinds import Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NN_TYPES
from ops.limits import check_size
from ops.nn.running_sums import add_term, finish_sums, largest_magnitude, needs_checks
from ops.registry import operator
from ops.shapes.reshapes import reshaped

__all__ = ["col2im"]


class Runs(NamedTuple):
    """Where the columns go. A run is a stretch of one row whose entries fall on one line of the image."""

    table: Codes
    """For each run: where it starts in the columns, where it starts in the image, and its length."""
    step: int
    """How far apart in the image the entries of a run fall."""
    pixels: int
    overlap: int
    """A bound on the number of entries that fall on one pixel."""


class Blocks(NamedTuple):
    """How blocks lie on an image. Surplus dilations and strides are ignored."""

    image: Sequence[int]
    kernel: Sequence[int]
    dilations: Sequence[int]
    pads: Sequence[int]
    strides: Sequence[int]

    def counts(self, total: int) -> list[int]:
        """The number of blocks along each axis, after Orion's checks that there are `total` in all."""
        counts = self._counts(len(self.image))
        if (found := usize_product(counts)) != total:
            raise CairoPanic("input_length != block_size", f"there is data for {total} blocks, and room for {found}")
        self._counts(len(self.pads) // 2)  # Orion counts again, and now takes the rank from the pads
        entry(self.image, 0, "the image's shape")
        U32.sub(usize_product(reversed(self.image)), 1)
        return counts

    def _counts(self, rank: int) -> list[int]:
        counts = []
        for axis in range(rank):
            padded = U32.add(entry(self.image, axis, "the image's shape"), both_pads(self.pads, axis, rank))
            dilation = entry(self.dilations, axis, "dilations")
            reach = U32.mul(dilation, U32.sub(entry(self.kernel, axis, "the kernel's shape"), 1))
            require(U32, reach < padded, "u32_sub Overflow", "a block is longer than the padded image")
            counts.append(U32.div(padded - reach - 1, entry(self.strides, axis, "strides")) + 1)
        return counts

    def runs(self, counts: Sequence[int]) -> Runs:
        """All that is not in the padding, in Orion's order. Surplus axes of the kernel only repeat its places."""
        rank, rows = len(counts), prod(self.kernel)
        check_size((rows, *counts))
        places = np.unravel_index(np.arange(rows) // prod(self.kernel[rank:]), self.kernel[:rank])
        *starts, start = (places[axis][:, None] * self.dilations[axis] - self.pads[axis] for axis in range(rank))
        # For each row of the columns and each line of blocks: the line of the image, and whether there is one.
        lines, inside = np.zeros((rows, 1), np.int64), np.ones((rows, 1), bool)
        for first, count, length, stride in zip(starts, counts, self.image, self.strides, strict=False):
            indices = first + np.arange(count) * stride
            lines = (lines[:, :, None] * length + indices[:, None]).reshape(rows, -1)
            inside = (inside[:, :, None] & ((indices >= 0) & (indices < length))[:, None]).reshape(rows, -1)
        count, length, step = counts[-1], self.image[-1], self.strides[rank - 1]
        skipped, stop = np.maximum(-(start // step), 0), np.minimum(-((start - length) // step), count)
        table = np.empty((*lines.shape, 3), np.int64)
        table[..., 0] = np.arange(lines.size).reshape(rows, -1) * count + skipped
        table[..., 1] = lines * length + (start + skipped * step)
        table[..., 2] = stop - skipped
        return Runs(table[inside & (skipped < stop)], step, prod(self.image), rows)


def both_pads(pads: Sequence[int], axis: int, rank: int) -> int:
    return U32.add(entry(pads, axis, "pads"), entry(pads, axis + rank, "pads"))


def _fold(
    f: NumberFormat, index: int, image: Any, columns: Any, table: Any, step: int, bias: Any, checked: int
) -> None:
    for run in range(table.shape[0]):
        # With `max`, the compiler sees that no index is negative, and can vectorize the loop.
        source, target = max(table[run, 0], 0), max(table[run, 1], 0)
        for k in range(table[run, 2]):
            place = target + k * max(step, 1)
            image[place] = add_term(f, image[place], columns[index, source + k], checked)
    value = bias[index % bias.shape[0]]
    for place in range(len(image) if value != 0 else 0):
        image[place] = add_term(f, image[place], value, checked)
    finish_sums(f, image, checked)


def fold(f: Format, columns: Stored, runs: Runs, bias: Codes) -> Stored:
    """A flat image for each row of flat columns. The images take the biases in turn, each as its last term."""
    checked = needs_checks(f, runs.overlap * largest_magnitude(columns) + largest_magnitude(bias))
    operands, shape = (columns, runs.table, runs.step, bias, checked), (len(columns), runs.pixels)
    return arrays.Rows(_fold, f, operands, f, shape, columns.shape[1] + runs.pixels).run()


@operator("nn", NN_TYPES)
def col2im(
    data: Tensor,
    image_shape: Sequence[Usize],
    block_shape: Sequence[Usize],
    dilations: Sequence[Usize] | None = None,
    pads: Sequence[Usize] | None = None,
    strides: Sequence[Usize] | None = None,
) -> Tensor:
    """Images of `image_shape` in which blocks are added up. `data` is shaped `(batch, channels * block size, blocks)`.

    It agrees with ONNX, except that a partial sum can overflow.

    >>> col2im(Tensor((1, 2, 3), [1, 2, 3, 10, 20, 30], "i32"), [4], [2])
    Tensor((1, 1, 4), [1, 12, 23, 30], 'i32')
    """
    f, ones, rows = data.dtype, [1] * len(image_shape), usize_product(block_shape)
    channels = quotient(entry(data.shape, 1, "the shape of data"), rows, "the size of a block")
    data = reshaped(data, [*map(as_i32, (data.shape[0], channels, rows, *data.shape[2:]))])
    usize_product(reversed(data.shape))  # Orion's strides, which can overflow on an empty tensor
    shape, images = (*data.shape[:2], *image_shape), prod(data.shape[:2])
    if images == 0:
        return shaped(shape, data.stored.ravel(), f)
    blocks = Blocks(
        image_shape,
        block_shape,
        ones if dilations is None else dilations,
        [0, 0] * len(ones) if pads is None else pads,
        ones if strides is None else strides,
    )
    require(f, data.ndim > 3, INDEX_OUT_OF_BOUNDS, "data has no axis of blocks")
    counts = blocks.counts(data.shape[3])
    check_size(shape)
    runs = blocks.runs(counts)
    # With surplus axes, Orion reads the start of each channel's flat data.
    columns = data.stored.reshape(images, data.size // images)
    require(f, data.size > 0 or len(runs.table) == 0, INDEX_OUT_OF_BOUNDS, "data is empty")
    try:
        return wrap(fold(f, columns, runs, f.pack([0])).reshape(shape), f)
    except CairoPanic as panic:
        raise panic.renumbered(partial(np.unravel_index, shape=shape[:2])) from None
