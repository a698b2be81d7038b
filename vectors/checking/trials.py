"""Trying a fault of the catalogue on one case. It fits only if it gives the port's whole answer, bit for bit."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np

from fixedpoint import CairoPanic
from ops.core.tensor import Tensor
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.checking.differences import first_difference, identical, result_of, unequal_places
from vectors.checking.elements import narrowed
from vectors.faults import FAULTS
from vectors.faults.alterations import Arguments, Budget, OverBudget, map_values, named_arguments, without_negative_zero
from vectors.faults.fault import Fault
from vectors.support.errors import BadInput

_SMALL = 512
"""On a case of more elements, slow suspects must first pass a sample, and the search ends at the first that fits."""
_SAMPLES = 16
_ELEMENTS_PER_STEP = 8
"""What trying a fault on a whole large case is charged. An operator that only moves data would spend no steps."""
_NO_OUTCOME = object()
_OUTSIDE_ITS_TYPE = object()


class Trial:
    """A case with a port's answer. Most faults fail an earlier trial, so nothing is decoded until it is needed.

    An outcome is a result, or the panic in its place.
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


def _first(result: Any) -> Any:
    return result.data[0] if isinstance(result, Tensor) and result.size else _NO_OUTCOME


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, CairoPanic) or isinstance(other, CairoPanic):
        return isinstance(one, CairoPanic) and isinstance(other, CairoPanic) and one.message == other.message
    return one is not _NO_OUTCOME and first_difference(one, other) is None
