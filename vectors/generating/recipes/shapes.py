"""Inputs for the operators that make, reshape, cut and rearrange tensors."""

from collections.abc import Iterator
from math import prod

from fixedpoint.formats import I32, I64, U32
from ops.core.tensor import Tensor
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs
from vectors.generating.recipes.small_tensors import any_axis, distinguishable, extremes, usizes


@edges("tensor.identity", "tensor.optional", "tensor.stride", "tensor.nonzero")
def _one_tensor_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BOUNDARY, [extremes(draw)]
    for shape in ((), (0,), (2, 0, 3)):
        yield flags.EMPTY, [distinguishable(draw, *shape)]


@random_inputs("tensor.new")
def _new(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [list(x.shape), list(x.data)]


@edges("tensor.new")
def _new_edges(draw: Draw) -> Iterator[Edge]:
    data = list(extremes(draw).data)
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
    yield from ((flags.BOUNDARY, [[2], value]) for value in extremes(draw).data)
    yield from ((flags.EMPTY, [shape, draw.element()]) for shape in ([], [2, 0]))
    yield flags.OVERFLOW, [[65536, 65536], draw.element()]


@random_inputs("tensor.at", "tensor.ravel_index")
def _indices(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [x, [draw.below(dimension or 1) for dimension in x.shape]]


@edges("tensor.at", "tensor.ravel_index")
def _indices_edges(draw: Draw) -> Iterator[Edge]:
    x = distinguishable(draw, 2, 3)
    yield flags.ODD_PLACEMENT, [x, [0, 4]]
    yield flags.BAD_AXIS, [x, [2, 0]]
    yield flags.BAD_SHAPE, [x, [0]]
    yield from ((flags.OVERFLOW, [x, indices]) for indices in ([U32.high, 0], [1, U32.high]))
    yield flags.EMPTY, [distinguishable(draw), []]


@random_inputs("tensor.unravel_index")
def _unravel_index(draw: Draw) -> Arguments:
    x = draw.tensor()
    return [x, draw.below(x.size or 1)]


@edges("tensor.unravel_index")
def _unravel_index_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BAD_AXIS, [distinguishable(draw, 2, 3), index]) for index in (6, U32.high))
    yield from ((flags.EMPTY, [distinguishable(draw, *shape), 0]) for shape in ((), (2, 0)))


@random_inputs("tensor.transpose")
def _transpose(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(2, 4))
    return [x, draw.shuffled(range(x.ndim))]


@edges("tensor.transpose")
def _transpose_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BOUNDARY, [extremes(draw), [1, 0]]
    yield flags.ODD_PLACEMENT, [distinguishable(draw, 2, 3), [0, 1]]
    yield flags.BAD_AXIS, [distinguishable(draw, 3), [7, 7]]
    yield from ((flags.BAD_AXIS, [distinguishable(draw, 2, 1, 3), axes]) for axes in ([0, 1, 3], [0, 0, 1]))
    yield flags.BAD_SHAPE, [distinguishable(draw, 2, 3), [0]]
    yield flags.EMPTY, [distinguishable(draw), []]
    yield flags.EMPTY, [distinguishable(draw, 2, 0, 3), [1, 1, 0]]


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
    x = distinguishable(draw, 2, 3)
    yield flags.BOUNDARY, [x, [0, -1], False]
    yield flags.ZERO_DIVISOR, [x, [0, -1], True]
    yield from ((flags.BAD_SHAPE, [x, target, False]) for target in ([4, -1], [-1, -1], [-2, 3], [2, 3, 0]))
    yield flags.OVERFLOW, [x, [65536, 65536], False]
    yield flags.CHECK_ORDER, [x, [-1, -2, -1], False]
    yield flags.EMPTY, [distinguishable(draw, 1), [], False]
    yield from ((flags.EMPTY, [distinguishable(draw, 2, 0), [0, 5], allowzero]) for allowzero in (False, True))


@random_inputs("tensor.flatten")
def _flatten(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(1, 4))
    return [x, any_axis(draw, x)]


@edges("tensor.flatten")
def _flatten_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.BAD_AXIS, [distinguishable(draw, 2, 3), 2]
    for shape, axis in (((0,), 0), ((0, 2), 0), ((0, 2), 1), ((2, 0), 1), ((I32.high + 1, 0), 1)):
        yield flags.EMPTY, [distinguishable(draw, *shape), axis]


@random_inputs("tensor.squeeze")
def _squeeze(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(2, 4, largest=2))
    return [x, draw.optional([axis for axis, dimension in enumerate(x.shape) if dimension == 1 and draw.chance(70)])]


@edges("tensor.squeeze")
def _squeeze_edges(draw: Draw) -> Iterator[Edge]:
    for shape, axes in (((1, 1, 3), [0, 1]), ((1, 1, 1, 2), [0, 1]), ((1, 2, 1), [2, 0]), ((2, 1, 1), [2, 1])):
        yield flags.ODD_PLACEMENT, [distinguishable(draw, *shape), axes]
    yield from ((flags.BAD_AXIS, [distinguishable(draw, 1, 2), [axis]]) for axis in (1, 2))
    yield flags.EMPTY, [distinguishable(draw, 1, 1), None]


@random_inputs("tensor.unsqueeze")
def _unsqueeze(draw: Draw) -> Arguments:
    x, count = draw.tensor(), draw.between(1, 3)
    return [x, draw.shuffled(range(x.ndim + count))[:count]]


@edges("tensor.unsqueeze")
def _unsqueeze_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((flags.BAD_AXIS, [distinguishable(draw, 2), axes]) for axes in ([0, 0], [0, 1, 0], [2]))
    yield from ((flags.EMPTY, [distinguishable(draw), axes]) for axes in ([], [0]))


@random_inputs("tensor.slice")
def _slice(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(largest=4))
    named = draw.optional(draw.shuffled(range(x.ndim))[: 1 + any_axis(draw, x)])
    dimensions = [x.shape[axis] for axis in named or range(x.ndim)]
    starts = [draw.between(0, dimension // 2) for dimension in dimensions]
    ends = [draw.between(start + 1, dimension + 1) for start, dimension in zip(starts, dimensions, strict=True)]
    return [x, starts, ends, named, draw.optional([draw.between(1, 2) for _ in starts])]


@edges("tensor.slice")
def _slice_edges(draw: Draw) -> Iterator[Edge]:
    x = distinguishable(draw, 2, 3)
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
    yield flags.EMPTY, [distinguishable(draw), [0], [1], None, None]


def _cut_in_two(draw: Draw, dimension: int) -> Tensor:
    first = draw.between(0, dimension)
    return usizes(draw, [first, dimension - first])


@random_inputs("tensor.split")
def _split(draw: Draw) -> Arguments:
    x = draw.tensor(draw.shape(largest=4))
    axis = any_axis(draw, x)
    return [x, axis, draw.between(1, 3), None] if draw.chance() else [x, axis, None, _cut_in_two(draw, x.shape[axis])]


@edges("tensor.split")
def _split_edges(draw: Draw) -> Iterator[Edge]:
    x, sizes = distinguishable(draw, 5), usizes(draw, [2, 3])
    yield flags.ODD_PLACEMENT, [distinguishable(draw, 4, 4), 0, 2, None]
    yield flags.ODD_PLACEMENT, [distinguishable(draw, 2, 2, 4), 2, 2, None]
    yield from ((flags.BOUNDARY, [x, 0, count, None]) for count in (2, 4, 7, 8))
    yield flags.ZERO_DIVISOR, [x, 0, 0, None]
    yield flags.BAD_AXIS, [x, 1, 2, None]
    yield flags.CHECK_ORDER, [x, 1, 2, sizes]
    yield from (
        (flags.BAD_SHAPE, [x, 0, None, bad]) for bad in (None, usizes(draw, [2, 3], (1, 2)), usizes(draw, [1, 9]))
    )
    yield flags.OVERFLOW, [x, 0, None, usizes(draw, [1, U32.high])]
    yield flags.EMPTY, [x, 0, None, usizes(draw, [])]


@random_inputs("tensor.split_to_sequence")
def _split_to_sequence(draw: Draw) -> Arguments:
    x = draw.tensor()
    axis = any_axis(draw, x)
    if draw.chance(30):
        return [x, axis, int(x.ndim > 1 and axis != 1), None]
    sizes = usizes(draw, [draw.between(1, 3)]) if draw.chance() else _cut_in_two(draw, x.shape[axis])
    return [x, axis, draw.below(2), sizes]


@edges("tensor.split_to_sequence")
def _split_to_sequence_edges(draw: Draw) -> Iterator[Edge]:
    x = distinguishable(draw, 2, 6)
    yield flags.ODD_PLACEMENT, [x, 1, 1, usizes(draw, [2])]
    yield from ((flags.ODD_PLACEMENT, [x, 0, keepdims, None]) for keepdims in (0, 1))
    yield flags.ODD_PLACEMENT, [distinguishable(draw, 3, 1), 0, 0, None]
    yield from ((flags.BAD_AXIS, [x, 2, 1, sizes]) for sizes in (None, usizes(draw, [2])))
    yield flags.ZERO_DIVISOR, [x, 1, 1, usizes(draw, [0])]
    yield from ((flags.OVERFLOW, [x, 1, 1, usizes(draw, sizes)]) for sizes in ([9], [1, U32.high]))
    yield flags.BAD_SHAPE, [x, 1, 1, usizes(draw, [2, 4], (1, 2))]
    yield flags.EMPTY, [x, 1, 1, usizes(draw, [2], ())]
    yield flags.EMPTY, [distinguishable(draw, I32.high + 1, 1, 0), 1, 0, None]


@random_inputs("tensor.reverse_sequence")
def _reverse_sequence(draw: Draw) -> Arguments:
    x, batch_axis = draw.tensor(draw.shape(2, 2, largest=4)), draw.below(2)
    lengths = draw.tensor([x.shape[batch_axis]], 1, x.shape[1 - batch_axis] or 1, U32)
    return [x, lengths, 1, 0] if batch_axis else [x, lengths, draw.optional(0), draw.optional(1)]


@edges("tensor.reverse_sequence")
def _reverse_sequence_edges(draw: Draw) -> Iterator[Edge]:
    x, lengths = distinguishable(draw, 2, 2), usizes(draw, [2, 1])
    yield from ((flags.BAD_AXIS, [x, lengths, *axes]) for axes in ((1, None), (0, 5)))
    yield from ((flags.BAD_AXIS, [x, usizes(draw, [length, 1]), None, None]) for length in (0, 3))
    yield from (
        (flags.BAD_SHAPE, [x, usizes(draw, [1] * count), axis, 1 - axis]) for count in (1, 3) for axis in (0, 1)
    )
    for shape in ((1, 1), (2,), (2, 2, 1), (2, 2, 2)):
        yield flags.BAD_SHAPE, [distinguishable(draw, *shape), lengths, None, None]
    yield flags.CHECK_ORDER, [x, usizes(draw, [0]), None, None]


@random_inputs("tensor.trilu")
def _trilu(draw: Draw) -> Arguments:
    return [draw.tensor(draw.shape(2, 3, largest=4)), draw.chance(), draw.between(-2, 2)]


@edges("tensor.trilu")
def _trilu_edges(draw: Draw) -> Iterator[Edge]:
    x = distinguishable(draw, 2, 3)
    yield flags.BOUNDARY, [extremes(draw), True, 0]
    yield from ((flags.BOUNDARY, [x, upper, k]) for upper in (False, True) for k in (-2, -1, 2, 3))
    yield flags.OVERFLOW, [x, True, I64.high]
    yield flags.BAD_SHAPE, [distinguishable(draw, 3), True, 0]
    yield flags.EMPTY, [distinguishable(draw, 2, 0), True, I64.high]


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
    x = distinguishable(draw, 1, 9, 3, 3)
    yield from ((flags.BOUNDARY, [x, size]) for size in (1, 3))
    yield flags.ZERO_DIVISOR, [x, 0]
    yield from ((flags.OVERFLOW, [x, size]) for size in (65536, I32.high + 1))
    yield from ((flags.BAD_SHAPE, [x, size]) for size in (2, 4))
    yield flags.BAD_SHAPE, [distinguishable(draw, 4, 2, 2), 2]
    yield from ((flags.EMPTY, [distinguishable(draw, *shape), 2]) for shape in ((0, 4, 2, 2), (1, 4, 2, 0)))
    yield from ((flags.OVERFLOW, [distinguishable(draw, 0, *shape), 2]) for shape in ((2**30, 2, 2), (4, 2**30, 2)))


@edges("nn.depth_to_space")
def _depth_to_space_edges(draw: Draw) -> Iterator[Edge]:
    yield from ((reason, [*arguments, "DCR"]) for reason, arguments in _block_edges(draw))
    yield from ((flags.ODD_PLACEMENT, [distinguishable(draw, 1, 8, 1, 1), 2, mode]) for mode in ("DCR", "CRD", "dcr"))
