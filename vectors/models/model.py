"""An ONNX model as Orion would run it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache, partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from fixedpoint import DTypeLike, Unsupported
from ops.core.tensor import Shape, Tensor, wrap
from ops.core.traits import NUMBERS
from vectors.models import nodes as nodes  # This fills the table of rules that plans read.
from vectors.models.inputs.blocks import Block, gathered
from vectors.models.inputs.cells import UNKNOWN
from vectors.models.inputs.columns import Wanted
from vectors.models.inputs.samples import blocks_of
from vectors.models.inputs.shapes import fitted, without_batch, wrong_shape_message
from vectors.models.onnx.graph import DeclaredInput, Graph, read_graph
from vectors.models.onnx.values import Value, format_for, real_format, rounding_named
from vectors.models.plan.departures import Calls
from vectors.models.plan.fusions import fused
from vectors.models.plan.plan import Plan
from vectors.models.run.batch import Batch, InputFailure
from vectors.models.run.conversion import converted
from vectors.models.run.joins import needs_no_batch
from vectors.models.run.missing import forget_notes_on_missing
from vectors.models.run.results import Output, Result, Results
from vectors.models.run.rows import has_separate_rows
from vectors.support.errors import BadInput
from vectors.support.text import brief

_BATCH_ELEMENTS = 1 << 20
_BATCH_INPUTS = 8192
_PLANS = 8  # A plan serves one set of input shapes, and this many are cached.


@dataclass(frozen=True)
class Group:
    """Inputs that run together, since they have the same shapes."""

    samples: Block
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
        self.graph = source if isinstance(source, Graph) else read_graph(source, expands_functions=True)
        self.name = Path(source).name if isinstance(source, str | PathLike) else "model"
        if outputs:
            self.graph = self.graph.with_outputs([outputs] if isinstance(outputs, str) else outputs)
        if guard:
            self.graph = fused(self.graph)
        self.labels = {name: self.graph.texts[name] for name in self.graph.outputs if name in self.graph.texts}
        """For each output that is text in ONNX, the labels whose positions it holds."""
        self.inputs = list(map(self._described, self.graph.inputs))
        if not self.inputs:
            raise BadInput("the model has no input")
        self.departures: list[str] = []
        """A sentence for each way in which a node leaves ONNX: on ordinary values, or on the inputs run so far."""
        self.rewrites: list[str] = []
        """A sentence for each node that Orion has no operator for, with the operators that stand in for it."""
        self.has_joined_rows = False
        """Whether the rows of a file were read as one input."""
        self.unknown_texts: dict[str, str] = {}
        """For each input that was given a text which the model does not list, the first place where it was."""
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

        is_separate = has_separate_rows(self.graph, planned)
        self.has_joined_rows |= not is_separate
        return is_separate

    def run(self, given: Any) -> Output:
        """The output for one input, or a list if the model has several. Raises as `Result.unwrap` does."""
        (result,) = self.run_all([given])
        return result.unwrap()

    def run_outputs(self, given: Any) -> list[Tensor]:
        """As `run`, but a list however many outputs there are."""
        output = self.run(given)
        return [output] if isinstance(output, Tensor) else list(output)

    def run_all(self, inputs: Iterable[Any]) -> Iterator[Result]:
        """A result for each input, lazily and in order. One that panics or is refused does not stop the rest.

        `inputs` is an array or a data frame with an input in each row, what `read_inputs` gives, or any iterable.
        """
        return chain.from_iterable(self.run_blocks(inputs))

    def run_blocks(self, inputs: Iterable[Any]) -> Iterator[Results]:
        """As `run_all`, with the results of many inputs at a time in arrays."""
        for group in self.groups(inputs):
            batch = self.batch(group)
            values = batch.plan.outputs
            outputs = [_output(batch, value, group) for value in values if len(batch.failures) < batch.size]
            failures = {row: (f.error, f.node.name if f.node else None) for row, f in sorted(batch.failures.items())}
            labels = [self.labels.get(value.name, ()) for value in values]
            yield Results(batch.size, outputs, failures, labels, batch.plan.is_single)

    def groups(self, inputs: Iterable[Any]) -> Iterator[Group]:
        """The inputs in order. If one cannot be read, those before it are yielded before the error is raised."""
        for block in gathered(self._checked(blocks_of(inputs, Wanted(self.inputs)))):
            shapes, left_out = zip(*self._fits(block), strict=True)
            size = _batch_size(self.plan(shapes))
            for port, part in zip(self.inputs, block.parts, strict=True):
                if port.categories and not isinstance(part, Tensor) and (rows := (part == UNKNOWN).nonzero()[0]).size:
                    self.unknown_texts.setdefault(port.name, block.place(int(rows[0])))
            for start in range(0, len(block), size):
                yield Group(block if len(block) <= size else block.between(start, start + size), shapes, left_out)

    def batch(self, group: Group) -> Batch:
        plan, failures = self.plan(group.shapes), dict[int, InputFailure]()
        lacks_batch = all(group.left_out) and needs_no_batch(plan)
        columns = [
            converted(group.samples, plan, index, failures).reshape(len(group.samples), *shape[lacks_batch:])
            for index, shape in enumerate(group.shapes)
        ]
        batch = Batch(plan, columns, failures, lacks_batch=lacks_batch)
        if not any(isinstance(part, Tensor) for part in group.samples.parts):
            forget_notes_on_missing(plan)
        self._collect_departures(plan)
        return batch

    def _checked(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """A field such as a label is passed over, but not one that may be meant for the model."""
        harmless = set[str]()
        for block in blocks:
            for name in block.unused:
                if name not in harmless and (problem := self._problem_with_field(name)):
                    raise BadInput(problem, name[:60], block.place(0))
                harmless.add(name)
            yield block

    def _problem_with_field(self, name: str) -> str | None:
        meant = [weight for weight in self.graph.weights if weight.lower() == name.lower()]
        if meant := meant or get_close_matches(name[:60], self.graph.default_inputs, 1, cutoff=0.75):
            problem = f"the model has its own value for {brief(meant[0])}, which Orion gets as a constant"
            return f"{problem}; leave this out with --drop, or remove that initializer"
        is_input = name.lower() in ("input", *(port.name.lower() for port in self.inputs))
        return "another field or file also gives this input" if is_input else None

    def _fits(self, block: Block) -> Iterator[tuple[Shape, bool]]:
        for part, port in zip(block.parts, self.inputs, strict=True):
            if (fit := fitted(part.shape[1:], port)) is None:
                raise BadInput(wrong_shape_message(part.shape[1:], port), place=block.place(0))
            if isinstance(part, Tensor) and part.dtype is not (f := port.format):
                can_choose = port.element.kind == "f" and part.dtype in NUMBERS
                hint = f"; run it with --dtype {part.dtype}" if can_choose else ""
                raise BadInput(f"the model takes {f}, and this tensor is {part.dtype}{hint}", place=block.place(0))
            yield fit


def _batch_size(plan: Plan) -> int:
    if any(value.size is None for layer in plan.layers for value in layer.outputs):
        return 1  # The shapes may differ from one input to the next.
    return max(1, min(_BATCH_INPUTS, _BATCH_ELEMENTS // max(plan.elements, 1)))


def _output(batch: Batch, value: Value, group: Group) -> Tensor:
    """An output for every input. It lacks the batch dimension if they do."""
    codes = batch.column(value)
    assert codes is not None
    assert value.format
    drops_batch = group.left_out[0] and not batch.lacks_batch and codes.ndim > 2 and codes.shape[1] == 1
    return wrap(codes[:, 0] if drops_batch else codes, value.format)
