"""What all commands share: the application, common options, output and progress."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeAlias, TypeVar

import msgspec
import typer

T = TypeVar("T")

app = typer.Typer(
    help="Orion's exact bits, or its exact panic, without Cairo. Status: 0 agreement, 1 a mismatch, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Force: TypeAlias = Annotated[bool, typer.Option("--force", help="Replace files that fpvec did not write.")]
InputFile: TypeAlias = Annotated[str, typer.Argument(help="A file, or - for standard input.")]


def print_json(value: Any) -> None:
    """One line of JSON."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import console
    from rich import progress as bars

    columns = (bars.TextColumn(description), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def counted(items: Iterable[T], advance: Callable[[int], None]) -> Iterator[T]:
    for item in items:
        yield item
        advance(1)
