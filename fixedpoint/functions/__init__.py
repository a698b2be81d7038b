"""The functions of Orion's FixedTrait as algorithms on codes: `exp(f, a)`. Each runs plain or compiled."""

from fixedpoint.functions.exponential import *
from fixedpoint.functions.hyperbolic import *
from fixedpoint.functions.stepwise import *
from fixedpoint.functions.trigonometric import *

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
