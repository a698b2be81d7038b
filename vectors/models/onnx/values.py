"""The values in a model, and converting them to Orion's types."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from fixedpoint import DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import BOOL, I8, I32, U32, FixedFormat
from fixedpoint.formats.reals import Rounding
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NUMBERS
from vectors.models.onnx.graph import Array, Dimensions, size_of
from vectors.support.errors import BadInput
from vectors.support.text import brief


@dataclass(frozen=True)
class Mask:
    """What is known of the attention masks that went into a value."""

    numbers: frozenset[float]
    """The constants in ONNX, such as -inf."""
    depth: float
    """Here a masked element lies about so far below zero, or further."""
    varies: bool = False
    """Whether the input decides which elements are masked, as with padding."""
    is_added: bool = False


@dataclass(eq=False)
class Value:
    """A tensor in a model, as it is known before the model runs."""

    format: Format | None
    """Its type in Orion, if there is one."""
    element: np.dtype[Any] | None = None
    shape: Dimensions | None = None
    """Its type and shape in ONNX. A value between two calls for one node may have neither."""
    name: str = ""
    constant: Array | None = None
    varies: bool = False
    """Whether it depends on the input."""
    is_label: bool = False
    """Whether it holds labels, indices or truth values, which are compared for equality and have no error."""
    is_whole: bool = False
    """Whether it is sure to hold whole numbers, even if its type is a float."""
    is_small: bool = False
    """Whether it is sure to lie from -1 to 1."""
    is_hidden: bool = False
    """Whether a layer of a network went into it. Any other value may be a feature that is not yet scaled."""
    mask: Mask | None = None
    may_be_negative_zero: bool = False
    source: "Value | None" = None
    """For a node's output, the input or the result of a call that holds its elements."""
    items: "list[Value] | None" = None
    """For a sequence, its tensors."""

    def stand_for(self, result: "Value") -> None:
        self.format, self.varies, self.constant = result.format, result.varies, result.constant
        self.source, self.may_be_negative_zero = result.source or result, result.may_be_negative_zero
        if result.size is not None:  # ONNX's inference miscounts some windows.
            self.shape = result.shape

    @property
    def size(self) -> int | None:
        """`None` where the shape depends on the data."""
        return size_of(self.shape)

    @property
    def is_fixed(self) -> bool:
        """Whether it has a fixed-point type and a known shape, as most formulas need."""
        return isinstance(self.format, FixedFormat) and self.size is not None

    @property
    def is_real(self) -> bool:
        return self.element is not None and self.element.kind == "f"


def real_format(dtype: DTypeLike) -> Format:
    """The type that is to stand for a model's floats."""
    with suppress(ValueError):
        if (f := as_format(dtype)) in NUMBERS:
            return f
    raise BadInput(f"floats become one of {', '.join(map(str, NUMBERS))}, not {brief(str(dtype))}")


def rounding_named(name: str) -> Rounding:
    roundings: tuple[Rounding, ...] = get_args(Rounding)
    if (lowered := name.lower()) not in roundings:
        raise BadInput(f"the rounding is truncate or nearest, not {brief(name)}")
    return lowered


def format_for(element: np.dtype[Any], real: Format) -> Format | None:
    """The Orion type that stands for an ONNX type, where `real` stands for the floats."""
    if element.type.__module__ != "numpy":  # NumPy itself lacks float8, int4 and their like, and so does Orion.
        return None
    return I8 if element == np.int8 else {"f": real, "i": I32, "u": U32, "b": BOOL}.get(element.kind)


def tensor_of(numbers: Array, f: Format, rounding: Rounding) -> Tensor:
    """Real numbers in the type `f`. Raises `ValueError` if one does not fit, as a fraction fits no integer type."""
    if isinstance(f, FixedFormat):
        return Tensor.from_float(numbers.astype(np.uint8) if numbers.dtype == bool else numbers, f, rounding)
    reals = numbers.astype(np.float64)
    if (misfits := ~((f.low <= reals) & (reals <= f.high) & (reals == np.trunc(reals)))).any():
        raise ValueError(f"{numbers[misfits][0]} does not fit {f}, which holds whole numbers {f.low} to {f.high}")
    return wrap(numbers.astype(f.storage), f)


def retyped(tensor: Tensor, f: Format) -> Tensor:
    """Whole numbers or truth values in another type, since Orion's operators variously use i32, u32 and bool."""
    try:
        return tensor if tensor.dtype is f else tensor_of(tensor.to_float(), f, "truncate")
    except ValueError as error:
        raise Unsupported(f"Orion's operator takes {f} here, and {error}") from None
