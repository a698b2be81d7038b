"""Running a function while watching which way it goes at each branch, and how long it takes."""

import sys
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.loading import is_users, short_place
from vectors.support.errors import BadInput

MAX_STEPS = 5_000_000
"""For one call. A step is an instruction of the user's, or a call within the twin."""

Path: TypeAlias = frozenset[tuple[int, int, int]]
"""Each move within one of the user's functions: its hash, and the two instructions."""


class Run(NamedTuple):
    outcome: Point | Cause
    behaviour: Cause | Path
    """The cause of its panic, or else its path."""
    steps: int


class _Endless(BaseException):
    """No `except Exception` in the user's function may catch this."""


def watched(function: OwnFunction, point: Point) -> Run:
    """Raises `BadInput` if the call does not end."""
    moves, steps = set[tuple[int, int, int]](), 0

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal steps
        steps += 1
        if not is_users(frame):
            return None
        code, last = hash(frame.f_code), -1

        def on_instruction(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal steps, last
            moves.add((code, last, last := frame.f_lasti))
            if (steps := steps + 1) > MAX_STEPS:
                raise _Endless(short_place(f"{frame.f_code.co_filename}:{frame.f_lineno}"))
            return on_instruction

        frame.f_trace = on_instruction  # Python 3.13 heeds `f_trace_opcodes` at once only if this is set first.
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        return on_instruction

    earlier = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports instructions only if some frame asked beforehand.
    sys.settrace(on_call)
    try:
        outcome = function.outcome(point)
    except _Endless as endless:
        problem = f"the function has not ended after {MAX_STEPS:,} steps for {function.describe(point)}"
        raise BadInput(f"{problem}; bound its loop, or narrow the ranges", place=str(endless)) from None
    except BadInput as error:
        raise BadInput(f"{error.problem} (for {function.describe(point)})", place=error.place) from error
    finally:
        sys.settrace(earlier)
    return Run(outcome, outcome if isinstance(outcome, Cause) else frozenset(moves), steps)
