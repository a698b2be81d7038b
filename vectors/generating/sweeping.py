"""Sweeps over a range that the user names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from fixedpoint.formats import as_fixed_format
from ops.sweeps import SWEPT
from vectors.cases.case import Case
from vectors.errors import BadInput, brief
from vectors.generating.generator import Suite

MAX_INPUTS = 2**40

_LONGEST = 2**29


@dataclass(frozen=True)
class RangeSuite(Suite):
    """Sweeps that hold each input from the code `low` to the code `high` once."""

    low: int = 0
    high: int = 0

    def __iter__(self) -> Iterator[Case]:
        f = as_fixed_format(self.dtype)
        for sign, start, stop in ((False, max(self.low, 0), self.high + 1), (True, max(~self.high, 0), ~self.low + 1)):
            for first in range(start, stop, _LONGEST):
                yield Case.of(self.operator, f, [f.number(first, sign), min(_LONGEST, stop - first)])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sweep uses every core itself, so no worker takes it")


def over_range(suite: Suite, ends: str) -> RangeSuite:
    """In place of a sweep's usual cases, those of `LOW:HIGH` in real values."""
    if suite.operator.name not in SWEPT:
        raise BadInput(f"this is for sweeps and your own functions, not for {suite.operator.name}", "--range")
    f = as_fixed_format(suite.dtype)
    try:
        low, high = (f.code(f.number.from_str(end.strip())) for end in ends.split(":"))
    except ValueError as error:
        problem = str(error) if ends.count(":") == 1 else f"expected LOW:HIGH, got {brief(ends)}"
        raise BadInput(problem, "--range") from None
    if not 0 <= high - low < MAX_INPUTS:
        raise BadInput(f"expected 1 to 2^40 inputs, and {brief(ends)} has {max(high - low + 1, 0):,} in {f}", "--range")
    return RangeSuite(suite.operator, f, suite.level, suite.seed, low=low, high=high)
