"""`fpvec cairo`, `encode`, `decode` and `compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vectors import cairo
from vectors.cli.app import AsJson, Force, InputFile, app, counted, print_json, progress
from vectors.errors import BadInput
from vectors.files import replacing
from vectors.reader import load

CaseId = Annotated[str | None, typer.Option("--id", help="The case to take from a file of several.")]
Label = Annotated[str | None, typer.Option(help="Take the printed value that has this label.")]


@app.command("cairo")
def write_tests(
    out: Annotated[Path, typer.Option(help="The package's folder.")],
    paths: Annotated[list[str] | None, typer.Argument(metavar="[VECTORS]...", help="Files or folders, or -.")] = None,
    function: Annotated[
        str | None, typer.Option(help="Your function, to call in Orion's place: my::concat, or my::{op}_{dtype}.")
    ] = None,
    dependency: Annotated[Path | None, typer.Option(help="The folder of the Scarb package that holds it.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write vectors as a Scarb package of strict tests."""
    with progress("Writing tests") as advance:
        cases = counted(load(*paths or ["-"]), advance)
        written = cairo.write_package(cases, out, function=function, dependency=dependency, force=force)
    if as_json:
        print_json(written)
    else:
        print(written)


@app.command()
def encode(
    runner: Annotated[str, typer.Option(help=f"One of {', '.join(cairo.RUNNERS)}.")],
    case: InputFile = "-",
    case_id: CaseId = None,
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    force: Force = False,
) -> None:
    """Write a case's arguments as a runner takes them."""
    text = cairo.encode(cairo.select(load(case), case_id), runner)
    if out is not None:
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
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Read what any Cairo runner printed, and give {"ok": ...} or {"panic": ...}."""
    print_json(cairo.decode(cairo.read_output(file), cairo_type, label=label))


@app.command()
def compare(
    case: Annotated[str, typer.Argument(help="A case; for a test run's log, also a vector file or folder.")],
    output: Annotated[str, typer.Argument(help="What the runner printed: a file, or - for standard input.")] = "-",
    case_id: CaseId = None,
    label: Label = None,
    most: Annotated[int, typer.Option(min=0, help="How many failures to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Compare what a Cairo runner printed with the twin's answer."""
    if case == output == "-":
        raise BadInput("only one of CASE and OUTPUT can be standard input")
    cases = load(case) if case_id is None else cairo.select(load(case), case_id)
    comparison = cairo.compare(cases, cairo.read_output(output), label=label, most=most)
    if as_json:
        print_json(comparison)
    else:
        print(comparison)
    raise typer.Exit(0 if comparison.ok else 1)
