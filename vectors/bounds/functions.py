"""A user's function, or a number operator, as the subject of a search."""

import random
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from inspect import Parameter, Signature
from itertools import islice, product
from types import FrameType
from typing import Any

from fixedpoint import CairoPanic, Format, TooManySteps
from fixedpoint.compiled.users.allow_lists import is_users
from fixedpoint.execution.snapshots import CodeFacts
from fixedpoint.execution.step_limit import StepCounter
from ops.core.kinds import FLAG, ElementKind, Kind, OptionKind
from ops.registry import Operator
from vectors.bounds.numbers.intervals import between, ends
from vectors.bounds.numbers.methods import numbers_taking_intervals
from vectors.bounds.numbers.paths import Doubt, Path, each_path, problem_of
from vectors.bounds.subject import Box, Panicked, Subject, check_time, joined
from vectors.cases.case import Case
from vectors.functions.function import Cause, OwnFunction, Point
from vectors.functions.user_code import short_place
from vectors.support.errors import BadInput
from vectors.support.ranges import Range

_BOUNDARY_POINTS, _RANDOM_POINTS = 128, 64
_MOST_RUN_PLAIN = 128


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
    """It ends a long call on time, and raises again any error or panic that the function catches.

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
            if event == "exception" and not isinstance(argument[1], StopIteration | GeneratorExit):
                self._error = self._error or argument[1]
            check_time()
            count_steps(frame, event, argument)
            return on_event

        return on_event if count_steps else None


class FunctionSubject(Subject):
    def __init__(self, function: OwnFunction, ranges: Sequence[Range]) -> None:
        title = f"{function.name} {function.dtype}, {', '.join(f'{each.name} {each}' for each in ranges)}"
        super().__init__(title, [(each.low, each.high) for each in ranges], [each.one for each in ranges])
        self.function, self.ranges, self._random = function, ranges, random.Random(0)
        self.outputs = {name: (f, ()) for name, f in function.outputs.items()}
        self._asks_type = any({"type", "int"} <= set(CodeFacts(code).globals) for code in function.snapshot.users_code)

    def enclose(self, box: Box) -> Box:
        if self._asks_type:
            raise Doubt("a function names both `type` and `int`, and an interval is an `int` only to `isinstance`")
        self.work_per_box = 0
        with numbers_taking_intervals(), redirect_stdout(sys.stderr):
            return joined(each_path(lambda path: self._follow(path, box)))

    def _follow(self, path: Path, box: Box) -> Box:
        function = self.function
        try:
            numbers = function.elements(between(path, low, high) for low, high in box)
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

    def sample(self) -> None:
        self.run_each(islice(product(*self.box), _BOUNDARY_POINTS))
        self.run_each(islice(product(*(each.boundaries() for each in self.ranges)), _BOUNDARY_POINTS))
        self.run_each(tuple(self._random.randint(*each) for each in self.box) for _ in range(_RANDOM_POINTS))

    def hunt(self, box: Box) -> None:
        self.run([tuple((low + high) // 2 for low, high in box), tuple(map(self._random.choice, box))])

    def run(self, points: Sequence[Point]) -> Box:
        check_time()
        function = self.function
        outcomes = function.outcomes(points) if len(points) > _MOST_RUN_PLAIN else list(map(function.outcome, points))
        for point, outcome in zip(points, outcomes, strict=True):
            # The verdict rests on plain Python, whichever speed found the input.
            if isinstance(outcome, Cause) and isinstance(cause := function.outcome(point), Cause):
                where = f" on {cause.line}" if cause.line and not isinstance(function, OperatorAsFunction) else ""
                problem = f"'{cause.panic}'{where} at {function.describe(point)}"
                raise Panicked(function.case(point, cause).to_json(), problem)
        return self.note_results(zip(*outcomes, strict=True))


def _doubt_text(error: BaseException) -> str:
    """What went wrong on some path, and the user's line. No real input need take that path."""
    if isinstance(error, CairoPanic | Doubt | TooManySteps):
        text = problem_of(error)
    else:
        text = f"intervals cannot follow this code ({type(error).__name__}: {error!s:.200})"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_users(frame.f_globals):
            return f"{short_place(frame.f_code.co_filename)}:{line}: {text}"
    return text
