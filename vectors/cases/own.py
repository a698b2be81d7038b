"""Operators named `own.*`, which stand for users' functions. Each case carries the signature as text.

(spot: cubit_f128, fees: Array[u64, 3]) -> Option[(cubit_f128, bool)]
"""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, NoReturn

from fixedpoint import Format, Unsupported, as_format
from ops.core.annotations import MAX_DEPTH, MAX_NUMBERS
from ops.core.kinds import ElementKind, Kind, ListKind, OptionKind, Parameter, Signature, TupleKind
from ops.registry import Operator
from vectors.support.errors import BadInput
from vectors.support.text import brief

PREFIX = "own."

is_own = re.compile(r"own\.[A-Za-z_][A-Za-z0-9_]{0,99}").fullmatch

_MAX_CHARACTERS = 4000
_EXAMPLE = "(x: cubit_f64, up: bool) -> cubit_f64"


@dataclass(frozen=True, eq=False)
class OwnOperator(Operator):
    """An operator without `types` was read from a file: it has a signature, and nothing to run."""

    def implements(self, dtype: Format) -> bool:
        return True

    def check_type(self, dtype: Format) -> None:
        pass

    @cached_property
    def signature_text(self) -> str:
        parameters = ", ".join(f"{p.name}: {_text_of(p.kind)}" for p in self.signature.parameters)
        return f"({parameters}) -> {_text_of(self.signature.result)}"


def own_operator(
    name: str, types: tuple[Format, ...], kinds: Mapping[str, Kind], result: Kind, run: Callable[[Sequence[Any]], Any]
) -> OwnOperator:
    parameters = tuple(Parameter(parameter, kind) for parameter, kind in kinds.items())
    describe = partial(Signature, parameters, result, lambda _, arguments: run(arguments))
    return OwnOperator(name, types, (), describe, takes_altered_formats=False, has_cairo_function=False)


def needs_function(name: str) -> str:
    return f"only its Python function can tell; name it too, as FILE.py:{name.removeprefix(PREFIX)}"


@lru_cache(maxsize=256)
def read_operator(name: str, text: str | None) -> OwnOperator:
    """The operator that a file describes. The text is only parsed, and never run."""

    def refuse(arguments: Sequence[Any]) -> NoReturn:
        raise Unsupported(needs_function(name))

    if text is None:
        raise BadInput(f"this field is missing; without it, {needs_function(name)}", "signature")
    try:
        return own_operator(name, (), *_parsed(text), refuse)
    except (SyntaxError, RecursionError, MemoryError):
        raise BadInput(f"expected a text such as '{_EXAMPLE}', got {brief(text)}", "signature") from None
    except ValueError as error:
        raise BadInput(str(error), "signature") from None


def _parsed(text: str) -> tuple[dict[str, Kind], Kind]:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"a signature has at most {_MAX_CHARACTERS} characters")
    if re.fullmatch(r"[\w ()\[\],:>-]*", text):
        match ast.parse(f"def function{text}: pass").body:
            case [ast.FunctionDef(args=ast.arguments(args=parameters), returns=result)]:
                kinds = {parameter.arg: _kind_of(parameter.annotation) for parameter in parameters}
                if len(kinds) == len(parameters):
                    return kinds, _kind_of(result)
    raise SyntaxError


def _kind_of(node: ast.expr | None, depth: int = 0) -> Kind:
    match node:
        case ast.Name(id=name):
            return ElementKind(as_format(name))
        case ast.Tuple(elts=items) if items and depth < MAX_DEPTH:
            return TupleKind(tuple(_kind_of(item, depth + 1) for item in items))
        case ast.Subscript(value=ast.Name(id="Option"), slice=item) if depth < MAX_DEPTH:
            # JSON has one null, which could not tell `None` from `Some(None)`.
            if not isinstance(kind := _kind_of(item, depth + 1), OptionKind):
                return OptionKind(kind)
        case ast.Subscript(
            value=ast.Name(id="Array" | "Span" as cairo), slice=ast.Tuple(elts=[item, ast.Constant(value=int(length))])
        ) if depth < MAX_DEPTH and 0 < length <= MAX_NUMBERS:
            return ListKind(_kind_of(item, depth + 1), cairo, int(length))
    raise SyntaxError


def _text_of(kind: Kind) -> str:
    if isinstance(kind, TupleKind):
        items = ", ".join(map(_text_of, kind.items))
        return f"({items},)" if len(kind.items) == 1 else f"({items})"
    if isinstance(kind, OptionKind):
        return f"Option[{_text_of(kind.item)}]"
    if isinstance(kind, ListKind):
        return f"{kind.cairo}[{_text_of(kind.item)}, {kind.length}]"
    assert isinstance(kind, ElementKind)
    return str(kind.format)
