"""Matrix products, after Orion's `linalg/matmul.cairo`, `gemm.cairo` and `linear.cairo`."""

from math import prod

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.execution.matrices import matrix_product, small_product
from fixedpoint.formats import Stored, as_number_format
from ops.core.checks import out_of_bounds
from ops.core.kinds import Element
from ops.core.prepared import PreparedCall
from ops.core.tensor import Tensor, adopt, wrap
from ops.core.traits import NN_TYPES, NUMBERS
from ops.elementwise import arithmetic, map_elements
from ops.limits import check_size
from ops.registry import operator

__all__ = ["gemm", "linear", "matmul"]


def multiply_codes(f: Format, a: Stored, b: Stored) -> Stored:
    """Orion's `matmul` on codes."""
    if a.ndim > 2 and b.ndim > 2:
        raise CairoPanic("supports only 1D and 2D matmul", f"the ranks are {a.ndim} and {b.ndim}")
    if a.ndim == 0 or b.ndim == 0:
        raise out_of_bounds("a tensor of rank 0 has no dimension to read")
    if a.ndim == b.ndim == 1 and a.size != b.size:
        raise CairoPanic("vector lengths do not match", f"the lengths are {a.size} and {b.size}")
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if (left.shape[0] * right.shape[1]) > max(a.size, b.size):
        check_size((left.shape[0], right.shape[1]))
    if left.ndim > 2 or right.ndim > 2 or left.shape[1] != right.shape[0]:
        left, right = _as_orion_reads(f, left, right)
    result = matrix_product(f, left, right)
    # Unlike ONNX's, the product of two vectors keeps a dimension.
    return result.reshape(-1) if a.ndim == 1 or b.ndim == 1 else result


def _as_orion_reads(f: Format, a: Stored, b: Stored) -> tuple[Stored, Stored]:
    """Orion never compares the inner dimensions, and has no batches: it cuts two matrices from the flat data."""
    (rows, depth), columns = a.shape[:2], b.shape[1]
    if rows == 0 or columns == 0:
        return np.empty((rows, 0), a.dtype), np.empty((0, columns), b.dtype)
    readable = min(depth, a.size, b.size // columns)
    left = a.ravel()[: rows * readable].reshape(rows, readable)
    right = b.ravel()[: readable * columns].reshape(readable, columns)
    if readable < depth:
        matrix_product(f, left[:1], right[:, :1])  # the terms before the missing one may panic first
        raise out_of_bounds(f"a row has {depth} elements, and there is data for {readable} terms")
    return left, right


def _small_matmul(f: Format, x: Tensor, other: Tensor) -> PreparedCall | None:
    """The shortcut for a small product whose inner dimensions agree."""
    if not (0 < x.ndim <= 2 and 0 < other.ndim <= 2 and x.shape[-1] == other.shape[0]):
        return None
    shape = x.shape[:-1] + other.shape[1:] or (1,)
    if (multiply := small_product(f, prod(x.shape[:-1]), x.shape[-1], prod(other.shape[1:]))) is None:
        return None

    def run(inputs: tuple[Stored, ...]) -> Tensor | None:
        codes = multiply(*inputs)
        return None if codes is None else adopt(codes, shape, f)

    return run


def _scaled(x: Tensor, factor: Element | None) -> Tensor:
    f = as_number_format(x.dtype)
    return x if factor is None else map_elements(type(f).mul, x, f.code(factor))


def _transposed(x: Tensor, wanted: bool) -> Stored:
    if wanted and x.ndim not in (1, 2):
        raise CairoPanic("shape and axes length unequal", f"gemm cannot transpose a tensor of rank {x.ndim}")
    return x.stored.T if wanted else x.stored


@operator("tensor", NUMBERS, shortcut=_small_matmul)
def matmul(x: Tensor, /, other: Tensor) -> Tensor:
    """The product of matrices or vectors, also written `x @ other`.

    Each term is truncated and then added in order, so a partial sum can overflow where the total would fit. The
    inner dimensions are not compared: spare rows of `other` are ignored, and missing ones panic. There are no batches.

    >>> Tensor((2, 2), [1, 2, 3, 4], "i32") @ Tensor((2,), [10, 1], "i32")
    Tensor((2,), [12, 34], 'i32')
    """
    return wrap(multiply_codes(x.dtype, x.stored, other.stored), x.dtype)


@operator("nn", NN_TYPES, by_value=("A", "B"))
def gemm(
    A: Tensor,
    B: Tensor,
    C: Tensor | None = None,
    alpha: Element | None = None,
    beta: Element | None = None,
    transA: bool = False,
    transB: bool = False,
) -> Tensor:
    """`alpha * (A @ B) + beta * C`, with `A` and `B` transposed first if asked.

    `alpha` and `beta` default to one. Each stage truncates, and finishes before the next can panic.

    >>> a = Tensor((1, 2), [1, 2], "i32")
    >>> gemm(a, a, Tensor((1,), [100], "i32"), alpha=2, transB=True)
    Tensor((1, 1), [110], 'i32')
    """
    result = _scaled(wrap(multiply_codes(A.dtype, _transposed(A, transA), _transposed(B, transB)), A.dtype), alpha)
    return result if C is None else arithmetic("add", result, _scaled(C, beta))


@operator("nn", NN_TYPES, by_value=("inputs", "weights", "bias"))
def linear(inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """`weights @ inputs + bias`, for one vector of inputs. `gemm` takes a batch."""
    for name, tensor, rank in (("input", inputs, 1), ("weights", weights, 2), ("bias", bias, 1)):
        if tensor.ndim != rank:
            raise CairoPanic(f"{name} tensor must be {rank}D", f"its shape is {list(tensor.shape)}")
    return arithmetic("add", wrap(multiply_codes(inputs.dtype, weights.stored, inputs.stored), inputs.dtype), bias)
