"""The Cairo types of operators' parameters and results, and the annotations that declare them.

| Annotation | Cairo |
|---|---|
| `Tensor`, `I8Tensor`, ... | `Tensor<T>`, `Tensor<i8>`, ... |
| `Scale` | `Tensor<T>`, for which Python may pass one number |
| `Operand` | `Tensor<T>` of an elementwise operator, for which Python may pass a number beside another tensor |
| `Matrix` | `MutMatrix<T>` |
| `Element` | `T` |
| `Usize`, `Int32`, `bool` | `usize`, `i32`, `bool` |
| `Sequence[X]`, `list[X]`, `tuple[X, Y]`, `X | None` | `Span<X>`, `Array<X>`, `(X, Y)`, `Option<X>` |
| `Annotated[..., kind]` | whatever `kind` says |
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, TypeAlias, Union, get_args, get_origin

import numpy as np

from fixedpoint import Fixed, Format
from fixedpoint.formats import BOOL, I8, I32, U32
from ops.core.tensor import Elements, Tensor, wrap


class Kind:
    """One Cairo type. Where it is generic, `dtype` is the trait's `T`."""

    def shown_dtype(self, value: Any) -> Format | None:
        """The `T` that a value reveals, if any."""
        return None

    def accept(self, value: Any, dtype: Format) -> Any:
        """The value as operators expect it. Raises `TypeError` or `ValueError` where Cairo would not compile."""
        raise NotImplementedError

    def __str__(self) -> str:
        """How `help` shows it."""
        match self:
            case ElementKind(format=Format() as f):
                return "bool" if f is BOOL else "int"
            case CountKind():
                return "int"
            case ElementKind():
                return "T"
            case TensorKind():
                tensor = f"Tensor[{self.format}]" if self.format else "Tensor"
                return f"{tensor} | T" if self.or_number else tensor
            case TextKind():
                return " | ".join(map(repr, self.variants)) or "str"
            case OptionKind():
                return f"{self.item} | None"
            case ListKind():
                return f"list[{self.item}]"
            case TupleKind():
                return f"tuple[{', '.join(map(str, self.items))}]"
        return type(self).__name__.removesuffix("Kind")


@dataclass(frozen=True)
class ElementKind(Kind):
    """One element: of `T`, of a given format, or of one that follows from `T`, as its magnitude's does."""

    format: Format | Callable[[Any], Format] | None = None

    def resolve(self, dtype: Format) -> Format:
        return self.format(dtype) if callable(self.format) else self.format or dtype

    def shown_dtype(self, value: Any) -> Format | None:
        if self.format is None and isinstance(value, Fixed | bool):
            return BOOL if isinstance(value, bool) else value.format
        return None

    def accept(self, value: Any, dtype: Format) -> Any:
        f = self.resolve(dtype)
        return f.element(f.code(value))


@dataclass(frozen=True)
class CountKind(Kind):
    """An axis, size or count: an integer that JSON holds as a number."""

    format: Format | Callable[[Any], Format]

    def resolve(self, dtype: Format) -> Format:
        return self.format(dtype) if callable(self.format) else self.format

    def accept(self, value: Any, dtype: Format) -> int:
        return self.resolve(dtype).code(value)


@dataclass(frozen=True)
class TensorKind(Kind):
    """A tensor, of `T` unless another format is given."""

    format: Format | None = None
    or_number: bool = False

    def shown_dtype(self, value: Any) -> Format | None:
        if self.format is not None:
            return None
        if isinstance(value, Tensor):
            return value.dtype
        return ELEMENT.shown_dtype(value) if self.or_number else None

    def accept(self, value: Any, dtype: Format) -> Tensor:
        f = self.format or dtype
        if isinstance(value, Tensor):
            if value.dtype is not f:
                raise TypeError(f"expected a tensor of {f}, got one of {value.dtype}")
            return value
        if not self.or_number:
            raise TypeError(f"expected a Tensor, got {type(value).__name__}")
        return wrap([f.code(value)], f)


class MatrixKind(TensorKind):
    """Orion's `MutMatrix<T>`, as a tensor of rank 2. A cell that was never set is zero."""


class AnyTensorKind(Kind):
    """A tensor of whatever type, for runtimes that check types themselves."""

    def shown_dtype(self, value: Any) -> Format | None:
        return value.dtype if isinstance(value, Tensor) else None

    def accept(self, value: Any, dtype: Format) -> Tensor:
        return TENSOR.accept(value, self.shown_dtype(value) or dtype)


@dataclass(frozen=True)
class TextKind(Kind):
    """A variant of the Cairo enum at the path `cairo`, or with no `variants` a short string in that type."""

    cairo: str
    variants: tuple[str, ...] = ()

    def accept(self, value: Any, dtype: Format) -> str:
        if not isinstance(value, str):
            raise TypeError(f"expected text, got {type(value).__name__}")
        if self.variants:
            for variant in self.variants:
                if variant.lower() == value.lower():
                    return variant
            raise ValueError(f"expected one of {', '.join(self.variants)}, got {value[:40]!r}")
        longest = 4 if self.cairo == "usize" else 31
        if len(value) > longest or not value.isascii():
            raise ValueError(f"a {self.cairo} holds at most {longest} ASCII characters, got {value[:40]!r}")
        return value


@dataclass(frozen=True)
class OptionKind(Kind):
    item: Kind

    def shown_dtype(self, value: Any) -> Format | None:
        return self.item.shown_dtype(value)

    def accept(self, value: Any, dtype: Format) -> Any:
        return None if value is None else self.item.accept(value, dtype)


_LISTS = (list, tuple, range, Elements, np.ndarray)


@dataclass(frozen=True)
class ListKind(Kind):
    item: Kind
    cairo: str = "Span"
    length: int | None = None
    """Only a user's function states one."""

    def shown_dtype(self, value: Any) -> Format | None:
        return next(filter(None, map(self.item.shown_dtype, value)), None) if isinstance(value, _LISTS) else None

    def accept(self, value: Any, dtype: Format) -> Sequence[Any]:
        if not isinstance(value, _LISTS):
            raise TypeError(f"expected a list, got {type(value).__name__}")
        return [self.item.accept(item, dtype) for item in value]


@dataclass(frozen=True)
class TupleKind(Kind):
    """A tuple. Orion's operators return these, and never take one."""

    items: tuple[Kind, ...]


ELEMENT = ElementKind()
FLAG = ElementKind(BOOL)
TENSOR = TensorKind()
ANY_TENSOR = AnyTensorKind()

Element: TypeAlias = Annotated[Fixed | int, ELEMENT]
Scale: TypeAlias = Annotated[Tensor | Fixed | int, TensorKind(or_number=True)]
Operand: TypeAlias = Annotated[Tensor | Any, TENSOR]
"""With `Any`, type checkers let a caller pass a number, and still know that the operator receives a tensor."""
Matrix: TypeAlias = Annotated[Tensor, MatrixKind()]
I8Tensor: TypeAlias = Annotated[Tensor, TensorKind(I8)]
I32Tensor: TypeAlias = Annotated[Tensor, TensorKind(I32)]
U32Tensor: TypeAlias = Annotated[Tensor, TensorKind(U32)]
BoolTensor: TypeAlias = Annotated[Tensor, TensorKind(BOOL)]
Usize: TypeAlias = Annotated[int, CountKind(U32)]
Int32: TypeAlias = Annotated[int, CountKind(I32)]


def kind_of(annotation: Any) -> Kind:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Tensor or annotation is bool:
        return TENSOR if annotation is Tensor else FLAG
    if origin is Annotated:
        kinds = [note for note in arguments[1:] if isinstance(note, Kind)]
        return kinds[-1] if kinds else kind_of(arguments[0])
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        (item,) = (argument for argument in arguments if argument is not NoneType)
        return OptionKind(kind_of(item))
    if origin in (Sequence, list):
        return ListKind(kind_of(arguments[0]), "Array" if origin is list else "Span")
    if origin is tuple:
        return TupleKind(tuple(map(kind_of, arguments)))
    if hasattr(annotation, "__value__"):  # an alias from a `type` statement
        return kind_of(annotation.__value__)
    raise TypeError(f"{annotation} names no Cairo type")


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
