"""Support vector machines, after Orion's `ml/svm`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution.matrices import matrix_product
from fixedpoint.formats import I64, U32, Codes, FixedFormat, Stored, as_fixed_format
from fixedpoint.formats.comparisons import choose, index_of_extreme
from fixedpoint.panics import DIVISION_BY_ZERO
from ops.core.checks import check_divisor, entry, out_of_bounds, usize_product
from ops.core.kinds import Usize
from ops.core.tensor import Tensor, from_flat, wrap
from ops.core.traits import NOT_WIDE
from ops.elementwise import map_elements
from ops.limits import check_size
from ops.ml.attributes import NUMBERS, USIZES, Numbers, Packed, Usizes
from ops.ml.panic_order import by_rows, by_steps, joined, row_count
from ops.ml.scores import PostTransform, at_least, labels_at, transformed, with_other_class
from ops.ml.svm_kernels import Kernel, KernelType
from ops.ml.svm_pairs import Pairs, probabilities
from ops.registry import operator
from ops.shapes.concatenation import join

__all__ = ["svm_classifier", "svm_regressor"]

_KERNELS_PER_BAND = 1 << 20


def _in_rows(listed: Packed, rows: int, f: FixedFormat) -> Stored:
    return from_flat((rows, len(listed) // rows), listed.stored, f).stored


def _plus_rho(values: Tensor, rho: Packed) -> Tensor:
    return map_elements(type(as_fixed_format(values.dtype)).add, values, entry(rho, 0, "rho"))


def _each_row(x: Tensor, steps: int, run: Callable[[Tensor, int], Tensor]) -> Tensor:
    """`run(rows, steps)` on bands of rows, joined, with Orion's first panic."""

    def run_rows(rows: slice) -> Tensor:
        return by_steps(partial(run, x[rows]), steps) if rows.stop - rows.start == 1 else run(x[rows], steps)

    bands = by_rows(run_rows, row_count(x), _KERNELS_PER_BAND // steps)
    return join(bands, 0) if bands else wrap([], x.dtype)


@operator("ml", NOT_WIDE, by_value=("X",))
def svm_regressor(
    X: Tensor,
    coefficients: Numbers,
    kernel_params: Numbers = (),
    kernel_type: KernelType = "LINEAR",
    n_supports: Usize = 0,
    one_class: Usize = 0,
    post_transform: PostTransform = "NONE",
    *,
    rho: Numbers,
    support_vectors: Numbers = (),
) -> Tensor:
    """For each row, its kernel with each support vector times that one's coefficient, summed, plus `rho`.

    With no supports the coefficients multiply the row itself. If `one_class` is 1, the result is 1 or -1 by its sign.
    `kernel_params` are gamma, coef0 and the degree. Unlike ONNX's, the result is a vector, so a softmax panics.

    >>> x, weights, rho = (Tensor.from_float(values, "fp16x16") for values in ([[1, 2]], [0.5, 3], [1]))
    >>> svm_regressor(x, weights, rho=rho).to_float().tolist()
    [7.5]
    """
    f = as_fixed_format(X.dtype)
    weights, parameters, offsets, flat = (
        NUMBERS.accept(listed, f) for listed in (coefficients, kernel_params, rho, support_vectors)
    )
    vectors = _in_rows(flat, n_supports, f) if n_supports else weights.stored[None]
    kernel = Kernel(vectors, kernel_type if n_supports else "LINEAR", parameters)
    count = min(len(vectors), len(weights) + 1)  # the one without a coefficient panics

    def score(rows: Tensor, steps: int) -> Tensor:
        values = kernel.values(rows, steps)
        if n_supports:
            entry(weights, steps - 1, "coefficients")
            values = wrap(matrix_product(f, values.stored, weights.stored[:steps, None]), f)
        return _plus_rho(values, offsets) if steps == count else values

    scores = _each_row(X, count, score).reshape(-1)
    if one_class == 1:
        scores = wrap(choose(at_least(scores, 1), f.pack([f.one]), f.pack([~f.one])), f)
    return transformed(scores, post_transform)


@operator("ml", NOT_WIDE, by_value=("X",))
def svm_classifier(
    X: Tensor,
    classlabels: Usizes,
    coefficients: Numbers,
    kernel_params: Numbers = (),
    kernel_type: KernelType = "LINEAR",
    post_transform: PostTransform = "NONE",
    prob_a: Numbers = (),
    prob_b: Numbers = (),
    *,
    rho: Numbers,
    support_vectors: Numbers = (),
    vectors_per_class: Usizes | None = None,
) -> tuple[Sequence[Usize], Tensor]:
    """Each row's label, and a score for each pair of classes or, given `prob_a`, a probability for each class.

    With no support vectors, each class has a row of coefficients and a score. Unlike ONNX, from three classes on it
    misreads the coefficients, and so often gives another label. It also looks each label up twice in `classlabels`,
    which is harmless only if those are 0, 1, 2 and so on.
    """
    f = as_fixed_format(X.dtype)
    weights, parameters, slopes, shifts, offsets, flat = (
        NUMBERS.accept(listed, f) for listed in (coefficients, kernel_params, prob_a, prob_b, rho, support_vectors)
    )
    labels = USIZES.accept(classlabels, f)
    sizes = USIZES.accept(() if vectors_per_class is None else vectors_per_class, f).codes
    classes, count = max(len(labels), 1), int(sizes.sum())
    if count > U32.high:
        raise CairoPanic("u32_add Overflow", f"vectors_per_class adds up to {count}, which no usize holds")
    vectors = _in_rows(flat if count else weights, count or classes, f)
    _in_rows(weights, count or classes, f)  # This panics unless the weights divide evenly.
    entry(weights, 0, "coefficients")
    if count and not row_count(X):
        usize_product((classes, classes - 1))
    check_divisor(row_count(X), "the number of rows")

    if count:
        kernel = Kernel(vectors, kernel_type, parameters)
        scores, votes = _votes(X, kernel, Pairs(classes, sizes, weights, offsets))
        scores = probabilities(scores, classes, slopes, shifts) if len(slopes) else scores
        strengths = wrap(votes, I64)
    else:
        check_size((len(X), classes))
        kernel = Kernel(vectors, "LINEAR", parameters)
        scores = strengths = _each_row(X, classes, lambda rows, steps: _plus_rho(kernel.values(rows, steps), offsets))

    if len(offsets) == 1 and len(labels) != 2:
        chosen = np.where(at_least(strengths, 0).any(1), 1, 0)
    else:
        chosen = index_of_extreme(strengths.stored, 1, greatest=True).ravel()
        if len(offsets) == 1 and not (count and len(slopes)) and weights.codes.min() >= 0:
            # With no negative coefficient, a strength from a half means class 1. A single vote is enough.
            chosen[at_least(strengths, 1 if count else f.one // 2).any(1)] = 1
        chosen = labels.codes[chosen] if len(labels) else chosen
    finish = partial(_final_scores, post_transform, len(offsets) == 1, len(labels) == 2)
    (final,) = by_rows(lambda rows: finish(scores[rows]), len(X), band=len(X))
    return labels_at(labels, chosen) if len(labels) else chosen.tolist(), final


def _votes(x: Tensor, kernel: Kernel, pairs: Pairs) -> tuple[Tensor, Codes]:
    vectors = len(kernel.vectors)
    count = min(pairs.classes * (pairs.classes - 1) // 2, len(pairs.rho) + 1)  # the one without a rho panics
    check_size((len(x), max(count, pairs.classes)))

    def run(rows: slice) -> tuple[Tensor, Codes]:
        if rows.stop - rows.start > 1:
            return pairs.scores(kernel.values(x[rows], vectors), count)
        return by_steps(partial(pairs.scores, by_steps(partial(kernel.values, x[rows]), vectors)), count)

    bands = by_rows(run, len(x), _KERNELS_PER_BAND // max(vectors, count, pairs.classes))
    return join([scores for scores, _ in bands], 0), joined([votes for _, votes in bands])


def _final_scores(transform: str, has_one_rho: bool, has_two_labels: bool, scores: Tensor) -> Tensor:
    """Orion's `write_scores`. A lone score of a model with one rho gains that of the other class."""
    if scores.shape[1] < 2:
        if transform == "PROBIT":
            raise CairoPanic("Probit not applicable here.", "Orion has no PROBIT")
        if not scores.size:
            raise out_of_bounds("one class makes no pair, so there is no score")
        if not has_one_rho:
            return scores
        scores = with_other_class(scores, is_probability=not has_two_labels)
        if not has_two_labels:
            return scores
    scores = transformed(scores, transform)
    if transform == "SOFTMAXZERO" and not at_least(scores, 1).any(1).all():
        raise CairoPanic(DIVISION_BY_ZERO, "the exponentials of a row add up to zero")
    return scores
