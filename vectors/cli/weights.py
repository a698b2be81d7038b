"""`fpvec weights`."""

from pathlib import Path
from typing import Annotated

import typer

from ops.core.tensor import Tensor
from vectors.cases.codec import encode_tensor
from vectors.cli.options import AsJson, Force
from vectors.cli.streams import print_json
from vectors.support.errors import BadInput
from vectors.support.text import printable


def command(
    source: Annotated[str, typer.Argument(help="Cairo source or its folder, .onnx, .npy, or a tensor in JSON.")] = "-",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write Cairo source: to a .cairo file, or into a folder.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The Cairo function, or the model's weights, to read.")] = None,
    function: Annotated[str | None, typer.Option(help="The function to write. By default, tensor.")] = None,
    dtype: Annotated[str | None, typer.Option(metavar="TYPE", help="What floats become. By default, fp16x16.")] = None,
    rounding: Annotated[str | None, typer.Option(metavar="HOW", help="From floats: truncate or nearest.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Read weights from Cairo source and print them as JSON, or with --out write weights as Cairo source."""
    from vectors import models

    if out is None and (force or function is not None):
        raise BadInput("this is about writing Cairo source, so give --out too", "--force" if force else "--function")
    function = "tensor" if function is None else function
    found = models.load_weights(source, name, dtype, rounding)
    if out is None:
        print_json(
            encode_tensor(found) if isinstance(found, Tensor) else {k: encode_tensor(t) for k, t in found.items()}
        )
        return
    if isinstance(found, Tensor):
        files = models.write_weights(found, out, function, force=force)
    else:
        files = models.write_modules(found, out, function, force=force)
    if as_json:
        print_json({"files": list(map(str, files))})
    else:
        others = f" and {len(files) - 1} more files" if len(files) > 1 else ""
        print(printable(f"Wrote {files[-1]}{others}"))
