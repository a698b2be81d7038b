"""What the programs that run Cairo print. Each module has `MARKS`, and the errors that any may print are here."""

import re

from vectors.cairo.read.output import Output
from vectors.cairo.read.runners import printed, results, verdicts
from vectors.cairo.read.runners.scanner import Mark, Scanner, read_error
from vectors.files.sources import as_text

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-9;:?]*+[A-Za-z]|\(B|\][0-9]++;[^\a\x1b]*+(?:\a|\x1b\\))")
# A CI service puts a time stamp before each line, and a container its name and a bar.
_LINE_START = r"""^(?:[^"',\n]{0,120}?:\d\d:\d\d\S*+|[\w.-]{1,60}+ *+\|)?[ \t]*+"""
_ERROR = r"(?:[Ee]rror(?:\[\w++\])?:|ERROR:|\[ERROR\]) "
# These also follow `error:`, and other marks read them: cairo-test's summary, a panic, and a printed list.
_NO_ERROR = r"test result|.*(?:Panicked|Run panicked) with|\[-?\d"
_SIGNAL = r"(?:Killed|Terminated|Aborted|Segmentation fault|Bus error|Illegal instruction)"
_CRASHES = (
    r"thread '[^'\n]{1,100}'.{0,20} (?:panicked at|has overflowed its stack)",
    r"fatal runtime error: ",
    r"memory allocation of \d++ bytes failed",
    r"could not compile `",
    r"failed to compile: ",
    r"command not found",
    r"make(?:\[\d++\])?: \*\*\* ",
    r"##\[error\]",  # GitHub Actions
    rf"{_SIGNAL}(?= \(core dumped\)|: \d++$|  |[ \t]*+$)",  # the shell, when a signal ends its command
)


def _read_labelled_error(scanner: Scanner, found: re.Match[str]) -> None:
    read_error(scanner, found)
    count = len(scanner.output.errors)
    # The program itself may have printed the line, with `error:` as the label of a value.
    scanner.scan_within(scanner.text[found.end() : scanner.position])
    del scanner.output.errors[count:]  # One line is one error, whatever else it says.


# Where two marks match at one place, the earlier wins. `printed` is last, since it takes any opening bracket.
_MARKS = [
    # The lists in these are no results: the source that a warning quotes, an echoed command, and --print-full-memory.
    Mark(r"--> .{1,300}?:\d++:\d++\S*+\s*+.*(?:\n[ \t\d]*+(?:\||_++\^).*)*+"),
    Mark(r"""(?:--arg\w*+[ =]|scarb cairo-run ++[-'"\[]|Full memory: ).*"""),
    Mark(rf"{_LINE_START}{_ERROR}(?!{_NO_ERROR})", _read_labelled_error),
    Mark("|".join(_CRASHES), read_error),
    *results.MARKS,
    *verdicts.MARKS,
    *printed.MARKS,
]


def scan(text: str | bytes) -> Output:
    """All that an output holds. It may be of any runner, or of several."""
    if isinstance(text, bytes):
        text = as_text(text)
    plain = re.sub(r"\r\n?", "\n", _TERMINAL_CODES.sub("", text.removeprefix("\ufeff")))
    return Scanner(plain, _MARKS, Output()).run()
