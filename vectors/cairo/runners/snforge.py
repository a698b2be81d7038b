"""snforge, the test runner of Starknet Foundry. The cause of a failure follows its verdict."""

import re

from vectors.cairo.output import Status
from vectors.cairo.panics import Panic, read_panic
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Scanner
from vectors.cairo.serde import to_felts

_STATUSES: dict[str, Status] = {"PASS": "ok", "FAIL": "fail", "IGNORE": "ignored", "SKIP": "ignored"}
_is_panic = re.compile(r'[\[("]|0x|felt252 |ByteArray\(').match
_expected_panic = re.compile(r"\s++Expected\b.*").match


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.awaited += int(found["collected"])
    return found.end()


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.awaited -= 1
    scanner.latest_verdict = scanner.output.note_verdict(found["forge_test"], _STATUSES[found["forge_status"]])
    return found.end()


def _read_cause(scanner: Scanner, found: re.Match[str]) -> int:
    if _is_panic(scanner.text, found.end()):
        indented, end = read_panic(scanner.text, found.end(), full_stop=False)
        # snforge indents every line of a string, not only the first.
        panic = Panic(tuple(item.replace("\n    ", "\n") if isinstance(item, str) else item for item in indented.items))
        scanner.latest_verdict.panic = panic
        if not scanner.output.tests:  # The cause was pasted without its verdict.
            scanner.output.panics.append(panic)
    else:
        scanner.latest_verdict.note, end = scanner.rest_of_line(found.end())
    # The next line may show the panic that the test expected, which must not be taken for a printed value.
    end = scanner.rest_of_line(end)[1]
    return expected.end() if (expected := _expected_panic(scanner.text, end)) else end


MARKS = [
    Mark(r"^[ \t]*+Collected (?P<collected>[0-9]{1,9}) test", _read_announcement),
    Mark(r"\[(?P<forge_status>PASS|FAIL|IGNORE|SKIP)\] (?P<forge_test>[\w:]++).*", _read_verdict),
    Mark(r"Failure data:\s*+(?:Incorrect panic data\s++Actual: ++|original value: )?", _read_cause),
]

ARGUMENTS: dict[str, ArgumentWriter] = {
    "snforge": lambda kind, values: "".join(f"{felt}\n" for felt in to_felts(values, kind))
}
