"""`fpvec decode`."""

from typing import Annotated

import typer

from vectors import cairo
from vectors.cli.cairo import Label
from vectors.cli.options import AlwaysJson, InputFile
from vectors.cli.streams import print_json, prompt_for


def command(
    file: InputFile = "-",
    cairo_type: Annotated[
        str | None, typer.Option("--type", help="The result's type, such as 'Tensor<fp16x16>'. A test log needs none.")
    ] = None,
    label: Label = None,
    as_json: AlwaysJson = True,
) -> None:
    """Read what any Cairo runner printed, and give {"ok": ...} or {"panic": ...}."""
    prompt_for(file)
    print_json(cairo.decode(cairo.read_output(file), cairo_type, label=label))
