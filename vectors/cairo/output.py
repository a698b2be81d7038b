"""Finding what a runner's output holds, whichever runner it was. Nothing here knows the type that is wanted.

The text is read once from start to end, since a panic or a printed felt may quote anything, another runner's words too.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from fixedpoint.formats import PRIME
from vectors.cairo.literals import NUMBER, ROW, WORD, NoLiteral, number, read_all, read_literal, row
from vectors.cairo.nesting import Items, is_flat
from vectors.cairo.panics import Panic, read_panic, skip_text, with_strings
from vectors.errors import BadInput, brief
from vectors.sources import Source, read_lines, read_rest, source_name

Layout: TypeAlias = Literal["serde", "debug", "cells", "addresses", "nested", "cut"]
"""How a value's items are to be read.

serde: Serde felts. debug: those, or what Orion's `.print()` gives. cells: memory cells, which may be addresses.
addresses: cells that surely are. nested: fields in a row, each array a list. cut: the start of a list with no end.
"""

Status: TypeAlias = Literal["ok", "fail", "ignored"]


@dataclass(frozen=True)
class Value:
    items: Items
    layout: Layout
    label: str = ""


@dataclass
class Verdict:
    status: Status
    panic: Panic | None = None
    note: str = ""
    """Why the test failed, where that was no panic."""


@dataclass
class Output:
    results: list[Value] = field(default_factory=list)
    """What the runner itself reports."""
    printed: list[Value] = field(default_factory=list)
    panics: list[Panic] = field(default_factory=list)
    tests: dict[str, Verdict] = field(default_factory=dict)
    awaited: int = 0
    """The tests that the runner set out to run, less its verdicts."""
    errors: list[str] = field(default_factory=list)
    """The runner's error lines since it last finished a run."""


_STATUS: dict[str, Status] = {"ok": "ok", "PASS": "ok", "fail": "fail", "FAIL": "fail"}
_NAME = r"[\w:]++"
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;:?]*+[A-Za-z]|\(B|\][0-9]++;[^\a\x1b]*+(?:\a|\x1b\\))")
_MARKS = {
    # The source that a warning quotes, the command line itself, and --print-full-memory all hold lists.
    "quoted_source": r"--> .{1,300}?:\d++:\d++\S*+\s*+.*(?:\n[ \t\d]*+(?:\||_++\^).*)*+",
    "noise": r"""(?:--arg\w*+[ =]|scarb cairo-run ++[-'"\[]|Full memory: ).*""",
    "returned": r"Run completed successfully, returning ",
    "return_values": r"Return values ?: ",
    "program_output": r"(?i:Program output) ?:",
    "in_json": r'"(?:program_output|message)" ?: ?(?=")',
    "panic": r"Run panicked with:? |(?:[Ee]rror: )?Panicked with ",
    "debug": r"\[DEBUG\](?=[ \t])",
    "announced": r"^[ \t]*+(?:running|Collected) (?P<count>[0-9]{1,9}) test",
    "verdict": rf"\btest (?P<test>{_NAME}) \.\.\. (?P<status>ok|fail|ignored)\b",
    "forge_verdict": rf"\[(?P<forge_status>PASS|FAIL|IGNORE|SKIP)\] (?P<forge_test>{_NAME}).*",
    "failure": rf"(?<![\w:])(?P<failed>{_NAME}) - (?:Panicked with |(?P<note>expected panic but finished.*))",
    "forge_failure": r"Failure data:\s*+(?:Incorrect panic data\s++Actual: ++|original value: )?",
    "error": r"^[ \t]*+(?:[Ee]rror(?:\[\w++\])?:|\[ERROR\]) (?!test result|.*[Pp]anicked with|\[-?\d).*"
    r"|thread '\w+'.{0,20} panicked at.*",
    "rows": rf"^[ \t]*+(?={ROW}[ \t,]*+$)",
    "literal": r"(?<!array!)(?:OrderedDict(?=\()|\[|\{|\((?=[\[{]|OrderedDict|[-\w]++,\))|^\()",
}
_mark = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _MARKS.items()), re.MULTILINE).search
_rows = re.compile(rf"(?:\s*+{ROW}[ \t,]*+$)*+", re.MULTILINE).match
_rest_of_line = re.compile(r".*").match
_debug_felt = re.compile(
    rf"""\s*+\[DEBUG\](?:
        [ \t]++(?P<felt>0x[0-9a-fA-F]{{1,100}}+)(?=[ ]\('|[ \t]*+$)
        | (?s:.{{0,120}}?)\s\(raw:[ ](?P<raw>{NUMBER})[ ]*+\)?
    )""",
    re.MULTILINE | re.VERBOSE,
).match
_more_lists = re.compile(rf"(?:[ ]*+\[(?:{NUMBER}|{WORD}|[ ])*+\])++").match
_ends_label = re.compile(r"[ \t]*+[=:]").match
_precedes_name = re.compile(r"[ \t]*+[=:][ \t]*+[A-Za-z]").match
_follows_name = re.compile(r"(?<=[\w\]])").match
_is_numbering = re.compile(r"\(\d++\) ++\w").match
_cut_list = re.compile(rf"\[ ?(?P<felts>{ROW})[ \t,]*+(?:\.\.\.|…|$)", re.MULTILINE).match
_is_forge_panic = re.compile(r'[\[("]|0x|felt252 |ByteArray\(').match
_forge_expectation = re.compile(r".*+(?:\s++Expected\b.*)?").match
_json_string = json.JSONDecoder().raw_decode


def read_output(source: Source) -> str:
    """The text of a file or of standard input. Runners print the bytes of felts, which need not be UTF-8."""
    return read_rest(read_lines(source, errors="replace"), source_name(source))


def scan(text: str | bytes) -> Output:
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    if text.startswith("\ufffd\ufffd") and "\0" in text[2:4]:
        raise BadInput("this is UTF-16 text, as Windows PowerShell's > writes; save it as UTF-8")
    output = Output()
    _Scanner(re.sub(r"\r\n?", "\n", _ESCAPES.sub("", text.removeprefix("\ufeff"))), output).run()
    return output


class _Scanner:
    """Each mark has a method of its name, which takes the match and returns where to read on."""

    def __init__(self, text: str, output: Output, depth: int = 0) -> None:
        self.text, self.output, self.depth = text, output, depth
        self.label_start = 0
        self.forge_test = Verdict("fail")

    def run(self) -> None:
        position = 0
        while found := _mark(self.text, position):
            position = getattr(self, f"_{found.lastgroup}")(found)
            if found.lastgroup != "literal":
                self.label_start = position

    def _scan_within(self, text: str) -> None:
        if self.depth < 2:
            _Scanner(text, self.output, self.depth + 1).run()

    def _line(self, start: int) -> tuple[str, int]:
        end = _end(_rest_of_line(self.text, start))
        return self.text[start:end].strip(), end

    def _label(self, start: int) -> str:
        """The words before a value on its line, or else those of the line above."""
        before = self.text[max(self.label_start, start - 200) : start]
        return before.rstrip().rpartition("\n")[2].strip(" \t:=,")

    def _noise(self, found: re.Match[str]) -> int:
        return found.end()

    _quoted_source = _noise

    def _error(self, found: re.Match[str]) -> int:
        self.output.errors.append(line := found[0].strip())
        self._scan_within(line.partition(" ")[2])  # The program may have printed it, with its result.
        return found.end()

    def _returned(self, found: re.Match[str], layout: Layout = "cells") -> int:
        self.output.errors.clear()
        try:
            items, end = read_literal(self.text, found.end())
        except NoLiteral:
            line, end = self._line(found.end())
            if not re.search(r"\d:\d", line):
                raise BadInput(f"the result is cut off or damaged: {brief(line)}") from None
            self.output.results.append(Value([], "addresses"))  # cairo1-run shows one as segment:offset
            return end
        if not (len(items) == 1 and isinstance(cells := items[0], list) and is_flat(cells)):
            raise BadInput(f"the result is not a list of felts: {brief(items)}")
        if cells:
            self.output.results.append(Value(cells, layout))
        return end

    def _return_values(self, found: re.Match[str]) -> int:
        return self._returned(found, "serde")

    def _program_output(self, found: re.Match[str]) -> int:
        self.output.errors.clear()
        line, end = self._line(found.end())
        try:
            if line:
                value = Value(read_all(line), "nested")
            else:
                start, end = end, _end(_rows(self.text, end))
                value = Value(row(self.text[start:end]), "serde")
        except NoLiteral:
            raise BadInput(f"the result is cut off or damaged: {brief(line)}") from None
        if value.items:
            self.output.results.append(value)
        return end

    def _in_json(self, found: re.Match[str]) -> int:
        try:
            string, end = _json_string(self.text, found.end())
        except ValueError:
            raise BadInput(f"the JSON is cut off or damaged: {brief(self._line(found.end())[0])}") from None
        if "program_output" in found[0]:
            self._scan_within(f"Program output:\n{string}")
        elif re.search("[Pp]anicked with|^Run completed", string):
            self._scan_within(string)
        return end

    def _panic(self, found: re.Match[str]) -> int:
        panic, end = read_panic(self.text, found.end())
        self.output.panics.append(panic)
        return end

    def _debug(self, found: re.Match[str]) -> int:
        """A run of printed felts. cairo1-run prints the strings of `println!` that way too."""
        felts, end = list[int](), found.start()
        while line := _debug_felt(self.text, end):
            felt = number(line["felt"] or line["raw"])
            felts.append(felt % PRIME if felt < 0 else felt)
            end = skip_text(self.text, line.end(), felts[-1])
        label, run, words = self._label(found.start()), list[int](), list[str]()
        for item in [*with_strings(felts), ""]:
            if isinstance(item, int):
                run.append(item)
                continue
            if run:
                self.output.printed.append(Value(run, "debug", words[-1].strip(" \n:=") if words else label))
                run = []
            words.append(item)
        self._scan_within("".join(words))
        return max(end, found.end())

    def _announced(self, found: re.Match[str]) -> int:
        self.output.awaited += int(found["count"])
        return found.end()

    def _note_verdict(self, name: str, status: str) -> Verdict:
        """Where a log holds several runs of a test, a failure stands."""
        known = self.output.tests.get(name)
        if known is None or known.status == "ignored" or (known.status == "ok" and _STATUS.get(status) == "fail"):
            known = self.output.tests[name] = Verdict(_STATUS.get(status, "ignored"))
        return known

    def _verdict(self, found: re.Match[str]) -> int:
        self.output.awaited -= 1
        self._note_verdict(found["test"], found["status"])
        return found.end()

    def _forge_verdict(self, found: re.Match[str]) -> int:
        self.output.awaited -= 1
        self.forge_test = self._note_verdict(found["forge_test"], found["forge_status"])
        return found.end()

    def _failure(self, found: re.Match[str]) -> int:
        verdict, end = self._note_verdict(found["failed"], "fail"), found.end()
        if found["note"]:
            verdict.note = found["note"].strip()
        else:
            verdict.panic, end = read_panic(self.text, end)
        return end

    def _forge_failure(self, found: re.Match[str]) -> int:
        if not _is_forge_panic(self.text, found.end()):
            self.forge_test.note, end = self._line(found.end())
        else:
            panic, end = read_panic(self.text, found.end(), full_stop=False)
            # snforge indents the later lines of a string too.
            panic = Panic(
                tuple(item.replace("\n    ", "\n") if isinstance(item, str) else item for item in panic.items)
            )
            self.forge_test.panic = panic
            if not self.output.tests:
                self.output.panics.append(panic)
        return _end(_forge_expectation(self.text, end))

    def _rows(self, found: re.Match[str]) -> int:
        end = _end(_rows(self.text, found.start()))
        self.output.printed.append(Value(row(self.text[found.start() : end]), "serde", self._label(found.start())))
        return end

    def _literal(self, found: re.Match[str]) -> int:
        text, start = self.text, found.start()
        try:
            items, end = read_literal(text, start)
            # Giza writes a tensor as [shape] [data], which y[0][1] only resembles.
            is_subscripts = _follows_name(text, start) and text.startswith("[", end)
            if not is_subscripts and "," not in text[start:end] and (more := _more_lists(text, end)):
                items, end = items + read_all(more[0]), more.end()
        except NoLiteral:
            if not (cut := _cut_list(text, start)):
                return found.end()
            self.output.printed.append(Value(row(cut["felts"]), "cut", self._label(start)))
            return cut.end()
        is_felts = found[0] == "[" and len(items) == 1 and {*map(type, items[0])} <= {int}
        is_subscript = is_felts and len(items[0]) == 1 and _follows_name(text, start)
        is_named_after = is_felts and len(items[0]) > 1 and _precedes_name(text, end)
        if (
            is_subscripts
            or is_subscript
            or (_ends_label(text, end) and not is_named_after)
            or _is_numbering(text, start)
        ):
            return end  # It is part of a label.
        value = items[0] if is_felts else items
        if value and str not in map(type, value):
            self.output.printed.append(Value(value, "serde" if is_felts else "nested", self._label(start)))
        self.label_start = end
        return end


def _end(found: re.Match[str] | None) -> int:
    assert found, "the pattern matches the empty text"
    return found.end()
