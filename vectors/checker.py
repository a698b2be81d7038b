"""Checking answers from anywhere against the twin."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import msgspec

from ops.kinds import ANY_TENSOR, Kind, ListKind, OptionKind, TensorKind, TupleKind
from vectors import codec
from vectors.cases import Case
from vectors.differences import Difference, first_difference
from vectors.errors import BadInput, printable


class Finding(msgspec.Struct, omit_defaults=True):
    """A case that did not agree, or could not be checked."""

    id: str
    op: str
    dtype: str
    place: str
    difference: Difference | None = None
    reason: str | None = None
    """Why it could not be checked."""

    def __str__(self) -> str:
        title = " ".join(filter(None, (self.place and f"{self.place}:", self.op, self.dtype, "case", self.id)))
        return f"{printable(title)}\n  {printable(self.reason or str(self.difference))}"


class Report(msgspec.Struct):
    """The counts cover every case. `mismatches` and `unchecked` hold the first few."""

    total: int = 0
    passed: int = 0
    mismatched: int = 0
    unsupported: int = 0
    mismatches: list[Finding] = []
    unchecked: list[Finding] = []

    @property
    def ok(self) -> bool:
        """Whether every case was checked and agreed."""
        return self.passed == self.total

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"MISMATCH {finding}" for finding in self.mismatches]
        lines += [f"UNSUPPORTED {finding}" for finding in self.unchecked]
        if hidden := self.mismatched + self.unsupported - len(lines):
            lines.append(f"... and {hidden} more")
        counts = f"{self.passed} passed, {self.mismatched} mismatched, {self.unsupported} unsupported"
        return "\n".join([*lines, f"{self.total} cases: {counts}"])


def check(cases: Iterable[Case], *, most: int = 20) -> Report:
    """Compare each case's answer with the twin's, bit for bit. `most` caps the findings that are kept.

    >>> print(check([Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}, {"ok": "0"})]))
    MISMATCH fp.mul fp16x16 case d8d8d4e082d1ba42
      ok: expected -0 (-0), got 0 (0), distance 0 raw: only the sign of zero
    1 cases: 0 passed, 1 mismatched, 0 unsupported
    """
    report = Report()
    for case in cases:
        report.total += 1
        if (finding := check_case(case)) is None:
            report.passed += 1
            continue
        report.mismatched += finding.reason is None
        report.unsupported += finding.reason is not None
        if len(kept := report.mismatches if finding.reason is None else report.unchecked) < most:
            kept.append(finding)
    if not report.total:
        raise BadInput("there are no cases to check")
    return report


def check_case(case: Case) -> Finding | None:
    """`None` if the case's answer is the twin's."""
    twin = case.answered()
    if not case.answer:
        raise BadInput("there is no answer to check: give ok or panic", "ok", case.place)
    if twin.unsupported is not None or case.unsupported is not None:
        reason = twin.unsupported or f"the answer is unsupported: {case.unsupported}"
        return Finding(case.id, case.op, case.dtype, case.place, reason=reason)
    if twin.answer == case.answer:
        return None
    got = _result(case) if "ok" in case.answer else None
    if "ok" in twin.answer and "ok" in case.answer:
        difference = first_difference(_result(twin), got)
    else:
        difference = Difference("answer", _outcome(twin), _outcome(case))
    return Finding(case.id, case.op, case.dtype, case.place, difference) if difference else None


def _result(case: Case) -> Any:
    try:
        # A tensor of another type is a wrong answer, not a bad file.
        return codec.decode_field(_any_dtype(case.operator.signature.result), case.ok, case.format, "ok")
    except BadInput as error:
        raise error.at(case.place) from None


def _outcome(case: Case) -> str:
    return "a result" if case.panic is None else f"the panic '{case.panic[:200]}'"


def _any_dtype(kind: Kind) -> Kind:
    match kind:
        case TensorKind():
            return ANY_TENSOR
        case ListKind() | OptionKind():
            return replace(kind, item=_any_dtype(kind.item))
        case TupleKind():
            return TupleKind(tuple(map(_any_dtype, kind.items)))
    return kind
