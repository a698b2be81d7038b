"""Measuring a model layer by layer, and type against type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, log2
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL, FP8X23, FP16X16, FP32X32, FP64X64, FixedFormat
from ops.core.tensor import Tensor, wrap
from vectors.models.batches import Batch
from vectors.models.graph import Array, Node
from vectors.models.inputs.samples import Sample
from vectors.models.model import Group, Model
from vectors.models.reports.figures import FirstPanic, LayerFigures, ModelReport, TypeFigures
from vectors.models.reports.floats import FloatModel
from vectors.models.values import Value

COMPARED = (FP8X23, FP16X16, FP32X32, FP64X64)
"""The types that have Orion's NNTrait."""


@dataclass
class _LayerSummary:
    """A running summary of one layer."""

    name: str
    op: str
    format: Format | None
    low: float = inf
    high: float = -inf
    largest: float = 0.0
    max_error: float = 0.0
    total_error: float = 0.0
    compared: int = 0
    panics: int = 0

    def add(self, got: Array, true: Array | None) -> None:
        if got.size:
            self.low, self.high = min(self.low, float(got.min())), max(self.high, float(got.max()))
            self.largest = max(self.largest, -self.low, self.high)
        if true is not None and true.size == got.size:
            errors = np.abs(got.ravel() - true.ravel())
            errors = errors[np.isfinite(errors)]
            self.max_error = max(self.max_error, float(errors.max(initial=0)))
            self.total_error += float(errors.sum())
            self.compared += errors.size

    def add_failed(self, true: Array) -> None:
        """Count the float model's values toward the headroom, for inputs on which Orion failed at this layer."""
        magnitudes = np.abs(true.astype(np.float64))
        self.largest = max(self.largest, float(magnitudes[np.isfinite(magnitudes)].max(initial=0)))

    @property
    def headroom(self) -> float | None:
        if self.format is None or self.format is BOOL or not self.largest:
            return None
        one = self.format.one if isinstance(self.format, FixedFormat) else 1
        return log2((self.format.high + 1) / one) - log2(self.largest)

    @property
    def errors(self) -> tuple[float | None, float | None]:
        return (self.max_error, self.total_error / self.compared) if self.compared else (None, None)

    def finished(self) -> LayerFigures:
        low, high = (self.low, self.high) if isfinite(self.low) else (None, None)
        return LayerFigures(self.name, self.op, str(self.format), low, high, self.headroom, *self.errors, self.panics)


class _TypeRun:
    """The model in one type, and what has been seen of it."""

    def __init__(self, model: Model, dtype: Format) -> None:
        self.layers: dict[Node | str, _LayerSummary] = {}
        self.outputs = _LayerSummary("", "", None)
        self.totals = TypeFigures(dtype.name)
        self.first_panic: FirstPanic | None = None
        self._same = self._ranked = 0
        self.model, self._is_chosen = model, dtype is model.dtype
        try:
            self.model = model if self._is_chosen else Model(model.graph, dtype, model.rounding)
        except Unsupported as reason:
            self.totals.unsupported = str(reason)

    def add(self, group: Group, truth: dict[str, Array]) -> None:
        if self.totals.unsupported:
            return
        if not self._is_chosen:
            group = replace(group, samples=list(map(_as_reals, group.samples)))
        try:
            batch = self.model.batch(group)
        except Unsupported as reason:  # with open dimensions, the nodes are judged only now
            self.totals.unsupported = str(reason)
            return
        self._count_failures(batch, group)
        live = self._add_layers(batch, truth)
        self._add_outputs(batch, truth, live)

    def _add_layers(self, batch: Batch, truth: dict[str, Array]) -> Array:
        """Measure the model's inputs, and then each layer. Returns which inputs ran to the end."""
        live = np.ones(batch.size, bool)
        stops: dict[Node | None, list[int]] = {}
        for row, failure in batch.failures.items():
            stops.setdefault(failure.node, []).append(row)
        parts: list[tuple[Node | None, Sequence[Value]]] = [(None, [value]) for value in batch.plan.inputs]
        for node, values in parts + [(layer.node, layer.outputs) for layer in batch.plan.layers if layer.outputs]:
            name, op = (node.name, node.op) if node else (values[0].name, "input")
            figures = self.layers.setdefault(node or name, _LayerSummary(name, op, values[0].format))
            stopped = stops.get(node, [])
            live[stopped] = False
            figures.panics += sum(isinstance(batch.failures[row].error, CairoPanic) for row in stopped)
            for value in values:
                if value.format is figures.format:
                    got, true = _pair(batch, value, truth, live)
                    figures.add(got, None if value.is_label else true)
                    if stopped and value.name in truth:
                        figures.add_failed(truth[value.name][stopped])
        return live

    def _count_failures(self, batch: Batch, group: Group) -> None:
        for row, failure in sorted(batch.failures.items()):
            panic, sample = failure.error, group.samples[row]
            if not (isinstance(panic, CairoPanic) and failure.step):
                self.totals.refused += 1
                continue
            self.totals.panics += 1
            if self.first_panic is None:
                number, node = self.totals.inputs + row + 1, failure.step.node
                details = panic.element, panic.message, str(panic)
                self.first_panic = FirstPanic(number, sample.place, node.name, node.op, *details)
        self.totals.inputs += batch.size

    def _add_outputs(self, batch: Batch, truth: dict[str, Array], live: Array) -> None:
        scores = next((value for value in batch.plan.outputs if value.is_real), None)  # labels may come first
        agreements = []
        for value in batch.plan.outputs:
            got, true = _pair(batch, value, truth, live)
            if true is None or not 0 < got.size == true.size:
                continue
            ours, theirs = got.reshape(len(got), -1), true.reshape(len(got), -1)
            if value.is_label:
                agreements.append((ours == theirs).all(1))
                continue
            self.outputs.add(got, true)
            if value is scores and ours.shape[1] > 1:
                agreements.append(ours.argmax(1) == theirs.argmax(1))
        if agreements:
            self._same += int(np.all(agreements, 0).sum())
            self._ranked += len(agreements[0])

    def finished(self) -> TypeFigures:
        fixed = [figures.headroom for figures in self.layers.values() if isinstance(figures.format, FixedFormat)]
        self.totals.headroom_bits = min((bits for bits in fixed if bits is not None), default=None)
        self.totals.max_error, self.totals.mean_error = self.outputs.errors
        self.totals.same_argmax = self._same / self._ranked if self._ranked else None
        return self.totals


def explain(model: Model, inputs: Iterable[Any], types: Iterable[DTypeLike] = COMPARED) -> ModelReport:
    """Each layer's range, headroom and error against the float model, the first panic, and how `types` compare."""
    runs = {f: _TypeRun(model, f) for f in dict.fromkeys([*map(as_format, types), model.dtype])}
    floats = FloatModel()
    for group in model.groups(inputs):
        truth = floats.values(model.plan(group.shapes), group)
        for run in runs.values():
            run.add(group, truth)
    chosen = runs[model.dtype]
    return ModelReport(
        model.dtype.name,
        model.rounding,
        chosen.totals.inputs,
        chosen.totals.panics,
        [figures.finished() for figures in chosen.layers.values()],
        chosen.first_panic,
        [run.finished() for run in runs.values()],
        model.departures,
    )


def _pair(batch: Batch, value: Value, truth: dict[str, Array], live: Array) -> tuple[Array, Array | None]:
    """Orion's values and the float model's, for the inputs that are still running."""
    column, true = batch.column(value), truth.get(value.name)
    if column is None or value.format is None:
        return np.empty(0), None
    return wrap(column[live], value.format).to_float(), None if true is None else true[live]


def _as_reals(sample: Sample) -> Sample:
    """The sample with its tensors as floats, so that it can run in another type."""
    return Sample(tuple(part.to_float() if isinstance(part, Tensor) else part for part in sample.parts), sample.place)
