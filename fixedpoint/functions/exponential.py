"""Powers, roots and logarithms, after Orion's `math/core.cairo` and cubit's `math/ops.cairo`."""

from fixedpoint.formats import FixedFormat, magnitude
from fixedpoint.formats.primitives import highest_bit, require, scaled_root

MUST_BE_POSITIVE = "must be positive"


def _horner(f: FixedFormat, total: int, coefficients: tuple[int, ...], x: int) -> int:
    for coefficient in coefficients:
        total = f.add(f.mul(total, x), coefficient)
    return total


def polynomial(f: FixedFormat, coefficients: tuple[int, ...], x: int) -> int:
    """Horner's rule, truncating at each step."""
    # Two short loops, since LLVM vectorizes the loop over a tensor's elements only if it can unroll these.
    return _horner(f, _horner(f, coefficients[0], coefficients[1:5], x), coefficients[5:], x)


def exp2(f: FixedFormat, a: int) -> int:
    """A negative power is a reciprocal, so it panics wherever the positive one does."""
    # Orion's table of powers ends at 2^fraction_bits and repeats that. Only the wide formats can hold it.
    whole = min(magnitude(a) >> f.fraction_bits, f.fraction_bits)
    whole_power = f.from_whole(1 << whole, False)
    power = f.mul(whole_power, polynomial(f, f.constants.exp2_polynomial, magnitude(a) & (f.one - 1)))
    return f.div(f.one, power) if a < 0 else power


def exp(f: FixedFormat, a: int) -> int:
    return exp2(f, f.mul(f.constants.log2_e, a))


def _log2_from_one(f: FixedFormat, mag: int) -> int:
    # Past the end of Orion's table, which only a wide format can reach, the polynomial is used outside its range.
    whole = min(highest_bit(f, max(mag, f.one)) - f.fraction_bits, f.largest_log2)
    if mag == f.one << whole and (f.exact_log2 or whole == 0):
        return f.from_whole(whole, False)
    return f.add(polynomial(f, f.constants.log2_polynomial, mag >> whole), f.from_whole(whole, False))


def log2(f: FixedFormat, a: int) -> int:
    """Below one it takes the reciprocal first, so zero is a division by zero."""
    require(f, a >= 0, MUST_BE_POSITIVE, "the logarithm of a negative number or of negative zero")
    mag = magnitude(a)
    result = _log2_from_one(f, f.div(f.one, mag) if mag < f.one else mag)
    return f.neg(result) if mag < f.one else result


def ln(f: FixedFormat, a: int) -> int:
    return f.mul(f.constants.ln_2, log2(f, a))


def log10(f: FixedFormat, a: int) -> int:
    return f.mul(f.constants.log10_2, log2(f, a))


def sqrt(f: FixedFormat, a: int) -> int:
    require(f, a >= 0, MUST_BE_POSITIVE, "the square root of a negative number or of negative zero")
    if f.sqrt_in_u64:
        require(f, magnitude(a) >> (64 - f.fraction_bits) == 0, "u64_mul Overflow", "the radicand is scaled in a u64")
    return scaled_root(f, magnitude(a)) >> f.sqrt_lost_bits << f.sqrt_lost_bits


def _whole_power(f: FixedFormat, base: int, exponent: int) -> int:
    """Raise by repeated squaring. The order of the products decides the last bits."""
    if exponent == 0:
        return f.one
    odd_factors = f.one
    while exponent > 1:
        if exponent & 1:
            odd_factors = f.mul(base, odd_factors)
        base = f.mul(base, base)
        exponent >>= 1
    return f.mul(base, odd_factors)


def pow_(f: FixedFormat, a: int, b: int) -> int:
    """A whole exponent multiplies, after a reciprocal if its sign is set. Any other is `exp(b * ln(a))`."""
    if magnitude(b) & (f.one - 1):
        return exp(f, f.mul(b, ln(f, a)))
    return _whole_power(f, f.div(f.one, a) if b < 0 else a, magnitude(b) >> f.fraction_bits)
