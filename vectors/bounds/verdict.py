"""What a search has shown, as data, as JSON and as text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from math import floor, prod
from typing import Any, Literal

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import FixedFormat
from vectors.bounds.subject import Extent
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
    proved: Extent = field(default_factory=list, repr=False)
    reached: Extent = field(default_factory=list, repr=False)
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

    def _parts(self, extent: Extent) -> Iterator[tuple[str, Format, tuple[int, ...], Extent]]:
        start = 0
        for name, (f, shape) in self.outputs.items():
            yield name, f, shape, extent[start : start + prod(shape)]
            start += prod(shape)

    def _decimals(self, extent: Extent, side: int) -> Any:
        if not self.ok:
            return None
        by_name = {
            name: np.array([_decimal(f, each[side]) for each in part], object).reshape(shape).tolist()
            for name, f, shape, part in self._parts(extent)
        }
        return by_name if len(by_name) > 1 else by_name.popitem()[1]

    def to_json(self) -> dict[str, Any]:
        common = {"verdict": self.verdict, "subject": self.title}
        if self.verdict == "panics":
            return common | {"case": self.case, "problem": self.problem}
        if self.verdict == "undecided":
            return common | {"safe_share": _share(self.safe_share, 12), "problem": self.problem}
        reached = {"lowest": self._decimals(self.reached, 0), "highest": self._decimals(self.reached, 1)}
        return common | {"lowest": self.lowest, "highest": self.highest, "reached": reached}

    def __str__(self) -> str:
        if self.verdict == "panics":
            case = encode_json(self.case).decode()
            lines = [f"panics: {self.problem}", case if len(case) <= _LONGEST_CASE else "--json gives the input."]
        elif self.verdict == "undecided":
            share = f"{100 * _share(self.safe_share, 6):g}% of the inputs are safe, and none was seen to panic"
            lines = [f"undecided: {share}", f"In doubt: {self.problem}"]
        else:
            lines = [
                "safe: no input panics",
                *aligned([["", "at least", "at most", "least seen", "most seen"], *self._rows()]),
            ]
        return "\n".join(map(printable, [self.title, *lines]))

    def _rows(self) -> Iterator[list[str]]:
        for (name, f, shape, proved), (*_, seen) in zip(
            self._parts(self.proved), self._parts(self.reached), strict=True
        ):
            if len(proved) > _MOST_ROWS:
                yield [name, *_outward(f, proved), *_outward(f, seen)]
                continue
            for number, index in enumerate(np.ndindex(shape)):
                label = f"{name}{list(index)}" if len(proved) > 1 else name
                yield [label, *_outward(f, [proved[number]]), *_outward(f, [seen[number]])]


def _decimal(f: Format, code: int) -> str:
    return str(f.element(code)) if isinstance(f, FixedFormat) else f.raw_text(code)


def _outward(f: Format, extent: Extent) -> list[str]:
    """The ends of some ranges together. Fractions are cut short in the direction that keeps them true."""
    texts = [_decimal(f, min(low for low, _ in extent)), _decimal(f, max(high for _, high in extent))]
    if not isinstance(f, FixedFormat):
        return texts
    contexts = (Context(_DIGITS, ROUND_FLOOR), Context(_DIGITS, ROUND_CEILING))
    return [f"{context.create_decimal(text):g}" for context, text in zip(contexts, texts, strict=True)]


def _share(share: Fraction, places: int) -> float:
    """It is rounded down, so that it is 1 only if every input is safe."""
    return float(Fraction(floor(share * 10**places), 10**places))
