"""The numbers' functions that TensorTrait lacks, such as `floor` and `tan`, as methods of fixed-point tensors."""

from collections.abc import Callable

from fixedpoint import Fixed, functions
from fixedpoint.formats import as_fixed_format
from ops.core.elementwise import map_elements, map_pairs
from ops.core.kinds import TENSOR
from ops.core.methods import METHODS, add_method
from ops.core.operands import TensorOrNumber, numbers_as_tensors
from ops.core.tensor import Tensor
from ops.maths.functions import sign


def _of_each_element(name: str) -> Callable[[Tensor], Tensor]:
    def method(x: Tensor, /) -> Tensor:
        as_fixed_format(x.dtype)
        return map_elements(getattr(functions, name), x)

    method.__name__, method.__doc__ = name, getattr(Fixed, name).__doc__
    return method


def rem(a: TensorOrNumber, /, other: TensorOrNumber) -> Tensor:
    """The remainder `a - floor(a / other) * other` of each broadcast pair, also written `a % other`."""
    left, right = numbers_as_tensors([a, other], None)
    f = as_fixed_format(left.dtype)
    return map_pairs(type(f).rem, left, TENSOR.accept(right, f))


add_method("rem", rem)
for _name in functions.__all__:
    if _name.rstrip("_") not in METHODS:
        add_method(_name, _of_each_element(_name))
add_method("signum", sign)  # as for numbers, `sign` is the field
