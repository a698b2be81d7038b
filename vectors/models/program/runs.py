"""A model's runs as cases of one operator, `model.main`, so that they are tested and compared as any case is."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from fixedpoint import Format
from ops.core.registry import Operator
from ops.core.signatures import Signature
from ops.core.tensor import Tensor
from ops.core.traits import TRAITS, Trait
from vectors import cairo
from vectors.cairo.output import Output
from vectors.cairo.runners import scan
from vectors.cairo.selection import ids_in
from vectors.cases import codec
from vectors.cases.case import Case, answer_of
from vectors.cases.codec import encode_sorted_json
from vectors.models.batches import Batch
from vectors.models.model import Model
from vectors.models.plan import Plan
from vectors.models.program.interface import arranged, parameters, result_kind, variable_names
from vectors.support.errors import BadInput


@dataclass(frozen=True, eq=False, kw_only=True)
class Main(Operator):
    """A plan's calls as one operator. It is in no registry, since it needs its model."""

    plan: Plan

    @property
    def trait(self) -> Trait:
        return TRAITS["tensor"]

    def __call__(self, dtype: Format, arguments: Sequence[Any], *, takes_cubit: bool = False) -> Any:
        return self.signature.run(dtype, arguments)  # so a panic still names the operator of Orion that raised it


class Run(Case):
    """One input. Its id stands for the twin's answer too, so a test of other weights cannot pass for it."""

    def __init__(self, main: Main, args: dict[str, Any], twin: dict[str, Any], place: str) -> None:
        id = hashlib.sha256(encode_sorted_json([args, twin])).hexdigest()[:16]
        super().__init__(main.name, main.types[0].name, args, id=id, place=place)
        self.main, self._twin = main, twin

    @property
    def operator(self) -> Operator:
        return self.main

    def answered(self) -> Case:
        return self.with_answer(self._twin)

    def with_answer(self, answer: dict[str, Any]) -> Case:
        run = Run(self.main, self.args, self._twin, self.place)
        run.answer, run.flags = answer, self.flags
        return run


def runs_of(model: Model, inputs: Iterable[Any]) -> Iterator[Run]:
    """A case for each input. Raises `BadInput` for one that does not fit the type, as no program can be given it."""
    main_for = cache(_main)
    for group in model.groups(inputs):
        batch = model.batch(group)
        main = main_for(batch.plan, batch.lacks_batch)
        for row, sample in enumerate(group.samples):
            if (failure := batch.failures.get(row)) and isinstance(failure.error, BadInput):
                raise failure.error
            pairs = zip(main.signature.parameters, batch.plan.inputs, strict=True)
            args = {p.name: codec.encode(p.kind, batch.tensor(row, value), model.dtype) for p, value in pairs}
            yield Run(main, args, answer_of(main, model.dtype, partial(_result, batch, row)), sample.place)


def encode_input(model: Model, given: Any, runner: str) -> str:
    """One input, as a runner takes the arguments of the model's `main`."""
    (run,) = runs_of(model, [given])
    return cairo.encode(run, runner)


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
    runs = list(runs_of(model, inputs))
    _check_is_of(runs, scan(output), label)
    return cairo.compare(runs, output, label=label, partial=partial, most=most)


def _check_is_of(runs: list[Run], output: Output, label: str | None) -> None:
    """`compare` would refuse these too, but in terms of vectors and their ids."""
    own = {run.id for run in runs}
    names = [] if label else [*output.tests, *(value.label for value in output.printed)]
    found = {id for name in names for id in ids_in(name)}
    if output.tests and found and found.isdisjoint(own):
        raise BadInput("none of the tests that ran is of these inputs; give the model and options that `cairo` had")
    if len(own) > 1 and not found and (output.results or output.printed or output.panics):
        raise BadInput(f"there are {len(own)} inputs, and the output does not say which one it is for; give --row")


def _main(plan: Plan, lacks_batch: bool) -> Main:
    def run(_: Format, tensors: Sequence[Tensor]) -> Any:
        return _result(Batch(plan, [tensor.codes[None] for tensor in tensors], {}, lacks_batch), 0)

    signature = Signature(parameters(plan, variable_names()), result_kind(plan), run)
    return Main("model.main", (plan.conversion.dtype,), (), lambda: signature, plan=plan)


def _result(batch: Batch, row: int) -> Any:
    if failure := batch.failures.get(row):
        raise failure.error
    return arranged(result_kind(batch.plan), (batch.tensor(row, value) for value in batch.plan.outputs))
