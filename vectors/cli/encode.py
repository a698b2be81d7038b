"""`fpvec encode`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

import vectors
from vectors import cairo
from vectors.cairo.write.arguments import encode_file
from vectors.cli.cairo import CaseId, model_among, split_sources
from vectors.cli.model_options import ModelOptions, with_model_options
from vectors.cli.options import Force
from vectors.cli.streams import load_with, prompt_for
from vectors.support.drafts import replacing
from vectors.support.errors import BadInput


@with_model_options
def command(
    runner: Annotated[str, typer.Option(help=f"One of {', '.join(cairo.RUNNERS)}.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE.py:NAME] CASE", help="A file, or by default standard input."),
    ] = None,
    case_id: CaseId = None,
    out: Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.")] = None,
    force: Force = False,
    *,
    options: ModelOptions,
) -> None:
    """Write a case's arguments, a tensor, or the input of MODEL.onnx, as a runner takes them."""
    functions, (case,) = split_sources(arguments, "CASE")
    if out == Path("-"):
        out = None
    if force and out is None:
        raise BadInput("this replaces a file, so name one with --out", "--force")
    if model := model_among([*functions, case], options, id=case_id):
        with options.inputs_of(model) as inputs:
            if len(given := list(islice(inputs, 2))) != 1:
                raise BadInput(
                    "there are several inputs, and a runner takes one; give --row" if given else "there is no input"
                )
            text = vectors.models.encode_input(model, given[0], runner)
    else:
        prompt_for(case)
        if functions:
            text = cairo.encode(cairo.select(load_with(functions, case), case_id), runner)
        else:
            text = encode_file(case, runner, case_id)
    if out is not None:
        with replacing(out, force=force) as stream:
            stream.write(text.encode())
    elif sys.stdout.isatty():
        print(text.rstrip())
    else:
        sys.stdout.buffer.write(text.encode())
