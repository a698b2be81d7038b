"""`fpvec contrast`."""

from typing import Annotated

import typer

from vectors.cli.options import AsJson, Paths
from vectors.cli.streams import print_report, reading
from vectors.contrast import contrast, scale_loss
from vectors.contrast.comparison import LISTED
from vectors.support.errors import BadInput


def command(
    paths: Paths = None,
    most: Annotated[
        int | None, typer.Option(min=0, help=f"Elements to list for each case: {LISTED}, or 0 for the summary only.")
    ] = None,
    differing: Annotated[bool, typer.Option("--differing", help="List only elements on which they part.")] = False,
    scale: Annotated[float | None, typer.Option(help="Instead, show what this scale loses in fixed point.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show where Orion, mir and the ONNX rule part on tensor.qlinear_concat cases, and why."""
    report: object
    if scale is None:
        with reading(paths, "Contrasting cases") as cases:
            report = contrast(cases, most=LISTED if most is None else most, differing=differing)
    elif paths or differing or most is not None:
        raise BadInput("a scale takes no cases, no --most and no --differing", "--scale")
    else:
        report = scale_loss(scale)
    print_report(report, as_json)
