"""Finding a function's panics and branches, and the neighbouring inputs on both sides of where each starts.

Random probes find a witness of each behaviour. From each witness, one input at a time is moved across its range, and
every change of behaviour on that line is bisected down to two adjacent codes.
"""

import dis
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

from fixedpoint import Fixed
from fixedpoint.execution.snapshots import Snapshot
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.watching import Observation, Path, watched
from vectors.generating.draw import Draw
from vectors.support.ranges import Range

_PROBES = 1200
_EVEN_RUNGS = 16
_SIZES_OF_RUNGS = 16
_MOST_CONSTANTS = 32
_EDGES_OF_A_KIND = 2
_EDGES_OF_A_KIND_FOR_ONE_INPUT = 8
_MOST_BRANCH_EDGES = 64
_MOST_WORK = 10_000_000


class Edge(NamedTuple):
    """Two points that differ by one code of one input, and behave differently."""

    input: int
    below: Point
    above: Point


class _OutOfWork(Exception):
    """The search has done as much work as it may."""


def sides(edges: Sequence[Edge]) -> list[Point]:
    return [point for edge in edges for point in (edge.below, edge.above)]


def moved(point: Point, index: int, code: int) -> Point:
    return (*point[:index], code, *point[index + 1 :])


def climb(point: Point, ranges: Sequence[Range], score: Callable[[Point], float]) -> Point:
    """A point nearby with a higher score, found by steps that halve."""
    best = score(point)
    for index, each in enumerate(ranges):
        for bit in reversed(range((each.high - each.low).bit_length())):
            for code in each.within([point[index] - (1 << bit), point[index] + (1 << bit)]):
                if (height := score(other := moved(point, index, code))) > best:
                    best, point = height, other
    return point


class Search:
    """The search runs when it is made. Equal arguments give equal findings."""

    def __init__(self, function: OwnFunction, ranges: Sequence[Range], seed: int) -> None:
        self.function, self.ranges = function, ranges
        self.runs: dict[Point, Observation] = {}
        self.panics: dict[Cause, Point] = {}
        """A witness of each."""
        self.branches: list[Point] = []
        """Points that succeed, each by a way that none before it took."""
        self.panic_edges: list[Edge] = []
        self.branch_edges: list[Edge] = []
        self.is_complete = False
        """False if the function is so slow that the search was cut short."""
        self._waiting = deque[Point]()
        self._decisions: Path = frozenset()
        self._behaviours: dict[Cause | Path, Cause | Path] = {}
        self._kinds = Counter[Hashable]()
        self._work = 0
        self._constants = _constants_of(function)
        with suppress(_OutOfWork):
            self._probe(Draw(seed, function.operator.name, function.dtype, -1))
            self._waiting.appendleft(self.base)  # Its edges are the ones that ordinary inputs are nearest to.
            self._scan_from_witnesses()
            if self.branches:  # The largest result may lie beside a pole, whose panic no probe would hit.
                climb(max(self.runs, key=self._size), ranges, self._size)
                self._scan_from_witnesses()
            self.is_complete = True

    @property
    def base(self) -> Point:
        """An ordinary point, which succeeds if any does."""
        return next(iter(self.branches or self.runs))

    def boundaries(self) -> list[Point]:
        """The base, with one input at a time on each boundary of its range."""
        return [moved(self.base, index, code) for index, each in enumerate(self.ranges) for code in each.boundaries()]

    def hard_points(self) -> list[Point]:
        edges = sides(self.panic_edges + self.branch_edges)
        return list(dict.fromkeys([*self.panics.values(), *self.branches, *edges, *self.boundaries()]))

    def _run(self, point: Point) -> Observation:
        if point not in self.runs:
            if self._work > _MOST_WORK:
                raise _OutOfWork
            outcome, behaviour, work = watched(self.function, point)
            self._work += work
            self.runs[point] = Observation(outcome, self._behaviours.setdefault(behaviour, behaviour), work)
            if isinstance(behaviour, Cause):
                if self.panics.setdefault(behaviour, point) is point:
                    self._waiting.appendleft(point)
            elif not (self.branches and behaviour <= self._decisions):
                self._decisions |= behaviour
                self.branches.append(point)
                self._waiting.append(point)
        return self.runs[point]

    def _size(self, point: Point) -> float:
        outcome = self._run(point).outcome
        return -1 if isinstance(outcome, Cause) else max(map(abs, outcome))

    def _probe(self, draw: Draw) -> None:
        for number in range(_PROBES):
            self._run((draw.usual_point if number < _PROBES // 4 else draw.unusual_point)(self.ranges))
            if self._work > _MOST_WORK * (number + _PROBES) // (6 * _PROBES) and number > 8:
                break

    def _scan_from_witnesses(self) -> None:
        while self._waiting:
            point = self._simplified(self._waiting.popleft())
            for index in range(len(point)):
                rungs = [moved(point, index, code) for code in sorted(self._ladder(point, index))]
                for pair in pairwise(rungs):
                    self._bisect(Edge(index, *pair))

    def _simplified(self, point: Point) -> Point:
        """The point with each input that plays no part in its behaviour made ordinary."""
        behaviour = self._run(point).behaviour
        for index, code in enumerate(self.base):
            if self._run(other := moved(point, index, code)).behaviour == behaviour:
                point = other
        return point

    def _ladder(self, point: Point, index: int) -> list[int]:
        each = self.ranges[index]
        usual, bits = each.usual, max(abs(each.low), each.high).bit_length()
        even = (usual.low + (usual.high - usual.low) * step // _EVEN_RUNGS for step in range(_EVEN_RUNGS + 1))
        sizes = [1 << bits * step // _SIZES_OF_RUNGS for step in range(_SIZES_OF_RUNGS)]
        sizes += [int(constant * each.one) for constant in self._constants]
        sizes += [~code if code < 0 else code for code in point]
        signed = (each.signed(size, negative) for size in sizes for negative in (False, True))
        return each.within([point[index], self.base[index], *each.boundaries(), *even, *signed])

    def _bisect(self, span: Edge) -> None:
        spans = [span]
        while spans:
            index, below, above = span = spans.pop()
            first, second = self._run(below).behaviour, self._run(above).behaviour
            if first == second:
                continue
            if isinstance(first, Cause) or isinstance(second, Cause):
                found = self.panic_edges
                kind: Hashable = (index, *(side if isinstance(side, Cause) else None for side in (first, second)))
            else:
                found, kind = self.branch_edges, (index, first - second, second - first)
            most = _EDGES_OF_A_KIND if len(below) > 1 else _EDGES_OF_A_KIND_FOR_ONE_INPUT
            if self._kinds[kind] >= most or (found is self.branch_edges and len(found) >= _MOST_BRANCH_EDGES):
                continue
            if above[index] - below[index] > 1:
                middle = moved(below, index, (below[index] + above[index]) // 2)
                spans += Edge(index, middle, above), Edge(index, below, middle)
            elif span not in found:
                found.append(span)
                self._kinds[kind] += 1

    def starts_of(self, cause: Cause) -> Iterator[tuple[int, Point, bool]]:
        """For each edge of a panic: the input, the point that panics, and whether that is the upper one.

        Those with a success on the other side come first.
        """
        pairs = [(i, *pair) for i, low, high in self.panic_edges for pair in ((low, high), (high, low))]
        for index, inside, outside in sorted(pairs, key=lambda pair: isinstance(self.runs[pair[2]].outcome, Cause)):
            if self.runs[inside].outcome == cause:
                yield index, inside, inside > outside


def _constants_of(function: OwnFunction) -> list[Fraction]:
    """The sizes of the numbers in the function, its helpers and its module, since it may single out just those."""
    reached = Snapshot(function.function).users_code
    values: list[Any] = [size for code in reached for size in sorted(map(abs, _literals(code)))]
    values += (cell.cell_contents for cell in getattr(function.function, "__closure__", None) or ())
    values += getattr(function.function, "__globals__", {}).values()
    sizes = (
        abs(x.to_fraction() if isinstance(x, Fixed) else Fraction(x)) for x in values if isinstance(x, Fixed | int)
    )
    return list(dict.fromkeys(sizes))[:_MOST_CONSTANTS]


def _literals(value: Any) -> Iterator[int]:
    """The integers that code loads. Its `co_consts` would differ between versions of Python."""
    if isinstance(value, CodeType):
        loads = (each for each in dis.get_instructions(value) if each.opname.endswith(("_CONST", "_SMALL_INT")))
        value = () if value.co_name == "__annotate__" else tuple(each.argval for each in loads)
    elif isinstance(value, slice):
        value = value.start, value.stop, value.step
    if type(value) is int:
        yield value
    elif isinstance(value, tuple | frozenset):
        for item in value:
            yield from _literals(item)
