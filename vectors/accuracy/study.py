"""Measuring any function against its truth, over a range for each input. Errors are in raw units."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import fsum, isnan
from typing import Any, NamedTuple

from fixedpoint import Format
from vectors.functions.function import Cause, Point
from vectors.support.ranges import Range
from vectors.support.workers import Advance, no_progress


class Sample(NamedTuple):
    point: Point
    outcome: Point | Cause
    true_values: tuple[float, ...] = ()
    """Each output's true value in raw units. There are none where the truth has no real value."""
    truth_fits: bool = False
    errors: tuple[float, ...] = ()
    """Each output less its true value, where there are both. It is NaN within an Option that has no value."""

    @property
    def cause(self) -> Cause | None:
        return self.outcome if isinstance(self.outcome, Cause) else None

    @property
    def error(self) -> float | None:
        """The error of the first output."""
        return self.errors[0] if self.errors else None


def error_size(output: int, sample: Sample) -> float:
    """Samples without an error rank below all others."""
    return abs(sample.errors[output]) if sample.errors and not isnan(sample.errors[output]) else -1


def relative_error(output: int, sample: Sample) -> float:
    """The error as a share of the true value. Where that is zero there is none, and the sample ranks last."""
    size = error_size(output, sample)
    return size / abs(sample.true_values[output]) if size >= 0 and sample.true_values[output] else -1


@dataclass(frozen=True)
class Study(ABC):
    """One function of one type, still to be measured. A subclass has the function, its truth and the inputs to try."""

    name: str
    dtype: Format
    ranges: Sequence[Range]
    outputs: Mapping[str, Format]
    samples: int

    @abstractmethod
    def outcome(self, point: Point) -> Point | Cause: ...

    @abstractmethod
    def true_values(self, point: Point) -> Sequence[Any]:
        """Each output's exact value in raw units, or nothing where the truth has no real value."""

    @abstractmethod
    def run(self, advance: Advance = no_progress) -> "Measurement": ...

    def covers(self, sample: Sample) -> bool:
        return all(each.holds(code) for each, code in zip(self.ranges, sample.point, strict=True))

    def sample(self, point: Point, outcome: Point | Cause | None = None) -> Sample:
        """Compare the function with its truth at one point. `outcome` spares the call, if it is already known."""
        outcome, exact, formats = outcome or self.outcome(point), self.true_values(point), self.outputs.values()
        if not exact:
            return Sample(point, outcome)
        fits = all(f.raw_value(f.low) <= value <= f.high for f, value in zip(formats, exact, strict=True))
        errors = []
        if not isinstance(outcome, Cause):
            errors = [float(f.raw_value(code) - value) for f, code, value in zip(formats, outcome, exact, strict=True)]
        return Sample(point, outcome, tuple(map(float, exact)), fits, tuple(errors))


class Tally(NamedTuple):
    """What became of the inputs that stand for the ranges. Every share is one of these counts over `inputs`."""

    inputs: int
    panics: int
    needless_panics: int
    """These panic although the true result fits the type."""
    measured: int
    """These have both a result and a true value."""
    error_sum: float
    """This is the sum of the first output's errors, without their signs."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Tally":
        panics, errors = [s for s in samples if s.cause], [abs(s.errors[0]) for s in samples if s.errors]
        return cls(len(samples), len(panics), sum(s.truth_fits for s in panics), len(errors), fsum(errors))


class Panic(NamedTuple):
    cause: Cause
    share: float
    """It is 0 for a panic that none of the even samples met."""
    needless_share: float
    example: Point


@dataclass(frozen=True)
class Measurement:
    study: Study
    even: list[Sample]
    """These are spread evenly over the ranges."""
    others: list[Sample]
    """These were aimed at panics and large errors, so no share or mean counts them."""
    tally: Tally

    def share(self, count: float) -> float:
        return count / self.tally.inputs

    def worst_of(self, output: int = 0, size: Callable[[int, Sample], float] = error_size) -> Sample | None:
        """The greatest error found in the ranges, or `None` if no input has both a result and a true value."""
        measured = (s for s in self.even + self.others if size(output, s) >= 0 and self.study.covers(s))
        return max(measured, key=partial(size, output), default=None)

    @property
    def panics(self) -> list[Panic]:
        """Each distinct panic in the ranges, the commonest first."""
        examples = {s.cause: s.point for s in reversed(self.even + self.others) if s.cause and self.study.covers(s)}
        counts, needless = Counter(s.cause for s in self.even), Counter(s.cause for s in self.even if s.truth_fits)
        found = [Panic(c, counts[c] / len(self.even), needless[c] / len(self.even), at) for c, at in examples.items()]
        return sorted(found, key=lambda panic: (-panic.share, panic.cause.order()))
