"""Writing a model as a Scarb package: its weights, its `main`, and a test for each input."""

import os
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from fixedpoint import Unsupported
from vectors.cairo.ids import with_repeats
from vectors.cairo.write.calls import call_of
from vectors.cairo.write.package import package_name, project_files, skipped_lines
from vectors.cairo.write.source import declarations
from vectors.cairo.write.tests import OperatorTests, with_expectation
from vectors.models.gas.estimate import Gas, estimate_gas
from vectors.models.inputs.shapes import without_batch
from vectors.models.model import Model
from vectors.models.plan import Plan
from vectors.models.program.cases import ModelCase, model_cases
from vectors.models.program.main import constant_count, program_sources
from vectors.models.weights.writer import check_size
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural, printable

MAX_TESTS = 10_000
MAX_TEST_CHARACTERS = 100_000_000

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
    written = WrittenProgram(str(root), sum(len(layer.steps) for layer in plan.layers), 0, 0, {}, gas)
    tests = _test_modules(plan, model_cases(model, chain(first, rest)), written)
    files = project_files(root, package_name(root))
    if tests:
        files |= {root / "src" / "tests" / f"{name}.cairo": source for name, source in tests.items()}
        files[root / "src" / "tests.cairo"] = declarations(tests)
    files |= program_sources(plan, model.graph.texts, root / "src", with_tests=bool(tests))
    write_sources(root, files, _EARLIER_FILES, force=force)
    return written


def _test_modules(plan: Plan, cases: Iterable[ModelCase], written: WrittenProgram) -> dict[str, str]:
    """The source of each module by name. The tests, and the inputs that get none, are counted in `written`."""
    tests = None
    for number, (given, is_repeat) in enumerate(with_repeats(cases), 1):
        assert isinstance(given, ModelCase)
        if (shapes := _shapes(given.main.plan)) != _shapes(plan):
            problem = f"one main is for one shape, {_shapes(plan)}, and this input has {shapes}; give --row"
            raise BadInput(problem, place=given.place)
        tests = tests or OperatorTests(call_of(given), is_main=True)
        try:
            if is_repeat:
                raise Unsupported("the input is a repeat")
            case = with_expectation(given)
            case.flags = (f"Input_{number}",)
            tests.add(case)
        except Unsupported as reason:
            written.skipped[str(reason)] = written.skipped.get(str(reason), 0) + 1
            continue
        written.tests += 1
        if case.panic is not None:
            written.panics += 1
        if tests.count > MAX_TESTS or tests.characters > MAX_TEST_CHARACTERS:
            limits = f"{MAX_TESTS:,} tests, or {MAX_TEST_CHARACTERS:,} characters of them"
            raise BadInput(f"this input is past the limit of {limits}", place=given.place)
    return tests.sources("inputs") if tests else {}


def _shapes(plan: Plan) -> str:
    return " and ".join(str(list(value.shape or ())) for value in plan.inputs)


def _usual_plan(model: Model) -> Plan:
    shapes = [port.shape if (rest := without_batch(port)) is None else (1, *rest) for port in model.inputs]
    for port, shape in zip(model.inputs, shapes, strict=True):
        if shape is None or None in shape:
            raise BadInput(f"the model leaves the shape of {brief(port.name)} open; give an --input to show it")
    return model.plan(tuple(shapes))
