"""The normalizer, after Orion's `ml/normalizer/normalizer.cairo`."""

from typing import Annotated, TypeAlias

from fixedpoint import CairoPanic
from fixedpoint.formats.comparisons import extreme, greater_of
from ops.core.checks import check_divisor
from ops.core.kinds import TextKind
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NOT_WIDE
from ops.elementwise import arithmetic, map_elements
from ops.maths import functions
from ops.maths.reductions import summed
from ops.registry import operator

__all__ = ["normalizer"]

Norm: TypeAlias = Annotated[str, TextKind("orion::operators::ml::NORM", ("MAX", "L1", "L2"))]


@operator("ml", NOT_WIDE, by_value=("X",))
def normalizer(X: Tensor, norm: Norm = "MAX") -> Tensor:
    """Each row divided by its greatest magnitude, or by its L1 or L2 norm. A norm of zero counts as one raw unit.

    >>> normalizer(Tensor.from_float([[1, -3]], "fp16x16"), "L1").to_float().tolist()
    [[0.25, -0.75]]
    """
    if X.ndim != 2:
        raise CairoPanic("input should be 2D: NxC", f"X has shape {list(X.shape)}")
    check_divisor(len(X), "the number of rows")
    if X.size == 0:
        raise CairoPanic("span cannot be empty", "the rows have no elements")
    if norm == "L2":
        norms = functions.sqrt(summed(map_elements(functions.square, X), 1)).stored
    elif norm == "L1":
        norms = summed(functions.abs(X), 1).stored
    else:
        norms = extreme(functions.abs(X).stored, 1, greatest=True)
    return arithmetic("div", X, wrap(greater_of(norms, X.dtype.pack([1])), X.dtype))
