"""The primitives in 128 bits. `primitives` explains the form, and has those that serve both widths."""

from typing import Any

from numba import uint64
from numba.extending import register_jitable

from fixedpoint.compiled import OPTIONS, UNDECIDED, cause_of
from fixedpoint.compiled.integers.division import long_shifted_quotient
from fixedpoint.compiled.integers.format_type import note_trouble
from fixedpoint.compiled.integers.int128 import bit_length, extended, high_word, shifted_product
from fixedpoint.panics import DIVISION_BY_ZERO

_SUM, _SCALING, _RESULT, _BELOW, _ZERO_DIVISOR = map(cause_of, ("sum", "scaling", "result", "below", DIVISION_BY_ZERO))


def _fitting(f: Any, cause: int) -> Any:
    """The code that checks a magnitude, given its low 128 bits and whether it has more."""
    bits = f.format.magnitude_bits

    def all_bits(f: Any, mag: Any, has_more: Any) -> Any:
        note_trouble(f, has_more, cause)
        note_trouble(f, mag < 0, UNDECIDED)  # the format holds it, and an int128 does not
        return mag & ~(extended(1) << 127)

    def some_bits(f: Any, mag: Any, has_more: Any) -> Any:
        note_trouble(f, has_more | (mag >> bits != 0), cause)
        return mag & ((extended(1) << bits) - 1)

    return register_jitable(**OPTIONS)(all_bits if bits == 128 else some_bits)


def add_magnitudes(f: Any, *_: Any) -> Any:
    fit = _fitting(f, _SUM)
    return lambda f, a, b: fit(f, extended(a) + b, False)


def scale_whole(f: Any, *_: Any) -> Any:
    fit = _fitting(f, _SCALING)
    return lambda f, whole: fit(f, whole << f.fraction_bits, whole >> (128 - f.fraction_bits) != 0)


def multiply_shift(f: Any, *_: Any) -> Any:
    fit = _fitting(f, _RESULT)
    return lambda f, a, b: fit(f, *shifted_product(a, b, f.fraction_bits))


def shift_divide(f: Any, *_: Any) -> Any:
    fit, shift = _fitting(f, _RESULT), f.format.fraction_bits

    def divide(f: Any, a: Any, b: Any) -> Any:
        note_trouble(f, b == 0, _ZERO_DIVISOR)
        return fit(f, *long_shifted_quotient(extended(a), extended(b), shift))

    return divide


def fit_integer(f: Any, *_: Any) -> Any:
    """No operand has more than 126 bits, so `value` has not wrapped."""
    bits, is_signed = min(f.format.high.bit_length(), 127), f.format.low < 0

    def fit(f: Any, value: Any, operation: Any) -> Any:
        note_trouble(f, value >> bits < (-1 if is_signed else 0), _BELOW)
        note_trouble(f, value >> bits > 0, _RESULT)
        return value

    return fit


def multiply_integers(f: Any, *_: Any) -> Any:
    bits = f.format.high.bit_length()
    shift, past_128_bits = min(bits, 127), _RESULT if bits <= 128 else UNDECIDED

    def multiply(f: Any, a: Any, b: Any) -> Any:
        size, has_more = shifted_product(abs(a), abs(b), 0)
        note_trouble(f, has_more, past_128_bits)
        note_trouble(f, size < 0, _RESULT if bits < 127 else UNDECIDED)
        product = -size if (a < 0) != (b < 0) else size
        too_large = max(product, ~product) >> shift != 0
        note_trouble(f, too_large, _RESULT)
        return extended(0) if has_more | (size < 0) | too_large else product

    return multiply


def highest_bit(f: Any, *_: Any) -> Any:
    return lambda f, a: bit_length(a) - 1


@register_jitable(**OPTIONS)
def _newton_step(top: Any, root: Any, inverse: Any, extra_bits: Any) -> Any:
    """A root of `top` with about 30 more right bits, times `2^extra_bits`. `inverse` is `2^94 / root`."""
    return (root << extra_bits) + ((top - root * root >> 8) * inverse >> 87 - extra_bits)


def scaled_root(f: Any, *_: Any) -> Any:
    shift = f.format.fraction_bits

    def root_of(f: Any, mag: Any) -> Any:
        """Newton's method on the leading bits comes within a few units, and the exact remainder settles those."""
        a = extended(mag)
        if a <= 0:
            return extended(0)
        # The radicand is `top * 4^exponent`, and `top` has 125 or 126 bits.
        exponent = (bit_length(a) + shift - 125) >> 1
        raised = shift - 2 * exponent
        top = a << raised if raised >= 0 else a >> -raised
        word = high_word(top)
        rough = (word * uint64(3) >> uint64(33)) + uint64(760_000_000)  # a line that is within 4% of the root
        for _ in range(3):
            rough = (rough + word // rough) >> uint64(1)
        inverse, extra_bits = (uint64(1) << uint64(62)) // rough, max(exponent, 0) & 63
        root = _newton_step(top, _newton_step(top, extended(rough) << 32, inverse, 0), inverse, extra_bits)
        root >>= extra_bits - exponent & 63
        remainder = (a << shift) - root * root  # both terms may wrap, and their difference is still exact
        while remainder < 0:
            root -= 1
            remainder += 2 * root + 1
        while remainder > 2 * root:
            remainder -= 2 * root + 1
            root += 1
        return root

    return root_of
