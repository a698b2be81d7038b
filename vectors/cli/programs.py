"""`fpvec cairo`, `encode` and `compare`, where their argument is a model."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from vectors.cairo import Comparison, read_output
from vectors.cli.app import prompt_for
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

if TYPE_CHECKING:
    from vectors.models import Model
    from vectors.models.inputs.samples import Sample

_PANEL = "For MODEL.onnx"

Inputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="FILE", help="Its inputs, as for `fpvec run`.", rich_help_panel=_PANEL),
]
Row: TypeAlias = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Take only this input, counting from 1.", rich_help_panel=_PANEL)
]
Outputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--output", metavar="NAME", help="A value to give in place of its outputs.", rich_help_panel=_PANEL),
]
RealType: TypeAlias = Annotated[
    str | None,
    typer.Option("--dtype", metavar="TYPE", help="What floats become. By default, fp16x16.", rich_help_panel=_PANEL),
]
RoundingName: TypeAlias = Annotated[
    str | None,
    typer.Option("--rounding", metavar="HOW", help="From floats: truncate or nearest.", rich_help_panel=_PANEL),
]
Header: TypeAlias = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether a table's first row is a header.", rich_help_panel=_PANEL),
]
SkipLines: TypeAlias = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Pass over the first lines of each file.", rich_help_panel=_PANEL)
]
Decimal: TypeAlias = Annotated[
    str | None, typer.Option(metavar="MARK", help="A table's decimal mark, . or ,", rich_help_panel=_PANEL)
]


@dataclass(frozen=True)
class ModelOptions:
    """Each field is named as its option is, and is `None` unless that was given."""

    input: list[str] | None
    row: int | None
    output: list[str] | None
    dtype: str | None
    rounding: str | None
    header: bool | None
    skip_lines: int | None
    decimal: str | None


def model_among(paths: list[str] | None, options: ModelOptions, **for_cases: object) -> Path | None:
    """The model, if the arguments name one. Raises `BadInput` for an option that would then have no effect."""
    models = [path for path in paths or () if Path(path).suffix.lower() == ".onnx"]
    if models and len(paths or ()) > 1:
        raise BadInput("give one model alone; its inputs go after --input")
    unused = for_cases if models else {field.name: getattr(options, field.name) for field in fields(options)}
    for name, value in unused.items():
        if value is not None:
            problem = "this is for cases, not for a model" if models else "this is only for a model, MODEL.onnx"
            raise BadInput(problem, f"--{name.replace('_', '-')}")
    return Path(models[0]) if models else None


def write_program(path: Path, options: ModelOptions, out: Path, *, force: bool) -> object:
    from vectors import models

    if not options.input:
        reading = {
            "row": options.row,
            "header": options.header,
            "skip-lines": options.skip_lines,
            "decimal": options.decimal,
        }
        for name, value in reading.items():
            if value is not None:
                raise BadInput("this is about the inputs, so give --input too", f"--{name}")
    with _opened(path, options, options.input) as (model, inputs):
        return models.write_program(model, out, inputs, force=force)


def encode_input(path: Path, options: ModelOptions, runner: str) -> str:
    from vectors import models

    with _opened(path, options, options.input or ["-"]) as (model, inputs):
        given, *others = islice(inputs, 2)
        if others:
            raise BadInput("there are several inputs, and a runner takes one; give --row")
        return models.encode_input(model, given, runner)


def compare_output(
    path: Path, options: ModelOptions, log: str, *, label: str | None, partial: bool, most: int
) -> Comparison:
    from vectors import models

    if log == "-" and "-" in (options.input or ["-"]):
        raise BadInput(
            "standard input is the runner's output, so name the file that holds the model's inputs", "--input"
        )
    with _opened(path, options, options.input or ["-"]) as (model, inputs):
        return models.compare_output(model, inputs, read_output(log), label=label, partial=partial, most=most)


@contextmanager
def _opened(path: Path, options: ModelOptions, files: list[str] | None) -> Iterator[tuple["Model", Iterable["Sample"]]]:
    """The model and its inputs. After their use come the notes that `fpvec run` gives."""
    from vectors import models

    model = models.Model(path, options.dtype or "fp16x16", options.rounding or "truncate", options.output or ())
    skipped: list[str] = []
    inputs: Iterable[Sample] = ()
    if files:
        prompt_for(*files)
        inputs = models.read_inputs(
            model.inputs,
            *files,
            header=options.header,
            skip_lines=options.skip_lines or 0,
            decimal=options.decimal,
            on_skip=skipped.append,
        )
    if options.row:
        before = sum(1 for _ in islice(inputs, min(options.row - 1, sys.maxsize)))
        if not (inputs := list(islice(inputs, 1))):
            raise BadInput(f"the last input is number {before}", "--row")
    yield model, inputs
    print_notes(model, skipped)


def print_notes(model: "Model", skipped: list[str], *, shows_positions: bool = True) -> None:
    """`skipped` holds the places of rows that were passed over. Raw output shows a text label by its position."""
    if skipped:
        print(f"fpvec: note: passed over {plural(len(skipped), 'row')}, such as {skipped[0]}", file=sys.stderr)
    for name, labels in model.labels.items() if shows_positions else ():
        print(f"fpvec: note: the output {brief(name)} holds positions in {list(labels)}", file=sys.stderr)
    for note in (*model.rewrites, *model.departures):
        print(f"fpvec: note: {note}", file=sys.stderr)
