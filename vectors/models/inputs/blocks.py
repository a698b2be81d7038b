"""A model's inputs, held in arrays."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ops.core.tensor import Tensor, wrap
from vectors.models.onnx.graph import Array
from vectors.support.errors import BadInput

Part: TypeAlias = Tensor | Array
"""Elements in their Orion type, or real numbers that are still to be converted. A missing number is NaN."""

_ENOUGH_BLOCKS = 1024  # A generator or a pipe, which gives one input at a time, is read no further ahead than this.
_ENOUGH_INPUTS, _ENOUGH_ELEMENTS = 6000, 1 << 20


class Block(Struct, frozen=True):
    """One or more inputs of the same shapes and types. Iterating gives a block for each."""

    parts: tuple[Part, ...]
    """There is one for each input that the model declares, and the block's rows lie along its first axis."""
    place: Callable[[int], str]
    """It tells where a row was read."""
    unused: tuple[str, ...] = ()
    """The other fields of the object, or columns of the table, that the rows were read from."""
    targets: Sequence[Any] | None = None
    """The answer that the model should give for each row, if those were asked for."""
    columns: Sequence[Sequence[str]] = ()
    """If the rows are a table's, the column of each element of each part, as a message names it."""

    @classmethod
    def of_one(cls, parts: Iterable[Part], place: str, unused: Iterable[str] = (), targets: Any = None) -> "Block":
        return cls(tuple([part[None] for part in parts]), lambda _: place, tuple(unused), targets)

    def __len__(self) -> int:
        return len(self.parts[0])

    def __iter__(self) -> Iterator["Block"]:
        return (self.between(row, row + 1) for row in range(len(self)))

    def between(self, start: int, stop: int) -> "Block":
        parts = tuple(part[start:stop] for part in self.parts)
        targets = None if self.targets is None else self.targets[start:stop]
        return replace(self, parts=parts, place=lambda row: self.place(start + row), targets=targets)


class Inputs(Iterator[Block]):
    """An iterator that gives one input at a time. A model takes the rest of them in whole blocks, which is faster."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self._rest_of_block: Iterator[Block] = iter(())

    def __next__(self) -> Block:
        while (one := next(self._rest_of_block, None)) is None:
            self._rest_of_block = iter(next(self._blocks))
        return one

    def blocks(self) -> Iterator[Block]:
        return chain(self._rest_of_block, self._blocks)


def gathered(blocks: Iterable[Block]) -> Iterator[Block]:
    """Small blocks joined into larger ones. If one cannot be read, those before it are yielded before the error."""
    held, held_layout, room = list[Block](), None, 0
    try:
        for block in blocks:
            layout = [(part.dtype, part.shape[1:]) for part in block.parts], block.targets is None, block.columns
            if held and layout != held_layout:
                yield joined(held)
                held = []
            if not held:
                elements = sum(part.size for part in block.parts) // len(block)
                held_layout, room = layout, min(_ENOUGH_INPUTS, _ENOUGH_ELEMENTS // max(elements, 1))
            held.append(block)
            if (room := room - len(block)) <= 0 or len(held) == _ENOUGH_BLOCKS:
                yield joined(held)
                held = []
    except BadInput:
        if held:
            yield joined(held)
        raise
    if held:
        yield joined(held)


def joined(blocks: Sequence[Block]) -> Block:
    first, starts = blocks[0], [0, *accumulate(map(len, blocks))]
    if len(blocks) == 1:
        return first

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return blocks[index].place(row - starts[index])

    parts = tuple(map(_concatenated, zip(*(block.parts for block in blocks), strict=True)))
    targets = None if first.targets is None else [target for block in blocks for target in block.targets or ()]
    return replace(first, parts=parts, place=place, targets=targets)


def _concatenated(parts: Sequence[Any]) -> Part:
    if isinstance(parts[0], Tensor):
        return wrap(np.concatenate([part.codes for part in parts]), parts[0].dtype)
    return np.concatenate(parts)
