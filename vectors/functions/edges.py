"""Finding a function's panics and branches, and the neighbouring inputs on both sides of where each starts.

Random probes find a witness of each behaviour. From each witness, one input at a time is moved across its range, and
every change of behaviour on that line is bisected down to two adjacent codes.
"""

import dis
from collections import Counter, deque
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

from fixedpoint import Fixed, Integer
from fixedpoint.formats import BOOL, IntegerFormat
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.watcher import Observation, Path, watched
from vectors.generating.draw import Draw
from vectors.support.bisection import last_where
from vectors.support.errors import BadInput
from vectors.support.ranges import Range

_PROBES = 1200
_EVEN_RUNGS = 16
_SIZES_OF_RUNGS = 16
_MOST_CONSTANTS = 32
_EDGES_OF_A_KIND = 2
_EDGES_OF_A_KIND_FOR_ONE_INPUT = 8
_MOST_BRANCH_EDGES = 64
_MOST_WORK = 10_000_000
_SPARE_STEPS = 10_000
"""A large amount may add this many steps. An integer that adds more counts the rounds of a loop."""


class Edge(NamedTuple):
    """Two points that differ by one code of one input, and behave differently."""

    input: int
    below: Point
    above: Point


class _OutOfWork(Exception):
    """The search has done as much work as it may."""


class _NoAmount(Exception):
    """Some integers cannot span their types, since the function then runs too long or raises an error."""

    def __init__(self, inputs: Sequence[int], error: BadInput) -> None:
        self.inputs, self.error = inputs, error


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
    """The search runs when it is made. Equal arguments give equal findings.

    An integer without a range is taken for an amount. If it proves to be a count or an index, the search starts again
    with its usual values.
    """

    def __init__(self, function: OwnFunction, ranges: Sequence[Range], seed: int) -> None:
        self.function, self.ranges = function, list(ranges)
        self.narrowed: dict[int, BadInput] = {}
        """The integers that are no amounts, each with the failure that showed it."""
        while True:
            try:
                self._search(seed)
                return
            except _NoAmount as found:
                for index in found.inputs:
                    self.ranges[index], self.narrowed[index] = ranges[index].usual, found.error

    def _search(self, seed: int) -> None:
        function = self.function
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
        self._work = self._most_usual_steps = 0
        self._constants = _constants_of(function)
        with suppress(_OutOfWork):
            self._probe(Draw(seed, function.operator.name, function.dtype, -1))
            self._waiting.appendleft(self.base)  # Its edges are the ones that ordinary inputs are nearest to.
            self._scan_from_witnesses()
            if self.branches:  # The largest result may lie beside a pole, whose panic no probe would hit.
                climb(max(self.runs, key=self._size), self.ranges, self._size)
                self._scan_from_witnesses()
            for witness in [point for cause, point in self.panics.items() if cause.panic.endswith("_mul Overflow")]:
                self._approach_in_small_steps(witness)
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
            outcome, behaviour, work, steps = self._watched(point)
            self._work += work + len(point)
            self.runs[point] = Observation(outcome, self._behaviours.setdefault(behaviour, behaviour), work, steps)
            if isinstance(behaviour, Cause):
                if self.panics.setdefault(behaviour, point) is point:
                    self._waiting.appendleft(point)
            elif not (self.branches and behaviour <= self._decisions):
                self._decisions |= behaviour
                self.branches.append(point)
                self._waiting.append(point)
        return self.runs[point]

    def _watched(self, point: Point) -> Observation:
        """Raises `_NoAmount` if the call fails only because an integer is large."""
        usual = {i: each.usual.high for i, each in enumerate(self.ranges) if each.is_amount}
        large = {i: code for i, code in usual.items() if abs(point[i]) > code}
        if not large:
            observation = watched(self.function, point)
            self._most_usual_steps = max(self._most_usual_steps, observation.steps)
            return observation
        with suppress(BadInput):
            return self._briefly_watched(point)
        self._run(tuple(large.get(i, code) for i, code in enumerate(point)))  # It may fail too, or raise the limit.
        try:
            return self._briefly_watched(point)
        except BadInput as error:
            raise _NoAmount(self._to_blame(point, large), error) from None

    def _briefly_watched(self, point: Point) -> Observation:
        return watched(self.function, point, 4 * self._most_usual_steps + _SPARE_STEPS)

    def _to_blame(self, point: Point, large: dict[int, int]) -> list[int]:
        """The large integers behind a failure. `large` has a usual code for each."""

        def work_with_usual(inputs: Container[int]) -> int:
            with suppress(BadInput):
                return self._briefly_watched(tuple(large[i] if i in inputs else x for i, x in enumerate(point))).work
            return -1

        # A small amount may only skip the loop, so the input to blame is the one with which the function gets furthest.
        work, index = max((work_with_usual({i}), i) for i in large)
        return [index] if work >= 0 else [i for i in large if work_with_usual(large.keys() - {i}) < 0] or list(large)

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
            point = self._simplified(self._waiting.popleft(), self.base)
            for index in range(len(point)):
                rungs = [moved(point, index, code) for code in sorted(self._ladder(point, index))]
                for pair in pairwise(rungs):
                    self._bisect(Edge(index, *pair))

    def _approach_in_small_steps(self, overflow: Point) -> None:
        """The sum in `a * b + c` overflows just before the product does. Steps of `a` skip that unless `b` is small."""
        # An input that is zero, or equal to another, could take a term away.
        ordinary = max(self.runs, key=lambda point: (self._size(point) >= 0, len(set(point) - {0})))
        overflow = self._simplified(overflow, ordinary)
        for index, each in enumerate(self.ranges):
            if isinstance(each.format, IntegerFormat):
                point = self._furthest_alike(overflow, index, each.high)
                others = sorted({*range(len(point))} - {index}, key=lambda other: -abs(overflow[other]))
                for other in (*others, index):
                    point = self._furthest_alike(point, other, ordinary[other])

    def _furthest_alike(self, point: Point, index: int, goal: int) -> Point:
        is_alike = partial(self._is_alike, point, index)
        return moved(point, index, goal if is_alike(goal) else last_where(is_alike, point[index], goal))

    def _is_alike(self, point: Point, index: int, code: int) -> bool:
        return self._run(point).behaviour == self._run(moved(point, index, code)).behaviour

    def _simplified(self, point: Point, ordinary: Point) -> Point:
        """The point with each input that plays no part in its behaviour made ordinary."""
        for index, code in enumerate(ordinary):
            if self._is_alike(point, index, code):
                point = moved(point, index, code)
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

        Those with a success on the other side come first, and among them those of numbers.
        """
        pairs = [(i, *pair) for i, low, high in self.panic_edges for pair in ((low, high), (high, low))]
        pairs.sort(key=lambda pair: self.ranges[pair[0]].format is BOOL)
        for index, inside, outside in sorted(pairs, key=lambda pair: isinstance(self.runs[pair[2]].outcome, Cause)):
            if self.runs[inside].outcome == cause:
                yield index, inside, inside > outside


def _constants_of(function: OwnFunction) -> list[Fraction]:
    """The sizes of the numbers in the function, its helpers and its module, since it may single out just those."""
    reached = function.snapshot.users_code
    values: list[Any] = [size for code in reached for size in sorted(map(abs, _literals(code)))]
    values += (cell.cell_contents for cell in getattr(function.function, "__closure__", None) or ())
    values += getattr(function.function, "__globals__", {}).values()
    numbers = (x for x in values if isinstance(x, Fixed | Integer | int))
    sizes = (abs(x.to_fraction() if isinstance(x, Fixed) else Fraction(int(x))) for x in numbers)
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
