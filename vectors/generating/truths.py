"""Each number function as mathematics defines it, and the range of inputs that it is commonly used on."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from fixedpoint import functions
from fixedpoint.formats import FixedFormat


class Truth(NamedTuple):
    """The working range is the same for every format, so that their errors can be compared."""

    algorithm: Callable[[FixedFormat, int], int]
    exact: Callable[[Any, Any], Any]
    """The value at `x`, given an mpmath context and `x`."""
    low: Fraction
    high: Fraction
    periodic: bool = False


def _truth(name: str, low: str, high: str, exact: Callable[[Any, Any], Any] | None = None) -> Truth:
    family = name.removesuffix("_fast")
    algorithm = getattr(functions, name, None) or getattr(functions, f"{name}_")
    periodic = family in ("sin", "cos", "tan")
    exact = exact or (lambda context, x: getattr(context, family)(x))
    return Truth(algorithm, exact, Fraction(low), Fraction(high), periodic)


def _power_three_halves(f: FixedFormat, a: int) -> int:
    return functions.pow_(f, a, 3 * f.one // 2)


_CIRCULAR = {"sin": "6.25", "cos": "6.25", "tan": "1.5", "asin": "1", "acos": "1", "atan": "16"}

TRUTHS: dict[str, Truth] = {
    "abs": _truth("abs", "-8", "8", lambda _, x: abs(x)),
    "sign": _truth("sign", "-8", "8"),
    "floor": _truth("floor", "-8", "8"),
    "ceil": _truth("ceil", "-8", "8"),
    "round": _truth("round", "-8", "8", lambda context, x: context.sign(x) * context.floor(abs(x) + 0.5)),
    "sqrt": _truth("sqrt", "0", "256"),
    "pow": Truth(_power_three_halves, lambda _, x: x**1.5, Fraction(1, 16), Fraction(16)),
    "exp": _truth("exp", "-6", "6"),
    "exp2": _truth("exp2", "-8", "8", lambda _, x: 2**x),
    "ln": _truth("ln", "1/16", "256"),
    "log2": _truth("log2", "1/16", "256", lambda context, x: context.log(x, 2)),
    "log10": _truth("log10", "1/16", "256"),
    "erf": _truth("erf", "-4", "4"),
    **{name + form: _truth(name + form, f"-{end}", end) for name, end in _CIRCULAR.items() for form in ("", "_fast")},
    "sinh": _truth("sinh", "-6", "6"),
    "cosh": _truth("cosh", "-6", "6"),
    "tanh": _truth("tanh", "-6", "6"),
    "asinh": _truth("asinh", "-16", "16"),
    "acosh": _truth("acosh", "1", "16"),
    "atanh": _truth("atanh", "-0.99", "0.99"),
}
"""By the operator's name. `pow` is taken with the exponent 1.5."""
