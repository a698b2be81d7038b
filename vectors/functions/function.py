"""A user's function as an operator. Its arguments and its result are also seen flat, as a code for each number."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, TypeAlias, get_type_hints

from fixedpoint import CairoPanic, Format, TooManySteps
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.execution.step_limit import StepCounter
from fixedpoint.execution.user_functions import as_result, layout_of, leaves, located, value_maker
from fixedpoint.formats import BOOL, U32, FixedFormat
from ops.core.annotations import OptionLayout, StructLayout, annotated_layout, containers
from ops.core.tensor import wrap
from ops.core.vectorized import Vectorized
from vectors.cases import codec, own
from vectors.cases.case import Case
from vectors.functions.layouts import assembled, flattened, kind_of_layout, named_leaves
from vectors.functions.user_code import FunctionLike, load, name_of, owner_of, short_place, unwrapped, users_code
from vectors.support.errors import BadInput
from vectors.support.ranges import value_text
from vectors.support.text import brief

Point: TypeAlias = tuple[int, ...]
"""The code of each number in the arguments, or in the result."""


class Cause(NamedTuple):
    """What tells one panic from another."""

    panic: str
    line: str

    @classmethod
    def of(cls, panic: CairoPanic) -> Self:
        return cls(panic.message, short_place(panic.line or located(panic).line))

    def order(self) -> tuple[str, int, str]:
        """A key that sorts by file and line."""
        file, _, number = self.line.rpartition(":")
        return file, int(number or 0), self.panic


class OwnFunction:
    """A function whose types are all known. `dtype` is the type of the parameters that do not name one."""

    def __init__(self, function: FunctionLike, dtype: Format | None = None) -> None:
        self.function, self.name = unwrapped(load(function)), name_of(function)
        self.place = function if isinstance(function, str) else self.name
        if not own.is_own(own.PREFIX + self.name):
            raise BadInput(f"a function needs a name that Cairo can spell, not {brief(self.name)}")
        with users_code(self.place):
            declared = inspect.signature(self.function).parameters
            hints = get_type_hints(self.function, include_extras=True) if inspect.isroutine(self.function) else {}
        if not declared or any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in declared.values()):
            raise BadInput("the function needs a fixed number of parameters, at least one", place=self.place)
        self._owner = owner_of(function)
        if self._owner and next(iter(declared)) == "self":
            hints.setdefault("self", self._owner)
        self.parameters = {
            name: self._layout(name, hints.get(name, p.annotation), dtype) for name, p in declared.items()
        }
        self.defaults = {name: p.default for name, p in declared.items() if p.default is not p.empty}
        self._keywords = [name for name, p in declared.items() if p.kind is p.KEYWORD_ONLY]
        self._layouts = tuple(self.parameters.values())
        self._containers = containers(self._layouts)
        self.inputs = dict(leaf for name, layout in self.parameters.items() for leaf in named_leaves(name, layout))
        """The format of each number in the arguments."""
        self.result = self._layout("the result", hints["return"], dtype) if "return" in hints else self._tried_result()
        self.outputs = dict(named_leaves("result", self.result))
        if len(self.inputs) + len(self.outputs) != len(leaves((self._layouts, self.result))):
            raise BadInput("a struct in an Option cannot have a field named is_some", place=self.place)
        formats = [*self.inputs.values(), *self.outputs.values()]
        first = min(formats, key=lambda f: (not isinstance(f, FixedFormat), f is BOOL))
        if dtype not in (None, *formats):
            raise BadInput(f"the function is annotated for {first}, not {dtype}", place=self.place)
        self.dtype = dtype or first
        """Unless it is given, this is the first fixed-point type, or else the first integer type."""

    def _layout(self, name: str, hint: Any, dtype: Format | None) -> Any:
        try:
            return annotated_layout(hint, {int: U32, Any: dtype}, self._owner)
        except (ValueError, NameError) as error:
            raise BadInput(str(error), name, self.place) from None

    def _tried_result(self) -> Any:
        for quarters in (4, 2, 9, 400, 0):
            point = [min(f.high, getattr(f, "one", 1) * quarters // 4 + i) for i, f in enumerate(self.inputs.values())]
            with suppress(CairoPanic), users_code(self.place, may_panic=True):
                result = self._call(self.elements(point))
                with suppress(TypeError):
                    return layout_of(result)
        raise BadInput("the type of the result is not known; annotate it", place=self.place)

    @cached_property
    def operator(self) -> own.OwnOperator:
        kinds = {name: kind_of_layout(layout) for name, layout in self.parameters.items()}
        return own.own_operator(own.PREFIX + self.name, (self.dtype,), kinds, kind_of_layout(self.result), self._answer)

    def _call(self, numbers: Sequence[Any], counter: StepCounter | None = None) -> Any:
        """Every command calls the function through this or through `outcomes`, so the limit on steps always holds."""
        if not (counter or self.snapshot.may_loop):
            return self.apply(self.function, numbers)
        try:
            return (counter or StepCounter()).run(self.apply, self.function, numbers)
        except TooManySteps as error:
            raise self._endless(error, numbers) from None

    @cached_property
    def snapshot(self) -> Snapshot:
        """All the code that the function may reach, with the methods of its arguments."""
        classes = [each.cls for each in self._containers if isinstance(each, StructLayout)]
        return Snapshot(self.function, *self._layouts, *classes)

    def _endless(self, error: TooManySteps, numbers: Sequence[Any]) -> BadInput:
        point = tuple(f.code(number) for f, number in zip(self.inputs.values(), numbers, strict=True))
        problem = f"the function has not ended after {error.limit:,} steps for {self.describe(point)}"
        return BadInput(f"{problem}; bound its loop, or narrow the ranges", place=short_place(error.line))

    def _answer(self, arguments: Sequence[Any]) -> Any:
        """Run the function on the decoded arguments of a case."""
        return _case_value(self.result, self._run(self.point(arguments)))

    def point(self, arguments: Sequence[Any]) -> Point:
        return _case_codes(self._layouts, tuple(arguments))

    def _run(self, point: Point, counter: StepCounter | None = None) -> Point:
        with users_code(self.place, may_panic=True):
            return self.codes(self._call(self.elements(point), counter))

    def codes(self, result: Any) -> Point:
        """The code of each output in what the function gave. Raises `TypeError` if that is of another type."""
        codes = []
        for (name, f), given in zip(self.outputs.items(), flattened(self.result, result), strict=True):
            number = as_result(f, given)
            if (BOOL if type(number) is bool else getattr(number, "format", None)) is not f:
                raise TypeError(f"the function gave {type(number).__name__}, where its {name} is {f}")
            codes.append(int(number) if f is BOOL else number._code)
        return tuple(codes)

    def apply(self, function: Any, numbers: Iterable[Any]) -> Any:
        arguments = assembled(self._layouts, iter(numbers))
        first_keyword = len(arguments) - len(self._keywords)
        return function(*arguments[:first_keyword], **dict(zip(self._keywords, arguments[first_keyword:], strict=True)))

    def elements(self, point: Iterable[int]) -> list[Any]:
        return [value_maker(f)(code) for f, code in zip(self.inputs.values(), point, strict=True)]

    def canonical(self, point: Point) -> Point:
        """The one point of all that give the same arguments, which differ only inside a `None`."""
        if not any(isinstance(each, OptionLayout) for each in self._containers):
            return point
        return _case_codes(self._layouts, _case_value(self._layouts, point))

    def describe(self, point: Point) -> str:
        """The arguments, in decimals that read back as just these."""
        inputs = zip(self.inputs.items(), point, strict=True)
        return ", ".join(f"{name}={value_text(f, code)}" for (name, f), code in inputs)

    def args(self, point: Point) -> dict[str, Any]:
        """The arguments as a case holds them."""
        pairs = zip(self.operator.signature.parameters, _case_value(self._layouts, point), strict=True)
        return {parameter.name: codec.encode(parameter.kind, value, self.dtype) for parameter, value in pairs}

    def outcome(self, point: Point, counter: StepCounter | None = None) -> Point | Cause:
        try:
            return self._run(point, counter)
        except CairoPanic as panic:
            return Cause.of(panic)
        except BadInput as error:
            if error.__cause__ is None:  # It names the input already.
                raise
            raise BadInput(f"{error.problem} (for {self.describe(point)})", place=error.place) from error

    def outcomes(self, points: Sequence[Point]) -> list[Point | Cause]:
        """`outcome` for each of many points, compiled where that repays."""
        if not points or self._containers or containers(self.result):
            return list(map(self.outcome, points))
        columns = zip(self.inputs.values(), zip(*points, strict=True), strict=True)
        tensors = [wrap(f.pack(list(codes)), f) for f, codes in columns]
        with users_code(self.place):
            try:
                values, keys, panics = self.apply(self._vectorized.outcomes, tensors)
            except TooManySteps as error:
                raise self._endless(error, leaves(error.arguments)) from None
        causes = {key: Cause.of(panic) for key, panic in panics.items()}
        rows = zip(*(tensor.codes.tolist() for tensor in leaves(values)), strict=False)
        return [causes[key] if key else row for key, row in zip(keys.tolist(), rows, strict=True)]

    @cached_property
    def _vectorized(self) -> Any:
        vectorized = Vectorized(self.function)
        vectorized.declared = {**self.parameters, "return": self.result}
        return vectorized

    def case(self, point: Point, outcome: Point | Cause, flags: Sequence[str] = ()) -> Case:
        signature, f = self.operator.signature, self.dtype
        if isinstance(outcome, Cause):
            answer: dict[str, Any] = {"panic": outcome.panic}
        else:
            answer = {"ok": codec.encode(signature.result, _case_value(self.result, outcome), f)}
        return Case(self.operator.name, f.name, self.args(point), answer, flags=flags).bound_to(self.operator)


def _case_value(layout: Any, point: Point) -> Any:
    """The value with these codes, as `codec` takes it."""
    return assembled(layout, (f.element(code) for f, code in zip(leaves(layout), point, strict=True)), for_case=True)


def _case_codes(layout: Any, value: Any) -> Point:
    return tuple(f.code(number) for f, number in zip(leaves(layout), flattened(layout, value), strict=True))


def bind(cases: Iterable[Case], *functions: FunctionLike) -> Iterator[Case]:
    """The cases, in which each of `own.NAME` is now answered by the function of that name.

    Raises `BadInput` at the end if some function had no case, since it would seem to have been checked.
    """
    named = {own.PREFIX + name_of(function): function for function in functions}
    if len(named) < len(set(functions)):
        raise BadInput("two of the functions have the same name")
    for function in functions:
        load(function)  # A mistake in it then shows before any case is waited for.
    operator_of = cache(lambda op, f: OwnFunction(named[op], f).operator)

    def bound() -> Iterator[Case]:
        unused = set(named)
        for case in cases:
            if case.op in named:
                unused.discard(case.op)
                case = case.bound_to(operator_of(case.op, case.format))
            yield case
        if unused:
            raise BadInput(f"there is no case of {min(unused)}")

    return bound()
