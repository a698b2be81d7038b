"""Cairo's types: from a text such as `Tensor<fp16x16>` to the kind that stands for it, and from a kind to its name."""

import re
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from fixedpoint import Fixed, Format, as_format
from fixedpoint.formats import FELT, U32, U256, FixedFormat
from ops.core.kinds import (
    FLAG,
    CountKind,
    ElementKind,
    Kind,
    ListKind,
    MatrixKind,
    OptionKind,
    TensorKind,
    TextKind,
    TupleKind,
)
from ops.core.tensor import Tensor
from ops.core.traits import CUBIT
from ops.cubit.vecs import VecKind
from vectors.support.errors import BadInput
from vectors.support.text import brief

TypeLike: TypeAlias = Kind | str

TENSOR_PATH = "orion::operators::tensor::Tensor"
MATRIX_PATH = "orion::operators::matrix::MutMatrix"

MAX_DEPTH = 8
_MAX_CHARACTERS = 2000
_ALIASES = {"usize": U32, "felt": FELT}
_EXAMPLES = "such as fp16x16, Tensor<i8>, Span<usize> or (Tensor<fp8x23>, i32)"


@dataclass(frozen=True)
class OtherFixedKind(ElementKind):
    """The cubit type that is not the operator's own. Both are called `Fixed`, so Cairo needs the path of this one."""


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
    words = deque(re.findall(r"\w+|\S", f"({bare})"))
    try:
        kind = _parse(words, 0)
    except IndexError:
        kind = None
    except ValueError as error:
        raise BadInput(str(error), "type") from None
    if kind is None or words:
        raise BadInput(f"expected a type {_EXAMPLES}, got {brief(cairo_type)}", "type")
    return kind


def _parse(words: deque[str], depth: int) -> Kind:
    """Raises `IndexError` if the words end early or do not form a type."""
    if depth > MAX_DEPTH:
        raise ValueError(f"a type is nested at most {MAX_DEPTH} deep")
    word = words.popleft()
    if word == "(":
        items = [_parse(words, depth + 1)]
        while words[0] == ",":
            words.popleft()
            if words[0] != ")":
                items.append(_parse(words, depth + 1))
        _expect(words, ")")
        return items[0] if len(items) == 1 else TupleKind(tuple(items))
    if word in ("vec2", "vec3", "vec4"):
        if words.popleft() != "<" or (f := _format(words.popleft())) not in CUBIT:
            raise ValueError(f"cubit has two types called {word.title()}; write cubit::f64::{word.title()} or the f128")
        _expect(words, ">")
        return VecKind.of(int(word[-1]), ElementKind(f))
    if word not in ("tensor", "mutmatrix", "span", "array", "option"):
        return CountKind(U32) if word == "usize" else ElementKind(_format(word))
    _expect(words, "<")
    if word in ("tensor", "mutmatrix"):
        kind: Kind = (TensorKind if word == "tensor" else MatrixKind)(_format(words.popleft()))
    else:
        item = _parse(words, depth + 1)
        kind = OptionKind(item) if word == "option" else ListKind(item, word.title())
    _expect(words, ">")
    return kind


def _expect(words: deque[str], word: str) -> None:
    if words.popleft() != word:
        raise IndexError


def _format(word: str) -> Format:
    if not word.isidentifier():
        raise IndexError
    if word == "fixed":
        raise ValueError("cubit has two types called Fixed; write cubit::f64::Fixed or cubit::f128::Fixed")
    return _ALIASES.get(word) or as_format(word)


def unknown_kind(kind: Kind) -> TypeError:
    """What each `match` on a kind ends with, so that a new kind cannot be mishandled in silence."""
    return TypeError(f"the kind {kind} has no Cairo form here")


def concrete(kind: Kind, dtype: Format) -> Kind:
    """An operator's kind with `dtype` in place of `T`. The rest of this package takes only such kinds."""
    match kind:
        case ElementKind():
            f = kind.resolve(dtype)
            return OtherFixedKind(f) if f is not dtype and f in CUBIT and dtype in CUBIT else ElementKind(f)
        case CountKind():
            return CountKind(kind.resolve(dtype))
        case TensorKind():
            return replace(kind, format=kind.format or dtype)
        case ListKind() | OptionKind():
            return replace(kind, item=concrete(kind.item, dtype))
        case TupleKind():
            return replace(kind, items=tuple(concrete(item, dtype) for item in kind.items))
        case TextKind():
            return kind
    raise unknown_kind(kind)


def shown_kind(value: Any) -> Kind:
    """The type of a Python value, told from the value alone. A plain integer is a felt."""
    match value:
        case Tensor():
            return TensorKind(value.dtype)
        case Fixed():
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
        case ElementKind() | CountKind() | TensorKind() | TextKind():
            return [kind]
        case ListKind() | OptionKind():
            return [kind, *parts_of(kind.item)]
        case TupleKind():
            return [kind, *(part for item in kind.items for part in parts_of(item))]
    raise unknown_kind(kind)


def holds_array(kind: Kind) -> bool:
    return any(isinstance(part, TensorKind | ListKind) for part in parts_of(kind))


def holds_matrix(kind: Kind) -> bool:
    return any(isinstance(part, MatrixKind) for part in parts_of(kind))


def memory_cells(kind: Kind) -> int:
    """A value's size in Cairo's memory, where an array is two addresses and an enum is as large as its largest case."""
    match kind:
        case TextKind():
            return 1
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
    raise unknown_kind(kind)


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


def type_name(kind: Kind) -> str:
    """A type as Cairo writes it, given the imports of `type_paths`."""
    match kind:
        case OtherFixedKind():
            return f"{number_module(format_of(kind))}::Fixed"
        case VecKind():
            return f"Vec{len(kind.items)}"
        case ElementKind() | CountKind():
            return element_name(format_of(kind))
        case TensorKind():
            return f"{'MutMatrix' if isinstance(kind, MatrixKind) else 'Tensor'}<{element_name(format_of(kind))}>"
        case TextKind():
            return kind.cairo.rpartition("::")[2]
        case OptionKind():
            return f"Option<{type_name(kind.item)}>"
        case ListKind():
            return f"{kind.cairo}<{type_name(kind.item)}>"
        case TupleKind():
            return f"({', '.join(map(type_name, kind.items))})"
    raise unknown_kind(kind)


def type_paths(kind: Kind) -> set[str]:
    """What must be imported to write a type."""
    paths = set[str]()
    for part in parts_of(kind):
        if isinstance(part, OtherFixedKind):
            continue
        if isinstance(part, VecKind):
            paths.add(vector_path(len(part.items), format_of(part.component)))
        if isinstance(part, TensorKind):
            paths.update([TENSOR_PATH, MATRIX_PATH] if isinstance(part, MatrixKind) else [TENSOR_PATH])
        if isinstance(part, TensorKind | ElementKind) and isinstance(f := part.format, FixedFormat):
            paths.add(f"{number_module(f)}::{element_name(f)}")
        if isinstance(part, TextKind) and part.variants:
            paths.add(part.cairo)
    return paths
