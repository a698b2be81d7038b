"""Explaining mismatches. A fault is a suspect only if it would give every answer that is tried, right or wrong."""

from collections.abc import Iterable, Mapping
from functools import cache

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.checking.elements import steps_to
from vectors.checking.findings import Finding, Group, Suspect, Tried
from vectors.checking.trials import Fit, Trial
from vectors.faults import FAULTS
from vectors.faults.alterations import OverBudget

_TRIED_ELSEWHERE = 20
"""How many mismatches of another operator a suspect must fit, to be said to explain that operator too."""


def _fit_to_all(name: str, trials: Iterable[Trial], fit: Fit = Fit.ALONE | Fit.WITH_ZERO_LOST) -> Fit:
    """What remains of `fit` after the trials."""
    for trial in trials:
        if not (fit := fit and fit & trial.fit(FAULTS[name])):
            break
    return fit


class Inquiry:
    """The search for the suspects of a whole report. Each case carries the port's answer."""

    def __init__(
        self,
        shown: Mapping[Group, list[tuple[Case, Finding]]],
        passed: Mapping[Group, Iterable[Case]],
        mismatched: Mapping[Group, Iterable[Case]],
    ) -> None:
        self._shown, self._mismatched = shown, mismatched
        self._passes = cache(lambda group: [Trial(case, passed=True) for case in passed.get(group, ())])
        self._mismatches = cache(self._mismatch_trials)
        self._allowed_by = cache(self._fit_allowed_by)
        self._explains = cache(self._fits_mismatches)

    def explain(self) -> None:
        for group, shown in self._shown.items():
            trials = self._mismatches(group)
            if trials[0].f not in trials[0].operator.types:
                continue
            suspects, too_large = self._suspects(group)
            suspects = self._widest(suspects, group)
            for trial, (case, finding) in zip(trials, shown, strict=False):
                finding.suspects, finding.too_large = suspects, too_large
                finding.tried = Tried(len(trials), len(self._passes(group))) if suspects else None
                finding.cause = str(trial.expected) if isinstance(trial.expected, CairoPanic) else None
                if finding.difference and (index := finding.difference.index) is not None:
                    finding.steps = steps_to(case.operator, case.format, trial.arguments, trial.expected, index)

    def _mismatch_trials(self, group: Group) -> list[Trial]:
        """A trial for each mismatch of the group, with those that the report shows first."""
        shown = [case for case, _ in self._shown.get(group, ())]
        known = {case.content_id for case in shown}
        others = [case for case in self._mismatched.get(group, ()) if case.content_id not in known]
        return [Trial(case) for case in shown + others]

    def _suspects(self, group: Group) -> tuple[list[Suspect], bool]:
        """The faults that fit one operator and type, the likeliest first; and whether any went untried."""
        (op, dtype), mismatches = group, self._mismatches(group)
        alone, with_zero, too_large = list[Suspect](), list[Suspect](), False
        for name, fault in FAULTS.items():
            if not fault.suits(op, mismatches[0].f):
                continue
            try:
                fit = _fit_to_all(name, self._passes(group), _fit_to_all(name, mismatches))
                # All operators share a type's arithmetic, so the basic ones speak against a fault in it too.
                for basic in fault.operators if fault.everywhere and fault.changes else ():
                    fit = fit and fit & self._allowed_by(name, (basic, dtype))
            except OverBudget:
                too_large = True
                continue
            if Fit.ALONE in fit:
                alone.append(Suspect(name, fault.__doc__ or ""))
            elif fit and not all(trial.only_loses_zeros for trial in mismatches):
                with_zero.append(Suspect(name, fault.__doc__ or "", loses_negative_zero=True))
            if (alone or with_zero) and any(trial.is_large for trial in mismatches):
                break
        return alone + with_zero, too_large

    def _fit_allowed_by(self, name: str, group: Group) -> Fit:
        """A wrong answer speaks against a fault only where that fault would have changed Orion's answer."""
        changed = (trial for trial in self._mismatches(group) if trial.is_changed_by(FAULTS[name]))
        return _fit_to_all(name, changed, _fit_to_all(name, self._passes(group)))

    def _widest(self, suspects: list[Suspect], group: Group) -> list[Suspect]:
        """The suspects that explain the most operators of this type come first. One that another outdoes is dropped."""
        if len(suspects) < 2:
            return suspects
        others = [other for other in self._mismatched if other != group and other[1] == group[1]]
        reach = {suspect: {other for other in others if self._explains(suspect.name, other)} for suspect in suspects}
        kept = [suspect for suspect in suspects if not any(reach[suspect] < wider for wider in reach.values())]
        return sorted(kept, key=lambda suspect: -len(reach[suspect]))

    def _fits_mismatches(self, name: str, group: Group) -> bool:
        trials = self._mismatches(group)[:_TRIED_ELSEWHERE]
        try:
            return bool(trials and FAULTS[name].suits(group[0], trials[0].f) and _fit_to_all(name, trials))
        except OverBudget:
            return False
