"""`fpvec run`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vectors.cli.app import app, print_json, print_report, progress
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson, Force
from vectors.support.errors import BadInput
from vectors.support.text import plural, printable
from vectors.support.workers import counted

if TYPE_CHECKING:
    from vectors.models import Result


@contextmanager
def _with_bar(description: str, items: Iterable[Any], total: int | None) -> Iterator[Iterator[Any]]:
    with progress(description, total) as advance:
        yield counted(items, advance)


def _print_results(results: Iterable["Result"], total: int | None, *, as_json: bool) -> BadInput | None:
    """Print a line for every input, and return the first refusal."""
    refusal = None
    with ExitStack() as bar:
        results = bar.enter_context(_with_bar("Running", results, total))
        if sys.stdout.isatty():  # The lines would break into the bar, so they wait for it to go.
            results = list(results)
            bar.close()
        for result in results:
            if as_json:
                print_json(result.to_json())
            else:
                print(result)
            refusal = refusal or result.refused
    return refusal


@app.command()
@with_model_options
def run(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The model.")],
    options: ModelOptions,
    report: Annotated[
        bool, typer.Option("--report", help="Print each layer's range, headroom and error, and compare the types.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the report.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Write a case for each node, for `fpvec cairo`.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run an ONNX model as Orion would: its exact output, or its panic, for each input of --input or standard input."""
    from vectors import models
    from vectors.models.inputs.files import count_inputs
    from vectors.support.pictures import check_picture

    if force and not (plot or save):
        raise BadInput("no file is written without --plot or --save", "--force")
    if plot:
        check_picture(plot)
        if save and save.resolve() == plot.resolve():
            raise BadInput("--plot names the same file", "--save")
    with options.opened(model_file, shows_positions=as_json and not report) as (model, inputs):
        total = count_inputs(model.inputs, options.input[0]) if options.input and not options.row else None
        if save or (plot and not report):  # These need the inputs twice, and a stream can be read only once.
            inputs = list(inputs)
            total = len(inputs)
        if save:
            with _with_bar("Saving cases", inputs, total) as samples:
                count = models.save_cases(model, samples, save, force=force)
            print(f"Wrote {count} cases to {printable(str(save))}", file=sys.stderr)
        if report or plot:
            with _with_bar("Measuring", inputs, total) as samples:
                figures = models.explain(model, samples)
            if plot:
                models.plot_report(figures, plot, force=force)
        if report:
            print_report(figures, as_json)
            problem = f"each range and error leaves out {plural(figures.refused, 'refused input')}"
            refusal = BadInput(f"{problem}; without --report, each line gives its reason") if figures.refused else None
        else:
            refusal = _print_results(model.run_all(inputs), total, as_json=as_json)
    if refusal:
        raise refusal
