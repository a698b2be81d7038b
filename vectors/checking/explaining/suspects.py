"""Trying each fault of the catalogue on a case. One is named only if it gives the whole wrong answer, bit for bit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import FixedFormat
from ops.core.registry import Operator
from ops.core.tensor import Tensor
from vectors.cases.values import Arguments, invoke, map_values, without_negative_zero
from vectors.checking.differences import first_difference, unequal_places
from vectors.checking.explaining.narrowing import narrowed
from vectors.checking.findings import Suspect
from vectors.faults import FAULTS
from vectors.faults.alterations import Budget, OverBudget
from vectors.faults.fault import Fault

_SMALL = 512
"""On a case of more elements, slow suspects must first pass a sample, and the search ends at the first that fits."""
_SAMPLES = 16
_ELEMENTS_PER_STEP = 8
"""What trying a fault on a whole large case is charged. An operator that only moves data would spend no steps."""
_NO_OUTCOME = object()


def outcome(compute: Callable[[], Any]) -> Any:
    """A result, or the panic in its place."""
    try:
        return compute()
    except CairoPanic as panic:
        return panic


class Mismatch:
    """A call, with the outcome that was `expected` and the one that a port `got`."""

    def __init__(self, operator: Operator, f: Format, arguments: Arguments, expected: Any, got: Any) -> None:
        self.operator, self.f, self.arguments, self.expected, self.got = operator, f, arguments, expected, got
        self.budget = Budget()
        sizes: list[int] = []
        map_values([arguments, got], lambda x: sizes.append(x.size if isinstance(x, Tensor) else 0))
        self.size = sum(sizes)
        self.large = self.size > _SMALL
        self.samples = self._samples() if self.large else []

    def suspects(self) -> tuple[list[Suspect], bool]:
        """The faults that fit, and whether any had to go untried."""
        alone, with_zero, untried = [], [], False
        for name, fault in FAULTS.items():
            if not fault.suits(self.operator.name, self.f):
                continue
            try:
                if (
                    self.large
                    and (fault.changes or (fault.by_element and self.samples))
                    and not self._worth_trying(fault)
                ):
                    continue
                answer = self._try(fault, self.arguments)
            except OverBudget:
                untried = True
                continue
            description = fault.__doc__ or ""
            if _same(answer, self.got):
                alone.append(Suspect(name, description))
            # A port in two's complement seldom has just one fault, since it has no negative zero either.
            elif self._same_but_for_zeros(answer, self.got) and not self._same_but_for_zeros(self.expected, self.got):
                with_zero.append(Suspect(name, description, loses_negative_zero=True))
            if self.large and (alone or with_zero):
                break
        return alone + with_zero, untried

    def _same_but_for_zeros(self, answer: Any, got: Any) -> bool:
        return isinstance(self.f, FixedFormat) and _same(without_negative_zero(answer, self.f), got)

    def _call(self, f: Format, arguments: Arguments) -> Any:
        """The operator. The outcome of the unchanged call is already known."""
        if f is not self.f or arguments is not self.arguments:
            return invoke(self.operator, f, arguments)
        if isinstance(self.expected, CairoPanic):
            raise self.expected
        return self.expected

    def _try(self, fault: Fault, arguments: Arguments) -> Any:
        try:
            return outcome(partial(fault.result, self._call, arguments, self.f, self.budget))
        except OverBudget:
            raise
        except Exception:  # An operator may rely on the very rule that a fault breaks. That must not end the check.
            return _NO_OUTCOME

    def _worth_trying(self, fault: Fault) -> bool:
        if isinstance(self.expected, CairoPanic) and not isinstance(self.got, CairoPanic) and not fault.lenient:
            return False
        if not self.samples:
            self.budget.spend(self.size // _ELEMENTS_PER_STEP)
        answers = ((_first(self._try(fault, arguments)), got) for arguments, got in self.samples)
        return all(_same(answer, got) or self._same_but_for_zeros(answer, got) for answer, got in answers)

    def _samples(self) -> list[tuple[Arguments, Any]]:
        """Single elements as cases of their own, each with its wrong answer: those that differ, then any."""
        expected, got = self.expected, self.got
        if not isinstance(got, Tensor) or not got.size:
            return []
        comparable = isinstance(expected, Tensor) and expected.shape == got.shape
        places = unequal_places(expected, got) if comparable else [got.codes.argmin(), got.codes.argmax()]
        samples = []
        for place in (*places[:: len(places) // _SAMPLES + 1], *range(0, got.size, got.size // _SAMPLES + 1)):
            index = tuple(map(int, np.unravel_index(place, got.shape)))
            if (arguments := narrowed(self.operator.name, self.arguments, got.shape, index)) is None:
                return []
            if comparable and not _same(_first(self._try(Fault(), arguments)), expected[index]):
                return []
            samples.append((arguments, got[index]))
        return samples


def _first(result: Any) -> Any:
    return result.data[0] if isinstance(result, Tensor) and result.size else _NO_OUTCOME


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, CairoPanic) or isinstance(other, CairoPanic):
        return isinstance(one, CairoPanic) and isinstance(other, CairoPanic) and one.message == other.message
    return one is not _NO_OUTCOME and first_difference(one, other) is None
