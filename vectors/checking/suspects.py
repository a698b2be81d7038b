"""Explaining mismatches. A fault is a suspect only if it would give every answer that is tried, right or wrong."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from ops.core.tensor import Tensor
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.checking.differences import first_difference, identical, result_of, unequal_places
from vectors.checking.elements import narrowed, steps_to
from vectors.checking.findings import Finding, Group, Suspect, Tried
from vectors.faults import FAULTS
from vectors.faults.alterations import Arguments, Budget, OverBudget, map_values, named_arguments, without_negative_zero
from vectors.faults.fault import Fault
from vectors.support.errors import BadInput

_Cases: TypeAlias = Mapping[Group, Iterable[Case]]

_TRIED_ELSEWHERE = 20
"""How many mismatches of another operator a suspect must fit, to be said to explain that operator too."""
_SMALL = 512
"""On a case of more elements, slow suspects must first pass a sample, and the search ends at the first that fits."""
_SAMPLES = 16
_ELEMENTS_PER_STEP = 8
"""What trying a fault on a whole large case is charged. An operator that only moves data would spend no steps."""
_NO_OUTCOME = object()
_OUTSIDE_ITS_TYPE = object()


class Trial:
    """A case with a port's answer. Most faults fail an earlier trial, so nothing is decoded until it is needed.

    A fault fits only if it gives that whole answer, bit for bit. An outcome is a result, or the panic in its place.
    """

    def __init__(self, case: Case) -> None:
        self.case, self.budget = case, Budget()
        self.outcome_with: Callable[[str], Any] = cache(self._outcome_with)

    @cached_property
    def arguments(self) -> Arguments:
        return named_arguments(self.case)

    @cached_property
    def expected(self) -> Any:
        return self._try(Fault(), self.arguments)

    @cached_property
    def got(self) -> Any:
        with suppress(BadInput):
            return result_of(self.case) if self.case.panic is None else CairoPanic(self.case.panic)
        return _OUTSIDE_ITS_TYPE

    @cached_property
    def size(self) -> int:
        sizes: list[int] = []
        map_values([self.arguments, self.got], lambda x: sizes.append(x.size if isinstance(x, Tensor) else 0))
        return sum(sizes)

    @property
    def is_large(self) -> bool:
        return self.size > _SMALL

    def is_changed_by(self, name: str) -> bool:
        """Whether a port with the fault would depart from Orion here. A large case is not tried."""
        return not self.is_large and not _same(self.outcome_with(name), self.expected)

    def fits(self, name: str, loses_negative_zero: bool) -> bool:
        """Raises `OverBudget` once the faults together have taken too many steps on this case."""
        outcome, f = self.outcome_with(name), self.case.format
        if loses_negative_zero:
            outcome = without_negative_zero(outcome, f)
        if self.got is not _OUTSIDE_ITS_TYPE or outcome is _NO_OUTCOME or isinstance(outcome, CairoPanic):
            return _same(outcome, self.got)
        with suppress(ValueError):  # A lone integer outside its type has no JSON form.
            return identical(codec.encode(self.case.operator.signature.result, outcome, f), self.case.ok)
        return False

    def _outcome_with(self, name: str) -> Any:
        fault = FAULTS[name]
        if self.is_large and fault.changes and not self._worth_trying(fault):
            return _NO_OUTCOME
        return self._try(fault, self.arguments)

    def _try(self, fault: Fault, arguments: Arguments) -> Any:
        try:
            return fault.result(self.case.operator, self.case.format, arguments, self.budget)
        except CairoPanic as panic:
            return panic
        except OverBudget:
            raise
        except Exception:  # An operator may rely on the very rule that a fault breaks. That must not end the check.
            return _NO_OUTCOME

    def _worth_trying(self, fault: Fault) -> bool:
        if isinstance(self.expected, CairoPanic) and not isinstance(self.got, CairoPanic) and not fault.lenient:
            return False
        if not self.samples:
            self.budget.spend(self.size // _ELEMENTS_PER_STEP)
        elements = ((_first(self._try(fault, arguments)), got) for arguments, got in self.samples)
        return all(_same(x, got) or _same(without_negative_zero(x, self.case.format), got) for x, got in elements)

    @cached_property
    def samples(self) -> list[tuple[Arguments, Any]]:
        """Single elements as cases of their own, each with the port's answer: those that differ, then any."""
        expected, got = self.expected, self.got
        if not isinstance(got, Tensor) or not got.size:
            return []
        comparable = isinstance(expected, Tensor) and expected.shape == got.shape
        places = unequal_places(expected, got) if comparable else [got.codes.argmin(), got.codes.argmax()]
        samples = []
        for place in (*places[:: len(places) // _SAMPLES + 1], *range(0, got.size, got.size // _SAMPLES + 1)):
            index = tuple(map(int, np.unravel_index(place, got.shape)))
            if (arguments := narrowed(self.case.op, self.arguments, got.shape, index)) is None:
                return []
            if comparable and not _same(_first(self._try(Fault(), arguments)), expected[index]):
                return []
            samples.append((arguments, got[index]))
        return samples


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
        case, too_large = mismatches[0].case, False
        alone, with_zero = list[Suspect](), list[Suspect]()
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


def _first(result: Any) -> Any:
    return result.data[0] if isinstance(result, Tensor) and result.size else _NO_OUTCOME


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, CairoPanic) or isinstance(other, CairoPanic):
        return isinstance(one, CairoPanic) and isinstance(other, CairoPanic) and one.message == other.message
    return one is not _NO_OUTCOME and first_difference(one, other) is None
