"""Where ONNX puts the windows of a pool or a convolution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from vectors.models.onnx.graph import MAX_ELEMENTS, Array


@dataclass(frozen=True)
class Windows:
    """The windows along one axis."""

    taps: Array
    """A row for each window, of the indices that it covers. Some may lie outside the image."""
    length: int
    end_pad: int

    @property
    def inside(self) -> Array:
        return (self.taps >= 0) & (self.taps < self.length)

    @property
    def without_padding(self) -> Array:
        """The taps, with each that is outside replaced by one of the same window that is inside."""
        return np.where(self.inside, self.taps, np.take_along_axis(self.taps, self.inside.argmax(1)[:, None], 1))

    def counts(self, with_padding: bool) -> Array:
        """How many elements each window averages. What `ceil_mode` adds beyond the padding never counts."""
        return np.asarray((self.taps < self.length + self.end_pad if with_padding else self.inside).sum(1))


def split_pads(totals: Sequence[int], mode: str) -> list[int]:
    """Each axis's padding in two halves. Only SAME_UPPER puts the greater one at the end."""
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return less + more if mode == "SAME_UPPER" else more + less


def explicit_pads(
    attributes: Mapping[str, Any], image: Sequence[int], spans: Sequence[int], strides: Sequence[int]
) -> list[int] | None:
    """The `pads` that `auto_pad` stands for. A span is the length of a dilated kernel."""
    mode = attributes["auto_pad"]
    if mode in ("NOTSET", "VALID"):
        return attributes.get("pads") if mode == "NOTSET" else None
    if mode not in ("SAME_UPPER", "SAME_LOWER"):
        raise Unsupported("it is not valid: auto_pad is NOTSET, VALID, SAME_UPPER or SAME_LOWER")
    axes = zip(image, spans, strides, strict=True)
    return split_pads([max(span - (length - 1) % step - 1, 0) for length, span, step in axes], mode)


def pool_windows(attributes: Mapping[str, Any], image: Sequence[int]) -> list[Windows]:
    kernel, rank, windows = attributes["kernel_shape"], len(image), []
    dilations, strides = (attributes.get(name) or [1] * rank for name in ("dilations", "strides"))
    spans = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilations, strict=True)]
    pads = explicit_pads(attributes, image, spans, strides) or [0] * 2 * rank
    for axis, (length, step) in enumerate(zip(image, strides, strict=True)):
        before, after = pads[axis], pads[axis + rank]
        room = before + length + after - spans[axis]
        count = room // step + 1
        # `ceil_mode` adds a window that hangs over the end, unless it would start in the padding.
        if attributes.get("ceil_mode") and room % step and count * step < before + length:
            count += 1
        if count < 1:
            raise Unsupported("it is not valid: a window is longer than the padded image")
        if count * kernel[axis] > MAX_ELEMENTS:
            raise Unsupported(f"its windows are past the limit of {MAX_ELEMENTS:,} elements")
        taps = np.arange(count)[:, None] * step - before + np.arange(kernel[axis]) * dilations[axis]
        windows.append(Windows(taps, length, after))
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
        pads, lacking = split_pads(np.maximum(totals, 0).tolist(), mode), np.maximum(-totals, 0)
        return pads, (extra + lacking).tolist(), (full - totals).tolist()
    pads = attributes.get("pads") or [0] * 2 * rank
    return pads, extra.tolist(), (full - pads[:rank] - pads[rank:]).tolist()
