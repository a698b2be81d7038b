"""Studies of a user's function, against a truth that the user writes with mpmath, floats or fractions."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from math import nan, prod
from numbers import Rational
from statistics import fmean
from typing import Any

import mpmath
import numpy as np

from fixedpoint import DTypeLike, Integer, TooManySteps, as_format
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.execution.step_limit import StepCounter, backward_jumps
from fixedpoint.execution.user_functions import leaves
from fixedpoint.scalar import Scalar
from ops.core.annotations import containers
from vectors.accuracy.study import Measurement, Sample, Study, Tally, error_size, relative_error
from vectors.functions.edges import Search, climb, moved
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.layouts import flattened
from vectors.functions.suite import ranges_of
from vectors.functions.user_code import FunctionLike, load, name_of, users_code
from vectors.generating.draw import Draw
from vectors.support.errors import BadInput
from vectors.support.ranges import IS_SOME, Range, Ranges, inputs_named
from vectors.support.text import plural
from vectors.support.workers import Advance, counted, no_progress

SAMPLES = 10_000
MAX_SAMPLES = 1_000_000

_CLIMBS = 3
_MOST_CORNERS = 1024
_MOST_NEARBY = 200
_PRECISION_BITS = 256


def _as_mpf(x: Any) -> Any:
    return mpmath.ldexp(x.into_felt252(), -x.format.fraction_bits)


def _as_fraction(x: Any) -> Fraction:
    return Fraction(x.into_felt252(), x.format.one)


class Truth:
    """It gets mpmath's numbers, unless its parameters are annotated otherwise or it cannot take them.

    Integers too arrive as real numbers, so that `a * b / WAD` is no float, unless the truth needs an `int`.
    """

    def __init__(self, truth: FunctionLike, function: OwnFunction) -> None:
        self.truth, self.function = load(truth), function
        self.name = name_of(truth)
        self.place = truth if isinstance(truth, str) else self.name
        self.gives_floats = False
        self.first_refusal = ""
        """Why it had no value, the first time that it had none."""
        try:
            annotations = [parameter.annotation for parameter in inspect.signature(self.truth).parameters.values()]
        except ValueError:  # A built-in, such as math.log, has no signature.
            annotations = []
        hints = [getattr(annotation, "__name__", annotation) for annotation in annotations]
        real: Callable[[Any], Any] = float if "float" in hints else _as_fraction if "Fraction" in hints else _as_mpf
        self._ways = [(real, 32), (real, 256)] if "int" in hints else [(real, 0), (real, 32), (real, 256)]
        """Each way to call it: what makes a real number, and the bits of the widest integer that stays an `int`."""
        if real is _as_mpf:  # NumPy and SciPy refuse mpmath's numbers.
            self._ways += (float, 32), (float, 256)
        formats = (*function.inputs.values(), *function.outputs.values())
        self._precision = max(_PRECISION_BITS, *(2 * f.high.bit_length() for f in formats))

    def raw_values(self, point: Point) -> list[Fraction]:
        """The true result in raw units, or nothing where it has no real value."""
        with users_code(self.place), mpmath.workprec(self._precision), np.errstate(all="ignore"):
            try:
                result = self._call(self.function.elements(point))
            except TooManySteps:
                raise
            except (ValueError, ArithmeticError) as error:
                self.first_refusal = self.first_refusal or f"{type(error).__name__}: {error!s:.200}"
                return []
            if containers(self.function.result):
                values = flattened(self.function.result, result)
            else:
                values = leaves(tuple(result) if isinstance(result, list) or np.ndim(result) else result)
            if len(values) != len(outputs := self.function.outputs.values()):
                problem = f"this gives {plural(len(values), 'value')}, and {self.function.name} {len(outputs)}"
                raise BadInput(problem, place=self.place)
            exact = list(map(self._exactly, values))
        raw = [x * getattr(f, "one", 1) for x, f in zip(exact, outputs, strict=True) if x is not None]
        return raw if len(raw) == len(exact) else []

    def _call(self, elements: Sequence[Any]) -> Any:
        def converted(real: Callable[[Any], Any], widest_int: int, x: Any) -> Any:
            if isinstance(x, Integer) and x.format.high.bit_length() <= widest_int:
                return int(x)
            return real(x) if isinstance(x, Scalar) else x

        for way in self._ways[:-1]:
            with suppress(TypeError, AttributeError):
                return self._apply([converted(*way, x) for x in elements])
        return self._apply([converted(*self._ways[-1], x) for x in elements])

    def _apply(self, numbers: Sequence[Any]) -> Any:
        if self._has_loop:
            return StepCounter().run(self.function.apply, self.truth, numbers)
        return self.function.apply(self.truth, numbers)

    @cached_property
    def _has_loop(self) -> bool:
        return any(map(backward_jumps, Snapshot(self.truth).users_code))

    def _exactly(self, value: Any) -> Fraction | None:
        value = value.item() if isinstance(value, np.generic | np.ndarray) else value
        if isinstance(value, Rational | Scalar):
            return _as_fraction(value) if isinstance(value, Scalar) else Fraction(value)
        if isinstance(value, float):
            self.gives_floats = True
        number = mpmath.mpmathify(value)
        if not mpmath.isfinite(number) or number.imag:
            return None
        # A power such as 2^(10^9) must not be written out. Anything that large fits no type.
        scaled = max(-mpmath.ldexp(1, 400), min(mpmath.ldexp(number.real, 128), mpmath.ldexp(1, 400)))
        return Fraction(int(scaled), 1 << 128)


@dataclass(frozen=True)
class OwnAccuracy(Measurement):
    study: "OwnStudy"

    worst = Measurement.worst_of

    def mean(self, output: int = 0, size: Callable[[int, Sample], float] = error_size) -> float | None:
        errors = [error for sample in self.even if (error := size(output, sample)) >= 0]
        return fmean(errors) if errors else None

    @property
    def panic_share(self) -> float:
        return self.share(self.tally.panics)

    @property
    def undefined_share(self) -> float:
        """The share that gives a result where the truth has none."""
        return self.share(self.tally.inputs - self.tally.panics - self.tally.measured) if self.study.truth else 0


@dataclass(frozen=True)
class OwnStudy(Study):
    function: OwnFunction
    truth: Truth | None

    def outcome(self, point: Point) -> Point | Cause:
        return self.function.outcome(point)

    def true_values(self, point: Point) -> Sequence[Any]:
        return self.truth.raw_values(point) if self.truth else []

    def sample(self, point: Point, outcome: Point | Cause | None = None) -> Sample:
        """The value of an Option has an error only if neither the result nor the truth is `None`."""
        sample = super().sample(point, outcome)
        errors = dict(zip(self.outputs, sample.errors, strict=False))
        for name, truth, error in zip(self.outputs, sample.true_values, sample.errors, strict=False):
            if name.endswith(IS_SOME) and (error or not truth):
                errors |= dict.fromkeys(inputs_named(name.removesuffix(IS_SOME), errors), nan)
        return sample._replace(errors=tuple(errors.values()))

    def run(self, advance: Advance = no_progress) -> OwnAccuracy:
        search, draw = Search(self.function, self.ranges, 0), Draw(0, self.function.operator.name, self.dtype, -2)
        points = [draw.usual_point(self.ranges) for _ in range(self.samples)]
        even = list(counted(map(self.sample, points, self.function.outcomes(points)), advance))
        corners = self._corners(draw)
        others = [*map(self.sample, search.hard_points()), *map(self.sample, corners, self.function.outcomes(corners))]
        if self.truth and search.branches:
            if not any(sample.errors for sample in even + others):
                problem = f"this has no real value at any input. {self.truth.first_refusal}"
                raise BadInput(problem.strip(), place=self.truth.place)
            for output in range(len(self.outputs)):
                others += self._uphill(even + others, partial(error_size, output), is_quick=search.is_complete)
                others += self._near_least_truth(even + others, output, draw)
                others += self._uphill(even + others, partial(relative_error, output), is_quick=search.is_complete)
        return OwnAccuracy(self, even, others, Tally.of(even))

    def _corners(self, draw: Draw) -> list[Point]:
        """Every corner of the box of ranges. Of too many, the lowest, the highest and a random choice."""
        ends = [sorted({each.low, each.high}) for each in self.ranges]
        if prod(map(len, ends)) <= _MOST_CORNERS:
            return list(product(*ends))
        drawn = (tuple(map(draw.choice, ends)) for _ in range(_MOST_CORNERS))
        return [tuple(map(min, ends)), tuple(map(max, ends)), *drawn]

    def _near_least_truth(self, samples: list[Sample], output: int, draw: Draw) -> list[Sample]:
        """Relative errors are greatest where the truth is least, and even samples seldom come near that."""

        def nearby(code: int, each: Range) -> int:
            step = draw.between(0, 1 << draw.between(0, (each.high - each.low).bit_length()))
            return draw.choice(each.within([code, code - step, code + step]))

        measured = [sample for sample in samples if relative_error(output, sample) >= 0]
        if not (least := min(measured, key=lambda sample: abs(sample.true_values[output]), default=None)):
            return []
        count = min(self.samples, _MOST_NEARBY)
        return [self.sample(tuple(map(nearby, least.point, self.ranges))) for _ in range(count)]

    def _uphill(self, samples: list[Sample], size: Callable[[Sample], float], *, is_quick: bool) -> Iterator[Sample]:
        """Greater errors near the greatest ones. Inputs move to their ends, and in a quick function also by steps."""

        def height(point: Point) -> float:
            return size(self.sample(point))

        for start in sorted(samples, key=size)[-_CLIMBS:]:
            point = start.point
            for index, each in enumerate(self.ranges):
                point = max(point, moved(point, index, each.low), moved(point, index, each.high), key=height)
            yield self.sample(climb(point, self.ranges, height) if is_quick else point)


def study(
    function: FunctionLike, truth: FunctionLike | None, ranges: Ranges | None, dtype: DTypeLike | None, samples: int
) -> OwnStudy:
    if not 2 <= samples <= MAX_SAMPLES:
        raise BadInput(f"expected 2 to {MAX_SAMPLES:,}, got {samples}", "samples")
    own = OwnFunction(function, None if dtype is None else as_format(dtype))
    spans = [each.usual for each in ranges_of(own, ranges)]
    true = None if truth is None else Truth(truth, own)
    return OwnStudy(own.name, own.dtype, spans, own.outputs, samples, own, true)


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
    return study(function, truth, ranges, dtype, samples).run(advance)
