"""cairo-execute and `scarb execute`. They pass values as Serde felts."""

import json
import re
from typing import Any

from ops.kinds import Kind
from vectors.cairo.literals import read_rows
from vectors.cairo.output import Value
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Scanner, read_run_panic
from vectors.cairo.serde import signed_felts, to_felts
from vectors.errors import BadInput, brief

_json_string = json.JSONDecoder().raw_decode


def _read_result(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.errors.clear()
    felts, end = read_rows(scanner.text, found.end())
    if felts:
        scanner.output.results.append(Value(felts, "serde"))
    return end


def _read_json_field(scanner: Scanner, found: re.Match[str]) -> int:
    """With `--json`, Scarb puts its usual text into strings."""
    try:
        string, end = _json_string(scanner.text, found.end())
    except ValueError:
        raise BadInput(f"the JSON is cut off or damaged: {brief(scanner.rest_of_line(found.end())[0])}") from None
    if "program_output" in found[0]:
        scanner.scan_within(f"Program output:\n{string}")
    elif re.search("[Pp]anicked with|^Run completed", string):
        scanner.scan_within(string)
    return end


def _arguments_file(kind: Kind, values: Any) -> str:
    return json.dumps([*map(hex, to_felts(values, kind))]) + "\n"


def _inline_arguments(kind: Kind, values: Any) -> str:
    return ",".join(map(str, signed_felts(kind, values)))


MARKS = [
    Mark(r"(?i:Program output) ?:[^\S\n]*+$", _read_result),
    Mark(r'"(?:program_output|message)" ?: ?(?=")', _read_json_field),
    Mark(r"(?:[Ee]rror: )?Panicked with ", read_run_panic),
]

ARGUMENTS: dict[str, ArgumentWriter] = {
    "scarb-execute": _arguments_file,
    "scarb-execute-inline": _inline_arguments,
    "cairo-execute": _arguments_file,
    "cairo-execute-inline": _inline_arguments,
}
