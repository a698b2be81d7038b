"""A large convolution as matrix products, where that provably gives Orion's bits."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from fixedpoint import Format
from fixedpoint.execution.matrices import bounded_products
from fixedpoint.formats import Codes
from ops.core.checks import row_major_steps
from ops.nn.conv_geometry import UNROLLED_AXES, Axis
from ops.nn.pieces import pieces

_PATCH_ELEMENTS = 1 << 19  # how many elements under windows are copied out of the images at a time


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
