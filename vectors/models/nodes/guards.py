"""Functions of fixed-point terms that cannot panic where the result fits. A rule calls them if `node.guards`."""

from collections.abc import Sequence
from math import floor, log, pi, prod, sqrt

import numpy as np

from vectors.models.nodes.symptoms import EXPONENTIAL
from vectors.models.nodes.terms import Term, greatest
from vectors.models.onnx.graph import Array

_SINE = np.polynomial.Chebyshev.interpolate(lambda square: pi * np.sinc(np.sqrt(square)), 6, [0, 1])
"""`sin(pi * t) / t` as a polynomial in `t * t`, to within 1e-8."""


def _vanishing(x: Term) -> int:
    """`exp` of minus this is about one raw unit."""
    return floor(log(x.format.one))


def _reach(x: Term) -> int:
    """Orion's `exp` takes this far on either side of zero. In FP8x23 that is less than `_vanishing`."""
    return min(floor(log(x.span)), _vanishing(x))


def clipped(x: Term, reach: float) -> Term:
    return x.apply("tensor.clip", -reach, reach)


def exp(x: Term) -> Term:
    if _reach(x) == _vanishing(x):
        return x.at_least(-_reach(x)).apply("tensor.exp")
    return (x.at_least(-3 * _reach(x)) / 3).apply("tensor.exp").paired("tensor.pow", 3)


def decay(x: Term) -> Term:
    """`exp` of numbers that are not positive. Only in FP8x23 is its guard dear enough to wait for the option."""
    return exp(x) if x.is_fixed and (x.span * x.unit >= 1 or x.node.guards(EXPONENTIAL)) else x.apply("tensor.exp")


def tanh(x: Term) -> Term:
    """It is flat sooner than `exp` vanishes. Orion's divides by `exp(x)`, which must keep some bits."""
    return clipped(x, min(_reach(x), _vanishing(x) // 2 + 1)).apply("tensor.tanh")


def sigmoid(x: Term) -> Term:
    if _reach(x) == _vanishing(x):
        return clipped(x, _reach(x)).apply("nn.sigmoid")
    return (tanh(x / 2) + 1) / 2


def softplus(x: Term) -> Term:
    return x.at_least(0) + (exp(-x.apply("tensor.abs")) + 1).apply("tensor.log")


def softmax(x: Term, axis: int) -> Term:
    return lowered_softmax(x - greatest(x, [axis]), axis)


def lowered_softmax(lowered: Term, axis: int) -> Term:
    """The least exponential is one raw unit, so its share is zero. Orion takes it in the wide type, where it fits."""
    return lowered.apply("tensor.clip", log(1.25 * lowered.unit), 0).apply("nn.softmax", axis)


def log_softmax(x: Term, axis: int) -> Term:
    lowered = (x - greatest(x, [axis])).at_most(0)
    return lowered - exp(lowered).reduced("tensor.reduce_sum", [axis]).at_least(1).apply("tensor.log")


def sinh(x: Term) -> Term:
    return exp(x - log(2)) - exp(-x - log(2))


def cosh(x: Term) -> Term:
    return exp(x - log(2)) + exp(-x - log(2))


def ln(x: Term) -> Term:
    """What is below one raw unit counts as one. Orion takes the reciprocal, which fits for a root of that."""
    root, power = x.at_least(x.unit).apply("tensor.sqrt"), 2
    if sqrt(x.unit) * x.span < 1:
        root, power = root.apply("tensor.sqrt"), 4
    return root.apply("tensor.log") * power


def root(x: Term) -> Term:
    """Rounding can leave a number just below zero."""
    return x.at_least(0).apply("tensor.sqrt")


def power(x: Term, exponent: Array | float) -> Term:
    """For an exponent that is not whole. The logarithm takes zero for one raw unit, so zero is put back."""
    if np.all(exponent < 0):
        return 1 / power(x, -exponent)
    if np.array_equal(exponent, 0.5):
        return root(x)
    return exp(ln(x) * exponent) * x.paired("tensor.greater", 0).as_real()


def length(x: Term, axes: Sequence[int]) -> Term:
    """The L2 norm. Rows are scaled to reach 1, but not scaled up where their squares could then add up to too much."""
    least = x.unit if prod(x.shape[axis] for axis in axes) < x.span else 1
    scale = greatest(x.apply("tensor.abs"), axes).at_least(least)
    scaled = clipped(x / scale, 1)
    return (scaled * scaled).reduced("tensor.reduce_sum", axes).apply("tensor.sqrt") * scale


def sin(x: Term) -> Term:
    """A polynomial stands in for Orion's table, which panics on one angle in 23."""
    half_turns = x / pi
    half_turns = clipped(half_turns - (half_turns / 2).apply("tensor.round") * 2, 1)
    *others, last = np.asarray(_SINE.convert(kind=np.polynomial.Polynomial).coef, np.float64).tolist()
    square = half_turns * half_turns
    total = square.term(last)
    for coefficient in reversed(others):
        total = square * total + coefficient
    return half_turns * total


def cos(x: Term) -> Term:
    return sin(x + pi / 2)


def is_long(x: Term, axes: Sequence[int]) -> bool:
    """Whether a sum along the axes overflows on numbers as ordinary as an image's, and the type can count its terms."""
    return x.is_fixed and x.span / 256 < prod(x.shape[axis] for axis in axes) < x.span


def mean(x: Term, axes: Sequence[int]) -> Term:
    """Each term of a long sum is divided first, and what that drops is averaged apart."""
    if not is_long(x, axes):
        return x.averaged(axes)
    count = prod(x.shape[axis] for axis in axes)
    shares = x / count
    return shares.reduced("tensor.reduce_sum", axes) + clipped(x - shares * count, count * x.unit).averaged(axes)


def standardized(centred: Term, axes: Sequence[int], epsilon: float) -> tuple[Term, Term, Term]:
    """`centred / sqrt(mean(centred ** 2) + epsilon)`, and that divisor as two factors.

    Each row is first scaled to reach 1, so that no square overflows or vanishes, and a tiny epsilon keeps its bits.
    """
    least = max(sqrt(epsilon), centred.unit)
    scale = greatest(centred.apply("tensor.abs"), axes).at_least(least)
    scaled, share = clipped(centred / scale, 1), clipped(least / scale, 1)
    # The bound changes nothing, since `scaled` or `share` reaches 1. It shows that there is no division by zero.
    bound = max(0.5 / prod(centred.shape[axis] for axis in axes), centred.unit)
    deviation = ((scaled * scaled).averaged(axes) + share * share).at_least(bound).apply("tensor.sqrt")
    return scaled / deviation, scale, deviation


FUNCTIONS = {"Cos": cos, "Cosh": cosh, "Exp": exp, "Log": ln, "Sigmoid": sigmoid, "Sin": sin, "Sinh": sinh}
FUNCTIONS |= {"Softplus": softplus, "Sqrt": root, "Tanh": tanh}
