"""snforge, the test runner of Starknet Foundry. The cause of a failure follows its verdict."""

import re
from collections import Counter

from vectors.cairo.panics import Panic, read_panic
from vectors.cairo.runners.scanner import ArgumentWriter, Mark, Scanner, read_failures_heading
from vectors.cairo.serde import to_felts
from vectors.cairo.tallies import Status, Summary

_STATUSES: dict[str, Status] = {"PASS": "ok", "FAIL": "fail", "IGNORE": "ignored", "SKIP": "ignored"}
_is_panic = re.compile(r'[\[("]|0x|felt252 |ByteArray\(').match
_counts = re.compile(r"(\d{1,9}) (passed|failed|skipped|ignored|filtered)").findall
_expected_panic = re.compile(r"\s++Expected\b.*").match


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.announce(int(found["collected"]))
    return found.end()


def _read_folder_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.current_run().announced_parts.append(int(found["in_folder"]))
    return found.end()


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.latest_verdict = scanner.output.count_verdict(found["forge_test"], _STATUSES[found["forge_status"]])
    return found.end()


def _read_summary(scanner: Scanner, found: re.Match[str]) -> int:
    said = Counter({word: int(count) for count, word in _counts(found[0])})
    counts = Counter[Status](
        {"ok": said["passed"], "fail": said["failed"], "ignored": said["skipped"] + said["ignored"]}
    )
    tally = scanner.output.tally
    if found["of_all_packages"]:
        tally.grand_totals.append((len(tally.runs), counts))
    else:
        tally.current_run().summary = Summary(counts, said["filtered"])
    return found.end()


def _read_cause(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.mentions_failure = True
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
    Mark(r"\bCollected (?P<collected>[0-9]{1,9}) test", _read_announcement),
    Mark(r"\bRunning (?P<in_folder>[0-9]{1,9}) (?:inline )?test\(s\)", _read_folder_announcement),
    Mark(r"\[(?P<forge_status>PASS|FAIL|IGNORE|SKIP)\] (?P<forge_test>[\w:]++).*", _read_verdict),
    Mark(r"Failure data:\s*+(?:Incorrect panic data\s++Actual: ++|original value: )?", _read_cause),
    # Releases differ in the words after `failed`. With --exact, some say `other filtered out`, and give no number.
    Mark(
        r"\bTests(?P<of_all_packages> summary)?: \d{1,9} passed, \d{1,9} failed"
        r"(?:, (?:\d{1,9}|other) (?:skipped|ignored|filtered out))++[ \t]*+$",
        _read_summary,
    ),
    Mark(r"^[ \t]*+Failures:[ \t]*+$", read_failures_heading),
]

ARGUMENTS: dict[str, ArgumentWriter] = {
    "snforge": lambda kind, values: "".join(f"{felt}\n" for felt in to_felts(values, kind))
}
