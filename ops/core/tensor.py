"""The Tensor: a shape, an element type and immutable data."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fixedpoint import CairoPanic, DTypeLike, Fixed, Format, Integer
from fixedpoint.formats import (
    BOOL,
    FORMATS,
    I64,
    NEGATIVE_ZERO,
    Codes,
    FixedFormat,
    IntegerFormat,
    Stored,
    as_fixed_format,
    as_format,
    code_of,
    computable,
    holds_python_ints,
    is_long,
    reals,
    stored_alike,
    to_long,
)
from fixedpoint.formats.comparisons import choose, compare
from ops.core.methods import METHODS, NUMBER_TYPES, OperatorMethods
from ops.limits import MAX_DIMENSION, MAX_RANK, check_rank

Shape: TypeAlias = tuple[int, ...]
_Many: TypeAlias = "slice | EllipsisType | list[Any] | NDArray[Any] | Tensor | None"
"""An index that leaves an axis."""

_LONG_FROM = 64  # Fewer elements mostly take the plain path, which wants Python's integers.
_SHOWN = 12  # A repr shows at most this many elements.


class WrongShape(CairoPanic, ValueError):
    """Data does not fill its shape: Orion's panic, and a `ValueError` as well."""


class Tensor(OperatorMethods):
    """An immutable tensor with an explicit shape and flat, row-major data. `==` compares shape and bits.

    >>> a = Tensor((2, 2), [1, 2, 3, 4], "i8")
    >>> a[1, 0], a[1], list(a.data)
    (3, Tensor((2,), [3, 4], 'i8'), [1, 2, 3, 4])
    >>> print(a.T.astype("fp16x16") / 8 - 1)
    [[-0.875 -0.625]
     [ -0.75   -0.5]]
    """

    __slots__ = ("_python_ints", "dtype", "shape", "stored")
    shape: Shape
    dtype: Format
    stored: Stored
    """The elements' codes, perhaps long, for kernels and for moving them: a read-only, C-contiguous array."""
    _python_ints: Codes

    def __new__(cls, shape: Iterable[int], data: Iterable[Any], dtype: DTypeLike | None = None) -> "Tensor":
        """`dtype` may be left out where the data are fixed-point numbers or Cairo's integers, which show it."""
        dimensions = checked_shape(shape)
        elements = list(data)
        if dtype is None and not (elements and isinstance(elements[0], Fixed | Integer)):
            raise TypeError("name the dtype: only fixed-point numbers and Cairo's integers show theirs")
        f = as_format(type(elements[0]) if dtype is None else dtype)
        return _wrap_checked(from_flat(dimensions, f.pack([f.code(element) for element in elements]), f).stored, f)

    @staticmethod
    def from_numpy(array: ArrayLike, *, copy: bool = True) -> "Tensor":
        """An array's elements, in its own type. `copy=False` shares a contiguous array: do not change it."""
        source = np.asarray(array)
        native = source.dtype.newbyteorder("=")
        f = next((f for f in FORMATS.values() if f.native is not None and f.native == native), None)
        if f is None:
            raise TypeError(f"no tensor type holds NumPy's {source.dtype}; for fixed point use Tensor.from_float")
        return _wrap_checked(np.array(source, native, order="C", copy=copy or None).view(f.storage), f)

    @staticmethod
    def from_mag_sign(mags: ArrayLike, signs: ArrayLike, dtype: DTypeLike) -> "Tensor":
        """Raw magnitudes and their signs, as Cairo holds them. Negative zeros are kept."""
        f = as_fixed_format(dtype)
        magnitudes, negative = _integers(mags, 0, f.max_magnitude, f), _integers(signs, 0, 1, f, "sign").astype(bool)
        if magnitudes.shape != negative.shape:
            raise ValueError(f"the magnitudes have shape {magnitudes.shape} and the signs {negative.shape}")
        return _wrap_checked(np.where(negative, np.asarray(~magnitudes, magnitudes.dtype), magnitudes), f)

    @staticmethod
    def from_raw(raw: ArrayLike, dtype: DTypeLike) -> "Tensor":
        """Signed raw values: the value times 2^fraction_bits, or for an integer type the value itself."""
        f = as_format(dtype)
        if not isinstance(f, FixedFormat):
            return _wrap_checked(_integers(raw, f.low, f.high, f), f)
        values = _integers(raw, -f.max_magnitude, f.max_magnitude, f)
        values -= values < 0
        return _wrap_checked(values, f)

    @staticmethod
    def from_float(values: ArrayLike, dtype: DTypeLike, rounding: reals.Rounding = "truncate") -> "Tensor":
        """Truncate, or round to `"nearest"`, as `Fixed.from_float` does. Raises `ValueError` on what does not fit."""
        f = as_fixed_format(dtype)
        return _wrap_checked(reals.codes_of_floats(f, values, rounding), f)

    def to_numpy(self) -> NDArray[Any]:
        """A read-only array of the elements. Fixed point has `to_raw`, `to_float`, `mag` and `sign` instead."""
        if self.dtype.native is None:
            raise TypeError(f"NumPy has no type for {self.dtype}; use to_raw(), to_float(), or mag and sign")
        return self.codes.view(self.dtype.native)

    def to_raw(self, *, lose_negative_zero: bool = False) -> NDArray[Any]:
        """Signed raw values. Raises `ValueError` if there is a negative zero, unless told to make it 0."""
        if not isinstance(self.dtype, FixedFormat):
            return self.codes.copy()
        if not lose_negative_zero and (self.codes == NEGATIVE_ZERO).any():
            raise ValueError("a raw integer cannot hold negative zero: use mag and sign, or lose_negative_zero=True")
        raw = self.codes.astype(object) if self.codes.min(initial=0) == -(1 << 63) else self.codes.copy()
        raw += self.sign
        return raw

    def to_float(self) -> NDArray[np.float64]:
        """The nearest float64 to each value. Raises `TypeError` for a complex type."""
        if isinstance(self.dtype, FixedFormat):
            return reals.floats_of_codes(self.dtype, self.stored)
        if np.iscomplexobj(values := self.dtype.values(self.codes)):
            raise TypeError(f"a float would lose the imaginary part of {self.dtype}; use to_numpy()")
        return values.astype(np.float64)

    def astype(self, dtype: DTypeLike, rounding: reals.Rounding = "truncate") -> "Tensor":
        """The same values in another type, rounded as by `from_float`. Raises `ValueError` on what does not fit.

        Negative zero stays so in a fixed-point type. As a `bool`, all but zero is true.
        """
        if (f := as_format(dtype)) is self.dtype:
            return self
        if not all(g is BOOL or isinstance(g, FixedFormat | IntegerFormat) for g in (self.dtype, f)):
            raise TypeError(f"there is no cast from {self.dtype} to {f}; go through to_numpy() or to_float()")
        if f is BOOL:
            return wrap(compare(np.not_equal, self.stored, self.dtype.pack(0)), f)
        raw = reals.rescaled(self.to_raw(lose_negative_zero=True).ravel(), self.dtype, f, rounding)
        codes = Tensor.from_raw(raw, f).stored.reshape(self.shape)
        if isinstance(f, FixedFormat) and isinstance(self.dtype, FixedFormat):
            codes = choose(np.asarray(self.codes == NEGATIVE_ZERO), f.pack(NEGATIVE_ZERO), codes)
        return wrap(codes, f)

    def item(self) -> Any:
        """The element of a tensor that has just one."""
        if self.size != 1:
            raise ValueError(f"item() needs one element, and the shape is {list(self.shape)}")
        return self.data[0]

    def tolist(self) -> Any:
        """The elements in nested lists."""
        return np.asarray(self).tolist()

    def reshape(self, *shape: int | Sequence[int], allowzero: bool | None = None) -> "Tensor":
        """NumPy's `reshape(2, -1)` or `reshape((2, -1))`. With `allowzero` after the list, as in Cairo, Orion's."""
        if allowzero is None and len(shape) == 2 and type(shape[1]) is bool:
            return self.reshape(shape[0], allowzero=shape[1])
        if allowzero is not None:
            reshaped: Tensor = METHODS["reshape"](self, *shape, allowzero)
            return reshaped
        return _wrap_checked(self.stored.reshape(*shape), self.dtype)  # type: ignore[arg-type]

    @property
    def T(self) -> "Tensor":
        """The axes in reverse order."""
        return wrap(self.stored.T, self.dtype)

    @property
    def mag(self) -> NDArray[Any]:
        """The raw magnitudes: unsigned integers of the type's width, or Python integers where that is 128 bits."""
        bits = as_fixed_format(self.dtype).magnitude_bits
        magnitudes = np.where(self.sign, np.asarray(~self.codes, self.codes.dtype), self.codes)
        return magnitudes.astype(f"u{bits // 8}" if bits <= 64 else object)

    @property
    def sign(self) -> NDArray[np.bool_]:
        """True where the sign is set, as it is for negative zero."""
        as_fixed_format(self.dtype)
        return np.asarray((self.stored["high"] if is_long(self.stored) else self.stored) < 0)

    @property
    def codes(self) -> Codes:
        """The elements' codes, for NumPy to compute with: a read-only, C-contiguous array of this shape."""
        if (stored := self.stored).dtype.kind != "V":
            return stored
        if not hasattr(self, "_python_ints"):
            object.__setattr__(self, "_python_ints", computable(stored))
            self._python_ints.flags.writeable = False
        return self._python_ints

    @property
    def data(self) -> "Elements":
        return Elements(self.stored.reshape(-1), self.dtype)

    @property
    def size(self) -> int:
        return self.stored.size

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return len(self.stored)

    @overload
    def __getitem__(
        self, index: "_Many | tuple[_Many, *tuple[Any, ...]] | tuple[*tuple[Any, ...], _Many]"
    ) -> "Tensor": ...
    @overload
    def __getitem__(self, index: SupportsIndex | tuple[Any, ...]) -> Any: ...
    def __getitem__(self, index: Any) -> Any:
        """NumPy's indexing: an element where every axis has an integer, and otherwise a tensor."""
        if isinstance(index, str):  # NumPy would pick a half of each long code.
            raise IndexError(f"a tensor is indexed as a NumPy array of numbers is, not by {index[:40]!r}")
        picked = self.stored[index]
        return wrap(picked, self.dtype) if isinstance(picked, np.ndarray) else self.dtype.element(code_of(picked))

    def __iter__(self) -> Iterator[Any]:
        """Along the first axis."""
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        """Whether any element has these bits or, given a tensor, any slice along the first axis."""
        if isinstance(value, Tensor):
            return any(value == part for part in self)
        try:
            return bool(compare(np.equal, self.stored, self.dtype.pack(exact_code(value, self.dtype))).any())
        except ValueError:  # it is outside the type
            return False

    def __bool__(self) -> NoReturn:
        raise TypeError("a tensor is neither true nor false; test its size or its data")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Where NumPy has no type for the elements, the array holds them as Python objects."""
        if self.dtype.native is not None:
            return np.array(self.to_numpy(), dtype, copy=copy)
        return np.array(np.array(list(self.data), object).reshape(self.shape), dtype, copy=copy or None)

    __array_ufunc__ = None  # Otherwise NumPy takes `array + tensor` apart element by element.

    def __eq__(self, other: object) -> bool:
        if isinstance(other, (*NUMBER_TYPES, list, tuple, np.ndarray)):
            advice = "t.equal(x) compares each element" if isinstance(other, NUMBER_TYPES) else "compare t.tolist()"
            raise TypeError(f"== compares two whole tensors, not a tensor and {type(other).__name__}; {advice}")
        if not isinstance(other, Tensor):
            return NotImplemented
        if self.dtype is not other.dtype:
            raise TypeError(f"== compares tensors of one type, not of {self.dtype} and {other.dtype}; use astype()")
        own, others = stored_alike([self.stored, other.stored])
        return np.array_equal(own, others)

    def __hash__(self) -> int:
        # Equal tensors may be stored in different ways.
        bits = tuple(self.codes.ravel().tolist()) if self.dtype.high > I64.high else self.stored.tobytes()
        return hash((self.dtype.name, self.shape, bits))

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Tensor is immutable")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return wrap, (self.stored, self.dtype)

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {self.data!r}, {self.dtype.name!r})"

    def __str__(self) -> str:
        """Rows of exact decimals, laid out and shortened as NumPy's print options say."""
        if self.dtype.native is not None:
            return str(self.to_numpy())
        data, texts, width = self.data, dict[int, str](), 0

        def text(place: Any) -> str:
            return texts.setdefault(int(place), str(data[place])).rjust(width)

        places = np.arange(self.size).reshape(self.shape)
        np.array2string(places, formatter={"int": text})  # This first pass finds the elements that are shown.
        width = max(map(len, texts.values()), default=0)
        return np.array2string(places, formatter={"int": text})


class Elements(Sequence[Any]):
    """A tensor's elements, flat and read-only. It equals a list or tuple of the same values."""

    def __init__(self, codes: Codes, dtype: Format) -> None:
        self._codes, self._dtype = codes, dtype

    def __len__(self) -> int:
        return len(self._codes)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> "Elements": ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Elements(self._codes[index], self._dtype)
        return self._dtype.element(code_of(self._codes[index]))

    def __iter__(self) -> Iterator[Any]:
        return map(self._dtype.element, computable(self._codes).tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Elements | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        if len(self) <= _SHOWN:
            return repr(list(self))
        return f"[{', '.join([*map(repr, self[:3]), '...', *map(repr, self[-3:])])}]"


class _Unfinished(OperatorMethods):
    """A tensor while its fields are set, which takes half as long as going around `Tensor.__setattr__`."""

    __slots__ = Tensor.__slots__


def wrap(codes: Any, dtype: Format) -> Tensor:
    """A tensor that takes over an array of valid codes, or a single one. This is how operators make their results."""
    if type(codes) is not np.ndarray or (codes.dtype is not dtype.storage and not is_long(codes)):
        codes = np.asarray(codes) if isinstance(codes, np.void) else dtype.pack(codes)
    if not (codes.flags.c_contiguous and codes.flags.aligned):
        codes = codes.copy()
    return adopt(codes, codes.shape, dtype)


def adopt(codes: Codes, shape: Shape, dtype: Format) -> Tensor:
    """`wrap` for a contiguous array that is already stored as it should be, and is flat or has this shape."""
    codes.setflags(False)  # type: ignore[call-arg]  # `write`, by position since that is twice as quick
    tensor: Any = _Unfinished()
    tensor.shape, tensor.dtype = shape, dtype
    tensor.stored = codes if codes.ndim == len(shape) else codes.reshape(shape)
    tensor.__class__ = Tensor
    return tensor  # type: ignore[no-any-return]


def row_of(tensor: Tensor, row: int) -> Tensor:
    """One index of the first axis, which is a tensor even at rank 0. Its view is already contiguous and read-only."""
    part: Any = _Unfinished()
    part.shape, part.dtype, part.stored = _row_shape(tensor.shape), tensor.dtype, tensor.stored[row, ...]
    part.__class__ = Tensor
    return part  # type: ignore[no-any-return]


@lru_cache(64)
def _row_shape(shape: Shape) -> Shape:
    """Rows share one tuple, which halves the garbage collector's work on many of them."""
    return shape[1:]


def from_flat(shape: Sequence[int], codes: Codes, dtype: Format) -> Tensor:
    """Orion's `TensorTrait::new`, which panics unless the codes fill the shape."""
    if prod(shape) != codes.size:
        raise WrongShape("wrong tensor shape", f"shape {list(shape)} needs {prod(shape)} elements, not {codes.size}")
    return wrap(codes.reshape(shape), dtype)


def exact_code(value: Any, f: Format) -> int:
    """The code of an element, or of an `int` that is converted exactly."""
    return f.code(f.number.exactly(value) if isinstance(f, FixedFormat) else value)


def checked_shape(shape: Iterable[int]) -> Shape:
    dimensions = tuple(map(operator.index, shape))
    check_rank(dimensions)
    if dimensions and not 0 <= min(dimensions) <= max(dimensions) <= MAX_DIMENSION:
        raise ValueError(f"a dimension is 0 to {MAX_DIMENSION}, and the shape is {list(dimensions)}")
    return dimensions


def _wrap_checked(codes: Codes, dtype: Format) -> Tensor:
    """`wrap` for a user's array, whose shape is unchecked, and which may well be given to many kernels."""
    if codes.ndim > MAX_RANK or not 0 < codes.size <= MAX_DIMENSION:
        checked_shape(codes.shape)
    has_kernels = dtype.kernel_widths or isinstance(dtype, IntegerFormat)
    if holds_python_ints(codes) and codes.size >= _LONG_FROM and has_kernels:
        with suppress(OverflowError):
            codes = to_long(codes)
    return wrap(codes, dtype)


def _integers(values: ArrayLike, low: int, high: int, f: Format, what: str = "raw value") -> Codes:
    """A range-checked copy of some integers, stored as the codes of `f` are."""
    # Left to itself, NumPy reads a list of both small and 64-bit integers as floats.
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if holds_python_ints(array):
        array = np.array([operator.index(value) for value in array.ravel().tolist()], object).reshape(array.shape)
    elif array.dtype.kind not in "iub":
        raise TypeError(f"each {what} is an integer, and these are {array.dtype}")
    least, greatest = int(array.min(initial=0)), int(array.max(initial=0))
    if least < low or greatest > high:
        raise ValueError(f"a {what} of {f} is {low} to {high}, not {least if least < low else greatest}")
    lowest = -I64.high if isinstance(f, FixedFormat) else I64.low  # A negative raw value's code is one less.
    fits = f.storage.kind != "i" or lowest <= least <= greatest <= I64.high
    return array.astype(f.storage if fits else object, order="C")
