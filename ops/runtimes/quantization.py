"""What ONE's three runtimes share: tensors that carry float32 scales and integer zero points, and C's `round`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import DTypeLike, Format, Unsupported, as_format
from fixedpoint.formats import I32, I64
from ops.core.kinds import Kind
from ops.core.tensor import Tensor, wrap
from ops.runtimes.floats import F32

Scales: TypeAlias = Tensor | float | Sequence[float] | NDArray[Any]
ZeroPoints: TypeAlias = int | Sequence[int] | NDArray[Any]


@dataclass(frozen=True, init=False)
class TensorType:
    """An element type with its quantization, if it has any. This is how a caller describes an `output`.

    A scale is rounded to float32; an f32 tensor gives exact bits. `channel_axis` is no part of ONE: it makes onert
    use a scale and a zero point for each index along that axis.

    >>> TensorType("u8", 0.5, 128)
    TensorType('u8', [0.5], [128])
    """

    dtype: Format
    scales: Tensor
    zero_points: tuple[int, ...]
    channel_axis: int | None

    def __init__(
        self, dtype: DTypeLike, scales: Scales = (), zero_points: ZeroPoints = (), channel_axis: int | None = None
    ) -> None:
        if isinstance(scales, np.ndarray) and scales.dtype.kind == "f":
            scales = wrap(F32.nearest_codes(scales.ravel()), F32)
        elif not isinstance(scales, Tensor):
            listed = _listed(scales)
            scales = Tensor((len(listed),), listed, F32)
        if scales.dtype is not F32 or scales.ndim != 1:
            raise TypeError(f"scales are a flat f32 tensor, not {scales.dtype} of shape {list(scales.shape)}")
        vars(self).update(
            dtype=as_format(dtype),
            scales=scales,
            zero_points=tuple(map(I64.code, _listed(zero_points))),
            channel_axis=None if channel_axis is None else I32.code(channel_axis),
        )

    @property
    def is_quantized(self) -> bool:
        return bool(self.scales.size or self.zero_points)

    def single(self, whose: str) -> tuple[np.float32, int]:
        """The scale and the zero point, for a runtime that is defined only where there is one of each."""
        if not self.scales.size == len(self.zero_points) == 1:
            counts = f"{self.scales.size} scales and {len(self.zero_points)} zero points"
            raise Unsupported(f"{whose} has {counts}, and ONE is defined here only for one of each")
        return self.scales.to_numpy()[0], self.zero_points[0]

    def label(self, tensor: Tensor) -> "Tensor | QuantizedTensor":
        """The tensor with this quantization, or bare if there is none."""
        return QuantizedTensor.of(tensor, self) if self.is_quantized else tensor

    def __repr__(self) -> str:
        return f"TensorType({self.dtype.name!r}, {_parameters_text(self)})"


@dataclass(frozen=True, init=False, eq=False)
class QuantizedTensor:
    """A tensor with scales and zero points, which are as in `TensorType`. `==` compares bits.

    >>> QuantizedTensor(Tensor((2,), [3, 4], "u8"), 0.5, 3).type
    TensorType('u8', [0.5], [3])
    """

    tensor: Tensor
    type: TensorType

    def __init__(
        self, tensor: Tensor, scales: Scales, zero_points: ZeroPoints, channel_axis: int | None = None
    ) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"expected a Tensor, got {type(tensor).__name__}")
        vars(self).update(tensor=tensor, type=TensorType(tensor.dtype, scales, zero_points, channel_axis))

    @classmethod
    def of(cls, tensor: Tensor, tensor_type: TensorType) -> Self:
        """A tensor with a `TensorType` of its own dtype."""
        labelled = object.__new__(cls)
        vars(labelled).update(tensor=tensor, type=tensor_type)
        return labelled

    def __eq__(self, other: object) -> bool:
        return isinstance(other, QuantizedTensor) and (self.tensor, self.type) == (other.tensor, other.type)

    def __hash__(self) -> int:
        return hash((self.tensor, self.type))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.tensor!r}, {_parameters_text(self.type)})"


def _listed(values: Any) -> list[Any]:
    listed: list[Any] = list(values) if isinstance(values, Sequence) else np.ravel(values).tolist()
    return listed


def _parameters_text(of: TensorType) -> str:
    axis = "" if of.channel_axis is None else f", channel_axis={of.channel_axis}"
    return f"[{', '.join(map(str, of.scales.to_numpy()))}], {list(of.zero_points)}{axis}"


def tensor_of(value: Tensor | QuantizedTensor) -> Tensor:
    return value if isinstance(value, Tensor) else value.tensor


def type_of(value: Tensor | QuantizedTensor) -> TensorType:
    return TensorType(value.dtype) if isinstance(value, Tensor) else value.type


def check_output_dtype(output: TensorType, dtype: Format) -> None:
    if output.dtype is not dtype:
        raise Unsupported(f"the output is {output.dtype} and the inputs are {dtype}, which ONE leaves undefined")


_SIGN_BIT = np.uint32(0x8000_0000)
_JUST_UNDER_HALF = np.uint32(0x3EFF_FFFF)  # 0.49999997


def bias_half_away(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Move each value in place so that truncating it gives C's `round`: the nearest integer, ties away from zero.

    Adding a full half would carry 0.49999997 up to 1. With just under a half, the sum's own rounding carries only ties.
    """
    nudges = values.view(np.uint32) & _SIGN_BIT
    nudges |= _JUST_UNDER_HALF
    values += nudges.view(np.float32)
    return values


class OneTensorKind(Kind):
    """A tensor of any type, with or without quantization."""

    def shown_dtype(self, value: Any) -> Format | None:
        return tensor_of(value).dtype if isinstance(value, Tensor | QuantizedTensor) else None

    def accept(self, value: Any, dtype: Format) -> Tensor | QuantizedTensor:
        if not isinstance(value, Tensor | QuantizedTensor):
            raise TypeError(f"expected a Tensor or a QuantizedTensor, got {type(value).__name__}")
        return value


class OutputKind(Kind):
    """A result's type and quantization."""

    def shown_dtype(self, value: Any) -> Format | None:
        return value.dtype if isinstance(value, TensorType) else None

    def accept(self, value: Any, dtype: Format) -> TensorType:
        if not isinstance(value, TensorType):
            raise TypeError(f"expected a TensorType, got {type(value).__name__}")
        return value


OneTensor: TypeAlias = Annotated[Tensor | QuantizedTensor, OneTensorKind()]
Output: TypeAlias = Annotated[TensorType, OutputKind()]
