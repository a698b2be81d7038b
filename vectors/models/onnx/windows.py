"""Where ONNX puts the windows of a pool or a convolution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from vectors.models.onnx.graph import MAX_ELEMENTS, Array


@dataclass(frozen=True)
class Windows:
    """The windows along one axis, which has `length` elements, and padding `before` and `after` them."""

    length: int
    kernel: int
    dilation: int
    stride: int
    before: int
    after: int
    count: int

    @cached_property
    def taps(self) -> Array:
        """A row for each window, of the indices that it covers. Some may lie outside the image."""
        if self.count < 1:
            raise Unsupported("it is not valid: a window is longer than the padded image")
        if self.count * self.kernel > MAX_ELEMENTS:
            raise Unsupported(f"its windows are past the limit of {MAX_ELEMENTS:,} elements")
        return np.arange(self.count)[:, None] * self.stride - self.before + np.arange(self.kernel) * self.dilation

    @property
    def inside(self) -> Array:
        return (self.taps >= 0) & (self.taps < self.length)

    @property
    def without_padding(self) -> Array:
        """The taps, with each that is outside replaced by one of the same window that is inside."""
        return np.where(self.inside, self.taps, np.take_along_axis(self.taps, self.inside.argmax(1)[:, None], 1))

    def counts(self, with_padding: bool) -> Array:
        """How many elements each window averages. What `ceil_mode` adds beyond the padding never counts."""
        return np.asarray((self.taps < self.length + self.after if with_padding else self.inside).sum(1))


def _split_pads(totals: Sequence[int], mode: str) -> list[int]:
    """Each axis's padding in two halves. Only SAME_UPPER puts the greater one at the end."""
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return less + more if mode == "SAME_UPPER" else more + less


def windows_of(attributes: Mapping[str, Any], image: Sequence[int], kernel: Sequence[int]) -> list[Windows]:
    """The windows of a pool or a Conv, along each axis of the image."""
    rank, mode, windows = len(image), attributes.get("auto_pad") or "NOTSET", []
    if mode not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise Unsupported("it is not valid: auto_pad is NOTSET, VALID, SAME_UPPER or SAME_LOWER")
    dilations, strides = (attributes.get(name) or [1] * rank for name in ("dilations", "strides"))
    pads = attributes["pads"] if mode == "NOTSET" and attributes.get("pads") else [0] * 2 * rank
    for axis, (length, size, dilation, stride) in enumerate(zip(image, kernel, dilations, strides, strict=True)):
        before, after, span = pads[axis], pads[axis + rank], (size - 1) * dilation + 1
        if mode.startswith("SAME"):
            before, after = _split_pads([max(span - (length - 1) % stride - 1, 0)], mode)
        count, overhang = divmod(before + length + after - span + stride, stride)
        # `ceil_mode` adds a window that hangs over the end, unless it would start in the padding.
        if attributes.get("ceil_mode") and overhang and count * stride < before + length:
            count += 1
        windows.append(Windows(length, size, dilation, stride, before, after, count))
    return windows


def transposed_pads(
    attributes: Mapping[str, Any], image: Sequence[int], kernel: Sequence[int]
) -> tuple[list[int], list[int], list[int]]:
    """A ConvTranspose's `pads` and `output_padding`, spelled out, and the lengths of its result."""
    rank, mode = len(image), attributes["auto_pad"]
    dilations, strides = (attributes.get(name) or [1] * rank for name in ("dilations", "strides"))
    extra = np.array(attributes.get("output_padding") or [0] * rank)
    full = np.subtract(image, 1) * strides + np.subtract(kernel, 1) * dilations + 1 + extra
    if attributes.get("output_shape") or mode.startswith("SAME"):
        totals = full - (attributes.get("output_shape") or np.multiply(image, strides))[-rank:]
        pads, lacking = _split_pads(np.maximum(totals, 0).tolist(), mode), np.maximum(-totals, 0)
        return pads, (extra + lacking).tolist(), (full - totals).tolist()
    pads = attributes.get("pads") or [0] * 2 * rank
    return pads, extra.tolist(), (full - pads[:rank] - pads[rank:]).tolist()
