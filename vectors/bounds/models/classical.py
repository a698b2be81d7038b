"""Rules for linear models and forests."""

import numpy as np

from fixedpoint.formats import as_fixed_format
from ops.core.tensor import wrap
from ops.ml.attributes import NUMBERS, USIZES
from ops.ml.ensembles import analysed
from ops.ml.scores import with_other_class
from vectors.bounds.models.calls import Span, SpanCall, corners, enclosed_call, filled_with, hulls, rule
from vectors.bounds.models.layers import softmax
from vectors.bounds.numbers.paths import Doubt


def _finished(call: SpanCall, scores: Span, *, is_binary: bool = False) -> list[Span]:
    """The results that follow from a model's scores. A classifier may give any of its labels."""
    f, transform, real = as_fixed_format(call.dtype), call["post_transform"], call.run()
    is_forest = "tree" in call.operator.name
    if is_binary:
        is_probability, firsts = is_forest and transform == "NONE", Span(scores.low[:, 0], scores.high[:, 0])
        (scores,) = hulls([with_other_class(x, is_probability=is_probability)] for x in corners(firsts))
    call.refuse(transform not in ("NONE", "LOGISTIC", "SOFTMAX") or scores.low.shape != real[-1].shape)
    if transform == "LOGISTIC":
        scores = enclosed_call("nn.sigmoid", f, scores)
    if transform == "SOFTMAX":
        scores = softmax(scores, 1, f if is_forest else f.wide)
    if len(real) == 1:
        return [scores]
    labels = USIZES.accept(call["classlabels"] or (), f).codes
    call.refuse(len(labels) < max(scores.low.shape[1], 2))
    return [filled_with(real[0], labels.min(), labels.max()), scores]


@rule("ml", "normalizer")
def _normalizer(call: SpanCall) -> list[Span]:
    """The norm only grows with each magnitude, and none of those exceeds it."""
    call.refuse(call["norm"] == "L2")
    f, x = as_fixed_format(call.dtype), call["X"]
    (result,) = call.changed(X=enclosed_call("tensor.abs", f, x).high).run()
    return [Span.of(f, (x.low.codes < 0).astype(object) * ~f.one, np.full(result.shape, f.one, object))]


@rule("ml", "linear_classifier linear_regressor")
def _linear_model(call: SpanCall) -> list[Span]:
    f, x = call.dtype, call["X"]
    coefficients = NUMBERS.accept(call["coefficients"], f).codes
    count = call.arguments.get("target") or len(coefficients) // x.low.shape[-1]
    call.refuse(x.low.ndim != 2 or count * x.low.shape[1] != len(coefficients))
    scores = enclosed_call("tensor.matmul", f, x, wrap(coefficients.reshape(count, -1).T, f))
    if call["intercepts"] is not None:
        scores = enclosed_call("tensor.add", f, scores, wrap(NUMBERS.accept(call["intercepts"], f).codes[None], f))
    return _finished(call, scores, is_binary=count == 1 and "classlabels" in call.arguments)


@rule("ml", "tree_ensemble_classifier tree_ensemble_regressor")
def _forest(call: SpanCall) -> list[Span]:
    """Each tree adds to a score at least the least, and at most the greatest, of the leaves that can be reached."""
    f, x, shape = as_fixed_format(call.dtype), call["X"], call.run()[-1].shape
    is_classifier, aggregate = "classlabels" in call.arguments, call.arguments.get("aggregate_function", "SUM")
    call.refuse(x.low.ndim != 2 or 0 in shape or aggregate not in ("SUM", "AVERAGE"))
    call.refuse(not is_classifier and call["post_transform"] != "NONE")
    trees, leaves = analysed(f, x.low.shape[1], shape[1], aggregate, *list(call.arguments.values())[1:13])
    assert leaves
    low = np.zeros(shape, object)
    if call["base_values"] is not None:
        low += f.raw_value(NUMBERS.accept(call["base_values"], f).codes[: low.size]).reshape(shape)
    high, size = low.copy(), abs(low)
    for row, box in enumerate(zip(x.low.codes.tolist(), x.high.codes.tolist(), strict=True)):
        for reachable in trees.reachable(*box):
            if reachable is None or (totals := leaves.totals(reachable)) is None:
                raise Doubt("a row may meet a faulty node or leaf")
            low[row] += totals[0].min(0)
            high[row] += totals[0].max(0)
            size[row] += totals[1].max(0)
    if size.max() > f.high:
        raise Doubt("the sum of the leaves' weights may overflow")
    ids = USIZES.accept(call.arguments.get("class_ids", ()), f).codes
    scores = Span.of(f, f.code_of_raw(low) - (low == 0), f.code_of_raw(high))
    return _finished(call, scores, is_binary=len(ids) > 1 and (ids == ids[0]).all())
