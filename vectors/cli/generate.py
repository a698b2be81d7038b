"""`fpvec generate`."""

import re
from dataclasses import replace
from typing import Annotated, Any

import typer

import vectors
from vectors.cli.options import AsJson, Force, OutFolder, Ranges, Types
from vectors.cli.streams import print_json, progress, split_functions
from vectors.files import writer
from vectors.generating.generator import Suite, suites
from vectors.support.errors import BadInput
from vectors.support.ranges import inputs_named, read_ranges
from vectors.support.text import brief, plural, printable

OperatorNames = Annotated[
    list[str] | None,
    typer.Argument(metavar="OP", help="Names, patterns such as 'fp.*', or your own FILE.py:NAME. By default, all."),
]


def command(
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
    chosen = chosen_suites(ops, ranges, dimensions, dtype=dtype, level=level, seed=seed, count=count)
    with progress("Generating cases") as advance:
        files = writer.write(chosen, out, compress=compress, force=force, advance=advance)
    cases = sum(file.count for file in files)
    if as_json:
        print_json({"cases": cases, "files": files})
    else:
        print(f"Wrote {plural(cases, 'case')} in {plural(len(files), 'file')} to {printable(str(out))}")
        for findings in filter(None, (suite.findings() for suite in chosen)):
            print(findings)


def chosen_suites(ops: list[str] | None, ranges: Ranges, shape: list[int] | None = None, **options: Any) -> list[Suite]:
    """The suites of the operators and own functions on a command line, within its ranges."""
    (functions, names), given = split_functions(ops), read_ranges(ranges or ())
    if functions and shape is not None:
        raise BadInput("your own function takes numbers, which have no shape", "--shape")
    found: list[Suite] = [suite for function in functions for suite in vectors.functions.suites(function, **options)]
    if names or not functions:
        found += suites(*names, shape=shape, **options)
    # A sweep holds just its range, so the count, level and seed are for the other suites, if there are any.
    if "x" in given and not all(suite.operator.loops_over for suite in found):
        found = [replace(each, level=1, seed=0, count=None) if each.operator.loops_over else each for each in found]
    # A range is for every suite that has an input of its name. The first suite refuses any that is for none.
    unknown = {name for name in given if not any(inputs_named(name, suite.inputs) for suite in found)}
    for index, suite in enumerate(found):
        if its := {name: ends for name, ends in given.items() if name in unknown or inputs_named(name, suite.inputs)}:
            found[index] = suite.within(its)
    return found


def _parse_shape(text: str) -> list[int]:
    dimensions = re.split(r"\s*[,xX]\s*", text.strip("()[] ").rstrip(","))
    if not all(dimension.isdecimal() and len(dimension) <= 10 for dimension in dimensions):
        raise BadInput(f"expected whole numbers such as 1,64,28,28, got {brief(text)}", "--shape")
    return list(map(int, dimensions))
