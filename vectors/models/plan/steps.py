"""Calls of Orion's operators, prepared before there is an input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fixedpoint import Format, Unsupported
from ops.core.kinds import ElementKind, Kind, TensorKind
from ops.core.tensor import Tensor
from ops.registry import Operator
from vectors.models.onnx.graph import Node
from vectors.models.onnx.values import Value, retyped
from vectors.models.plan.departures import Departure, Outcome, Symptom, note_symptoms

_SIGN_ZEROS = "div dequantize_linear layer_normalization leaky_relu mul pow reduce_prod round sinh tanh"
"""These can give negative zero for other numbers, as in `0 * -1`."""
_CLEAR_ZEROS = "abs conv exp gemm matmul reduce_mean reduce_sum relu sigmoid softmax softplus sqrt"
"""These start from zero or give no negative number, so they do not pass a negative zero on."""


@dataclass(frozen=True)
class Use:
    """A computed value as an argument: a tensor, its one element, or its elements."""

    value: Value
    format: Format
    kind: Kind

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.kind, TensorKind)

    def of(self, tensor: Tensor) -> Any:
        tensor = retyped(tensor, self.format)
        if self.is_tensor:
            return tensor
        if not isinstance(self.kind, ElementKind):
            return list(tensor.data)
        if tensor.size != 1:
            raise Unsupported(f"Orion's operator takes one number here, not {tensor.size}")
        return tensor.data[0]


@dataclass(eq=False)
class Step:
    """One call of one operator."""

    node: Node
    operator: Operator
    dtype: Format
    template: list[Any]
    """The arguments, with a `Use` wherever one is still to be computed."""
    results: list[Value]
    departures: list[Departure]
    """The node's notes. A run adds those that its values cause."""
    is_literal: bool = False
    watches: list[tuple[Departure, Symptom]] = field(default_factory=list)
    """The tests of this call alone, beside those of its operator."""

    @property
    def items(self) -> Iterator[Any]:
        """The template, with each list spread out."""
        for argument in self.template:
            yield from argument if type(argument) is list else [argument]

    @property
    def uses(self) -> Iterator[Use]:
        return (item for item in self.items if type(item) is Use)

    @property
    def varies(self) -> bool:
        return any(use.value.varies for use in self.uses)

    @property
    def may_give_negative_zero(self) -> bool:
        name = self.operator.name.partition(".")[2]
        signs = [use.value.may_be_negative_zero for use in self.uses]
        if name in ("add", "sub"):
            return signs == [True, True]
        return name in _SIGN_ZEROS.split() or (any(signs) and name not in _CLEAR_ZEROS.split())

    def arguments(self, fetch: Callable[[Value], Tensor]) -> list[Any]:
        def filled(item: Any) -> Any:
            if type(item) is list:
                return list(map(filled, item))
            return item.of(fetch(item.value)) if type(item) is Use else item

        return list(map(filled, self.template))

    def run(self, fetch: Callable[[Value], Tensor]) -> list[Tensor]:
        call = Outcome.of(self.operator, self.dtype, self.arguments(fetch))
        call.is_literal = self.is_literal
        note_symptoms(call, self.departures, self.watches)
        if call.panic:
            raise call.panic
        if len(call.results) != len(self.results):
            raise Unsupported(f"{self.operator.name} gives {len(call.results)} tensors, and ONNX {len(self.results)}")
        return call.results


@dataclass(eq=False)
class Layer:
    """A node, and the calls that stand for it. A sequence among its inputs or outputs is spread out."""

    node: Node
    inputs: list[Value | None]
    outputs: list[Value]
    steps: list[Step] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    is_rewritten: bool = False
    """Whether other operators stand in for one that Orion lacks."""
    guardable: set[Departure] = field(default_factory=set)
    """The departures that `--guard` would remove from this node."""

    @property
    def notes(self) -> Iterator[str]:
        for departure in self.departures:
            is_guardable = departure in self.guardable
            advice = f"{departure.advice}; --guard avoids this" if is_guardable else departure.literal_advice
            yield f"{self.node} departs from ONNX: {departure.text}{advice}"

    @property
    def rewrite_note(self) -> str:
        if names := dict.fromkeys(step.operator.name.partition(".")[2] for step in self.steps):
            return f"{self.node} is rewritten with Orion's {', '.join(names)}"
        is_constant = all(output.constant is not None for output in self.outputs)
        return f"{self.node} is rewritten {'as a constant' if is_constant else 'away, since it changes nothing'}"
