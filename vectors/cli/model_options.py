"""The options of every command that takes a model. A new field of `ModelOptions` is a new option of them all."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial, wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vectors.cli.streams import prompt_for
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

if TYPE_CHECKING:
    from vectors.models import Model
    from vectors.models.inputs.blocks import Block

_option = partial(typer.Option, rich_help_panel="For MODEL.onnx")
_INPUT_HELP = (
    "Real numbers in .npy, .npz, CSV or JSON, an input to a row; or tensors in JSON or .cairo. "
    "A model with several inputs may take a file for each."
)
_FOR_READING = ("header", "skip_lines", "decimal", "drop", "target")
_DROP_HELP = "Leave out a column, by its name or its number from 1; may be repeated."
_TARGET_HELP = "The column of right answers, which is left out. `run` scores the float model and each type against it."


@dataclass(frozen=True)
class ModelOptions:
    """Each field is named as its option is, and is `None` unless that was given."""

    input: Annotated[list[str] | None, _option(metavar="FILE", help=_INPUT_HELP)] = None
    row: Annotated[int | None, _option(min=1, metavar="N", help="Take only this input, counting from 1.")] = None
    header: Annotated[bool | None, _option("--header/--no-header", help="Whether a table has a header.")] = None
    skip_lines: Annotated[int | None, _option(min=0, metavar="N", help="Pass over the first lines of a file.")] = None
    decimal: Annotated[str | None, _option(metavar="MARK", help="A table's decimal mark, . or ,")] = None
    drop: Annotated[list[str] | None, _option(metavar="COLUMN", help=_DROP_HELP)] = None
    target: Annotated[str | None, _option(metavar="COLUMN", help=_TARGET_HELP)] = None
    output: Annotated[list[str] | None, _option(metavar="NAME", help="Give only this value; may be repeated.")] = None
    dtype: Annotated[str | None, _option(metavar="TYPE", help="What floats become. By default, fp16x16.")] = None
    rounding: Annotated[str | None, _option(metavar="HOW", help="From floats: truncate (default) or nearest.")] = None
    guard: Annotated[bool | None, _option("--guard", help="Add calls that keep ordinary inputs from panics.")] = None
    literal: Annotated[bool | None, _option("--literal", help="Call the operators of the nodes' own names.")] = None

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def refuse(self, problem: str, *names: str) -> None:
        """Raise `BadInput` if one of the named options was given. No names stands for all of them."""
        for name in names or vars(self):
            if getattr(self, name) is not None:
                raise BadInput(problem, f"--{name.replace('_', '-')}")

    def model(self, path: Path) -> "Model":
        from vectors.models import Model

        return Model(path, outputs=self.output or (), **self._given("dtype", "rounding", "guard", "literal"))

    @contextmanager
    def inputs_of(
        self, model: "Model", *, needs_inputs: bool = True, shows_positions: bool = True
    ) -> Iterator[Iterable["Block"]]:
        """Yield the model's inputs, and then print its notes. Needed inputs default to standard input.

        `shows_positions` says that the command prints raw tensors, in which a text label is only a position.
        """
        skipped: list[str] = []
        if self.input or needs_inputs:
            yield self._read(model, skipped.append)
        else:
            self.refuse("this is about the inputs, so give --input too", "row", *_FOR_READING)
            yield ()
        notes = [f"passed over {plural(len(skipped), 'row')}, such as {skipped[0]}"] if skipped else []
        if model.has_joined_rows:
            notes.append("the rows are one input, since the model may mix them; give separate inputs as JSON lines")
        for name, place in model.unknown_texts.items():
            notes.append(f"the input {brief(name)} gets text that is none of the model's categories, as at {place}")
        if shows_positions:
            notes += [f"the output {brief(name)} holds positions in {list(t)}" for name, t in model.labels.items()]
        for note in (*notes, *model.rewrites, *model.departures):
            print(f"fpvec: note: {note}", file=sys.stderr)

    def _read(self, model: "Model", on_skip: Callable[[str], object]) -> Iterable["Block"]:
        from vectors.models import read_inputs

        files = self.input or ["-"]
        is_typed = prompt_for(*files)
        inputs = read_inputs(model.inputs, *files, on_skip=on_skip, **self._given(*_FOR_READING))
        if self.row is None:
            return list(inputs) if is_typed else inputs  # No progress bar may be drawn over what is being typed.
        before = sum(1 for _ in islice(inputs, min(self.row - 1, sys.maxsize)))
        if chosen := list(islice(inputs, 1)):
            return chosen
        raise BadInput(f"the last input is number {before}", "--row")


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `ModelOptions` in place of the command's parameter `options`, which receives them."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        options = ModelOptions(**{field.name: given.pop(field.name) for field in fields(ModelOptions)})
        command(options=options, **given)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"]
    parameters = [*own, *inspect.signature(ModelOptions).parameters.values()]
    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters])
    gathered.__signature__ = signature  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
