"""Linear models, after Orion's `ml/linear`."""

from collections.abc import Sequence

import numpy as np

from fixedpoint.formats import as_fixed_format
from ops.core.checks import out_of_bounds, quotient
from ops.core.kinds import Usize
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import NOT_WIDE
from ops.elementwise import arithmetic
from ops.maths.extremes import argmax
from ops.ml.attributes import NUMBERS, USIZES, Numbers, Usizes
from ops.ml.scores import PostTransform, at_least, labels_at, transformed, with_other_class
from ops.nn.linear_algebra import multiply_codes
from ops.registry import operator

__all__ = ["linear_classifier", "linear_regressor"]


def _scores(x: Tensor, weights: Tensor, intercepts: Numbers | None) -> Tensor:
    f = x.dtype
    products = wrap(multiply_codes(f, x.stored, weights.stored.T), f)
    if intercepts is None:
        return products
    return arithmetic("add", products, wrap(NUMBERS.accept(intercepts, f).stored[None], f))


@operator("ml", NOT_WIDE, by_value=("X",))
def linear_regressor(
    X: Tensor,
    coefficients: Numbers,
    intercepts: Numbers | None = None,
    target: Usize = 1,
    post_transform: PostTransform = "NONE",
) -> Tensor:
    """`X` times a row of coefficients for each of `target` targets, plus the intercepts.

    As in `matmul`, coefficients past the width of `X` are ignored.

    >>> x, weights = Tensor.from_float([[1, 2]], "fp16x16"), Tensor.from_float([0.5, 3], "fp16x16")
    >>> linear_regressor(x, weights).to_float().tolist()
    [[6.5]]
    """
    flat = NUMBERS.accept(coefficients, X.dtype).stored
    weights = from_flat((target, quotient(len(flat), target, "the number of targets")), flat, X.dtype)
    return transformed(_scores(X, weights, intercepts), post_transform)


@operator("ml", NOT_WIDE, by_value=("X",))
def linear_classifier(
    X: Tensor,
    classlabels: Usizes | None,
    coefficients: Numbers,
    intercepts: Numbers | None = None,
    multi_class: Usize = 0,
    post_transform: PostTransform = "NONE",
) -> tuple[Sequence[Usize], Tensor]:
    """The label of each row's greatest score, and the scores. `multi_class` is ignored.

    One row of coefficients and two labels give a score and its negative. With any other number of labels, a lone
    score gives the first label from zero upward, or after a transform from a half, and otherwise 0.
    """
    f = as_fixed_format(X.dtype)
    if X.ndim < 2:
        raise out_of_bounds(f"X has shape {list(X.shape)}, with no second dimension")
    flat, labels = NUMBERS.accept(coefficients, f).stored, USIZES.accept(() if classlabels is None else classlabels, f)
    weights = from_flat((quotient(len(flat), X.shape[1], "the number of features"), X.shape[1]), flat, f)
    scores = _scores(X, weights, intercepts)
    if len(weights) == 1 and len(labels) == 2:
        scores = from_flat((len(scores), 2), with_other_class(scores, is_probability=False).stored, f)
    scores = transformed(scores, post_transform)
    if scores.shape[1] > 1:
        return labels_at(labels, argmax(scores, 1).codes), scores
    is_first = at_least(scores, 0 if post_transform == "NONE" else f.one // 2).ravel()
    (first,) = labels_at(labels, np.zeros(1, int)) if is_first.any() else (0,)
    return (is_first * first).tolist(), scores
