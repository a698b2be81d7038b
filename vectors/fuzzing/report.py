"""What a hunt has to tell, and saving the cases that it caught."""

import os
from pathlib import Path
from typing import Any

import msgspec

from vectors.cases.case import Case
from vectors.cases.codec import encode_json
from vectors.checking.findings import Counts, Finding
from vectors.files.writer import write_document
from vectors.support.drafts import replacing
from vectors.support.text import plural, printable, with_the_rest

_MOST_CHARACTERS = 1500
_MOST_UNSUPPORTED_SHOWN = 10


class Catch(msgspec.Struct, omit_defaults=True):
    """A case that the port got wrong, made small; or the one on which it failed."""

    case: dict[str, Any]
    """The case as a vector file has it, with the twin's answer."""
    answer: dict[str, Any] | None = None
    """The port's answer."""
    finding: Finding | None = None
    origin: str = ""
    """How the case was arrived at."""
    saved: str = ""

    def __str__(self) -> str:
        args = encode_json(self.case["args"]).decode()
        title = f"UNANSWERED {self.case['op']} {self.case['dtype']} case {self.case['id']}"
        if len(args) > _MOST_CHARACTERS:
            args = f"too long to show, at {len(args):,} characters"
        lines = [f"args: {args}", self.origin, self.saved and f"saved as {self.saved}"]
        opening = f"MISMATCH {self.finding}" if self.finding else printable(title)
        return "\n  ".join([opening, *map(printable, filter(None, lines))])


class Swept(msgspec.Struct):
    """How far the sweeps of a function got."""

    op: str
    dtype: str
    inputs: int = 0
    """The inputs of all the sweeps that agreed. Some of those may overlap."""
    positive: int = 0
    negative: int = 0
    """Every input of that sign agreed, up to just below this magnitude."""

    def add(self, sign: str, start: int, count: int) -> None:
        self.inputs += count
        if sign and start == self.negative:
            self.negative += count
        elif not sign and start == self.positive:
            self.positive += count

    def __str__(self) -> str:
        text = f"{self.op} {self.dtype}: sweeps of {self.inputs:,} inputs agree"
        reach = min(self.positive, self.negative)
        return f"{text}, among them every raw magnitude below {reach:,}" if reach else text


class FuzzReport(Counts, msgspec.Struct):
    """Each case that was drawn and answered is `passed`, `equal_zeros`, `mismatched` or `unsupported`."""

    seed: int = 0
    skipped: int = 0
    """Pieces of given sweeps that were not asked, since their function had dropped out. They are not in `total`."""
    catches: list[Catch] = []
    """One mismatch of each kind for each operator and type, the gravest first; then the case that ended the port."""
    unchecked: list[Finding] = []
    """The first unsupported case of each operator and type."""
    sweeps: list[Swept] = []
    failure: str | None = None
    """How the port hung, died or printed something else than an answer. That ends the hunt."""
    errors: list[str] = []
    """After a failure, the last lines of the port's standard error."""

    @property
    def ok(self) -> bool:
        """Whether cases were answered, and all agreed."""
        return 0 < self.passed + self.equal_zeros == self.total and self.failure is None

    def __bool__(self) -> bool:
        return self.ok

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write each catch as a vector file with the twin's answer. Its name holds the case's id."""
        for catch in self.catches:
            case = Case.from_json(catch.case)
            path = Path(folder, f"{case.op}-{case.dtype}-{case.content_id}.json")
            with replacing(path, force=force) as stream:
                write_document(stream, [case])
            catch.saved = str(path)

    def __str__(self) -> str:
        lines = [*map(str, self.catches)]
        unsupported = [f"UNSUPPORTED {finding}" for finding in self.unchecked[:_MOST_UNSUPPORTED_SHOWN]]
        lines += with_the_rest(unsupported, len(self.unchecked))
        if self.unchecked:
            lines.append("To leave out what the port lacks, name its operators, and its types with --dtype.")
        if self.errors:
            lines.append("\n  ".join(["The port's standard error ends with:", *self.errors]))
        counts = self._in_words()
        if self.skipped:
            counts += f"; {plural(self.skipped, 'further sweep')} not asked"
        ending = ", and then the port failed" if self.failure else ""
        summary = f"{plural(self.total, 'case')} with seed {self.seed}: {counts}{ending}"
        return "\n".join([*lines, *map(str, self.sweeps), summary])
