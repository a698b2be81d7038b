"""cairo-execute and `scarb execute`. They pass values as Serde felts."""

import json
import re

from fixedpoint.formats import PRIME
from vectors.cairo.read.literals import read_rows
from vectors.cairo.read.output import Layout, Value
from vectors.cairo.read.runners.scanner import Mark, Scanner, damaged_result, read_run_panic, skip
from vectors.cairo.serde import Items
from vectors.support.errors import BadInput
from vectors.support.text import brief

_json_string = json.JSONDecoder().raw_decode
_LEAST_HASH = 2**128


def _read_result(scanner: Scanner, found: re.Match[str]) -> int:
    felts, end = read_rows(scanner.text, found.end())
    # Scarb writes `output` in lower case, and cairo-execute with a capital.
    _add_result(scanner, felts, "scarb" if "output" in found[0] else "serde")
    return end


def _add_result(scanner: Scanner, felts: Items, layout: Layout) -> None:
    scanner.output.note_end_of_run()
    if _is_from_bootloader(felts):
        felts, layout = felts[3:], "serde"
    if felts:
        scanner.output.results.append(Value(felts, layout))


def _is_from_bootloader(felts: Items) -> bool:
    """Since Scarb 2.15, `--target=bootloader` first gives the number of tasks, the task's size and its program hash."""
    return len(felts) > 2 and felts[:2] == [1, len(felts) - 1] and _LEAST_HASH < felts[2] % PRIME < PRIME - _LEAST_HASH


def _read_json_result(scanner: Scanner, found: re.Match[str]) -> int:
    """The key is `program_output` since Scarb 2.16. Before, it was `output`, and the string kept its heading."""
    string, end = _read_json_string(scanner, found.end())
    rows, is_recent = string.removeprefix("Program output:"), "program_output" in found[0]
    felts, felts_end = read_rows(rows, 0)
    if not rows[felts_end:].strip():
        _add_result(scanner, felts, "serde" if is_recent else "scarb")
    elif is_recent or rows != string:
        raise damaged_result(string)
    else:
        return found.end()  # This is some other program's JSON, and the string may hold a printed value.
    return end


def _read_json_message(scanner: Scanner, found: re.Match[str]) -> int:
    """With `--json`, Scarb puts its usual text into strings."""
    string, end = _read_json_string(scanner, found.end())
    if re.search("[Pp]anicked with|^Run completed", string):
        scanner.scan_within(string)
    elif found["json_error"]:
        scanner.output.errors.append(string)
    return end


def _read_json_string(scanner: Scanner, start: int) -> tuple[str, int]:
    try:
        return _json_string(scanner.text, start)
    except ValueError:
        raise BadInput(f"the JSON is cut off or damaged: {brief(scanner.rest_of_line(start)[0])}") from None


MARKS = [
    # When a run panics, Scarb 2.10 prints the output 1 above the panic.
    Mark(r"Program output:\s++1\s++(?:Resources:(?:\s++.*+){4}\s++)?Saving output.*+\s++(?=error: Panicked)", skip),
    Mark(r"(?i:Program output) ?:[^\S\n]*+$", _read_result),
    Mark(r'"(?:program_)?output" ?: ?(?=")', _read_json_result, may_be_in_label=True),
    Mark(r'(?P<json_error>"type" ?: ?"error",\s*+)?"message" ?: ?(?=")', _read_json_message),
    Mark(r"(?:[Ee]rror: )?Panicked with ", read_run_panic),
]
