"""What stands around any runner's output: the command, the compiler's warnings and errors, and crashes."""

import re

from vectors.cairo.runners.scanner import Mark, Scanner, skip


def _read_error(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.errors.append(line := found[0].strip())
    # The program itself may have printed the line, with `error:` as the label of a value.
    scanner.scan_within(line.partition(" ")[2])
    return found.end()


MARKS = [
    # Skipped, because the lists in them are no results: the source that a warning quotes, and an echoed command.
    Mark(r"--> .{1,300}?:\d++:\d++\S*+\s*+.*(?:\n[ \t\d]*+(?:\||_++\^).*)*+", skip),
    Mark(r"--arg\w*+[ =].*", skip),
    Mark(r"^[ \t]*+(?:[Ee]rror(?:\[\w++\])?:|\[ERROR\]) (?!test result|.*[Pp]anicked with|\[-?\d).*", _read_error),
    Mark(r"thread '\w+'.{0,20} panicked at.*", _read_error),
]
