"""The arithmetic steps of a case, listed under the functions that take them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from fixedpoint import CairoPanic, Unsupported
from ops.nn.running_sums import add_term
from vectors.cases.case import Case
from vectors.faults.alterations import named_arguments
from vectors.porting.recorder import Record, Recording
from vectors.support.text import plural, printable

_LONGEST_ANSWER = 400


class Step(msgspec.Struct, omit_defaults=True):
    """An arithmetic step or a function, with its raw operands; or a heading, which has none."""

    depth: int
    what: str
    operands: list[str] | None = None
    result: str | None = None
    panic: str | None = None
    dtype: str | None = None
    """The type that it computes in, where that is not its caller's."""

    def __str__(self) -> str:
        text = "  " * self.depth + self.what
        if self.operands is not None:
            text += f"({', '.join(self.operands)})"
        if self.result:
            text += f" = {self.result}"
        if self.dtype:
            text += f", in {self.dtype}"
        if self.panic:
            text += f" panics with '{self.panic}'"
        return text


class Steps(msgspec.Struct):
    id: str
    op: str
    dtype: str
    steps: list[Step]
    answer: dict[str, Any]
    notes: list[str] = []
    """Why the steps are not all of the case's."""
    cause: str | None = None
    """Where and why it panics."""

    def __str__(self) -> str:
        ((kind, value),) = self.answer.items()
        answer = self.cause or msgspec.json.encode(value).decode()
        answer = f"{answer[:_LONGEST_ANSWER]}..." if len(answer) > _LONGEST_ANSWER else answer
        body = [*self.steps, *self.notes, f"{kind}: {answer}"]
        return "\n  ".join(map(printable, [f"{self.op} {self.dtype} case {self.id}", *map(str, body)]))


def steps(case: Case, *, most: int = 1000) -> Steps:
    """The first `most` steps of a case, and the twin's answer. Of a sweep, they are those of its first input.

    >>> print(steps(Case("fp.sub", "fp16x16", {"a": "5", "b": "7"})))
    fp.sub fp16x16 case ...
      sub(5, 7) = -2
      ok: "-2"
    """
    if looped := case.operator.loops_over:
        case.arguments()
        first = steps(Case(looped.name, case.dtype, {"a": case.args["first"]}), most=most)
        first.notes.append(f"this is only the first input of {case.op} case {case.id}")
        return first
    report = Steps(case.id, case.op, case.dtype, [], case.answered().answer)
    if "unsupported" in report.answer:
        return report
    try:
        recording = Recording(case, named_arguments(case), most)
    except Unsupported as reason:
        report.notes.append(f"no steps: {reason}")
        return report
    listed = list(_listed(recording.root, 0))
    report.steps = listed[:most]
    if len(listed) > most or not recording.is_complete:
        report.notes.append(f"... and more than these {plural(len(report.steps), 'step')}")
    elif not listed:
        report.notes.append("no steps: comparisons, moves of data and running sums are not shown")
    if "panic" in report.answer:
        try:
            case.run()
        except CairoPanic as panic:
            report.cause = str(panic)
    unfinished = [step for step in listed if step.operands is not None and step.result is None]
    if recording.panic and unfinished:
        unfinished[-1].panic = recording.panic.message
    return report


def _listed(caller: Record, depth: int) -> Iterator[Step]:
    for record in caller.inner:
        dtype = record.f.name if record.f.name != caller.f.name else None
        if record.code is add_term.__code__:
            yield _running_sum(record, depth)
        elif not dtype and _tells_nothing(record, caller):
            yield from _listed(record, depth)
        else:
            yield Step(depth, record.name, _operands(record), _result(record), dtype=dtype)
            yield from _listed(record, depth + 1)


def _tells_nothing(record: Record, caller: Record) -> bool:
    """Whether a call would only repeat its caller's line, or be a heading over a single line."""
    if record.is_function:
        return caller.is_function and record.name == caller.name
    return len(record.inner) == 1


def _running_sum(record: Record, depth: int) -> Step:
    """Where a sum cannot overflow, its total is a raw value and not a code."""
    total, term, checked = record.arguments.values()
    text = record.f.raw_text if checked else str
    result = None if record.result is None else text(record.result)
    return Step(depth, "add", [text(total), record.f.raw_text(term)], result)


def _operands(record: Record) -> list[str] | None:
    if record.is_function:  # Its tables and flags are left out.
        return [f"{name}={record.f.raw_text(x)}" for name, x in record.arguments.items() if type(x) is int]
    if not record.is_arithmetic:
        return None
    if record.name in ("from_i8", "from_whole"):  # These take plain integers, and not codes.
        return [str(x).lower() for x in record.arguments.values()]
    return [record.f.raw_text(int(x)) for x in record.arguments.values()]


def _result(record: Record) -> str | None:
    if record.result is None or not (record.is_function or record.is_arithmetic):
        return None
    return str(record.result) if record.name == "to_i8" else record.f.raw_text(int(record.result))
