"""Faults in matrix products, and in the order of a tensor's data."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import FixedFormat, Format, Stored, with_sign
from ops.core.tensor import Tensor, wrap
from ops.elementwise import map_elements
from vectors.faults.alterations import Arguments, Changes, map_values
from vectors.faults.arithmetic import MATRIX_PRODUCTS, Rounding, floor, truncate
from vectors.faults.fault import Fault, RealOperator


class _Unrounded(int):
    """A code that remembers its exact value, at twice the scale."""

    exact: int

    @classmethod
    def of(cls, code: int, exact: int) -> Self:
        value = cls(code)
        value.exact = exact
        return value


class _Term(_Unrounded):
    """A product, as opposed to a sum of them."""


def _rounding_the_sum(f: FixedFormat, how: Rounding) -> Changes:
    def add(a: int, b: int) -> int:
        total = f.add(a, b)
        if type(b) is not _Term or not (type(a) is _Unrounded or a == 0):
            return total
        exact = getattr(a, "exact", 0) + b.exact
        raw = how(exact, f.one)
        return _Unrounded.of(with_sign(min(abs(raw), f.max_magnitude), raw < 0), exact)

    return {"add": add, "mul": lambda a, b: _Term.of(f.mul(a, b), f.raw_value(a) * f.raw_value(b))}


def _with_alpha(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """Multiplying by an `alpha` of one ends gemm's sum. Without it, `beta * C` would be taken for the next term."""
    return call(arguments | {"alpha": f.element(f.one)} if arguments.get("alpha", 0) is None else arguments)


@Fault((*MATRIX_PRODUCTS, "tensor.qlinear_matmul"), wrapper=_with_alpha).altering
def TruncatesTheSum(f: FixedFormat) -> Changes:
    """The products are summed exactly and truncated once, where Orion truncates each."""
    return _rounding_the_sum(f, truncate)


@Fault((*MATRIX_PRODUCTS, "tensor.qlinear_matmul"), wrapper=_with_alpha).altering
def FloorsTheSum(f: FixedFormat) -> Changes:
    """The products are summed exactly and shifted once, which floors. Orion truncates each."""
    return _rounding_the_sum(f, floor)


@Fault(["tensor.matmul"], lenient=True, where=lambda op, f: f.low < 0).wrapping
def SumsBackwards(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The products are added from the last to the first, so other partial sums overflow than in Orion."""
    a, b = arguments.values()
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        return call(arguments)
    return call({"self": a[..., ::-1], "other": b[::-1]})


@Fault(["tensor.matmul"]).wrapping
def ComparesInnerDimensions(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """Inner dimensions that differ are refused, where Orion ignores the spare rows."""
    result, (a, b) = call(arguments), arguments.values()
    if a.shape[-1] != b.shape[0]:
        raise CairoPanic("vector lengths do not match")
    return result


@Fault(["tensor.matmul"]).wrapping
def DotHasRankZero(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The product of two vectors has rank 0, as in ONNX, where Orion keeps a dimension."""
    result, (a, b) = call(arguments), arguments.values()
    return wrap(result.codes.reshape(()), f) if a.ndim == b.ndim == 1 else result


@Fault(["nn.gemm"]).wrapping
def IgnoresTransposes(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """`transA` and `transB` are ignored."""
    return call(arguments | {"transA": False, "transB": False})


@Fault(["nn.gemm"]).wrapping
def IgnoresBeta(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """`C` is added without its factor `beta`."""
    return call(arguments | {"beta": None})


@Fault(["nn.gemm"]).wrapping
def AppliesAlphaFirst(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """`alpha` scales `A` before the product, where Orion scales the product, so the truncations differ."""
    if arguments["alpha"] is None:
        return call(arguments)
    scaled = map_elements(type(f).mul, arguments["A"], f.code(arguments["alpha"]))
    return call(arguments | {"A": scaled, "alpha": None})


@Fault(["nn.linear"]).wrapping
def ChecksBiasFirst(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The rank of the bias is checked first, where Orion checks it last."""
    if arguments["bias"].ndim != 1:
        raise CairoPanic("bias tensor must be 1D")
    return call(arguments)


def _rearranged(value: Any, move: Callable[[Stored], Stored]) -> Any:
    return map_values(value, lambda x: wrap(move(x.stored), x.dtype) if isinstance(x, Tensor) and x.ndim > 1 else x)


def _written_by_columns(codes: Stored) -> Stored:
    return codes.T.reshape(codes.shape)


def _read_by_columns(codes: Stored) -> Stored:
    return codes.reshape(codes.shape[::-1]).T


@Fault(["tensor.matmul", "nn.gemm", "tensor.concat", "tensor.add"], everywhere=True).wrapping
def WritesColumnMajor(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The result's data is transposed: column-major, where Orion's is row-major."""
    return _rearranged(call(arguments), _written_by_columns)


@Fault(WritesColumnMajor.operators, everywhere=True).wrapping
def TransposesResult(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The result is transposed, shape and data."""
    return _rearranged(call(arguments), np.transpose)


@Fault(["tensor.concat", "tensor.add"], everywhere=True).wrapping
def WritesChannelsLast(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The result's data has axis 1 moved last, as NHWC is to NCHW."""
    return _rearranged(call(arguments), lambda codes: np.moveaxis(codes, 1, -1).reshape(codes.shape))


@Fault((*MATRIX_PRODUCTS, "tensor.concat"), everywhere=True).wrapping
def ColumnMajorThroughout(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """All data is read and written transposed: column-major, where Orion's is row-major."""
    return _rearranged(call(_rearranged(arguments, _read_by_columns)), _written_by_columns)


@Fault(MATRIX_PRODUCTS).wrapping
def ReadsWeightsColumnMajor(call: RealOperator, arguments: Arguments, f: Format) -> Any:
    """The second operand's data is read transposed: column-major, where Orion's is row-major."""
    name = list(arguments)[1]
    return call(arguments | {name: _rearranged(arguments[name], _read_by_columns)})
