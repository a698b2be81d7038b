"""The options and arguments that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer


def _not_a_dash(folder: Path) -> Path:
    if folder == Path("-"):
        raise typer.BadParameter("several files are written, so name a folder")
    return folder


AlwaysJson: TypeAlias = Annotated[bool, typer.Option("--json", hidden=True)]
AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force: TypeAlias = Annotated[bool, typer.Option("--force", help="Replace files that fpvec did not write.")]
InputFile: TypeAlias = Annotated[str, typer.Argument(help="A file, or - for standard input.")]
OutFolder: TypeAlias = Annotated[Path, typer.Option(help="The folder to write to.", callback=_not_a_dash)]
Paths: TypeAlias = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="PATH",
        help="Files or folders of cases. By default, standard input. FILE.py:NAME answers the cases of own.NAME.",
    ),
]
Ranges: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--range",
        metavar="NAME=LOW:HIGH",
        help="The values of a parameter of a number operator or FILE.py:NAME; may be repeated. For a sweep, x.",
    ),
]
EqualZeros: TypeAlias = Annotated[
    bool, typer.Option("--equal-zeros", help="Accept answers that differ only by negative zero, and count them apart.")
]
Types: TypeAlias = Annotated[
    list[str] | None, typer.Option(metavar="T", help="A type, such as fp16x16; may be repeated. By default, all.")
]
