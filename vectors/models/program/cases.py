"""A model's inputs as cases of one operator, `model.main`, so that they are tested and compared as any case is."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from fixedpoint import Format
from ops.core.kinds import Signature
from ops.core.tensor import Tensor
from ops.core.traits import TRAITS, Trait
from ops.registry import Operator
from vectors import cairo
from vectors.cairo.write.calls import MAIN
from vectors.cases import codec
from vectors.cases.case import Case, answer_of
from vectors.models.model import Model
from vectors.models.plan.plan import Plan
from vectors.models.program.main import arranged, parameters, result_kind
from vectors.models.run.batch import Batch
from vectors.support.errors import BadInput


@dataclass(frozen=True, eq=False, kw_only=True)
class Main(Operator):
    """A plan's calls as one operator. It is in no registry, since it needs its model."""

    plan: Plan

    @property
    def trait(self) -> Trait:
        return TRAITS["tensor"]

    def __call__(self, dtype: Format, arguments: Sequence[Any], *, takes_cubit: bool = False) -> Any:
        """Unlike an operator's own call, this leaves a panic with the name of Orion's operator that raised it."""
        return self.signature.run(dtype, arguments)


class ModelCase(Case):
    """One input of a model. It keeps the twin's answer, which was computed in a batch with the other inputs."""

    def __init__(self, main: Main, args: dict[str, Any], twin: dict[str, Any], place: str) -> None:
        super().__init__(main.name, main.types[0].name, args, place=place)
        self.main, self._twin = main, twin

    @property
    def operator(self) -> Operator:
        return self.main

    def answered(self) -> Case:
        return self.with_answer(self._twin)

    def with_answer(self, answer: dict[str, Any]) -> Case:
        case = copy(self)
        case.answer = answer
        return case


def model_cases(model: Model, inputs: Iterable[Any]) -> Iterator[ModelCase]:
    """A case for each input. Raises `BadInput` for one that does not fit the type, as no program can be given it."""
    main_for = cache(_main)
    for group in model.groups(inputs):
        batch = model.batch(group)
        main = main_for(batch.plan, batch.lacks_batch)
        for row in range(batch.size):
            if (failure := batch.failures.get(row)) and isinstance(failure.error, BadInput):
                raise failure.error
            pairs = zip(main.signature.parameters, batch.plan.inputs, strict=True)
            args = {p.name: codec.encode(p.kind, batch.tensor(row, value), model.dtype) for p, value in pairs}
            answer = answer_of(main, model.dtype, partial(_result, batch, row))
            yield ModelCase(main, args, answer, group.samples.place(row))


def encode_input(model: Model, given: Any, runner: str) -> str:
    """One input, as a runner takes the arguments of the model's `main`."""
    (case,) = model_cases(model, [given])
    return cairo.encode(case, runner)


def compare_output(
    model: Model,
    inputs: Iterable[Any],
    output: str | bytes,
    *,
    label: str | None = None,
    partial: bool = False,
    most: int = 20,
) -> cairo.Comparison:
    """Judge the log of the model's tests on these inputs, or what a runner printed for the only one."""
    return cairo.compare(model_cases(model, inputs), output, label=label, partial=partial, most=most)


def _main(plan: Plan, lacks_batch: bool) -> Main:
    def run(_: Format, tensors: Sequence[Tensor]) -> Any:
        return _result(Batch(plan, [tensor.codes[None] for tensor in tensors], {}, lacks_batch), 0)

    signature = Signature(parameters(plan), result_kind(plan), run)
    return Main(MAIN, (plan.conversion.dtype,), (), lambda: signature, plan=plan)


def _result(batch: Batch, row: int) -> Any:
    if failure := batch.failures.get(row):
        raise failure.error
    return arranged(result_kind(batch.plan), (batch.tensor(row, value) for value in batch.plan.outputs))
