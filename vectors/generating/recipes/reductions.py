"""Inputs for the operators that work along axes."""

from collections.abc import Iterator
from itertools import product
from math import isqrt

from fixedpoint.formats import I32, NEGATIVE_ZERO, U32, FixedFormat
from ops import Tensor
from vectors.generating.draw import Draw, boundary_codes
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

PARTIAL_OVERFLOW = flag("PartialOverflow", "The whole sum or product fits, but one on the way to it may not.")
LONG_AXIS = flag("LongAxis", "Orion counts the terms of a mean in the element type, which can overflow.")
TIED = flag("TiedExtremes", "Several elements are the least or the greatest.")

OVER_AXES = ("tensor.reduce_sum", "tensor.reduce_mean", "tensor.reduce_min")
SEARCHES = ("tensor.argmax", "tensor.argmin")
LOGARITHMS = ("tensor.reduce_log_sum", "tensor.reduce_log_sum_exp")
SQUARES = ("tensor.reduce_l2", "tensor.reduce_sum_square")
ALONG_ONE_AXIS = ("tensor.reduce_l1", "tensor.reduce_prod", *SQUARES, *LOGARITHMS)


def _option(draw: Draw) -> bool | None:
    return draw.optional(draw.chance())


def _from_either_end(draw: Draw, axis: int, x: Tensor) -> int:
    takes_negative_axes = draw.op in ("tensor.reduce_sum", "tensor.argmax")
    return axis - x.ndim if takes_negative_axes and draw.chance() else axis


@random_inputs(*OVER_AXES)
def over_axes(draw: Draw) -> Arguments:
    x = draw.tensor()
    axes = draw.optional(draw.shuffled(range(x.ndim))[: draw.between(0, x.ndim)])
    options = _option(draw), _option(draw)
    return x, axes and [_from_either_end(draw, axis, x) for axis in axes], *options


@random_inputs("tensor.cumsum", *SEARCHES)
def axis_and_options(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis, options = draw.axis(x), (_option(draw), _option(draw))
    return x, _from_either_end(draw, axis, x), *options


@random_inputs(*ALONG_ONE_AXIS)
def along_one_axis(draw: Draw) -> Arguments:
    reach = 4 if draw.op in ("tensor.reduce_prod", *SQUARES) else 8
    x = draw.tensor(low=0 if draw.op == "tensor.reduce_log_sum" else -reach, high=reach)
    return x, draw.axis(x), draw.chance()


def _hard_lanes(draw: Draw) -> Iterator[tuple[str, Tensor, int]]:
    """A flag, a tensor and an axis, for any operator that works along one."""
    f = draw.dtype
    one, minus_one = draw.code(1), draw.code(-1)
    for code in boundary_codes(f):
        yield flags.of_boundaries(f, code), draw.of_codes([code, code], (1, 2)), 1
    yield flags.BOUNDARY, draw.of_codes([f.low]), 0
    yield flags.BOUNDARY, draw.of_codes([f.high // 2 + 2, f.high // 2 + 1, f.low, f.low + 1], (2, 2)), 1
    for lane in ([f.high, one, minus_one], [minus_one, one, f.high], [one, minus_one, f.low], [f.high, f.high, 0]):
        yield PARTIAL_OVERFLOW, draw.of_codes(lane), 0
    yield flags.OVERFLOW, draw.of_codes([f.high // 2 + 1] * 4), 0
    yield flags.OVERFLOW, draw.of_codes([draw.code(1 << 17)]), 0
    root = draw.code(isqrt(f.high // one))
    yield flags.OVERFLOW, draw.of_codes([root] * 3), 0
    yield flags.CHECK_ORDER, draw.of_codes([f.high, f.low, 0, f.low, f.high, 0], (3, 2)), 0
    yield flags.CHECK_ORDER, draw.of_codes([f.high, f.high]), 1
    yield flags.TRUNCATION, draw.of_codes([1, 1, 2, draw.code(-1, 3), draw.code(-2, 3), 1], (2, 3)), 1
    if isinstance(f, FixedFormat):
        yield flags.NEGATIVE_ZERO, draw.of_codes([NEGATIVE_ZERO, 0, NEGATIVE_ZERO, ~one, one]), 0
    for shape in ((), (0,), (2, 0), (0, 2)):
        yield flags.EMPTY, draw.tensor(shape), 0
    for shape, axis in (((3,), 1), ((2, 2), 2), ((2, 2), I32.high)):
        yield flags.BAD_AXIS, draw.tensor(shape, low=1, high=3), axis


@edges(*ALONG_ONE_AXIS)
def one_axis_edges(draw: Draw) -> Iterator[Edge]:
    for reason, x, axis in _hard_lanes(draw):
        yield reason, (x, axis, False)
    yield flags.BAD_AXIS, (draw.tensor((3,), 1, 3), 1, True)
    yield flags.BAD_AXIS, (draw.tensor((3,), 1, 3), U32.high, True)


@edges("tensor.reduce_log_sum_exp")
def large_exponentials(draw: Draw) -> Iterator[Edge]:
    for whole in (22, 23, 44, 45):
        yield flags.OVERFLOW, (draw.of_codes([draw.code(whole)] * 2), 0, True)


@edges(*OVER_AXES)
def axes_edges(draw: Draw) -> Iterator[Edge]:
    for reason, x, axis in _hard_lanes(draw):
        yield reason, (x, [axis], False, None)
    x = draw.tensor((2, 3))
    for axes, keepdims in product(([0, 0], [0, 5], [0, 1, 2]), (False, True)):
        yield flags.BAD_AXIS, (x, axes, keepdims, None)
    yield flags.EMPTY, (x, [], None, True)
    yield flags.EMPTY, (x, None, None, True)
    yield flags.EMPTY, (draw.tensor(()), None, None, None)


@edges("tensor.reduce_sum")
def negative_axes(draw: Draw) -> Iterator[Edge]:
    for shape, axes in (((2, 3), [-3]), ((2, 3), [1, -1]), ((2, 2, 2), [0, -3]), ((2, 2, 2), [2, -1])):
        yield flags.BAD_AXIS, (draw.tensor(shape), axes, None, None)


@edges("tensor.reduce_mean")
def long_means(draw: Draw) -> Iterator[Edge]:
    longest = draw.dtype.high // draw.code(1)
    if longest < 1000:
        for length in (longest, longest + 1):
            yield LONG_AXIS, (draw.of_codes([0] * length), None, None, None)


@edges("tensor.cumsum")
def running_edges(draw: Draw) -> Iterator[Edge]:
    for (reason, x, axis), exclusive, reverse in product(_hard_lanes(draw), (False, True), (False, True)):
        yield reason, (x, axis, exclusive, reverse)


@edges(*SEARCHES)
def search_edges(draw: Draw) -> Iterator[Edge]:
    for (reason, x, axis), last in product(_hard_lanes(draw), (False, True)):
        yield reason, (x, axis, False, last)
    for shape, last in product(((4,), (1, 4)), (False, True)):
        yield TIED, (draw.of_codes([0, 1, 0, 1], shape), len(shape) - 1, None, last)


@edges("tensor.argmax")
def negative_axis(draw: Draw) -> Iterator[Edge]:
    yield flags.BAD_AXIS, (draw.tensor((2, 2)), -3, None, None)
