"""Splitting a box of inputs until each part is shown to be safe, or an input panics."""

import random
from bisect import insort, insort_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from vectors.bounds.numbers.paths import Doubt
from vectors.bounds.subject import Box, Subject, check_time
from vectors.support.workers import Advance

_INPUTS_TRIED_PER_SPLIT = 4
_TOLERANCE = 100  # A bound is tight enough within a hundredth of a result that was really reached.
_TIGHTENING_WORK = 200  # This many operations for each second that is allowed take a few hundredths of that second.
_FEWEST_ENUMERATED, _MOST_ENUMERATED = 64, 1 << 16


@dataclass
class Part:
    box: Box
    share: Fraction
    """How much of the whole box it is."""
    splits: Counter[int]
    """How often each input was split on the way here."""
    results: Box
    """Bounds on its results, if it is safe."""
    is_safe: bool
    doubt: str = ""


class Search:
    """Finding a panic raises `Panicked` from the subject, and running out of time raises `OutOfTime`."""

    def __init__(self, subject: Subject, advance: Advance) -> None:
        self.subject, self._advance = subject, advance
        self.safe: list[Part] = []
        self.safe_share = Fraction(0)
        self.doubt = "the time ran out before the proof began"
        """What was in doubt in the largest part that is still open."""
        self._random = random.Random(0)
        self._work = self._enumerated = self._last_useful = 0

    def prove(self) -> None:
        """Follow the largest open part down to the end, since a narrow panic is found only at depth."""
        self.subject.sample()
        open_parts = [self._judged(self.subject.box, Fraction(1), Counter())]
        while open_parts:
            part = open_parts.pop()
            self.doubt = part.doubt
            while not (part.is_safe or self._enumerate(part)):
                self.subject.hunt(part.box)
                part, other = self._halves_nearest_to_safe(part)
                if other.is_safe:
                    self._keep(other)
                else:
                    insort_left(open_parts, other, key=lambda each: each.share)
            self._keep(part)

    def _keep(self, part: Part) -> None:
        self.safe.append(part)
        before, self.safe_share = self.safe_share, self.safe_share + part.share
        self._advance(int(self.safe_share * 1000) - int(before * 1000))

    def _judged(self, box: Box, share: Fraction, splits: Counter[int]) -> Part:
        check_time()
        try:
            return Part(box, share, splits, self.subject.enclose(box), is_safe=True)
        except Doubt as doubt:
            return Part(box, share, splits, [], is_safe=False, doubt=str(doubt))
        finally:
            self._work += self.subject.work_per_box

    def _enumerate(self, part: Part) -> bool:
        """Try every input of a small part. What counts as small grows while intervals keep failing."""
        most, size = min(_FEWEST_ENUMERATED << self._enumerated // 4, _MOST_ENUMERATED), 1
        for low, high in part.box:
            if (size := size * (high - low + 1)) > most:
                return False
        self._enumerated += 1
        part.results = self.subject.run_each(product(*(range(low, high + 1) for low, high in part.box)))
        return True

    def _halves_nearest_to_safe(self, part: Part) -> list[Part]:
        """Halves of which the second is safe, if splitting some input gives that. Else the least split one is split."""
        tried = {}
        for index, halves in self._ways_to_halve(part, first=self._last_useful):
            if any(half.is_safe for half in halves):
                self._last_useful = index
                return sorted(halves, key=lambda half: half.is_safe)
            tried[index] = halves
        return self._random.sample(tried[min(tried, key=lambda index: part.splits[index])], 2)

    def _ways_to_halve(self, part: Part, first: int = -1) -> Iterator[tuple[int, list[Part]]]:
        inputs = [index for index, (low, high) in enumerate(part.box) if low < high]
        inputs.sort(key=lambda index: (index != first, part.splits[index]))
        for index in inputs[:_INPUTS_TRIED_PER_SPLIT]:
            (low, high), splits = part.box[index], part.splits + Counter([index])
            middle = _middle(low, high, self.subject.units[index])
            halves = []
            for start, end in ((low, middle), (middle + 1, high)):
                box = [*part.box[:index], (start, end), *part.box[index + 1 :]]
                halves.append(self._judged(box, part.share * Fraction(end - start + 1, high - low + 1), splits))
            yield index, halves

    def tighten(self, seconds: float) -> None:
        """Split the safe parts that hold the loosest bounds. Work is counted, not timed, so each run agrees."""
        goals = list(product(range(len(self.subject.reached)), (0, 1)))
        limit = self._work + _TIGHTENING_WORK * seconds
        for done, goal in enumerate(goals):
            self._tighten(*goal, self._work + (limit - self._work) / (len(goals) - done))

    def _tighten(self, output: int, side: int, work_limit: float) -> None:
        def looseness(part: Part) -> int:
            low, high = part.results[output]
            return high if side else -low

        self.safe.sort(key=looseness)
        while self._work + self.subject.work_per_box < work_limit:
            part = self.safe[-1]
            if _is_tight(part.results[output][side], self.subject.reached[output], side):
                return
            ways = [[_within(half, part) for half in halves] for _, halves in self._ways_to_halve(part)]
            halves = min(ways, key=lambda halves: sum(map(looseness, halves)), default=[])
            if not halves:
                return
            self.safe.pop()
            for half in halves:
                insort(self.safe, half, key=looseness)
            self.subject.hunt(max(halves, key=looseness).box)


def _within(half: Part, whole: Part) -> Part:
    """A half of a safe part is safe, even where its own enclosure fails to show that."""
    pairs = zip(half.results or whole.results, whole.results, strict=True)
    half.results = [(max(own[0], outer[0]), min(own[1], outer[1])) for own, outer in pairs]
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
