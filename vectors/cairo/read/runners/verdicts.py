"""The logs of test runners.

cairo-test gives all verdicts first, and then the causes of failures by name. snforge gives a cause below its verdict.
"""

import re
from collections import Counter

from vectors.cairo.read.literals import Panic, read_panic
from vectors.cairo.read.output import Status
from vectors.cairo.read.runners.scanner import Mark, Scanner, read_error

_STATUSES: dict[str, Status] = {"ok": "ok", "PASS": "ok", "fail": "fail", "FAIL": "fail"}
_summary = re.compile(
    r"(ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed"
    r"(?:; (\d{1,9}) ignored)?(?:; (\d{1,9}) filtered out|[ \t]*+$)",
    re.MULTILINE,
).match
_is_panic = re.compile(r'[\[("]|0x|felt252 |ByteArray\(').match
_counts = re.compile(r"(\d{1,9}) (passed|failed|skipped|ignored|filtered)").findall
_gas = re.compile(r"[ \t]*+\((?:gas usage est\.: |gas: ~|(?:l1_\w++: ~\d++, )*+l2_gas: ~)([0-9]{1,30})\)").match
_expected_panic = re.compile(r"\s++Expected\b.*").match


def _read_preparation(scanner: Scanner, found: re.Match[str]) -> int:
    """Scarb is building or starting tests, so a run has to follow."""
    scanner.output.tally.current_run()
    return found.end()


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.announce(int(found["running"] or found["collected"]))
    return found.end()


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> int:
    status = _STATUSES.get(found["status"] or found["forge_status"], "ignored")
    scanner.output.tally.current_run().verdicts[status] += 1
    scanner.latest_verdict = scanner.output.note_verdict(found["test"] or found["forge_test"], status)
    gas = _gas(scanner.text, found.end("status" if found["status"] else "forge_test"))
    if gas and scanner.latest_verdict.status == status:
        scanner.latest_verdict.gas = int(gas[1])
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
    run = scanner.output.tally.current_run()
    run.summary, run.filtered = Counter({"ok": passed, "fail": failed, "ignored": ignored}), filtered
    scanner.output.tally.mentions_failure |= summary[1] == "FAILED"
    return summary.end()


def _read_failures_heading(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.mentions_failure = True
    return found.end()


def _read_folder_announcement(scanner: Scanner, found: re.Match[str]) -> int:
    scanner.output.tally.current_run().announced_parts.append(int(found["in_folder"]))
    return found.end()


def _read_forge_summary(scanner: Scanner, found: re.Match[str]) -> int:
    said = Counter({word: int(count) for count, word in _counts(found[0])})
    ignored = said["skipped"] + said["ignored"]
    counts = Counter[Status]({"ok": said["passed"], "fail": said["failed"], "ignored": ignored})
    tally = scanner.output.tally
    if found["of_all_packages"]:
        tally.grand_totals.append((len(tally.runs), counts))
    else:
        run = tally.current_run()
        run.summary, run.filtered = counts, said["filtered"]
    return found.end()


def _read_forge_cause(scanner: Scanner, found: re.Match[str]) -> int:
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
    Mark(
        r"Compiling test\(|Running cairo-test \w|testing \w++ \.\.\.[ \t]*+$|^ {5}Testing \w++$",
        _read_preparation,
        may_be_in_label=True,
    ),
    Mark(r"\brunning (?P<running>[0-9]{1,9}) tests?\b", _read_announcement),
    Mark(r"\btest (?P<test>[\w:]++) \.\.\. (?P<status>ok|fail|ignored)\b", _read_verdict),
    Mark(r"^[ \t]*+[Ff]ailures:[ \t]*+$", _read_failures_heading),
    # Cairo 2.3 and earlier write it in lower case.
    Mark(r"(?<![\w:])(?P<panicked_test>[\w:]++) - [Pp]anicked with ", _read_panic),
    Mark(
        r"(?<![\w:])(?P<failed_test>[\w:]++) - (?=expected panic but finished)"
        r"|^ {3}(?P<crashed_test>\w++::[\w:]++) - (?![Pp]anicked with )",  # 2.20 gives an error of the VM here
        _read_other_cause,
    ),
    Mark(r"test result: ?", _read_summary),
    # The rest are snforge's.
    Mark(r"\bCollected (?P<collected>[0-9]{1,9}) test", _read_announcement),
    Mark(r"\bRunning (?P<in_folder>[0-9]{1,9}) (?:inline )?test\(s\)", _read_folder_announcement),
    Mark(r"\[(?P<forge_status>PASS|FAIL|IGNORE|SKIP)\] (?P<forge_test>[\w:]++).*", _read_verdict),
    Mark(r"Failure data:\s*+(?:Incorrect panic data\s++Actual: ++|original value: )?", _read_forge_cause),
    # Releases differ in the words after `failed`. With --exact, some say `other filtered out`, and give no number.
    Mark(
        r"\bTests(?P<of_all_packages> summary)?: \d{1,9} passed, \d{1,9} failed"
        r"(?:, (?:\d{1,9}|other) (?:skipped|ignored|filtered out))++[ \t]*+$",
        _read_forge_summary,
    ),
]
