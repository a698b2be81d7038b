"""What the search needs from a function or a model, and the two ways in which they end it."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeAlias

from fixedpoint import Format
from vectors.bounds.numbers.intervals import Ends, hull

Box: TypeAlias = list[Ends]
"""The least and the greatest code of each number in an input, or in a result."""

_CHUNK_SECONDS = 0.1
_deadline = ContextVar("deadline", default=math.inf)


class Panicked(Exception):
    """An input has been run on the twin, and it panics. The arguments are its case, and the panic in words."""


class OutOfTime(BaseException):
    """It is no `Exception`, so that the code which it interrupts lets it through."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    earlier = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(earlier)


def check_time() -> None:
    if time.monotonic() > _deadline.get():
        raise OutOfTime


class Subject(ABC):
    def __init__(self, title: str, box: Box, units: list[int]) -> None:
        """`units` has the code of one, for each number in the input."""
        self.title, self.box, self.units = title, box, units
        self.outputs: dict[str, tuple[Format, tuple[int, ...]]] = {}
        """The type and the shape of each part of the result."""
        self.reached: Box = []
        """The box of the results of the inputs that were really run."""
        self.work_per_box = 0
        """How many operations the latest enclosure took."""

    @abstractmethod
    def enclose(self, box: Box) -> Box:
        """Bounds on the results of every input in a box. Raises `Doubt` unless none of them can panic."""

    @abstractmethod
    def sample(self) -> None:
        """Run the likeliest inputs once, before the proof starts."""

    @abstractmethod
    def hunt(self, box: Box) -> None:
        """Run a few inputs of a box that is about to be split."""

    @abstractmethod
    def run(self, points: Any) -> Box:
        """Run some inputs together, for a box that holds their results. Raises `Panicked` if one panics."""

    def run_each(self, points: Iterable[tuple[int, ...]]) -> Box:
        """The inputs run in chunks that grow while they are quick, so that a slow subject still stops on time."""
        points, size, results = iter(points), 2, []
        while chunk := list(islice(points, size)):
            start = time.monotonic()
            results.append(self.run(chunk))
            if time.monotonic() - start < _CHUNK_SECONDS:
                size *= 4
        return joined(results)

    def note_results(self, columns: Iterable[Iterable[int]]) -> Box:
        box = [(min(column), max(column)) for column in columns]
        self.reached = joined([self.reached or box, box])
        return box


def joined(boxes: Iterable[Box]) -> Box:
    return list(map(hull, zip(*boxes, strict=True)))
