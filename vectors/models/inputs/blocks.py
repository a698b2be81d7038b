"""Inputs of a model: one alone, and many in arrays."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ops.core.tensor import Tensor, row_of, wrap
from vectors.models.onnx.graph import Array
from vectors.support.errors import BadInput

Part: TypeAlias = Tensor | Array
"""Elements in their Orion type, or real numbers that are still to be converted. A missing number is NaN."""

_ENOUGH_BLOCKS = 1024  # A generator or a pipe, which gives one input at a time, is read no further ahead than this.
_ENOUGH_INPUTS, _ENOUGH_ELEMENTS = 6000, 1 << 20


class Sample(Struct, frozen=True):
    """What one run of the model takes: a part for each of its inputs. `place` is where it was read."""

    parts: tuple[Part, ...]
    place: str = ""
    unused: tuple[str, ...] = ()
    """The other fields of the object, or columns of the table, that it was read from."""
    target: Any = None
    """The answer that the model should give, if one was asked for. It is NaN if it is missing."""
    columns: Sequence[Sequence[str]] = ()
    """If it is a table's row, the column of each element of each part, as a message names it."""

    def as_block(self) -> "Block":
        parts = tuple([part[None] for part in self.parts])
        targets = None if self.target is None else [self.target]
        return Block(parts, lambda _: self.place, self.unused, targets, self.columns)


class Block(Struct, frozen=True):
    """Samples of the same shapes and types, which lie along the first axis of each part."""

    parts: tuple[Part, ...]
    place: Callable[[int], str]
    unused: tuple[str, ...] = ()
    targets: Sequence[Any] | None = None
    columns: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, row: int) -> Sample:
        parts = tuple(row_of(part, row) if isinstance(part, Tensor) else part[row, ...] for part in self.parts)
        target = None if self.targets is None else self.targets[row]
        return Sample(parts, self.place(row), self.unused, target, self.columns)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def between(self, start: int, stop: int) -> "Block":
        parts = tuple(part[start:stop] for part in self.parts)
        targets = None if self.targets is None else self.targets[start:stop]
        return replace(self, parts=parts, place=lambda row: self.place(start + row), targets=targets)


class Inputs(Iterator[Sample]):
    """An iterator of samples that also gives the rest of them as blocks, so that a model need not make each one."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks, self._row = blocks, 0
        self._block = Block((np.empty(0),), str)

    def __next__(self) -> Sample:
        while self._row == len(self._block):
            self._block, self._row = next(self._blocks), 0
        self._row += 1
        return self._block[self._row - 1]

    def blocks(self) -> Iterator[Block]:
        start, self._row = self._row, len(self._block)
        if start < self._row:
            yield self._block.between(start, self._row)
        yield from self._blocks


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
