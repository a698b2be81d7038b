"""`fpvec run` and `fpvec weights`."""

import sys
from pathlib import Path
from typing import Annotated, TypeAlias, cast, get_args

import typer

from fixedpoint.reals import Rounding
from ops.tensor import Tensor
from vectors.cli.app import AsJson, Force, app, counted, print_json, progress
from vectors.codec import encode_tensor
from vectors.errors import BadInput, brief, printable

RealType: TypeAlias = Annotated[str, typer.Option("--dtype", help="The fixed-point type that stands for floats.")]
RoundingName: TypeAlias = Annotated[str, typer.Option("--rounding", help="From floats: truncate or nearest.")]


def _rounding(name: str) -> Rounding:
    if name.lower() not in get_args(Rounding):
        raise BadInput(f"expected truncate or nearest, got {brief(name)}", "--rounding")
    return cast(Rounding, name.lower())


@app.command()
def run(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.onnx")],
    files: Annotated[
        list[str] | None,
        typer.Option("--input", help="A .npy, JSON, CSV or .cairo file, or -. A model with several may take one each."),
    ] = None,
    dtype: RealType = "fp16x16",
    rounding: RoundingName = "truncate",
    report: Annotated[bool, typer.Option("--report", help="Print figures by layer and type, not outputs.")] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the report.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Write a case for each node.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run an ONNX model as Orion would: its exact output, or its panic, for each input."""
    from vectors import models
    from vectors.models.inputs.files import count_inputs
    from vectors.pictures import check_picture

    if plot:
        check_picture(plot)
    model = models.Model(model_file, dtype, _rounding(rounding))
    files = files or ["-"]
    inputs, total = models.read_inputs(model.inputs, *files), count_inputs(model.inputs, files[0])
    # Standard input can be read only once.
    samples = list(inputs) if save or (plot and not report) else inputs
    if save:
        with progress("Saving cases", total) as advance:
            count = models.save_cases(model, counted(samples, advance), save, force=force)
        print(f"Wrote {count} cases to {printable(str(save))}", file=sys.stderr)
    if report or plot:
        with progress("Measuring", total) as advance:
            figures = models.explain(model, counted(samples, advance))
        if plot:
            models.plot_report(figures, plot, force=force)
        if report:
            (print_json if as_json else print)(figures)
            return
    with progress("Running", total) as advance:
        for result in counted(model.run_all(samples), advance):
            if as_json:
                print_json(result.to_json())
            else:
                print(result)


@app.command()
def weights(
    source: Annotated[str, typer.Argument(help="Cairo source or its folder, .onnx, .npy, or a tensor in JSON.")] = "-",
    out: Annotated[Path | None, typer.Option(help="Write Cairo source: to a .cairo file, or into a folder.")] = None,
    name: Annotated[str | None, typer.Option(help="The Cairo function, or the model's weights, to read.")] = None,
    function: Annotated[str, typer.Option(help="The name of the function to write.")] = "tensor",
    dtype: RealType = "fp16x16",
    rounding: RoundingName = "truncate",
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Read weights from Cairo source and print them as JSON, or with --out write weights as Cairo source."""
    from vectors import models

    found = models.load_weights(source, name, dtype, _rounding(rounding))
    if out is None:
        print_json(
            encode_tensor(found) if isinstance(found, Tensor) else {k: encode_tensor(t) for k, t in found.items()}
        )
        return
    if isinstance(found, Tensor):
        files = models.write_weights(found, out, function, force=force)
    elif out.suffix == ".cairo":
        raise BadInput("a model's weights go into a folder; or choose one with --name", "--out")
    else:
        files = models.write_modules(found, out, function, force=force)
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        print(printable(f"Wrote {files[-1]}" + f" and {len(files) - 1} more files" * (len(files) > 1)))
