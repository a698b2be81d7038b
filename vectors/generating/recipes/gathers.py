"""Inputs for the operators that gather, scatter, encode and count elements."""

from collections.abc import Iterator, Sequence
from math import prod

from fixedpoint.formats import I32, NEGATIVE_ZERO, U32, FixedFormat
from ops.core.checks import NO_AXIS
from ops.core.tensor import Tensor
from ops.shapes.scatters import REDUCTIONS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

REPEATED = flag("RepeatedIndex", "An index or key occurs twice, so the order in which they count shows.")
MERGED = flag("MergedSlices", "Slices that differ are equal by Orion's tolerant ==, or nearly so.")


def _below(draw: Draw, shape: Sequence[int], dimension: int) -> Tensor:
    return draw.tensor(shape, 0, max(dimension - 1, 0), U32)


def _from_either_end(draw: Draw, shape: Sequence[int], dimension: int) -> Tensor:
    return draw.tensor(shape, -dimension, max(dimension - 1, 0), I32)


def _few_values(draw: Draw, shape: Sequence[int]) -> Tensor:
    """Whole numbers from a small set, so that they repeat and some are zero."""
    return draw.picks([draw.code(whole) for whole in range(-1, 3)], shape)


@random_inputs("tensor.gather")
def _gather(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis = draw.optional(draw.axis(x) - draw.below(2) * x.ndim)
    shape = [draw.between(1, 2) for _ in range(draw.below(3))]
    return [x, _from_either_end(draw, shape, x.shape[axis or 0]), axis]


@random_inputs("tensor.gather_elements")
def _gather_elements(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis = draw.optional(draw.choice((0, -1, x.ndim - 1)))
    return [x, _from_either_end(draw, x.shape, x.shape[axis or 0]), axis]


@edges("tensor.gather", "tensor.gather_elements")
def _gather_edges(draw: Draw) -> Iterator[Edge]:
    def case(shape: Sequence[int], indices: Sequence[int], axis: int) -> Arguments:
        return [draw.distinguishable(*shape), draw.of_codes(indices, (len(indices), 1), I32), axis]

    yield flags.BOUNDARY, case((2, 3), [-3, 2], -1)
    yield from ((flags.BOUNDARY, case((2, 2, 2), [1] * count, 1)) for count in (6, 8))
    yield from ((flags.BAD_AXIS, case((2, 3), [0], axis)) for axis in (2, -3))
    yield from ((flags.BAD_AXIS, case((2, 3), [index], 1)) for index in (3, -4))
    yield from ((flags.CHECK_ORDER, case((2, 3), indices, 1)) for indices in ([3, -4], [-4, 3]))
    for shape, indices in (((2, 3), []), ((0, 3), []), ((2, 0), [1])):
        yield flags.EMPTY, case(shape, indices, 0)


@random_inputs("tensor.gather_nd")
def _gather_nd(draw: Draw) -> Arguments:
    x = draw.tensor()
    batch_dims = draw.axis(x)
    indexed = x.shape[batch_dims:][: draw.between(1, max(x.ndim - batch_dims, 1))]
    leading = (*x.shape[:batch_dims], draw.between(1, 3))
    rows = [draw.below(dimension or 1) for _ in range(prod(leading)) for dimension in indexed]
    return [x, draw.usizes(rows, (*leading, len(indexed))), batch_dims or draw.optional(0)]


@edges("tensor.gather_nd")
def _gather_nd_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 3)
    yield flags.ODD_PLACEMENT, [x, draw.usizes([0, 4]), None]
    yield flags.BAD_AXIS, [x, draw.usizes([2]), None]
    yield from ((flags.BAD_AXIS, [x, draw.usizes([0]), batch_dims]) for batch_dims in (2, 3))
    yield from ((flags.BAD_SHAPE, [x, indices, None]) for indices in (draw.usizes([0, 0, 0]), draw.usizes([0], ())))
    yield flags.OVERFLOW, [draw.distinguishable(1), draw.usizes([U32.high]), None]
    yield flags.CHECK_ORDER, [x, draw.usizes([2, U32.high], (2, 1)), None]
    yield from ((flags.EMPTY, [draw.distinguishable(*shape), draw.usizes([0]), None]) for shape in ((0, 2), (2, 0)))


@random_inputs("tensor.compress")
def _compress(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis = draw.optional(draw.axis(x))
    return [x, _below(draw, [x.size if axis is None else x.shape[axis]], 3), axis]


@edges("tensor.compress")
def _compress_edges(draw: Draw) -> Iterator[Edge]:
    x, condition = draw.distinguishable(2, 2), draw.usizes([0, 1])
    yield from ((flags.BAD_AXIS, [x, condition, axis]) for axis in (2, NO_AXIS))
    for values, axis in (([1], 1), ([1, 0, 0], 1), ([1, 0, 0, 0, 0], None), ([1, 0, 0, 0, 1], None)):
        yield flags.BAD_SHAPE, [x, draw.usizes(values), axis]
    yield flags.BAD_SHAPE, [x, draw.usizes([0, 1], (1, 2)), 0]
    yield flags.EMPTY, [x, draw.usizes([0, 0]), 0]
    yield flags.EMPTY, [draw.distinguishable(), condition, None]


@random_inputs("tensor.array_feature_extractor")
def _array_feature_extractor(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [x, _below(draw, [draw.between(1, 4)], x.shape[-1])]


@edges("tensor.array_feature_extractor")
def _array_feature_extractor_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BAD_AXIS, [draw.distinguishable(*shape), draw.usizes([3])]) for shape in ((3,), (2, 3)))
    yield flags.BAD_SHAPE, [draw.distinguishable(3), draw.usizes([0], (1, 1))]
    yield from ((flags.EMPTY, [draw.distinguishable(*shape), draw.usizes([3])]) for shape in ((), (0, 3)))


def _reduction(draw: Draw) -> str | None:
    return draw.optional(draw.choice(REDUCTIONS))


@random_inputs("tensor.scatter")
def _scatter(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(2, 3))
    axis = draw.optional(draw.axis(x))
    shape = [draw.between(1, dimension or 1) if draw.chance(30) else dimension for dimension in x.shape]
    return [x, draw.tensor(shape, -2, 2), _below(draw, shape, x.shape[axis or 0]), axis, _reduction(draw)]


@edges("tensor.scatter")
def _scatter_edges(draw: Draw) -> Iterator[Edge]:
    def case(shape: Sequence[int], updates: Sequence[int], indices: Sequence[int], axis: int) -> Arguments:
        last = draw.usizes([1] * prod(indices), indices)
        return [draw.distinguishable(*shape), draw.tensor(updates), last, axis, None]

    for shape, smaller, axis in (
        ((2, 2, 3), (2, 2, 3), 1),
        ((2, 3, 3), (1, 3, 1), 0),
        ((3, 2, 2), (3, 1, 2), 2),
        ((1, 1, 2, 2), (1, 1, 2, 2), 2),
    ):
        yield flags.ODD_PLACEMENT, case(shape, smaller, smaller, axis)
    for tensor, updated, indexed in (
        ((2,), (2,), (2,)),
        ((2, 2), (2,), (2, 2)),
        ((2, 2), (1, 2), (2, 2)),
        ((2, 2), (1, 3), (1, 3)),
        ((2, 2, 2), (1, 1, 1), (1, 1, 2)),
    ):
        yield flags.BAD_SHAPE, case(tensor, updated, indexed, 0)
    yield from ((flags.BAD_AXIS, case((1, 2), (1, 2), (1, 2), axis)) for axis in (0, 2))
    yield flags.BAD_AXIS, case((1, 2, 1, 1), (1, 1, 1, 1), (1, 1, 1, 1), 1)
    yield flags.BAD_SHAPE, case((0, 2**32 - 1), (2, 1), (2, 1), 1)  # The second row's offset overflows.
    yield from ((flags.EMPTY, case(shape, given, given, 0)) for shape, given in (((2, 2), (0, 2)), ((2, 0), (1, 1))))
    for reason, (x, updates, indices, reduction) in _reduction_edges(draw):
        yield reason, [x, updates, indices, 0, reduction]


@random_inputs("tensor.scatter_nd")
def _scatter_nd(draw: Draw) -> Arguments:
    x, count = draw.tensor(), draw.between(1, 3)
    rows = x.shape[0] if x.ndim == 1 else min(x.shape[0], x.ndim)
    return [x, draw.tensor((count, *x.shape[1:])), _below(draw, (count, 1), rows), _reduction(draw)]


@edges("tensor.scatter_nd")
def _reduction_edges(draw: Draw) -> Iterator[Edge]:
    x, twice = draw.distinguishable(2, 1), draw.usizes([1, 1], (2, 1))
    updates = draw.of_ratios([3, 2], 1, (2, 1))
    yield from ((REPEATED, [x, updates, twice, reduction]) for reduction in (*REDUCTIONS, "sum"))
    for limit in (draw.dtype.high, draw.dtype.low):
        large = draw.of_codes([limit, limit], (2, 1))
        yield from ((flags.OVERFLOW, [large, large, twice, reduction]) for reduction in ("add", "mul"))
    if isinstance(draw.dtype, FixedFormat):
        zeros = draw.of_codes([0, NEGATIVE_ZERO], (2, 1)), draw.of_codes([NEGATIVE_ZERO, 0], (2, 1))
        yield from ((flags.NEGATIVE_ZERO, [*zeros, draw.usizes([0, 1], (2, 1)), name]) for name in REDUCTIONS)


@edges("tensor.scatter_nd")
def _scatter_nd_edges(draw: Draw) -> Iterator[Edge]:
    x, row = draw.distinguishable(3, 2), draw.tensor((1, 2))
    yield flags.ODD_PLACEMENT, [x, row, draw.usizes([2], (1, 1)), None]
    yield flags.ODD_PLACEMENT, [x, draw.tensor((1, 4)), draw.usizes([0, 1], (1, 2)), None]
    yield flags.BAD_AXIS, [draw.distinguishable(2), draw.tensor((1,)), draw.usizes([5], (1, 1)), None]
    for shape in ((1, 3), (2, 1), (1, 2)):
        yield flags.BAD_SHAPE, [x, row, draw.usizes([0] * prod(shape), shape), None]
    yield from ((flags.EMPTY, [x, row, indices, None]) for indices in (draw.usizes([0], ()), draw.usizes([], (0, 1))))


@random_inputs("tensor.nonzero")
def _nonzero(draw: Draw) -> Arguments:
    return [_few_values(draw, draw.shape())]


@random_inputs("tensor.onehot")
def _onehot(draw: Draw) -> Arguments:
    x = _few_values(draw, draw.shape(1, 2))
    return [x, draw.between(2, 4), draw.optional(draw.between(0, x.ndim)), [draw.below(2), draw.between(2, 9)]]


@edges("tensor.onehot")
def _onehot_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.of_ratios([-8, -6, -1, 0, 1, 4, 6], 2)
    yield from ((flags.BOUNDARY, [indices, 3, None, [0, 1]]) for indices in (x, draw.extremes()))
    yield from ((flags.BAD_AXIS, [x, 3, axis, [0, 1]]) for axis in (2, NO_AXIS))
    yield flags.BAD_SHAPE, [x, 3, None, [1]]
    yield flags.OVERFLOW, [x, 3, None, [0, U32.high]]
    yield flags.EMPTY, [x, 0, 0, [0, 1]]
    yield flags.EMPTY, [draw.of_codes([0], ()), 2, 0, [0, 1]]


@random_inputs("tensor.label_encoder")
def _label_encoder(draw: Draw) -> Arguments:
    count = draw.between(1, 4)
    arguments: list[object] = [_few_values(draw, draw.shape())]
    for given in (draw.tensor([1]), _few_values(draw, [count]), draw.tensor([count])):
        arguments += [list(given.data), None] if draw.chance() else [None, given]
    return arguments


@edges("tensor.label_encoder")
def _label_encoder_edges(draw: Draw) -> Iterator[Edge]:
    x, three = draw.extremes(), draw.distinguishable(3)
    yield flags.BOUNDARY, [x, None, three, None, x, None, draw.distinguishable(x.size)]
    yield REPEATED, [x, None, three, None, draw.of_codes([0, 1, 0]), None, three]
    yield flags.BAD_SHAPE, [x, None, three, None, x, [], None]
    yield flags.EMPTY, [x, None, three, [], three, [], three]
    yield flags.EMPTY, [x, [], three, None, three, None, three]
    yield flags.EMPTY, [x, None, three, None, None, None, three]


@random_inputs("tensor.unique")
def _unique(draw: Draw) -> Arguments:
    x = _few_values(draw, draw.shape())
    return [x, draw.optional(draw.axis(x) % 2), draw.optional(draw.chance())]


@edges("tensor.unique")
def _unique_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BOUNDARY, [draw.extremes(), axis, order]) for axis in (None, 1) for order in (False, True))
    for thousandths in ((1000, 1006, 1012), (1006, 1000, 1012), (1012, 1000, 1006), (2000, -2000)):
        yield MERGED, [draw.of_ratios(thousandths, 1000), 0, None]
    yield from ((flags.OVERFLOW, [draw.of_codes([first, draw.dtype.high]), 0, None]) for first in (1, draw.dtype.low))
    yield flags.BAD_AXIS, [draw.distinguishable(2), 1, None]
    for shape, axis in (((), None), ((0,), None), ((0, 2), 0), ((0, 2), 1), ((1, 0, 2), 2)):
        yield flags.EMPTY, [draw.distinguishable(*shape), axis, None]
