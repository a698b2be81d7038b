"""Writing a model as a Scarb package: its weights, its `main`, and a test for each input."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from vectors.cairo.write.package import package_name, project_files, skipped_lines
from vectors.cairo.write.source import declarations
from vectors.cairo.write.tests import tests_by_operator
from vectors.models.gas.estimate import Gas, estimate_gas
from vectors.models.inputs.shapes import without_batch
from vectors.models.model import Model
from vectors.models.plan.plan import Plan
from vectors.models.program.cases import ModelCase, model_cases
from vectors.models.program.main import constant_count, program_sources
from vectors.models.weights.writer import check_size
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural, printable

_EARLIER_FILES = ("src/tests.cairo", "src/tests/*.cairo", "src/weights/**/*.cairo")


class WrittenProgram(msgspec.Struct):
    """What `write_program` did. `skipped` counts the inputs that have no test, by reason."""

    package: str
    calls: int
    tests: int
    panics: int
    """How many of the tests expect one."""
    skipped: dict[str, int]
    gas: Gas

    def __str__(self) -> str:
        tests = plural(self.tests, "test")
        if self.panics:
            tests += f" ({self.panics} of a panic)"
        heading = f"Wrote a main of {plural(self.calls, 'call')}, its weights and {tests} to {self.package}"
        return "\n".join([*map(printable, [heading, *skipped_lines(self.skipped)]), "", str(self.gas)])


def write_program(
    model: Model, folder: str | os.PathLike[str], inputs: Iterable[Any] = (), *, force: bool = False
) -> WrittenProgram:
    """Write a package whose `main` makes the calls that `model.run` makes, with a strict test for each input.

    The calls are for one set of shapes: those of the inputs, or else the declared ones with a batch of one.
    """
    root, rest = Path(folder), iter(inputs)
    first = list(islice(rest, 1))
    plan = model.plan(next(model.groups(first)).shapes) if first else _usual_plan(model)
    check_size(constant_count(plan))
    gas = estimate_gas(plan, model.batch(next(model.groups(first))) if first else None)
    series, skipped = tests_by_operator(_numbered(model_cases(model, chain(first, rest)), plan))
    files = project_files(root, package_name(root))
    for tests in series:  # There is only that of `main`, or none.
        modules = tests.sources("inputs")
        files |= {root / "src" / "tests" / f"{name}.cairo": source for name, source in modules.items()}
        files[root / "src" / "tests.cairo"] = declarations(modules)
    files |= program_sources(plan, model.graph.texts, root / "src", with_tests=bool(series))
    write_sources(root, files, _EARLIER_FILES, force=force)
    calls = sum(len(layer.steps) for layer in plan.layers)
    count, panics = (series[0].count, series[0].panics) if series else (0, 0)
    return WrittenProgram(str(root), calls, count, panics, skipped, gas)


def _numbered(cases: Iterable[ModelCase], plan: Plan) -> Iterator[ModelCase]:
    """Each case with its input's number as a flag. Raises `BadInput` for one that the plan's `main` cannot take."""
    for number, case in enumerate(cases, 1):
        if (shapes := _shapes(case.main.plan)) != _shapes(plan):
            problem = f"one main is for one shape, {_shapes(plan)}, and this input has {shapes}; give --row"
            raise BadInput(problem, place=case.place)
        case.flags = (f"Input_{number}",)
        yield case


def _shapes(plan: Plan) -> str:
    return " and ".join(str(list(value.shape or ())) for value in plan.inputs)


def _usual_plan(model: Model) -> Plan:
    shapes = [port.shape if (rest := without_batch(port)) is None else (1, *rest) for port in model.inputs]
    for port, shape in zip(model.inputs, shapes, strict=True):
        if shape is None or None in shape:
            raise BadInput(f"the model leaves the shape of {brief(port.name)} open; give an --input to show it")
    return model.plan(tuple(shapes))
