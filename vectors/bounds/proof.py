"""From a function or a model, and its ranges, to a verdict."""

import math
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from typing import Any

from fixedpoint import DTypeLike, Format
from vectors.bounds.functions import FunctionSubject, OperatorAsFunction
from vectors.bounds.numbers.paths import Doubt
from vectors.bounds.search import Search
from vectors.bounds.subject import OutOfTime, Panicked, Subject, joined, time_limit
from vectors.bounds.verdict import Bounds
from vectors.cases.selection import find_operators, named_formats
from vectors.functions.function import OwnFunction
from vectors.functions.suite import ranges_of
from vectors.support.errors import BadInput
from vectors.support.ranges import Ranges
from vectors.support.workers import Advance, no_progress

SECONDS = 60.0


def prove(
    subject: Any,
    ranges: Ranges | None = None,
    *,
    dtype: DTypeLike | None = None,
    inputs: Iterable[Any] | None = None,
    seconds: float = SECONDS,
    advance: Advance = no_progress,
) -> Bounds:
    """Show that no input in the ranges panics, or find one that does.

    The subject is a function, `FILE.py:NAME`, the name of an operator on numbers, or a `vectors.models.Model`. An input
    without a range keeps to its default, or to the box that holds a model's `inputs`, or else spans its type.
    `advance` gets each further thousandth of the box that is shown to be safe.

    >>> prove("fp.sqrt", {"a": (0, 4)}, dtype="fp16x16").highest
    '2'
    >>> prove("fp.sqrt", {"a": (-1, 4)}, dtype="fp16x16").case["panic"]
    'must be positive'
    """
    if not 0 < seconds < math.inf:
        raise BadInput(f"expected a time above zero, got {seconds}", "--seconds")
    if hasattr(subject, "graph"):
        from vectors.bounds.models.subject import ModelSubject  # Only a model needs the `onnx` extra.

        if dtype is not None:
            raise BadInput("a model has its own type", "dtype")
        return _decide(ModelSubject(subject, ranges, inputs), seconds, advance)
    if inputs is not None:
        raise BadInput("this is only for a model", "inputs")
    function = _function(subject, named_formats(dtype))
    return _decide(FunctionSubject(function, ranges_of(function, ranges)), seconds, advance)


def _function(subject: Any, formats: list[Format]) -> OwnFunction:
    if len(formats) > 1:
        raise BadInput("give one type", "--dtype")
    if not isinstance(subject, str) or ".py" in subject.lower():
        return OwnFunction(subject, *formats)
    operator, *others = find_operators([subject if "." in subject else f"fp.{subject}"])
    if others or not formats or formats[0] not in operator.types:
        raise BadInput(f"name one operator, and with --dtype one of its types: {', '.join(map(str, operator.types))}")
    return OperatorAsFunction(operator, formats[0])


def _decide(subject: Subject, seconds: float, advance: Advance) -> Bounds:
    search = Search(subject, advance)
    try:
        with time_limit(seconds):
            search.prove()
            with suppress(OutOfTime):
                search.tighten(seconds)
    except Panicked as found:
        case, problem = found.args
        return Bounds("panics", subject.title, case=case, problem=problem, safe_share=search.safe_share)
    except OutOfTime:
        return Bounds("undecided", subject.title, problem=search.doubt, safe_share=search.safe_share)
    except Doubt as doubt:
        return Bounds("undecided", subject.title, problem=str(doubt), safe_share=search.safe_share)
    proved = joined(part.results for part in search.safe)
    if joined([proved, subject.reached]) != proved:
        problem = "a result lies outside the bounds, so the function depends on more than its arguments' values"
        return Bounds("undecided", subject.title, problem=problem, safe_share=Fraction(0))
    return Bounds("safe", subject.title, subject.outputs, proved, subject.reached)
