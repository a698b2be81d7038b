"""What the runners of a `main` report: its result or its panic.

cairo-execute and `scarb execute` give Serde felts. cairo-run, `scarb cairo-run` and cairo1-run show memory cells.
"""

import json
import re

from fixedpoint.formats import PRIME
from vectors.cairo.read.literals import ROW, ROWS, NoLiteral, damaged, read_all, read_panic, row
from vectors.cairo.read.output import Layout, Output
from vectors.cairo.read.runners.scanner import Mark, Scanner
from vectors.cairo.serde import Items

_LEAST_HASH = 2**128


def _read_panic(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.panics.append(read_panic(scanner))


def _read_returned(scanner: Scanner, found: re.Match[str]) -> None:
    """A result that is one list of felts."""
    if listed := scanner.take(rf"\s*+\[((?:{ROW}|[\s,])*+)\]"):
        scanner.output.add_result(row(listed[1]), "cells" if found[0].startswith("Run") else "serde")
    elif re.search(r"\d:\d", line := scanner.take_text()):  # cairo1-run shows an address as segment:offset.
        scanner.output.add_result([line], "addresses")
    else:
        raise damaged("the result", line)


def _read_nested(scanner: Scanner, found: re.Match[str]) -> None:
    """cairo1-run shows each array in brackets, without its length."""
    line = scanner.take_text()
    try:
        scanner.output.add_result(read_all(line), "nested")
    except NoLiteral:
        raise damaged("the result", line) from None


def _read_felts(scanner: Scanner, found: re.Match[str]) -> None:
    # Scarb writes `output` in lower case, and cairo-execute with a capital.
    _add_felts(scanner.output, row(scanner.take_text(ROWS)), "scarb" if "output" in found[0] else "serde")


def _add_felts(output: Output, felts: Items, layout: Layout) -> None:
    """Since Scarb 2.15, `--target=bootloader` first gives the number of tasks, the task's size and its program hash."""
    if len(felts) > 2 and felts[:2] == [1, len(felts) - 1] and _LEAST_HASH < felts[2] % PRIME < PRIME - _LEAST_HASH:
        felts, layout = felts[3:], "serde"
    output.add_result(felts, layout)


def _read_json_result(scanner: Scanner, found: re.Match[str]) -> None:
    """The key is `program_output` since Scarb 2.16. Before, it was `output`, and the string kept its heading."""
    string = _take_json_string(scanner)
    rows, is_recent = string.removeprefix("Program output:"), "program_output" in found[0]
    if re.fullmatch(rf"(?m){ROWS}\s*", rows):
        _add_felts(scanner.output, row(rows), "serde" if is_recent else "scarb")
    elif is_recent or rows != string:
        raise damaged("the result", string)
    else:
        scanner.position = found.end()  # This is some other program's JSON, and the string may hold a printed value.


def _read_json_message(scanner: Scanner, found: re.Match[str]) -> None:
    """With `--json`, Scarb puts its usual text into strings."""
    string = _take_json_string(scanner)
    if re.search("[Pp]anicked with|^Run completed", string):
        scanner.scan_within(string)
    elif found["json_error"]:
        scanner.output.errors.append(string)


def _take_json_string(scanner: Scanner) -> str:
    try:
        string, scanner.position = json.JSONDecoder().raw_decode(scanner.text, scanner.position)
    except ValueError:
        raise damaged("the JSON", scanner.take_text()) from None
    return str(string)


MARKS = [
    # When a run panics, Scarb 2.10 prints the output 1 above the panic.
    Mark(r"Program output:\s++1\s++(?:Resources:(?:\s++.*+){4}\s++)?Saving output.*+\s++(?=error: Panicked)"),
    Mark(r"Run panicked with:? |(?:[Ee]rror: )?Panicked with ", _read_panic),
    # The second is cairo1-run's, up to 1.0.0-rc0.
    Mark(r"Run completed successfully, returning |Return values ?: ", _read_returned),
    Mark(r"(?i:Program output) ?:(?=[^\S\n]*+\S)", _read_nested),
    Mark(r"(?i:Program output) ?:[^\S\n]*+$", _read_felts),
    Mark(r'"(?:program_)?output" ?: ?(?=")', _read_json_result, may_be_in_label=True),
    Mark(r'(?P<json_error>"type" ?: ?"error",\s*+)?"message" ?: ?(?=")', _read_json_message),
]
