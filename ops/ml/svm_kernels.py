"""The kernel functions of an SVM, after Orion's `ml/svm/core.cairo`."""

from typing import Annotated, Any, NamedTuple, TypeAlias

from fixedpoint.execution.arrays import Rows
from fixedpoint.execution.matrices import matrix_product
from fixedpoint.formats import I64, FixedFormat, Stored, as_fixed_format
from fixedpoint.formats.primitives import multiply_shift
from fixedpoint.functions import exp, pow_, tanh
from ops.core.checks import entry, out_of_bounds
from ops.core.kinds import TextKind
from ops.core.tensor import Tensor, wrap
from ops.elementwise import map_elements
from ops.maths.functions import square
from ops.ml.attributes import Packed

KERNELS = ("LINEAR", "POLY", "RBF", "SIGMOID")
KernelType: TypeAlias = Annotated[str, TextKind("orion::operators::ml::svm::core::KERNEL_TYPE", KERNELS)]


def _squared_distances(f: FixedFormat, index: int, row: Any, x: Any, features: Any) -> None:
    for feature in range(features.shape[0]):
        value = x[index, feature]
        for vector in range(len(row)):
            row[vector] = f.add(row[vector], square(f, f.sub(value, features[feature, vector])))


def _short_distances(f: FixedFormat, index: int, row: Any, x: Any, features: Any) -> None:
    """`_squared_distances` on raw values, which can be vectorized. It is for those that `_are_near`."""
    for feature in range(features.shape[0]):
        value = f.raw_value(x[index, feature])
        for vector in range(len(row)):
            gap = abs(value - f.raw_value(features[feature, vector]))
            row[vector] += multiply_shift(f, gap, gap)


def _are_near(f: FixedFormat, x: Stored, features: Stored) -> bool:
    """Whether no difference, square or sum can overflow, either the type or a machine integer."""
    if f.plain_only or not (x.dtype == features.dtype == I64.storage and x.size):
        return False
    gap = int(max(x.max(), features.max())) - int(min(x.min(), features.min()))
    return max(gap, len(features) * (gap * gap >> f.fraction_bits)) <= min(f.high, I64.high)


def _decay(f: FixedFormat, distance: int, rate: int) -> int:
    return exp(f, f.mul(rate, distance))


class Kernel(NamedTuple):
    vectors: Stored
    name: str
    parameters: Packed

    def values(self, x: Tensor, count: int) -> Tensor:
        """For each row and each of the first `count` vectors. With one of each, panics are in Orion's order."""
        vectors = self.vectors[:count]
        f, depth = as_fixed_format(x.dtype), min(x.shape[1], vectors.shape[1])
        rows, features = x.stored[:, :depth], vectors[:, :depth].T
        if self.name == "RBF":
            distances = _short_distances if _are_near(f, rows, features) else _squared_distances
            values = wrap(Rows(distances, f, (rows, features), f, (len(x), len(vectors)), features.size).run(), f)
        else:
            values = wrap(matrix_product(f, rows, features), f)
        if depth < x.shape[1]:
            raise out_of_bounds(f"a row has {x.shape[1]} features, and a vector {depth}")
        if self.name == "LINEAR":
            return values
        gamma = entry(self.parameters, 0, "kernel_params")
        if self.name == "RBF":
            return map_elements(_decay, values, f.neg(gamma))
        values = map_elements(type(f).mul, values, gamma)
        values = map_elements(type(f).add, values, entry(self.parameters, 1, "kernel_params"))
        if self.name == "SIGMOID":
            return map_elements(tanh, values)
        return map_elements(pow_, values, entry(self.parameters, 2, "kernel_params"))
