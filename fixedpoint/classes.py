"""The number class of each format."""

from typing import Any, Self

from fixedpoint import formats, functions
from fixedpoint.formats import FELT, INFINITY, NEGATIVE_ZERO, PRIME, with_sign
from fixedpoint.integer import I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, U256, Integer
from fixedpoint.number import Fixed
from fixedpoint.panics import UNWRAP_FAILED, CairoPanic
from fixedpoint.scalar import Constructor, constant, name_operation, unary


class OrionFixed(Fixed):
    """What Orion's FixedTrait has and cubit's lacks."""

    __slots__ = ()

    erf = unary(functions.erf, "The error function, from a table in steps of 0.01 with no interpolation.")
    signum = unary(functions.sign, "-1, 0 or 1: FixedTrait's `sign`. Panics for FP32x32 and FP64x64.")

    HALF = constant(lambda f: f.one >> 1, "One half.")
    MAX = constant(lambda f: f.nominal_max, "Orion's nominal maximum, which is the largest value only in FP64x64.")
    NaN = constant(lambda f: NEGATIVE_ZERO, "Negative zero, which Orion takes for not a number.")
    INF = constant(lambda f: INFINITY, "The raw magnitude 2^32 - 1, which Orion takes for infinity in every type.")
    POS_INF = constant(lambda f: INFINITY, "The same as `INF`.")
    NEG_INF = constant(lambda f: with_sign(INFINITY, True), "`INF` with the sign set.")

    def is_nan(self) -> bool:
        """Whether this is negative zero."""
        return self._code == NEGATIVE_ZERO

    def is_inf(self) -> bool:
        """Whether the raw magnitude is 2^32 - 1."""
        return self.mag == INFINITY

    def is_pos_inf(self) -> bool:
        """Whether this is `POS_INF`."""
        return self.is_inf() and not self.sign

    def is_neg_inf(self) -> bool:
        """Whether this is `NEG_INF`."""
        return self.is_inf() and self.sign

    def _whole_within(self, largest: int, operation: str) -> int:
        if abs(int(self)) > largest:
            panic = CairoPanic(UNWRAP_FAILED, f"Orion converts the magnitude first, and it is above {largest}")
            raise name_operation(panic, operation, self.raw_text)
        return int(self)

    def into_i32(self) -> int:
        """The whole part. Panics from a magnitude of 2^31."""
        return self._whole_within(I32.format.high, "into_i32")

    def try_into_i8(self) -> int | None:
        """The whole part. Panics for magnitudes of 128 to 255, and is `None` only above those."""
        return None if abs(int(self)) > U8.format.high else self._whole_within(I8.format.high, "try_into_i8")


def _size_of(source: type[Integer], value: int | Integer) -> int:
    """cubit subtracts from 0 within the integer's own type, where the least value has no opposite."""
    whole = source(value)
    return int(0 - whole if whole < 0 else whole)


def _from_integer(source: type[Integer], summary: str) -> Constructor[[int | Integer]]:
    def convert(cls: Any, value: int | Integer) -> Any:
        return cls.new_unscaled(_size_of(source, value), value < 0)

    convert.__doc__ = summary
    return classmethod(convert)


class CubitFixed(Fixed):
    """What cubit's FixedTrait has and Orion's lacks."""

    __slots__ = ()

    @classmethod
    def from_unscaled_felt(cls, value: int) -> Self:
        """A signed whole number. It is scaled as a felt, so modulo P, and then panics if it does not fit."""
        return cls.from_felt((FELT.code(value) * cls.format.one - FELT.low) % PRIME + FELT.low)

    from_u8 = _from_integer(U8, "`into` from a u8.")
    from_u16 = _from_integer(U16, "`into` from a u16.")
    from_u32 = _from_integer(U32, "`into` from a u32.")
    from_u64 = _from_integer(U64, "`into` from a u64. Panics if it does not fit.")
    from_i8 = _from_integer(I8, "`into` from an i8. Panics on the least one, which cubit negates.")
    from_i16 = _from_integer(I16, "`into` from an i16. Panics on the least one, which cubit negates.")
    from_i32 = _from_integer(I32, "`into` from an i32. Panics on the least one, which cubit negates.")
    from_i64 = _from_integer(I64, "`into` from an i64. Panics if it does not fit, and on the least one.")

    @classmethod
    def try_from_u256(cls, value: int | Integer) -> Self | None:
        """`try_into` from a u256. It is `None` only from 2^128; below that, what does not fit panics."""
        if _size_of(U256, value) > U128.format.high:
            return None
        if value > cls.format.max_magnitude:
            raise CairoPanic(UNWRAP_FAILED, "cubit converts the u256 to a u64, and it does not fit")
        return cls.new_unscaled(value)

    def pack(self) -> int:
        """The felt that a contract stores: the magnitude, with the sign as the next bit."""
        return self.mag + (int(self.sign) << self.format.magnitude_bits)

    @classmethod
    def unpack(cls, value: int) -> Self:
        """The reverse of `pack`. The sign is set only if all that lies above the magnitude is exactly 1."""
        felt, bits = FELT.code(value) % PRIME, cls.format.magnitude_bits
        if felt >> 2 * bits:
            raise name_operation(CairoPanic(UNWRAP_FAILED, "the felt is no u128"), "unpack", str(value))
        return cls._of(with_sign(felt & cls.format.max_magnitude, felt >> bits == 1))


class FP16x16(OrionFixed):
    """A 32-bit magnitude with 16 fraction bits."""

    __slots__ = ()
    format = formats.FP16X16

    def widen(self) -> "FP16x16W":
        """The same value with a 64-bit magnitude."""
        return FP16x16W._of(self._code)


class FP8x23(OrionFixed):
    """A 32-bit magnitude with 23 fraction bits."""

    __slots__ = ()
    format = formats.FP8X23

    def widen(self) -> "FP8x23W":
        """The same value with a 64-bit magnitude."""
        return FP8x23W._of(self._code)


class FP16x16W(OrionFixed):
    """FP16x16 with a 64-bit magnitude."""

    __slots__ = ()
    format = formats.FP16X16_WIDE

    def narrow(self) -> FP16x16 | None:
        """The same value with a 32-bit magnitude, or `None` if it does not fit."""
        return FP16x16._of(self._code) if self.mag <= FP16x16.format.max_magnitude else None


class FP8x23W(OrionFixed):
    """FP8x23 with a 64-bit magnitude."""

    __slots__ = ()
    format = formats.FP8X23_WIDE

    def narrow(self) -> FP8x23 | None:
        """The same value with a 32-bit magnitude, or `None` if it does not fit."""
        return FP8x23._of(self._code) if self.mag <= FP8x23.format.max_magnitude else None


class FP32x32(OrionFixed):
    """A 64-bit magnitude with 32 fraction bits."""

    __slots__ = ()
    format = formats.FP32X32


class FP64x64(OrionFixed):
    """A 128-bit magnitude with 64 fraction bits."""

    __slots__ = ()
    format = formats.FP64X64


class CubitF64(CubitFixed):
    """cubit's `f64`: FP32x32 with a repaired `sin_fast`, and with series behind `sin` and its kin."""

    __slots__ = ()
    format = formats.CUBIT_F64

    def widen(self) -> "CubitF128":
        """The same value as an `f128`."""
        return CubitF128(self.mag << 32, self.sign)

    @classmethod
    def try_from_u128(cls, value: int | Integer) -> Self | None:
        """`try_into` from a u128. It is `None` only from 2^64, and panics from 2^32."""
        return cls.new_unscaled(value) if _size_of(U128, value) <= U64.format.high else None

    @classmethod
    def try_from_i128(cls, value: int | Integer) -> Self | None:
        """`try_into` from an i128. It is `None` only from a magnitude of 2^64, and panics from 2^32."""
        size = _size_of(I128, value)
        return cls.new_unscaled(size, value < 0) if size <= U64.format.high else None


class CubitF128(CubitFixed):
    """cubit's `f128`: FP64x64 with a repaired `sin_fast`, and with series behind `sin` and its kin."""

    __slots__ = ()
    format = formats.CUBIT_F128

    def narrow(self) -> CubitF64 | None:
        """The value truncated to an `f64`, or `None` if it does not fit. The sign stays, even on zero."""
        return None if self.mag >> 96 else CubitF64(self.mag >> 32, self.sign)

    from_u128 = _from_integer(U128, "`into` from a u128. Panics if it does not fit.")
    from_i128 = _from_integer(I128, "`into` from an i128. Panics if it does not fit, and on the least one.")
