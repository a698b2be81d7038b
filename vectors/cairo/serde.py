"""Values to felts and back, by Cairo's `Serde` or in the nested form of the runners that do without it.

In Serde, a Span is its length and then its items; a tensor is its shape and its data, both Spans; fixed point is the
magnitude and then the sign; a u256 is its low half and then its high; an Option is 0 and the value, or 1 alone.
The nested form has a struct's fields in a row, and a list for each array.
"""

import operator
from collections import deque
from collections.abc import Iterable, Sequence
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


def to_felts(value: Any, cairo_type: TypeLike | None = None) -> list[int]:
    """What `value.serialize` appends, as integers from 0 to P - 1. Only an Option needs its type named.

    >>> from fixedpoint import FP16x16
    >>> to_felts(Tensor.from_float([1.5, -2], FP16x16)), to_felts(None, "Option<i8>")
    ([1, 2, 2, 98304, 0, 131072, 1], [1])
    """
    kind = shown_kind(value) if cairo_type is None else as_kind(cairo_type)
    return [felt % PRIME for felt in signed_felts(kind, value)]


def signed_felts(kind: Kind, value: Any) -> list[int]:
    """`to_felts`, with -x for P - x."""
    match kind:
        case ElementKind() | CountKind():
            return _element_felts([format_of(kind).code(value)], format_of(kind))
        case TensorKind():
            tensor = kind.accept(value, FELT)
            return [tensor.ndim, *tensor.shape, tensor.size, *data_felts(tensor)]
        case TextKind():
            return [kind.variants.index(value) if kind.variants else int.from_bytes(value.encode())]
        case OptionKind():
            return [NONE] if value is None else [SOME, *signed_felts(kind.item, value)]
        case ListKind():
            return [len(value), *(felt for item in value for felt in signed_felts(kind.item, item))]
        case TupleKind():
            return [felt for pair in zip(kind.items, value, strict=True) for felt in signed_felts(*pair)]
    raise unknown_kind(kind)


def data_felts(tensor: Tensor) -> list[int]:
    return _element_felts(tensor.codes.ravel().tolist(), tensor.dtype)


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
    reader = _Reader([felt if isinstance(felt, int) else operator.index(felt) for felt in felts])
    value = reader.value(as_kind(cairo_type))
    if reader.position < len(reader.felts):
        raise BadInput(f"there are {len(reader.felts)} felts, and the value ends after {reader.position}")
    return value


class _Reader:
    def __init__(self, felts: Sequence[int]) -> None:
        self.felts, self.position = felts, 0

    def value(self, kind: Kind) -> Any:
        match kind:
            case ElementKind() | CountKind():
                return format_of(kind).element(self._codes(1, format_of(kind))[0])
            case TensorKind():
                return self._tensor(format_of(kind))
            case OptionKind():
                return None if self._number("an Option's variant", NONE) == NONE else self.value(kind.item)
            case ListKind():
                return [self.value(kind.item) for _ in range(self._number("a length", U32.high))]
            case VecKind():
                return kind.accept(map(self.value, kind.items), FELT)
            case TupleKind():
                return tuple(map(self.value, kind.items))
        raise unknown_kind(kind)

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

    def _take(self, count: int) -> Sequence[int]:
        start, self.position = self.position, self.position + count
        if self.position > len(self.felts):
            raise BadInput(f"the value needs at least {plural(self.position, 'felt')}, not {len(self.felts)}")
        return self.felts[start : self.position]


def _in_range(felts: Sequence[int], what: str, low: int, high: int, *, words: bool = False) -> list[int]:
    """The felts as signed integers. `words` allows the true and false that some runners print."""
    if not words and bool in map(type, felts):
        raise BadInput(f"{what} is a number, not true or false")
    values = [felt - PRIME if FELT.high < felt < PRIME else felt for felt in felts]
    if values and not low <= min(values) <= max(values) <= high:
        wrong = next(value for value in values if not low <= value <= high)
        raise BadInput(f"{what} is {brief(low)} to {brief(high)}, not {brief(wrong)}")
    return values


def nested(kind: Kind, value: Any) -> Items:
    """A value as it lies in Cairo's memory, with a list in place of each array's two addresses."""
    match kind:
        case TensorKind():
            tensor = kind.accept(value, format_of(kind))
            return [list(tensor.shape), data_felts(tensor)]
        case ListKind():
            return [[cell for item in value for cell in nested(kind.item, item)]]
        case OptionKind():
            return [NONE, *[0] * memory_cells(kind.item)] if value is None else [SOME, *nested(kind.item, value)]
        case TupleKind():
            return [cell for pair in zip(kind.items, value, strict=True) for cell in nested(*pair)]
        case TextKind(variants=variants) if len(variants) > 2:
            # An enum of three or more variants stores a jump offset, not the variant's index (Sierra's `enm.rs`).
            return [2 * (len(variants) - variants.index(value)) - 1]
        case ElementKind() | CountKind() | TextKind():
            return signed_felts(kind, value)
    raise unknown_kind(kind)


def serialized(kind: Kind, items: Items) -> list[int]:
    """The Serde felts of a value that was printed nested. There an Option shows as `None` or as its value."""
    queue, felts = deque(items), list[int]()
    _serialize(kind, queue, felts)
    if queue:
        raise BadInput(f"there are {len(items)} items, and the value ends after {len(items) - len(queue)}")
    return felts


def is_flat(items: Items) -> bool:
    return {*map(type, items)} <= {int, bool}


def _serialize(kind: Kind, queue: deque[Any], felts: list[int]) -> None:
    match kind:
        case TensorKind() if queue and isinstance(queue[0], PrintedMatrix):
            felts += _matrix_felts(queue.popleft(), felts_per_element(format_of(kind)))
        case TensorKind():
            shape, data = _numbers(_next_list(queue)), _numbers(_next_list(queue))
            count, odd = divmod(len(data), felts_per_element(format_of(kind)))
            if odd:
                raise BadInput(f"each element is a magnitude and a sign, and there are {len(data)} items")
            felts += [len(shape), *shape, count, *data]
        case ListKind():
            inner, length = deque(_next_list(queue)), len(felts)
            felts.append(0)
            while inner:
                _serialize(kind.item, inner, felts)
                felts[length] += 1
        case OptionKind() if queue and queue[0] is None:
            queue.popleft()
            felts.append(NONE)
        case OptionKind():
            felts.append(SOME)
            _serialize(kind.item, queue, felts)
        case TupleKind():
            for item in kind.items:
                _serialize(item, queue, felts)
        case ElementKind() | CountKind():
            felts += _numbers([_next(queue) for _ in range(memory_cells(kind))])
        case _:
            raise unknown_kind(kind)


def _next(queue: deque[Any]) -> Any:
    if not queue:
        raise BadInput("the items end before the value does")
    return queue.popleft()


def _next_list(queue: deque[Any]) -> Items:
    if not isinstance(item := _next(queue), list):
        raise BadInput("there is a number where the type has an array")
    return item


def _numbers(items: Items) -> list[int]:
    if not is_flat(items):
        raise BadInput("there is an array or None where the type has a number")
    return items


def _matrix_felts(matrix: PrintedMatrix, felts_per_cell: int) -> list[int]:
    """The Serde felts of a tensor with the matrix's cells, and with zero in those that were never set."""
    cells, length, rows, columns = matrix
    if rows * columns > MAX_ELEMENTS:
        raise BadInput(f"a matrix has at most {MAX_ELEMENTS:,} cells, not {rows} by {columns}")
    if not max(cells, default=-1) + 1 == length <= rows * columns:
        raise BadInput(f"the matrix's cells do not fit its length of {length} and its size of {rows} by {columns}")
    felts = [0] * (rows * columns * felts_per_cell)
    for cell, value in cells.items():
        if len(value) != felts_per_cell:
            raise BadInput(f"cell {cell} has {plural(len(value), 'felt')}, not {felts_per_cell}")
        felts[cell * felts_per_cell : (cell + 1) * felts_per_cell] = value
    return [2, rows, columns, rows * columns, *felts]
