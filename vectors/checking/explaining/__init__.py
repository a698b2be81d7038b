"""Explaining a mismatch: the suspects that account for it, and the steps behind a quantized element."""

from functools import partial
from typing import Any

from fixedpoint import CairoPanic
from vectors.cases.case import Case
from vectors.cases.values import invoke, named_arguments
from vectors.checking.explaining.steps import steps_to
from vectors.checking.explaining.suspects import Mismatch, outcome
from vectors.checking.findings import Finding


def explain(finding: Finding, case: Case, got: Any) -> None:
    """Add to a mismatch what can be told of it. `got` is the wrong answer: a Python value or a `CairoPanic`."""
    operator, f = case.operator, case.format
    if f not in operator.types:
        return
    arguments = named_arguments(case)
    expected = outcome(partial(invoke, operator, f, arguments))
    finding.cause = str(expected) if isinstance(expected, CairoPanic) else None
    finding.suspects, finding.too_large = Mismatch(operator, f, arguments, expected, got).suspects()
    if finding.difference and finding.difference.index is not None:
        finding.steps = steps_to(operator.name, f, arguments, expected, finding.difference.index)
