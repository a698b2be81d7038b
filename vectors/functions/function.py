"""A user's function as an operator. The layout of a parameter or a result is a format, or a tuple of layouts."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple, Self, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from fixedpoint import CairoPanic, Fixed, Format, TooManySteps, as_format
from fixedpoint.execution.snapshots import Snapshot
from fixedpoint.execution.step_limit import StepCounter
from fixedpoint.execution.user_functions import layout_of, leaves, located, shaped_like
from fixedpoint.formats import BOOL, U32, FixedFormat, IntegerFormat
from ops.core.kinds import CountKind, ElementKind, Kind, TupleKind
from ops.core.tensor import wrap
from ops.core.vectorizing import vectorize
from vectors.cases import codec, own
from vectors.cases.case import Case
from vectors.functions.user_code import FunctionLike, load, name_of, short_place, unwrapped, users_code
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
        self.parameters = {
            name: self._layout(name, hints.get(name, p.annotation), dtype) for name, p in declared.items()
        }
        self.defaults = {name: p.default for name, p in declared.items() if p.default is not p.empty}
        self._keywords = [name for name, p in declared.items() if p.kind is p.KEYWORD_ONLY]
        self.inputs = dict(leaf for name, layout in self.parameters.items() for leaf in named_leaves(name, layout))
        """The format of each number in the arguments."""
        self.result = self._layout("the result", hints["return"], dtype) if "return" in hints else self._tried_result()
        self.outputs = dict(named_leaves("result", self.result))
        formats = [f for f in (*self.inputs.values(), *self.outputs.values()) if isinstance(f, FixedFormat)]
        if not formats or not all(f is BOOL or f in formats for f in self.outputs.values()):
            raise BadInput("the function must work on fixed-point numbers, and give those or bools", place=self.place)
        if dtype not in (None, *formats):
            raise BadInput(f"the function is annotated for {formats[0]}, not {dtype}", place=self.place)
        self.dtype = dtype or formats[0]

    def _layout(self, name: str, hint: Any, dtype: Format | None) -> Any:
        try:
            return _annotated_layout(hint, dtype)
        except (ValueError, NameError) as error:
            raise BadInput(str(error), name, self.place) from None

    def _tried_result(self) -> Any:
        for quarters in (4, 2, 9, 400, 0):
            point = [min(f.high, getattr(f, "one", 1) * quarters // 4 + i) for i, f in enumerate(self.inputs.values())]
            with suppress(CairoPanic), users_code(self.place, may_panic=True):
                return layout_of(self._call(self.elements(point)))
        raise BadInput("the type of the result is not known; annotate it", place=self.place)

    @cached_property
    def operator(self) -> own.OwnOperator:
        kinds = {name: _kind_of_layout(layout) for name, layout in self.parameters.items()}
        return own.own_operator(own.PREFIX + self.name, (self.dtype,), kinds, _kind_of_layout(self.result), self._run)

    def _call(self, numbers: Sequence[Any], counter: StepCounter | None = None) -> Any:
        """Every command calls the function through this or through `outcomes`, so the limit on steps always holds."""
        if not (counter or self._may_loop):
            return self.apply(self.function, numbers)
        try:
            return (counter or StepCounter()).run(self.apply, self.function, numbers)
        except TooManySteps as error:
            raise self._endless(error, numbers) from None

    @cached_property
    def _may_loop(self) -> bool:
        return Snapshot(self.function, *self.parameters.values()).may_loop

    def _endless(self, error: TooManySteps, numbers: Sequence[Any]) -> BadInput:
        point = tuple(f.code(number) for f, number in zip(self.inputs.values(), numbers, strict=True))
        problem = f"the function has not ended after {error.limit:,} steps for {self.describe(point)}"
        return BadInput(f"{problem}; bound its loop, or narrow the ranges", place=short_place(error.line))

    def _run(self, arguments: Sequence[Any], counter: StepCounter | None = None) -> Any:
        with users_code(self.place, may_panic=True):
            result = self._call(leaves(tuple(arguments)), counter)
            if (layout := layout_of(result)) != self.result:
                given, wanted = (", ".join(map(str, leaves(each))) for each in (layout, self.result))
                raise TypeError(f"the function gave {given}, where its result is {wanted}")
        return result

    def apply(self, function: Any, numbers: Iterable[Any]) -> Any:
        arguments = self.arguments(numbers)
        first_keyword = len(arguments) - len(self._keywords)
        return function(*arguments[:first_keyword], **dict(zip(self._keywords, arguments[first_keyword:], strict=True)))

    def arguments(self, numbers: Iterable[Any]) -> tuple[Any, ...]:
        """A value for each input, grouped as the parameters are."""
        return tuple(shaped_like(tuple(self.parameters.values()), iter(numbers)))

    def elements(self, point: Iterable[int]) -> list[Any]:
        return [f.element(code) for f, code in zip(self.inputs.values(), point, strict=True)]

    def describe(self, point: Point) -> str:
        """The arguments, in decimals that read back as just these."""
        inputs = zip(self.inputs.items(), point, strict=True)
        return ", ".join(f"{name}={value_text(f, code)}" for (name, f), code in inputs)

    def args(self, point: Point) -> dict[str, Any]:
        """The arguments as a case holds them."""
        pairs = zip(self.operator.signature.parameters, self.arguments(self.elements(point)), strict=True)
        return {parameter.name: codec.encode(parameter.kind, value, self.dtype) for parameter, value in pairs}

    def outcome(self, point: Point, counter: StepCounter | None = None) -> Point | Cause:
        try:
            result = self._run(self.elements(point), counter)
        except CairoPanic as panic:
            return Cause.of(panic)
        except BadInput as error:
            if error.__cause__ is None:  # It names the input already.
                raise
            raise BadInput(f"{error.problem} (for {self.describe(point)})", place=error.place) from error
        return tuple(f.code(leaf) for f, leaf in zip(self.outputs.values(), leaves(result), strict=True))

    def outcomes(self, points: Sequence[Point]) -> list[Point | Cause]:
        """`outcome` for each of many points, compiled where that repays."""
        if not points:
            return []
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
        return vectorize(self.function)

    def case(self, point: Point, outcome: Point | Cause, flags: Sequence[str] = ()) -> Case:
        signature, f = self.operator.signature, self.dtype
        if isinstance(outcome, Cause):
            answer: dict[str, Any] = {"panic": outcome.panic}
        else:
            numbers = (out.element(code) for out, code in zip(self.outputs.values(), outcome, strict=True))
            answer = {"ok": codec.encode(signature.result, shaped_like(self.result, numbers), f)}
        return Case(self.operator.name, f.name, self.args(point), answer, flags=flags).bound_to(self.operator)


def _annotated_layout(hint: Any, generic: Format | None) -> Any:
    """`generic` is the type of what is not annotated, or only as some `Fixed`. Raises `ValueError`."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        named = arguments[-1].format if isinstance(arguments[-1], CountKind) else arguments[-1]
        if arguments[0] is not int or not isinstance(named, str | Format):
            return _annotated_layout(arguments[0], generic)
        if not isinstance(f := as_format(named), IntegerFormat):
            raise ValueError(f"an int cannot be {f}")
        return f
    if hint is bool or hint is int:
        return BOOL if hint is bool else U32
    if hint in (inspect.Parameter.empty, Any, Fixed) or isinstance(hint, TypeVar):
        if generic is None:
            raise ValueError("its type is not known; annotate it with a class such as CubitF64, or give --dtype")
        return generic
    if isinstance(hint, type) and issubclass(hint, Fixed):
        return hint.format
    if hasattr(origin, "_fields"):
        hints = get_type_hints(origin, include_extras=True)
        inner = _annotated_layout(arguments[0], generic) if arguments else generic
        return tuple.__new__(origin, [_annotated_layout(hints.get(field, Any), inner) for field in origin._fields])
    if origin is tuple and arguments and ... not in arguments:
        return tuple(_annotated_layout(argument, generic) for argument in arguments)
    name = hint.__name__ if type(hint) is type else hint
    raise ValueError(f"expected a class such as CubitF64, a bool, an int or a tuple of those, got {name}")


def _kind_of_layout(layout: Any) -> Kind:
    return TupleKind(tuple(map(_kind_of_layout, layout))) if isinstance(layout, tuple) else ElementKind(layout)


def named_leaves(name: str, layout: Any) -> Iterator[tuple[str, Format]]:
    """Each number within a value, under a name such as `position.x` or `pair.0`."""
    if not isinstance(layout, tuple):
        yield name, layout
        return
    for field, part in zip(getattr(layout, "_fields", range(len(layout))), layout, strict=True):
        yield from named_leaves(f"{name}.{field}", part)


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
