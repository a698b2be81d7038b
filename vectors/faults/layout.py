"""Faults in the order of a tensor's data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fixedpoint.formats import Format, Stored
from ops.core.tensor import Tensor, wrap
from vectors.cases.values import Arguments, map_values
from vectors.faults.algebra import MATRIX_PRODUCTS
from vectors.faults.fault import Call, Fault


def _rearranged(value: Any, move: Callable[[Stored], Stored]) -> Any:
    return map_values(value, lambda x: wrap(move(x.stored), x.dtype) if isinstance(x, Tensor) and x.ndim > 1 else x)


def _written_by_columns(codes: Stored) -> Stored:
    return codes.T.reshape(codes.shape)


def _read_by_columns(codes: Stored) -> Stored:
    return codes.reshape(codes.shape[::-1]).T


@Fault(["tensor.matmul", "nn.gemm", "tensor.concat", "tensor.add"], everywhere=True).wrapping
def WritesColumnMajor(call: Call, arguments: Arguments, f: Format) -> Any:
    """The result's data is transposed: column-major, where Orion's is row-major."""
    return _rearranged(call(arguments), _written_by_columns)


@Fault(WritesColumnMajor.operators, everywhere=True).wrapping
def TransposesResult(call: Call, arguments: Arguments, f: Format) -> Any:
    """The result is transposed, shape and data."""
    return _rearranged(call(arguments), np.transpose)


@Fault(["tensor.concat", "tensor.add"], everywhere=True).wrapping
def WritesChannelsLast(call: Call, arguments: Arguments, f: Format) -> Any:
    """The result's data has axis 1 moved last, as NHWC is to NCHW."""
    return _rearranged(call(arguments), lambda codes: np.moveaxis(codes, 1, -1).reshape(codes.shape))


@Fault((*MATRIX_PRODUCTS, "tensor.concat"), everywhere=True).wrapping
def ColumnMajorThroughout(call: Call, arguments: Arguments, f: Format) -> Any:
    """All data is read and written transposed: column-major, where Orion's is row-major."""
    return _rearranged(call(_rearranged(arguments, _read_by_columns)), _written_by_columns)


@Fault(MATRIX_PRODUCTS).wrapping
def ReadsWeightsColumnMajor(call: Call, arguments: Arguments, f: Format) -> Any:
    """The second operand's data is read transposed: column-major, where Orion's is row-major."""
    name = list(arguments)[1]
    return call(arguments | {name: _rearranged(arguments[name], _read_by_columns)})
