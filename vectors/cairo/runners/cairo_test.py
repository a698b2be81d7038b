"""cairo-test and `scarb cairo-test`. The verdicts come first, and the causes of failures after them, by name."""

import re
from collections import Counter

from vectors.cairo.panics import read_panic
from vectors.cairo.runners.scanner import Mark, Scanner, read_error, read_failures_heading
from vectors.cairo.tallies import Status, Summary

_STATUSES: dict[str, Status] = {"ok": "ok", "fail": "fail", "ignored": "ignored"}
_summary = re.compile(
    r"(ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed"
    r"(?:; (\d{1,9}) ignored)?(?:; (\d{1,9}) filtered out|[ \t]*+$)",
    re.MULTILINE,
).match


def _read_preparation(scanner: Scanner, found: re.Match[str]) -> int:
    """Scarb is building or starting tests, so a run has to follow."""
    scanner.output.tally.current_run()
    return found.end()


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.announce(int(found["running"]))
    return found.end()


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.count_verdict(found["test"], _STATUSES[found["status"]])
    return found.end()


def _read_panic(scanner: Scanner, found: re.Match[str]) -> int:
    verdict = scanner.output.note_verdict(found["panicked_test"], "fail")
    verdict.panic, end = read_panic(scanner.text, found.end())
    return end


def _read_other_cause(scanner: Scanner, found: re.Match[str]) -> int:
    verdict = scanner.output.note_verdict(found["failed_test"] or found["crashed_test"], "fail")
    verdict.note, end = scanner.rest_of_line(found.end())
    return end


def _read_summary(scanner: Scanner, found: re.Match[str]) -> int:
    if not (summary := _summary(scanner.text, found.end())):
        return read_error(scanner, found)
    passed, failed, ignored, filtered = map(int, summary.groups("0")[1:])
    tally = scanner.output.tally
    tally.current_run().summary = Summary(Counter({"ok": passed, "fail": failed, "ignored": ignored}), filtered)
    tally.mentions_failure |= summary[1] == "FAILED"
    return summary.end()


MARKS = [
    Mark(
        r"Compiling test\(|Running cairo-test \w|testing \w++ \.\.\.[ \t]*+$|^ {5}Testing \w++$",
        _read_preparation,
        may_be_in_label=True,
    ),
    Mark(r"\brunning (?P<running>[0-9]{1,9}) tests?\b", _read_announcement),
    Mark(r"\btest (?P<test>[\w:]++) \.\.\. (?P<status>ok|fail|ignored)\b", _read_verdict),
    Mark(r"^[ \t]*+failures:[ \t]*+$", read_failures_heading),
    # Cairo 2.3 and earlier write it in lower case.
    Mark(r"(?<![\w:])(?P<panicked_test>[\w:]++) - [Pp]anicked with ", _read_panic),
    Mark(
        r"(?<![\w:])(?P<failed_test>[\w:]++) - (?=expected panic but finished)"
        r"|^ {3}(?P<crashed_test>\w++::[\w:]++) - (?![Pp]anicked with )",  # 2.20 gives an error of the VM here
        _read_other_cause,
    ),
    Mark(r"test result: ?", _read_summary),
]
