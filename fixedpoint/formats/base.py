"""Element types. Each value of a type is held as one integer, its *code*."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fixedpoint.formats.primitives import fit_integer, multiply_integers, require
from fixedpoint.panics import DIVISION_BY_ZERO, UNWRAP_FAILED

Codes: TypeAlias = NDArray[Any]
OneOrMany = TypeVar("OneOrMany", int, Codes)

FORMATS: dict[str, "Format"] = {}
"""Every element type by name. The set is open: making a `Format` adds it."""

ALIASES: dict[str, "Format"] = {}
"""Other names in lower case, such as NumPy's `int8`. They are read and never written."""

PRIME = 2**251 + 17 * 2**192 + 1


@dataclass(frozen=True, eq=False, repr=False)
class Format:
    """An element type. As NumPy's dtypes do, it equals its name and its number class."""

    name: str
    low: int
    high: int
    """The least and the greatest code."""
    storage: np.dtype[Any]

    def __post_init__(self) -> None:
        if FORMATS.setdefault(self.name, self) is not self:
            raise ValueError(f"there is already a type named {self.name}")

    @property
    def native(self) -> np.dtype[Any] | None:
        """The NumPy type that holds these values as they are, if there is one."""
        return None if self.storage.hasobject else self.storage

    def element(self, code: int) -> Any:
        """The Python value of a code."""
        return code

    def code(self, element: Any) -> int:
        """The code of a Python value, which must be of this type and in its range."""
        if isinstance(element, bool) or not isinstance(element, int | np.integer):
            raise TypeError(f"expected an integer for {self.name}, got {type(element).__name__}")
        if not self.low <= (code := operator.index(element)) <= self.high:
            raise ValueError(f"{code} is outside {self.name}, which holds {self.low} to {self.high}")
        return code

    def raw_text(self, code: int) -> str:
        """The sign and raw magnitude in decimal."""
        return str(code)

    def raw_value(self, code: OneOrMany) -> OneOrMany:
        """The value in raw units, which has no negative zero."""
        return code

    def code_of_raw(self, raw: OneOrMany) -> OneOrMany:
        """The reverse of `raw_value`."""
        return raw

    def values(self, codes: Codes) -> NDArray[Any]:
        """The values of some codes, in one of NumPy's own types."""
        return codes

    def pack(self, codes: Any) -> Codes:
        """Valid codes as an array. It holds Python integers where one is too large for `storage`."""
        try:
            return np.asarray(codes, self.storage)
        except OverflowError:
            return np.asarray(codes, object)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return self.name == other
        return self is other or (isinstance(other, type) and getattr(other, "format", None) is self)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_format, (self.name,)


class BoolFormat(Format):
    def element(self, code: int) -> bool:
        return bool(code)

    def code(self, element: Any) -> int:
        if not isinstance(element, bool | np.bool_):
            raise TypeError(f"expected True or False, got {type(element).__name__}")
        return int(element)

    def raw_text(self, code: int) -> str:
        return "true" if code else "false"


class NumberFormat(Format):
    """A type with Orion's arithmetic. The methods are algorithms on codes, which run plain or compiled.

    Codes order and compare exactly as Orion's values do, and zero's code is 0, so `<` and `==` need no method.
    """

    @cached_property
    def one(self) -> int:
        raise NotImplementedError

    @property
    def nominal_range(self) -> tuple[int, int]:
        """The codes of `NumberTrait::min_value` and `max_value`, which may lie well inside the range."""
        raise NotImplementedError

    def add(self, a: int, b: int) -> int:
        raise NotImplementedError

    def sub(self, a: int, b: int) -> int:
        raise NotImplementedError

    def mul(self, a: int, b: int) -> int:
        raise NotImplementedError

    def div(self, a: int, b: int) -> int:
        raise NotImplementedError

    def from_i8(self, value: int) -> int:
        """Cairo's `value.into()`."""
        raise NotImplementedError

    def to_i8(self, a: int) -> int:
        """Cairo's `a.try_into().unwrap()`."""
        raise NotImplementedError


class IntegerFormat(NumberFormat):
    """One of Cairo's integer types. A code is the value itself."""

    @cached_property
    def one(self) -> int:
        return 1

    @property
    def nominal_range(self) -> tuple[int, int]:
        return max(self.low, -self.high), self.high

    @cached_property
    def zero_divisor(self) -> str:
        """Cairo 2.6 cannot divide signed integers, so Orion does that itself and has its own text."""
        return "divisor cannot be 0" if self.low else DIVISION_BY_ZERO

    def add(self, a: int, b: int) -> int:
        return fit_integer(self, a + b, "add")

    def sub(self, a: int, b: int) -> int:
        return fit_integer(self, a - b, "sub")

    def mul(self, a: int, b: int) -> int:
        return multiply_integers(self, a, b)

    def div(self, a: int, b: int) -> int:
        require(self, b != 0, self.zero_divisor, "a division by zero")
        quotient = self.mul(a, -1 if a < 0 else 1) // max(self.mul(b, -1 if b < 0 else 1), 1)
        # Orion's signed division (numbers.cairo, I32Div) finds its sign from the product, which can overflow.
        return -quotient if self.low < 0 and self.mul(a, b) < 0 else quotient

    def from_i8(self, value: int) -> int:
        return value

    def to_i8(self, a: int) -> int:
        require(self, -128 <= a <= 127, UNWRAP_FAILED, "the result is outside i8")
        return a


def _integer(name: str) -> IntegerFormat:
    bits, signed = int(name[1:]), name[0] == "i"
    low = -(1 << bits - 1) if signed else 0
    return IntegerFormat(name, low, low + (1 << bits) - 1, np.dtype(f"{name[0]}{bits // 8}" if bits <= 64 else object))


I8, I16, I32, I64 = map(_integer, ("i8", "i16", "i32", "i64"))
U8, U16, U32, U64, U128 = map(_integer, ("u8", "u16", "u32", "u64", "u128"))
BOOL = BoolFormat("bool", 0, 1, np.dtype(bool))
FELT = Format("felt252", -(PRIME // 2), PRIME // 2, np.dtype(object))
ALIASES.update({f.storage.name: f for f in (I8, I16, I32, I64, U8, U16, U32, U64)})


class HasFormat(Protocol):
    format: ClassVar[Any]


DTypeLike: TypeAlias = Format | str | type[HasFormat] | type[bool]


def as_format(dtype: DTypeLike) -> Format:
    """The format that a name or alias, in any letter case, or a number class stands for."""
    if isinstance(dtype, Format):
        return dtype
    if isinstance(dtype, str):
        name = dtype.lower()
        # The class FP16x16W is the type fp16x16wide, and CubitF64 is cubit_f64.
        found = FORMATS.get(name) or FORMATS.get(f"{name}ide") or FORMATS.get(name.replace("cubit", "cubit_"))
        if (found := found or ALIASES.get(name)) is None:
            raise ValueError(f"unknown type {dtype[:40]!r}; the types are {', '.join(FORMATS)}")
        return found
    found = BOOL if dtype is bool else getattr(dtype, "format", None)
    if not isinstance(found, Format):
        raise TypeError(f"expected a type's name or class, such as 'i8' or FP16x16, got {dtype!r}")
    return found
