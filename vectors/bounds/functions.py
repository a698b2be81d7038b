"""A user's function, or a number operator, as the subject of a search."""

import random
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from inspect import Parameter, Signature
from itertools import islice, product
from types import FrameType
from typing import Any

from fixedpoint import CairoPanic, Format, TooManySteps
from fixedpoint.compiled.users.allow_lists import is_users
from fixedpoint.execution.step_limit import StepCounter
from ops.core.kinds import FLAG, ElementKind, Kind, OptionKind
from ops.registry import Operator
from vectors.bounds.numbers.intervals import between, ends
from vectors.bounds.numbers.methods import numbers_taking_intervals
from vectors.bounds.numbers.paths import TOO_MANY_PATHS, Doubt, Path, each_path
from vectors.bounds.subject import Box, Extent, Panicked, Subject, joined
from vectors.bounds.time_limit import check_time
from vectors.cases.case import Case
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.user_code import short_place
from vectors.support.errors import BadInput
from vectors.support.ranges import Range

_BOUNDARY_POINTS, _RANDOM_POINTS = 128, 64
_MOST_WORK_PER_BOX = 10_000
_CHUNK_SECONDS = 0.1


class OperatorAsFunction(OwnFunction):
    """An operator on numbers, such as `fp.exp`. Its cases keep its own name."""

    def __init__(self, operator: Operator, dtype: Format) -> None:
        signature = operator.signature

        def annotation(kind: Kind) -> Any:
            if isinstance(kind, OptionKind):
                return annotation(kind.item) | None
            if kind is FLAG:
                return bool
            if not isinstance(kind, ElementKind) or not hasattr(f := kind.resolve(dtype), "number"):
                raise BadInput(f"{operator.name} takes or gives {kind}; write a function or a model that calls it")
            return f.number

        def run(*numbers: Any) -> Any:
            return signature.run(dtype, numbers)

        kinds = {parameter.name: parameter.kind for parameter in signature.parameters}
        run.__annotations__ = {name: annotation(kind) for name, kind in (kinds | {"return": signature.result}).items()}
        vars(run)["__signature__"] = Signature([Parameter(name, Parameter.POSITIONAL_ONLY) for name in kinds])
        super().__init__(run, dtype)
        self.name = self.place = operator.name

    def case(self, point: Point, outcome: Point | Cause, flags: Sequence[str] = ()) -> Case:
        return Case(self.name, self.dtype.name, self.args(point)).answered()


class _Watcher(StepCounter):
    """It ends a long call on time, and raises again an error that the function catches.

    Intervals raise errors that only some of their inputs would, or none, so the `except` clause cannot stand for all.
    """

    _error: BaseException | None = None

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        result = super().run(function, *arguments)
        if self._error:
            raise self._error
        return result

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        count_steps = super().on_call(frame, event, argument)

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "exception" and not isinstance(argument[1], CairoPanic | StopIteration | GeneratorExit):
                self._error = self._error or argument[1]
            check_time()
            count_steps(frame, event, argument)
            return on_event

        return on_event if count_steps else None


class FunctionSubject(Subject):
    def __init__(self, function: OwnFunction, ranges: Sequence[Range]) -> None:
        super().__init__()
        self.function, self.ranges = function, ranges
        self.title = f"{function.name} {function.dtype}, {', '.join(f'{each.name} {each}' for each in ranges)}"
        self.box = tuple((each.low, each.high) for each in ranges)
        self.units = [each.one for each in ranges]
        self._random = random.Random(0)
        self.outputs = {name: (f, ()) for name, f in function.outputs.items()}

    def enclose(self, box: Box) -> Extent:
        self.work_per_box = 0
        try:
            with numbers_taking_intervals(), redirect_stdout(sys.stderr):
                extents = list(each_path(lambda path: self._follow(path, box)))
        finally:
            self.work += self.work_per_box
        if not extents:
            raise Doubt("no way through the function fits its inputs")
        return joined(extents)

    def _follow(self, path: Path, box: Box) -> Extent:
        function = self.function
        if self.work_per_box > _MOST_WORK_PER_BOX:
            raise Doubt(TOO_MANY_PATHS)
        try:
            codes = (between(path, low, high) for low, high in box)
            numbers = function.elements(codes)
            if function.snapshot.may_loop:  # This also holds for any code with a `try`.
                result = _Watcher().run(function.apply, function.function, numbers)
            else:
                result = function.apply(function.function, numbers)
            return list(map(ends, function.codes(result)))
        except (Doubt, Exception) as error:
            raise Doubt(_doubt_text(error)) from None
        finally:
            self.work_per_box += 1 + path.work
            check_time()  # The function may have caught an earlier `OutOfTime`.

    def sample(self, box: Box) -> None:
        self._run(list(islice(product(*box), _BOUNDARY_POINTS)))
        self._run(list(islice(product(*(each.boundaries() for each in self.ranges)), _BOUNDARY_POINTS)))
        self._run([tuple(self._random.randint(*each) for each in box) for _ in range(_RANDOM_POINTS)])

    def hunt(self, box: Box) -> None:
        self._run([tuple((low + high) // 2 for low, high in box), tuple(map(self._random.choice, box))])

    def _run(self, points: Sequence[Point]) -> None:
        for point in points:
            self._note([point], [self.function.outcome(point)])
            check_time()

    def try_all(self, box: Box) -> Extent:
        """The inputs run in chunks that grow while they are quick, so that a slow function still stops on time."""
        points, size, extents = product(*(range(low, high + 1) for low, high in box)), 64, []
        while chunk := list(islice(points, size)):
            start = time.monotonic()
            extents.append(self._note(chunk, self.function.outcomes(chunk)))
            check_time()
            if time.monotonic() - start < _CHUNK_SECONDS:
                size *= 4
        return joined(extents)

    def _note(self, points: Iterable[Point], outcomes: Sequence[Point | Cause]) -> Extent:
        for point, outcome in zip(points, outcomes, strict=True):
            # The verdict rests on plain Python, whichever speed found the input.
            if isinstance(outcome, Cause) and isinstance(cause := self.function.outcome(point), Cause):
                where = f" on {cause.line}" if cause.line and not isinstance(self.function, OperatorAsFunction) else ""
                case = self.function.case(point, cause)
                raise Panicked(case.to_json(), f"'{cause.panic}'{where} at {self.function.describe(point)}")
        extent = [(min(column), max(column)) for column in zip(*outcomes, strict=True)]
        self.note_reached(extent)
        return extent


def _doubt_text(error: BaseException) -> str:
    """What went wrong on some path, and the user's line. No real input need take that path."""
    if isinstance(error, CairoPanic):
        text = f"'{error.message}' may be raised"
    elif isinstance(error, Doubt | TooManySteps):
        text = str(error)
    else:
        text = f"intervals cannot follow this code ({type(error).__name__}: {error!s:.200})"
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if is_users(frame.f_globals)]
    if not frames:
        return text
    frame, line = frames[-1]
    return f"{short_place(frame.f_code.co_filename)}:{line}: {text}"
