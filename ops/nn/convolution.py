"""Convolution, after Orion's `conv.cairo`.

Each output starts as its bias. For each channel in turn, the terms of its window are summed from zero and then added.
Orion never compares the shapes of `X` and `W`: it slices their flat data, and panics where that runs out.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from fixedpoint import CairoPanic, Format
from fixedpoint.execution import arrays
from fixedpoint.execution.matrices import bounded_products
from fixedpoint.formats import Codes, NumberFormat, as_number_format, holds_python_ints
from fixedpoint.formats.primitives import require
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import entry, row_major_steps, usize_product
from ops.core.kinds import Element, TextKind, Usize
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import NN_TYPES
from ops.limits import check_size
from ops.nn.conv_windows import UNROLLED_AXES, Attributes, Axis, LatePanic, Windows, find_windows, offsets, spatial_axes
from ops.nn.pieces import pieces
from ops.registry import operator

__all__ = ["conv"]

AUTO_PADS = ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")
AutoPad: TypeAlias = Annotated[str, TextKind("orion::operators::nn::functional::conv::AUTO_PAD", AUTO_PADS)]

_LEAST_PRODUCT_TERMS = 1 << 13  # with fewer terms, copying out the windows costs more than a matrix product saves
_PATCH_ELEMENTS = 1 << 19  # how many elements under windows are copied out of the images at a time
_FIRST_BAND_TERMS = 1 << 22


@operator("nn", NN_TYPES)
def conv(
    X: Tensor,
    W: Tensor,
    B: Sequence[Element] | None = None,
    auto_pad: AutoPad | None = None,
    dilations: Sequence[Usize] | None = None,
    group: Usize | None = None,
    kernel_shape: Sequence[Usize] | None = None,
    pads: Sequence[Usize] | None = None,
    strides: Sequence[Usize] | None = None,
) -> Tensor:
    """The images `X`, shaped `(batch, channels, ...)`, convolved with the filters `W`, plus a bias for each filter.

    Orion departs from ONNX in several ways: a dilation above 1 always panics, `auto_pad` measures the wrong axes,
    padding that is wider than the kernel reads the image, and with one spatial axis every channel but the first is read
    from the wrong place. Each term is truncated, and any partial sum can overflow.

    >>> image = Tensor((1, 1, 2, 3), [1, 2, 3, 4, 5, 6], "i32")
    >>> conv(image, Tensor((1, 1, 2, 2), [1, 0, 0, 10], "i32"), [100])
    Tensor((1, 1, 1, 2), [151, 162], 'i32')
    """
    f, count = X.dtype, X.ndim - 2
    require(f, count > 0, "X must have at least 3 dim" if count == 0 else "u32_sub Overflow", "X has no spatial axis")
    if kernel_shape is None:
        entry(W.shape, 1, "the shape of W")
    attributes = Attributes(
        auto_pad or "NOTSET",
        [1] * count if dilations is None else dilations,
        W.shape[2:] if kernel_shape is None else kernel_shape,
        [0, 0] * count if pads is None else pads,
        [1] * count if strides is None else strides,
    )
    bias = None if B is None else f.pack([f.code(element) for element in B])
    if group is None or group <= 1:
        return _Convolution(X, W, 1, attributes).run(bias)
    result = _Convolution(X, W, group, attributes).run(None)
    return result if bias is None else _with_late_bias(result, bias)


def _with_late_bias(result: Tensor, bias: Codes) -> Tensor:
    """With groups, Orion adds the bias afterwards. It loops over the biases, so a wrong count of them panics."""
    f, (batch, filters), positions = as_number_format(result.dtype), result.shape[:2], prod(result.shape[2:])
    check_size((batch, len(bias), positions))
    wanted = offsets((batch, len(bias)), (filters, 1)).ravel()
    present = wanted[np.logical_and.accumulate(wanted < batch * filters)]
    maps = result.codes.reshape(-1, positions)[present]
    biases = np.resize(bias, len(present)).repeat(positions)
    total = arrays.apply(type(f).add, f, maps.ravel(), biases)
    require(f, len(present) == len(wanted), INDEX_OUT_OF_BOUNDS, "B has more entries than there are filters")
    return from_flat(result.shape, total, f)


def _feature_map(
    f: NumberFormat,
    index: int,
    row: Any,
    first: int,
    steps: int,
    filters_per_group: int,
    x: Any,
    w: Any,
    bias: Any,
    image_starts: Any,
    filter_starts: Any,
    corners: Any,
    patterns: Any,
    bounds: Any,
    image_taps: Any,
    filter_taps: Any,
) -> None:
    """The output of one image under one filter, numbered `first + index`.

    A *step* is the sum of one channel at one position. The convolution stops after `steps`, where a panic is due.
    """
    index += first
    image, (filters, channels) = index // filters_per_group, filter_starts.shape
    for position in range(len(row)):
        row[position] = bias[index % filters]
    for channel in range(channels):
        weights = filter_starts[index % filters, channel]
        for position in range(min(len(row), steps - (index * channels + channel) * len(row))):
            start, total = image_starts[image, channel] + corners[position], 0
            for tap in range(bounds[patterns[position]], bounds[patterns[position] + 1]):
                total = f.add(total, f.mul(x[start + image_taps[tap]], w[weights + filter_taps[tap]]))
            row[position] = f.add(row[position], total)


class _Convolution:
    """Where each channel of each image and filter lies in the flat data. Orion convolves each group by itself."""

    def __init__(self, x: Tensor, w: Tensor, groups: int, attributes: Attributes) -> None:
        self.f, self.x, self.w = as_number_format(x.dtype), x.codes.ravel(), w.codes.ravel()
        image, filters = x.shape, w.shape
        if groups > 1:
            image, filters = (1, entry(filters, 1, "the shape of W"), *image[2:]), (filters[0] // groups, *filters[1:])
            require(self.f, x.shape[0] > 0 and prod(image) <= x.size, INDEX_OUT_OF_BOUNDS, "X is less than one group")
        self.axes = spatial_axes(image, filters, attributes)
        self.batch, self.groups, self.filters, self.channels = x.shape[0], groups, filters[0], image[1]
        self.shape = (self.batch, groups * self.filters, *(axis.positions for axis in self.axes))
        usize_product(reversed((image[0], filters[0], *self.shape[2:])))  # Orion counts the outputs in a usize
        require(self.f, check_size(self.shape) > 0, "u32_sub Overflow", "there is no image or no filter")
        self.positions = prod(self.shape[2:])
        check_size((self.batch + self.filters, groups, self.channels))
        if x.size == 0 or w.size == 0:
            # With an empty input, nothing else bounds the number of steps.
            check_size((prod(self.shape), self.channels))

        self.image_size, self.group_weights = prod(image), prod(filters)
        # With one spatial axis, Orion steps by the counts of images and channels where it needs their sizes.
        batch_step, channel_step = image[:2] if len(self.axes) == 1 else row_major_steps(image)[:2]
        self.image_steps = (prod(x.shape[1:]) if groups > 1 else batch_step, self.image_size, channel_step)
        if len(self.axes) <= UNROLLED_AXES:
            self.filter_size = prod(axis.kernel for axis in self.axes)
            filter_step = self.channels * self.filter_size
        else:
            # Orion panics when it looks for the channel size of a W of rank 1. A size past the data does the same.
            filter_step, self.filter_size = (*row_major_steps(filters), w.size + 1)[:2]
        self.image_starts = offsets((self.batch, groups, self.channels), self.image_steps)
        self.filter_starts = offsets(
            (groups, self.filters, self.channels), (self.group_weights, filter_step, self.filter_size)
        )

    def run(self, bias: Codes | None) -> Tensor:
        filters = self.shape[1]
        bias = np.zeros(filters, self.f.storage) if bias is None else bias[:filters]
        require(self.f, len(bias) == filters, INDEX_OUT_OF_BOUNDS, "B has fewer entries than there are filters")
        biases = bias.reshape(-1, *[1] * len(self.axes))
        if self.channels == 0:
            return wrap(np.broadcast_to(biases, self.shape).copy(), self.f)
        windows = find_windows(self.axes, self.image_size, self.filter_size)
        failure = min(self._failures(windows), key=lambda failure: failure.after, default=None)
        if failure:
            self._checked(windows, bias, failure.after)  # the steps before it may panic first
            raise CairoPanic(failure.message, failure.step)
        sums = self._by_products(bias)
        if sums is None:
            return wrap(self._checked(windows, bias, prod(self.shape) * self.channels).reshape(self.shape), self.f)
        if bias.any():
            spread = np.broadcast_to(biases, self.shape).ravel()
            sums = arrays.apply(type(self.f).add, self.f, sums.ravel(), spread)
        return wrap(sums.reshape(self.shape), self.f)

    def _failures(self, windows: Windows) -> Iterator[LatePanic]:
        """The panics that shapes alone cause, each at its earliest step. Ties are listed in Orion's order."""
        per_channel = self.positions
        per_image = self.filters * self.channels * per_channel
        # The starts only rise, so the last one is the greatest.
        if self.groups > 1 and self.image_starts[-1, -1, 0] + self.image_size > len(self.x):
            short = self.image_starts[..., 0] + self.image_size > len(self.x)
            yield LatePanic(int(short.argmax()) * per_image, INDEX_OUT_OF_BOUNDS, "X has too few channels for W")
        if self.filter_starts[0].item(-1) + self.filter_size > self.group_weights:
            short = self.filter_starts[0] + self.filter_size > self.group_weights
            yield LatePanic(int(short.argmax()) * per_channel, INDEX_OUT_OF_BOUNDS, "W is too small for X and kernel")
        if windows.failure:
            yield windows.failure
        # Within a group, every image is read as the first is.
        starts = self.image_starts[: 1 if self.groups > 1 else None, 0]
        reaches = windows.corners + windows.reaches[windows.patterns]
        if starts.item(-1) + (longest := reaches.max()) > self.image_size:
            image, channel = divmod(int((starts + longest > self.image_size).argmax()), self.channels)
            position = int((starts[image, channel] + reaches > self.image_size).argmax())
            after = image * per_image + channel * per_channel + position
            yield LatePanic(after, INDEX_OUT_OF_BOUNDS, "a window runs past the end of X")

    def _checked(self, windows: Windows, bias: Codes, steps: int) -> Codes:
        """The first `steps` steps, with every sum checked and in Orion's order."""
        steps_per_map = self.channels * self.positions
        starts = self.image_starts.reshape(-1, self.channels), self.filter_starts.reshape(-1, self.channels)
        tables = windows.corners, windows.patterns, windows.bounds, windows.image_taps, windows.filter_taps
        operands = (steps, self.filters, self.x, self.w, bias, *starts, *tables)
        terms, maps = max(steps_per_map * self.filter_size, 1), -(-steps // steps_per_map)
        bands = [np.empty((0, self.positions), self.f.storage)]
        try:
            for band in arrays.growing_ranges(maps, _FIRST_BAND_TERMS // terms):
                shape = (len(band), self.positions)
                bands.append(arrays.map_rows(_feature_map, self.f, shape, terms, band.start, *operands))
        except CairoPanic as panic:
            raise panic.renumbered(lambda index: divmod(band.start + index, self.shape[1])) from None
        return np.concatenate(bands)

    def _by_products(self, bias: Codes) -> Codes | None:
        """The sums without the bias; or `None` if the job is small, irregular, or may be near an overflow."""
        terms = prod(self.shape) * self.channels * self.filter_size
        if terms < _LEAST_PRODUCT_TERMS or holds_python_ints(self.x) or holds_python_ints(self.w):
            return None
        if self.filter_size != prod(axis.kernel for axis in self.axes) or not pads_with_zeros(self.axes):
            return None
        images = padded_images(self.x, self.image_starts.shape, self.image_steps, self.axes)
        weights = sliding_window_view(self.w, self.filter_size)[self.filter_starts]
        # Orion sums each channel apart, and that sum is the difference of two running totals of the product.
        # So it cannot overflow if the totals stay within half of the range.
        limit = (self.f.high - max(int(bias.max()), -int(bias.min()))) // 2
        return convolve(self.f, images, weights.reshape(self.groups, self.filters, -1), self.axes, limit)


def pads_with_zeros(axes: Sequence[Axis]) -> bool:
    """Whether Orion's way of clipping windows gives what padding with zeros would, provided that no window panics."""
    if len(axes) > UNROLLED_AXES:
        return all(axis.padding == 0 and axis.extent <= axis.length for axis in axes)
    if len(axes) == 3 and axes[2].length != axes[1].length and axes[2].extent > axes[2].padding + axes[2].length:
        return False
    return all(axis.padding <= axis.kernel for axis in axes)


def padded_images(x: Codes, shape: Sequence[int], steps: Sequence[int], axes: Sequence[Axis]) -> Codes:
    """The images, padded with zeros and cut off after the last window.

    `shape` counts the images, groups and channels, and `steps` says how far apart each lie in the flat data `x`.
    """
    used = [min(axis.length, axis.extent - axis.padding) for axis in axes]
    strides = [step * x.itemsize for step in (*steps, *row_major_steps([axis.length for axis in axes]))]
    images = np.zeros((*shape, *(axis.extent for axis in axes)), x.dtype)
    inside = [slice(axis.padding, axis.padding + length) for axis, length in zip(axes, used, strict=True)]
    images[(slice(None),) * len(shape) + tuple(inside)] = as_strided(x, (*shape, *used), strides, writeable=False)
    return images


def convolve(f: Format, images: Codes, weights: Codes, axes: Sequence[Axis], limit: int) -> Codes | None:
    """The sums, or `None` unless each running total is shown to stay within `limit`.

    `images` has the axes batch, group, channel and space. `weights` has the axes group, filter and term.
    """
    (batch, groups), (filters, depth), count = images.shape[:2], weights.shape[1:], len(axes)
    space, window = range(3, 3 + count), range(3 + count, 3 + 2 * count)
    patches = sliding_window_view(images, [axis.kernel for axis in axes], tuple(space))
    patches = patches[:, :, :, *(slice(None, None, axis.stride) for axis in axes)].transpose(1, 2, *window, 0, *space)
    sums = np.empty((batch, groups, filters, *(axis.positions for axis in axes)), f.storage)
    whole_window = (slice(None),) * (1 + count)
    rows_at_a_time = _PATCH_ELEMENTS // (depth * prod(sums.shape[4:]))
    for some_groups, some_images, rows in pieces((groups, batch, axes[0].positions), rows_at_a_time):
        factors = weights[some_groups]
        columns = _copied(patches[some_groups, *whole_window, some_images, rows]).reshape(len(factors), depth, -1)
        if (codes := bounded_products(f, factors, columns, limit)) is None:
            return None
        target = np.moveaxis(sums[some_images, some_groups, :, rows], 0, 2)
        target[...] = codes.reshape(target.shape)
    return sums


def _copied(patches: Codes) -> Codes:
    if patches.strides[-1] != patches.itemsize:
        return patches.copy()
    # NumPy copies the short rows of a small image much faster if it takes each for a single item.
    row = np.dtype((np.void, patches.shape[-1] * patches.itemsize))
    return np.ascontiguousarray(patches.view(row)).view(patches.dtype)
