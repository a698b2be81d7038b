"""What the recipes of the ML models share. A model is drawn as a dict of its fields, so that a case can change some."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from fixedpoint.formats import NEGATIVE_ZERO
from ops.core.tensor import Tensor
from ops.ml.scores import TRANSFORMS
from ops.registry import OPERATORS
from vectors.generating.draw import Draw
from vectors.generating.recipes.registry import BAD_SHAPE, EMPTY, Arguments, flag
from vectors.generating.recipes.small_tensors import counting

Fields: TypeAlias = dict[str, Any]
Change: TypeAlias = tuple[str, Fields]
"""A flag, and the fields that an edge case has in place of a plain model's."""

SHORT_LIST = flag("ShortList", "One of a model's lists is too short. Orion notices only when it reads past the end.")
TRANSFORM = flag("Transform", "A post_transform is applied. Trees have a softmax of their own, and PROBIT only panics.")
LABEL = flag("Label", "The label depends on a tie, a threshold or a rule for binary models.")


def in_order(op: str, fields: Fields) -> Arguments:
    return [fields[parameter.name] for parameter in OPERATORS[op].signature.parameters]


def numbers(draw: Draw, *codes: int) -> list[Any]:
    return [*map(draw.dtype.element, codes)]


def halves(draw: Draw, *counts: int) -> list[Any]:
    return [draw.number(count, 2) for count in counts]


def small_codes(draw: Draw, count: int, reach: int = 1) -> list[int]:
    """Values up to `reach`, with some zeros of either sign among them."""
    return [draw.choice((0, NEGATIVE_ZERO)) if draw.chance(8) else code for code in draw.codes(count, -reach, reach)]


def small_numbers(draw: Draw, count: int) -> list[Any]:
    return numbers(draw, *small_codes(draw, count))


def some_rows(draw: Draw) -> Tensor:
    rows, features = draw.shape(2, 2, 4)
    return draw.of_codes(small_codes(draw, rows * features), (rows, features))


def matrix(draw: Draw, *rows: list[int]) -> Tensor:
    return draw.of_codes([code for row in rows for code in row], (len(rows), len(rows[0])))


def any_transform(draw: Draw) -> str:
    return draw.choice(("NONE", "NONE", "LOGISTIC", "SOFTMAX", "SOFTMAXZERO"))


def sometimes_damaged(draw: Draw, fields: Fields) -> Fields:
    """One time in five, a list loses its last item or one of its numbers comes from anywhere in the type."""
    name = draw.choice([name for name, value in fields.items() if isinstance(value, list) and value])
    if draw.asked_shape is not None or not draw.chance(20):
        return fields
    *kept, last = fields[name]
    if isinstance(last, int | str) or draw.chance():
        draw.flags.append(SHORT_LIST)
    else:
        kept.insert(draw.below(len(kept) + 1), draw.dtype.element(draw.any_code()))
    return fields | {name: kept}


def common_changes(draw: Draw, fields: Fields) -> Iterator[Change]:
    """Each transform, each list too short and empty, and rows of each wrong shape."""
    for transform in TRANSFORMS:
        yield TRANSFORM, {"post_transform": transform}
    for name, value in fields.items():
        if isinstance(value, list) and value:
            yield SHORT_LIST, {name: value[:-1]}
            yield SHORT_LIST, {name: []}
    width = fields["X"].shape[1]
    for shape in ((), (0,), (0, width), (2, 0)):
        yield EMPTY, {"X": counting(draw, *shape)}
    for wrong in ((width,), (2, width - 1), (2, width + 1), (1, width, 2)):
        yield BAD_SHAPE, {"X": counting(draw, *wrong)}
