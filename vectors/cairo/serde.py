"""Values to felts and back, by Cairo's `Serde` or in the nested form of the runners that do without it.

In Serde, a Span is its length and then its items; a tensor is its shape and its data, both Spans; fixed point is the
magnitude and then the sign; a u256 is its low half and then its high; an Option is 0 and the value, or 1 alone.
The nested form has a struct's fields in a row, and a list for each array.
"""

import operator
from collections.abc import Iterable
from math import prod
from typing import Any, NamedTuple, TypeAlias

from fixedpoint import Format
from fixedpoint.formats import BOOL, FELT, PRIME, U32, U128, U256, FixedFormat
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind, TextKind, TupleKind
from ops.core.tensor import Tensor, wrap
from ops.cubit.vecs import VecKind
from ops.limits import MAX_RANK, check_size
from vectors.cairo.types import TypeLike, as_kind, felts_per_element, format_of, memory_cells, shown_kind, unknown_kind
from vectors.cases.case import MAX_ELEMENTS
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

SOME, NONE = 0, 1

Items: TypeAlias = list[Any]
"""A value in the nested form: integers, bools, `None`, printed matrices, and lists of these."""


class PrintedMatrix(NamedTuple):
    """A `MutMatrix`, as cairo1-run prints it."""

    cells: dict[int, Items]
    """The cells that were set, by their number."""
    length: int
    """The number of cells up to the last one that was set."""
    rows: int
    columns: int

    def arrays(self, felts_per_cell: int) -> tuple[Items, Items]:
        """The shape and the data of a tensor with these cells, and with zero in those that were never set."""
        cells, length, rows, columns = self
        if rows * columns > MAX_ELEMENTS:
            raise BadInput(f"a matrix has at most {MAX_ELEMENTS:,} cells, not {rows} by {columns}")
        if not max(cells, default=-1) + 1 == length <= rows * columns:
            raise BadInput(f"the matrix's cells do not fit its length of {length} and its size of {rows} by {columns}")
        for cell, value in cells.items():
            if len(value) != felts_per_cell:
                raise BadInput(f"cell {cell} has {plural(len(value), 'felt')}, not {felts_per_cell}")
        zero = [0] * felts_per_cell
        return [rows, columns], [felt for cell in range(rows * columns) for felt in cells.get(cell, zero)]


def to_felts(value: Any, cairo_type: TypeLike | None = None) -> list[int]:
    """What `value.serialize` appends, as integers from 0 to P - 1. Only an Option needs its type named.

    >>> from fixedpoint import FP16x16
    >>> to_felts(Tensor.from_float([1.5, -2], FP16x16)), to_felts(None, "Option<i8>")
    ([1, 2, 2, 98304, 0, 131072, 1], [1])
    """
    kind = shown_kind(value) if cairo_type is None else as_kind(cairo_type)
    return [felt % PRIME for felt in signed_felts(kind, value)]


def signed_felts(kind: Kind, value: Any, *, nested: bool = False) -> Items:
    """`to_felts`, with -x for P - x. A `nested` value is as in Cairo's memory, with a list in place of each array."""
    match kind:
        case ElementKind() | CountKind():
            return _element_felts([format_of(kind).code(value)], format_of(kind))
        case TensorKind():
            tensor = kind.accept(value, FELT)
            data = _element_felts(tensor.codes.ravel().tolist(), tensor.dtype)
            return [list(tensor.shape), data] if nested else [tensor.ndim, *tensor.shape, tensor.size, *data]
        case TextKind(variants=variants) if nested and len(variants) > 2:
            # An enum of three or more variants stores a jump offset, not the variant's index (Sierra's `enm.rs`).
            return [2 * (len(variants) - variants.index(value)) - 1]
        case TextKind():
            return [kind.variants.index(value) if kind.variants else int.from_bytes(value.encode())]
        case OptionKind() if value is None:
            return none_in_memory(kind) if nested else [NONE]
        case OptionKind():
            return [SOME, *signed_felts(kind.item, value, nested=nested)]
        case ListKind():
            felts = [felt for item in value for felt in signed_felts(kind.item, item, nested=nested)]
            return [felts] if nested else [len(value), *felts]
        case TupleKind():
            return [felt for pair in zip(kind.items, value, strict=True) for felt in signed_felts(*pair, nested=nested)]
    raise unknown_kind(kind)


def none_in_memory(kind: OptionKind) -> list[int]:
    """`None` is padded to the size of `Some`."""
    return [NONE, *[0] * memory_cells(kind.item)]


def _element_felts(codes: list[int], f: Format) -> list[int]:
    if f is U256:
        return [half for code in codes for half in (code & U128.high, code >> 128)]
    if not isinstance(f, FixedFormat):
        return list(map(int, codes))
    felts = [0] * (2 * len(codes))
    felts[::2] = [~code if code < 0 else code for code in codes]
    felts[1::2] = [1 if code < 0 else 0 for code in codes]
    return felts


def from_felts(felts: Iterable[int], cairo_type: TypeLike) -> Any:
    """The value that some felts hold, with -x and P - x alike. Raises `BadInput` unless they are exactly one value.

    >>> from_felts([1, 2, 2, -128, PRIME - 1], "Tensor<i8>")
    Tensor((2,), [-128, -1], 'i8')
    """
    integers = [felt if isinstance(felt, bool) else operator.index(felt) for felt in felts]
    return _Reader(integers).whole(as_kind(cairo_type))


def from_nested(items: Items, kind: Kind) -> Any:
    """`from_felts` for a value that was printed nested. There an Option shows as `None` or as its value."""
    return _NestedReader(items).whole(kind)


def is_flat(items: Items) -> bool:
    return {*map(type, items)} <= {int, bool}


class _Reader:
    def __init__(self, items: Items) -> None:
        self.items, self.position = items, 0

    def whole(self, kind: Kind) -> Any:
        value = self.value(kind)
        if self.position < len(self.items):
            raise BadInput(f"there are {len(self.items)} items, and the value ends after {self.position}")
        return value

    def value(self, kind: Kind) -> Any:
        match kind:
            case ElementKind() | CountKind():
                return format_of(kind).element(self._codes(1, format_of(kind))[0])
            case TensorKind():
                return self._tensor(format_of(kind))
            case OptionKind():
                return self._option(kind.item)
            case ListKind():
                return self._list(kind.item)
            case VecKind():
                return kind.accept(map(self.value, kind.items), FELT)
            case TupleKind():
                return tuple(map(self.value, kind.items))
        raise unknown_kind(kind)

    def _option(self, item: Kind) -> Any:
        if self._number("an Option's variant", NONE) == NONE:
            return None
        if (value := self.value(item)) is None:
            raise BadInput("this is Some(None), which JSON and Python cannot tell from None")
        return value

    def _list(self, item: Kind) -> list[Any]:
        return [self.value(item) for _ in range(self._number("a length", U32.high))]

    def _tensor(self, f: Format) -> Tensor:
        shape = _in_range(self._take(self._number("a rank", MAX_RANK)), "a dimension", 0, U32.high)
        if (count := self._number("an element count", U32.high)) != prod(shape):
            raise BadInput(f"shape {shape} needs {prod(shape)} elements, and the count is {count}")
        codes = self._codes(count, f)
        try:
            check_size(shape)
        except ValueError as error:
            raise BadInput(str(error)) from None
        return wrap(f.pack(codes).reshape(shape), f)

    def _codes(self, count: int, f: Format) -> list[int]:
        felts = self._take(count * felts_per_element(f))
        if f is U256:
            halves = _in_range(felts, "a half of a u256", 0, U128.high)
            return [low + (high << 128) for low, high in zip(halves[::2], halves[1::2], strict=True)]
        if not isinstance(f, FixedFormat):
            return _in_range(felts, f"an element of {f}", f.low, f.high, words=f is BOOL)
        signs = _in_range(felts[1::2], "a sign", 0, 1, words=True)
        magnitudes = _in_range(felts[::2], f"a magnitude of {f}", 0, f.max_magnitude)
        return [~magnitude if sign else magnitude for magnitude, sign in zip(magnitudes, signs, strict=True)]

    def _number(self, what: str, most: int) -> int:
        return _in_range(self._take(1), what, 0, most)[0]

    def _take(self, count: int) -> Items:
        start, self.position = self.position, self.position + count
        if self.position > len(self.items):
            raise BadInput(f"the value needs at least {plural(self.position, 'item')}, not {len(self.items)}")
        return self.items[start : self.position]


class _NestedReader(_Reader):
    """An array is one item here, and neither its length nor an Option's variant is written."""

    def _option(self, item: Kind) -> Any:
        if self.items[self.position : self.position + 1] != [None]:
            return self.value(item)
        if isinstance(item, OptionKind):
            raise BadInput("this may be None or Some(None)")
        return self._take(1)[0]

    def _list(self, item: Kind) -> list[Any]:
        inner, values = _NestedReader(_array(self._take(1)[0])), []
        while inner.position < len(inner.items):
            values.append(inner.value(item))
        return values

    def _tensor(self, f: Format) -> Tensor:
        first, width = self._take(1)[0], felts_per_element(f)
        if isinstance(first, PrintedMatrix):
            shape, data = first.arrays(width)
        else:
            shape, data = _array(first), _array(self._take(1)[0])
        if len(data) % width:
            raise BadInput(f"each element is a magnitude and a sign, and there are {len(data)} items")
        return _Reader([len(shape), *shape, len(data) // width, *data])._tensor(f)


def _array(item: Any) -> Items:
    if not isinstance(item, list):
        raise BadInput("there is a number where the type has an array")
    return item


def _in_range(felts: Items, what: str, low: int, high: int, *, words: bool = False) -> list[int]:
    """The felts as signed integers. `words` allows the true and false that some runners print."""
    if not is_flat(felts):
        raise BadInput("there is an array or None where the type has a number")
    if not words and bool in map(type, felts):
        raise BadInput(f"{what} is a number, not true or false")
    values = [felt - PRIME if FELT.high < felt < PRIME else felt for felt in felts]
    if values and not low <= min(values) <= max(values) <= high:
        wrong = next(value for value in values if not low <= value <= high)
        raise BadInput(f"{what} is {brief(low)} to {brief(high)}, not {brief(wrong)}")
    return values
