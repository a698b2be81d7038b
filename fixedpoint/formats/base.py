"""What every element type has, and the table of the types by name."""

import numbers
import operator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fixedpoint.formats.storage import Codes

OneOrMany = TypeVar("OneOrMany", int, Codes)
AnyFormat = TypeVar("AnyFormat", bound="Format")

INTEGERS = (int, numbers.Integral)
"""Python's, NumPy's and Cairo's integers, for `isinstance`. Asking for `int` first is quicker."""

FORMATS: dict[str, "Format"] = {}
"""Every registered element type by name."""

ALIASES: dict[str, "Format"] = {}
"""Other names in lower case, such as NumPy's `int8`. They are read and never written."""


@dataclass(frozen=True, eq=False, repr=False)
class Format:
    """An element type. As NumPy's dtypes do, it equals its name and its number class."""

    name: str
    low: int
    high: int
    """The least and the greatest code."""
    storage: np.dtype[Any]

    plain_only: ClassVar[bool] = False
    """Whether its algorithms are never compiled. The deliberately wrong formats of `vectors.faults` set this."""

    @property
    def exceeds_machine(self) -> bool:
        """Whether its codes are too wide for NumPy's integers, so that NumPy holds them as Python's."""
        return self.storage.hasobject

    @cached_property
    def kernel_widths(self) -> tuple[int, ...]:
        """The widths, in bits, of the compiled primitives that are exact in this format."""
        return (64,) if self.high - self.low < 1 << 32 and not self.plain_only else ()  # a product must fit 64 bits

    @cached_property
    def token(self) -> object:
        """An object to use as a dictionary key in place of this format, whose own hash and `==` are slow."""
        return object()

    @property
    def native(self) -> np.dtype[Any] | None:
        """The NumPy type that holds these values as they are, if there is one."""
        return None if self.exceeds_machine else self.storage

    def element(self, code: int) -> Any:
        """The Python value of a code."""
        return code

    def code(self, element: Any) -> int:
        """The code of a Python value, which must be of this type and in its range."""
        if isinstance(element, bool) or not isinstance(element, INTEGERS):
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
        if FORMATS.get(self.name) is not self:
            raise TypeError(f"a format is pickled by its name, and this {self.name} is not registered")
        return as_format, (self.name,)


def register(f: AnyFormat, *aliases: str) -> AnyFormat:
    """Make a format known by its name, in cases and wherever a `dtype` is taken."""
    if FORMATS.setdefault(f.name, f) is not f:
        raise ValueError(f"there is already a type named {f.name}")
    ALIASES.update(dict.fromkeys(aliases, f))
    return f


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NumberFormat(Format):
    """A type with Orion's arithmetic. The methods are algorithms on codes, which run plain or compiled.

    Codes order and compare exactly as Orion's values do, and zero's code is 0, so `<` and `==` need no method.
    """

    one: int = field(init=False)
    quantize_clamp: int = -128
    qlinear_clamp: int = -128
    """The lower clamp of `quantize_linear`, and of the qlinear operators. Orion's conversion to i8 refuses -128."""
    eq_reads_data: bool = True
    """Whether Orion's `==` on tensors compares the elements. For some types it compares only the shapes."""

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


class NumberClass(Protocol):
    """`Scalar`, which this module cannot import."""

    @classmethod
    def ZERO(cls) -> Any: ...


DTypeLike: TypeAlias = Format | str | type[NumberClass] | type[bool]


def as_format(dtype: DTypeLike | None) -> Format:
    """The format that a name or alias, in any letter case, or a number class stands for."""
    if isinstance(dtype, Format):
        return dtype
    if isinstance(dtype, str):
        if (found := FORMATS.get(dtype.lower()) or ALIASES.get(dtype.lower())) is None:
            raise ValueError(f"unknown type {dtype[:40]!r}; the types are {', '.join(FORMATS)}")
        return found
    found = FORMATS["bool"] if dtype is bool else getattr(dtype, "format", None)
    if not isinstance(found, Format):
        raise TypeError(f"expected a type's name or class, such as 'i8' or FP16x16, got {dtype!r}")
    return found


def as_number_format(dtype: DTypeLike | None) -> NumberFormat:
    """`as_format`, where the type must have arithmetic."""
    if not isinstance(f := dtype if isinstance(dtype, Format) else as_format(dtype), NumberFormat):
        raise TypeError(f"expected a type of numbers, got {f}")
    return f
