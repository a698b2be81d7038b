"""What cubit 8eacc2b has beside its numbers, over `CubitF64` and `CubitF128`. Wherever a number goes, a tensor may."""

from ops.cubit import operators as operators
from ops.cubit import rand, simplex3
from ops.cubit.comp import max, min
from ops.cubit.vecs import Vec2, Vec3, Vec4

__all__ = ["Vec2", "Vec3", "Vec4", "max", "min", "rand", "simplex3"]
