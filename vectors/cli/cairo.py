"""`fpvec cairo`, `encode`, `decode` and `compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vectors import cairo
from vectors.cairo.arguments import encode_file
from vectors.cli import programs
from vectors.cli.app import app, load_with, print_json, print_report, prompt_for, reading, split_functions
from vectors.cli.options import AlwaysJson, AsJson, Force, InputFile, OutFolder, Paths
from vectors.support.drafts import replacing
from vectors.support.errors import BadInput
from vectors.support.text import brief

CaseId = Annotated[str | None, typer.Option("--id", help="The case to take from a file of several.")]
Label = Annotated[str | None, typer.Option(help="Take the printed value that has this label.")]


def _split(arguments: list[str] | None, *names: str) -> tuple[list[str], list[str]]:
    """The functions, and a source for each name."""
    functions, sources = split_functions(arguments)
    if len(sources) > len(names):
        raise BadInput(f"expected only {' and '.join(names)}, but there is also {brief(sources[len(names)])}")
    return functions, sources + ["-"] * (len(names) - len(sources))


@app.command("cairo")
def write_tests(
    out: OutFolder,
    paths: Paths = None,
    function: Annotated[
        str | None, typer.Option(help="Your function, to call in Orion's place: my::concat, or my::{op}_{dtype}.")
    ] = None,
    dependency: Annotated[Path | None, typer.Option(help="The folder of the Scarb package that holds it.")] = None,
    force: Force = False,
    as_json: AsJson = False,
    inputs: programs.Inputs = None,
    row: programs.Row = None,
    outputs: programs.Outputs = None,
    dtype: programs.RealType = None,
    rounding: programs.RoundingName = None,
    header: programs.Header = None,
    skip_lines: programs.SkipLines = None,
    decimal: programs.Decimal = None,
) -> None:
    """Write vectors as a Scarb package of strict tests, or MODEL.onnx as a whole program."""
    options = programs.ModelOptions(inputs, row, outputs, dtype, rounding, header, skip_lines, decimal)
    if model := programs.model_among(paths, options, function=function, dependency=dependency):
        print_report(programs.write_program(model, options, out, force=force), as_json)
        return
    with reading(paths, "Writing tests") as cases:
        written = cairo.write_package(cases, out, function=function, dependency=dependency, force=force)
    print_report(written, as_json)


@app.command()
def encode(
    runner: Annotated[str, typer.Option(help=f"One of {', '.join(cairo.RUNNERS)}.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE.py:NAME] CASE", help="A file, or by default standard input."),
    ] = None,
    case_id: CaseId = None,
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    force: Force = False,
    inputs: programs.Inputs = None,
    row: programs.Row = None,
    outputs: programs.Outputs = None,
    dtype: programs.RealType = None,
    rounding: programs.RoundingName = None,
    header: programs.Header = None,
    skip_lines: programs.SkipLines = None,
    decimal: programs.Decimal = None,
) -> None:
    """Write a case's arguments, a tensor, or the input of MODEL.onnx, as a runner takes them."""
    options = programs.ModelOptions(inputs, row, outputs, dtype, rounding, header, skip_lines, decimal)
    functions, (case,) = _split(arguments, "CASE")
    if model := programs.model_among([*functions, case], options, id=case_id):
        text = programs.encode_input(model, options, runner)
    else:
        prompt_for(case)
        if functions:
            text = cairo.encode(cairo.select(load_with(functions, case), case_id), runner)
        else:
            text = encode_file(case, runner, case_id)
    if out is not None and out != Path("-"):
        with replacing(out, force=force) as stream:
            stream.write(text.encode())
    elif sys.stdout.isatty():
        print(text.rstrip())
    else:
        sys.stdout.buffer.write(text.encode())


@app.command()
def decode(
    file: InputFile = "-",
    cairo_type: Annotated[
        str | None, typer.Option("--type", help="The result's type, such as 'Tensor<fp16x16>'. A test log needs none.")
    ] = None,
    label: Label = None,
    as_json: AlwaysJson = True,
) -> None:
    """Read what any Cairo runner printed, and give {"ok": ...} or {"panic": ...}."""
    prompt_for(file)
    print_json(cairo.decode(cairo.read_output(file), cairo_type, label=label))


@app.command()
def compare(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[FILE.py:NAME] CASE [OUTPUT]",
            help="CASE is a case or MODEL.onnx; for a test run's log, also vectors. OUTPUT is what the runner printed: "
            "a file, or by default standard input. FILE.py:NAME answers the cases of own.NAME.",
        ),
    ],
    case_id: CaseId = None,
    label: Label = None,
    partial: Annotated[bool, typer.Option("--partial", help="Allow cases that did not run.")] = False,
    most: Annotated[int, typer.Option(min=0, help="How many failures to show.")] = 20,
    as_json: AsJson = False,
    inputs: programs.Inputs = None,
    row: programs.Row = None,
    outputs: programs.Outputs = None,
    dtype: programs.RealType = None,
    rounding: programs.RoundingName = None,
    header: programs.Header = None,
    skip_lines: programs.SkipLines = None,
    decimal: programs.Decimal = None,
) -> None:
    """Compare what a Cairo runner printed with the twin's answer."""
    functions, (case, output) = _split(arguments, "CASE", "OUTPUT")
    if case == output == "-":
        raise BadInput("only one of CASE and OUTPUT can be standard input")
    prompt_for(case, output)
    options = programs.ModelOptions(inputs, row, outputs, dtype, rounding, header, skip_lines, decimal)
    if model := programs.model_among([*functions, case], options, id=case_id):
        comparison = programs.compare_output(model, options, output, label=label, partial=partial, most=most)
    else:
        loaded = load_with(functions, case)
        cases = loaded if case_id is None else cairo.select(loaded, case_id)
        comparison = cairo.compare(cases, cairo.read_output(output), label=label, partial=partial, most=most)
    print_report(comparison, as_json)
    raise typer.Exit(0 if comparison.ok else 1)
