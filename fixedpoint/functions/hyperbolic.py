"""The hyperbolic functions, after `math/hyp.cairo`. Each is its textbook formula, with no care for overflow."""

from fixedpoint.formats import FixedFormat, magnitude, with_sign
from fixedpoint.functions.exponential import exp, ln, sqrt


def _halve(a: int) -> int:
    return with_sign(magnitude(a) >> 1, a < 0)


def sinh(f: FixedFormat, a: int) -> int:
    growth = exp(f, a)
    return _halve(f.sub(growth, f.div(f.one, growth)))


def cosh(f: FixedFormat, a: int) -> int:
    growth = exp(f, a)
    return _halve(f.add(growth, f.div(f.one, growth)))


def tanh(f: FixedFormat, a: int) -> int:
    growth = exp(f, a)
    decay = f.div(f.one, growth)
    return f.div(f.sub(growth, decay), f.add(growth, decay))


def asinh(f: FixedFormat, a: int) -> int:
    return ln(f, f.add(a, sqrt(f, f.add(f.mul(a, a), f.one))))


def acosh(f: FixedFormat, a: int) -> int:
    return ln(f, f.add(a, sqrt(f, f.sub(f.mul(a, a), f.one))))


def atanh(f: FixedFormat, a: int) -> int:
    return _halve(ln(f, f.div(f.add(f.one, a), f.sub(f.one, a))))
