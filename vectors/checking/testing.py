"""Using vectors from pytest."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from vectors.cases.case import Case, answer_of
from vectors.checking.checker import check_answer
from vectors.errors import BadInput

Test = TypeVar("Test", bound=Callable[..., Any])


def each_case(cases: Iterable[Case]) -> Callable[[Test], Test]:
    """Run a test once for each case, which it takes as `case`. Its name shows operator, type, id and flags."""
    import pytest

    if not (listed := list(cases)):
        raise BadInput("there are no cases to check")  # pytest would skip the test, and the run would pass
    names = ["-".join((case.op, case.dtype, case.id, *case.flags)) for case in listed]
    return pytest.mark.parametrize("case", listed, ids=names)


def assert_agrees(case: Case, answer: Callable[..., Any] | dict[str, Any]) -> None:
    """Raise `AssertionError`, with the explanation, unless an answer is the twin's.

    The answer is JSON, such as `{"ok": "-0"}` or `{"panic": "Division by 0"}`. Or it is a function, which takes the
    case's arguments as Python values and returns its result or raises `CairoPanic`.

    >>> assert_agrees(Case("fp.mul", "fp16x16", {"a": "-1", "b": "1"}), lambda a, b: a * b)
    """
    __tracebackhide__ = True
    given = answer_of(case.operator, case.format, partial(answer, *case.arguments())) if callable(answer) else answer
    if finding := check_answer(case, given):
        arguments = "" if finding.reason else f"\n  arguments: {', '.join(map(repr, case.arguments()))}"
        raise AssertionError(f"{finding}{arguments}")
