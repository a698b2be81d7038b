"""What commands read and show: cases, reports and progress."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import vectors
from vectors.cases.case import Case
from vectors.cases.codec import encode_json
from vectors.files.reader import load
from vectors.support.workers import Advance, counted, no_progress

_names_python = re.compile(r"\.py(?:::?[^/\\:]*)?$", re.IGNORECASE).search


def print_json(value: Any) -> None:
    """One line of JSON."""
    sys.stdout.flush()
    sys.stdout.buffer.write(encode_json(value) + b"\n")


def print_report(report: object, as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        print(report)


def prompt_for(*sources: str) -> bool:
    """Prompt, and return true, if the input has to be typed or pasted. A silent wait looks like a hang."""
    if typed := "-" in sources and sys.stdin.isatty():
        print("fpvec: reading standard input; paste it, then press Ctrl-D (Ctrl-Z on Windows)", file=sys.stderr)
    return typed


def split_functions(arguments: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Split the arguments into those that name a Python function, as `FILE.py:NAME`, and the others."""
    functions = [each for each in arguments or () if _names_python(each) and not Path(each).is_dir()]
    return functions, [each for each in arguments or () if each not in functions]


def load_with(functions: Sequence[str], *sources: str) -> Iterator[Case]:
    """The cases of the sources, where these functions answer their own."""
    cases = load(*sources)
    return vectors.functions.bind(cases, *functions) if functions else cases


@contextmanager
def reading(paths: list[str] | None, description: str = "") -> Iterator[Iterator[Case]]:
    """The cases of the paths or of standard input, with a progress bar if there is a description."""
    functions, sources = split_functions(paths)
    sources = sources or ["-"]
    with progress(description, is_hidden=prompt_for(*sources) or not description) as advance:
        yield counted(load_with(functions, *sources), advance)


@contextmanager
def progress(description: str, total: int | None = None, *, is_hidden: bool = False) -> Iterator[Advance]:
    """A bar on standard error, if that is a terminal. Yields a function that advances it."""
    if is_hidden or not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console
    from rich import progress as bars

    columns = (bars.TextColumn(description), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)
