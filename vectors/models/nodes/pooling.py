"""Pools. A window is a box, so each axis is pooled in turn."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.reductions import averaged
from vectors.models.nodes.shapes import padded
from vectors.models.nodes.symptoms import BEYOND_LIMIT
from vectors.models.nodes.terms import Term, greatest, greatest_of_taps, rewrite
from vectors.models.onnx.windows import Windows, pool_windows
from vectors.models.plan.builder import Builder


def _windows(node: Builder, x: Term) -> Iterator[tuple[int, Windows]]:
    node.ignore("auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides")
    return enumerate(pool_windows(node.node.attributes, x.shape[2:]), 2)


@rewrite("MaxPool")
def max_pool(node: Builder, x: Term) -> Term:
    node.ignore("storage_order")
    if len(node.outputs) > 1:
        raise Unsupported("only the maxima are rewritten, and not their indices")
    for axis, windows in _windows(node, x):
        if not windows.inside.any(1).all():
            raise Unsupported("a window holds nothing but padding")
        x = greatest_of_taps(x, windows.without_padding, axis)
    return x


def _window_sums(node: Builder, x: Term) -> Term:
    for axis, windows in _windows(node, x):
        length, inside = x.shape[axis], windows.inside
        # One slice of zeros after the last stands for all the padding.
        x = padded(x, axis, (0, int(not inside.all()))).taken(np.where(inside, windows.taps, length), axis)
        x = x.reduced("tensor.reduce_sum", [axis + 1], keepdims=False)
    return x


@rewrite("AveragePool")
def average_pool(node: Builder, x: Term) -> Term:
    counts = reduce(np.multiply.outer, (w.counts(node.flag("count_include_pad")) for _, w in _windows(node, x)))
    if not counts.all():
        raise Unsupported("a window holds nothing but padding")
    return _window_sums(node, x) / (counts.max() if counts.min() == counts.max() else counts)


@rewrite("LpPool", "GlobalLpPool")
def norm_pool(node: Builder, x: Term) -> Term:
    if (p := node.attribute("p")) not in (1, 2):
        raise Unsupported("only p = 1 and p = 2 are rewritten")
    x = x.apply("tensor.abs") if p == 1 else x * x
    x = _window_sums(node, x) if node.op == "LpPool" else x.reduced("tensor.reduce_sum", range(2, x.rank))
    return x if p == 1 else x.apply("tensor.sqrt")


@rewrite("GlobalAveragePool")
def global_average_pool(node: Builder, x: Term) -> Term:
    return averaged(x, range(2, x.rank))


@rewrite("GlobalMaxPool")
def global_max_pool(node: Builder, x: Term) -> Term:
    return greatest(x, range(2, x.rank), by_halves=node.guards(BEYOND_LIMIT))
