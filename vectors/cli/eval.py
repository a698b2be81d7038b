"""`fpvec eval`."""

import sys
from typing import Annotated

import typer

import vectors
from vectors.cases.case import evaluate
from vectors.cli.options import Paths
from vectors.cli.streams import print_json, print_report, reading, split_functions
from vectors.support.errors import BadInput


def command(
    paths: Paths = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show each arithmetic step, with its raw values.")] = False,
    most: Annotated[
        int | None, typer.Option(min=0, help="How many steps of each case to show. By default 1000.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the steps as JSON, as answers always are.")] = False,
) -> None:
    """Answer cases: each comes out on a line, in order, with "ok", "panic" or "unsupported"."""
    if most is not None and not steps:
        raise BadInput("this limits the steps that are shown, so give --steps too", "--most")
    is_piped = "-" in (split_functions(paths)[1] or ["-"])
    with reading(paths) as cases:
        for case in cases if steps else evaluate(cases):
            if steps:
                print_report(vectors.porting.steps(case, most=1000 if most is None else most), as_json)
            else:
                print_json(case.to_json())
            if is_piped:  # The program at the other end of the pipe may wait for each answer.
                sys.stdout.flush()
