"""Inputs for elementwise arithmetic and for `concat`."""

from collections.abc import Iterator

from fixedpoint.formats import NEGATIVE_ZERO, FixedFormat
from ops.core.tensor import Shape
from vectors.generating.draw import Draw
from vectors.generating.recipes import registry
from vectors.generating.recipes.registry import Arguments, Edge, boundary_codes, edges, random_inputs

_ARITHMETIC = ("tensor.add", "tensor.sub", "tensor.mul", "tensor.div")

BROADCAST_EDGES: list[tuple[str, Shape, Shape]] = [
    (registry.BROADCAST, (2, 1), (1, 3)),
    (registry.BROADCAST, (2, 3), (3,)),
    (registry.BROADCAST, (2,), (2, 1, 2)),
    (registry.BROADCAST, (2, 3), (1,)),
    (registry.BROADCAST, (2, 2, 3), (2, 1)),
    (registry.BROADCAST, (2, 2), ()),
    (registry.BAD_SHAPE, (2, 3), (2,)),
    (registry.EMPTY, (), ()),
    (registry.EMPTY, (0, 2), (0, 2)),
    (registry.EMPTY, (0, 2), (1, 2)),
]

JOIN_EDGES: list[tuple[str, list[Shape], int]] = [
    (registry.EMPTY, [], 0),
    (registry.BAD_SHAPE, [(2,)], 0),
    (registry.BAD_SHAPE, [(1, 2), (2,)], 0),
    (registry.BAD_SHAPE, [(1, 2), (1, 3)], 0),
    (registry.BAD_SHAPE, [(1, 2), (1, 2), (2, 1)], 0),
    (registry.BAD_AXIS, [(1, 2), (1, 2)], 2),
    (registry.EMPTY, [(), ()], 0),
    (registry.EMPTY, [(2, 0), (2, 1)], 1),
    (registry.EMPTY, [(0, 1), (0, 2)], 1),
    (registry.CHECK_ORDER, [(2,)], 1),
    (registry.CHECK_ORDER, [(2,), (1, 2)], 1),
    (registry.CHECK_ORDER, [(1, 2), (1, 3), (2,)], 0),
    (registry.CHECK_ORDER, [(1, 2), (2,), (1, 3)], 0),
]


def broadcastable(draw: Draw, shape: Shape) -> Shape:
    """Mostly the shape itself, and otherwise one that Orion stretches to it."""
    if draw.chance(60):
        return shape
    return shape[draw.below(len(shape) or 1) :] if draw.chance() else tuple(draw.choice((1, size)) for size in shape)


def join_shapes(draw: Draw) -> tuple[list[Shape], int]:
    first = draw.shape()
    axis = draw.below(len(first))
    others = [
        (*first[:axis], draw.between(1, first[axis] + 1), *first[axis + 1 :]) for _ in range(draw.choice((1, 1, 2)))
    ]
    return [first, *others], axis


@random_inputs("tensor.add", "tensor.mul")
def _operands(draw: Draw) -> Arguments:
    shape = draw.shape()
    return draw.tensor(shape), draw.tensor(broadcastable(draw, shape))


@random_inputs("tensor.sub")
def _subtrahends(draw: Draw) -> Arguments:
    shape, floor = draw.shape(), 8 if draw.dtype.low == 0 else -8
    return draw.tensor(shape, floor, floor + 16), draw.tensor(broadcastable(draw, shape))


@random_inputs("tensor.div")
def _divisors(draw: Draw) -> Arguments:
    shape, (low, high) = draw.shape(), (-4, -1) if draw.dtype.low < 0 and draw.chance() else (1, 4)
    return draw.tensor(shape, -30, 30), draw.tensor(broadcastable(draw, shape), low, high)


@edges(*_ARITHMETIC)
def _arithmetic_edges(draw: Draw) -> Iterator[Edge]:
    f, row = draw.dtype, draw.of_codes
    for flag, first, second in BROADCAST_EDGES:
        yield flag, (draw.tensor(first, 4, 8), draw.tensor(second, 1, 4))
    for extreme in (f.high, f.low):
        for other in boundary_codes(f):
            yield registry.BOUNDARY, (row([extreme]), row([other]))
    yield registry.ZERO_DIVISOR, (row([1, 0]), row([1, 0]))
    yield registry.CHECK_ORDER, (row([f.high, 1]), row([2, 0]))
    yield registry.CHECK_ORDER, (row([f.high, 1], (1, 2)), row([draw.code(2)]))
    if isinstance(f, FixedFormat):
        small = [0, NEGATIVE_ZERO, 1, ~1]
        yield registry.NEGATIVE_ZERO_FLAG, (row(small, (4, 1)), row([*small, f.one * 2, ~(f.one * 2)], (1, 6)))
        yield registry.NEGATIVE_ZERO_FLAG, (row(small, (4, 1)), row([f.one * 2, ~(f.one * 2)], (1, 2)))
        yield registry.TRUNCATION, (row([5, ~5, 7, ~7], (4, 1)), row([f.one * 3 // 4, f.one * 3], (1, 2)))


@random_inputs("tensor.concat")
def _concat(draw: Draw) -> Arguments:
    shapes, axis = join_shapes(draw)
    return [draw.tensor(shape) for shape in shapes], axis


@edges("tensor.concat")
def _concat_edges(draw: Draw) -> Iterator[Edge]:
    for flag, shapes, axis in JOIN_EDGES:
        yield flag, ([draw.tensor(shape) for shape in shapes], axis)
    yield registry.BOUNDARY, ([draw.of_codes(boundary_codes(draw.dtype)), draw.tensor((1,))], 0)
