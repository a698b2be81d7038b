"""The logs of test runners.

cairo-test gives all verdicts first, and then the causes of failures by name. snforge gives a cause below its verdict.
"""

import re
from collections import Counter

from vectors.cairo.read.literals import Panic, read_panic
from vectors.cairo.read.output import PackageLog, Status
from vectors.cairo.read.runners.scanner import Mark, Scanner, read_error

_STATUSES: dict[str, Status] = {"ok": "ok", "PASS": "ok", "fail": "fail", "FAIL": "fail"}
_SUMMARY = (
    r"(ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed(?:; (\d{1,9}) ignored)?(?:; (\d{1,9}) filtered out|[ \t]*+$)"
)
_GAS = r"[ \t]*+\((?:gas usage est\.: |gas: ~|(?:l1_\w++: ~\d++, )*+l2_gas: ~)([0-9]{1,30})\)"


def _read_preparation(scanner: Scanner, found: re.Match[str]) -> None:
    """Scarb is building or starting tests, so a run has to follow."""
    scanner.output.current_run()


def _read_announcement(scanner: Scanner, found: re.Match[str]) -> None:
    if scanner.output.current_run() != PackageLog():
        scanner.output.runs.append(PackageLog())
    scanner.output.runs[-1].announced = int(found["running"] or found["collected"])


def _read_verdict(scanner: Scanner, found: re.Match[str]) -> None:
    status = _STATUSES.get(found["status"] or found["forge_status"], "ignored")
    scanner.output.current_run().verdicts[status] += 1
    scanner.latest_verdict = scanner.output.note_verdict(found["test"] or found["forge_test"], status)
    if (gas := scanner.peek(_GAS)) and scanner.latest_verdict.status == status:
        scanner.latest_verdict.gas = int(gas[1])
    if found["forge_test"]:
        scanner.take(".*")  # A fuzzed test's arguments are shown here, and are no printed values.


def _read_panic(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.note_verdict(found["panicked_test"], "fail").panic = read_panic(scanner)


def _read_other_cause(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.note_verdict(found["failed_test"] or found["crashed_test"], "fail").note = scanner.take_text()


def _read_summary(scanner: Scanner, found: re.Match[str]) -> None:
    if summary := scanner.take(_SUMMARY):
        passed, failed, ignored, filtered = map(int, summary.groups("0")[1:])
        run = scanner.output.current_run()
        run.summary, run.filtered = Counter({"ok": passed, "fail": failed, "ignored": ignored}), filtered
        scanner.output.mentions_failure |= summary[1] == "FAILED"
    else:
        read_error(scanner, found)


def _read_failures_heading(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.mentions_failure = True


def _read_folder_announcement(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.current_run().announced_parts.append(int(found["in_folder"]))


def _read_forge_summary(scanner: Scanner, found: re.Match[str]) -> None:
    said = Counter({word: int(count) for count, word in re.findall(r"(\d+) (\w+)", found[0])})
    ignored = said["skipped"] + said["ignored"]
    counts = Counter[Status]({"ok": said["passed"], "fail": said["failed"], "ignored": ignored})
    if found["of_all_packages"]:
        scanner.output.grand_totals.append((len(scanner.output.runs), counts))
    else:
        run = scanner.output.current_run()
        run.summary, run.filtered = counts, said["filtered"]


def _read_forge_cause(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.output.mentions_failure = True
    if scanner.peek(r'[\[("]|0x|felt252 |ByteArray\('):
        indented = read_panic(scanner, full_stop=False)
        # snforge indents every line of a string, not only the first.
        panic = Panic(tuple(item.replace("\n    ", "\n") if isinstance(item, str) else item for item in indented.items))
        scanner.latest_verdict.panic = panic
        if not scanner.output.tests:  # The cause was pasted without its verdict.
            scanner.output.panics.append(panic)
    else:
        scanner.latest_verdict.note = scanner.take_text()
    # The next line may show the panic that the test expected, which must not be taken for a printed value.
    scanner.take(r".*(?:\s++Expected\b.*)?")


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
    Mark(r"\[(?P<forge_status>PASS|FAIL|IGNORE|SKIP)\] (?P<forge_test>[\w:]++)", _read_verdict),
    Mark(r"Failure data:\s*+(?:Incorrect panic data\s++Actual: ++|original value: )?", _read_forge_cause),
    # Releases differ in the words after `failed`. With --exact, some say `other filtered out`, and give no number.
    Mark(
        r"\bTests(?P<of_all_packages> summary)?: \d{1,9} passed, \d{1,9} failed"
        r"(?:, (?:\d{1,9}|other) (?:skipped|ignored|filtered out))++[ \t]*+$",
        _read_forge_summary,
    ),
]
