"""`fpvec run`."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fixedpoint import CairoPanic, Unsupported
from vectors.cases.codec import encode_json
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import AsJson, Force
from vectors.cli.streams import print_report, progress
from vectors.support.errors import BadInput
from vectors.support.pictures import check_picture
from vectors.support.text import plural, printable
from vectors.support.workers import counted

if TYPE_CHECKING:
    from vectors.models import Model
    from vectors.models.run.results import Results


def _print_results(blocks: Iterable["Results"], total: int | None, *, as_json: bool) -> BadInput | None:
    """Print a line for every input. If any is refused or unsupported, return an error that counts them."""
    first, refused, count = None, 0, 0
    with ExitStack() as bar:
        blocks = counted(blocks, bar.enter_context(progress("Running", total)), len)
        if sys.stdout.isatty():  # The lines would break into the bar, so they wait for it to go.
            blocks = list(blocks)
            bar.close()
        for results in blocks:
            if as_json:
                sys.stdout.buffer.write(b"\n".join([*map(encode_json, results.to_json()), b""]))
            else:
                print("\n".join(results.lines))
            count += len(results)
            for error, _ in results.failures.values():
                if not isinstance(error, CairoPanic):
                    first = first or (error if isinstance(error, BadInput) else BadInput(str(error)))
                    refused += 1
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


@with_model_options
def command(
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
    from vectors.models import explain, plot_report, save_cases  # The help needs none of these.
    from vectors.models.inputs.blocks import Block, Inputs

    if force and not (plot or save):
        raise BadInput("no file is written without --plot or --save", "--force")
    if plot:
        check_picture(plot)
        if save and save.resolve() == plot.resolve():
            raise BadInput("--plot names the same file", "--save")
    model, misfit = _model_to_report(options, model_file) if report and not save else (options.model(model_file), None)
    with options.inputs_of(model, shows_positions=as_json and not report) as inputs:
        blocks: Iterable[Block] = inputs.blocks() if isinstance(inputs, Inputs) else inputs
        total = None
        measures = report or plot or options.target is not None
        is_read_twice = save or (measures and not report)
        files = options.input or []
        is_one_array = len(files) == 1 and Path(files[0]).suffix.lower() in (".npy", ".npz")
        if is_read_twice or is_one_array:  # A stream can be read only once, and an array's rows cost nothing to count.
            blocks = list(blocks)
            total = sum(map(len, blocks))
        if save:
            with progress("Saving cases", total) as advance:
                count = save_cases(model, counted(blocks, advance, len), save, force=force)
            print(f"Wrote {count} cases to {printable(str(save))}", file=sys.stderr)
        if measures:
            with progress("Measuring", total) as advance:
                figures = explain(model, counted(blocks, advance, len))
            if plot:
                plot_report(figures, plot, force=force)
        if report:
            print_report(figures, as_json)
            problem = f"each range and error leaves out {plural(figures.refused, 'refused input')}"
            refusal = BadInput(f"{problem}; without --report, each line gives its reason") if figures.refused else None
        else:
            refusal = _print_results(model.run_blocks(blocks), total, as_json=as_json)
            if options.target is not None:
                print_report({"target": figures.target} if as_json else f"\n{figures.target}", as_json)
    if misfit and options.dtype:
        raise BadInput(f"the report is of {model.dtype}, since this type has {misfit}", "--dtype")
    if misfit:
        print(f"fpvec: note: the report is of {model.dtype}, since fp16x16 cannot hold the model", file=sys.stderr)
    if refusal:
        raise refusal
