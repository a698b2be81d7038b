"""cubit's vectors, after `types/vec2.cairo`, `vec3.cairo` and `vec4.cairo`, and the type of their numbers.

Components are computed in order, so the first that fails gives the panic.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

from fixedpoint import Fixed, Format, Integer
from fixedpoint.classes import CubitFixed
from ops.core.kinds import ELEMENT, ElementKind, TupleKind
from ops.core.tensor import Tensor

N = TypeVar("N", bound=Fixed | Tensor)
"""A number, or a tensor of numbers."""
_Unary: TypeAlias = Callable[[Any], Any]
_Binary: TypeAlias = Callable[[Any, Any], Any]


@singledispatch
def _as_vector(operand: Any, like: Any) -> Any:
    return like.splat(operand)


@_as_vector.register
def _(operand: tuple, like: Any) -> Any:  # type: ignore[type-arg]
    if type(operand) is not type(like):
        raise TypeError("a vector combines only with a number, or with a vector of its own size")
    return operand


def _floor(a: Any) -> Any:
    return a.floor()


class _Vector(Generic[N]):
    """What the three sizes share. Beside a vector, a number stands for its `splat`."""

    __slots__ = ()
    __array_ufunc__ = None  # Otherwise NumPy's integers take a vector for a list.

    def _mapped(self, function: _Unary) -> Self:
        raise NotImplementedError

    def _paired(self, function: _Binary, other: Any) -> Self:
        raise NotImplementedError

    def __str__(self: Any) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self))})"

    def __add__(self, other: Self | N | int) -> Self:
        return self._paired(operator.add, _as_vector(other, self))

    def __sub__(self, other: Self | N | int) -> Self:
        return self._paired(operator.sub, _as_vector(other, self))

    def __mul__(self, other: Self | N | int) -> Self:
        return self._paired(operator.mul, _as_vector(other, self))

    def __truediv__(self, other: Self | N | int) -> Self:
        return self._paired(operator.truediv, _as_vector(other, self))

    def __mod__(self, other: Self | N | int) -> Self:
        return self._paired(operator.mod, _as_vector(other, self))

    def _like(self, other: N | int) -> Self:
        vector: Self = _as_vector(other, self)
        return vector

    def __radd__(self, other: N | int) -> Self:
        return self._like(other) + self

    def __rsub__(self, other: N | int) -> Self:
        return self._like(other) - self

    def __rmul__(self, other: N | int) -> Self:
        return self._like(other) * self

    def __rtruediv__(self, other: N | int) -> Self:
        return self._like(other) / self

    def __rmod__(self, other: N | int) -> Self:
        return self._like(other) % self

    # cubit has these names for the same operations with one number.
    add, sub, mul, div, rem = __add__, __sub__, __mul__, __truediv__, __mod__

    def abs(self) -> Self:
        """The magnitude of each component."""
        return self._mapped(abs)

    def floor(self) -> Self:
        """Each component rounded down."""
        return self._mapped(_floor)

    def dot(self, rhs: Self) -> N:
        """The sum of the truncated products."""
        raise NotImplementedError

    def norm(self) -> N:
        """The length. Panics where its square overflows."""
        square: Any = self.dot(self)
        length: N = square.sqrt()
        return length


class _Two(NamedTuple, Generic[N]):
    x: N
    y: N


class _Three(NamedTuple, Generic[N]):
    x: N
    y: N
    z: N


class _Four(NamedTuple, Generic[N]):
    x: N
    y: N
    z: N
    w: N


class Vec2(_Vector[N], _Two[N]):  # type: ignore[misc]  # + and * are not a tuple's
    """Two numbers, or two tensors."""

    __slots__ = ()

    @classmethod
    def splat(cls, v: N) -> Self:
        """The vector with this number in every component."""
        return cls(v, v)

    def _mapped(self, function: _Unary) -> Self:
        return type(self)(function(self.x), function(self.y))

    def _paired(self, function: _Binary, other: Any) -> Self:
        return type(self)(function(self.x, other.x), function(self.y, other.y))

    def dot(self: Any, rhs: "Vec2[N]") -> N:
        b = self._like(rhs)
        product: N = self.x * b.x + self.y * b.y
        return product

    def cross(self: Any, rhs: "Vec2[N]") -> N:
        """The signed area of the parallelogram that the two span."""
        b = self._like(rhs)
        area: N = self.x * b.y - self.y * b.x
        return area


class Vec3(_Vector[N], _Three[N]):  # type: ignore[misc]
    """Three numbers, or three tensors.

    >>> from fixedpoint import CubitF64
    >>> v = Vec3(*map(CubitF64.from_int, (1, 2, 2)))
    >>> print((2 * v).norm(), v.cross(Vec3.splat(CubitF64.ONE())))
    6 Vec3(0, 1, -1)
    """

    __slots__ = ()

    @classmethod
    def splat(cls, v: N) -> Self:
        """The vector with this number in every component."""
        return cls(v, v, v)

    def _mapped(self, function: _Unary) -> Self:
        return type(self)(function(self.x), function(self.y), function(self.z))

    def _paired(self, function: _Binary, other: Any) -> Self:
        return type(self)(function(self.x, other.x), function(self.y, other.y), function(self.z, other.z))

    def dot(self: Any, rhs: "Vec3[N]") -> N:
        b = self._like(rhs)
        product: N = self.x * b.x + self.y * b.y + self.z * b.z
        return product

    def cross(self: Any, rhs: "Vec3[N]") -> "Vec3[N]":
        """The vector at right angles to both."""
        a, b = self, self._like(rhs)
        return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


class Vec4(_Vector[N], _Four[N]):  # type: ignore[misc]
    """Four numbers, or four tensors."""

    __slots__ = ()

    @classmethod
    def splat(cls, v: N) -> Self:
        """The vector with this number in every component."""
        return cls(v, v, v, v)

    def _mapped(self, function: _Unary) -> Self:
        return type(self)(function(self.x), function(self.y), function(self.z), function(self.w))

    def _paired(self, function: _Binary, other: Any) -> Self:
        a, b = self, other
        return type(self)(function(a.x, b.x), function(a.y, b.y), function(a.z, b.z), function(a.w, b.w))

    def dot(self: Any, rhs: "Vec4[N]") -> N:
        b = self._like(rhs)
        product: N = self.x * b.x + self.y * b.y + self.z * b.z + self.w * b.w
        return product


VECTORS: dict[int, Any] = {2: Vec2, 3: Vec3, 4: Vec4}
"""Each class by its size."""


@dataclass(frozen=True)
class VecKind(TupleKind):
    """`Vec2`, `Vec3` or `Vec4`. In a case, in felts and in memory, it is as a tuple of its components."""

    @classmethod
    def of(cls, size: int, component: ElementKind = ELEMENT) -> Self:
        return cls((component,) * size)

    @property
    def component(self) -> ElementKind:
        first = self.items[0]
        assert isinstance(first, ElementKind)
        return first

    def accept(self, value: Any, dtype: Format) -> Any:
        return VECTORS[len(self.items)](*(kind.accept(x, dtype) for kind, x in zip(self.items, value, strict=True)))

    def __str__(self) -> str:
        return f"Vec{len(self.items)}"


@singledispatch
def first_number(a: Any, b: Any) -> Any:
    """`a`, unless it is an `int`."""
    return a


@first_number.register
def _(a: int | Integer, b: Any) -> Any:
    return b


def cubit_type(number: Any) -> Any:
    if not isinstance(number, CubitFixed):
        raise TypeError("expected a CubitF64 or a CubitF128, or a tensor of one; write CubitF64.from_float(x)")
    return type(number)


def same_type(a: Any, b: Any) -> tuple[Any, Any]:
    """Two numbers of one of cubit's types. An `int` may stand for either, but not for both."""
    F = cubit_type(first_number(a, b))
    return F.exactly(a), F.exactly(b)
