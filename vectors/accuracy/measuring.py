"""Sampling a function against mpmath. Inputs are signed raw values, and errors are in raw units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import groupby
from math import ceil, floor
from statistics import fmean
from typing import Any, NamedTuple

from fixedpoint import CairoPanic, DTypeLike, Format
from fixedpoint.formats import FixedFormat, with_sign
from ops.core.registry import OPERATORS
from ops.core.traits import EVERY_FIXED
from vectors.cases.selection import named_formats
from vectors.generating.truths import TRUTHS
from vectors.support.bisection import last_where
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

SAMPLES = 2001
MAX_SAMPLES = 5_000_000
"""For all the studies of one call together."""
FAR_OFF = 0.05
"""A result is far off if it misses by this share of the true value, or of 1 if that is more."""

_PER_OCTAVE = 5
_GOLDEN_RATIO = 0x9E3779B9  # its fraction, in units of 2^-32
_PRECISION_BITS = 192


class Sample(NamedTuple):
    raw: int
    error: float | None
    """The result less the truth, where there are both and the truth fits the format."""
    panic: str | None
    """Cairo's text, only where the truth fits."""
    far_off: bool


class Stretch(NamedTuple):
    """A range of inputs that fail alike. Its ends are exact; between them only the samples were tried."""

    low: int
    high: int
    panic: str | None
    """Cairo's text, or `None` where a result comes back but is far off."""


@dataclass(frozen=True)
class Accuracy:
    study: "Study"
    even: list[Sample]
    """Spread evenly over the study's range."""
    others: list[Sample]
    """Where slots of the lookup tables begin, next to 1, and over the whole format unless a range was asked for."""
    stretches: list[Stretch]

    @property
    def inputs(self) -> int:
        """How many the mean and the share of panics are taken over."""
        return len(self.even)

    @property
    def worst(self) -> Sample | None:
        """The greatest error found in the range, or `None` if every input there panics."""
        within = filter(self.study.covers, self.even + self.others)
        return max((s for s in within if s.error is not None), key=lambda s: abs(s.error or 0), default=None)

    @property
    def mean(self) -> float | None:
        errors = [abs(sample.error) for sample in self.even if sample.error is not None]
        return fmean(errors) if errors else None

    @property
    def panic_share(self) -> float:
        """The share of the range that panics although the true result fits."""
        return fmean(sample.panic is not None for sample in self.even)


@cache
def _context() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.prec = _PRECISION_BITS
    return context


@dataclass(frozen=True)
class Study:
    """One function of one format, still to be measured."""

    function: str
    dtype: FixedFormat
    low: int
    high: int
    samples: int
    whole_format: bool

    def covers(self, sample: Sample) -> bool:
        return self.low <= sample.raw <= self.high

    def sample(self, raw: int) -> Sample:
        f, truth, context = self.dtype, TRUTHS[self.function], _context()
        exact = truth.exact(context, context.ldexp(raw, -f.fraction_bits)) * f.one
        fits = isinstance(exact, context.mpf) and abs(exact) <= f.max_magnitude
        try:
            result = f.raw_value(truth.algorithm(f, with_sign(abs(raw), raw < 0)))
        except CairoPanic as panic:
            return Sample(raw, None, panic.message if fits else None, False)
        if not fits:
            return Sample(raw, None, None, True)
        error = float(result - exact)
        return Sample(raw, error, None, abs(error) > FAR_OFF * max(abs(float(exact)), f.one))

    def run(self) -> Accuracy:
        evenly = set(self._spread())
        rest = {raw for raw in self._likely_panics() if self.low <= raw <= self.high}
        if self.whole_format:
            rest.update(self._octaves())
        even, others = (list(map(self.sample, sorted(inputs))) for inputs in (evenly, rest - evenly))
        # Far out, neighbouring samples of a periodic function are many periods apart and tell nothing of each other.
        periodic = TRUTHS[self.function].periodic
        searched = sorted(s for s in even + others if not periodic or self.covers(s))
        return Accuracy(self, even, others, list(self._stretches(searched)))

    def _spread(self) -> Iterator[int]:
        """Both ends, and an input in each equal part. An even grid could hit each table slot at the same spot."""
        span, parts = self.high - self.low, self.samples - 1
        for part in range(parts):
            yield self.low + span * ((part << 32) + part * _GOLDEN_RATIO % (1 << 32)) // (parts << 32)
        yield self.high

    def _likely_panics(self) -> Iterator[int]:
        """Where panics lie that are too narrow for even samples: next to 1, and where table slots begin."""
        f, family = self.dtype, self.function.removesuffix("_fast")
        yield from (side * (f.one - (1 << bit)) for bit in range(f.fraction_bits) for side in (1, -1))
        # The middle of each slot is sampled too, so that the panics of two slots are not taken for one range.
        if TRUTHS[self.function].periodic:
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
        def fault(sample: Sample) -> tuple[str | None, bool]:
            return sample.panic, sample.far_off

        def exact_end(index: int, direction: int) -> int:
            end = samples[index]
            if not 0 <= index + direction < len(samples):
                return end.raw
            return last_where(
                lambda raw: fault(self.sample(raw)) == fault(end), end.raw, samples[index + direction].raw
            )

        for (panic, far_off), run in groupby(range(len(samples)), lambda index: fault(samples[index])):
            if panic or far_off:
                indices = list(run)
                yield Stretch(exact_end(indices[0], -1), exact_end(indices[-1], 1), panic)


def _function(name: str) -> str:
    known = name.lower().removeprefix("fp.")
    if known not in TRUTHS:
        raise BadInput(
            f"unknown function {brief(name)}{suggestion(known, TRUTHS) or '; they are ' + ', '.join(TRUTHS)}"
        )
    return known


def _fixed_format(f: Format) -> FixedFormat:
    if not isinstance(f, FixedFormat):
        raise BadInput(f"{f} is not a fixed-point type", "dtype")
    return f


def _raw_bound(f: FixedFormat, field: str, given: str | float | None, default: int) -> int:
    try:
        return default if given is None else int(f.number.from_str(str(given)).into_felt252())
    except ValueError as error:
        raise BadInput(str(error), field) from None


def studies(
    *functions: str,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    low: str | float | None = None,
    high: str | float | None = None,
    samples: int = SAMPLES,
) -> list[Study]:
    """A study for each named function (or all) and each given type (or all) that has it.

    `low` and `high` are real values. They replace the ends of the working range, and confine the search to it.
    """
    formats = list(map(_fixed_format, named_formats(dtype) or EVERY_FIXED))
    found = []
    for name in dict.fromkeys(map(_function, functions or TRUTHS)):
        truth = TRUTHS[name]
        for f in formats:
            is_alias = not functions and name.endswith("_fast") and f.always_by_table
            if f in OPERATORS[f"fp.{name}"].types and not is_alias:
                ends = (
                    _raw_bound(f, "low", low, ceil(truth.low * f.one)),
                    _raw_bound(f, "high", high, floor(truth.high * f.one)),
                )
                if ends[0] > ends[1]:
                    first, last = (float(Fraction(end, f.one)) for end in ends)
                    raise BadInput(f"the range of {name} would run from {first:g} down to {last:g}")
                found.append(Study(name, f, *ends, samples, whole_format=low is None and high is None))
    if not found:
        raise BadInput(f"there is no implementation of {', '.join(functions)} for {', '.join(map(str, formats))}")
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
    return studies(function, dtype=dtype, low=low, high=high, samples=samples)[0].run()
