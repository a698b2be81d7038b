"""The floating-point element types. A code is a bit pattern, so a copy keeps every NaN's payload."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf, isnan, nan
from numbers import Complex, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedpoint import Format
from fixedpoint.formats import Codes, register


@dataclass(frozen=True, eq=False, repr=False)
class FloatFormat(Format):
    """A type that NumPy has. Its elements are Python's floats; `Tensor.from_raw` and `to_raw` carry the bits."""

    numpy_name: str

    @cached_property
    def native(self) -> np.dtype[Any] | None:
        return np.dtype(self.numpy_name)

    def values(self, codes: Codes) -> NDArray[Any]:
        """The exact values, in one of NumPy's own types."""
        return codes.view(np.dtype(self.numpy_name))

    def codes_of(self, values: NDArray[Any]) -> Codes:
        """The code of each value that the type holds exactly, and some code for any other."""
        with np.errstate(all="ignore"):
            return values.astype(self.native).view(self.storage)

    def element(self, code: int) -> Any:
        return self.values(self.pack([code])).item()

    def code(self, element: Any) -> int:
        """The nearest value's code. A finite number may not become infinite."""
        is_complex = self is COMPLEX64
        if isinstance(element, bool) or not isinstance(element, Complex if is_complex else Real):
            raise TypeError(f"expected a number for {self.name}, got {type(element).__name__}")
        try:
            value = complex(element)
        except OverflowError:
            raise ValueError(f"the number is outside {self.name}") from None
        code: int = self.nearest_codes(np.array([value if is_complex else value.real])).item()
        return code

    def nearest_codes(self, values: NDArray[Any]) -> Codes:
        """`code` for each of a flat array of floats."""
        codes = self.codes_of(values)
        if (overflowed := np.isfinite(values) > np.isfinite(self.values(codes))).any():
            raise ValueError(f"{values[overflowed.argmax()]} is outside {self.name}")
        return codes


class ShortFloatFormat(FloatFormat):
    """The top half of a float32, which NumPy lacks. ml_dtypes supplies the type that arrays of it have."""

    @cached_property
    def native(self) -> np.dtype[Any] | None:
        if not self.numpy_name:
            return None
        try:
            import ml_dtypes
        except ImportError:
            return None
        scalar: type[np.generic] = getattr(ml_dtypes, self.numpy_name)
        return np.dtype(scalar)

    def values(self, codes: Codes) -> NDArray[Any]:
        return np.left_shift(codes, 16, dtype=np.uint32).view(np.float32)

    def codes_of(self, values: NDArray[Any]) -> Codes:
        return (F32.codes_of(values) >> 16).astype(np.uint16)

    def code(self, element: Any) -> int:
        """The value must be exact, since devices and libraries round into these types in different ways."""
        value = F64.element(F64.code(element))
        code: int = self.codes_of(np.array([value])).item()
        if not (self.element(code) == value or (isnan(value) and isnan(self.element(code)))):
            raise ValueError(f"{self.name} does not hold {element} exactly; Tensor.from_raw takes bit patterns")
        return code


@dataclass(frozen=True, eq=False, repr=False)
class TinyFloatFormat(ShortFloatFormat):
    """A type of eight bits or four, a byte to each element. Every one of its values is also a bfloat16."""

    rule: Callable[[int], float]
    """The value of a code."""

    @cached_property
    def _values(self) -> NDArray[np.float32]:
        return np.array([self.rule(code) for code in range(self.high + 1)], np.float32)

    @cached_property
    def _codes_by_bfloat16(self) -> Codes:
        codes = np.zeros(1 << 16, np.uint8)
        codes[BFLOAT16.codes_of(self._values)] = np.arange(self.high + 1)
        return codes

    def values(self, codes: Codes) -> NDArray[Any]:
        return self._values[codes]

    def codes_of(self, values: NDArray[Any]) -> Codes:
        return self._codes_by_bfloat16[BFLOAT16.codes_of(values)]


def _minifloat(code: int, exponent_bits: int, mantissa_bits: int, bias: int) -> float:
    """A sign, an exponent and a mantissa as in IEEE 754, with subnormals but no special values."""
    upper, mantissa = divmod(code, 1 << mantissa_bits)
    negative, exponent = divmod(upper, 1 << exponent_bits)
    size = ((1 if exponent else 0) + mantissa / (1 << mantissa_bits)) * 2.0 ** (max(exponent, 1) - bias)
    return -size if negative else size


def _e5m2(code: int) -> float:
    """The top half of a float16."""
    return float(F16.element(code << 8))


def _e4m3fn(code: int) -> float:
    return nan if code & 0x7F == 0x7F else _minifloat(code, 4, 3, bias=7)


def _e8m0(code: int) -> float:
    return nan if code == 0xFF else 2.0 ** (code - 127)


_HIFLOAT8_SPECIALS = {0x00: 0.0, 0x80: nan, 0x6F: inf, 0xEF: -inf}
_HIFLOAT8_EXPONENT_WIDTHS = {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}


def _hifloat8(code: int) -> float:
    """A sign, a prefix that gives the exponent's width, the exponent, and a mantissa in what is left."""
    if code in _HIFLOAT8_SPECIALS:
        return _HIFLOAT8_SPECIALS[code]
    sign, bits = -1 if code & 0x80 else 1, f"{code & 0x7F:07b}"
    for prefix, width in _HIFLOAT8_EXPONENT_WIDTHS.items():
        if bits.startswith(prefix):
            field, mantissa = bits[len(prefix) :][:width], bits[len(prefix) + width :]
            exponent = int(f"{'-' if field[0] == '1' else ''}1{field[1:]}", 2) if width else 0
            return sign * int(f"1{mantissa}", 2) * 2.0 ** (exponent - len(mantissa))
    return sign * 2.0 ** ((code & 7) - 23)


def _patterns(bits: int) -> tuple[int, int, np.dtype[Any]]:
    return 0, (1 << bits) - 1, np.dtype(f"u{max(bits // 8, 1)}")


def _tiny(name: str, bits: int, numpy_name: str, rule: Callable[[int], float], *layouts: str) -> TinyFloatFormat:
    """Libraries write a layout such as e4m3 after many prefixes."""
    prefixes = ("", f"float{bits}_", f"float{bits}", f"fp{bits}_", f"f{bits}_", f"f{bits}")
    aliases = [prefix + layout for prefix in prefixes for layout in (name, *layouts)]
    return register(TinyFloatFormat(name, *_patterns(bits), numpy_name, rule), *aliases)


# `Tensor.from_numpy` tries the types in this order, so an array of NumPy's own never loads ml_dtypes.
F16 = register(FloatFormat("f16", *_patterns(16), "float16"), "float16", "half")
F32 = register(FloatFormat("f32", *_patterns(32), "float32"), "float32", "float")
F64 = register(FloatFormat("f64", *_patterns(64), "float64"), "float64", "double")
COMPLEX64 = register(FloatFormat("complex64", *_patterns(64), "complex64"), "c64")
BFLOAT16 = register(ShortFloatFormat("bfloat16", *_patterns(16), "bfloat16"), "bf16")
HIFLOAT8 = register(TinyFloatFormat("hifloat8", *_patterns(8), "", _hifloat8), "hif8")
E5M2 = _tiny("e5m2", 8, "float8_e5m2", _e5m2)
E4M3FN = _tiny("e4m3fn", 8, "float8_e4m3fn", _e4m3fn, "e4m3")
E8M0 = _tiny("e8m0", 8, "float8_e8m0fnu", _e8m0, "e8m0fnu")
E1M2 = _tiny("e1m2", 4, "", lambda code: _minifloat(code, 1, 2, bias=1))
E2M1 = _tiny("e2m1", 4, "float4_e2m1fn", lambda code: _minifloat(code, 2, 1, bias=1), "e2m1fn")

FLOAT8 = (HIFLOAT8, E5M2, E4M3FN, E8M0)
FLOAT4 = (E1M2, E2M1)
