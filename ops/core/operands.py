"""What Python's callers may pass that Cairo would not take: an `int` for a number, and a number for a tensor."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, overload

import numpy as np

from fixedpoint import Fixed, Format
from fixedpoint.formats import FixedFormat
from ops.core.kinds import ELEMENT, Kind, ListKind, OptionKind, TensorKind
from ops.core.methods import NUMBER_TYPES
from ops.core.tensor import Tensor, exact_code, wrap

TensorOrNumber: TypeAlias = Tensor | Fixed | int


class _Arithmetic(Protocol):
    def __call__(self, lhs: TensorOrNumber, rhs: TensorOrNumber) -> Tensor: ...


class _OnTensors(Protocol):
    def __call__(self, lhs: Tensor, rhs: Tensor) -> Tensor: ...


class _Binary(Protocol):
    def __call__(self, x: TensorOrNumber, /, other: TensorOrNumber) -> Tensor: ...


class _Choice(Protocol):
    def __call__(self, condition: Tensor, /, x: TensorOrNumber, y: TensorOrNumber) -> Tensor: ...


@overload
def takes_numbers(function: _OnTensors) -> _Arithmetic: ...  # type: ignore[overload-overlap]
@overload
def takes_numbers(function: Callable[[Tensor, Tensor], Tensor]) -> _Binary: ...
@overload
def takes_numbers(function: Callable[[Tensor, Tensor, Tensor], Tensor]) -> _Choice: ...
def takes_numbers(function: Any) -> Any:
    """Tell type checkers that an elementwise operator's callers may pass numbers, though it receives only tensors."""
    function.takes_numbers = True
    return function


def with_exact_numbers(kind: Kind, value: Any, f: Format) -> Any:
    """An argument with each `int` converted that stands where a fixed-point number is wanted."""
    if isinstance(kind, ListKind) and isinstance(value, list | tuple):
        return [with_exact_numbers(kind.item, item, f) for item in value]
    if isinstance(kind, OptionKind):
        return with_exact_numbers(kind.item, value, f)
    takes_number = kind == ELEMENT or (isinstance(kind, TensorKind) and kind.or_number)
    if takes_number and isinstance(f, FixedFormat) and isinstance(value, NUMBER_TYPES):
        return f.number.exactly(value)
    return value


def shown_type(values: Sequence[Any]) -> Format | None:
    """The type of the first tensor, or else of the first fixed-point number."""
    shown = [x.dtype for x in values if isinstance(x, Tensor)] or [x.format for x in values if isinstance(x, Fixed)]
    return shown[0] if shown else None


def numbers_as_tensors(values: Sequence[Any], named: Format | None) -> Sequence[Any]:
    """The operands of an elementwise operator, with each number made a tensor that broadcasts with the others."""
    tensors = [x for x in values if isinstance(x, Tensor)]
    if len(tensors) == len(values) or not tensors:
        return values
    f, shape = named or tensors[0].dtype, max((x.shape for x in tensors), key=len)
    # Orion stretches no tensor of a lower rank, nor a dimension of 1 to one of 0.
    shape = tuple(min(length, 1) for length in shape) or (1,)
    return [
        wrap(np.broadcast_to(f.pack(exact_code(x, f)), shape), f) if isinstance(x, NUMBER_TYPES) else x for x in values
    ]
