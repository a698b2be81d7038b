"""Sampling a user's function over its ranges. Errors are in raw units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from fixedpoint import DTypeLike, as_format
from vectors.accuracy.own.truth import Truth
from vectors.functions.edges import Search, climb
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.loading import FunctionLike
from vectors.functions.ranges import ranges_of
from vectors.generating.draw import Draw
from vectors.support.errors import BadInput
from vectors.support.ranges import Range, Ranges
from vectors.support.workers import Advance, counted, no_progress

SAMPLES = 10_000
MAX_SAMPLES = 1_000_000

_CLIMBS = 3


class Sample(NamedTuple):
    point: Point
    outcome: Point | Cause
    errors: tuple[float, ...] | None
    """Each output less its true value, where there are both."""
    truth_fits: bool


class Panic(NamedTuple):
    cause: Cause
    share: float
    """Of the even samples. It is 0 for a panic that only the search for edges found."""
    needless_share: float
    """The share that panics so although the true result fits the type."""
    example: Point


@dataclass(frozen=True)
class OwnAccuracy:
    function: OwnFunction
    ranges: Sequence[Range]
    truth: Truth | None
    even: list[Sample]
    """Drawn evenly from the ranges."""
    others: list[Sample]
    """At the edges and boundaries, and uphill from the greatest errors."""

    def worst(self, output: int = 0) -> Sample | None:
        """The greatest error found, or `None` if no input has both a result and a true value."""
        return max((s for s in self.even + self.others if s.errors), key=partial(_size, output), default=None)

    def mean(self, output: int = 0) -> float | None:
        sizes = [_size(output, sample) for sample in self.even if sample.errors]
        return fmean(sizes) if sizes else None

    @property
    def panic_share(self) -> float:
        return fmean(isinstance(sample.outcome, Cause) for sample in self.even)

    @property
    def undefined_share(self) -> float:
        """The share that gives a result where the truth has none."""
        return fmean(not (s.errors or isinstance(s.outcome, Cause)) for s in self.even) if self.truth else 0

    @property
    def panics(self) -> list[Panic]:
        """The commonest first."""
        examples = {s.outcome: s.point for s in reversed(self.even + self.others) if isinstance(s.outcome, Cause)}
        counts, needless = Counter(s.outcome for s in self.even), Counter(s.outcome for s in self.even if s.truth_fits)
        found = [Panic(c, counts[c] / len(self.even), needless[c] / len(self.even), at) for c, at in examples.items()]
        return sorted(found, key=lambda panic: (-panic.share, panic.cause.order()))


def _size(output: int, sample: Sample) -> float:
    return abs(sample.errors[output]) if sample.errors else -1


def _sample(function: OwnFunction, truth: Truth | None, point: Point, outcome: Point | Cause) -> Sample:
    if truth is None or (exact := truth.raw_values(point)) is None:
        return Sample(point, outcome, None, False)
    formats = function.outputs.values()
    fits = all(abs(value) <= f.high for f, value in zip(formats, exact, strict=True))
    if isinstance(outcome, Cause):
        return Sample(point, outcome, None, fits)
    errors = (float(f.raw_value(code) - value) for f, code, value in zip(formats, outcome, exact, strict=True))
    return Sample(point, outcome, tuple(errors), fits)


def measure(
    function: FunctionLike,
    truth: FunctionLike | None = None,
    ranges: Ranges | None = None,
    *,
    dtype: DTypeLike | None = None,
    samples: int = SAMPLES,
    advance: Advance = no_progress,
) -> OwnAccuracy:
    """Measure a function against a true one with the same parameters. Without that, only its panics are counted.

    >>> from fixedpoint import CubitF64
    >>> def third(x: CubitF64) -> CubitF64:
    ...     return x / 3
    >>> round(measure(third, lambda x: x / 3, {"x": (0, 1)}, samples=100).worst().errors[0], 3)
    -0.667
    """
    if not 2 <= samples <= MAX_SAMPLES:
        raise BadInput(f"expected 2 to {MAX_SAMPLES:,}, got {samples}", "samples")
    own = OwnFunction(function, None if dtype is None else as_format(dtype))
    spans = [each.usual for each in ranges_of(own, ranges)]
    true = None if truth is None else Truth(truth, own)
    sample, search = partial(_sample, own, true), Search(own, spans, 0)
    draw = Draw(0, own.operator.name, own.dtype, -2)
    points = [draw.usual_point(spans) for _ in range(samples)]
    even = list(counted(map(sample, points, own.outcomes(points)), advance))
    others = [sample(point, own.outcome(point)) for point in search.hard_points()]
    if true and search.branches and not any(each.errors for each in even + others):
        raise BadInput(f"this has no real value at any input. {true.first_refusal}".strip(), place=true.place)

    def height(output: int, point: Point) -> float:
        return _size(output, sample(point, own.outcome(point)))

    for output in range(len(own.outputs) if true and search.branches and search.is_complete else 0):
        for start in sorted(even + others, key=partial(_size, output))[-_CLIMBS:]:
            top = climb(start.point, spans, partial(height, output))
            others.append(sample(top, own.outcome(top)))
    return OwnAccuracy(own, spans, true, even, others)
