"""`fpvec accuracy`."""

from pathlib import Path
from typing import Annotated

import typer

from vectors import accuracy
from vectors.accuracy.measuring import SAMPLES
from vectors.accuracy.plotting import check_plot
from vectors.cli.app import AsJson, Force, Types, app, counted, print_json, progress


@app.command("accuracy")
def measure_accuracy(
    functions: Annotated[
        list[str] | None, typer.Argument(metavar="FUNCTION", help="Such as exp or sin_fast. By default, all.")
    ] = None,
    dtype: Types = None,
    low: Annotated[str | None, typer.Option(help="The least input, in place of the working range's.")] = None,
    high: Annotated[str | None, typer.Option(help="The greatest input, likewise.")] = None,
    samples: Annotated[int, typer.Option(help="How many inputs to spread over the range.")] = SAMPLES,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw error against input.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure the number functions against mpmath: their errors, and where they panic though the result fits."""
    studies = accuracy.studies(*functions or (), dtype=dtype, low=low, high=high, samples=samples)
    if plot:
        check_plot(plot, len(studies))
    with progress("Measuring", len(studies)) as advance:
        results = [study.run() for study in counted(studies, advance)]
    if as_json:
        print_json({"results": list(map(accuracy.as_json, results))})
    else:
        print(accuracy.table(results))
    if plot:
        accuracy.plot(results, plot, force=force)
