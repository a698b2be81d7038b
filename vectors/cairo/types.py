"""Cairo's types: the kind that a text such as `Tensor<fp16x16>` stands for, a kind's size, and the types' paths."""

import ast
import re
from dataclasses import replace
from typing import Any, TypeAlias

from fixedpoint import Format, as_format
from fixedpoint.formats import FELT, U32, U256, FixedFormat
from fixedpoint.scalar import Scalar
from ops.core.annotations import MAX_DEPTH
from ops.core.kinds import FLAG, CountKind, ElementKind, Kind, ListKind, MatrixKind, OptionKind, TensorKind, TupleKind
from ops.core.tensor import Tensor
from ops.core.traits import CUBIT
from ops.cubit.vecs import VecKind
from vectors.support.errors import BadInput
from vectors.support.text import brief

TypeLike: TypeAlias = Kind | str

_MAX_CHARACTERS = 2000
_ALIASES = {"usize": U32, "felt": FELT}
_EXAMPLES = "such as fp16x16, Tensor<i8>, Span<usize> or (Tensor<fp8x23>, i32)"


def as_kind(cairo_type: TypeLike) -> Kind:
    """The kind that a type's text stands for. Letter case, `@` and most module paths make no difference."""
    if isinstance(cairo_type, Kind):
        return cairo_type
    if len(cairo_type) > _MAX_CHARACTERS:
        raise BadInput(f"a type has at most {_MAX_CHARACTERS} characters", "type")
    # Both of cubit's types are called Fixed, and only their paths tell them apart.
    named = re.sub(r"\b(f64|f128)::(?:\w+::)*+fixed\b", r"cubit_\1", cairo_type.lower())
    named = re.sub(r"\b(f64|f128)::(?:\w+::)*+(vec[234])\b(?!::)", r"\2<cubit_\1>", named)
    bare = re.sub(r"@|::(?=<)|\b\w+::(?!<)", "", named)
    try:
        if not re.fullmatch(r"(?:[a-z]\w*+|[<>(),\s])*+", bare):
            raise SyntaxError
        # With parentheses, `Span<u8>` is a call in Python's syntax. The text is only parsed, and never run.
        as_python = " ".join(bare.split()).replace("<", "(").replace(">", ")")
        return _kind_of(ast.parse(as_python, mode="eval").body, 1)
    except (SyntaxError, RecursionError, MemoryError):
        raise BadInput(f"expected a type {_EXAMPLES}, got {brief(cairo_type)}", "type") from None
    except ValueError as error:
        raise BadInput(str(error), "type") from None


def _kind_of(node: ast.expr, depth: int) -> Kind:
    if depth > MAX_DEPTH:
        raise ValueError(f"a type is nested at most {MAX_DEPTH} deep")
    match node:
        case ast.Name("usize"):
            return CountKind(U32)
        case ast.Name(name):
            return ElementKind(_format(name))
        case ast.Tuple([item]):  # A lone value with a comma after it is still that value.
            return _kind_of(item, depth + 1)
        case ast.Tuple(items) if items:
            return TupleKind(tuple(_kind_of(item, depth + 1) for item in items))
        case ast.Call(ast.Name("tensor"), [ast.Name(name)]):
            return TensorKind(_format(name))
        case ast.Call(ast.Name("mutmatrix"), [ast.Name(name)]):
            return MatrixKind(_format(name))
        case ast.Call(ast.Name("vec2" | "vec3" | "vec4" as vector), [ast.Name(name)]) if _format(name) in CUBIT:
            return VecKind.of(int(vector[-1]), ElementKind(_format(name)))
        case ast.Call(ast.Name("span" | "array" as container), [item]):
            return ListKind(_kind_of(item, depth + 1), container.title())
        case ast.Call(ast.Name("option"), [item]):
            return OptionKind(_kind_of(item, depth + 1))
    raise SyntaxError


def _format(word: str) -> Format:
    if word in ("fixed", "vec2", "vec3", "vec4"):
        name = word.title()
        raise ValueError(f"cubit has two types called {name}; write cubit::f64::{name} or cubit::f128::{name}")
    return _ALIASES.get(word) or as_format(word)


def unknown_kind(kind: Kind) -> TypeError:
    """What a `match` on a kind ends with, so that a new kind cannot be mishandled in silence."""
    return TypeError(f"the kind {kind} has no Cairo form here")


def concrete(kind: Kind, dtype: Format) -> Kind:
    """An operator's kind with `dtype` in place of `T`. The rest of this package takes only such kinds."""
    match kind:
        case ElementKind() | CountKind():
            return replace(kind, format=kind.resolve(dtype))
        case TensorKind():
            return replace(kind, format=kind.format or dtype)
        case ListKind() | OptionKind():
            return replace(kind, item=concrete(kind.item, dtype))
        case TupleKind():
            return replace(kind, items=tuple(concrete(item, dtype) for item in kind.items))
    return kind


def shown_kind(value: Any) -> Kind:
    """The type of a Python value, told from the value alone. A plain integer is a felt."""
    match value:
        case Tensor():
            return TensorKind(value.dtype)
        case Scalar():
            return ElementKind(value.format)
        case bool():
            return FLAG
        case int():
            return ElementKind(FELT)
        case tuple():
            return TupleKind(tuple(map(shown_kind, value)))
        case list():
            return ListKind(shown_kind(value[0] if value else 0))
    raise TypeError(f"name the Cairo type: {type(value).__name__} does not tell it")


def format_of(kind: ElementKind | CountKind | TensorKind) -> Format:
    assert isinstance(kind.format, Format), "the kind is generic"
    return kind.format


def felts_per_element(f: Format) -> int:
    return 2 if isinstance(f, FixedFormat) or f is U256 else 1


def parts_of(kind: Kind) -> list[Kind]:
    """A type, and every type within it."""
    match kind:
        case ListKind() | OptionKind():
            return [kind, *parts_of(kind.item)]
        case TupleKind():
            return [kind, *(part for item in kind.items for part in parts_of(item))]
    return [kind]


def holds_array(kind: Kind) -> bool:
    return any(isinstance(part, TensorKind | ListKind) for part in parts_of(kind))


def holds_matrix(kind: Kind) -> bool:
    return any(isinstance(part, MatrixKind) for part in parts_of(kind))


def memory_cells(kind: Kind) -> int:
    """A value's size in Cairo's memory, where an array is two addresses and an enum is as large as its largest case."""
    match kind:
        case ElementKind() | CountKind():
            return felts_per_element(format_of(kind))
        case TensorKind():
            return 4
        case ListKind():
            return 2
        case OptionKind():
            return 1 + memory_cells(kind.item)
        case TupleKind():
            return sum(map(memory_cells, kind.items))
    return 1  # What is left is a short string, or an enum whose variants hold nothing.


def cubit_module(f: Format) -> str:
    return f"cubit::{f.name.removeprefix('cubit_')}"


def vector_path(size: int, f: Format) -> str:
    return f"{cubit_module(f)}::types::vec{size}::Vec{size}"


def number_module(f: Format) -> str:
    if f in CUBIT:
        return f"{cubit_module(f)}::types::fixed"
    return f"orion::numbers::fixed_point::implementations::{f}::core"


def element_name(f: Format) -> str:
    if isinstance(f, FixedFormat):
        return "Fixed" if f in CUBIT else str(f.number.__name__)
    return f.name
