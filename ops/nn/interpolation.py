"""What `resize` and `grid_sample` share. Both interpolate along one axis at a time, from the last to the first.

A *tap* is one term of an interpolated value: a weight, and the place of the element that it multiplies. The terms are
truncated and added in order, from zero. A tap of weight zero changes nothing, since such a sum is never negative zero.
"""

from typing import Any

from fixedpoint.execution import arrays
from fixedpoint.formats import U32, FixedFormat, Stored
from fixedpoint.formats.primitives import require
from fixedpoint.panics import UNWRAP_FAILED
from ops.nn.running_sums import add_term, finish_sums

MODES = ("NEAREST", "LINEAR", "CUBIC")
NEAREST, LINEAR, CUBIC = range(len(MODES))


_LARGEST_USIZE = U32.high  # a kernel can read a constant, but not another format


def to_usize(f: FixedFormat, a: int) -> int:
    """Cairo's `a.try_into().unwrap()`, which refuses negative zero too."""
    whole = a >> f.fraction_bits
    require(f, 0 <= whole <= _LARGEST_USIZE, UNWRAP_FAILED, "a length or an index is negative, or fits no usize")
    return whole


def default_cubic_a(f: FixedFormat) -> int:
    return ~(3 * f.one >> 2)  # -0.75


def cubic_weight(f: FixedFormat, tap: int, fraction: int, a: int) -> int:
    """The weight of one of four pixels, for a point that lies `fraction` past the second. `a` is ONNX's A."""
    distance = fraction if tap < 2 else f.one - fraction
    if tap == 1 or tap == 2:
        slope = f.sub(f.mul(f.add(a, 2 * f.one), distance), f.add(a, 3 * f.one))
        return f.add(f.mul(f.mul(slope, distance), distance), f.one)
    distance += f.one
    slope = f.sub(f.mul(a, distance), f.mul(5 * f.one, a))
    return f.sub(f.mul(f.add(f.mul(slope, distance), f.mul(8 * f.one, a)), distance), f.mul(4 * f.one, a))


def _weighted_sums(f: FixedFormat, index: int, row: Any, values: Any, weights: Any, checked: int) -> None:
    for tap in range(weights.shape[0]):
        for point in range(len(row)):
            row[point] = add_term(f, row[point], f.mul(weights[tap, point], values[index, tap, point]), checked)
    finish_sums(f, row, checked)


def weighted_sums(f: FixedFormat, values: Stored, weights: Stored, checked: int) -> Stored:
    """A sum for each line and point. `weights` has the axes tap and point, and `values` holds that for each line."""
    values = values.reshape(-1, *weights.shape)
    shape = len(values), weights.shape[1]
    return arrays.Rows(_weighted_sums, f, (values, weights, checked), f, shape, weights.size).run()
