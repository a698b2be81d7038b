"""Elementwise activations, after Orion's `nn/functional/relu.cairo`, `sigmoid.cairo` and so on."""

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.formats import FixedFormat, as_fixed_format, magnitude
from fixedpoint.formats.comparisons import choose, compare, greater_of
from fixedpoint.functions import exp, ln
from ops.core.kinds import Element
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NN_TYPES, NOT_WIDE
from ops.elementwise import map_elements
from ops.registry import operator

__all__ = ["hard_sigmoid", "leaky_relu", "relu", "sigmoid", "softplus", "softsign", "thresholded_relu"]


def _leaky_relu(f: FixedFormat, x: int, alpha: int) -> int:
    return x if x >= 0 else f.mul(x, alpha)


def sigmoid_of(f: FixedFormat, x: int) -> int:
    # Orion multiplies by minus one, which flips the sign of a zero too.
    return f.div(f.one, f.add(f.one, exp(f, ~x)))


def _hard_sigmoid(f: FixedFormat, x: int, alpha: int, beta: int) -> int:
    return max(min(f.add(f.mul(x, alpha), beta), f.one), 0)


def _softsign(f: FixedFormat, x: int) -> int:
    return f.div(x, f.add(f.one, magnitude(x)))


def softplus_of(f: FixedFormat, x: int) -> int:
    return ln(f, f.add(f.one, exp(f, x)))


@operator("nn", NN_TYPES)
def relu(tensor: Tensor) -> Tensor:
    """Each element, or zero where it is less. Negative zero is less.

    >>> relu(Tensor((3,), [-2, 0, 5], "i32"))
    Tensor((3,), [0, 0, 5], 'i32')
    """
    return wrap(greater_of(tensor.stored, tensor.dtype.pack(0)), tensor.dtype)


@operator("nn", NOT_WIDE, by_snapshot=("alpha",))
def leaky_relu(inputs: Tensor, alpha: Element) -> Tensor:
    """Each element, times `alpha` where it is negative. A small negative element becomes negative zero.

    Unlike ONNX, it panics unless `alpha` is less than one.
    """
    slope = inputs.dtype.code(alpha)
    if slope >= as_fixed_format(inputs.dtype).one:
        raise CairoPanic("alpha must be less than 1", f"alpha is {alpha}")
    return map_elements(_leaky_relu, inputs, slope)


@operator("nn", NOT_WIDE, by_snapshot=("alpha",))
def thresholded_relu(tensor: Tensor, alpha: Element) -> Tensor:
    """Each element that is greater than `alpha`, and zero for the others."""
    f, codes = tensor.dtype, tensor.stored
    return wrap(choose(compare(np.greater, codes, f.pack(f.code(alpha))), codes, f.pack(0)), f)


@operator("nn", NOT_WIDE)
def sigmoid(tensor: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`.

    It never saturates: it panics, on either side, where `exp(abs(x))` overflows. For FP16x16 that is from about 11.1.

    >>> sigmoid(Tensor.from_float([0, 2], "fp16x16")).to_raw()
    array([32768, 57724])
    """
    return map_elements(sigmoid_of, tensor)


@operator("nn", NOT_WIDE, by_snapshot=("alpha", "beta"))
def hard_sigmoid(tensor: Tensor, alpha: Element, beta: Element) -> Tensor:
    """`x * alpha + beta`, clipped to between zero and one. Panics if it overflows before it is clipped."""
    return map_elements(_hard_sigmoid, tensor, tensor.dtype.code(alpha), tensor.dtype.code(beta))


@operator("nn", NOT_WIDE)
def softsign(tensor: Tensor) -> Tensor:
    """`x / (1 + abs(x))`. Panics if the divisor overflows."""
    return map_elements(_softsign, tensor)


@operator("nn", NOT_WIDE)
def softplus(tensor: Tensor) -> Tensor:
    """`ln(1 + exp(x))`. Panics, on either side, where `exp(abs(x))` overflows."""
    return map_elements(softplus_of, tensor)
