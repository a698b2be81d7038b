"""Generating a function's cases: its edges first, then random inputs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count as counting

from fixedpoint import DTypeLike
from fixedpoint.formats import FixedFormat
from vectors.cases.case import Case
from vectors.cases.selection import named_formats
from vectors.functions.edges import Search, sides
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.layouts import flattened, named_leaves
from vectors.functions.user_code import FunctionLike
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite, check_options
from vectors.support.ranges import Range, Ranges, value_text, with_ranges
from vectors.support.text import plural, printable

_RANDOM_AT_LEVEL_1 = 64
_BATCH = 1 << 14
_SPARE_DRAWS = 200  # Only if none of these is new either has the function run out of inputs.
_NOTES = {
    "Panic": "One of the function's distinct panics: another text, or another line.",
    "PanicEdge": "One of two neighbouring inputs, between which a panic starts.",
    "Branch": "The function takes a way that no earlier case takes.",
    "BranchEdge": "One of two neighbouring inputs, between which the function branches.",
}


def _key(point: Point) -> int:
    """A hash takes less memory than the point. It is of the text, since Python hashes -1 as -2, and 2^61 as 1."""
    return hash(str(point))


@dataclass(frozen=True, kw_only=True)
class OwnSuite(Suite):
    """The cases of one function and type. Iterating makes them."""

    function: OwnFunction

    @cached_property
    def search(self) -> Search:
        return Search(self.function, self.ranges, self.seed)

    @property
    def seconds(self) -> float:
        """This is zero so that no worker takes the suite, since a worker lacks the function."""
        return 0

    @property
    def inputs(self) -> Sequence[str]:
        return list(self.function.inputs)

    def point(self, case: Case) -> Point:
        return self.function.point(case.arguments())

    def within(self, ranges: Ranges) -> Suite:
        return replace(self, ranges=ranges_of(self.function, ranges))

    def __iter__(self) -> Iterator[Case]:
        hard = self._hard_points()
        wanted = self.count or (len(hard) + _RANDOM_AT_LEVEL_1) * 100 ** (self.level - 1)
        yield from self._cases(list(hard)[:wanted], hard)
        seen, draws = set(map(_key, hard)), map(self._drawn, counting())
        while len(seen) < wanted:
            points, misses = list[Point](), 0
            while len(seen) < wanted and len(points) < _BATCH and misses < _SPARE_DRAWS:
                if (key := _key(point := next(draws))) in seen:
                    misses += 1
                else:
                    seen.add(key)
                    points.append(point)
                    misses = 0
            yield from self._cases(points, {})
            if misses:
                return

    def _cases(self, points: list[Point], flags: dict[Point, list[str]]) -> Iterator[Case]:
        for point, outcome in zip(points, self.function.outcomes(points), strict=True):
            yield self.function.case(point, outcome, flags.get(point, ()))

    def _drawn(self, counter: int) -> Point:
        draw = Draw(self.seed, self.operator.name, self.dtype, counter)
        kinds = draw.point_with_amounts, draw.point_with_amounts, draw.usual_point, draw.unusual_point
        return self.function.canonical(kinds[counter % 4](self.search.ranges))

    def _hard_points(self) -> dict[Point, list[str]]:
        from vectors.generating.recipes.flags import BOUNDARY  # This loads every recipe.
        from vectors.generating.recipes.registry import flag

        search = self.search
        groups = {
            "Panic": [*search.panics.values()],
            "PanicEdge": sides(search.panic_edges),
            "Branch": search.branches,
            "BranchEdge": sides(search.branch_edges),
            BOUNDARY: search.boundaries(),
        }
        for name, note in _NOTES.items():
            flag(name, note)
        flags: dict[Point, list[str]] = {}
        for name, points in groups.items():
            for point in dict.fromkeys(map(self.function.canonical, points)):
                flags.setdefault(point, []).append(name)
        return flags

    def findings(self) -> str:
        """Lines that tell of each panic, and of one place where it starts."""
        search, function = self.search, self.function
        counts = f"{plural(len(search.panics), 'distinct panic')}, {plural(len(search.panic_edges), 'edge')} of panics"
        lines = [f"{self.operator.name} {self.dtype}: {counts}, {len(search.branch_edges)} of branches"]
        for cause in sorted(search.panics, key=Cause.order):
            point = search.panics[cause]
            where = f"such as at {function.describe(point)}"
            if start := next(search.starts_of(cause), None):
                index, point, is_upper = start
                moving, direction = self.ranges[index], "rises" if is_upper else "falls"
                where = f"starts as {moving.name} {direction} to {value_text(moving.format, point[index])}"
                if others := [text for i, text in enumerate(function.describe(point).split(", ")) if i != index]:
                    where += f", with {', '.join(others)}"
            lines += f"  '{cause.panic}' on {cause.line}", f"    {where}"
            lines.append(f'    "args": {json.dumps(function.args(point))}')
        for index, error in search.narrowed.items():
            each = search.ranges[index]
            lines += f"  {each.name} keeps to {each}, as a count or an index; --range sets another", f"    {error}"
        if not search.branches:
            lines.append("  Every input that was tried panics; give each parameter a --range")
        if not search.is_complete:
            lines.append("  The function is slow, so the search for edges was cut short")
        return "\n".join(map(printable, lines))


def ranges_of(function: OwnFunction, given: Ranges | None) -> list[Range]:
    """A range for each input. An input that is given none keeps to its default, or else spans its type."""
    found = {name: Range(name, f, f.low, f.high, False) for name, f in function.inputs.items()}
    for parameter, default in function.defaults.items():
        if default is None:
            continue
        inputs = named_leaves(parameter, layout := function.parameters[parameter])
        with suppress(TypeError, ValueError):  # A default need not be a value of the type.
            for (name, f), value in zip(inputs, flattened(layout, default), strict=True):
                code = f.code(f.number.exactly(value) if isinstance(f, FixedFormat) else value)
                found[name] = Range(name, f, code, code)
    return with_ranges(found.values(), given, function.name)


def suites(
    function: FunctionLike,
    ranges: Ranges | None = None,
    *,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    level: int = 1,
    seed: int = 0,
    count: int | None = None,
) -> list[OwnSuite]:
    """The function's suite, for `vectors.write`. One that leaves its type open has a suite for each given type."""
    check_options(level, seed, count)
    typed = [OwnFunction(function, f) for f in named_formats(dtype)] or [OwnFunction(function)]
    return [OwnSuite(f.operator, f.dtype, level, seed, count, function=f, ranges=ranges_of(f, ranges)) for f in typed]


def generate(
    function: FunctionLike,
    ranges: Ranges | None = None,
    *,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    level: int = 1,
    seed: int = 0,
    count: int | None = None,
) -> Iterator[Case]:
    """The cases of `suites`, with the function's answers.

    >>> from fixedpoint import CubitF64
    >>> def inverse(x: CubitF64) -> CubitF64:
    ...     return 1 / (x - 3)
    >>> sorted({case.panic for case in generate(inverse, {"x": (0, 10)}) if case.panic})
    ['Division by 0', 'Option::unwrap failed.']
    """
    chosen = suites(function, ranges, dtype=dtype, level=level, seed=seed, count=count)
    return (case for suite in chosen for case in suite)
