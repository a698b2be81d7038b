"""Explaining mismatches: the suspects that account for them, and the steps behind a quantized element."""

from collections.abc import Iterable

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.checking.explaining.steps import steps_to
from vectors.checking.explaining.suspects import Passes, inquire
from vectors.checking.explaining.trials import Trial
from vectors.checking.findings import Finding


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
