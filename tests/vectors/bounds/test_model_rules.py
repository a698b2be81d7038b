"""Each rule for a call holds all its results, on the generator's cases of that operator."""

import random
from itertools import islice

import numpy as np
import pytest

import vectors
from fixedpoint import CairoPanic
from ops import Tensor, TooLarge, Unsupported
from ops.core.tensor import wrap
from ops.registry import OPERATORS
from tests.support import slow_after
from vectors.bounds.models import classical as classical
from vectors.bounds.models.calls import RULES, Span, SpanCall
from vectors.bounds.numbers.paths import Doubt

COMMON = ["nn.gemm", "nn.softmax", "tensor.mul", "tensor.qlinear_concat", "ml.tree_ensemble_classifier"]


def span_around(tensor, rng):
    f = tensor.dtype
    one = getattr(f, "one", 1)
    reach = rng.choice([1, 3, one // 8 + 1, one, 3 * one])
    codes = tensor.codes.astype(object).ravel()
    low = [max(code - rng.randint(0, reach), f.low) for code in codes]
    high = [min(code + rng.randint(0, reach), f.high) for code in codes]
    return Span.of(f, *(f.pack(ends).reshape(tensor.shape) for ends in (low, high)))


def point_in(span, rng):
    pairs = zip(span.low.codes.ravel().tolist(), span.high.codes.ravel().tolist(), strict=True)
    codes = [rng.choice([low, high, low, high, rng.randint(low, high), min(max(low, -1), high)]) for low, high in pairs]
    return wrap(span.low.dtype.pack(codes).reshape(span.low.shape), span.low.dtype)


def widened(case, rng):
    """The call of a case, with a span around its first tensor and around some of the others."""
    spans = []

    def spread(value):
        if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            return list(map(spread, value))
        if not isinstance(value, Tensor) or (spans and rng.random() < 0.8):
            return value
        spans.append(span_around(value, rng))
        return spans[-1]

    arguments = {
        name: spread(value) for name, value in zip(case.operator.parameter_names, case.arguments(), strict=True)
    }
    return SpanCall(case.operator, case.format, arguments)


def count_sound_enclosures(name, cases=120):
    rng, count = random.Random(0), 0
    types = [f for f in OPERATORS[name].types if f in ("fp16x16", "fp64x64", "fp16x16wide", "i32", "i8", "bool")]
    for f in types:
        for case in islice((case for case in vectors.generate(name, dtype=f) if case.ok is not None), cases):
            call = widened(case, rng)
            if sum(span.low.size for span in call.spans()) > 200:
                continue
            try:
                bounds = call.enclose()
            except (CairoPanic, Doubt, Unsupported, TooLarge):
                continue
            count += 1
            for _ in range(6):
                point = {span: point_in(span, rng) for span in call.spans()}
                for result, span in zip(call.run(point.__getitem__), bounds, strict=True):
                    assert result.shape == span.low.shape and result.dtype == span.low.dtype, case.to_json()
                    assert np.all((span.low.codes <= result.codes) & (result.codes <= span.high.codes)), case.to_json()
    return count


@pytest.mark.parametrize("name", slow_after(len(COMMON), [*COMMON, *sorted(RULES.keys() - COMMON)]))
def test_a_rule_holds_every_result_and_hides_no_panic(name):
    assert count_sound_enclosures(name, 25 if name in COMMON else 120) >= 5


def test_a_rule_that_forgets_the_signs_of_the_weights_fails_that_test(monkeypatch):
    monkeypatch.setitem(RULES, "tensor.matmul", RULES["tensor.add"])
    with pytest.raises(AssertionError):
        count_sound_enclosures("tensor.matmul")


def test_an_index_of_minus_one_reads_further_than_those_on_either_side():
    indices = Span(*(Tensor((1, 1, 3), [0, 0, end], "i32") for end in (-2, 0)))
    arguments = {"self": Tensor((1, 2, 2), [1, 2, 3, 4], "i32"), "indices": indices, "axis": 1}
    call = SpanCall(OPERATORS["tensor.gather_elements"], indices.low.dtype, arguments)
    assert call.run() and call.run(lambda span: span.high)
    with pytest.raises(CairoPanic):
        call.enclose()
