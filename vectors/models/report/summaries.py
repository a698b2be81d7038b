"""Running summaries of a model, layer by layer and type against type, from which `explain` makes a report."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np
from msgspec import structs

from fixedpoint import CairoPanic, DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL, FP8X23, FP16X16, FP32X32, FP64X64, FixedFormat
from ops.core.tensor import Tensor, wrap
from vectors.models.gas.estimate import estimate_gas
from vectors.models.inputs.blocks import Block
from vectors.models.inputs.columns import Wanted
from vectors.models.inputs.samples import blocks_of
from vectors.models.model import Group, Model
from vectors.models.nodes.quantized import QUANTIZE
from vectors.models.onnx.graph import Array, Node
from vectors.models.onnx.quantization import ON_REALS, quantized_parts
from vectors.models.onnx.values import Value
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Layer
from vectors.models.report.figures import FirstPanic, Grid, LayerFigures, ModelReport, TypeFigures
from vectors.models.report.margins import Probes, room
from vectors.models.report.scores import Scorer
from vectors.models.run.batch import Batch
from vectors.models.run.conversion import lacks_values
from vectors.models.run.floats import FloatModel
from vectors.support.errors import BadInput

COMPARED = (FP8X23, FP16X16, FP32X32, FP64X64)
"""The types that have Orion's NNTrait."""

_WELL_BEFORE = 1  # A margin within this many bits of the headroom comes from a bias, not from an inner overflow.
_LAST_STEP = 127  # An int8 value of this magnitude counts as saturated.


@dataclass
class _Errors:
    """The distances of Orion's values from the float model's."""

    most: float = 0.0
    total: float = 0.0
    count: int = 0

    def add(self, got: Array, true: Array) -> None:
        if true.size == got.size:
            errors = _finite(np.abs(got.ravel() - true.ravel()))
            self.most = max(self.most, float(errors.max(initial=0)))
            self.total += float(errors.sum())
            self.count += errors.size

    @property
    def max_and_mean(self) -> tuple[float | None, float | None]:
        return (self.most, self.total / self.count) if self.count else (None, None)


class _LayerSummary:
    """The figures of one layer so far."""

    def __init__(self, name: str, op: str, f: Format | None, grid: Grid | None) -> None:
        self.format, self.figures, self.probes = f, LayerFigures(name, op, str(f), grid=grid), Probes()
        self._errors, self._largest, self._quantized, self._saturated = _Errors(), 0.0, 0, 0

    def add(self, value: Value, got: Array, true: Array | None, live: Array, stopped: list[int]) -> None:
        """`got` has the inputs that are still `live`, and `true` has all. Those in `stopped` failed at this layer."""
        figures = self.figures
        figures.low, figures.high = _widened(figures.low, figures.high, got)
        self._count_saturated(got)
        if true is None:
            return
        figures.float_low, figures.float_high = _widened(figures.float_low, figures.float_high, _finite(true))
        if not value.is_label:
            self._errors.add(got, true[live])
        # Where Orion has no value, the float model's counts.
        self._count_saturated(true[~live])
        self._largest = float(_finite(np.abs(true[stopped].astype(float))).max(initial=self._largest))

    def _count_saturated(self, values: Array) -> None:
        if self.figures.grid:
            self._quantized += values.size
            self._saturated += int(np.count_nonzero((values <= -_LAST_STEP) | (values >= _LAST_STEP)))

    @property
    def output_headroom(self) -> float:
        """Quantized values have no limit here, since they are meant to fill int8."""
        largest = max(self._largest, -(self.figures.low or 0), self.figures.high or 0)
        has_limit = self.format is not BOOL and largest and not self.figures.grid
        return room(self.format, largest) if self.format and has_limit else inf

    def finish(self, least: float, *, needs_margin: bool) -> float:
        """Complete the figures, and return the lesser of `least` and the headroom that a margin leaves.

        The search for a margin is slow. Unless it is needed for its own sake, only one below `least` is sought.
        """
        figures, bits = self.figures, self.output_headroom
        counts_below = bits if figures.panics else bits - _WELL_BEFORE
        if margin := self.probes.margin(inf if needs_margin else min(least, counts_below)):
            figures.margin_bits, figures.panics_at = margin
            if margin.bits < counts_below:
                bits, least = margin.bits, min(least, margin.bits)
        figures.headroom_bits = _shown_headroom(bits, figures.panics)
        figures.max_error, figures.mean_error = self._errors.max_and_mean
        figures.saturated = self._saturated / self._quantized if self._quantized else None
        return least


class _TypeRun:
    """The model in one type, and what has been seen of it."""

    def __init__(self, model: Model, dtype: Format) -> None:
        self.layers: dict[Node | str, _LayerSummary] = {}
        self._errors = _Errors()
        self.totals = TypeFigures(dtype.name)
        self.first_panic: FirstPanic | None = None
        self._same: int | None = None  # It stays `None` if the model has neither scores nor labels to compare.
        self.model, self._is_chosen = model, dtype is model.dtype
        try:
            if not self._is_chosen:
                self.model = Model(model.graph, dtype, model.rounding, guard=model.guard, literal=model.literal)
        except Unsupported as reason:
            self.totals.unsupported = str(reason)

    def add(self, group: Group, truth: dict[str, Array], scorer: Scorer | None) -> None:
        if self.totals.unsupported:
            return
        if not self._is_chosen:
            group = replace(group, samples=_as_reals(group.samples))
        try:
            batch = self.model.batch(group)
        except Unsupported as reason:  # With open dimensions, the nodes are judged only now.
            self.totals.unsupported = str(reason)
            return
        self._count_failures(batch, group)
        live = self._add_layers(batch, truth)
        if self.totals.gas is None:
            gas = estimate_gas(batch.plan, batch)
            self.totals.gas = gas.total
            for layer, part in zip(batch.plan.layers, gas.nodes, strict=True):
                if layer.outputs:
                    self.layers[layer.node].figures.gas = part.gas
        self._add_outputs(batch, truth, live)
        if scorer:
            output = next(value for value in batch.plan.outputs if value.name == scorer.output.name)
            scorer.add(self.totals.dtype, _reals(batch, output, live), live)

    def _add_layers(self, batch: Batch, truth: dict[str, Array]) -> Array:
        """Measure the model's inputs, and then each layer. Returns which inputs ran to the end."""
        live = np.ones(batch.size, bool)
        parts: list[tuple[Layer | None, list[Value]]] = [(None, [value]) for value in batch.plan.inputs]
        grids = _grids_of(batch.plan)
        for layer, values in parts + [(layer, layer.outputs) for layer in batch.plan.layers if layer.outputs]:
            node = layer.node if layer else None
            name, op = (node.name, node.op) if node else (values[0].name, "input")
            f = next((value for value in values if value.is_real), values[0]).format  # Labels may come first.
            summary = self.layers.setdefault(node or name, _LayerSummary(name, op, f, grids.get(values[0])))
            stopped = [row for row, failure in batch.failures.items() if failure.node is node]
            panicked = [row for row in stopped if isinstance(batch.failures[row].error, CairoPanic)]
            if layer:
                summary.probes.add(layer, batch, live, panicked)
            live[stopped] = False
            summary.figures.panics += len(panicked)
            for value in values:
                if value.format is summary.format:
                    summary.add(value, _reals(batch, value, live), truth.get(value.name), live, stopped)
        return live

    def _count_failures(self, batch: Batch, group: Group) -> None:
        for row, failure in sorted(batch.failures.items()):
            panic = failure.error
            if not (isinstance(panic, CairoPanic) and failure.step):
                self.totals.refused += 1
                continue
            self.totals.panics += 1
            if self.first_panic is None:
                number, node = self.totals.inputs + row + 1, failure.step.node
                details = panic.element, panic.message, str(panic)
                self.first_panic = FirstPanic(number, group.samples.place(row), node.name, node.op, *details)
        self.totals.inputs += batch.size

    def _add_outputs(self, batch: Batch, truth: dict[str, Array], live: Array) -> None:
        scores = next((value for value in batch.plan.outputs if value.is_real), None)  # Labels may come first.
        agreements = []
        for value in (value for value in batch.plan.outputs if value.name in truth):
            got, true, size = _reals(batch, value, live), truth[value.name][live], value.size or 0
            if not value.is_label:
                self._errors.add(got, true)
            if not size or not (value.is_label or (value is scores and size > 1)):
                continue
            if not 0 < got.size == true.size:
                agreements.append(np.zeros(live.sum(), bool))
                continue
            ours, theirs = got.reshape(len(got), -1), true.reshape(len(got), -1)
            agreements.append((ours == theirs).all(1) if value.is_label else ours.argmax(1) == theirs.argmax(1))
        if agreements:
            self._same = (self._same or 0) + int(np.all(agreements, 0).sum())

    def finished(self) -> TypeFigures:
        totals, layers = self.totals, self.layers.values()
        least = min((layer.output_headroom for layer in layers if isinstance(layer.format, FixedFormat)), default=inf)
        for layer in layers:
            least = layer.finish(least, needs_margin=self._is_chosen)
        totals.headroom_bits = _shown_headroom(least, totals.panics)
        totals.max_error, totals.mean_error = self._errors.max_and_mean
        totals.same_argmax = None if self._same is None else self._same / totals.inputs
        return totals


def explain(
    model: Model,
    inputs: Iterable[Any],
    types: Iterable[DTypeLike] = COMPARED,
    *,
    target: str | Iterable[Any] | None = None,
) -> ModelReport:
    """Each layer's range, headroom and error against the float model, the first panic, and how `types` compare.

    `target` is the right answer for each input, or the name of the column or field that holds it. Inputs that
    `read_inputs` read with a target bring their own.
    """
    runs = {f: _TypeRun(model, f) for f in dict.fromkeys([*map(as_format, types), model.dtype])}
    floats, scorer = FloatModel(), None
    blocks = blocks_of(inputs, Wanted(model.inputs, target if isinstance(target, str) else None))
    for group in model.groups(blocks if isinstance(target, str | None) else _with_targets(blocks, list(target))):
        plan = model.plan(group.shapes)
        is_valid = _valid_in_onnx(model, group)
        truth = floats.values(plan, _float_columns(plan, group, is_valid))
        if scorer or target is not None or group.samples.targets is not None:
            scorer = scorer or Scorer(model.labels)
            scorer.start(plan, group.samples)
            if scorer.output.name in truth:
                scorer.add("float", truth[scorer.output.name][is_valid], is_valid)
        for run in runs.values():
            run.add(group, truth, scorer)
    chosen, totals = runs[model.dtype], [run.finished() for run in runs.values()]
    return ModelReport(
        model.dtype.name,
        model.rounding,
        chosen.totals.inputs,
        chosen.totals.panics,
        chosen.totals.refused,
        [layer.figures for layer in chosen.layers.values()],
        chosen.first_panic,
        totals,
        model.departures,
        model.calls,
        scorer.finished() if scorer else None,
    )


def _with_targets(blocks: Iterable[Block], targets: list[Any]) -> Iterator[Block]:
    count = 0
    for block in blocks:
        if (count := count + len(block)) <= len(targets):
            yield structs.replace(block, targets=targets[count - len(block) : count])
    if count != len(targets):
        raise BadInput(f"there are {count} inputs and {len(targets)} targets")


def _valid_in_onnx(model: Model, group: Group) -> Array:
    """Which samples have neither a missing value nor a category on which the float model fails."""
    is_valid = ~lacks_values(group.samples, model.plan(group.shapes))
    if strict := [node for node in model.graph.nodes if node.attributes.get("zeros") == 0]:
        is_valid[[row for row, failure in model.batch(group).failures.items() if failure.node in strict]] = False
    return is_valid


def _float_columns(plan: Plan, group: Group, is_valid: Array) -> list[Array]:
    """Each of the model's inputs as the float model takes it. A valid sample stands in for each that is not."""
    columns, rows = [], np.where(is_valid, np.arange(len(is_valid)), is_valid.argmax())
    for value, shape, part in zip(plan.inputs, group.shapes, _as_reals(group.samples).parts, strict=True):
        column = np.asarray(part)[rows]
        with np.errstate(invalid="ignore"):  # Such an input does not fit its type, and is counted as refused.
            columns.append(column.astype(np.float64 if value.is_real else value.element).reshape(len(column), *shape))
    return columns


def _reals(batch: Batch, value: Value, live: Array) -> Array:
    """Orion's values, for the inputs that are still running."""
    column = batch.column(value)
    if value.constant is not None and value.format:  # This node was worked out beforehand.
        with suppress(Unsupported):
            codes = batch.plan.conversion.tensor(value, value.format).codes
            column = np.broadcast_to(codes, (batch.size, *codes.shape))
    return np.empty(0) if column is None or value.format is None else wrap(column[live], value.format).to_float()


def _finite(values: Array) -> Array:
    return np.asarray(values[np.isfinite(values)])


def _widened(low: float | None, high: float | None, values: Array) -> tuple[float | None, float | None]:
    """The least range that holds both this range, if there is one yet, and the values."""
    ends = [end for end in (low, high) if end is not None]
    if values.size:
        ends += [float(values.min()), float(values.max())]
    return min(ends, default=None), max(ends, default=None)


def _shown_headroom(bits: float, panics: int) -> float | None:
    """What panics shows a headroom only if it is negative."""
    return bits if bits < (0 if panics else inf) else None


def _as_reals(block: Block) -> Block:
    """The block with its tensors as floats, so that it can run in another type."""
    return structs.replace(block, parts=tuple(x.to_float() if isinstance(x, Tensor) else x for x in block.parts))


def _grids_of(plan: Plan) -> dict[Value, Grid]:
    """For each int8 value that has one constant scale. A node that only moves elements keeps its input's."""
    grids: dict[Value, Grid] = {}
    for layer in plan.layers:
        if layer.node.op in QUANTIZE:
            grid = _grid(*[*layer.inputs, None][1:3])
        elif layer.node.op in ON_REALS:
            grid = _grid(*quantized_parts(layer.node, layer.inputs)[1])
        else:
            grid = next((grids[value] for value in layer.inputs[:1] if value in grids), None)
        grids |= {value: grid for value in layer.outputs if grid and value.element == np.int8}
    return grids


def _grid(scale: Value | None, zero_point: Value | None) -> Grid | None:
    step, zero = scale.constant if scale else None, zero_point.constant if zero_point else np.zeros(1)
    if step is None or zero is None or not step.size == zero.size == 1:
        return None
    return Grid(float(step.item()), int(zero.item()))
