"""A tensor's symbols and methods that are operators. These enter themselves here, since they import the Tensor."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from fixedpoint import Fixed

NUMBER_TYPES = (Fixed, numbers.Number, np.bool_)
"""What a tensor either mixes with, or refuses with advice."""

METHODS: dict[str, Callable[..., Any]] = {}
"""By name: TensorTrait's operators that take a tensor first, and the numbers' functions that it lacks."""


def _symbol(name: str, *, reflected: bool = False, is_truth: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if isinstance(other, OperatorMethods):
            result = METHODS[name](self, other)
        elif not isinstance(other, NUMBER_TYPES):
            return NotImplemented
        elif not self.shape:  # Orion cannot broadcast at rank 0
            return method(self.reshape(1), other).reshape(())
        else:
            result = METHODS[name](other, self) if reflected else METHODS[name](self, other)
        return result.astype("bool") if is_truth else result

    return method


class OperatorMethods:
    """`methods.pyi` gives type checkers the names."""

    __slots__ = ()

    __add__, __radd__ = _symbol("add"), _symbol("add", reflected=True)
    __sub__, __rsub__ = _symbol("sub"), _symbol("sub", reflected=True)
    __mul__, __rmul__ = _symbol("mul"), _symbol("mul", reflected=True)
    __truediv__, __rtruediv__ = _symbol("div"), _symbol("div", reflected=True)
    __pow__, __rpow__ = _symbol("pow"), _symbol("pow", reflected=True)
    __mod__, __rmod__ = _symbol("rem"), _symbol("rem", reflected=True)
    __matmul__, __and__ = _symbol("matmul"), _symbol("and_")
    __lt__, __le__ = _symbol("less", is_truth=True), _symbol("less_equal", is_truth=True)
    __gt__, __ge__ = _symbol("greater", is_truth=True), _symbol("greater_equal", is_truth=True)

    def __neg__(self) -> Any:
        return METHODS["neg"](self)

    def __abs__(self) -> Any:
        return METHODS["abs"](self)

    def __invert__(self) -> Any:
        return METHODS["not_"](self)

    def __or__(self, other: Any) -> Any:
        return ~(~self & ~other) if isinstance(other, OperatorMethods) else NotImplemented


def add_method(name: str, function: Callable[..., Any]) -> None:
    METHODS[name] = function
    setattr(OperatorMethods, name, function)
