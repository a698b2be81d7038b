"""`fpvec generate` and `eval`."""

import re
import sys
from typing import Annotated

import typer

import vectors
from vectors.cases.case import evaluate
from vectors.cli.app import app, print_json, print_report, progress, reading, split_functions
from vectors.cli.options import AsJson, Force, OutFolder, Paths, Ranges, Types
from vectors.errors import BadInput, brief, plural, printable
from vectors.files import writer
from vectors.generating import generator, sweeping

OperatorNames = Annotated[
    list[str] | None,
    typer.Argument(metavar="OP", help="Names, patterns such as 'fp.*', or your own FILE.py:NAME. By default, all."),
]


@app.command()
def generate(
    out: OutFolder,
    ops: OperatorNames = None,
    dtype: Types = None,
    level: Annotated[int, typer.Option(help="1 to 3. Each holds the one below and is 100 times as large.")] = 1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same bytes.")] = 0,
    count: Annotated[int | None, typer.Option(help="Cases in each file, in place of the level's number.")] = None,
    shape: Annotated[str | None, typer.Option(help="The main input's shape, such as 1,64,28,28.")] = None,
    ranges: Ranges = None,
    compress: Annotated[bool, typer.Option("--gzip", help="Compress each file.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write test vectors: a JSON file for each operator and type, and a manifest."""
    dimensions = None if shape is None else _parse_shape(shape)
    functions, names = split_functions(ops)
    if shape and functions:
        raise BadInput("your own function takes numbers, which have no shape", "--shape")
    given = vectors.functions.read_ranges(ranges) if ranges else {}
    own = []
    for function in functions:
        own += vectors.functions.suites(function, given, dtype=dtype, level=level, seed=seed, count=count)
    suites = list[generator.Suite](own)
    if names or not functions:
        suites += generator.suites(*names, dtype=dtype, level=level, seed=seed, count=count, shape=dimensions)
    if ranges and not functions:
        if list(given) != ["x"] or count or shape:
            raise BadInput("for a sweep, give one range as x=LOW:HIGH, and no --count or --shape", "--range")
        suites = [sweeping.over_range(suite, given["x"]) for suite in suites]
    with progress("Generating cases") as advance:
        files = writer.write(suites, out, compress=compress, force=force, advance=advance)
    cases = sum(file.count for file in files)
    if as_json:
        print_json({"cases": cases, "files": files})
    else:
        print(f"Wrote {plural(cases, 'case')} in {plural(len(files), 'file')} to {printable(str(out))}")
        for suite in own:
            print(suite.findings())


def _parse_shape(text: str) -> list[int]:
    dimensions = re.split(r"\s*[,xX]\s*", text.strip("()[] ").rstrip(","))
    if not all(dimension.isdecimal() and len(dimension) <= 10 for dimension in dimensions):
        raise BadInput(f"expected whole numbers such as 1,64,28,28, got {brief(text)}", "--shape")
    return list(map(int, dimensions))


@app.command("eval")
def evaluate_cases(
    paths: Paths = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show each arithmetic step, with its raw values.")] = False,
    most: Annotated[int, typer.Option(min=0, help="How many steps of each case to show.")] = 1000,
    as_json: Annotated[bool, typer.Option("--json", help="Print the steps as JSON, as answers always are.")] = False,
) -> None:
    """Answer cases: each comes out on a line, in order, with "ok", "panic" or "unsupported"."""
    is_piped = "-" in (split_functions(paths)[1] or ["-"])
    with reading(paths) as cases:
        for case in cases if steps else evaluate(cases):
            if steps:
                print_report(vectors.porting.steps(case, most=most), as_json)
            else:
                print_json(case.to_json())
            if is_piped:  # the program at the other end of the pipe may wait for each answer
                sys.stdout.flush()
