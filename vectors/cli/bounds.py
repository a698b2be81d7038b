"""`fpvec bounds`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vectors.bounds.proof import SECONDS, prove
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson, Ranges
from vectors.cli.streams import print_report, progress
from vectors.support.ranges import read_ranges


@with_model_options
def command(
    subject: Annotated[
        str, typer.Argument(metavar="SUBJECT", help="FILE.py:NAME, an operator such as fp.exp, or MODEL.onnx.")
    ],
    options: ModelOptions,
    ranges: Ranges = None,
    seconds: Annotated[float, typer.Option(help="Give up after this long. More also tightens the bounds.")] = SECONDS,
    as_json: AsJson = False,
) -> None:
    """Prove that no input in the ranges panics, and bound the results; or give an input that does panic."""
    given = read_ranges(ranges or ())
    if Path(subject).suffix.lower() == ".onnx":
        model = options.model(Path(subject))
        with options.inputs_of(model, needs_inputs=False) as rows, progress("Safe", 1000) as advance:
            found = prove(model, given, inputs=rows if options.input else None, seconds=seconds, advance=advance)
    else:
        replace(options, dtype=None).refuse("this is only for a model, MODEL.onnx")
        with progress("Safe", 1000) as advance:
            found = prove(subject, given, dtype=options.dtype, seconds=seconds, advance=advance)
    print_report(found.to_json() if as_json else found, as_json)
    if not found.ok:
        raise typer.Exit(1)
