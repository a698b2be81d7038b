"""What `compare` found, and how it is shown."""

from collections import Counter
from typing import Any

import msgspec

from vectors.checking.findings import Finding, Tally, tally_lines
from vectors.support.text import plural, printable, with_the_rest

_SHOWN_CHARACTERS = 2000
_SHOWN_LINES = 10
_SHOWN_IDS = 3


class CairoFailure(msgspec.Struct, omit_defaults=True):
    """A case that Cairo did not answer as the twin does, or a failed test of no known case."""

    test: str | None = None
    id: str | None = None
    op: str | None = None
    dtype: str | None = None
    args: dict[str, Any] | None = None
    finding: Finding | None = None
    """The difference from the twin, where the output shows what Cairo gave."""
    reason: str | None = None

    def __str__(self) -> str:
        if self.finding:
            lines = [f"{self.finding.status.upper()} {self.finding}"]
        else:
            lines = [printable(f"FAILED {self.op} {self.dtype} case {self.id}" if self.id else "FAILED")]
        details = {"test": self.test, "reason": self.reason}
        details |= {f"args.{name}": msgspec.json.encode(value).decode() for name, value in (self.args or {}).items()}
        return "\n".join(lines + [f"  {name}: {_shortened(text)}" for name, text in details.items() if text])


class Comparison(msgspec.Struct):
    """The counts cover every case and every test. `failures` and `absent_ids` hold only the first few."""

    passed: int = 0
    failed: int = 0
    absent: int = 0
    """Cases that the output does not answer."""
    outdated: int = 0
    """Those of the absent cases whose test was written for another answer, or for another function or version of it."""
    unfinished: int = 0
    """Tests that the log announces and has no verdict for."""
    failures: list[CairoFailure] = []
    absent_ids: list[str] = []
    untestable: dict[str, int] = {}
    """Those of the absent cases that `write_package` writes no test for, counted by the reason."""
    repeated: int = 0
    """Cases that stand again, unchanged, after their first place."""
    left_out: int = 0
    """Tests that the runner ignored or filtered out."""
    unrelated: int = 0
    """Passed tests, and values labelled with an id, that belong to none of the cases."""
    problems: list[str] = []
    """Errors, crashes, and signs that the output is not whole."""
    functions: list[str] = []
    """The Cairo functions that the passed tests call in Orion's place."""
    partial: bool = False
    """Whether absent cases are allowed."""
    operators: list[Tally] = []
    """Each operator that failed, with its counts and its suspects."""
    gas: dict[str, int] = {}
    """The gas that the log reports for each test of these cases, by the test's name."""

    @property
    def ok(self) -> bool:
        return self._all_that_ran_agreed and (self.partial or not self.absent)

    @property
    def _all_that_ran_agreed(self) -> bool:
        return self.passed > 0 and not (self.failed or self.outdated or self.problems)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [*tally_lines(self.operators), *with_the_rest([*map(str, self.failures)], self.failed)]
        errors = [f"ERROR {printable(line)}" for line in self.problems[:_SHOWN_LINES]]
        lines += with_the_rest(errors, len(self.problems))
        reasons = Counter(self.untestable).most_common(_SHOWN_LINES)
        no_test = [f"NO TEST can be written for {plural(count, 'case')}: {printable(why)}" for why, count in reasons]
        lines += with_the_rest(no_test, len(self.untestable))
        if self.outdated:
            count = plural(self.outdated, "case")
            lines.append(
                f"OUTDATED tests for {count}: they are of another answer or function; write and run them again, "
                "with the same options"
            )
        not_run = self.absent - self.outdated - sum(self.untestable.values())
        if not_run and self.absent_ids and not self.partial:
            count = plural(not_run, "case")
            lines.append(printable(f"NOT RUN {count}, such as {', '.join(self.absent_ids[:_SHOWN_IDS])}"))
        if self._all_that_ran_agreed and not self.ok:
            lines.append("The run is partial, which fails; if that is intended, give --partial")
        if gas := self.gas.values():
            each = f"{min(gas):,}" if min(gas) == max(gas) else f"{min(gas):,} to {max(gas):,}"
            lines.append(f"Gas: {each}" + (f" for a test, and {sum(gas):,} for all {len(gas)}" if len(gas) > 1 else ""))
        counts = {
            f"{self.absent} not in the output": self.absent,
            f"{self.repeated} repeated": self.repeated,
            f"{plural(self.left_out, 'test')} ignored or filtered out": self.left_out,
            f"{self.unrelated} in the output but not among the cases": self.unrelated,
            plural(len(self.problems), "error"): len(self.problems),
        }
        rare = "".join(f", {text}" for text, count in counts.items() if count)
        return "\n".join([*lines, f"{self.passed} passed, {self.failed} failed{rare}"])


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}... (--json has it all)")
