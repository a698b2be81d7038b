"""Explaining mismatches. A fault is a suspect only if it would give every answer that is tried, right or wrong."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.checking.elements import steps_to
from vectors.checking.findings import Finding, Group, Suspect, Tried
from vectors.checking.trials import Trial
from vectors.faults import FAULTS
from vectors.faults.alterations import OverBudget

_Cases = Mapping[Group, Iterable[Case]]
_TRIED_ELSEWHERE = 20
"""How many mismatches of another operator a suspect must fit, to be said to explain that operator too."""


class Inquiry:
    """The search for the suspects of a whole report. Each case carries the port's answer."""

    def __init__(self, shown: Mapping[Group, list[tuple[Case, Finding]]], passed: _Cases, mismatched: _Cases) -> None:
        self._shown, self._mismatched = shown, mismatched
        self._passes = cache(lambda group: [Trial(case.answered()) for case in passed.get(group, ())])
        self._mismatches = cache(self._mismatch_trials)

    def explain(self) -> None:
        for group, shown in self._shown.items():
            trials = self._mismatches(group)
            suspects, too_large = self._suspects(group)
            suspects = self._widest(suspects, group)
            for trial, (case, finding) in zip(trials, shown, strict=False):
                finding.suspects, finding.too_large = suspects, too_large
                finding.tried = Tried(len(trials), len(self._passes(group))) if suspects else None
                finding.cause = str(trial.expected) if isinstance(trial.expected, CairoPanic) else None
                if finding.difference and (index := finding.difference.index) is not None:
                    finding.steps = steps_to(case, trial.arguments, trial.expected, index)

    def _mismatch_trials(self, group: Group) -> list[Trial]:
        """A trial for each mismatch of the group, with those that the report shows first."""
        shown = [case for case, _ in self._shown.get(group, ())]
        known = {case.content_id for case in shown}
        others = [case for case in self._mismatched.get(group, ()) if case.content_id not in known]
        return [Trial(case) for case in shown + others]

    def _suspects(self, group: Group) -> tuple[list[Suspect], bool]:
        """The faults that fit one operator and type, the likeliest first; and whether any went untried."""
        mismatches = self._mismatches(group)
        case, alone, with_zero, too_large = mismatches[0].case, list[Suspect](), list[Suspect](), False
        # A port in two's complement seldom has just one fault, since it has no negative zero either.
        may_have_two_faults = not all(trial.fits("LosesNegativeZero", False) for trial in mismatches)
        for name, fault in FAULTS.items():
            if not fault.suits(case.op, case.format):
                continue
            try:
                if all(trial.fits(name, False) for trial in self._trials_of(name, group)):
                    alone.append(Suspect(name, fault.__doc__ or ""))
                elif may_have_two_faults and all(trial.fits(name, True) for trial in self._trials_of(name, group)):
                    with_zero.append(Suspect(name, fault.__doc__ or "", loses_negative_zero=True))
            except OverBudget:
                too_large = True
            if (alone or with_zero) and any(trial.is_large for trial in mismatches):
                break
        return alone + with_zero, too_large

    def _trials_of(self, name: str, group: Group) -> Iterator[Trial]:
        """All that a fault must fit, to be a suspect for an operator and type."""
        yield from self._mismatches(group)
        yield from self._passes(group)
        # All operators share a type's arithmetic, so the basic ones speak against a fault in it too.
        fault, (_, dtype) = FAULTS[name], group
        for basic in fault.operators if fault.everywhere and fault.changes else ():
            yield from self._passes((basic, dtype))
            # A wrong answer speaks against a fault only where that fault would have changed Orion's answer.
            yield from (trial for trial in self._mismatches((basic, dtype)) if trial.is_changed_by(name))

    def _widest(self, suspects: list[Suspect], group: Group) -> list[Suspect]:
        """The suspects that explain the most operators of this type come first. One that another outdoes is dropped."""
        if len(suspects) < 2:
            return suspects
        others = [other for other in self._mismatched if other != group and other[1] == group[1]]
        reach = {suspect: {other for other in others if self._explains(suspect.name, other)} for suspect in suspects}
        kept = [suspect for suspect in suspects if not any(reach[suspect] < wider for wider in reach.values())]
        return sorted(kept, key=lambda suspect: -len(reach[suspect]))

    def _explains(self, name: str, group: Group) -> bool:
        trials = self._mismatches(group)[:_TRIED_ELSEWHERE]
        if not trials or not FAULTS[name].suits(group[0], trials[0].case.format):
            return False
        try:
            return any(all(trial.fits(name, loses_zero) for trial in trials) for loses_zero in (False, True))
        except OverBudget:
            return False
