"""Writing a model as a Scarb package: its weights, its `main`, and a test for each input."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from fixedpoint import Unsupported
from vectors.cairo.calls import call_of, with_expectation
from vectors.cairo.modules import Module
from vectors.cairo.package import project_files, skipped_lines
from vectors.cairo.selection import with_repeats
from vectors.cairo.spelling import Names
from vectors.models.inputs.samples import without_batch
from vectors.models.model import Model
from vectors.models.plan import Plan
from vectors.models.program.runs import Run, runs_of
from vectors.models.program.source import program_sources
from vectors.support.drafts import write_sources
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural, printable

MAX_TESTS = 10_000

_EARLIER_FILES = ("src/tests.cairo", "src/tests/*.cairo", "src/weights/**/*.cairo")
_TAKEN_BY_OTHERS = ("cubit", "starknet", "test", "tests", "test_plugin", "assert_macros", "cairo_test", "cairo_run")
_GAS = 10**13  # cairo-test's own limit, 2^32, stops a model of a few million products


class WrittenProgram(msgspec.Struct):
    """What `write_program` did. `skipped` counts the inputs that have no test, by reason."""

    package: str
    calls: int
    tests: int
    panics: int
    """How many of the tests expect one."""
    skipped: dict[str, int]

    def __str__(self) -> str:
        tests = f"{plural(self.tests, 'test')}" + f" ({self.panics} of a panic)" * bool(self.panics)
        heading = f"Wrote a main of {plural(self.calls, 'call')}, its weights and {tests} to {self.package}"
        return "\n".join(map(printable, [heading, *skipped_lines(self.skipped)]))


def write_program(
    model: Model, folder: str | os.PathLike[str], inputs: Iterable[Any] = (), *, force: bool = False
) -> WrittenProgram:
    """Write a package whose `main` makes the calls that `model.run` makes, with a strict test for each input.

    The calls are for one set of shapes: those of the inputs, or else the declared ones with a batch of one.
    """
    root, tests = Path(folder), _Tests()
    for run, is_repeat in with_repeats(runs_of(model, inputs)):
        assert isinstance(run, Run)
        tests.add(run, is_repeat)
    plan = tests.plan or _usual_plan(model)
    name = Names(_TAKEN_BY_OTHERS).new(root.resolve().name, "model").rstrip("_")
    files = project_files(root, name) | tests.sources(root / "src")
    files |= program_sources(plan, model.labels, root / "src", with_tests=bool(tests.count))
    write_sources(root, files, _EARLIER_FILES, force=force)
    calls = sum(len(layer.steps) for layer in plan.layers)
    return WrittenProgram(str(root), calls, tests.count, tests.panics, dict(tests.skipped))


class _Tests:
    def __init__(self) -> None:
        self.plan: Plan | None = None
        self.modules: list[Module] = []
        self.count = self.panics = 0
        self.skipped = Counter[str]()

    def add(self, run: Run, is_repeat: bool) -> None:
        self.plan = self.plan or run.main.plan
        if (shapes := _shapes(run.main.plan)) != _shapes(self.plan):
            problem = f"one main is for one shape, {_shapes(self.plan)}, and this input has {shapes}; give --row"
            raise BadInput(problem, place=run.place)
        if self.count == MAX_TESTS:
            raise BadInput(f"this input is past the limit of {MAX_TESTS:,} tests", place=run.place)
        try:
            if is_repeat:
                raise Unsupported("the input is a repeat")
            case = with_expectation(run)
            case.flags = (f"Input_{self.count + self.skipped.total() + 1}",)
            if not self.modules or self.modules[-1].is_full:
                self.modules.append(Module(call_of(run), "super::super::main", gas=_GAS))
            self.modules[-1].add(case)
        except Unsupported as reason:
            self.skipped[str(reason)] += 1
        else:
            self.count += 1
            self.panics += case.panic is not None

    def sources(self, folder: Path) -> dict[Path, str]:
        digits = len(str(len(self.modules)))
        named = {f"inputs_{number:0{digits}}": module for number, module in enumerate(self.modules, 1)}
        files = {folder / "tests" / f"{name}.cairo": module.source() for name, module in named.items()}
        return files | {folder / "tests.cairo": "".join(f"mod {name};\n" for name in named)} if self.count else {}


def _shapes(plan: Plan) -> str:
    return " and ".join(str(list(value.shape or ())) for value in plan.inputs)


def _usual_plan(model: Model) -> Plan:
    shapes = [port.shape if (rest := without_batch(port)) is None else (1, *rest) for port in model.inputs]
    for port, shape in zip(model.inputs, shapes, strict=True):
        if shape is None or None in shape:
            raise BadInput(f"the model leaves the shape of {brief(port.name)} open; give an --input to show it")
    return model.plan(tuple(shapes))
