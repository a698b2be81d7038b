"""Enclosing a plan, and searching it for an input that panics."""

import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, Unsupported
from fixedpoint.formats import Codes, computable
from vectors.bounds.models import classical as classical  # This fills the table of rules.
from vectors.bounds.models.calls import NoRule, Span, SpanCall, as_span
from vectors.bounds.models.input_spans import spans_of_inputs
from vectors.bounds.numbers.paths import Doubt, problem_of
from vectors.bounds.subject import Box, OutOfTime, Panicked, Subject, check_time
from vectors.models.model import Model
from vectors.models.onnx.values import Value
from vectors.models.plan.steps import Step, Use
from vectors.models.program.cases import model_cases
from vectors.models.run.batch import Batch
from vectors.support.ranges import Range, Ranges

_FIRST_BATCH, _MOST_IN_A_BATCH, _BATCH_ELEMENTS = 32, 256, 1 << 20
_WORK_PER_INPUT = 200  # With many inputs, splitting hardly tightens the bounds.
_ROUNDS_OF_A_CLIMB = 12
_CLIMBS_WITHOUT_A_RULE = 24


class ModelSubject(Subject):
    def __init__(self, model: Model, ranges: Ranges | None, inputs: Iterable[Any] | None) -> None:
        spans = spans_of_inputs(model, ranges, inputs)
        self.model, self.plan = model, model.plan(tuple(span.low.shape for span in spans))
        self._like = [span.low for span in spans]
        self.steps = [step for layer in self.plan.layers for step in layer.steps if step.varies]
        units, shown = [], []
        for port, span in zip(model.inputs, spans, strict=True):
            whole = Range(port.name, span.low.dtype, int(span.low.codes.min()), int(span.high.codes.max()))
            units += [whole.one] * span.low.size
            shown.append(f"{port.name} {whole}")
        of_rows = "" if inputs is None else "the box of the rows, within "
        super().__init__(f"{model.name} {model.dtype}, {of_rows}{', '.join(shown)}", _box(spans), units)
        self.work_per_box = self.plan.elements + _WORK_PER_INPUT * len(self.box)
        self._doubted: Step | None = None
        self._has_no_rule, self._next_climb = False, 0.0
        self._random = np.random.default_rng(0)
        self._batch_size = max(2, min(_MOST_IN_A_BATCH, _BATCH_ELEMENTS // max(self.plan.elements, 1)))

    def _columns(self, points: Any) -> list[Codes]:
        """The rows of a matrix as the plan's inputs."""
        parts = np.split(np.asarray(points, object), np.cumsum([like.size for like in self._like])[:-1], axis=1)
        return [like.dtype.pack(part).reshape(-1, *like.shape) for like, part in zip(self._like, parts, strict=True)]

    def enclose(self, box: Box) -> Box:
        columns = zip(self.plan.inputs, self._like, self._columns(np.array(box, object).T), strict=True)
        spans = {value: Span.of(like.dtype, *column) for value, like, column in columns}

        def span_of(value: Value) -> Span:
            value = value.source or value
            return spans[value] if value.varies else as_span(self.plan.shared[value])

        for step in self.steps:
            check_time()
            try:
                spans.update(zip(step.results, _span_call(step, span_of).enclose(), strict=True))
            except (CairoPanic, Doubt, Unsupported) as error:
                self._doubted, self._has_no_rule = step, isinstance(error, NoRule)
                raise Doubt(f"{step.node}, in {step.operator.name}: {problem_of(error)}") from None
        return _box(map(span_of, self.plan.outputs))

    def sample(self) -> None:
        batch = self._batch(self._random_points(self.box)[:_FIRST_BATCH])
        for value in self.plan.outputs:
            tensor = batch.tensor(0, value)
            self.outputs[value.name] = tensor.dtype, tensor.shape

    def hunt(self, box: Box) -> None:
        """Climbing and proving share the time. Where a call has no rule, only a panic could settle the matter."""
        if self._has_no_rule:
            for _ in range(_CLIMBS_WITHOUT_A_RULE):
                self._climb(self.box)
            raise OutOfTime
        if self._doubted and (start := time.monotonic()) >= self._next_climb:
            self._climb(box if self._random.random() < 0.25 else self.box)
            self._next_climb = 2 * time.monotonic() - start
            self._doubted = None

    def _random_points(self, box: Box) -> Codes:
        """The lowest and the highest corner, then mostly other corners, and some points inside."""
        (low, high), shape = np.array(box, object).T, (self._batch_size, len(box))
        is_high = self._random.random(shape) < self._random.random((shape[0], 1))
        is_high[:2] = [[False], [True]]
        points: Codes = low + is_high * (high - low)
        inside = points[2 + 3 * shape[0] // 4 :]
        inside[:] = low + ((high - low + 1) * self._random.integers(0, 1 << 32, inside.shape).astype(object) >> 32)
        return points

    def _climb(self, box: Box) -> None:
        """Push an operand of the doubted call, or of another, up, down or toward zero, a few inputs at a time."""
        step = self._choose(self.steps)
        if self._doubted and self._random.random() < 0.5:
            step = self._doubted
        value = self._choose([use.value for use in step.uses if use.value.varies])
        height = self._choose([np.positive, np.negative, lambda x: -abs(x)])
        points = self._random_points(box)
        for _ in range(_ROUNDS_OF_A_CLIMB):
            column = self._batch(points).column(value)
            assert column is not None
            heights = height(computable(column).reshape(len(points), -1).astype(float)).max(1, initial=-np.inf)
            best, fresh = points[heights.argmax()], self._random_points(box)
            # The changes that helped on their own are also tried together.
            together = best.copy()
            for helpful in points[heights > heights[0]]:
                together = np.where(helpful != points[0], helpful, together)
            rates = self._random.choice([1, 2, 4, 16], (len(points), 1)) / len(box)
            points = np.where(self._random.random(points.shape) < rates, fresh, best)
            points[:2] = best, together

    def _choose(self, options: Sequence[Any]) -> Any:
        return options[int(self._random.integers(len(options)))]

    def run(self, points: Any) -> Box:
        self._batch(points)
        return self.reached

    def _batch(self, points: Any) -> Batch:
        check_time()
        batch = Batch(self.plan, self._columns(points), {}, lacks_batch=False)
        for row, failure in batch.failures.items():
            if not isinstance(failure.error, CairoPanic):
                raise Doubt(f"{failure.node} has no answer for an input in the ranges: {failure.error}")
            tensors = [batch.tensor(row, value) for value in self.plan.inputs]
            (case,) = model_cases(self.model, [tensors if len(tensors) > 1 else tensors[0]])
            replayed = case.answered()
            assert replayed.panic is not None
            raise Panicked(replayed.to_json(), f"'{replayed.panic}' in {failure.node}")
        columns: list[Any] = list(map(batch.column, self.plan.outputs))
        self.note_results(row for each in columns for row in computable(each).reshape(len(points), -1).T.tolist())
        return batch


def _box(spans: Iterable[Span]) -> Box:
    pairs = (zip(span.low.codes.ravel().tolist(), span.high.codes.ravel().tolist(), strict=True) for span in spans)
    return list(chain.from_iterable(pairs))


def _span_call(step: Step, span_of: Any) -> SpanCall:
    def filled(item: Any) -> Any:
        if type(item) is list:
            return list(map(filled, item))
        if type(item) is not Use:
            return item
        span = span_of(item.value)
        if not item.value.varies:
            return item.of(span.low)
        if not item.is_tensor:
            raise NoRule("there is no rule for a computed attribute")
        return span if span.low.dtype is item.format else Span(item.of(span.low), item.of(span.high))

    arguments = dict(zip(step.operator.parameter_names, filled(step.template), strict=True))
    return SpanCall(step.operator, step.dtype, arguments)
