"""A program's gas, from the loops that its calls run and from what each costs, which `tools/gas.py` measured."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from math import prod
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fixedpoint import Fixed, Unsupported
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Shape, Tensor
from ops.limits import TooLarge
from ops.ml.attributes import Packed
from vectors.cairo.serde import to_felts
from vectors.models.gas.loops import loop_counts
from vectors.models.onnx.values import Value, tensor_of
from vectors.models.plan.departures import Outcome
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Step, Use
from vectors.models.run.batch import Batch
from vectors.support.text import aligned, printable

COSTS_FILE = Path(__file__).with_name("costs.json")
COVERS = "Gas is estimated for one test of `fpvec cairo` under Scarb 2.6.4: all calls, the weights and the printing."


class NodeGas(msgspec.Struct):
    node: str
    op: str
    gas: int


class Gas(msgspec.Struct):
    """An estimate of the "gas usage est." of a program's test whose input does not panic."""

    total: int
    nodes: list[NodeGas]
    """Each node's calls, with the building of their constants."""
    test: int
    """Building the input, and printing and checking the result."""

    def __str__(self) -> str:
        rows = [[f"{printable(n.node):.60}", n.op.rpartition(".")[2], f"{n.gas:,}"] for n in self.nodes if n.gas]
        rows += [["input and result", "", f"{self.test:,}"], ["in all", "", f"{self.total:,}"]]
        return "\n".join([*aligned([["node", "operator", "gas"], *rows], 2), COVERS])


def estimate_gas(plan: Plan, batch: Batch | None = None) -> Gas:
    """The first input that runs to the end shows the shapes that depend on the data, and the digits to print."""
    sizes, nodes = Sizes(plan, batch), []
    for layer in plan.layers:
        gas = 0.0
        for step in layer.steps:
            gas += _cost(step.operator.name, step.dtype.name, sizes.call_counts(step))
            gas += _cost("program", "any", sizes.argument_counts(step))
        nodes.append(NodeGas(layer.node.name, layer.node.op, _rounded(gas)))
    test = _rounded(_cost("program", "any", sizes.test_counts()))
    return Gas(_rounded(test + sum(node.gas for node in nodes)), nodes, test)


def _rounded(gas: float) -> int:
    return int(float(f"{gas:.3g}"))


@cache
def _costs() -> dict[tuple[str, str], dict[str, int]]:
    table = msgspec.json.decode(COSTS_FILE.read_bytes())
    return {(op, dtype): costs for op in table for types, costs in table[op].items() for dtype in types.split()}


def _cost(op: str, dtype: str, counts: Mapping[str, int]) -> int:
    return sum(cost * counts.get(loop, 0) for loop, cost in _costs()[op, dtype].items())


def literal_felts(argument: Any) -> int:
    """How many felts a constant argument is built from."""
    if isinstance(argument, Tensor):
        return argument.size * (2 if isinstance(argument.dtype, FixedFormat) else 1)
    if isinstance(argument, list | tuple):
        return sum(map(literal_felts, argument))
    return len(argument) if isinstance(argument, Packed) else 2 if isinstance(argument, Fixed) else 1


class Sizes:
    """What drives a plan's gas. Where no input ran to the end, the values are made up."""

    def __init__(self, plan: Plan, batch: Batch | None) -> None:
        self.plan, self.computed = plan, None
        if batch and len(live := batch.live()):
            self.computed = partial(batch.tensor, int(live[0]))
        named = [value for layer in plan.layers for value in layer.outputs if value.size is not None]
        self.shapes = {value.source or value: value.shape for value in named}

    def shape(self, value: Value) -> Shape:
        if self.computed:
            return self.computed(value).shape
        return tuple(size or 0 for size in self.shapes.get(value.source or value, value.shape) or ())

    def tensor(self, value: Value) -> Tensor:
        """Made-up integers are 1, as they may be indices. Reals alternate with 2, so that a row has a variance."""
        assert value.format
        if self.computed:
            return self.computed(value)
        numbers = np.resize([1, 2] if isinstance(value.format, FixedFormat) else [1], self.shape(value))
        return tensor_of(numbers, value.format, "truncate")

    def call_counts(self, step: Step) -> Counter[str]:
        operands = [
            item.shape if isinstance(item, Tensor) else self.shape(item.value)
            for item in step.items
            if isinstance(item, Tensor) or (isinstance(item, Use) and item.is_tensor)
        ]
        if not self.computed and any(value.size is None and value not in self.shapes for value in step.results):
            self._find_shapes(step, next(iter(operands), ()))
        given = dict(zip(step.operator.parameter_names, step.template, strict=True))
        with suppress(Unsupported, LookupError, ValueError, ZeroDivisionError):  # Orion panics on such shapes.
            return loop_counts(step.operator.name, given, operands, list(map(self.shape, step.results)))
        return Counter(call=1)

    def _find_shapes(self, step: Step, otherwise: Shape) -> None:
        self.shapes |= dict.fromkeys(step.results, otherwise)
        with suppress(Unsupported, TooLarge):
            results = Outcome.of(step.operator, step.dtype, step.arguments(self.tensor)).results
            self.shapes |= {value: tensor.shape for value, tensor in zip(step.results, results, strict=False)}

    def argument_counts(self, step: Step) -> Counter[str]:
        retyped = [use.value for use in step.uses if use.format is not (use.value.source or use.value).format]
        return Counter(literals=literal_felts(step.template), retyped=sum(prod(self.shape(v)) for v in retyped))

    def test_counts(self) -> Counter[str]:
        """Printing takes a step for each digit, and a negative integer is a felt of 76."""
        felts = [felt for value in self.plan.outputs for felt in to_felts(self.tensor(value))]
        literals = sum(literal_felts(self.tensor(value)) for value in self.plan.inputs)
        return Counter(test=1, literals=literals, felts=len(felts), digits=sum(len(str(felt)) for felt in felts))
