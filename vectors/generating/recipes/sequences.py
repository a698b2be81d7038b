"""Inputs for the sequence operators."""

from collections.abc import Iterator

from fixedpoint.formats import I32
from ops.core.tensor import Tensor
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs


def _sequence(draw: Draw) -> list[Tensor]:
    return [draw.tensor(draw.shape(0, 2)) for _ in range(draw.between(1, 4))]


def _position(draw: Draw, value: int, *shape: int) -> Tensor:
    return draw.of_codes([value], shape, I32)


@random_inputs("sequence.sequence_construct", "sequence.sequence_length")
def _whole(draw: Draw) -> Arguments:
    return [_sequence(draw)]


@random_inputs("sequence.sequence_at")
def _at(draw: Draw) -> Arguments:
    sequence = _sequence(draw)
    return sequence, _position(draw, draw.between(-len(sequence), len(sequence) - 1))


@random_inputs("sequence.sequence_erase")
def _erase(draw: Draw) -> Arguments:
    sequence, position = _at(draw)
    return sequence, draw.optional(position)


@random_inputs("sequence.sequence_insert")
def _insert(draw: Draw) -> Arguments:
    sequence, position = _erase(draw)
    return sequence, draw.tensor(), position


@random_inputs("sequence.concat_from_sequence")
def _concat(draw: Draw) -> Arguments:
    shape, new_axis = draw.shape(), draw.optional(draw.below(2))
    rank = len(shape) + 1 if new_axis else len(shape)
    axis = draw.between(-rank, rank - 1)
    sequence = [draw.tensor(shape)]
    for _ in range(draw.between(1, 3)):
        other = [*shape]
        if not new_axis:
            other[axis] = draw.between(1, 3)
        sequence.append(draw.tensor(other))
    return sequence, axis, new_axis


def _three(draw: Draw) -> list[Tensor]:
    return [draw.extremes(), draw.distinguishable(), draw.distinguishable(0, 2)]


@edges("sequence.sequence_construct", "sequence.sequence_length")
def _whole_edges(draw: Draw) -> Iterator[Edge]:
    yield flags.EMPTY, [[]]
    yield flags.BOUNDARY, [_three(draw)]


@edges("sequence.sequence_at", "sequence.sequence_erase")
def _position_edges(draw: Draw) -> Iterator[Edge]:
    for value in (-3, -1, 0, 2):
        yield flags.BOUNDARY, (_three(draw), _position(draw, value))
    for value in (-4, 3, I32.low, I32.low + 1, I32.high):
        yield flags.BAD_AXIS, (_three(draw), _position(draw, value))
    for value in (-1, 0, I32.low):
        yield flags.EMPTY, ([], _position(draw, value))
    yield flags.BAD_SHAPE, (_three(draw), _position(draw, 0, 1))
    yield flags.CHECK_ORDER, ([], _position(draw, I32.low, 1))


@edges("sequence.sequence_erase")
def _no_position_edges(draw: Draw) -> Iterator[Edge]:
    for length in (0, 1, 3):
        yield flags.BOUNDARY if length else flags.EMPTY, (_three(draw)[:length], None)


@edges("sequence.sequence_insert")
def _insert_edges(draw: Draw) -> Iterator[Edge]:
    for reason, (sequence, position) in (*_position_edges(draw), *_no_position_edges(draw)):
        yield reason, (sequence, draw.distinguishable(2), position)


@edges("sequence.concat_from_sequence")
def _concat_edges(draw: Draw) -> Iterator[Edge]:
    wide, scalar = draw.distinguishable(2, 3), draw.distinguishable()
    pair = [wide, draw.tensor(wide.shape)]
    for new_axis, rank in ((None, 2), (1, 3)):
        for axis in (I32.low, *range(-4, 4)):
            is_valid = -rank <= axis < rank
            yield flags.BOUNDARY if is_valid else flags.BAD_AXIS, (pair, axis, new_axis)
        for axis in (-1, 0):
            yield flags.EMPTY, ([scalar, scalar], axis, new_axis)
        for others in ([], [scalar], [draw.distinguishable(3, 2)], [draw.distinguishable(0, 3)]):
            yield flags.BAD_SHAPE, ([wide, *others], 0, new_axis)
        yield flags.EMPTY, ([], 0, new_axis)
    yield flags.BAD_SHAPE, ([wide, scalar], 2, 1)
    yield flags.CHECK_ORDER, ([], 0, 2)
    yield flags.CHECK_ORDER, ([scalar], 1, 0)
