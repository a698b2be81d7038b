"""The functions of Orion's FixedTrait as algorithms on codes: `exp(f, a)`. Each runs plain or compiled."""

from fixedpoint.functions.exponential import exp, exp2, ln, log2, log10, pow_, sqrt
from fixedpoint.functions.hyperbolic import acosh, asinh, atanh, cosh, sinh, tanh
from fixedpoint.functions.stepwise import abs_, ceil, erf, floor, round_, sign
from fixedpoint.functions.trigonometric import (
    acos,
    acos_fast,
    asin,
    asin_fast,
    atan,
    atan_fast,
    cos,
    cos_fast,
    sin,
    sin_fast,
    tan,
    tan_fast,
)

__all__ = [
    "abs_",
    "acos",
    "acos_fast",
    "acosh",
    "asin",
    "asin_fast",
    "asinh",
    "atan",
    "atan_fast",
    "atanh",
    "ceil",
    "cos",
    "cos_fast",
    "cosh",
    "erf",
    "exp",
    "exp2",
    "floor",
    "ln",
    "log2",
    "log10",
    "pow_",
    "round_",
    "sign",
    "sin",
    "sin_fast",
    "sinh",
    "sqrt",
    "tan",
    "tan_fast",
    "tanh",
]
