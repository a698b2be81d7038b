"""Generating cases: the hard ones first, then random inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from itertools import count as counting
from math import prod
from mmap import mmap
from typing import Any, NoReturn

from fixedpoint import DTypeLike, Format
from fixedpoint.formats import as_fixed_format
from ops.core.tensor import Shape, checked_shape
from ops.limits import TooLarge
from ops.registry import OPERATORS, Operator
from vectors.cases.case import MAX_ELEMENTS, Case
from vectors.cases.selection import check_all_used, find_operators, named_formats
from vectors.generating.points import narrowed, point_of, whole_ranges
from vectors.support.errors import BadInput
from vectors.support.ranges import Range, Ranges, with_ranges

VERSION = 2
"""Rises with any release in which the same seed gives other bytes."""

MAX_LEVEL = 3
MAX_COUNT = 10_000_000
RANDOM_AT_LEVEL_1 = 16
"""Level 1 has at least so many random cases. Picked draws replace any beyond these, so that it stays small."""
_DRAWN_AT_LEVEL_1 = 32
_SHAPED_AT_LEVEL_1 = 4
_GIVE_UP_AFTER = 200  # If so many draws in a row bring nothing new, the operator has run out of inputs.
_SEEN_BITS = 1 << 26
_MOST_SWEPT_INPUTS = 2**40
_LONGEST_SWEEP = 2**29


@dataclass(frozen=True)
class Suite:
    """The cases of one operator and type. Iterating makes them."""

    operator: Operator
    dtype: Format
    level: int = 1
    seed: int = 0
    count: int | None = None
    shape: Shape | None = None
    ranges: Sequence[Range] = ()

    def __iter__(self) -> Iterator[Case]:
        from vectors.generating import questions  # This loads every recipe, which checking has no use for.

        operator, dtype = self.operator, self.dtype
        if dtype in operator.refused and not self.ranges:
            for arguments, flags, _ in islice(questions.refused(operator, dtype, self.seed, self.shape), self.count):
                yield Case.of(operator, dtype, arguments, flags)
            return
        if self.ranges:
            edges, picks = [*questions.edges_within(operator, dtype, self.ranges)], []
            random = map(partial(questions.drawn_within, operator, dtype, self.seed, self.ranges), counting())
        else:
            edges = [*questions.edges(operator, dtype)] if self.shape is None else []
            picks = [*questions.picked(operator, dtype)] if self.shape is None else []
            random = map(partial(questions.drawn, operator, dtype, self.seed, self.shape), counting())
        wanted, misses = self._count(len(edges), len(picks)), 0
        # Repeats are found with one bit for each id, in constant memory. If two ids share a bit, one case is left out.
        with mmap(-1, _SEEN_BITS // 8) as seen:
            for question in chain(edges, picks, random):
                misses += 1
                if case := questions.answered(operator, dtype, question):
                    byte, bit = divmod(int(case.id, 16) % _SEEN_BITS, 8)
                    if not seen[byte] >> bit & 1:
                        seen[byte] |= 1 << bit
                        yield case
                        wanted, misses = wanted - 1, 0
                if wanted == 0 or misses == _GIVE_UP_AFTER:
                    return

    def _count(self, edges: int = 0, picks: int = 0) -> int:
        drawn = max(_DRAWN_AT_LEVEL_1, picks + RANDOM_AT_LEVEL_1)
        level_1 = edges + drawn if self.shape is None else _SHAPED_AT_LEVEL_1
        return self.count or level_1 * int(100 ** (self.level - 1))

    @property
    def seconds(self) -> float:
        """Roughly how long the cases take to make."""
        return 0.0 if self.dtype in self.operator.refused else self._count() * (50e-6 + 0.3e-6 * prod(self.shape or ()))

    @property
    def inputs(self) -> Sequence[str]:
        """The names by which a range can mean this suite."""
        if self.operator.loops_over:
            return ["x"]
        return [each.name for each in whole_ranges(self.operator, self.dtype)] or self.operator.parameter_names

    def point(self, case: Case) -> tuple[int, ...]:
        """The code that a case has for each of the suite's `ranges`."""
        return point_of(self.ranges, case.arguments()) if self.ranges else ()

    def within(self, ranges: Ranges) -> "Suite":
        """The suite whose inputs keep to these ranges. That of a sweep holds each input of its range once."""
        if not self.operator.loops_over:
            if not (whole := whole_ranges(self.operator, self.dtype)):
                raise BadInput(f"this is for operators of numbers, not for {self.operator.name}", "--range")
            return replace(self, ranges=tuple(narrowed(whole, ranges, self.operator.name)))
        if self.count or self.seed or self.level > 1:
            raise BadInput("a sweep then holds just that range, so leave out --count, --level and --seed", "--range")
        f = self.dtype
        (span,) = with_ranges([Range("x", f, f.low, f.high)], ranges, self.operator.name)
        if (size := span.high - span.low + 1) > _MOST_SWEPT_INPUTS:
            raise BadInput(f"a sweep holds at most 2^40 inputs, and this range has {size:,} in {f}", "--range")
        return SweptRange(self.operator, f, span=span)

    def findings(self) -> str:
        """What making the cases has shown that the user should read. Orion's operators have nothing to tell."""
        return ""

    def __reduce__(self) -> tuple[Any, ...]:
        if OPERATORS.get(self.operator.name) is not self.operator:
            raise TypeError(f"a suite is pickled by its operator's name, and {self.operator.name} is not registered")
        _, *other_fields = vars(self).values()
        return _named_suite, (self.operator.name, *other_fields)


@dataclass(frozen=True, kw_only=True)
class SweptRange(Suite):
    """Sweeps that hold each input of a range once."""

    span: Range

    def __iter__(self) -> Iterator[Case]:
        f, low, high = as_fixed_format(self.dtype), self.span.low, self.span.high
        for sign, start, stop in ((False, max(low, 0), high + 1), (True, max(~high, 0), ~low + 1)):
            for first in range(start, stop, _LONGEST_SWEEP):
                yield Case.of(self.operator, f, [f.number(first, sign), min(_LONGEST_SWEEP, stop - first)])

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sweep uses every core itself, so no worker takes it")


def _named_suite(op: str, *rest: Any) -> Suite:
    return Suite(OPERATORS[op], *rest)


def check_options(level: int, seed: int, count: int | None) -> None:
    for name, value, least, most in (
        ("level", level, 1, MAX_LEVEL),
        ("seed", seed, 0, 2**53 - 1),
        ("count", count, 1, MAX_COUNT),
    ):
        if value is not None and not (isinstance(value, int) and least <= value <= most):
            raise BadInput(f"expected {least} to {most:,}, got {value}", name)


def suites(
    *ops: str,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    level: int = 1,
    seed: int = 0,
    count: int | None = None,
    shape: Sequence[int] | None = None,
) -> list[Suite]:
    """A suite for each named operator (or all) and each given type (or all) that it is implemented for.

    Each level holds the one below and is a hundred times as large. `count` sets the number of cases instead.
    With `shape`, the main input has that shape, and there are no edges, since those have shapes of their own.
    A pattern then finds only the operators that take a shape.
    """
    check_options(level, seed, count)
    dimensions = None if shape is None else checked_shape(shape)
    if dimensions and prod(filter(None, dimensions)) > MAX_ELEMENTS // 2:
        raise TooLarge(f"a generated input has at most {MAX_ELEMENTS // 2:,} elements")
    formats = named_formats(dtype)
    found: dict[tuple[str, Format], Suite] = {}
    for name in ops or ["*"]:
        named = {
            (operator.name, f): Suite(operator, f, level, seed, count, dimensions)
            for operator in find_operators([name])
            for f in formats or (*operator.types, *operator.refused)
            if operator.implements(f)
        }
        if not named:
            raise BadInput(f"there is no implementation of {name} for {', '.join(map(str, formats))}")
        if dimensions is not None:
            from vectors.generating.questions import takes_shape  # This loads every recipe.

            named = {key: suite for key, suite in named.items() if takes_shape(suite.operator, not dimensions)}
            if not named:
                raise BadInput(f"{name} has no input that takes this shape", "--shape")
        found |= named
    check_all_used(formats, [suite.dtype for suite in found.values()], ops)
    return list(found.values())


def generate(
    *ops: str,
    dtype: DTypeLike | Sequence[DTypeLike] | None = None,
    level: int = 1,
    seed: int = 0,
    count: int | None = None,
    shape: Sequence[int] | None = None,
) -> Iterator[Case]:
    """The cases of `suites`, one after another, with the twin's answers.

    >>> [case.dtype for case in generate("tensor.qlinear_concat", dtype="fp16x16", seed=1, count=2)]
    ['fp16x16', 'fp16x16']
    """
    chosen = suites(*ops, dtype=dtype, level=level, seed=seed, count=count, shape=shape)
    return (case for suite in chosen for case in suite)
