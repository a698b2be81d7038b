"""Faults in matrix products."""

from typing import Any, ClassVar, Self

from fixedpoint import CairoPanic
from fixedpoint.formats import FixedFormat, with_sign
from ops.core.elementwise import map_elements
from ops.core.tensor import wrap
from vectors.faults import rounding
from vectors.faults.ports import Arguments, Call, FixedVariant, Port

MATRIX_PRODUCTS = ("tensor.matmul", "nn.gemm", "nn.linear")


class _Unrounded(int):
    """A code that remembers its exact value, at twice the scale."""

    exact: int

    @classmethod
    def of(cls, code: int, exact: int) -> Self:
        value = cls(code)
        value.exact = exact
        return value


class _Term(_Unrounded):
    pass


class TruncatesTheSum(FixedVariant):
    """The products are summed exactly and truncated once, where Orion truncates each."""

    operators = (*MATRIX_PRODUCTS, "tensor.qlinear_matmul")
    how: ClassVar[rounding.Rounding] = rounding.truncate

    def mul(self, a: int, b: int) -> int:
        return _Term.of(super().mul(a, b), self.raw_value(a) * self.raw_value(b))

    def add(self, a: int, b: int) -> int:
        total = super().add(a, b)
        if type(b) is not _Term or not (type(a) is _Unrounded or a == 0):
            return total
        exact = getattr(a, "exact", 0) + b.exact
        raw = type(self).how(exact, self.one)
        return _Unrounded.of(with_sign(min(abs(raw), self.max_magnitude), raw < 0), exact)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        # A factor of one ends gemm's sum, or `beta * C` would be taken for its next term.
        return call(arguments | {"alpha": f.element(f.one)} if arguments.get("alpha", 0) is None else arguments)


class FloorsTheSum(TruncatesTheSum):
    """The products are summed exactly and shifted once, which floors. Orion truncates each."""

    how = rounding.floor


class SumsBackwards(Port):
    """The products are added from the last to the first, so other partial sums overflow than in Orion."""

    operators = ("tensor.matmul",)
    lenient = True

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        a, b = arguments.values()
        if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2 and a.shape[-1] == b.shape[0]):
            return call(arguments)
        return call({"self": a[..., ::-1], "other": b[::-1]})

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.low < 0)


class ComparesInnerDimensions(Port):
    """Inner dimensions that differ are refused, where Orion ignores the spare rows."""

    operators = ("tensor.matmul",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        result, (a, b) = call(arguments), arguments.values()
        if a.shape[-1] != b.shape[0]:
            raise CairoPanic("vector lengths do not match")
        return result


class DotHasRankZero(Port):
    """The product of two vectors has rank 0, as in ONNX, where Orion keeps a dimension."""

    operators = ("tensor.matmul",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        result, (a, b) = call(arguments), arguments.values()
        return wrap(result.codes.reshape(()), f) if a.ndim == b.ndim == 1 else result


class IgnoresTransposes(Port):
    """`transA` and `transB` are ignored."""

    operators = ("nn.gemm",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return call(arguments | {"transA": False, "transB": False})


class IgnoresBeta(Port):
    """`C` is added without its factor `beta`."""

    operators = ("nn.gemm",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        return call(arguments | {"beta": None})


class AppliesAlphaFirst(Port):
    """`alpha` scales `A` before the product, where Orion scales the product, so the truncations differ."""

    operators = ("nn.gemm",)

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return isinstance(f, FixedFormat)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        if arguments["alpha"] is None:
            return call(arguments)
        scaled = map_elements(type(f).mul, arguments["A"], f.code(arguments["alpha"]))
        return call(arguments | {"A": scaled, "alpha": None})


class ChecksBiasFirst(Port):
    """The rank of the bias is checked first, where Orion checks it last."""

    operators = ("nn.linear",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        if arguments["bias"].ndim != 1:
            raise CairoPanic("bias tensor must be 1D")
        return call(arguments)
