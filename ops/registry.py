"""Declaring operators. Decoding, generating, Cairo calls and the coverage table all derive from a declaration."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, get_type_hints

from fixedpoint import CairoPanic, Format, Unsupported, as_format
from fixedpoint.formats import FixedFormat
from fixedpoint.panics import NOT_SUPPORTED
from ops.core.broadcasting import numbers_as_tensors
from ops.core.kinds import ELEMENT, TENSOR, Kind, ListKind, OptionKind, Parameter, Signature, TensorKind, kind_of
from ops.core.methods import NUMBER_TYPES, add_method
from ops.core.prepared import PreparedCalls, Shortcut
from ops.core.traits import CUBIT, CUBIT_REVISIONS, TRAITS, Trait, Types
from ops.core.traits import NUMBERS as NUMBERS

P = ParamSpec("P")
R = TypeVar("R")

OPERATORS: dict[str, "Operator"] = {}


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    types: Types
    """The types `T` for which it works."""
    refused: Types
    """The types for which Orion's implementation is only the panic `not supported!`."""
    describe: Callable[[], Signature]
    doc: str = ""
    refused_late: Types = ()
    """Those of `refused` that the operator refuses by itself, since other checks or an empty tensor come first."""
    shortcut: Shortcut | None = None
    loops_over: "Operator | None" = None
    """The operator that this one runs on each input of a range, which its arguments `first` and `count` give."""
    gives_checksum: bool = False
    """Whether its result is a checksum, so that the distance between two results means nothing."""
    is_slow: bool = False
    """Whether one case may take minutes. It is then found only by its own name, and never damaged or rerun."""
    takes_altered_formats: bool = True
    """Whether it can run on an altered copy of a format. Code that holds numbers of the real format cannot."""
    has_cairo_function: bool = True
    """Whether we know which Cairo function it stands for. Otherwise the user has to name that."""

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @property
    def trait(self) -> Trait:
        return TRAITS[self.name.partition(".")[0]]

    def revisions(self, dtype: Format) -> Mapping[str, str]:
        return CUBIT_REVISIONS if dtype in CUBIT else self.trait.revisions

    @cached_property
    def signature(self) -> Signature:
        return self.describe()

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.signature.parameters)

    @cached_property
    def prepared(self) -> PreparedCalls | None:
        return calls if (calls := PreparedCalls(self.signature, self.shortcut)).is_possible else None

    @cached_property
    def _type_names(self) -> frozenset[str]:
        return frozenset(dtype.name for dtype in (*self.types, *self.refused_late))

    def implements(self, dtype: Format) -> bool:
        """Whether there is anything to call for this type, if only a refusal."""
        return dtype.name in self._type_names or dtype in self.refused

    def check_type(self, dtype: Format) -> None:
        if dtype.name not in self._type_names:
            if dtype in self.refused:
                raise CairoPanic(NOT_SUPPORTED, f"Orion's implementation for {dtype} only panics")
            raise Unsupported(f"{self.name} has no implementation for {dtype}")

    def __call__(self, dtype: Format, arguments: Sequence[Any], *, takes_cubit: bool = False) -> Any:
        """Run on arguments that their kinds have accepted."""
        try:
            if not (takes_cubit and dtype in CUBIT):
                self.check_type(dtype)
            if self.prepared and (result := self.prepared.serve(dtype, arguments)) is not None:
                return result
            return self.signature.run(dtype, arguments)
        except CairoPanic as panic:
            panic.operator = self.name
            raise


def register(declared: Operator) -> None:
    if OPERATORS.setdefault(declared.name, declared) is not declared:
        raise ValueError(f"{declared.name} is declared twice")


def operator(
    trait: str,
    types: Types,
    *,
    by_value: Collection[str] = (),
    by_snapshot: Collection[str] = (),
    refused_late: Types = (),
    elementwise: bool = False,
    adapt: Callable[[Sequence[Any], Format | None], Sequence[Any]] | None = None,
    shortcut: Shortcut | None = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare a function as the operator `trait.name`, and check its callers' arguments against its annotations.

    A positional-only parameter is Orion's `self`. A keyword-only `dtype` is not Orion's: it lets a caller name `T`,
    and the function always receives `T` there. Cairo takes bare tensors as snapshots and all else by value; `by_value`
    and `by_snapshot` name the exceptions.

    From Python, an `elementwise` operator also takes tensors of cubit's types, which Orion has not. `adapt` converts
    the arguments of a Python caller, given any `dtype`; an elementwise operator of two tensors takes a number for one.

    A `shortcut` prepares a quicker way to the same result, as `ops.core.prepared` explains.
    """

    def declare(function: Callable[P, R]) -> Callable[P, R]:
        declared = Operator(
            f"{trait}.{function.__name__.rstrip('_')}",
            types,
            tuple(dtype for dtype in TRAITS[trait].types if dtype not in types),
            lambda: _read_signature(function, by_value, by_snapshot),
            function.__doc__ or "",
            refused_late,
            shortcut,
        )

        register(declared)
        python = list(inspect.signature(function).parameters.values())

        @wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            calls = declared.prepared
            if calls and not kwargs and (result := calls.replay(args)) is not None:
                return result
            named = kwargs.pop("dtype", None)
            if tuple(kwargs) == declared.parameter_names[len(args) :] and len(args) <= len(declared.parameter_names):
                values: Sequence[Any] = (*args, *kwargs.values())
            else:
                values = _bind(declared, args, kwargs)
            if calls and named is None and len(values) > len(args) and (result := calls.replay(values)) is not None:
                return result
            f = None if named is None else as_format(named)
            if adapt:
                values = adapt(values, f)
            elif elementwise and declared.signature.parameters[-1].kind is TENSOR:
                values = numbers_as_tensors(values, f)
            return declared(*_accept(declared, values, f), takes_cubit=elementwise)

        vars(checked)["__signature__"] = _readable_signature(function)
        if trait == "tensor" and python and (python[0].kind is python[0].POSITIONAL_ONLY or python[0].name == "lhs"):
            add_method(function.__name__, checked)
        return checked

    return declare


def _bind(declared: Operator, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
    """Every parameter's value, in order. `inspect.Signature.bind` would take longer than most small operators."""
    parameters = declared.signature.parameters
    if len(args) > len(parameters):
        raise TypeError(f"{declared.name} takes {len(parameters)} arguments, not {len(args)}")
    rest = {parameter.name: parameter.default for parameter in parameters[len(args) :]}
    for name in kwargs:
        if name not in rest:
            raise TypeError(f"{declared.name} got an unknown or repeated argument {name!r}")
    rest.update(kwargs)
    for name, value in rest.items():
        if value is inspect.Parameter.empty:
            raise TypeError(f"{declared.name} needs the argument {name!r}")
    return [*args, *rest.values()]


def _accept(declared: Operator, values: Sequence[Any], dtype: Format | None) -> tuple[Format, list[Any]]:
    parameters = declared.signature.parameters
    index = 0
    while dtype is None and index < len(values):
        dtype = parameters[index].kind.shown_dtype(values[index])
        index += 1
    # Where nothing shows T, any type will do for empty lists, and the first is fixed point, which refuses ints.
    f = dtype or declared.types[0]
    accepted: list[Any] = []
    try:
        for parameter in parameters:
            kind, value = parameter.kind, values[len(accepted)]
            try:
                accepted.append(kind.accept(value, f))
            except TypeError:
                accepted.append(kind.accept(_with_exact_numbers(kind, value, f) if dtype else value, f))
    except (TypeError, ValueError) as error:
        hint = "" if dtype else " (no argument shows the element type, so name it with dtype=)"
        raise type(error)(f"{declared.name}, argument {parameter.name!r}: {error}{hint}") from None
    return f, accepted


def _with_exact_numbers(kind: Kind, value: Any, f: Format) -> Any:
    """An argument with each `int` converted that stands where a fixed-point number is wanted."""
    if isinstance(kind, ListKind) and isinstance(value, list | tuple):
        return [_with_exact_numbers(kind.item, item, f) for item in value]
    if isinstance(kind, OptionKind):
        return _with_exact_numbers(kind.item, value, f)
    takes_number = kind == ELEMENT or (isinstance(kind, TensorKind) and kind.or_number)
    if takes_number and isinstance(f, FixedFormat) and isinstance(value, NUMBER_TYPES):
        return f.number.exactly(value)
    return value


def _kind(function: Callable[..., Any], annotation: Any) -> Kind:
    """An annotation may be text, or hold some, as under `from __future__ import annotations`."""
    holder = SimpleNamespace(__annotations__={"only": annotation})
    try:
        hints = get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)
    except NameError as error:
        raise TypeError(f"an annotation of {function.__name__} needs {error.name} imported at module level") from None
    return kind_of(hints["only"])


def _read_signature(function: Callable[..., Any], by_value: Collection[str], by_snapshot: Collection[str]) -> Signature:
    python = inspect.signature(function)
    declared = [parameter for parameter in python.parameters.values() if parameter.name != "dtype"]
    parameters = []
    for parameter in declared:
        name = "self" if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name
        kind = _kind(function, parameter.annotation)
        snapshot = name in by_snapshot or (isinstance(kind, TensorKind) and name not in by_value)
        parameters.append(Parameter(name, kind, snapshot, parameter.default))
    keywords = [parameter.name for parameter in declared if parameter.kind is parameter.KEYWORD_ONLY]
    positional, takes_dtype = len(declared) - len(keywords), "dtype" in python.parameters

    def run(dtype: Format, arguments: Sequence[Any]) -> Any:
        if not (keywords or takes_dtype):
            return function(*arguments)
        named = dict(zip(keywords, arguments[positional:], strict=True))
        return function(*arguments[:positional], **named, **({"dtype": dtype} if takes_dtype else {}))

    return Signature(tuple(parameters), _kind(function, python.return_annotation), run)


class _Readable:
    """An annotation that `help` shows by its kind, such as `list[Tensor[i8]]`, in place of a long `Annotated`."""

    def __init__(self, function: Callable[..., Any], name: str, annotation: Any) -> None:
        self._function, self._name, self._annotation = function, name, annotation

    def __repr__(self) -> str:
        return "dtype | None" if self._name == "dtype" else str(_kind(self._function, self._annotation))


def _readable_signature(function: Callable[..., Any]) -> inspect.Signature:
    python = inspect.signature(function)
    parameters = [p.replace(annotation=_Readable(function, p.name, p.annotation)) for p in python.parameters.values()]
    result = _Readable(function, "return", python.return_annotation)
    return python.replace(parameters=parameters, return_annotation=result)
