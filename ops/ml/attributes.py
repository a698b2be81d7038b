"""A model's lists, which may be long and are given again with each row. Each is checked and packed only once."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import Fixed, Format
from fixedpoint.formats import U32, Codes, FixedFormat, Stored, holds_python_ints, to_long
from ops.core.kinds import ELEMENT, CountKind, Kind, ListKind, TextKind
from ops.core.tensor import Elements, Tensor

_MOST_REMEMBERED_LISTS = 1024
_MOST_REMEMBERED_ITEMS = 1 << 24


class Packed(Sequence[int]):
    """A checked list as a read-only array of codes, or for an enum of its variants' numbers. It hashes by content."""

    def __init__(self, codes: Codes) -> None:
        codes.flags.writeable = False
        self.codes = codes

    @cached_property
    def stored(self) -> Stored:
        """The codes as kernels take them."""
        return for_kernels(self.codes)

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(self.codes.tolist()) if holds_python_ints(self.codes) else self.codes.tobytes())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and np.array_equal(self.codes, other.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> Any:
        return self.codes.item(index)

    def unpacked(self, item: Kind, dtype: Format) -> list[Any]:
        """The items, which are of this kind, as a caller gives them."""
        codes: list[int] = self.codes.tolist()
        if isinstance(item, TextKind):
            return [item.variants[code] for code in codes]
        return codes if isinstance(item, CountKind) else list(map(dtype.element, codes))


def for_kernels(codes: Codes) -> Stored:
    """Python's integers as long codes, where those hold them, so that no call has to convert them again."""
    with suppress(OverflowError):
        return to_long(codes) if holds_python_ints(codes) else codes
    return codes


class _Remembered(NamedTuple):
    given: Any
    """The caller's list. It is kept alive, so that no other object takes its id."""
    contents: Any
    kind: ListKind
    dtype: Format
    packed: Packed


_remembered: dict[int, _Remembered] = {}


def _contents(given: Any) -> Any:
    """Something that compares equal for as long as a list or an array is not changed in place."""
    if isinstance(given, np.ndarray):
        return given.shape, given.dtype, given.tolist() if holds_python_ints(given) else given.tobytes()
    return given if isinstance(given, list) else None


class AttributeKind(ListKind):
    """A `Span`, for which Python may also pass a NumPy array or a tensor of rank 1."""

    def accept(self, value: Any, dtype: Format) -> Packed:
        if type(value) is Packed:
            return value
        known, contents = _remembered.get(id(value)), _contents(value)
        if known and known.kind is self and known.dtype is dtype and known.contents == contents:
            return known.packed
        packed = Packed(self._codes(value, dtype))
        items = sum(len(entry.packed) for entry in list(_remembered.values())) if len(packed) > 1000 else 0
        if len(_remembered) >= _MOST_REMEMBERED_LISTS or items >= _MOST_REMEMBERED_ITEMS:
            _remembered.clear()
        _remembered[id(value)] = _Remembered(value, value[:] if contents is value else contents, self, dtype, packed)
        return packed

    def _codes(self, value: Any, dtype: Format) -> Codes:
        if not isinstance(value, list | tuple | range | Elements | np.ndarray | Tensor):
            raise TypeError(f"expected a list, an array or a tensor, got {type(value).__name__}")
        if isinstance(value, np.ndarray | Tensor) and value.ndim != 1:
            raise ValueError(f"expected one dimension, got shape {list(value.shape)}")
        if isinstance(item := self.item, TextKind):
            texts = value.tolist() if isinstance(value, np.ndarray) else value
            numbers = {text: item.variants.index(item.accept(text, dtype)) for text in dict.fromkeys(texts)}
            return np.fromiter(map(numbers.__getitem__, texts), np.int64, len(texts))
        return _usizes(value) if isinstance(item, CountKind) else _numbers(value, dtype)


def _usizes(value: Any) -> Codes:
    if isinstance(value, Tensor) and not isinstance(value.dtype, FixedFormat):
        value = value.to_numpy()
    if value.dtype.kind in "iu" if isinstance(value, np.ndarray) else {*map(type, value)} <= {int}:
        with suppress(OverflowError):
            codes = np.array(value, np.int64)
            if not (codes >> 32).any():
                return codes
    return np.array([U32.code(item) for item in value], np.int64)


def _numbers(value: Any, f: Format) -> Codes:
    if isinstance(value, Tensor):
        if value.dtype is not f:
            raise TypeError(f"expected a tensor of {f}, got one of {value.dtype}")
        return value.codes
    try:
        return f.pack([f.code(item) for item in value])
    except TypeError as error:
        raise TypeError(f"{error}; Tensor.from_float converts a list of floats") from None


USIZES = AttributeKind(CountKind(U32))
NUMBERS = AttributeKind(ELEMENT)

Usizes: TypeAlias = Annotated[Sequence[int] | NDArray[Any] | Tensor, USIZES]
Numbers: TypeAlias = Annotated[Sequence[Fixed] | Tensor, NUMBERS]
