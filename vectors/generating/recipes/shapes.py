"""Inputs for the operators that make, reshape, cut and rearrange tensors."""

from collections.abc import Iterator
from itertools import product
from math import prod

from fixedpoint.formats import I32, I64, NEGATIVE_ZERO, U32, FixedFormat
from ops.core.tensor import Tensor
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

ZERO_STEP = flag("ZeroStep", "A step of zero gives nothing, but one of negative zero can loop for ever.")
WINDOWS = ("tensor.hann_window", "tensor.hamming_window", "tensor.blackman_window")


@edges("tensor.identity", "tensor.optional", "tensor.stride", "tensor.nonzero")
def _one_tensor_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BOUNDARY, [draw.extremes()]
    for shape in ((), (0,), (2, 0, 3)):
        yield flags.EMPTY, [draw.distinguishable(*shape)]


@random_inputs("tensor.new")
def _new(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [list(x.shape), list(x.data)]


@edges("tensor.new")
def _new_edges(draw: Draw) -> Iterator[Edge]:
    data = list(draw.extremes().data)
    yield flags.BOUNDARY, [[len(data)], data]
    yield from ((flags.EMPTY, [[], data[:count]]) for count in (0, 1))
    yield flags.EMPTY, [[2, 0], []]
    yield flags.BAD_SHAPE, [[len(data) + 1], data]
    yield flags.OVERFLOW, [[65536, 65536, 0], []]


@random_inputs("tensor.constant_of_shape")
def _constant_of_shape(draw: Draw) -> Arguments:
    return [list(draw.shape()), draw.element()]


@edges("tensor.constant_of_shape")
def _constant_of_shape_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BOUNDARY, [[2], value]) for value in draw.extremes().data)
    yield from ((flags.EMPTY, [shape, draw.element()]) for shape in ([], [2, 0]))
    yield flags.OVERFLOW, [[65536, 65536], draw.element()]


def _length(draw: Draw, largest: int) -> int:
    return draw.between(2, largest) if draw.asked_shape is None else prod(draw.asked_shape)


@random_inputs("tensor.range")
def progression(draw: Draw) -> Arguments:
    f = draw.dtype
    start, step = f.raw_value(draw.codes(1)[0]), max(draw.codes(1, 0, 3)[0], 1)
    step *= -1 if f.low < 0 and draw.chance() else 1
    end = start + step * _length(draw, 12)
    return list(Tensor.from_raw([start, end, step], f).data)


@edges("tensor.range")
def range_edges(draw: Draw) -> Iterator[Edge]:
    f, one = draw.dtype, draw.code(1)
    cases = [
        (flags.EMPTY, one, one, one),
        (flags.EMPTY, one, 0, one),
        (ZERO_STEP, 0, one, 0),
        (flags.BOUNDARY, f.high - 2, f.high, 1),
        (flags.OVERFLOW, f.high - 2, f.high, 3),
    ]
    if f.low < 0:
        cases.append((flags.OVERFLOW, f.low + 2, f.low, -4))
    if isinstance(f, FixedFormat):
        cases += [
            (ZERO_STEP, one, 0, NEGATIVE_ZERO),
            (flags.NEGATIVE_ZERO, NEGATIVE_ZERO, 0, one),
            (flags.NEGATIVE_ZERO, one, NEGATIVE_ZERO, ~one),
        ]
    for reason, *codes in cases:
        yield reason, list(map(f.element, codes))


@random_inputs(*WINDOWS)
def window(draw: Draw) -> Arguments:
    return draw.number(_length(draw, 20)), draw.optional(draw.below(2))


@edges(*WINDOWS)
def window_edges(draw: Draw) -> Iterator[Edge]:
    sizes = [
        (flags.EMPTY, 0, 1),
        (flags.EMPTY, -3, 1),
        (flags.ZERO_DIVISOR, 1, 1),
        (flags.TRUNCATION, 1, 2),
        (flags.TRUNCATION, 7, 2),
    ]
    if draw.dtype.high // draw.code(1) < 512:
        sizes += [(flags.OVERFLOW, 200, 1), (flags.OVERFLOW, 1023, 2)]
    for (reason, *ratio), periodic in product(sizes, (0, 1, 2)):
        yield reason, (draw.number(*ratio), periodic)
    for size in (8, 35, 43):
        yield flags.MISPLACED, (draw.number(size), 1)
    yield flags.OVERFLOW, (draw.dtype.element(draw.dtype.low), 0)


@random_inputs("tensor.random_uniform_like")
def seeded(draw: Draw) -> Arguments:
    high, low = draw.optional(draw.element(1, 9)), draw.optional(draw.element(-8, 0))
    return draw.tensor(low=0, high=0), high, low, draw.optional(draw.below(1 << 32))


@edges("tensor.random_uniform_like")
def seed_edges(draw: Draw) -> Iterator[Edge]:
    f, x = draw.dtype, draw.tensor((3,))
    for seed in (0, 1, U32.high - 1, U32.high):
        yield flags.BOUNDARY, (x, None, None, seed)
    yield flags.CROSSED, (x, draw.number(1), draw.number(1), None)
    yield flags.NEGATIVE_ZERO, (x, f.element(0), f.element(NEGATIVE_ZERO), None)
    yield flags.OVERFLOW, (x, f.element(f.high), None, None)
    yield flags.EMPTY, (draw.tensor((0,)), f.element(f.high), None, None)


@random_inputs("tensor.at", "tensor.ravel_index")
def _indices(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [x, [draw.below(dimension or 1) for dimension in x.shape]]


@edges("tensor.at", "tensor.ravel_index")
def _indices_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 3)
    yield flags.ODD_PLACEMENT, [x, [0, 4]]
    yield flags.BAD_AXIS, [x, [2, 0]]
    yield flags.BAD_SHAPE, [x, [0]]
    yield from ((flags.OVERFLOW, [x, indices]) for indices in ([U32.high, 0], [1, U32.high]))
    yield flags.EMPTY, [draw.distinguishable(), []]


@random_inputs("tensor.unravel_index")
def _unravel_index(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [x, draw.below(x.size or 1)]


@edges("tensor.unravel_index")
def _unravel_index_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BAD_AXIS, [draw.distinguishable(2, 3), index]) for index in (6, U32.high))
    yield from ((flags.EMPTY, [draw.distinguishable(*shape), 0]) for shape in ((), (2, 0)))


@random_inputs("tensor.transpose")
def _transpose(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(2, 4))
    return [x, draw.shuffled(range(x.ndim))]


@edges("tensor.transpose")
def _transpose_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BOUNDARY, [draw.extremes(), [1, 0]]
    yield flags.ODD_PLACEMENT, [draw.distinguishable(2, 3), [0, 1]]
    yield flags.BAD_AXIS, [draw.distinguishable(3), [7, 7]]
    yield from ((flags.BAD_AXIS, [draw.distinguishable(2, 1, 3), axes]) for axes in ([0, 1, 3], [0, 0, 1]))
    yield flags.BAD_SHAPE, [draw.distinguishable(2, 3), [0]]
    yield flags.EMPTY, [draw.distinguishable(), []]
    yield flags.EMPTY, [draw.distinguishable(2, 0, 3), [1, 1, 0]]


@random_inputs("tensor.reshape")
def _reshape(draw: Draw) -> Arguments:
    x = draw.tensor()
    dimensions, merged = draw.shuffled(x.shape), draw.between(0, x.ndim)
    target = draw.shuffled([prod(dimensions[:merged]), *dimensions[merged:]])
    if draw.chance():
        target[draw.below(len(target))] = -1
    return [x, target, draw.chance()]


@edges("tensor.reshape")
def _reshape_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 3)
    yield flags.BOUNDARY, [x, [0, -1], False]
    yield flags.ZERO_DIVISOR, [x, [0, -1], True]
    yield from ((flags.BAD_SHAPE, [x, target, False]) for target in ([4, -1], [-1, -1], [-2, 3], [2, 3, 0]))
    yield flags.OVERFLOW, [x, [65536, 65536], False]
    yield flags.CHECK_ORDER, [x, [-1, -2, -1], False]
    yield flags.EMPTY, [draw.distinguishable(1), [], False]
    yield from ((flags.EMPTY, [draw.distinguishable(2, 0), [0, 5], allowzero]) for allowzero in (False, True))


@random_inputs("tensor.flatten")
def _flatten(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(1, 4))
    return [x, draw.axis(x)]


@edges("tensor.flatten")
def _flatten_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BAD_AXIS, [draw.distinguishable(2, 3), 2]
    for shape, axis in (((0,), 0), ((0, 2), 0), ((0, 2), 1), ((2, 0), 1), ((I32.high + 1, 0), 1)):
        yield flags.EMPTY, [draw.distinguishable(*shape), axis]


@random_inputs("tensor.squeeze")
def _squeeze(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(2, 4, largest=2))
    return [x, draw.optional([axis for axis, dimension in enumerate(x.shape) if dimension == 1 and draw.chance(70)])]


@edges("tensor.squeeze")
def _squeeze_edges(draw: Draw) -> Iterator[Edge]:
    for shape, axes in (((1, 1, 3), [0, 1]), ((1, 1, 1, 2), [0, 1]), ((1, 2, 1), [2, 0]), ((2, 1, 1), [2, 1])):
        yield flags.ODD_PLACEMENT, [draw.distinguishable(*shape), axes]
    yield from ((flags.BAD_AXIS, [draw.distinguishable(1, 2), [axis]]) for axis in (1, 2))
    yield flags.EMPTY, [draw.distinguishable(1, 1), None]


@random_inputs("tensor.unsqueeze")
def _unsqueeze(draw: Draw) -> Arguments:
    x, count = draw.tensor(), draw.between(1, 3)
    return [x, draw.shuffled(range(x.ndim + count))[:count]]


@edges("tensor.unsqueeze")
def _unsqueeze_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BAD_AXIS, [draw.distinguishable(2), axes]) for axes in ([0, 0], [0, 1, 0], [2]))
    yield from ((flags.EMPTY, [draw.distinguishable(), axes]) for axes in ([], [0]))


@random_inputs("tensor.slice")
def _slice(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(largest=4))
    named = draw.optional(draw.shuffled(range(x.ndim))[: 1 + draw.axis(x)])
    dimensions = [x.shape[axis] for axis in named or range(x.ndim)]
    starts = [draw.between(0, dimension // 2) for dimension in dimensions]
    ends = [draw.between(start + 1, dimension + 1) for start, dimension in zip(starts, dimensions, strict=True)]
    return [x, starts, ends, named, draw.optional([draw.between(1, 2) for _ in starts])]


@edges("tensor.slice")
def _slice_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 3)
    yield flags.BOUNDARY, [x, [1], [U32.high], None, None]
    yield from ((flags.BAD_AXIS, [x, [1, 0], [2, 1], axes, None]) for axes in ([1, 1], [2, 0]))
    yield flags.ZERO_DIVISOR, [x, [0], [2], None, [0]]
    yield flags.OVERFLOW, [x, [0], [2], None, [U32.high]]
    yield flags.BAD_SHAPE, [x, [0], [], None, None]
    yield flags.BAD_SHAPE, [x, [0], [1], [], None]
    yield flags.BAD_SHAPE, [x, [0], [1], None, []]
    yield from ((flags.EMPTY, [x, [start], [1], None, [0]]) for start in (1, 2))
    yield flags.EMPTY, [x, [], [], None, None]
    yield flags.EMPTY, [x, [], [], [], []]
    yield flags.EMPTY, [draw.distinguishable(), [0], [1], None, None]


def _cut_in_two(draw: Draw, dimension: int) -> Tensor:
    first = draw.between(0, dimension)
    return draw.usizes([first, dimension - first])


@random_inputs("tensor.split")
def _split(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(largest=4))
    axis = draw.axis(x)
    return [x, axis, draw.between(1, 3), None] if draw.chance() else [x, axis, None, _cut_in_two(draw, x.shape[axis])]


@edges("tensor.split")
def _split_edges(draw: Draw) -> Iterator[Edge]:
    x, sizes = draw.distinguishable(5), draw.usizes([2, 3])
    yield flags.ODD_PLACEMENT, [draw.distinguishable(4, 4), 0, 2, None]
    yield flags.ODD_PLACEMENT, [draw.distinguishable(2, 2, 4), 2, 2, None]
    yield from ((flags.BOUNDARY, [x, 0, count, None]) for count in (2, 4, 7, 8))
    yield flags.ZERO_DIVISOR, [x, 0, 0, None]
    yield flags.BAD_AXIS, [x, 1, 2, None]
    yield flags.CHECK_ORDER, [x, 1, 2, sizes]
    yield from (
        (flags.BAD_SHAPE, [x, 0, None, bad]) for bad in (None, draw.usizes([2, 3], (1, 2)), draw.usizes([1, 9]))
    )
    yield flags.OVERFLOW, [x, 0, None, draw.usizes([1, U32.high])]
    yield flags.EMPTY, [x, 0, None, draw.usizes([])]


@random_inputs("tensor.split_to_sequence")
def _split_to_sequence(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis = draw.axis(x)
    if draw.chance(30):
        return [x, axis, int(x.ndim > 1 and axis != 1), None]
    sizes = draw.usizes([draw.between(1, 3)]) if draw.chance() else _cut_in_two(draw, x.shape[axis])
    return [x, axis, draw.below(2), sizes]


@edges("tensor.split_to_sequence")
def _split_to_sequence_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 6)
    yield flags.ODD_PLACEMENT, [x, 1, 1, draw.usizes([2])]
    yield from ((flags.ODD_PLACEMENT, [x, 0, keepdims, None]) for keepdims in (0, 1))
    yield flags.ODD_PLACEMENT, [draw.distinguishable(3, 1), 0, 0, None]
    yield from ((flags.BAD_AXIS, [x, 2, 1, sizes]) for sizes in (None, draw.usizes([2])))
    yield flags.ZERO_DIVISOR, [x, 1, 1, draw.usizes([0])]
    yield from ((flags.OVERFLOW, [x, 1, 1, draw.usizes(sizes)]) for sizes in ([9], [1, U32.high]))
    yield flags.BAD_SHAPE, [x, 1, 1, draw.usizes([2, 4], (1, 2))]
    yield flags.EMPTY, [x, 1, 1, draw.usizes([2], ())]
    yield flags.EMPTY, [draw.distinguishable(I32.high + 1, 1, 0), 1, 0, None]


@random_inputs("tensor.reverse_sequence")
def _reverse_sequence(draw: Draw) -> Arguments:
    x, batch_axis = draw.tensor(draw.shape(2, 2, largest=4)), draw.below(2)
    lengths = draw.tensor([x.shape[batch_axis]], 1, x.shape[1 - batch_axis] or 1, U32)
    return [x, lengths, 1, 0] if batch_axis else [x, lengths, draw.optional(0), draw.optional(1)]


@edges("tensor.reverse_sequence")
def _reverse_sequence_edges(draw: Draw) -> Iterator[Edge]:
    x, lengths = draw.distinguishable(2, 2), draw.usizes([2, 1])
    yield from ((flags.BAD_AXIS, [x, lengths, *axes]) for axes in ((1, None), (0, 5)))
    yield from ((flags.BAD_AXIS, [x, draw.usizes([length, 1]), None, None]) for length in (0, 3))
    yield from ((flags.BAD_SHAPE, [x, draw.usizes([1] * count), axis, 1 - axis]) for count in (1, 3) for axis in (0, 1))
    for shape in ((1, 1), (2,), (2, 2, 1), (2, 2, 2)):
        yield flags.BAD_SHAPE, [draw.distinguishable(*shape), lengths, None, None]
    yield flags.CHECK_ORDER, [x, draw.usizes([0]), None, None]


@random_inputs("tensor.trilu")
def _trilu(draw: Draw) -> Arguments:
    return [draw.tensor(draw.shape(2, 3, largest=4)), draw.chance(), draw.between(-2, 2)]


@edges("tensor.trilu")
def _trilu_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(2, 3)
    yield flags.BOUNDARY, [draw.extremes(), True, 0]
    yield from ((flags.BOUNDARY, [x, upper, k]) for upper in (False, True) for k in (-2, -1, 2, 3))
    yield flags.OVERFLOW, [x, True, I64.high]
    yield flags.BAD_SHAPE, [draw.distinguishable(3), True, 0]
    yield flags.EMPTY, [draw.distinguishable(2, 0), True, I64.high]


def _image(draw: Draw, *factors: int) -> tuple[Tensor, int]:
    """An image and a block size. Each dimension is a multiple of the size to the power of its factor."""
    shape = draw.asked_shape or [
        dimension * 2**factor for dimension, factor in zip(draw.shape(4, 4, largest=2), factors, strict=True)
    ]
    fitting = [size for size in (2, 3, 4) if not any(d % size**f for d, f in zip(shape, factors, strict=True))]
    return draw.tensor(shape), draw.choice(fitting or [1])


@random_inputs("nn.depth_to_space")
def _depth_to_space(draw: Draw) -> Arguments:
    return [*_image(draw, 0, 2, 0, 0), draw.choice(("DCR", "CRD"))]


@random_inputs("nn.space_to_depth")
def _space_to_depth(draw: Draw) -> Arguments:
    return _image(draw, 0, 0, 1, 1)


@edges("nn.space_to_depth")
def _block_edges(draw: Draw) -> Iterator[Edge]:
    x = draw.distinguishable(1, 9, 3, 3)
    yield from ((flags.BOUNDARY, [x, size]) for size in (1, 3))
    yield flags.ZERO_DIVISOR, [x, 0]
    yield from ((flags.OVERFLOW, [x, size]) for size in (65536, I32.high + 1))
    yield from ((flags.BAD_SHAPE, [x, size]) for size in (2, 4))
    yield flags.BAD_SHAPE, [draw.distinguishable(4, 2, 2), 2]
    yield from ((flags.EMPTY, [draw.distinguishable(*shape), 2]) for shape in ((0, 4, 2, 2), (1, 4, 2, 0)))
    yield from ((flags.OVERFLOW, [draw.distinguishable(0, *shape), 2]) for shape in ((2**30, 2, 2), (4, 2**30, 2)))


@edges("nn.depth_to_space")
def _depth_to_space_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((reason, [*arguments, "DCR"]) for reason, arguments in _block_edges(draw))
    yield from ((flags.ODD_PLACEMENT, [draw.distinguishable(1, 8, 1, 1), 2, mode]) for mode in ("DCR", "CRD", "dcr"))
