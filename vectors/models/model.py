"""An ONNX model as Orion would run it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fixedpoint import DTypeLike, Unsupported
from fixedpoint.formats import Codes
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NUMBERS
from vectors.models import nodes as nodes  # This fills the table of rules that plans read.
from vectors.models.inputs.samples import Sample, fitted, sample_of, without_batch, wrong_shape_message
from vectors.models.onnx.graph import DeclaredInput, Graph, read_graph
from vectors.models.onnx.values import Value, format_for, real_format, rounding_named, tensor_of
from vectors.models.plan import Plan
from vectors.models.plan.departures import Calls
from vectors.models.run.batch import Batch, InputFailure
from vectors.models.run.joins import needs_no_batch
from vectors.models.run.results import Output, Result
from vectors.models.run.rows import has_separate_rows
from vectors.support.errors import BadInput
from vectors.support.text import brief

_BATCH_ELEMENTS = 1 << 20
_BATCH_INPUTS = 1024
_PLANS = 8  # A plan serves one set of input shapes, and this many are cached.


@dataclass(frozen=True)
class Group:
    """Inputs that run together, since they have the same shapes."""

    samples: list[Sample]
    shapes: tuple[Shape, ...]
    """The shapes as the model takes them, with any batch dimension."""
    left_out: tuple[bool, ...]
    """For each of the model's inputs, whether it was given without its batch dimension."""


class Model:
    """An ONNX model, with its weights in one of Orion's types.

    `source` is a path or an `onnx.ModelProto`. An input is a `Tensor` or real numbers, with or without the batch
    dimension; for a model with several inputs it is a mapping by name, or a sequence in order. `outputs` names the
    values to give in place of the model's own outputs, and only the nodes that they need are run.

    The calls of Orion's operators are chosen to give ONNX's result. `guard` adds calls that keep ordinary inputs from
    panicking. `literal` calls the operator of each node's name instead, even where that is not what ONNX means.

    Raises `BadInput` for a file that cannot be read, and `UnsupportedNodes` with every node that Orion cannot run.
    Where more than the batch dimension is left open, the nodes are judged when the first input shows the rest.
    """

    def __init__(
        self,
        source: Any,
        dtype: DTypeLike = "fp16x16",
        rounding: str = "truncate",
        outputs: str | Sequence[str] = (),
        *,
        guard: bool = False,
        literal: bool = False,
    ) -> None:
        if guard and literal:
            raise BadInput("--guard adds calls, and --literal allows none to be added; give one of them")
        self.guard, self.literal = guard, literal
        self.calls: Calls = "guard" if guard else "literal" if literal else "default"
        self.dtype, self.rounding = real_format(dtype), rounding_named(rounding)
        self.graph = source if isinstance(source, Graph) else read_graph(source)
        if outputs:
            self.graph = self.graph.with_outputs([outputs] if isinstance(outputs, str) else outputs)
        self.labels = {name: self.graph.texts[name] for name in self.graph.outputs if name in self.graph.texts}
        """For each output that is text in ONNX, the labels whose positions it holds."""
        self.inputs = list(map(self._described, self.graph.inputs))
        if not self.inputs:
            raise BadInput("the model has no input")
        self.departures: list[str] = []
        """A sentence for each way in which a node leaves ONNX: on ordinary values, or on the inputs run so far."""
        self.rewrites: list[str] = []
        """A sentence for each node that Orion has no operator for, with the operators that stand in for it."""
        self.plan = lru_cache(_PLANS)(self._planned)
        """The calls for inputs of some shapes."""
        usual = [port.shape if (rest := without_batch(port)) is None else (1, *rest) for port in self.inputs]
        if all(shape is not None and None not in shape for shape in usual):
            self.plan(tuple(usual))

    def _described(self, port: DeclaredInput) -> DeclaredInput:
        if (f := format_for(port.element, self.dtype)) is None:
            raise Unsupported(f"the input {brief(port.name)} is {port.element}, and Orion has no type for that")
        return replace(port, format=f, has_separate_rows=lru_cache(_PLANS)(partial(self._has_separate_rows, port)))

    def _planned(self, shapes: tuple[Shape, ...]) -> Plan:
        plan = Plan(self.graph, shapes, self.dtype, self.rounding, self.calls)
        self._collect_departures(plan)
        self.rewrites = list(dict.fromkeys(self.rewrites + plan.rewrites))
        return plan

    def _collect_departures(self, plan: Plan) -> None:
        self.departures = list(dict.fromkeys(self.departures + plan.departures))

    def _has_separate_rows(self, given: DeclaredInput, rest: Shape) -> bool:
        def shape(port: DeclaredInput, rows: int) -> Shape:
            """An open dimension of another input is taken to equal that of the `given` one."""
            known = (rows, *rest, *[1] * len(port.shape or ()))
            return (rows, *rest) if port is given else tuple(d or known[n] for n, d in enumerate(port.shape or ()))

        def planned(rows: int) -> Plan:
            """Plans for several rows are only probes, so they are not cached and add no notes to `departures`."""
            shapes = tuple(shape(port, rows) for port in self.graph.inputs)
            return self.plan(shapes) if rows == 1 else Plan(self.graph, shapes, self.dtype, self.rounding, self.calls)

        return has_separate_rows(self.graph, planned)

    def run(self, given: Any) -> Output:
        """The output for one input, or a list if the model has several. Raises as `Result.unwrap` does."""
        (result,) = self.run_all([given])
        return result.unwrap()

    def run_outputs(self, given: Any) -> list[Tensor]:
        """As `run`, but a list however many outputs there are."""
        output = self.run(given)
        return [output] if isinstance(output, Tensor) else list(output)

    def run_all(self, inputs: Iterable[Any]) -> Iterator[Result]:
        """A result for each input, lazily and in order. One that panics or is refused does not stop the rest."""
        for group in self.groups(inputs):
            batch = self.batch(group)
            drops_batch = group.left_out[0] and not batch.lacks_batch
            labels = tuple(self.labels.get(value.name, ()) for value in batch.plan.outputs)
            for row in range(batch.size):
                if failure := batch.failures.get(row):
                    yield Result.of(failure.error, failure.node.name if failure.node else None)
                    continue
                tensors = [_output(batch.tensor(row, value), drops_batch) for value in batch.plan.outputs]
                yield Result(tensors[0] if batch.plan.is_single else tensors, labels=labels)

    def groups(self, inputs: Iterable[Any]) -> Iterator[Group]:
        """The inputs in order. If one cannot be read, those before it are yielded before the error is raised."""
        group, layout, size, checked_fields = None, None, 0, set[str]()
        try:
            for number, given in enumerate(inputs, 1):
                sample = sample_of(given, self.inputs, f"input {number}")
                if not checked_fields.issuperset(sample.unused):
                    self._check_unused(sample)
                    checked_fields.update(sample.unused)
                if group and sample.layout != layout:
                    yield group
                    group = None
                if group is None:
                    shapes, left_out = zip(*self._fits(sample), strict=True)
                    layout, size = sample.layout, _batch_size(self.plan(shapes))
                    group = Group([], shapes, left_out)
                group.samples.append(sample)
                if len(group.samples) == size:
                    yield group
                    group = None
        except BadInput:
            if group:
                yield group
            raise
        if group:
            yield group

    def batch(self, group: Group) -> Batch:
        plan, failures = self.plan(group.shapes), dict[int, InputFailure]()
        lacks_batch = all(group.left_out) and needs_no_batch(plan)
        columns = [
            self._column(group.samples, index, value, failures).reshape(len(group.samples), *shape[lacks_batch:])
            for index, (value, shape) in enumerate(zip(plan.inputs, group.shapes, strict=True))
        ]
        batch = Batch(plan, columns, failures, lacks_batch=lacks_batch)
        self._collect_departures(plan)
        return batch

    def _check_unused(self, sample: Sample) -> None:
        """A field such as a label is passed over, but not one that may be meant for the model."""
        weights = {name.lower(): name for name in self.graph.weights}
        inputs = {"input", *(port.name.lower() for port in self.inputs)}
        for name in sample.unused:
            close = get_close_matches(name[:60], self.graph.default_inputs, 1, cutoff=0.75)
            if meant := weights.get(name.lower()) or next(iter(close), None):
                problem = f"the model has its own value for {brief(meant)}, which Orion gets as a constant"
                raise BadInput(f"{problem}; remove this field, or that initializer", name[:60], sample.place)
            if name.lower() in inputs:
                raise BadInput("another field or file also gives this input", name[:60], sample.place)

    def _fits(self, sample: Sample) -> Iterator[tuple[Shape, bool]]:
        for part, port in zip(sample.parts, self.inputs, strict=True):
            if (fit := fitted(part.shape, port)) is None:
                raise BadInput(wrong_shape_message(part.shape, port), place=sample.place)
            if isinstance(part, Tensor) and part.dtype is not (f := port.format):
                can_choose = port.element.kind == "f" and part.dtype in NUMBERS
                hint = f"; run it with --dtype {part.dtype}" if can_choose else ""
                raise BadInput(f"the model takes {f}, and this tensor is {part.dtype}{hint}", place=sample.place)
            yield fit

    def _column(self, samples: Sequence[Sample], index: int, value: Value, failures: dict[int, InputFailure]) -> Codes:
        """One of the model's inputs for every sample. Those that do not fit its type enter `failures`."""
        f, parts = value.format, [sample.parts[index] for sample in samples]
        assert f
        if tensors := [part.codes for part in parts if isinstance(part, Tensor)]:
            return np.stack(tensors)
        reals = np.array(parts)
        with suppress(ValueError):
            return tensor_of(reals, f, self.rounding).codes
        for row, sample in enumerate(samples):
            try:
                tensor_of(reals[row, ...], f, self.rounding)
            except ValueError as error:
                failures.setdefault(row, InputFailure(BadInput(str(error), place=sample.place)))
                reals[row] = 0
        return tensor_of(reals, f, self.rounding).codes


def _batch_size(plan: Plan) -> int:
    if any(value.size is None for layer in plan.layers for value in layer.outputs):
        return 1  # The shapes may differ from one input to the next.
    return max(1, min(_BATCH_INPUTS, _BATCH_ELEMENTS // max(plan.elements, 1)))


def _output(tensor: Tensor, drops_batch: bool) -> Tensor:
    """A copy, so that a result does not keep its whole batch alive."""
    codes = tensor.codes[0] if drops_batch and tensor.ndim > 1 and tensor.shape[0] == 1 else tensor.codes
    return wrap(codes.copy(), tensor.dtype)
