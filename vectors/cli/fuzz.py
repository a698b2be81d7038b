"""`fpvec fuzz`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import vectors
from vectors.cli.generate import chosen_suites
from vectors.cli.options import AsJson, EqualZeros, Force, OutFolder, Ranges, Types
from vectors.cli.streams import print_report, progress
from vectors.files.reader import load
from vectors.generating.generator import SweptRange
from vectors.support.errors import BadInput


def command(
    command: Annotated[
        str, typer.Option(help="The port: it reads a JSON case on each line, and prints an answer on each line.")
    ],
    ops: Annotated[
        list[str] | None, typer.Argument(metavar="OP", help="Names, patterns such as 'sweep.*', or FILE.py:NAME.")
    ] = None,
    dtype: Types = None,
    ranges: Ranges = None,
    seconds: Annotated[
        float | None, typer.Option("--seconds", "--time", help="How long to draw cases. By default 10, unless --count.")
    ] = None,
    count: Annotated[int | None, typer.Option(help="Stop after this many cases, for a run that repeats.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same cases in order. By default 0.")] = None,
    cases: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Ask all the cases of this file or folder first.")
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds that the port may take over one case.")] = 20,
    equal_zeros: EqualZeros = False,
    out: OutFolder = Path("fuzz-failures"),
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Hunt for a case that a port gets wrong, shrink it and save it. A sweep is bisected to its first wrong input."""
    if not (ops or cases):
        raise BadInput("name the operators that the port has, such as 'fp.*'; or '*' for all", "OP")
    if out.exists() and not out.is_dir():
        raise BadInput("this is not a folder", "--out")
    chosen = chosen_suites(ops, ranges, dtype=dtype, seed=seed or 0) if ops else []
    if ranges and (not ops or any(isinstance(suite, SweptRange) for suite in chosen)):
        raise BadInput("this is for the cases that are drawn of number operators and your own functions", "--range")
    with progress("Asking the port") as advance:
        report = vectors.fuzzing.fuzz(
            *chosen,
            command=command,
            dtype=dtype,
            cases=load(*cases) if cases else None,
            seconds=seconds,
            count=count,
            seed=seed,
            timeout=timeout,
            equal_zeros=equal_zeros,
            advance=advance,
        )
    try:
        report.save(out, force=force)
    finally:
        print_report(report, as_json)
    if report.failure:
        sys.stdout.flush()
        raise BadInput(report.failure)
    raise typer.Exit(0 if report.ok else 1)
