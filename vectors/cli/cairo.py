"""`fpvec cairo`, and the arguments that `encode`, `decode` and `compare` share with it."""

from pathlib import Path
from typing import Annotated

import typer

import vectors
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson, Force, OutFolder, Paths
from vectors.cli.streams import print_report, reading, split_functions
from vectors.support.errors import BadInput
from vectors.support.text import brief

CaseId = Annotated[str | None, typer.Option("--id", help="The case to take from a file of several.")]
Label = Annotated[str | None, typer.Option(help="Take the printed value that has this label.")]


def split_sources(arguments: list[str] | None, *names: str) -> tuple[list[str], list[str]]:
    """The functions, and a source for each name."""
    functions, sources = split_functions(arguments)
    if len(sources) > len(names):
        raise BadInput(f"expected only {' and '.join(names)}, but there is also {brief(sources[len(names)])}")
    return functions, sources + ["-"] * (len(names) - len(sources))


def model_among(paths: list[str], options: ModelOptions, **for_cases: object) -> "vectors.models.Model | None":
    """The model, if the arguments name one. Raises `BadInput` for an option that would then have no effect."""
    if not any(Path(path).suffix.lower() == ".onnx" for path in paths):
        options.refuse("this is only for a model, MODEL.onnx")
        return None
    if len(paths) > 1:
        raise BadInput("give one model alone; its inputs go after --input")
    for name, value in for_cases.items():
        if value is not None:
            raise BadInput("this is for cases, not for a model", f"--{name}")
    return options.model(Path(paths[0]))


@with_model_options
def command(
    out: OutFolder,
    paths: Paths = None,
    function: Annotated[
        str | None, typer.Option(help="Your function, to call in Orion's place: my::concat, or my::{op}_{dtype}.")
    ] = None,
    dependency: Annotated[Path | None, typer.Option(help="The folder of the Scarb package that holds it.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    *,
    options: ModelOptions,
) -> None:
    """Write vectors as a Scarb package of strict tests, or MODEL.onnx as a whole program."""
    if model := model_among(paths or [], options, function=function, dependency=dependency):
        with options.inputs_of(model, needs_inputs=False) as inputs:
            print_report(vectors.models.write_program(model, out, inputs, force=force), as_json)
        return
    with reading(paths, "Writing tests") as cases:
        written = vectors.cairo.write_package(cases, out, function=function, dependency=dependency, force=force)
    print_report(written, as_json)
