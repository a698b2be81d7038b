"""`fpvec run`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from fixedpoint import CairoPanic, Unsupported
from vectors.cases.codec import encode_json
from vectors.cli.app import app, print_report, progress
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson, Force
from vectors.support.errors import BadInput
from vectors.support.text import plural, printable
from vectors.support.workers import Advance

if TYPE_CHECKING:
    from vectors.models import Model
    from vectors.models.inputs.blocks import Block
    from vectors.models.run.results import Results

Many = TypeVar("Many", "Block", "Results")

_TARGET_HELP = "The column of right answers. Adds the accuracy, or the error, of the float model and of each type."


@contextmanager
def _with_bar(description: str, blocks: Iterable[Many], total: int | None) -> Iterator[Iterator[Many]]:
    def counted(advance: Advance) -> Iterator[Many]:
        for block in blocks:
            yield block
            advance(len(block))

    with progress(description, total) as advance:
        yield counted(advance)


def _print_results(blocks: Iterable["Results"], total: int | None, *, as_json: bool) -> BadInput | None:
    """Print a line for every input. If any is refused or unsupported, return an error that counts them."""
    first, refused, count = None, 0, 0
    with ExitStack() as bar:
        blocks = bar.enter_context(_with_bar("Running", blocks, total))
        if sys.stdout.isatty():  # The lines would break into the bar, so they wait for it to go.
            blocks = list(blocks)
            bar.close()
        for results in blocks:
            if as_json:
                sys.stdout.buffer.write(b"\n".join([*map(encode_json, results.to_json()), b""]))
            else:
                print("\n".join(results.lines))
            errors = (error for error, _ in results.failures.values() if not isinstance(error, CairoPanic))
            refusals = [error if isinstance(error, BadInput) else BadInput(str(error)) for error in errors]
            first, refused, count = first or next(iter(refusals), None), refused + len(refusals), count + len(results)
    return first and BadInput(f"{first.problem} (refused: {refused} of {count} inputs)", first.field, first.place)


def _model_to_report(options: ModelOptions, path: Path) -> tuple["Model", Unsupported | None]:
    """The model in the chosen type; or in the next that can hold it, with the reason why the chosen one cannot."""
    try:
        return options.model(path), None
    except Unsupported as reason:
        for dtype in ("fp16x16", "fp32x32", "fp64x64"):
            with suppress(Unsupported):
                return replace(options, dtype=dtype).model(path), reason
        raise


@app.command()
@with_model_options
def run(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The model.")],
    options: ModelOptions,
    report: Annotated[
        bool, typer.Option("--report", help="Print each layer's range, headroom and error, and compare the types.")
    ] = False,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help=_TARGET_HELP)] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the report.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Write a case for each node, for `fpvec cairo`.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run an ONNX model as Orion would: its exact output, or its panic, for each input of --input or standard input."""
    from vectors import models
    from vectors.models.inputs.columns import Wanted
    from vectors.models.inputs.samples import blocks_of
    from vectors.support.pictures import check_picture

    if force and not (plot or save):
        raise BadInput("no file is written without --plot or --save", "--force")
    if plot:
        check_picture(plot)
        if save and save.resolve() == plot.resolve():
            raise BadInput("--plot names the same file", "--save")
    model, misfit = _model_to_report(options, model_file) if report and not save else (options.model(model_file), None)
    with options.opened(model, shows_positions=as_json and not report, target=target) as (_, inputs):
        total = None
        blocks: Iterable[Block] = blocks_of(inputs, Wanted(model.inputs))
        measures = report or plot or target is not None
        if save or (measures and not report):  # These need the inputs twice, and a stream can be read only once.
            blocks = list(blocks)
            total = sum(map(len, blocks))
        if save:
            with _with_bar("Saving cases", blocks, total) as counted:
                count = models.save_cases(model, counted, save, force=force)
            print(f"Wrote {count} cases to {printable(str(save))}", file=sys.stderr)
        if measures:
            with _with_bar("Measuring", blocks, total) as counted:
                figures = models.explain(model, counted)
            if plot:
                models.plot_report(figures, plot, force=force)
        if report:
            print_report(figures, as_json)
            problem = f"each range and error leaves out {plural(figures.refused, 'refused input')}"
            refusal = BadInput(f"{problem}; without --report, each line gives its reason") if figures.refused else None
        else:
            refusal = _print_results(model.run_blocks(blocks), total, as_json=as_json)
            if target is not None:
                print_report({"target": figures.target} if as_json else f"\n{figures.target}", as_json)
    if misfit and options.dtype:
        raise BadInput(f"the report is of {model.dtype}, since this type has {misfit}", "--dtype")
    if misfit:
        print(f"fpvec: note: the report is of {model.dtype}, since fp16x16 cannot hold the model", file=sys.stderr)
    if refusal:
        raise refusal
