"""What a search has shown, as data, as JSON and as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from math import floor, prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fixedpoint import Format
from fixedpoint.formats import FixedFormat
from vectors.bounds.numbers.intervals import hull
from vectors.bounds.subject import Box
from vectors.cases.codec import encode_json
from vectors.support.text import aligned, printable

_DIGITS = 8
_LONGEST_CASE = 2000
_MOST_ROWS = 16  # A larger tensor has one row for all its elements.


@dataclass(frozen=True)
class Bounds:
    """`safe`: no input panics. `panics`: `case` does. `undecided`: the time ran out, or a call has no rule."""

    verdict: Literal["safe", "panics", "undecided"]
    title: str
    outputs: dict[str, tuple[Format, tuple[int, ...]]] = field(default_factory=dict, repr=False)
    proved: Box = field(default_factory=list, repr=False)
    reached: Box = field(default_factory=list, repr=False)
    case: dict[str, Any] | None = None
    """The input that panics, with its panic, as a vector file holds it."""
    problem: str = ""
    """That panic in words, or else the line or node that is in doubt."""
    safe_share: Fraction = Fraction(1)
    """How much of the box has been shown to be safe."""

    @property
    def ok(self) -> bool:
        return self.verdict == "safe"

    @property
    def lowest(self) -> Any:
        """No result is less. It is an exact decimal, lists of them for a tensor, or a dict of several results."""
        return self._decimals(self.proved, 0)

    @property
    def highest(self) -> Any:
        """No result is greater. It has the form of `lowest`."""
        return self._decimals(self.proved, 1)

    def _places(self) -> Iterator[tuple[str, Format, NDArray[Any]]]:
        """For each output, where its elements stand in a box."""
        start = 0
        for name, (f, shape) in self.outputs.items():
            yield name, f, start + np.arange(prod(shape)).reshape(shape)
            start += prod(shape)

    def _decimals(self, box: Box, side: int) -> Any:
        by_name = {}
        for name, f, places in self._places():
            texts = [_decimal(f, box[place][side]) for place in places.flat]
            by_name[name] = np.reshape(texts, places.shape).tolist()
        return by_name if len(by_name) > 1 else next(iter(by_name.values()), None)

    def to_json(self) -> dict[str, Any]:
        common = {"verdict": self.verdict, "subject": self.title}
        if self.verdict == "panics":
            return common | {"case": self.case, "problem": self.problem}
        if self.verdict == "undecided":
            return common | {"safe_share": self._share(12), "problem": self.problem}
        reached = {"lowest": self._decimals(self.reached, 0), "highest": self._decimals(self.reached, 1)}
        return common | {"lowest": self.lowest, "highest": self.highest, "reached": reached}

    def __str__(self) -> str:
        if self.verdict == "panics":
            case = encode_json(self.case).decode()
            lines = [f"panics: {self.problem}", case if len(case) <= _LONGEST_CASE else "--json gives the input."]
        elif self.verdict == "undecided":
            share = f"{100 * self._share(6):g}% of the inputs are safe, and none was seen to panic"
            lines = [f"undecided: {share}", f"In doubt: {self.problem}"]
        else:
            header = ["", "at least", "at most", "least seen", "most seen"]
            lines = ["safe: no input panics", *aligned([header, *self._rows()])]
        return "\n".join(map(printable, [self.title, *lines]))

    def _share(self, places: int) -> float:
        """It is rounded down, so that it is 1 only if every input is safe."""
        return float(floor(self.safe_share * 10**places) / 10**places)

    def _rows(self) -> Iterator[list[str]]:
        for name, f, places in self._places():
            if 1 < places.size <= _MOST_ROWS:
                rows = {f"{name}{list(index)}": [place] for index, place in np.ndenumerate(places)}
            else:
                rows = {name: places.ravel().tolist()} if places.size else {}
            for label, shown in rows.items():
                yield [label, *_outward(f, self.proved, shown), *_outward(f, self.reached, shown)]


def _decimal(f: Format, code: int) -> str:
    return str(f.element(code)) if isinstance(f, FixedFormat) else f.raw_text(code)


def _outward(f: Format, box: Box, places: list[int]) -> list[str]:
    """The ends of some elements together. Fractions are cut short in the direction that keeps them true."""
    low, high = (_decimal(f, code) for code in hull(box[place] for place in places))
    if not isinstance(f, FixedFormat):
        return [low, high]
    down, up = Context(_DIGITS, ROUND_FLOOR), Context(_DIGITS, ROUND_CEILING)
    return [f"{down.create_decimal(low):g}", f"{up.create_decimal(high):g}"]
