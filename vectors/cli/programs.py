"""`fpvec cairo`, `encode` and `compare`, where their argument is a model."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from vectors.errors import BadInput

if TYPE_CHECKING:
    from vectors.cairo import Comparison

_PANEL = "For MODEL.onnx"

Inputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="FILE", help="Its inputs, as for `fpvec run`.", rich_help_panel=_PANEL),
]
Row: TypeAlias = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Take only this input, counting from 1.", rich_help_panel=_PANEL)
]
Outputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--output", metavar="NAME", help="A value to give in place of its outputs.", rich_help_panel=_PANEL),
]
RealType: TypeAlias = Annotated[
    str | None,
    typer.Option("--dtype", metavar="TYPE", help="What floats become. By default, fp16x16.", rich_help_panel=_PANEL),
]
RoundingName: TypeAlias = Annotated[
    str | None,
    typer.Option("--rounding", metavar="HOW", help="From floats: truncate or nearest.", rich_help_panel=_PANEL),
]
Header: TypeAlias = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether a table's first row is a header.", rich_help_panel=_PANEL),
]
SkipLines: TypeAlias = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Pass over the first lines of each file.", rich_help_panel=_PANEL)
]
Decimal: TypeAlias = Annotated[
    str | None, typer.Option(metavar="MARK", help="A table's decimal mark, . or ,", rich_help_panel=_PANEL)
]


@dataclass(frozen=True)
class ModelOptions:
    """Each field is named as its option is, and is `None` unless that was given."""

    input: list[str] | None
    row: int | None
    output: list[str] | None
    dtype: str | None
    rounding: str | None
    header: bool | None
    skip_lines: int | None
    decimal: str | None


def model_among(paths: list[str] | None, options: ModelOptions, **for_cases: object) -> Path | None:
    """The model, if the arguments name one. Raises `BadInput` for an option that would then have no effect."""
    models = [path for path in paths or () if Path(path).suffix.lower() == ".onnx"]
    if models and len(paths or ()) > 1:
        raise BadInput("give one model alone; its inputs go after --input")
    unused = for_cases if models else {field.name: getattr(options, field.name) for field in fields(options)}
    for name, value in unused.items():
        if value is not None:
            problem = "this is for cases, not for a model" if models else "this is only for a model, MODEL.onnx"
            raise BadInput(problem, f"--{name.replace('_', '-')}")
    return Path(models[0]) if models else None


def write_program(path: Path, options: ModelOptions, out: Path, *, force: bool) -> object:
    raise BadInput("a model cannot be written as a package yet")


def encode_input(path: Path, options: ModelOptions, runner: str) -> str:
    raise BadInput("a model's input cannot be encoded yet")


def compare_output(
    path: Path, options: ModelOptions, log: str, *, label: str | None, partial: bool, most: int
) -> "Comparison":
    raise BadInput("a model's output cannot be compared yet")
