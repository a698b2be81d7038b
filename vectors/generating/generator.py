"""Generating cases: the edges first, then random inputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count as counting
from math import prod
from mmap import mmap
from typing import Any

from fixedpoint import DTypeLike, Format
from ops.core.registry import OPERATORS, Operator
from ops.core.tensor import Shape, checked_shape
from ops.limits import TooLarge
from vectors.cases.case import MAX_ELEMENTS, Case
from vectors.cases.selection import find_operators, named_formats
from vectors.errors import BadInput
from vectors.generating.draw import Draw

VERSION = 1
"""Rises with any release in which the same seed gives other bytes."""

MAX_LEVEL = 3
MAX_COUNT = 10_000_000
_RANDOM_AT_LEVEL_1 = 32
_SHAPED_AT_LEVEL_1 = 4
_GIVE_UP_AFTER = 200  # draws in a row that bring nothing new: the operator has few inputs
_SEEN_BITS = 1 << 26


@dataclass(frozen=True)
class Suite:
    """The cases of one operator and type. Iterating makes them."""

    operator: Operator
    dtype: Format
    level: int = 1
    seed: int = 0
    count: int | None = None
    shape: Shape | None = None

    def __iter__(self) -> Iterator[Case]:
        from vectors.generating.recipes import declaring  # This loads every recipe, which checking has no use for.

        if self.dtype in self.operator.refused:
            arguments = declaring.any_arguments(self.operator, self._draw(0))
            yield Case.of(self.operator, self.dtype, arguments, [declaring.REFUSED])
            return
        edge_recipes = declaring.EDGES.get(self.operator.name, ()) if self.shape is None else ()
        edges = [edge for number, recipe in enumerate(edge_recipes, 1) for edge in recipe(self._draw(-number))]
        random_recipe = declaring.RANDOM.get(self.operator.name) or partial(declaring.any_arguments, self.operator)
        level_1 = len(edges) + (_RANDOM_AT_LEVEL_1 if self.shape is None else _SHAPED_AT_LEVEL_1)
        wanted = self.count or level_1 * 100 ** (self.level - 1)
        misses = 0
        # Repeats are found with one bit for each id, in constant memory. If two ids share a bit, one case is left out.
        with mmap(-1, _SEEN_BITS // 8) as seen:
            for case in self._candidates(edges, random_recipe):
                byte, bit = divmod(int(case.id, 16) % _SEEN_BITS, 8)
                if case.unsupported is None and not seen[byte] >> bit & 1:
                    seen[byte] |= 1 << bit
                    yield case
                    wanted, misses = wanted - 1, -1
                if wanted == 0 or (misses := misses + 1) == _GIVE_UP_AFTER:
                    return

    @property
    def seconds(self) -> float:
        """Roughly how long the cases take to make."""
        count = self.count or (_RANDOM_AT_LEVEL_1 if self.shape is None else _SHAPED_AT_LEVEL_1) * 100 ** (
            self.level - 1
        )
        return 0.0 if self.dtype in self.operator.refused else count * (50e-6 + 0.3e-6 * prod(self.shape or ()))

    def __reduce__(self) -> tuple[Any, ...]:
        if OPERATORS.get(self.operator.name) is not self.operator:
            raise TypeError(f"a suite is pickled by its operator's name, and {self.operator.name} is not registered")
        return _named_suite, (self.operator.name, self.dtype, self.level, self.seed, self.count, self.shape)

    def _draw(self, counter: int) -> Draw:
        return Draw(self.seed, self.operator.name, self.dtype, counter, self.shape)

    def _candidates(self, edges: Iterable[tuple[str, Any]], recipe: Callable[[Draw], Any]) -> Iterator[Case]:
        for flag, arguments in edges:
            yield Case.of(self.operator, self.dtype, arguments, [flag])
        for counter in counting():
            draw = self._draw(counter)
            try:
                arguments = recipe(draw)
            except (ValueError, IndexError, ZeroDivisionError) as error:
                if self.shape is None:
                    raise
                raise BadInput(f"{self.operator.name} cannot take the shape {list(self.shape)}", "shape") from error
            yield Case.of(self.operator, self.dtype, arguments, draw.flags)


def _named_suite(op: str, *rest: Any) -> Suite:
    return Suite(OPERATORS[op], *rest)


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
    """
    for name, value, least, most in (
        ("level", level, 1, MAX_LEVEL),
        ("seed", seed, 0, 2**53 - 1),
        ("count", count, 1, MAX_COUNT),
    ):
        if value is not None and not (isinstance(value, int) and least <= value <= most):
            raise BadInput(f"expected {least} to {most:,}, got {value}", name)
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
        found |= named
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
