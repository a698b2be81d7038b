"""Faults in the order of a tensor's data."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from fixedpoint.formats import Codes
from ops.core.tensor import Tensor, wrap
from vectors.faults.ports import Arguments, Call, Port, map_values


def _rearranged(value: Any, move: Callable[[Codes], Codes]) -> Any:
    return map_values(value, lambda x: wrap(move(x.codes), x.dtype) if isinstance(x, Tensor) and x.ndim > 1 else x)


class WritesColumnMajor(Port):
    """The result's data is transposed: column-major, where Orion's is row-major."""

    operators: ClassVar[tuple[str, ...]] = ("tensor.matmul", "nn.gemm", "tensor.concat", "tensor.add")
    everywhere = True

    @staticmethod
    def move(codes: Codes) -> Codes:
        return codes.T.reshape(codes.shape)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return _rearranged(call(arguments), cls.move)


class TransposesResult(WritesColumnMajor):
    """The result is transposed, shape and data."""

    @staticmethod
    def move(codes: Codes) -> Codes:
        return codes.T


class WritesChannelsLast(WritesColumnMajor):
    """The result's data has axis 1 moved last, as NHWC is to NCHW."""

    operators = ("tensor.concat", "tensor.add")

    @staticmethod
    def move(codes: Codes) -> Codes:
        return np.moveaxis(codes, 1, -1).reshape(codes.shape)


def _read_by_columns(codes: Codes) -> Codes:
    return codes.reshape(codes.shape[::-1]).T


class ColumnMajorThroughout(WritesColumnMajor):
    """All data is read and written transposed: column-major, where Orion's is row-major."""

    operators = ("tensor.matmul", "nn.gemm", "nn.linear", "tensor.concat")

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return super().run(call, _rearranged(arguments, _read_by_columns), f)


class ReadsWeightsColumnMajor(Port):
    """The second operand's data is read transposed: column-major, where Orion's is row-major."""

    operators = ("tensor.matmul", "nn.gemm", "nn.linear")

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        name = list(arguments)[1]
        return call(arguments | {name: _rearranged(arguments[name], _read_by_columns)})
