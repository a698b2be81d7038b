"""Where a suite's arguments come from: the recipes' edges, the picked draws, and random draws.

Importing this module loads every recipe.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from fixedpoint import Format
from ops.core.tensor import Shape
from ops.registry import Operator
from vectors.cases.case import Case
from vectors.generating.damage import damaged
from vectors.generating.draw import Draw
from vectors.generating.points import arguments_at, point_of
from vectors.generating.recipes import flags, registry
from vectors.generating.recipes.registry import flag
from vectors.support.errors import BadInput
from vectors.support.ranges import Range

PICKS = Path(__file__).with_name("picks.txt")
RARE_PATH = flag("RarePath", "Picked from many draws for a branch, panic or boundary that the edges miss.")

_FIRST_DAMAGED = 33  # The random cases of level 1 come before this one, and so are sound.
_MOST_DAMAGED_ELEMENTS = 400


class Question(NamedTuple):
    arguments: registry.Arguments
    flags: list[str]
    is_damaged: bool = False


def refused(operator: Operator, dtype: Format, seed: int, shape: Shape | None) -> Iterator[Question]:
    """One case of a type whose implementation only panics; and an empty tensor, if that may get past the refusal."""
    yield Question(registry.any_arguments(operator, Draw(seed, operator.name, dtype, 0, shape)), [flags.REFUSED])
    if dtype in operator.refused_late and shape is None:
        yield Question(registry.any_arguments(operator, Draw(0, operator.name, dtype, 0, (0,))), [flags.EMPTY])


def edges(operator: Operator, dtype: Format) -> Iterator[Question]:
    """The hard cases that the recipes spell out. They are the same for every seed."""
    for number, recipe in enumerate(registry.EDGES.get(operator.name, ()), 1):
        for reason, arguments in recipe(Draw(0, operator.name, dtype, -number)):
            yield Question(arguments, [reason])


def picked(operator: Operator, dtype: Format) -> Iterator[Question]:
    """The draws of seed 0 that reach what the edges do not. `tools/picks.py` chooses them."""
    for number in read_picks().get(f"{operator.name} {dtype}", "").split():
        question = drawn(operator, dtype, 0, None, int(number))
        yield question._replace(flags=[RARE_PATH, *question.flags])


@cache
def read_picks() -> dict[str, str]:
    """The numbers of the draws, by operator and type."""
    return {suite: numbers for suite, _, numbers in (line.partition(": ") for line in PICKS.read_text().splitlines())}


def is_damaged(number: int) -> bool:
    return number >= _FIRST_DAMAGED and number % 3 == 0


def drawn(operator: Operator, dtype: Format, seed: int, shape: Shape | None, number: int) -> Question:
    """The random case of this number. None is damaged if a shape was asked for."""
    draw = Draw(seed, operator.name, dtype, number, shape)
    recipe = _recipe(operator)
    if shape is None and is_damaged(number) and not operator.is_slow:
        return Question(damaged(operator, draw, recipe), draw.flags, True)
    try:
        return Question(recipe(draw), draw.flags)
    except registry.SHAPE_ERRORS as error:
        if shape is None:
            raise
        raise BadInput(f"{operator.name} cannot take the shape {list(shape)}", "shape") from error


def drawn_within(operator: Operator, dtype: Format, seed: int, ranges: Sequence[Range], number: int) -> Question:
    """An input that was given no range is drawn by the operator's recipe."""
    draw = Draw(seed, operator.name, dtype, number)
    free = point_of(ranges, _recipe(operator)(draw))
    ranged = draw.unusual_point(ranges) if number % 2 else draw.usual_point(ranges)
    point = [inside if each.is_given else other for each, inside, other in zip(ranges, ranged, free, strict=True)]
    return Question(arguments_at(operator, dtype, ranges, point), [])


def edges_within(operator: Operator, dtype: Format, ranges: Sequence[Range]) -> Iterator[Question]:
    """The hard cases that lie in the ranges, and then the corners of the ranges."""
    for question in (*edges(operator, dtype), *picked(operator, dtype)):
        if all(map(Range.holds, ranges, point_of(ranges, question.arguments))):
            yield question
    for corner in product(*(each.within([each.usual.low, each.usual.high]) for each in ranges)):
        yield Question(arguments_at(operator, dtype, ranges, corner), [flags.BOUNDARY])


def _recipe(operator: Operator) -> Callable[[Draw], registry.Arguments]:
    return registry.RANDOM.get(operator.name) or partial(registry.any_arguments, operator)


@cache
def takes_shape(operator: Operator, is_rank_0: bool) -> bool:
    """Whether the operator's recipe heeds a shape. Rank 0 is tried by itself, since some recipes take it for none."""
    shapes = [(), None] if is_rank_0 else [(2,), (3,)]
    try:
        first, second = (drawn(operator, operator.types[0], 0, shape, 0).arguments for shape in shapes)
    except BadInput:  # The recipe wants another rank.
        return True
    return repr(first) != repr(second)


def answered(operator: Operator, dtype: Format, question: Question) -> Case | None:
    """The case, unless the twin has no answer, or damage has made it invalid or too large for Cairo."""
    try:
        case = Case.of(operator, dtype, question.arguments, question.flags)
    except BadInput:
        if question.is_damaged:
            return None
        raise
    is_too_large = question.is_damaged and _elements(case.answer.get("ok")) > _MOST_DAMAGED_ELEMENTS
    return None if is_too_large or case.unsupported is not None else case


def _elements(result: Any) -> int:
    if isinstance(result, dict):
        return prod(result.get("shape", ()))
    return sum(map(_elements, result)) if isinstance(result, list) else 1
