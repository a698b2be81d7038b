"""`fpvec accuracy`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fixedpoint import Format
from vectors import accuracy
from vectors.accuracy import exhaustive
from vectors.accuracy.measuring import SAMPLES
from vectors.accuracy.plotting import check_plot
from vectors.cases.selection import named_formats
from vectors.cli.app import app, counted, print_json, progress, split_functions
from vectors.cli.options import AsJson, Force, Ranges, Types
from vectors.support.errors import BadInput
from vectors.support.pictures import check_picture


@app.command("accuracy")
def measure_accuracy(
    functions: Annotated[
        list[str] | None,
        typer.Argument(metavar="FUNCTION", help="Such as exp or sin_fast, or your own FILE.py:NAME. By default, all."),
    ] = None,
    dtype: Types = None,
    low: Annotated[str | None, typer.Option(help="The least input, in place of the working range's.")] = None,
    high: Annotated[str | None, typer.Option(help="The greatest input, likewise.")] = None,
    truth: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="What your own function should give, in real numbers.")
    ] = None,
    ranges: Ranges = None,
    samples: Annotated[
        int | None, typer.Option(help=f"How many inputs to try. By default {SAMPLES}, or 10000 for your own function.")
    ] = None,
    every_input: Annotated[
        bool, typer.Option("--exhaustive", help="Try every input of FP16x16 or FP8x23, in place of samples.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw error against input.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure the number functions against mpmath: their errors, and where they panic though the result fits."""
    if own := split_functions(functions)[0]:
        if len(functions or ()) > 1 or len(formats := named_formats(dtype)) > 1:
            raise BadInput("measure your own function alone, and for one type")
        if low is not None or high is not None:
            raise BadInput("for your own function, write --range NAME=LOW:HIGH", "--high" if low is None else "--low")
        if every_input:
            raise BadInput("this is only for the number functions, such as exp", "--exhaustive")
        _measure_own(own[0], truth, ranges or [], next(iter(formats), None), samples, plot, force, as_json)
        return
    if truth or ranges:
        raise BadInput("this is only for your own function, FILE.py:NAME", "--truth" if truth else "--range")
    samples = SAMPLES if samples is None else samples
    dtype = dtype or ([f.name for f in exhaustive.TYPES] if every_input else None)
    studies = accuracy.studies(*functions or (), dtype=dtype, low=low, high=high, samples=samples)
    if plot:
        check_plot(plot, len(studies))
    results: Sequence[accuracy.Accuracy]
    with progress("Measuring", sum(map(exhaustive.inputs_of, studies)) if every_input else len(studies)) as advance:
        if every_input:
            results = [accuracy.exhaust(study, advance) for study in studies]
        else:
            results = [study.run() for study in counted(studies, advance)]
    if as_json:
        print_json({"results": list(map(accuracy.as_json, results))})
    else:
        print(accuracy.table(results))
    if plot:
        accuracy.plot(results, plot, force=force)


def _measure_own(
    function: str,
    truth: str | None,
    ranges: list[str],
    dtype: Format | None,
    samples: int | None,
    plot: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    from vectors.accuracy import own
    from vectors.support.ranges import read_ranges

    if plot:
        check_picture(plot)
    samples = own.SAMPLES if samples is None else samples
    with progress("Measuring", samples) as advance:
        result = own.measure(function, truth, read_ranges(ranges), dtype=dtype, samples=samples, advance=advance)
    if as_json:
        print_json({"results": [own.as_json(result)]})
    else:
        print(own.table(result))
    if plot:
        own.plot(result, plot, force=force)
