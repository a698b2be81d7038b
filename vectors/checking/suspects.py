"""Explaining mismatches. A fault is a suspect only if it would give every answer that is tried, right or wrong."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from fixedpoint import CairoPanic
from ops.registry import OPERATORS
from vectors.cases.case import Case
from vectors.checking.elements import steps_to
from vectors.checking.findings import Finding, Suspect, Tried
from vectors.checking.trials import Fit, Trial
from vectors.faults import FAULTS
from vectors.faults.alterations import OverBudget


def _fit_to_all(name: str, trials: Iterable[Trial], fit: Fit) -> Fit:
    """What remains of `fit` after the trials."""
    for trial in trials:
        if not (fit := fit and fit & trial.fit(FAULTS[name])):
            break
    return fit


class Passes:
    """The cases that a port got right, given a function of an operator and a type that yields them."""

    def __init__(self, cases_of: Callable[[str, str], Iterable[Case]]) -> None:
        self.trials = cache(lambda op, dtype: [Trial(case, passed=True) for case in cases_of(op, dtype)])
        self.fit = cache(lambda name, op, dtype, fit: _fit_to_all(name, self.trials(op, dtype), fit))


class Inquiry(NamedTuple):
    suspects: list[Suspect]
    tried: Tried | None
    too_large: bool


def inquire(mismatches: list[Trial], passes: Passes) -> Inquiry:
    """The suspects for the mismatches of one operator and type, the likeliest first."""
    op, f = mismatches[0].case.op, mismatches[0].case.format
    alone, with_zero, too_large = list[Suspect](), list[Suspect](), False
    for name, fault in FAULTS.items():
        if not fault.suits(op, f):
            continue
        # All operators share a type's arithmetic, so their right answers speak against a fault in it too.
        others = fault.operators if fault.everywhere and fault.changes else ()
        try:
            fit = _fit_to_all(name, mismatches, Fit.ALONE | Fit.WITH_ZERO_LOST)
            for passing in (op, *(other for other in others if f in OPERATORS[other].types)):
                fit = fit and passes.fit(name, passing, f.name, fit)
        except OverBudget:
            too_large = True
            continue
        if Fit.ALONE in fit:
            alone.append(Suspect(name, fault.__doc__ or ""))
        elif fit and not all(trial.only_loses_zeros for trial in mismatches):
            with_zero.append(Suspect(name, fault.__doc__ or "", loses_negative_zero=True))
        if (alone or with_zero) and any(trial.is_large for trial in mismatches):
            break
    tried = Tried(len(mismatches), len(passes.trials(op, f.name))) if alone or with_zero else None
    return Inquiry(alone + with_zero, tried, too_large)


def explain(shown: list[tuple[Case, Finding]], mismatched: Iterable[Case], passes: Passes) -> None:
    """Add what can be told to the findings of one operator and type. Each case carries the port's answer.

    `mismatched` holds that operator's mismatches, shown or not.
    """
    first = shown[0][0]
    if first.format not in first.operator.types:
        return
    trials = [Trial(case) for case, _ in shown]
    known = {case.content_id for case, _ in shown}
    inquiry = inquire([*trials, *(Trial(case) for case in mismatched if case.content_id not in known)], passes)
    for trial, (case, finding) in zip(trials, shown, strict=True):
        finding.suspects, finding.tried, finding.too_large = inquiry
        finding.cause = str(trial.expected) if isinstance(trial.expected, CairoPanic) else None
        if finding.difference and finding.difference.index is not None:
            finding.steps = steps_to(
                case.operator, case.format, trial.arguments, trial.expected, finding.difference.index
            )
