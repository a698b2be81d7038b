"""cairo-test and `scarb cairo-test`. The verdicts come first, and the causes of failures after them, by name."""

import re

from vectors.cairo.output import Status
from vectors.cairo.panics import read_panic
from vectors.cairo.runners.scanner import Mark, Scanner

_STATUSES: dict[str, Status] = {"ok": "ok", "fail": "fail", "ignored": "ignored"}


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.awaited += int(found["running"])
    return found.end()


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.awaited -= 1
    scanner.output.note_verdict(found["test"], _STATUSES[found["status"]])
    return found.end()


def _read_cause(scanner: Scanner, found: re.Match[str]) -> int:
    verdict, end = scanner.output.note_verdict(found["failed_test"], "fail"), found.end()
    if found["note"]:
        verdict.note = found["note"].strip()
    else:
        verdict.panic, end = read_panic(scanner.text, end)
    return end


MARKS = [
    Mark(r"^[ \t]*+running (?P<running>[0-9]{1,9}) test", _read_announcement),
    Mark(r"\btest (?P<test>[\w:]++) \.\.\. (?P<status>ok|fail|ignored)\b", _read_verdict),
    Mark(
        r"(?<![\w:])(?P<failed_test>[\w:]++) - (?:Panicked with |(?P<note>expected panic but finished.*))", _read_cause
    ),
]
