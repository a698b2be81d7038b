"""Splitting a box of inputs until each part is shown to be safe, or an input panics."""

import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from typing import Any

from vectors.bounds.numbers.paths import Doubt
from vectors.bounds.subject import Box, Extent, Subject, joined
from vectors.bounds.time_limit import check_time
from vectors.support.workers import Advance

_INPUTS_TRIED_PER_SPLIT = 4
_TOLERANCE = 100  # A bound is tight enough within a hundredth of a result that was really reached.
_TIGHTENING_WORK = 200  # This many operations for each second that is allowed take a few hundredths of that second.
_FEWEST_ENUMERATED, _MOST_ENUMERATED = 64, 1 << 16


@dataclass(eq=False)
class Part:
    box: Box
    share: Fraction
    """How much of the whole box it is."""
    extent: Extent | None = None
    """Bounds on its results, once it is known to be safe."""
    doubt: str = ""
    splits: dict[int, int] = field(default_factory=dict)
    """How often each input was split on the way here."""


class Search:
    """Finding a panic raises `Panicked` from the subject, and running out of time raises `OutOfTime`."""

    def __init__(self, subject: Subject, advance: Advance) -> None:
        self.subject, self._advance = subject, advance
        self.safe: list[Part] = []
        self.safe_share = Fraction(0)
        self.doubt = ""
        """What was in doubt in the largest part that is still open."""
        self._random = random.Random(0)
        self._enumerated = 0
        self._last_useful = 0

    def prove(self) -> None:
        """Follow the largest open part down to the end, since a narrow panic is found only at depth."""
        self.subject.sample(self.subject.box)
        order = count()
        whole = self._judged(self.subject.box, Fraction(1), {})
        open_parts = [(-whole.share, next(order), whole)]
        while open_parts:
            part = heapq.heappop(open_parts)[2]
            self.doubt = part.doubt
            while part.extent is None and not self._enumerate(part):
                self.subject.hunt(part.box)
                part, other = self._halves_nearest_to_safe(part)
                if other.extent is None:
                    heapq.heappush(open_parts, (-other.share, next(order), other))
                else:
                    self._keep(other)
            self._keep(part)

    def _keep(self, part: Part) -> None:
        self.safe.append(part)
        before, self.safe_share = self.safe_share, self.safe_share + part.share
        self._advance(int(self.safe_share * 1000) - int(before * 1000))

    def _judged(self, box: Box, share: Fraction, splits: dict[int, int]) -> Part:
        check_time()
        try:
            return Part(box, share, self.subject.enclose(box), splits=splits)
        except Doubt as doubt:
            return Part(box, share, doubt=str(doubt), splits=splits)

    def _enumerate(self, part: Part) -> bool:
        """Try every input of a small part. What counts as small grows while intervals keep failing."""
        most, size = min(_FEWEST_ENUMERATED << self._enumerated // 4, _MOST_ENUMERATED), 1
        for low, high in part.box:
            if (size := size * (high - low + 1)) > most:
                return False
        self._enumerated += 1
        part.extent = self.subject.try_all(part.box)
        return True

    def _halves_nearest_to_safe(self, part: Part) -> list[Part]:
        """Halves of which the second is safe, if splitting some input gives that. A doubtful one comes first."""
        fallback = None
        for index, halves in self._ways_to_halve(part, first=self._last_useful):
            if any(half.extent for half in halves):
                self._last_useful = index
                return sorted(halves, key=lambda half: half.extent is not None)
            if fallback is None or part.splits.get(index, 0) < part.splits.get(fallback[0], 0):
                fallback = index, halves
        assert fallback
        return self._random.sample(fallback[1], 2)

    def _ways_to_halve(self, part: Part, first: int = -1) -> Iterator[tuple[int, list[Part]]]:
        inputs = [index for index, (low, high) in enumerate(part.box) if low < high]
        inputs.sort(key=lambda index: (index != first, part.splits.get(index, 0)))
        for index in inputs[:_INPUTS_TRIED_PER_SPLIT]:
            low, high = part.box[index]
            middle = _middle(low, high, self.subject.units[index])
            splits = part.splits | {index: part.splits.get(index, 0) + 1}
            halves = []
            for start, end in ((low, middle), (middle + 1, high)):
                box = (*part.box[:index], (start, end), *part.box[index + 1 :])
                halves.append(self._judged(box, part.share * Fraction(end - start + 1, high - low + 1), splits))
            yield index, halves

    def tighten(self, seconds: float) -> None:
        """Split the safe parts that hold the loosest bounds. Work is counted, not timed, so each run agrees."""
        goals = [(output, side) for output in range(len(self.subject.reached)) for side in (0, 1)]
        limit = self.subject.work + _TIGHTENING_WORK * seconds
        for done, goal in enumerate(goals):
            self._tighten(*goal, self.subject.work + (limit - self.subject.work) / (len(goals) - done))

    def _tighten(self, output: int, side: int, work_limit: float) -> None:
        sign, order = (1, -1)[side], count()

        def bound(part: Any) -> int:
            """The least is the loosest, on either side."""
            return sign * int(part.extent[output][side])

        parts = [(bound(part), next(order), part) for part in self.safe]
        heapq.heapify(parts)
        try:
            while self.subject.work + self.subject.work_per_box < work_limit:
                loosest, _, part = parts[0]
                if _is_tight(sign * loosest, self.subject.reached[output], side):
                    break
                ways = [[_within(half, part) for half in halves] for _, halves in self._ways_to_halve(part)]
                halves = min(ways, key=lambda halves: -sum(map(bound, halves)), default=[])
                if not halves:
                    break
                heapq.heappop(parts)
                for half in halves:
                    heapq.heappush(parts, (bound(half), next(order), half))
                self.subject.hunt(min(halves, key=bound).box)
        finally:
            self.safe = [part for _, _, part in parts]

    def extent(self) -> Extent:
        return joined([part.extent for part in self.safe if part.extent])


def _within(half: Part, whole: Part) -> Part:
    """A half of a safe part is safe, even where its own enclosure fails to show that."""
    assert whole.extent
    pairs = zip(half.extent or whole.extent, whole.extent, strict=True)
    half.extent = [(max(own[0], outer[0]), min(own[1], outer[1])) for own, outer in pairs]
    return half


def _is_tight(bound: int, reached: tuple[int, int], side: int) -> bool:
    scale = max(abs(reached[side]), (reached[1] - reached[0]) // _TOLERANCE**2)
    return abs(bound - reached[side]) * _TOLERANCE <= scale


def _middle(low: int, high: int, one: int) -> int:
    """The last code of the lower half. Signs part first, and a range over many powers of two halves their number."""
    if low < 0 <= high:
        return -1
    if high < 0:
        return ~_middle(~high, ~low, one) - 1
    least = max(low, one)
    if high > least << 8:
        return 1 << (least.bit_length() + high.bit_length()) // 2
    return (low + high) // 2
