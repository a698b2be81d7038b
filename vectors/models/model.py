"""An ONNX model as Orion would run it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, DTypeLike, Unsupported
from fixedpoint.fixed_format import FixedFormat
from fixedpoint.formats import Codes
from fixedpoint.reals import Rounding
from ops.registry import FIXED
from ops.tensor import Shape, Tensor, wrap
from vectors.codec import encode_tensor
from vectors.errors import BadInput, brief, printable
from vectors.models.batches import Batch, Failure, needs_no_batch
from vectors.models.graph import Graph, read_graph
from vectors.models.inputs.samples import Part, Sample, fitted, misfit, sample_of, without_batch
from vectors.models.plan import Plan
from vectors.models.values import Value, format_for, real_format, tensor_of

_BATCH_ELEMENTS = 1 << 20
_BATCH_INPUTS = 1024
_PLANS = 8  # kept, one for each set of input shapes


@dataclass(frozen=True)
class Result:
    """What Orion does with one input: one of `ok`, `panic` and `unsupported` is set."""

    ok: Tensor | list[Tensor] | None = None
    """The output, or a list if the model has several."""
    panic: CairoPanic | None = None
    unsupported: str | None = None
    node: str | None = None
    """The node at which the run stopped."""

    @classmethod
    def of(cls, failure: Failure) -> "Result":
        error, node = failure.error, failure.node.name if failure.node else None
        if isinstance(error, BadInput):
            raise error
        return cls(panic=error, node=node) if isinstance(error, CairoPanic) else cls(unsupported=str(error), node=node)

    def to_json(self) -> dict[str, Any]:
        if self.ok is None:
            return {"panic": self.panic.message} if self.panic else {"unsupported": self.unsupported}
        return {"ok": encode_tensor(self.ok) if isinstance(self.ok, Tensor) else list(map(encode_tensor, self.ok))}

    def __str__(self) -> str:
        if self.ok is None:
            what = "panic" if self.panic else "unsupported"
            return printable(f"{what} at node {brief(self.node)}: {self.panic or self.unsupported}")
        return " ".join(map(_decimals, [self.ok] if isinstance(self.ok, Tensor) else self.ok))


def _decimals(tensor: Tensor) -> str:
    return str((tensor.to_float() if isinstance(tensor.dtype, FixedFormat) else tensor.to_numpy()).tolist())


@dataclass(frozen=True)
class Group:
    """Inputs that run together, since they have the same shapes."""

    samples: list[Sample]
    shapes: tuple[Shape, ...]
    """As the model takes them, with any batch dimension."""
    left_out: tuple[bool, ...]
    """Which of the model's inputs came without theirs."""


class Model:
    """An ONNX model, with its weights in one of Orion's types.

    `source` is a path or an `onnx.ModelProto`. An input is a `Tensor` or real numbers, with or without the batch
    dimension; for a model with several inputs it is a mapping by name, or a sequence in order.

    Raises `BadInput` for a file that cannot be read, and `UnsupportedNodes` with every node that Orion cannot run.
    Where more than the batch dimension is left open, the nodes are judged when the first input shows the rest.
    """

    def __init__(self, source: Any, dtype: DTypeLike = "fp16x16", rounding: Rounding = "truncate") -> None:
        f = real_format(dtype)
        Tensor.from_float([], f, rounding)  # refuses an unknown rounding
        self.graph = source if isinstance(source, Graph) else read_graph(source)
        self.dtype, self.rounding, self.inputs = f, rounding, self.graph.inputs
        if not self.inputs:
            raise BadInput("the model has no input")
        for port in self.inputs:
            if format_for(port.element, f) is None:
                raise Unsupported(f"the input {brief(port.name)} is {port.element}, and Orion has no type for that")
        self.plan = lru_cache(_PLANS)(partial(Plan, self.graph, dtype=f, rounding=rounding))
        """The calls for inputs of some shapes."""
        usual = [port.shape if (rest := without_batch(port)) is None else (1, *rest) for port in self.inputs]
        if all(shape is not None and None not in shape for shape in usual):
            self.plan(tuple(usual))

    def run(self, given: Any) -> Tensor | list[Tensor]:
        """The output for one input. Raises `CairoPanic`, with a note that names the node."""
        (result,) = self.run_all([given])
        if result.ok is None:
            error = result.panic or Unsupported(result.unsupported)
            error.add_note(f"at node {brief(result.node)}")
            raise error
        return result.ok

    def run_all(self, inputs: Iterable[Any]) -> Iterator[Result]:
        """A result for each input, lazily and in order. One that panics does not stop the rest."""
        for group in self.groups(inputs):
            batch = self.batch(group)
            drops_batch = group.left_out[0] and not batch.is_bare
            for row in range(batch.size):
                if row in batch.failures:
                    yield Result.of(batch.failures[row])
                    continue
                tensors = [_output(batch.tensor(row, value), drops_batch) for value in batch.plan.outputs]
                yield Result(tensors[0] if batch.plan.is_single else tensors)

    def groups(self, inputs: Iterable[Any]) -> Iterator[Group]:
        samples = (sample_of(given, self.inputs, f"input {number}") for number, given in enumerate(inputs, 1))
        for _, alike in groupby(samples, lambda sample: [(type(part), part.shape) for part in sample.parts]):
            for first in alike:
                shapes, left_out = zip(*self._fits(first), strict=True)
                rest = islice(alike, _batch_size(self.plan(shapes)) - 1)  # noqa: B031 (it goes on where it was)
                yield Group([first, *rest], shapes, left_out)

    def batch(self, group: Group) -> Batch:
        plan, failures = self.plan(group.shapes), dict[int, Failure]()
        is_bare = all(group.left_out) and needs_no_batch(plan)
        columns = [
            self._column(group.samples, index, value, failures).reshape(len(group.samples), *shape[is_bare:])
            for index, (value, shape) in enumerate(zip(plan.inputs, group.shapes, strict=True))
        ]
        return Batch(plan, columns, failures, is_bare=is_bare)

    def _fits(self, sample: Sample) -> Iterator[tuple[Shape, bool]]:
        for part, port in zip(sample.parts, self.inputs, strict=True):
            if (fit := fitted(part.shape, port)) is None:
                raise BadInput(misfit(part.shape, port), place=sample.place)
            yield fit

    def _column(self, samples: Sequence[Sample], index: int, value: Value, failures: dict[int, Failure]) -> Codes:
        """One of the model's inputs for every sample. Those that do not fit its type enter `failures`."""
        f, parts = value.format, [sample.parts[index] for sample in samples]
        assert f
        if not isinstance(parts[0], Tensor):
            try:
                return tensor_of(np.array(parts), f, self.rounding).codes
            except ValueError:
                pass
        rows = []
        for row, part in enumerate(parts):
            try:
                rows.append(self._converted(part, value).codes)
            except ValueError as error:
                failures.setdefault(row, Failure(BadInput(str(error), place=samples[row].place)))
                rows.append(np.zeros(part.shape, f.storage))
        return np.stack(rows)

    def _converted(self, part: Part, value: Value) -> Tensor:
        assert value.format
        if not isinstance(part, Tensor):
            return tensor_of(part, value.format, self.rounding)
        if part.dtype is not value.format:
            hint = f"; run it with --dtype {part.dtype}" if value.is_real and part.dtype in FIXED else ""
            raise ValueError(f"the model takes {value.format}, and this tensor is {part.dtype}{hint}")
        return part


def _batch_size(plan: Plan) -> int:
    if any(value.size is None for layer in plan.layers for value in layer.outputs):
        return 1  # the shapes may differ from one input to the next
    return max(1, min(_BATCH_INPUTS, _BATCH_ELEMENTS // max(plan.elements, 1)))


def _output(tensor: Tensor, drops_batch: bool) -> Tensor:
    """A copy, so that a result does not keep its whole batch alive."""
    codes = tensor.codes[0] if drops_batch and tensor.ndim > 1 and tensor.shape[0] == 1 else tensor.codes
    return wrap(codes.copy(), tensor.dtype)
