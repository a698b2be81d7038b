"""`fpvec ops`."""

from typing import Annotated

import typer

import vectors
from vectors.cases.coverage import coverage_table, operators
from vectors.cases.selection import find_operators, named_formats
from vectors.cli.options import AsJson
from vectors.cli.streams import print_json
from vectors.support.errors import BadInput


def command(
    ops: Annotated[list[str] | None, typer.Argument(metavar="OP", help="Names, or patterns such as 'fp.*'.")] = None,
    dtype: Annotated[
        list[str] | None, typer.Option(metavar="T", help="The type to describe; by default, each operator's first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which operator works for which type; and of one that is named, its panics and constants."""
    rows, formats = operators(*ops or ()), named_formats(dtype)
    named = find_operators(name for name in ops or () if not set(name) & set("*?["))
    if formats and not named:
        raise BadInput("name an operator to describe in that type, without a pattern", "--dtype")
    descriptions = [vectors.porting.describe(op.name, f) for op in named for f in formats or op.types[:1]]
    if as_json:
        print_json({"operators": rows} | ({"descriptions": descriptions} if descriptions else {}))
    else:
        print(coverage_table(rows), *descriptions, sep="\n\n")
