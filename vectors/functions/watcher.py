"""Running a function while watching which way it goes at each branch, and how much work it does.

Both are the same on every version of Python, since the cases that are generated follow from them.
"""

import dis
import sys
from collections.abc import Hashable
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias

from fixedpoint import Integer
from fixedpoint.compiled.users.allow_lists import is_users
from fixedpoint.execution.step_limit import StepCounter
from vectors.functions.function import Cause, OwnFunction, Point

Path: TypeAlias = frozenset[tuple[Hashable, bool]]
"""Each condition that was tested, and what came of it."""

_WORK_OF_A_STEP = 5  # A call within the twin's arithmetic counts as one.
_ARITHMETIC = ("fixedpoint.formats.fixed", "fixedpoint.formats.primitives")
# Only some versions of Python have these between a condition, its jump and what follows.
_FILLERS = ("TO_BOOL", "COPY", "NOT_TAKEN", "NOP")


class Observation(NamedTuple):
    outcome: Point | Cause
    behaviour: Cause | Path
    """The cause of its panic, or else its path."""
    work: int
    """A measure of its time that is the same on every machine."""
    steps: int


class _Branch(NamedTuple):
    condition: Hashable
    """Its place in the source. Python may copy a condition, and the copies have one place."""
    onward: range
    """The offsets at which the function may go on if it does not jump."""
    jumps_if: bool


@lru_cache(maxsize=1024)
def _branches(code: CodeType) -> dict[int, _Branch]:
    """Each conditional jump, by its offset and by that of its prefix."""
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    branches, tested, start = {}, instructions[0], 0
    for each, following in pairwise(instructions):
        if each.opname == "EXTENDED_ARG":
            start = start or each.offset
            continue
        if each.opname == "FOR_ITER" or "_IF_" in each.opname:
            condition = hash(code), each.offset if each.opname == "FOR_ITER" else tested.positions
            jumps_if = "_IF_TRUE" in each.opname or "_IF_NOT_NONE" in each.opname
            branch = _Branch(condition, range(each.offset, following.offset + 1), jumps_if)
            branches[each.offset] = branches[start or each.offset] = branch
        tested, start = each, 0
    return branches


class _Watcher(StepCounter):
    def __init__(self, limit: int | None) -> None:
        super().__init__(limit)
        self.limits_counts = limit is not None
        self.decisions = set[tuple[Hashable, bool]]()
        self.arithmetic = 0

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        count_steps = super().on_call(frame, event, argument)
        if count_steps is None:
            if frame.f_globals.get("__name__") in _ARITHMETIC and frame.f_code.co_name.isidentifier():
                self.arithmetic += 1
            elif self.limits_counts and frame.f_code is Integer.__index__.__code__ and frame.f_back:
                self._check_count(frame.f_locals["self"], frame.f_back)
            return None
        branches, pending = _branches(frame.f_code), None

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal pending
            if event != "opcode":
                count_steps(frame, event, argument)
            elif (branch := branches.get(frame.f_lasti)) is not pending:
                if pending:
                    jumped = frame.f_lasti not in pending.onward
                    self.decisions.add((pending.condition, jumped == pending.jumps_if))
                pending = branch
            return on_event

        frame.f_trace = on_event  # Python 3.13 heeds `f_trace_opcodes` at once only if this is set first.
        frame.f_trace_opcodes = bool(branches)
        return on_event

    def _check_count(self, count: Integer, caller: FrameType) -> None:
        """`[x] * n` and `sum(range(n))` take no steps, but Python first asks for their count. `isqrt` asks too."""
        if abs(int(count)) > self.limit and is_users(caller.f_globals) and "isqrt" not in caller.f_code.co_names:
            self.steps = self.limit
            self._step(caller)


def watched(function: OwnFunction, point: Point, limit: int | None = None) -> Observation:
    """Raises `BadInput` if the call raises anything but a panic, or does not end within a lower `limit` on steps."""
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports instructions only if some frame asked beforehand.
    outcome = function.outcome(point, watcher := _Watcher(limit))
    behaviour = outcome if isinstance(outcome, Cause) else frozenset(watcher.decisions)
    return Observation(outcome, behaviour, watcher.arithmetic + watcher.steps * _WORK_OF_A_STEP, watcher.steps)
