"""`fpvec cairo`, `encode`, `decode` and `compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vectors import cairo
from vectors.cli.app import (
    AlwaysJson,
    AsJson,
    Force,
    InputFile,
    OutFolder,
    Paths,
    app,
    print_json,
    print_report,
    prompt_for,
    reading,
)
from vectors.errors import BadInput
from vectors.files.reader import load
from vectors.files.replacing import replacing

CaseId = Annotated[str | None, typer.Option("--id", help="The case to take from a file of several.")]
Label = Annotated[str | None, typer.Option(help="Take the printed value that has this label.")]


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
) -> None:
    """Write vectors as a Scarb package of strict tests."""
    with reading(paths, "Writing tests") as cases:
        written = cairo.write_package(cases, out, function=function, dependency=dependency, force=force)
    print_report(written, as_json)


@app.command()
def encode(
    runner: Annotated[str, typer.Option(help=f"One of {', '.join(cairo.RUNNERS)}.")],
    case: InputFile = "-",
    case_id: CaseId = None,
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    force: Force = False,
) -> None:
    """Write a case's arguments as a runner takes them."""
    with reading([case]) as cases:
        text = cairo.encode(cairo.select(cases, case_id), runner)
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
    case: Annotated[str, typer.Argument(help="A case; for a test run's log, also a vector file or folder.")],
    output: Annotated[str, typer.Argument(help="What the runner printed: a file, or - for standard input.")] = "-",
    case_id: CaseId = None,
    label: Label = None,
    partial: Annotated[bool, typer.Option("--partial", help="Allow cases that did not run.")] = False,
    most: Annotated[int, typer.Option(min=0, help="How many failures to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Compare what a Cairo runner printed with the twin's answer."""
    if case == output == "-":
        raise BadInput("only one of CASE and OUTPUT can be standard input")
    prompt_for(case, output)
    cases = load(case) if case_id is None else cairo.select(load(case), case_id)
    comparison = cairo.compare(cases, cairo.read_output(output), label=label, partial=partial, most=most)
    print_report(comparison, as_json)
    raise typer.Exit(0 if comparison.ok else 1)
