"""`fpvec run`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from vectors.cli.app import app, counted, print_json, print_report, progress
from vectors.cli.options import AsJson, Force
from vectors.cli.programs import print_notes
from vectors.errors import BadInput, plural, printable

if TYPE_CHECKING:
    from vectors.models import ModelReport, Result

RealType: TypeAlias = Annotated[
    str, typer.Option("--dtype", metavar="TYPE", help="What floats become: fp16x16, fp8x23, fp32x32, fp64x64, ...")
]
RoundingName: TypeAlias = Annotated[
    str, typer.Option("--rounding", metavar="HOW", help="From floats: truncate or nearest.")
]
Outputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--output", metavar="NAME", help="Give only this output, or the value of any node. It may be repeated."
    ),
]


@contextmanager
def _with_bar(description: str, items: Iterable[Any], total: int | None) -> Iterator[Iterator[Any]]:
    with progress(description, total) as advance:
        yield counted(items, advance)


def _print_results(results: Iterable["Result"], total: int | None, *, as_json: bool) -> BadInput | None:
    """A line for every input. Returns the first refusal."""
    refusal = None
    with ExitStack() as bar:
        results = bar.enter_context(_with_bar("Running", results, total))
        if sys.stdout.isatty():  # the lines would break into the bar, so they wait for it to go
            results = list(results)
            bar.close()
        for result in results:
            if as_json:
                print_json(result.to_json())
            else:
                print(result)
            refusal = refusal or result.refused
    return refusal


def _refusal_in(report: "ModelReport") -> BadInput | None:
    refused = sum(figures.refused for figures in report.types if figures.dtype == report.dtype)
    problem = f"the report leaves out {plural(refused, 'refused input')}; without --report, each line gives its reason"
    return BadInput(problem) if refused else None


@app.command()
def run(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The model.")],
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="FILE",
            help="Real numbers in .npy, CSV or JSON, an input to a row; or tensors in JSON or .cairo. "
            "Without it, standard input. A model with several inputs may take a file for each.",
        ),
    ] = None,
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether a table's first row is a header. By default, names are."),
    ] = None,
    skip_lines: Annotated[int, typer.Option(min=0, metavar="N", help="Pass over the first lines of each file.")] = 0,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="A table's decimal mark, . or , where the other parts thousands.")
    ] = None,
    outputs: Outputs = None,
    dtype: RealType = "fp16x16",
    rounding: RoundingName = "truncate",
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
    """Run an ONNX model as Orion would: its exact output, or its panic, for each input."""
    from vectors import models
    from vectors.files.pictures import check_picture
    from vectors.models.inputs.files import count_inputs

    if plot:
        check_picture(plot)
    model = models.Model(model_file, dtype, rounding, outputs or ())
    files = files or ["-"]
    skipped: list[str] = []
    inputs: Iterable[Any] = models.read_inputs(
        model.inputs, *files, header=header, skip_lines=skip_lines, decimal=decimal, on_skip=skipped.append
    )
    total = count_inputs(model.inputs, files[0])
    # Standard input can be read only once, and no bar may be drawn over what is being typed.
    if save or (plot and not report) or ("-" in files and sys.stdin.isatty()):
        total = len(inputs := list(inputs))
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
        refusal = _refusal_in(figures)
    else:
        refusal = _print_results(model.run_all(inputs), total, as_json=as_json)
    print_notes(model, skipped, shows_positions=as_json)
    if refusal:
        raise refusal
