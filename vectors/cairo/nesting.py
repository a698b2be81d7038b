"""Values as runners show and take them when they do not use Serde: struct fields in a row, and each array a list."""

from collections import deque
from typing import Any

from ops.core.kinds import (
    CountKind,
    ElementKind,
    Kind,
    ListKind,
    MatrixKind,
    OptionKind,
    TensorKind,
    TextKind,
    TupleKind,
)
from vectors.cairo.literals import Items, PrintedMatrix
from vectors.cairo.matrices import tensor_felts
from vectors.cairo.serde import NONE, SOME, data_felts, signed_felts
from vectors.cairo.types import felts_per_element, format_of, memory_cells, unknown_kind
from vectors.support.errors import BadInput


def nested(kind: Kind, value: Any) -> Items:
    """A value as it lies in Cairo's memory, with a list in place of each array's two addresses."""
    match kind:
        case MatrixKind():
            raise BadInput("no runner takes a MutMatrix as an argument, since it holds a dictionary")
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


def one_deep(items: Items, refusal: str) -> Items:
    """The items, for a runner that takes no array inside an array. `refusal` says what it would do with one."""
    if not all(is_flat(item) for item in items if isinstance(item, list)):
        raise BadInput(f"the arguments hold an array of arrays or tensors, which {refusal}")
    return items


def _serialize(kind: Kind, queue: deque[Any], felts: list[int]) -> None:
    match kind:
        case TensorKind() if queue and isinstance(queue[0], PrintedMatrix):
            felts += tensor_felts(queue.popleft(), felts_per_element(format_of(kind)))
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
