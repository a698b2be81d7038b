"""Transposed convolution, and the `col2im` that it is built on (`conv_transpose.cairo`, `col2im.cairo`).

The *columns* of an image have a row for each place in the kernel, and an entry for each block. They are added in that
order, row by row, so that a partial sum can overflow.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import prod
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.matrices import bounded_products, matrix_product
from fixedpoint.formats import U32, Codes, NumberFormat, Stored, as_number_format, stored_alike
from fixedpoint.formats.primitives import require
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS, OUT_OF_GAS
from ops.core.checks import as_i32, entry, out_of_bounds, quotient, shaped, usize_product
from ops.core.kinds import TextKind, Usize
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NN_TYPES
from ops.limits import TooLarge, check_size
from ops.nn.convolution import AUTO_PADS
from ops.nn.pieces import assembled, pieces
from ops.nn.running_sums import add_term, finish_sums, largest_magnitude, needs_checks
from ops.registry import operator
from ops.shapes.reshapes import reshaped

__all__ = ["col2im", "conv_transpose"]

AutoPad: TypeAlias = Annotated[str, TextKind("orion::operators::nn::functional::conv_transpose::AUTO_PAD", AUTO_PADS)]

MAX_GROUPS = 1 << 16
_COLUMN_ELEMENTS = 1 << 19  # This many elements of the columns are made and folded at a time.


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


@operator("nn", NN_TYPES, by_snapshot=("B",))
def conv_transpose(
    X: Tensor,
    W: Tensor,
    B: Tensor | None = None,
    auto_pad: AutoPad | None = None,
    dilations: Sequence[Usize] | None = None,
    group: Usize | None = None,
    kernel_shape: Sequence[Usize] | None = None,
    output_padding: Sequence[Usize] | None = None,
    output_shape: Sequence[Usize] | None = None,
    pads: Sequence[Usize] | None = None,
    strides: Sequence[Usize] | None = None,
) -> Tensor:
    """The images `X`, shaped `(batch, channels, ...)`, spread by the filters `W`, shaped `(channels, filters, ...)`.

    Orion departs from ONNX in three ways: every group takes the first group's biases, `output_shape` sets the pads only
    under `SAME_UPPER` and `SAME_LOWER`, and those two panic where the pads would be negative. Each term is truncated,
    and any partial sum can overflow.

    >>> conv_transpose(Tensor((1, 1, 2), [1, 10], "i32"), Tensor((1, 1, 3), [1, 2, 3], "i32"), strides=[2])
    Tensor((1, 1, 5), [1, 2, 13, 20, 30], 'i32')
    """
    dilations = _or_default(dilations, 1, X)
    kernel_shape = _kernel_of(W) if kernel_shape is None else kernel_shape
    output_padding, strides = _or_default(output_padding, 0, X), _or_default(strides, 1, X)

    def unpadded_length(axis: int) -> int:
        last_start = U32.mul(U32.sub(entry(X.shape, axis + 2, "the shape of X"), 1), entry(strides, axis, "strides"))
        last_start = U32.add(last_start, entry(output_padding, axis, "output_padding"))
        reach = U32.mul(U32.sub(entry(kernel_shape, axis, "kernel_shape"), 1), entry(dilations, axis, "dilations"))
        return U32.add(last_start, U32.add(reach, 1))

    if pads is None and auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        if output_shape is None:
            output_shape = [U32.mul(entry(X.shape, i + 2, "the shape of X"), step) for i, step in enumerate(strides)]
        totals = [U32.sub(unpadded_length(axis), length) for axis, length in enumerate(output_shape)]
        lesser, greater = [total // 2 for total in totals], [total - total // 2 for total in totals]
        pads = lesser + greater if auto_pad == "SAME_UPPER" else greater + lesser
    else:
        pads, rank = [0, 0] * len(strides) if pads is None else pads, U32.sub(X.ndim, 2)
        if output_shape is None:
            output_shape = [U32.sub(unpadded_length(axis), both_pads(pads, axis, rank)) for axis in range(rank)]
    # From here on, Orion ignores `kernel_shape`.
    blocks = Blocks(output_shape, _kernel_of(W), dilations, pads, strides)
    return _TransposedConvolution(X, W, B, 1 if group is None else group, blocks).run()


def _or_default(values: Sequence[int] | None, default: int, x: Tensor) -> Sequence[int]:
    require(x.dtype, values is not None or x.ndim >= 2, OUT_OF_GAS, "Orion counts up from 2 to the rank of X")
    return [default] * (x.ndim - 2) if values is None else values


def _kernel_of(w: Tensor) -> Shape:
    entry(w.shape, 1, "the shape of W")
    return w.shape[2:]


class _TransposedConvolution:
    """For each group, and within it for each image, Orion takes one matrix product over the channels.

    It then folds the columns of each filter into a map, as `col2im` does, and adds that filter's bias.
    `filters` and `channels` are those of one group, and `rows` those of its matrix product.
    """

    def __init__(self, x: Tensor, w: Tensor, bias: Tensor | None, groups: int, blocks: Blocks) -> None:
        self.f, self.x, self.w, self.bias = as_number_format(x.dtype), x, w, bias
        self.groups, self.blocks = groups, blocks
        self.kernel_size = usize_product(blocks.kernel)
        self.filters = quotient(U32.mul(w.shape[1], groups), groups, "the number of groups")
        self.rows = U32.mul(self.filters, self.kernel_size)
        self.channels, self.batch = entry(x.shape, 1, "the shape of X") // groups, x.shape[0]
        self.pixels = usize_product(x.shape[2:])

    def run(self) -> Tensor:
        if self.groups > 1:
            usize_product(self.blocks.image)
        for group in range(self.groups):
            try:
                self._check_group(group)
            except CairoPanic:
                self._maps(group)  # the groups before it may panic first
                raise
        shape = (self.batch, self.groups * self.filters, *self.blocks.image)
        return shaped(shape, self._maps(self.groups), self.f)

    def _check_group(self, group: int) -> None:
        """Orion cuts the group's channels from the flat data, and makes tensors of them."""
        if group == MAX_GROUPS:
            raise TooLarge(f"conv_transpose takes at most {MAX_GROUPS:,} groups")
        if self.groups == 1:
            fits = self.batch == 0 or U32.mul(self.channels, self.rows) == self.w.size
            require(self.f, fits, "wrong tensor shape", "X and W differ in their number of channels")
            return
        start, stop = (U32.mul(edge, self.x.shape[1]) // self.groups for edge in (group, group + 1))
        weights = usize_product((stop, self.filters, self.kernel_size))
        require(self.f, weights <= self.w.size, INDEX_OUT_OF_BOUNDS, "W has fewer channels than X")
        is_even = stop - start == self.channels or self.batch * self.pixels == self.rows == 0
        require(self.f, is_even, "wrong tensor shape", "the groups do not divide the channels")

    def _maps(self, groups: int) -> Stored:
        """The result for the first groups, which have passed their checks."""
        f = self.f
        if self.batch == 0 or groups == 0:
            return np.empty(0, f.storage)
        if self.rows * self.pixels == 0:  # Orion's reshape of the product takes a 0 for another length, and panics
            shape = as_i32(self.filters), as_i32(quotient(self.rows, self.filters, "the number of filters"))
            reshaped(wrap(np.empty((self.rows, self.pixels), f.storage), f), [*shape, as_i32(self.pixels)])
        if self.channels == 0:  # with empty inputs, nothing else bounds the work
            check_size((self.batch, groups, self.rows, self.pixels))
        used = groups * self.channels
        x = self.x.stored[:, :used].reshape(self.batch, groups, self.channels, self.pixels).swapaxes(0, 1)
        w = self.w.stored.ravel()[: used * self.rows].reshape(groups, self.channels, self.filters, self.kernel_size)
        w = np.ascontiguousarray(w.transpose(0, 2, 3, 1))
        try:
            counts = self.blocks.counts(self.pixels)
        except CairoPanic:
            self._columns(x[:1, :1], w[:1])  # the first product may panic first
            raise
        check_size((self.batch, groups * self.filters, *self.blocks.image))
        runs = self.blocks.runs(counts)
        bias = np.zeros(self.filters, f.storage) if self.bias is None else self.bias.codes.ravel()[: self.filters]
        if len(bias) < self.filters:
            fold(f, self._columns(x[:1, :1], w[:1])[: len(bias) + 1], runs, f.pack([*bias.tolist(), 0]))
            raise out_of_bounds("B has fewer entries than a group has filters")
        parts = self._parts(x, w, runs, bias)
        return assembled((self.batch, groups, self.filters, runs.pixels), parts)

    def _parts(self, x: Stored, w: Stored, runs: Runs, bias: Codes) -> Iterator[tuple[tuple[slice, ...], Stored]]:
        maps_at_a_time = _COLUMN_ELEMENTS // (self.kernel_size * self.pixels)
        for groups, images, filters in pieces((len(x), self.batch, self.filters), maps_at_a_time):
            try:
                maps = fold(self.f, self._columns(some := x[groups, images], w[groups, filters]), runs, bias[filters])
            except CairoPanic:
                # Orion's first panic may be another, since it takes one whole product and then folds it.
                for group, image in product(range(len(x))[groups], range(self.batch)[images]):
                    try:
                        fold(self.f, self._columns(x[group, image][None, None], w[group][None]), runs, bias)
                    except CairoPanic as panic:
                        panic.element = (image,)
                        raise panic from None
                raise
            yield (images, groups, filters), maps.reshape(*some.shape[:2], -1, runs.pixels).swapaxes(0, 1)

    def _columns(self, x: Stored, w: Stored) -> Stored:
        """For each group, image and filter, the flat columns.

        `x` has the axes group, image, channel and pixel. `w` has the axes group, filter, kernel and channel.
        """
        (groups, images), filters = x.shape[:2], w.shape[1]
        check_size((groups, images, filters, self.kernel_size, self.pixels))
        a = w.reshape(groups, filters * self.kernel_size, self.channels)
        b = x.swapaxes(1, 2).reshape(groups, self.channels, images * self.pixels)
        are_stacked = groups > 1 and self.channels > 0 and a.dtype == b.dtype == self.f.storage
        if (products := bounded_products(self.f, a, b, self.f.high) if are_stacked else None) is None:
            each = stored_alike([matrix_product(self.f, *pair) for pair in zip(a, b, strict=True)])
            products = np.stack(each) if groups > 1 else each[0]
        by_image = products.reshape(groups, -1, images, self.pixels).swapaxes(1, 2)
        return by_image.reshape(groups * images * filters, -1)
