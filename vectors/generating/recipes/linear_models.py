"""Inputs for the linear models and the normalizer."""

from collections.abc import Iterator

from fixedpoint.formats import NEGATIVE_ZERO
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags, model_fields
from vectors.generating.recipes.linear_algebra import hard_sums
from vectors.generating.recipes.model_fields import Change, Fields, halves, matrix, numbers, small_numbers
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs

_REGRESSOR, _CLASSIFIER = "ml.linear_regressor", "ml.linear_classifier"


@random_inputs(_REGRESSOR, _CLASSIFIER)
def _random(draw: Draw) -> Arguments:
    x, columns = model_fields.some_rows(draw), draw.between(1, 4)
    fields = {
        "X": x,
        "coefficients": small_numbers(draw, columns * x.shape[1]),
        "intercepts": draw.optional(small_numbers(draw, columns)),
        "target": columns,
        "multi_class": draw.below(2),
        "post_transform": model_fields.any_transform(draw),
    }
    if draw.op == _CLASSIFIER:
        labels = draw.shuffled(range(6))
        is_binary = columns == 1 and draw.chance(70)
        fields["classlabels"] = labels[: 2 if is_binary else columns]
    return model_fields.random_case(draw, fields)


def _changes(draw: Draw) -> Iterator[Change]:
    f, one = draw.dtype, draw.code(1)
    lone = {"coefficients": numbers(draw, one), "intercepts": None, "target": 1, "classlabels": [7, 8]}
    for reason, row, column in hard_sums(draw):
        yield reason, lone | {"X": matrix(draw, row), "coefficients": numbers(draw, *column)}
    yield flags.OVERFLOW, lone | {"X": matrix(draw, [f.high]), "intercepts": numbers(draw, 1)}
    yield flags.BROADCAST, {"intercepts": halves(draw, 1)}
    yield flags.BROADCAST, lone | {"X": draw.counting(2, 1), "intercepts": halves(draw, 1, -9)}
    for transform in ("LOGISTIC", "SOFTMAX", "SOFTMAXZERO"):
        for code in (0, draw.code(50), draw.code(-50)):
            yield flags.TRANSFORM, lone | {"X": matrix(draw, [code]), "post_transform": transform}


def _own_changes(draw: Draw) -> Iterator[Change]:
    if draw.op == _REGRESSOR:
        yield flags.ZERO_DIVISOR, {"target": 0}
        yield flags.BAD_SHAPE, {"target": 2, "intercepts": None}
        yield flags.BAD_AXIS, {"X": draw.counting(2), "intercepts": None, "post_transform": "SOFTMAX"}
        return
    lone: Fields = {"coefficients": halves(draw, 2), "intercepts": None}
    signs = matrix(draw, [draw.code(-1)], [~1], [NEGATIVE_ZERO], [0], [1], [draw.code(1)])
    for labels in (None, [7], [7, 8], [7, 8, 9]):
        for transform in ("NONE", "LOGISTIC"):
            yield flags.LABEL, lone | {"X": signs, "classlabels": labels, "post_transform": transform}
    yield flags.LABEL, lone | {"X": signs[:2], "classlabels": None}
    yield flags.LABEL, {"coefficients": halves(draw, 0, 0, 1, 1, 1, 1), "intercepts": None}
    lowest = numbers(draw, *(draw.dtype.low + n for n in (0, 2, 1)))
    yield flags.LABEL, {"coefficients": halves(draw, *[0] * 6), "intercepts": lowest}


@edges(_REGRESSOR, _CLASSIFIER)
def _edges(draw: Draw) -> Iterator[Edge]:
    plain: Fields = {
        "X": matrix(draw, [draw.code(1), draw.code(-1, 2)], [draw.code(1, 3), draw.code(2)]),
        "coefficients": halves(draw, 1, 2, -1, 0, 3, 1),
        "intercepts": halves(draw, 1, -2, 0),
        "target": 3,
        "multi_class": 0,
        "post_transform": "NONE",
        "classlabels": [5, 0, 3],
    }
    return model_fields.edge_cases(draw, plain, _changes(draw), _own_changes(draw))


@random_inputs("ml.normalizer")
def _normalizer(draw: Draw) -> Arguments:
    return draw.tensor(draw.shape(2, 2, 4)), draw.choice(("MAX", "L1", "L2"))


@edges("ml.normalizer")
def _normalizer_edges(draw: Draw) -> Iterator[Edge]:
    f = draw.dtype
    half_square = 1 << (f.high.bit_length() + draw.code(1).bit_length() - 1) // 2
    for norm in ("MAX", "L1", "L2"):
        yield flags.ZERO_DIVISOR, (matrix(draw, [0, NEGATIVE_ZERO]), norm)
        yield flags.TRUNCATION, (matrix(draw, [3, ~5], [1, draw.code(3)]), norm)
        yield flags.OVERFLOW, (matrix(draw, [f.low, 1]), norm)
        yield flags.OVERFLOW, (matrix(draw, [half_square - 1] * 3), norm)
        yield flags.CHECK_ORDER, (matrix(draw, [half_square - 1] * 3, [f.high, 0, 0]), norm)
        # In L2 the square truncates to zero, so the element is divided by one raw unit.
        yield flags.TRUNCATION, (matrix(draw, [(1 << (draw.code(1).bit_length() - 1) // 2) - 1]), norm)
        for shape in ((0, 2), (2, 0), (0, 0)):
            yield flags.EMPTY, (draw.counting(*shape), norm)
    for wrong in ((), (2,), (1, 2, 2)):
        yield flags.BAD_SHAPE, (draw.counting(*wrong), "MAX")
