"""What the recipes of the ML models share. A model is drawn as a dict of its fields, so that a case can change some."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from fixedpoint.formats import NEGATIVE_ZERO
from ops.core.tensor import Tensor
from ops.ml.scores import TRANSFORMS
from ops.registry import OPERATORS
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import Arguments, Edge

Fields: TypeAlias = dict[str, Any]
Change: TypeAlias = tuple[str, Fields]
"""A flag, and the fields that an edge case has in place of a plain model's."""


def _in_order(draw: Draw, fields: Fields) -> Arguments:
    """The operator's arguments. A tree classifier takes the fields `target_*` under the names `class_*`."""
    return [fields[re.sub("^class_", "target_", name)] for name in OPERATORS[draw.op].parameter_names]


def numbers(draw: Draw, *codes: int) -> list[Any]:
    return [*map(draw.dtype.element, codes)]


def halves(draw: Draw, *counts: int) -> list[Any]:
    return [draw.number(count, 2) for count in counts]


def small_codes(draw: Draw, count: int) -> list[int]:
    """Values from -1 to 1, with some zeros of either sign among them."""
    return [draw.choice((0, NEGATIVE_ZERO)) if draw.chance(8) else code for code in draw.codes(count, -1, 1)]


def small_numbers(draw: Draw, count: int) -> list[Any]:
    return numbers(draw, *small_codes(draw, count))


def some_rows(draw: Draw) -> Tensor:
    rows, features = draw.shape(2, 2, 4)
    return draw.of_codes(small_codes(draw, rows * features), (rows, features))


def matrix(draw: Draw, *rows: list[int]) -> Tensor:
    return draw.of_codes([code for row in rows for code in row], (len(rows), len(rows[0])))


def any_transform(draw: Draw) -> str:
    return draw.choice(("NONE", "NONE", "LOGISTIC", "SOFTMAX", "SOFTMAXZERO"))


def random_case(draw: Draw, fields: Fields) -> Arguments:
    """The arguments for a model. One time in five, a list loses its last item or has one from anywhere in the type."""
    name = draw.choice([name for name, value in fields.items() if isinstance(value, list) and value])
    if draw.asked_shape is not None or not draw.chance(20):
        return _in_order(draw, fields)
    *kept, last = fields[name]
    if isinstance(last, int | str) or draw.chance():
        draw.flags.append(flags.SHORT_LIST)
    else:
        kept.insert(draw.below(len(kept) + 1), draw.dtype.element(draw.any_code()))
    return _in_order(draw, fields | {name: kept})


def edge_cases(draw: Draw, plain: Fields, *changes: Iterable[Change]) -> Iterator[Edge]:
    """A plain model with each of the changes that suit all models, and then with each of its own."""
    for reason, change in chain(_common_changes(draw, plain), *changes):
        yield reason, _in_order(draw, plain | change)


def _common_changes(draw: Draw, fields: Fields) -> Iterator[Change]:
    """Each transform, each list too short and empty, and rows of each wrong shape."""
    for transform in TRANSFORMS:
        yield flags.TRANSFORM, {"post_transform": transform}
    for name, value in fields.items():
        if isinstance(value, list) and value:
            yield flags.SHORT_LIST, {name: value[:-1]}
            yield flags.SHORT_LIST, {name: []}
    width = fields["X"].shape[1]
    for shape in ((), (0,), (0, width), (2, 0)):
        yield flags.EMPTY, {"X": draw.counting(*shape)}
    for wrong in ((width,), (2, width - 1), (2, width + 1), (1, width, 2)):
        yield flags.BAD_SHAPE, {"X": draw.counting(*wrong)}
