"""An operator's parameters and result, as its annotations declare them."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, get_type_hints

from fixedpoint import Format
from ops.core.kinds import Kind, TensorKind, kind_of


@dataclass(frozen=True)
class Parameter:
    name: str
    """The name as Orion and the vector files spell it."""
    kind: Kind
    snapshot: bool = False
    """Whether Cairo takes it as `@value`."""
    default: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    result: Kind
    run: Callable[[Format, Sequence[Any]], Any]
    """The operator itself, given `T` and accepted arguments in order."""

    @cached_property
    def names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The required parameters, and those with a default."""
        required = tuple(p.name for p in self.parameters if p.default is inspect.Parameter.empty)
        return required, tuple(p.name for p in self.parameters if p.name not in required)


def _kind(function: Callable[..., Any], annotation: Any) -> Kind:
    """An annotation may be text, or hold some, as under `from __future__ import annotations`."""
    holder = SimpleNamespace(__annotations__={"only": annotation})
    try:
        hints = get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)
    except NameError as error:
        raise TypeError(f"an annotation of {function.__name__} needs {error.name} imported at module level") from None
    return kind_of(hints["only"])


def read_signature(function: Callable[..., Any], by_value: Collection[str], by_snapshot: Collection[str]) -> Signature:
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


def readable_signature(function: Callable[..., Any]) -> inspect.Signature:
    python = inspect.signature(function)
    parameters = [p.replace(annotation=_Readable(function, p.name, p.annotation)) for p in python.parameters.values()]
    result = _Readable(function, "return", python.return_annotation)
    return python.replace(parameters=parameters, return_annotation=result)
