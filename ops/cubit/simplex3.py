"""Simplex noise in three dimensions, after `procgen/simplex3.cairo`.

Each sum and product is taken in cubit's order, which decides the last bit and the panic.
"""

from typing import Any

from fixedpoint import Fixed, Integer
from ops.core.vectorized import vectorize
from ops.cubit.vecs import N, Vec3, Vec4, cubit_type, first_number
from ops.limits import TooLarge

MAX_OCTAVES = 1024
_TOO_MANY_OCTAVES = f"noise has at most {MAX_OCTAVES:,} octaves"


def _constant(F: Any, in_f64: int, in_f128: int) -> Any:
    """cubit's own raw values, some of which are rounded up and some down."""
    return F(in_f64) if F.format.fraction_bits == 32 else F(in_f128)


def _point(v: Any) -> Any:
    if not isinstance(v, Vec3):
        raise TypeError("expected a point as Vec3(x, y, z)")
    F = cubit_type(first_number(v.x, first_number(v.y, v.z)))
    return Vec3(F.exactly(v.x), F.exactly(v.y), F.exactly(v.z))


def _step(edge: Any, x: Any) -> Any:
    return x.ZERO() if x < edge else x.ONE()


def _permute(x: Vec4[Any]) -> Vec4[Any]:
    return (x * 34 + 1) * x % 289


def _contribution(hashed: Any, offset: Vec3[Any]) -> tuple[Any, Any]:
    """A corner's weight at this offset from it, and the height there of its gradient."""
    F = type(hashed)
    seventh = _constant(F, 613566757, 2635249153387078803)  # 1/7
    spacing = _constant(F, 1227133514, 5270498306774157605)  # 2/7
    start = -_constant(F, 3988183917, 17129119497016012214)  # -13/14
    intercept = _constant(F, 7700201683, 33072114398950993631)  # 1.79284291400159
    slope = _constant(F, 3666762706, 15748625904262413056)  # 0.85373472095314

    # The gradient is one of 7 by 7 points on a square, folded onto an octahedron.
    index = hashed % 49
    row = (index * seventh).floor()
    x, y = row * spacing + start, (index - row * 7).floor() * spacing + start
    height = F.ONE() - x.abs() - y.abs()
    fold = -_step(height, F.ZERO())
    gradient = Vec3(x + (x.floor() * 2 + 1) * fold, y + (y.floor() * 2 + 1) * fold, height)
    gradient *= intercept - slope * gradient.dot(gradient)  # nearly the inverse of its length

    weight = max(F(F.format.one >> 1) - offset.dot(offset), F.ZERO())
    return (weight * weight) * (weight * weight), gradient.dot(offset)


def _noise(v: Any) -> Any:
    F = type(v.x)
    zero, half, one = F.ZERO(), F(F.format.one >> 1), F.ONE()
    sixth = _constant(F, 715827882, 3074457345618258602)  # 1/6
    third = _constant(F, 1431655765, 6148914691236517205)  # 1/3

    # The cell of the skewed grid, and the offset from its first corner.
    cell = (v + v.dot(Vec3.splat(third))).floor()
    offset = v - cell + cell.dot(Vec3.splat(sixth))

    # The steps to the second and third corners, along the largest components of that offset.
    ahead = Vec3(_step(offset.y, offset.x), _step(offset.z, offset.y), _step(offset.x, offset.z))
    behind = one - ahead
    second = Vec3(min(ahead.x, behind.z), min(ahead.y, behind.x), min(ahead.z, behind.y))
    third_corner = Vec3(max(ahead.x, behind.z), max(ahead.y, behind.x), max(ahead.z, behind.y))
    offsets = offset, offset - second + sixth, offset - third_corner + third, offset - half

    cell %= 289
    hashes = _permute(cell.z + Vec4(zero, second.z, third_corner.z, one))
    hashes = _permute(hashes + cell.y + Vec4(zero, second.y, third_corner.y, one))
    hashes = _permute(hashes + cell.x + Vec4(zero, second.x, third_corner.x, one))

    total = zero
    for corner in range(4):
        weight, height = _contribution(hashes[corner], offsets[corner])
        total = total + weight * height if corner else weight * height  # adding zero would lose a negative zero
    return 105 * total


@vectorize
def noise(v: Vec3[N]) -> N:
    """Smooth noise at a point, from about -1 to 1.

    >>> from fixedpoint import CubitF64
    >>> noise(Vec3(CubitF64.from_float(0.5), -1, 2))
    CubitF64(1405290285, False)
    """
    value: N = _noise(_point(v))
    return value


@vectorize
def noise_octaves(v: Vec3[N], octaves: int, persistence: Fixed | int) -> N:
    """The weighted mean of layers of noise. Each has `persistence` times the wavelength and weight of the last."""
    point = _point(v)
    F = type(point.x)
    ratio, scale, weights, total, done = F.exactly(persistence), F.ONE(), F.ZERO(), F.ZERO(), 0
    if not (isinstance(octaves, int) or isinstance(octaves, Integer)):  # noqa: SIM101  # A union would not compile.
        raise TypeError("the count of octaves is an int")
    if octaves < 0:
        raise ValueError("the count of octaves cannot be negative")
    while done < octaves:
        if done == MAX_OCTAVES:
            raise TooLarge(_TOO_MANY_OCTAVES)
        total += _noise(point / scale) * scale
        weights += scale
        scale *= ratio
        done += 1
    mean: N = total / weights
    return mean
