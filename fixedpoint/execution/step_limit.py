"""The limit on how long one call of a user's function may run.

A step is one pass of a loop in the user's code, or one recursive call. Only plain Python gives the verdict. A kernel
counts at least as many steps, and leaves an element that passes the limit to Python.
"""

import dis
import gc
import sys
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from fixedpoint.compiled.users.allow_lists import is_users
from fixedpoint.panics import TooManySteps

MAX_STEPS = 250_000

_library_modules = set[str | None]()
"""Those seen so far. Nearly every call is into one, so this look-up sets the cost of counting."""


class _Stop(BaseException):
    """No `except Exception` in the user's function catches this, but a bare `except` does."""

    def __init__(self, counter: "StepCounter", frame: FrameType) -> None:
        self.counter, self.frame, self.trace = counter, frame, frame.f_trace

    def __del__(self) -> None:
        """Raising this ended the tracing. If the function goes on, so must the tracing, to stop it at its next step."""
        if self.counter.is_running:
            self.frame.f_trace = self.trace
            sys.settrace(self.counter.on_call)


def backward_jumps(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opcode in dis.hasjrel and each.argval <= each.offset]


@lru_cache(maxsize=1024)
def _loop_starts(code: CodeType) -> dict[int, int]:
    """For each offset at which a loop can start again, the offset at which it first started.

    The two differ before Python 3.14, which repeats the test of a `while` at the end of its body.
    """
    starts, first = {jump.argval: jump.argval for jump in backward_jumps(code)}, dict[Any, int]()
    loops = [range(jump.argval, jump.offset) for jump in backward_jumps(code)]
    for each in dis.get_instructions(code):
        original = first.setdefault((each.positions, each.opname, each.argrepr), each.offset)
        if any(each.offset in loop and original < loop.start for loop in loops):
            starts.setdefault(each.offset, original)
    return starts


@lru_cache(maxsize=1024)
def _endless_lines(code: CodeType) -> set[int | None]:
    """The lines that are just `while True: pass`. Python 3.11 does not report a jump to itself."""
    return {jump.positions.lineno for jump in backward_jumps(code) if jump.argval == jump.offset and jump.positions}


class StepCounter:
    """Counts the steps of one call. It is Python's trace function while that runs."""

    def __init__(self, limit: int | None = None) -> None:
        self.steps, self.limit = 0, min(limit or MAX_STEPS, MAX_STEPS)
        self._depths = Counter[CodeType]()
        self._line, self.is_running = "", True

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function's result. Raises `TooManySteps`, even if the function catches what stops it."""
        earlier, was_collecting = sys.gettrace(), gc.isenabled()
        gc.disable()  # The collector would run other libraries' finalizers, which would pass for the user's code.
        sys.settrace(self.on_call)
        try:
            return function(*arguments)
        finally:
            self.is_running = False
            sys.settrace(earlier)
            if was_collecting:
                gc.enable()
            if self._line:
                raise TooManySteps(self.limit, self._line) from None

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if (module := frame.f_globals.get("__name__")) in _library_modules:
            return None
        if not is_users(frame.f_globals):
            _library_modules.add(module)
            return None
        code, last = frame.f_code, frame.f_lasti
        last_line = frame.f_lineno if frame.f_trace else 0  # A generator that resumes has been traced before.
        starts, endless_lines = _loop_starts(code), _endless_lines(code)
        if self._depths[code]:
            self._step(frame)
        self._depths[code] += 1

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last, last_line
            if event == "line":
                start, line = starts.get(frame.f_lasti), frame.f_lineno
                while line in endless_lines:
                    self._step(frame)
                # Python reports one line twice running only after a jump back.
                if line == last_line or (start is not None and start <= last):
                    self._step(frame)
                last, last_line = frame.f_lasti if start is None else start, line
            elif event == "return":
                self._depths[code] -= 1
            return on_event

        return on_event

    def _step(self, frame: FrameType) -> None:
        self.steps += 1
        if self.steps > self.limit:
            self._line = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            raise _Stop(self, frame)
