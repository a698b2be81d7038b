"""Random values that are the same on every machine: each case has its own stream of SHA-256 output."""

import hashlib
from collections.abc import Iterable, Sequence
from math import isqrt, prod
from typing import Any, TypeVar

from fixedpoint import Format
from fixedpoint.formats import NEGATIVE_ZERO, U32, FixedFormat, NumberFormat, with_sign
from ops.core.tensor import Shape, Tensor, wrap
from vectors.support.ranges import Range

T = TypeVar("T")

_SPARE_BITS = 8  # They keep the bias of a remainder under half a percent.
_CODES_AT_ONCE = 32


def boundary_codes(f: Format) -> list[int]:
    """Both zeros, the least steps, one, and the extremes, as far as the type has them."""
    one = getattr(f, "one", 1)
    negative = [NEGATIVE_ZERO, ~1, ~one] if isinstance(f, FixedFormat) else [-1, f.low + 1]
    return list(dict.fromkeys(code for code in (0, 1, one, *negative, f.high, f.low) if f.low <= code <= f.high))


class Draw:
    """The source of one case of `op`. `dtype` is its `T`, and `flags` collects the reasons why it is hard."""

    def __init__(self, seed: int, op: str, dtype: Format, counter: int, shape: Shape | None = None) -> None:
        self.op, self.dtype = op, dtype
        self.asked_shape = shape
        self.flags: list[str] = []
        self._key = f"{seed} {op} {dtype} {counter} ".encode()
        self._blocks = 0
        self._pool = self._bits = 0

    def below(self, bound: int) -> int:
        """0 to `bound - 1`."""
        return self._take_bits(bound.bit_length() + _SPARE_BITS) % bound

    def _take_bits(self, needed: int) -> int:
        while self._bits < needed:
            block = hashlib.sha256(b"%b%d" % (self._key, self._blocks)).digest()
            self._pool = self._pool << 256 | int.from_bytes(block)
            self._blocks += 1
            self._bits += 256
        self._bits -= needed
        taken = self._pool >> self._bits
        self._pool ^= taken << self._bits
        return taken

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + self.below(high - low + 1)

    def chance(self, percent: int = 50) -> bool:
        return self.below(100) < percent

    def choice(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def optional(self, value: T) -> T | None:
        """The value, or one time in three `None`."""
        return value if self.below(3) else None

    def shuffled(self, items: Sequence[T]) -> list[T]:
        pool = list(items)
        return [pool.pop(self.below(len(pool))) for _ in items]

    def shape(self, min_rank: int = 1, max_rank: int = 3, largest: int = 3) -> Shape:
        """The shape that the user asked for, or else a small one."""
        if self.asked_shape is not None:
            return self.asked_shape
        return tuple([self.between(1, largest) for _ in range(self.between(min_rank, max_rank))])

    def axis(self, x: Tensor) -> int:
        return self.below(x.ndim or 1)

    def codes(self, count: int, low: int = -8, high: int = 8, dtype: Format | None = None) -> list[int]:
        """Codes of values from `low` to `high`, whole numbers that are clipped to the type."""
        f = dtype or self.dtype
        one = f.one if isinstance(f, NumberFormat) else 1
        least, greatest = max(low * one, f.low), min(high * one, f.high)
        span, codes = greatest - least + 1, list[int]()
        width = span.bit_length() + _SPARE_BITS
        mask = (1 << width) - 1
        for start in range(0, count, _CODES_AT_ONCE):  # `below` for each would give the same, more slowly
            bits = self._take_bits(total := min(count - start, _CODES_AT_ONCE) * width)
            codes += [least + (bits >> shift & mask) % span for shift in range(total - width, -1, -width)]
        return codes

    def any_code(self, dtype: Format | None = None) -> int:
        """A code from the whole type, with each bit length as likely as another."""
        f = dtype or self.dtype
        size = min(self.below(1 << self.between(0, f.high.bit_length())), f.high)
        return with_sign(size, f.low < 0 and self.chance())

    def element(self, low: int = -8, high: int = 8, dtype: Format | None = None) -> Any:
        return (dtype or self.dtype).element(self.codes(1, low, high, dtype)[0])

    def tensor(
        self, shape: Sequence[int] | None = None, low: int = -8, high: int = 8, dtype: Format | None = None
    ) -> Tensor:
        shape = self.shape() if shape is None else shape
        return self.of_codes(self.codes(prod(shape), low, high, dtype), shape, dtype)

    def of_codes(self, codes: Sequence[int], shape: Sequence[int] | None = None, dtype: Format | None = None) -> Tensor:
        """A tensor of just these codes; flat unless it is given a shape."""
        f = dtype or self.dtype
        stored = f.pack(codes)
        return wrap(stored if shape is None else stored.reshape(shape), f)

    def of_ratios(self, numerators: Iterable[int], denominator: int = 1, shape: Sequence[int] | None = None) -> Tensor:
        return self.of_codes([self.code(numerator, denominator) for numerator in numerators], shape)

    def usizes(self, values: Sequence[int], shape: Sequence[int] | None = None) -> Tensor:
        return self.of_codes(values, shape, U32)

    def picks(self, codes: Sequence[int], shape: Sequence[int], dtype: Format | None = None) -> Tensor:
        """A tensor with each element chosen from these codes."""
        return self.of_codes([self.choice(codes) for _ in range(prod(shape))], shape, dtype)

    def distinguishable(self, *shape: int) -> Tensor:
        """A small tensor that shows where each element went: they all differ, as far as the type allows."""
        return self.of_codes([(place + 1) % (self.dtype.high + 1) for place in range(prod(shape))], shape)

    def counting(self, *shape: int) -> Tensor:
        """Small whole numbers with no symmetry."""
        return self.of_ratios((index % 5 + 1 for index in range(prod(shape))), 1, shape)

    def extremes(self) -> Tensor:
        """A matrix of one row, with both zeros and the limits of the type."""
        return self.of_codes(boundary_codes(self.dtype), (1, -1))

    def code(self, numerator: int, denominator: int = 1) -> int:
        """The code of a ratio in `T`, truncated and clipped to the type."""
        f = self.dtype
        size = abs(numerator) * (f.one if isinstance(f, NumberFormat) else 1) // denominator
        if not isinstance(f, FixedFormat):
            return max(f.low, min(-size if numerator < 0 else size, f.high))
        return with_sign(min(size, f.high), numerator < 0 < size)

    def number(self, numerator: int, denominator: int = 1) -> Any:
        return self.dtype.element(self.code(numerator, denominator))

    def usual_point(self, ranges: Sequence[Range]) -> tuple[int, ...]:
        """A code for each input, drawn evenly from its usual values."""
        return tuple(self.between(each.usual.low, each.usual.high) for each in ranges)

    def point_with_amounts(self, ranges: Sequence[Range]) -> tuple[int, ...]:
        """A usual point, in which each amount has any size at which a product of two still fits its type."""
        return tuple(
            self._of_any_size(each._replace(low=-isqrt(-each.low), high=isqrt(each.high))) if each.is_amount else code
            for each, code in zip(ranges, self.usual_point(ranges), strict=True)
        )

    def unusual_point(self, ranges: Sequence[Range]) -> tuple[int, ...]:
        """Some of its inputs are tiny or huge, on a boundary, whole, or the same as another."""
        point = list(self.usual_point(ranges))
        for index, each in enumerate(ranges):
            match self.below(8):
                case 0 | 1 | 2:
                    point[index] = self._of_any_size(each)
                case 3:
                    point[index] = self.choice(each.boundaries())
                case 4:
                    whole = each.signed(abs(point[index]) // each.one * each.one, point[index] < 0)
                    point[index] = self.choice(each.within([whole, *point[:index]]) or [point[index]])
        return tuple(point)

    def _of_any_size(self, span: Range) -> int:
        """A code of the range, with each bit length as likely as another."""
        low, high = span.low, span.high
        least = 0 if low <= 0 <= high else min(abs(low), abs(high))
        bits = self.between(least.bit_length(), max(abs(low), abs(high)).bit_length())
        code = span.signed(self.between((1 << bits) >> 1, (1 << bits) - 1), high < 0 or (low < 0 and self.chance()))
        return code if low <= code <= high else self.between(low, high)
