"""A large convolution as matrix products, where that provably gives Orion's bits."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from fixedpoint import Format
from fixedpoint.formats import Codes
from fixedpoint.products import bounded_product
from ops.nn.conv_geometry import UNROLLED_AXES, Axis, row_major_steps

_PATCH_ELEMENTS = 1 << 19  # copied out of the images at a time


def pads_with_zeros(axes: Sequence[Axis]) -> bool:
    """Whether Orion's clipping of windows, given that none fails, comes to the same as padding with zeros."""
    if len(axes) > UNROLLED_AXES:
        return all(axis.padding == 0 and axis.extent <= axis.length for axis in axes)
    if len(axes) == 3 and axes[2].length != axes[1].length and axes[2].extent > axes[2].padding + axes[2].length:
        return False
    return all(axis.padding <= axis.kernel for axis in axes)


def padded_images(x: Codes, shape: Sequence[int], steps: Sequence[int], axes: Sequence[Axis]) -> Codes:
    """The channels that lie at these steps in flat data, with padding and without what no window reaches."""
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
    for group, (some_images, rows) in product(range(groups), _pieces(batch, sums.shape[3:], depth)):
        columns = patches[group, *whole_window, some_images, rows].reshape(depth, -1)
        if (codes := bounded_product(f, weights[group], columns, limit)) is None:
            return None
        target = sums[some_images, group, :, rows].swapaxes(0, 1)
        target[...] = codes.reshape(target.shape)
    return sums


def _pieces(batch: int, positions: Sequence[int], depth: int) -> Iterator[tuple[slice, slice]]:
    """Images and rows whose patches stay in the cache: several whole images, or a band of one."""
    rows = max(_PATCH_ELEMENTS // (depth * prod(positions[1:])), 1)
    images = max(rows // positions[0], 1)
    for image, top in product(range(0, batch, images), range(0, positions[0], rows)):
        yield slice(image, image + images), slice(top, top + rows)
