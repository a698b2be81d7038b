"""Studies of Orion's number functions, whose truths are built in. Inputs are signed raw values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from math import ceil, floor
from typing import Any, NamedTuple

from fixedpoint import CairoPanic, DTypeLike
from fixedpoint.formats import FixedFormat
from ops.core.traits import EVERY_FIXED
from ops.registry import OPERATORS
from vectors.accuracy.study import Measurement, Sample, Study, Tally
from vectors.cases.selection import check_all_used, named_formats
from vectors.functions.function import Cause, Point
from vectors.generating.truths import TRUTHS
from vectors.support.bisection import last_where
from vectors.support.errors import BadInput
from vectors.support.ranges import Range, read_range
from vectors.support.text import brief, suggestion
from vectors.support.workers import Advance, no_progress

SAMPLES = 2001
MAX_SAMPLES = 5_000_000
"""This holds for all the studies of one call together."""
FAR_OFF = 0.05
"""A result is far off if it misses by this share of the true value, or of 1 if that is more."""

_PER_OCTAVE = 5
_GOLDEN_RATIO = 0x9E3779B9  # This is its fraction, in units of 2^-32.
_PRECISION_BITS = 192


class Stretch(NamedTuple):
    """A range of inputs that fail alike. Its ends are exact; between them only the samples were tried."""

    low: int
    high: int
    panic: str | None
    """Cairo's text, or `None` where a result comes back but is far off."""


@dataclass(frozen=True)
class Accuracy(Measurement):
    study: "NumberStudy"
    stretches: list[Stretch]

    @property
    def worst(self) -> Sample | None:
        return self.worst_of()

    @property
    def mean(self) -> float | None:
        return self.tally.error_sum / self.tally.measured if self.tally.measured else None

    @property
    def panic_share(self) -> float:
        """The share of the range that panics although the true result fits."""
        return self.share(self.tally.needless_panics)


@cache
def _context() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.prec = _PRECISION_BITS
    return context


@dataclass(frozen=True)
class NumberStudy(Study):
    dtype: FixedFormat
    whole_format: bool
    """Whether panics and far-off results are also sought outside the range."""

    @property
    def low(self) -> int:
        return self.dtype.raw_value(self.ranges[0].low)

    @property
    def high(self) -> int:
        return self.dtype.raw_value(self.ranges[0].high)

    def outcome(self, point: Point) -> Point | Cause:
        try:
            return (TRUTHS[self.name].algorithm(self.dtype, *point),)
        except CairoPanic as panic:
            return Cause(panic.message, "")

    def true_values(self, point: Point) -> Sequence[Any]:
        f, context = self.dtype, _context()
        exact = TRUTHS[self.name].exact(context, context.ldexp(f.raw_value(*point), -f.fraction_bits)) * f.one
        return [exact] if isinstance(exact, context.mpf) and context.isfinite(exact) else []

    def at(self, raw: int) -> Sample:
        return self.sample((self.dtype.code_of_raw(raw),))

    def fault(self, sample: Sample) -> tuple[str | None, bool]:
        """The text of a panic although the true result fits, and whether a result is far off."""
        if sample.cause:
            return sample.cause.panic if sample.truth_fits else None, False
        if not sample.truth_fits:
            return None, True
        return None, abs(sample.errors[0]) > FAR_OFF * max(abs(sample.true_values[0]), self.dtype.one)

    def run(self, advance: Advance = no_progress) -> Accuracy:
        evenly = set(self._spread())
        rest = {raw for raw in self._likely_panics() if self.low <= raw <= self.high}
        if self.whole_format:
            rest.update(self._octaves())
        even, others = (list(map(self.at, sorted(inputs))) for inputs in (evenly, rest - evenly))
        # Far out, neighbouring samples of a periodic function are many periods apart and tell nothing of each other.
        searched = sorted(s for s in even + others if not TRUTHS[self.name].periodic or self.covers(s))
        advance(self.samples)
        return Accuracy(self, even, others, Tally.of(even), list(self._stretches(searched)))

    def _spread(self) -> Iterator[int]:
        """Both ends, and an input in each equal part. An even grid could hit each table slot at the same spot."""
        span, parts = self.high - self.low, self.samples - 1
        for part in range(parts):
            yield self.low + span * ((part << 32) + part * _GOLDEN_RATIO % (1 << 32)) // (parts << 32)
        yield self.high

    def _likely_panics(self) -> Iterator[int]:
        """Where panics lie that are too narrow for even samples: next to 1, and where table slots begin."""
        f, family = self.dtype, self.name.removesuffix("_fast")
        yield from (side * (f.one - (1 << bit)) for bit in range(f.fraction_bits) for side in (1, -1))
        # The middle of each slot is sampled too, so that the panics of two slots are not taken for one range.
        if TRUTHS[self.name].periodic:
            # The cosine is the sine of half_pi - x, and the tangent reads both.
            starts = {"sin": [0], "cos": [f.constants.half_pi], "tan": [0, f.constants.half_pi]}[family]
            zeros = [start + half_turns * f.pi for start in starts for half_turns in range(-2, 3)]
            for halves in range(2 * len(f.sine_table.starts)):
                yield from (base + side * (halves * f.sine_table.step // 2) for base in zeros for side in (1, -1))
        elif family == "atan":
            for halves in range(2 * len(f.atan_table.starts)):
                yield from (side * (halves * f.atan_table.step // 2) for side in (1, -1))

    def _octaves(self) -> Iterator[int]:
        f = self.dtype
        sizes = [f.max_magnitude, 0]
        sizes += (
            ((_PER_OCTAVE + part) << bit) // _PER_OCTAVE
            for bit in range(f.magnitude_bits)
            for part in range(_PER_OCTAVE)
        )
        return (side * size for size in sizes for side in (1, -1))

    def _stretches(self, samples: list[Sample]) -> Iterator[Stretch]:
        raws, faults = [self.dtype.raw_value(*sample.point) for sample in samples], list(map(self.fault, samples))

        def exact_end(index: int, neighbour: int) -> int:
            if not 0 <= neighbour < len(samples):
                return raws[index]
            return last_where(lambda raw: self.fault(self.at(raw)) == faults[index], raws[index], raws[neighbour])

        for (panic, is_far_off), run in groupby(range(len(samples)), faults.__getitem__):
            if panic or is_far_off:
                indices = list(run)
                yield Stretch(exact_end(indices[0], indices[0] - 1), exact_end(indices[-1], indices[-1] + 1), panic)


def _known_name(name: str) -> str:
    known = name.lower().removeprefix("fp.")
    if known not in TRUTHS:
        hint = suggestion(known, TRUTHS) or f"; they are {', '.join(TRUTHS)}"
        raise BadInput(f"unknown function {brief(name)}{hint}")
    return known


def _range(name: str, f: FixedFormat, low: str | float | None, high: str | float | None) -> Range:
    """An end that is not given is that of the working range. A study has no negative zero, which equals zero."""
    usual = ceil(TRUTHS[name].low * f.one), floor(TRUTHS[name].high * f.one)
    first, last = (f.element(f.code_of_raw(raw)) for raw in usual)
    found = read_range(name, f, (first if low is None else low, last if high is None else high))
    return Range("x", f, f.code_of_raw(f.raw_value(found.low)), f.code_of_raw(f.raw_value(found.high)))


def studies(
    *functions: str,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    low: str | float | None = None,
    high: str | float | None = None,
    samples: int = SAMPLES,
) -> list[NumberStudy]:
    """A study for each named function (or all) and each given type (or all) that has it.

    `low` and `high` are real values. They replace the ends of the working range, and confine the search to it.
    """
    asked, found = named_formats(dtype), []
    for name in dict.fromkeys(map(_known_name, functions or TRUTHS)):
        for f in asked or EVERY_FIXED:
            if not isinstance(f, FixedFormat):
                raise BadInput(f"{f} is not a fixed-point type", "dtype")
            is_alias = not functions and name.endswith("_fast") and f.always_by_table
            if f in OPERATORS[f"fp.{name}"].types and not is_alias:
                span, is_whole = _range(name, f, low, high), low is None and high is None
                found.append(NumberStudy(name, f, [span], {"result": f}, samples, is_whole))
        if functions and not (found and found[-1].name == name):
            raise BadInput(f"there is no implementation of {name} for {', '.join(map(str, asked))}")
    check_all_used(asked, [study.dtype for study in found], functions)
    most = MAX_SAMPLES // len(found)
    if not 2 <= samples <= most:
        raise BadInput(f"expected 2 to {most:,} for these functions and types, got {samples}", "samples")
    return found


def measure(
    function: str,
    dtype: DTypeLike,
    *,
    low: str | float | None = None,
    high: str | float | None = None,
    samples: int = SAMPLES,
) -> Accuracy:
    """Measure one function of one type, as described for `studies`.

    >>> measure("sqrt", "fp16x16").mean < 1
    True
    """
    study, *others = studies(function, dtype=dtype, low=low, high=high, samples=samples)
    if others:
        raise BadInput("expected one type; `studies` takes several", "dtype")
    return study.run()
