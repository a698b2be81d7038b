"""The programs that run Cairo. Each has a module, with `MARKS` for what it prints and `ARGUMENTS` for what it takes."""

import re

from vectors.cairo.output import Output
from vectors.cairo.runners import cairo1_run, cairo_run, cairo_test, contract, diagnostics, execute, printed, snforge
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Marks, Scanner
from vectors.files.sources import as_text

# Where two marks match at one place, the earlier wins. `printed` is last, since it takes any opening bracket.
_TABLE: tuple[tuple[list[Mark], dict[str, ArgumentWriter]], ...] = (
    (diagnostics.MARKS, {}),
    (cairo_run.MARKS, cairo_run.ARGUMENTS),
    (execute.MARKS, execute.ARGUMENTS),
    (cairo1_run.MARKS, cairo1_run.ARGUMENTS),
    (cairo_test.MARKS, {}),
    (snforge.MARKS, snforge.ARGUMENTS),
    ([], contract.ARGUMENTS),
    (printed.MARKS, {}),
)

RUNNERS: dict[str, ArgumentWriter] = {name: write for _, forms in _TABLE for name, write in forms.items()}
"""The forms of arguments, by the name that `encode` takes."""

_MARKS = Marks(mark for marks, _ in _TABLE for mark in marks)
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-9;:?]*+[A-Za-z]|\(B|\][0-9]++;[^\a\x1b]*+(?:\a|\x1b\\))")


def scan(text: str | bytes) -> Output:
    """All that an output holds. It may be of any runner, or of several."""
    if isinstance(text, bytes):
        text = as_text(text)
    output = Output()
    Scanner(re.sub(r"\r\n?", "\n", _TERMINAL_CODES.sub("", text.removeprefix("\ufeff"))), _MARKS, output).run()
    return output
