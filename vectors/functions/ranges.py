"""The values that each input may take, and drawing from them. Codes are in order, so a range is two of them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from fixedpoint import Fixed, Format
from fixedpoint.execution.user_functions import leaves
from fixedpoint.formats import BOOL, NEGATIVE_ZERO, FixedFormat, with_sign
from vectors.errors import BadInput, brief, suggestion
from vectors.functions.function import OwnFunction, Point, shown
from vectors.functions.layouts import named_leaves
from vectors.generating.draw import Draw

Ranges: TypeAlias = Mapping[str, Any]
"""By a parameter's name: a pair of real values, one value, or the text `LOW:HIGH`."""

USUAL = 8
"""An input without a range is usually taken from -8 to 8."""


class Range(NamedTuple):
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

    def signed(self, size: int, negative: bool) -> int:
        return with_sign(size, negative) if isinstance(self.format, FixedFormat) else -size if negative else size

    def within(self, codes: Iterable[int]) -> list[int]:
        return [code for code in dict.fromkeys(codes) if self.low <= code <= self.high]

    def boundaries(self) -> list[int]:
        """Its ends, both zeros, the least steps and one."""
        small = (self.signed(size, negative) for size in (1, self.one) for negative in (False, True))
        return self.within([self.low, self.high, 0, NEGATIVE_ZERO, *small])

    def any_size(self, draw: Draw) -> int:
        """A code with each bit length as likely as another."""
        least = 0 if self.low <= 0 <= self.high else min(abs(self.low), abs(self.high))
        bits = draw.between(least.bit_length(), max(abs(self.low), abs(self.high)).bit_length())
        size = draw.between((1 << bits) >> 1, (1 << bits) - 1)
        code = self.signed(size, self.high < 0 or (self.low < 0 and draw.chance()))
        return code if self.low <= code <= self.high else draw.between(self.low, self.high)

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(shown(self.format.element(code)) for code in (self.low, self.high)))


def usual_point(ranges: Sequence[Range], draw: Draw) -> Point:
    return tuple(draw.between(usual.low, usual.high) for usual in (each.usual for each in ranges))


def unusual_point(ranges: Sequence[Range], draw: Draw) -> Point:
    """Some of its inputs are tiny or huge, on a boundary, whole, or the same as another."""
    point = list(usual_point(ranges, draw))
    for index, each in enumerate(ranges):
        match draw.below(8):
            case 0 | 1 | 2:
                point[index] = each.any_size(draw)
            case 3:
                point[index] = draw.choice(each.boundaries())
            case 4:
                whole = each.signed(abs(point[index]) // each.one * each.one, point[index] < 0)
                point[index] = draw.choice(each.within([whole, *point[:index]]) or [point[index]])
    return tuple(point)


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


def ranges_of(function: OwnFunction, given: Ranges | None) -> list[Range]:
    """One for each input. Without a range, it keeps to its parameter's default, or else a number spans its type."""
    found = {name: Range(name, f, f.low, f.high, False) for name, f in function.inputs.items()}
    # An integer often counts a loop's rounds, and the largest would never end.
    found = {name: each if isinstance(each.format, FixedFormat) else each.usual for name, each in found.items()}
    for parameter, default in function.defaults.items():
        with suppress(TypeError, ValueError):  # such as None
            for (name, f), value in zip(
                named_leaves(parameter, function.parameters[parameter]), leaves(default), strict=True
            ):
                code = f.code(f.number.exactly(value) if isinstance(f, FixedFormat) else value)
                found[name] = Range(name, f, code, code)
    for wanted, ends in sorted((given or {}).items()):  # so `position.x` comes after `position`
        names = [name for name in found if name == wanted or name.startswith(f"{wanted}.")]
        if not names:
            hint = suggestion(wanted, found) or f"; it has {', '.join(found)}"
            raise BadInput(f"{function.name} has no parameter {brief(wanted)}{hint}", "range")
        for name in names:
            try:
                found[name] = _range(found[name], ends)
            except (TypeError, ValueError) as error:
                raise BadInput(str(error), f"range of {name}") from None
    return list(found.values())


def _range(old: Range, given: Any) -> Range:
    ends = given.split(":") if isinstance(given, str) else given if isinstance(given, tuple | list) else [given]
    if len(ends) not in (1, 2) or ends == [""]:
        raise ValueError(f"expected LOW:HIGH or one value, got {brief(given)}")
    f = old.format
    low, high = (limit if end in ("", None) else _code(f, end) for end, limit in ((ends[0], f.low), (ends[-1], f.high)))
    if low > high:
        raise ValueError(f"it would run from {ends[0]} down to {ends[-1]}")
    # Truncation may have left an end just outside, such as at the very zero that it should exclude.
    first = low + 1 if _lost(f, low, ends[0]) > 0 else low
    last = min(high, NEGATIVE_ZERO) - 1 if _lost(f, high, ends[-1]) < 0 else high
    return Range(old.name, f, first, last) if first <= last else Range(old.name, f, low, high)


def _lost(f: Format, code: int, end: Any) -> Decimal:
    """The sign of what truncating an end to its code has lost."""
    if not isinstance(f, FixedFormat) or end in ("", None):
        return Decimal(0)
    return Decimal(str(end)).compare(Decimal(str(f.element(code))))


def _code(f: Format, end: Any) -> int:
    text = str(end).strip().lower()
    if isinstance(f, FixedFormat):
        return f.code(end if isinstance(end, Fixed) else f.number.from_str(text))
    if f is BOOL and text in ("false", "true", "0", "1"):
        return int(text in ("true", "1"))
    if f is BOOL or not text.removeprefix("-").isdecimal():
        raise ValueError(f"expected {'true or false' if f is BOOL else 'a whole number'}, got {brief(end)}")
    return f.code(int(text))
