"""What the search needs from a function or a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

from fixedpoint import Format
from vectors.bounds.numbers.intervals import Ends

Box: TypeAlias = tuple[Ends, ...]
"""The least and the greatest code of each number in the input."""
Extent: TypeAlias = list[Ends]
"""The same for each number in the result."""


class Panicked(Exception):
    """An input has been run on the twin, and it panics."""

    def __init__(self, case: dict[str, Any], description: str) -> None:
        self.case, self.description = case, description


class Subject(ABC):
    title: str
    """Its name and type, and the ranges."""
    box: Box
    units: Sequence[int]
    """The code of one, for each number in the input."""

    def __init__(self) -> None:
        self.outputs: dict[str, tuple[Format, tuple[int, ...]]] = {}
        """The type and the shape of each part of the result, in the order of an `Extent`."""
        self.reached: Extent = []
        """The least and the greatest result of the inputs that were really run."""
        self.work = self.work_per_box = 0
        """The operations enclosed so far, and in the latest box."""

    def note_reached(self, extent: Extent) -> None:
        self.reached = joined([self.reached, extent]) if self.reached else extent

    @abstractmethod
    def enclose(self, box: Box) -> Extent:
        """Bounds on the results of every input in a box. Raises `Doubt` unless none of them can panic."""

    @abstractmethod
    def sample(self, box: Box) -> None:
        """Run the likeliest inputs once, before the proof starts. This and the next two may raise `Panicked`."""

    @abstractmethod
    def hunt(self, box: Box) -> None:
        """Run a few inputs of a box that is about to be split."""

    @abstractmethod
    def try_all(self, box: Box) -> Extent:
        """Run every input of a small box."""


def joined(extents: Sequence[Extent]) -> Extent:
    return [(min(low for low, _ in each), max(high for _, high in each)) for each in zip(*extents, strict=True)]
