"""From a function or a model, and its ranges, to a verdict."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

from fixedpoint import DTypeLike, as_format
from vectors.bounds.functions import FunctionSubject
from vectors.bounds.search import Search
from vectors.bounds.subject import Panicked, Subject, joined
from vectors.bounds.verdict import Bounds
from vectors.functions.function import OwnFunction
from vectors.functions.suite import ranges_of
from vectors.functions.user_code import FunctionLike
from vectors.support.errors import BadInput
from vectors.support.ranges import Ranges

SECONDS = 60.0


def prove(
    function: FunctionLike,
    ranges: Ranges | None = None,
    *,
    dtype: DTypeLike | None = None,
    seconds: float = SECONDS,
    watch: Callable[[Fraction], None] = lambda _: None,
) -> Bounds:
    own = OwnFunction(function, None if dtype is None else as_format(dtype))
    return _decide(FunctionSubject(own, ranges_of(own, ranges)), seconds, watch)


def _decide(subject: Subject, seconds: float, watch: Callable[[Fraction], None]) -> Bounds:
    if not 0 < seconds < math.inf:
        raise BadInput(f"expected a time above zero, got {seconds}", "--seconds")
    search = Search(subject, seconds, watch)
    try:
        search.prove()
        with suppress(TimeoutError):
            search.tighten()
    except Panicked as found:
        return Bounds("panics", subject.title, case=found.case, problem=found.description, safe_share=search.safe_share)
    except TimeoutError:
        problem = search.doubt or "the time ran out before the proof began"
        return Bounds("undecided", subject.title, problem=problem, safe_share=search.safe_share)
    proved = search.extent()
    if joined([proved, subject.reached]) != proved:
        problem = "a result lies outside the bounds, so the function depends on more than its arguments' values"
        return Bounds("undecided", subject.title, problem=problem, safe_share=Fraction(0))
    return Bounds("safe", subject.title, subject.outputs, proved, subject.reached)
