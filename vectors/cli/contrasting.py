"""`fpvec contrast`."""

from typing import Annotated

import typer

from vectors import contrasting
from vectors.cli.app import AsJson, app, counted, print_json, progress
from vectors.contrasting.comparison import LISTED
from vectors.errors import BadInput
from vectors.reader import load


@app.command()
def contrast(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Files or folders, or -.")] = None,
    most: Annotated[int, typer.Option(min=0, help="Elements to list for each case; 0 for the summary only.")] = LISTED,
    differing: Annotated[bool, typer.Option("--differing", help="List only elements on which they part.")] = False,
    scale: Annotated[float | None, typer.Option(help="Instead, show what this scale loses in fixed point.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where Orion, mir and the ONNX rule part on tensor.qlinear_concat cases, and why."""
    report: object
    if scale is None:
        with progress("Contrasting cases") as advance:
            report = contrasting.contrast(counted(load(*paths or ["-"]), advance), most=most, differing=differing)
    elif paths:
        raise BadInput("give cases or a scale, not both", "--scale")
    else:
        report = contrasting.scale_loss(scale)
    if as_json:
        print_json(report)
    else:
        print(report)
