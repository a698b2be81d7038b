"""`fpvec accuracy`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vectors import accuracy
from vectors.accuracy import exhaustive, number_functions, own_functions
from vectors.accuracy.chart import check_plot
from vectors.cases.selection import named_formats
from vectors.cli.options import AsJson, Force, Ranges, Types
from vectors.cli.streams import print_json, progress, split_functions
from vectors.support.errors import BadInput
from vectors.support.ranges import read_ranges, split_ends


def command(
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
        int | None, typer.Option(help="How many inputs to try. By default 2001, or 10000 for your own function.")
    ] = None,
    every_input: Annotated[
        bool, typer.Option("--exhaustive", help="Try every input of FP16x16 or FP8x23, in place of samples.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw error against input.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure the number functions against mpmath: their errors, and where they panic though the result fits."""
    names, given = functions or [], read_ranges(ranges or ())
    if force and not plot:
        raise BadInput("this lets a plot replace a file, so give --plot too", "--force")
    if every_input and samples is not None:
        raise BadInput("--exhaustive tries every input, so leave this out", "--samples")
    if given and (low, high) != (None, None):
        raise BadInput("give the inputs either so, or with --low and --high", "--range")
    studies: list[Any]
    if split_functions(names)[0]:
        if len(names) > 1 or len(formats := named_formats(dtype)) > 1:
            raise BadInput("measure your own function alone, and for one type")
        if (low, high) != (None, None):
            raise BadInput("for your own function, write --range NAME=LOW:HIGH", "--high" if low is None else "--low")
        if every_input:
            raise BadInput("this is only for the number functions, such as exp", "--exhaustive")
        samples = own_functions.SAMPLES if samples is None else samples
        studies = [own_functions.study(names[0], truth, given, next(iter(formats), None), samples)]
    else:
        if truth is not None:
            raise BadInput("this is only for your own function, FILE.py:NAME", "--truth")
        if given:
            low, high = _ends_of_x(given)
        if every_input and not dtype:
            dtype = [f.name for f in exhaustive.TYPES]
        samples = number_functions.SAMPLES if samples is None else samples
        studies = accuracy.studies(*names, dtype=dtype, low=low, high=high, samples=samples)
    if plot:
        check_plot(plot, studies)
    total = sum(map(exhaustive.inputs_of, studies)) if every_input else samples * len(studies)
    with progress("Measuring", total) as advance:
        results = [accuracy.exhaust(study, advance) if every_input else study.run(advance) for study in studies]
    if as_json:
        print_json({"results": list(map(accuracy.as_json, results))})
    else:
        print(accuracy.table(results))
    if plot:
        accuracy.plot(results, plot, force=force)


def _ends_of_x(given: dict[str, str]) -> tuple[str, str]:
    """A number function's input is `a` in its cases, and `x` in its sweeps."""
    if list(given) not in (["x"], ["a"]):
        raise BadInput("a number function has one input, so give one range as x=LOW:HIGH", "--range")
    return split_ends(*given.values())
