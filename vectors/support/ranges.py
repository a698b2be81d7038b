"""Ranges of inputs: reading `NAME=LOW:HIGH`, and writing an input so that it reads back the same.

A range holds just the values of its type that lie between its ends, so `0.00001:1` starts at raw 1 in FP16x16.
"""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from fixedpoint import Format
from fixedpoint.formats import BOOL, NEGATIVE_ZERO, FixedFormat, IntegerFormat, with_sign
from vectors.support.errors import BadInput
from vectors.support.text import brief, suggestion

Ranges: TypeAlias = Mapping[str, Any]
"""Each input's name has a pair of real values, one value, or the text `LOW:HIGH`. An empty end is the type's limit."""

USUAL = 8
"""An input without a range is usually taken from -8 to 8."""

IS_SOME = ".is_some"
"""After the name of an Option, this names the input that tells whether it has a value."""


class Range(NamedTuple):
    """The values that one input may take. Codes are in order, so the ends are two codes, and both are included."""

    name: str
    format: Format
    low: int
    high: int
    is_given: bool = True

    @property
    def one(self) -> int:
        return getattr(self.format, "one", 1)

    @property
    def usual(self) -> "Range":
        if self.is_given:
            return self
        lowest = self.signed(USUAL * self.one, True)
        return self._replace(low=max(self.low, lowest), high=min(self.high, USUAL * self.one), is_given=True)

    @property
    def is_amount(self) -> bool:
        """Whether this is an integer that spans its type, since it was given no range."""
        return not self.is_given and isinstance(self.format, IntegerFormat)

    def signed(self, size: int, negative: bool) -> int:
        if isinstance(self.format, FixedFormat):
            return with_sign(size, negative)
        return -size if negative else size

    def holds(self, code: int) -> bool:
        return self.low <= code <= self.high

    def within(self, codes: Iterable[int]) -> list[int]:
        return [code for code in dict.fromkeys(codes) if self.holds(code)]

    def boundaries(self) -> list[int]:
        """Its ends, both zeros, the least steps and one."""
        small = (self.signed(size, negative) for size in (1, self.one) for negative in (False, True))
        return self.within([self.low, self.high, 0, NEGATIVE_ZERO, *small])

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(value_text(self.format, code) for code in (self.low, self.high)))


def value_text(f: Format, code: int) -> str:
    """The shortest decimal that gives this code again, whether it is truncated or rounded to the nearest."""
    if not isinstance(f, FixedFormat):
        return f.raw_text(code)
    size, sign = abs(f.raw_value(code)), "-" if code < 0 else ""
    for places in count():
        digits = -(-size * 10**places // f.one)  # This rounds up, since reading truncates.
        if 2 * digits * f.one < (2 * size + 1) * 10**places:
            break
    return sign + f"{Decimal(f'{digits}e-{places}'):g}"


def read_ranges(options: Iterable[str]) -> dict[str, str]:
    """`Ranges` from options such as `spot=500:4000`."""
    ranges: dict[str, str] = {}
    for option in options:
        name, equals, text = map(str.strip, option.partition("="))
        if not (name and equals):
            raise BadInput(f"expected NAME=LOW:HIGH or NAME=VALUE, got {brief(option)}", "--range")
        if ranges.setdefault(name, text) != text:
            raise BadInput(f"{brief(name)} has two ranges", "--range")
    return ranges


def inputs_named(wanted: str, names: Iterable[str]) -> list[str]:
    """The inputs that a range of this name is for. `position` stands for `position.x` and `position.y`."""
    return [name for name in names if name == wanted or (name.startswith(f"{wanted}.") and not name.endswith(IS_SOME))]


def with_ranges(defaults: Iterable[Range], given: Ranges | None, owner: str) -> list[Range]:
    """The range of each input of `owner`: the given one, or else its default. A range of no input is refused."""
    found = {each.name: each for each in defaults}
    for wanted, ends in sorted((given or {}).items()):  # Sorting lets `position.x` override `position`.
        if not (names := inputs_named(wanted, found)):
            hint = suggestion(wanted, found) or f"; it has {', '.join(found) or 'none'}"
            raise BadInput(f"{owner} has no parameter {brief(wanted)}{hint}", "--range")
        found |= {name: read_range(name, found[name].format, ends) for name in names}
    return list(found.values())


def read_range(name: str, f: Format, given: Any) -> Range:
    """One entry of `Ranges`. A single value that the type cannot hold is truncated, as `from_str` does it."""
    try:
        return Range(name, f, *_codes_between(f, *split_ends(given)))
    except ValueError as error:
        raise BadInput(str(error), f"range of {name[:60]}") from None


def split_ends(given: Any) -> tuple[str, str]:
    """The text of both ends, before a type reads them."""
    if isinstance(given, str):
        given = given.split(":")
    ends = given if isinstance(given, tuple | list) else [given]
    texts = ["" if end is None else str(end).strip() for end in ends]
    if len(texts) not in (1, 2) or texts == [""]:
        raise BadInput(f"expected LOW:HIGH or one value, got {brief(':'.join(texts))}")
    return texts[0], texts[-1]


def _codes_between(f: Format, first: str, last: str) -> tuple[int, int]:
    low, high = _code(f, first) if first else f.low, _code(f, last) if last else f.high
    if low > high:
        raise ValueError(f"it would run from {first} down to {last}")
    if not isinstance(f, FixedFormat) or (first and last and Decimal(first) == Decimal(last)):
        return low, high
    # Truncation may have left an end just outside, such as at the very zero that it should exclude.
    if first and Decimal(first) > Decimal(str(f.element(low))):
        low += 1
    if last and Decimal(last) < Decimal(str(f.element(high))):
        high = min(high, NEGATIVE_ZERO) - 1
    if low > high:
        raise ValueError(f"{f} has no value from {first} to {last}")
    return low, high


def _code(f: Format, text: str) -> int:
    if isinstance(f, FixedFormat):
        return f.code(f.number.from_str(text))
    if f is BOOL:
        if text.lower() not in ("false", "true", "0", "1"):
            raise ValueError(f"expected true or false, got {brief(text)}")
        return int(text.lower() in ("true", "1"))
    try:
        value = Decimal(text)
    except InvalidOperation:
        value = Decimal("NaN")
    if not value.is_finite() or value != value.to_integral_value():
        raise ValueError(f"expected a whole number, got {brief(text)}")
    if not f.low <= value <= f.high:
        raise ValueError(f"{text[:100]} is outside {f}, which holds {f.low} to {f.high}")
    return int(value)
