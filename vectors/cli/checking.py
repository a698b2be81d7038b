"""`fpvec check`."""

from typing import Annotated

import typer

from vectors import checker
from vectors.cli.app import AsJson, app, counted, print_json, progress
from vectors.reader import load


@app.command()
def check(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Files or folders, or -.")] = None,
    most: Annotated[int, typer.Option(min=0, help="How many mismatches to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Check cases that carry answers, from anywhere, against the twin."""
    with progress("Checking cases") as advance:
        report = checker.check(counted(load(*paths or ["-"]), advance), most=most)
    if as_json:
        print_json(report)
    else:
        print(report)
    raise typer.Exit(0 if report.ok else 1)
