"""Trying a fault of the catalogue on one case. It fits only if it gives the port's whole answer, bit for bit."""

from collections.abc import Callable
from contextlib import suppress
from enum import Flag
from functools import cached_property, partial
from typing import Any

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import FixedFormat
from ops.core.tensor import Tensor
from vectors.cases import codec
from vectors.cases.case import Case
from vectors.checking.differences import first_difference, identical, result_of, unequal_places
from vectors.checking.elements import narrowed
from vectors.faults import alterations
from vectors.faults.alterations import Arguments, Budget, OverBudget, invoke, map_values, without_negative_zero
from vectors.faults.fault import Fault
from vectors.support.errors import BadInput

_SMALL = 512
"""On a case of more elements, slow suspects must first pass a sample, and the search ends at the first that fits."""
_SAMPLES = 16
_ELEMENTS_PER_STEP = 8
"""What trying a fault on a whole large case is charged. An operator that only moves data would spend no steps."""
_NO_OUTCOME = object()
_OUTSIDE_ITS_TYPE = object()


class Fit(Flag):
    """The ways in which a fault gives a port's answers."""

    NONE = 0
    ALONE = 1
    WITH_ZERO_LOST = 2
    """A port in two's complement seldom has just one fault, since it has no negative zero either."""


def outcome(compute: Callable[[], Any]) -> Any:
    """A result, or the panic in its place."""
    try:
        return compute()
    except CairoPanic as panic:
        return panic


class Trial:
    """A case with a port's answer. Most faults fail an earlier trial, so nothing is decoded until it is needed."""

    def __init__(self, case: Case, *, passed: bool = False) -> None:
        self.case, self.passed = case, passed
        self.operator, self.f, self.budget = case.operator, case.format, Budget()

    @cached_property
    def arguments(self) -> Arguments:
        return alterations.named_arguments(self.case)

    @cached_property
    def expected(self) -> Any:
        return outcome(partial(invoke, self.operator, self.f, self.arguments))

    @cached_property
    def got(self) -> Any:
        if self.passed:
            return self.expected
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

    @cached_property
    def only_loses_zeros(self) -> bool:
        return Fit.WITH_ZERO_LOST in self._fit_of(self.expected, self.got)

    def fit(self, fault: Fault) -> Fit:
        """Raises `OverBudget` once the faults together have taken too many steps on this case."""
        is_slow = self.is_large and (fault.changes or (fault.by_element and self.samples))
        if is_slow and not self._worth_trying(fault):
            return Fit.NONE
        return self._fit_of(self._try(fault, self.arguments), self.got)

    def is_changed_by(self, fault: Fault) -> bool:
        """Whether a port with the fault would depart from Orion here. A large case is not tried."""
        return not self.is_large and not _same(self._try(fault, self.arguments), self.expected)

    def _fit_of(self, answer: Any, got: Any) -> Fit:
        fit = Fit.ALONE if self._gives(answer, got) else Fit.NONE
        if isinstance(self.f, FixedFormat) and self._gives(without_negative_zero(answer, self.f), got):
            fit |= Fit.WITH_ZERO_LOST
        return fit

    def _gives(self, answer: Any, got: Any) -> bool:
        if got is not _OUTSIDE_ITS_TYPE or answer is _NO_OUTCOME or isinstance(answer, CairoPanic):
            return _same(answer, got)
        with suppress(ValueError):  # A lone integer outside its type has no JSON form.
            return identical(codec.encode(self.operator.signature.result, answer, self.f), self.case.ok)
        return False

    def _call(self, f: Format, arguments: Arguments) -> Any:
        """Run the operator, unless the call is unchanged and its outcome thus known."""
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
        return all(self._fit_of(answer, got) for answer, got in answers)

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
