"""`fpvec check`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from vectors.checking import checker
from vectors.checking.answers import load_answers
from vectors.cli.options import AsJson, EqualZeros, Force, Paths
from vectors.cli.streams import load_with, print_report, progress, prompt_for, split_functions
from vectors.support.errors import BadInput


def command(
    paths: Paths = None,
    answers: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Check these answers, joined to the cases by id; or -.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    most: Annotated[int, typer.Option(min=0, help="How many findings of each status to show and explain.")] = 20,
    equal_zeros: EqualZeros = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Check answers from anywhere against the twin: those that the cases carry, or those given by id."""
    functions, paths = split_functions(paths)
    paths = paths or ["-"]
    if junit == Path("-"):
        raise BadInput("name a file, since standard output holds the report", "--junit")
    if force and not junit:
        raise BadInput("only --junit writes a file", "--force")
    with ExitStack() as stack:
        watch = None
        if junit:
            from vectors.checking.junit import junit_report

            watch = stack.enter_context(junit_report(junit, force=force))
        if "-" in paths and "-" in (answers or ()):
            raise BadInput("standard input cannot hold both the cases and the answers; name the vector files")
        with progress("Checking cases", is_hidden=prompt_for(*paths)) as advance:
            given = load_answers(*answers) if answers else None
            cases = load_with(functions, *paths)
            report = checker.check(cases, given, most=most, equal_zeros=equal_zeros, watch=watch, advance=advance)
        print_report(report, as_json)
    raise typer.Exit(0 if report.ok else 1)
