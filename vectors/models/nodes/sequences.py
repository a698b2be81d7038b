"""Nodes on sequences. The length of each is known beforehand, so it is a list of values."""

from collections.abc import Sequence

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.terms import Term
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule


def _items(node: Builder) -> list[Value]:
    return node[0].items or []


def _position(node: Builder, index: int, length: int, last: int) -> tuple[Value, int | None]:
    """The position in a sequence, by default `last`, as a scalar. If it is constant, also its index from the start."""
    given = node.optional(index) or node.conversion.constant(last)
    if given.size != 1:
        raise Unsupported("it is not valid: a position is one number")
    position = Term(node, given).reshaped(()).value
    if position.constant is None:
        return position, None
    if not -length <= (place := int(position.constant)) <= last:
        raise Unsupported(f"it is not valid: a sequence of {length} has no position {place}")
    return position, place + length if place < 0 else place


def _called(node: Builder, name: str, *arguments: object, like: Sequence[Value], is_known: bool = True) -> list[Value]:
    """A call whose results are the values `like`. If a position is computed, any of the tensors may be any result."""
    if len({value.element for value in like}) > 1:
        raise Unsupported("it is not valid: the tensors of a sequence have one type")
    is_known = is_known or len({value.shape for value in _items(node)}) == 1
    results = node.call_many(f"sequence.{name}", *arguments, dtype=like[0].format, count=len(like))
    for result, value in zip(results, like, strict=True):
        result.element, result.shape = value.element, value.shape if is_known else None
    return results


@rule("SequenceEmpty")
def empty(node: Builder) -> list[Value]:
    """Orion's empty sequence holds a tensor, so it is not called."""
    return []


@rule("SequenceConstruct")
def construct(node: Builder) -> list[Value]:
    return _called(node, "sequence_construct", list(node), like=list(node))


@rule("SequenceLength")
def length(node: Builder) -> Value:
    """The length is known beforehand, so it is a constant and needs no call."""
    return node.conversion.constant(np.int64(len(_items(node))))


@rule("SequenceAt")
def at(node: Builder) -> list[Value]:
    items = _items(node)
    position, place = _position(node, 1, len(items), len(items) - 1)
    return _called(node, "sequence_at", items, position, like=[items[place or 0]], is_known=place is not None)


@rule("SequenceInsert")
def insert(node: Builder) -> list[Value]:
    """Orion's insertion cannot append, so the longer sequence is then constructed."""
    items = _items(node)
    position, place = _position(node, 2, len(items), len(items))
    if place is None:
        raise Unsupported("its position is computed, and Orion cannot insert at the end")
    longer = [*items[:place], node[1], *items[place:]]
    if place == len(items):
        return _called(node, "sequence_construct", longer, like=longer)
    return _called(node, "sequence_insert", items, node[1], position, like=longer)


@rule("SequenceErase")
def erase(node: Builder) -> list[Value]:
    items = _items(node)
    position, place = _position(node, 1, len(items), len(items) - 1)
    rest = [item for index, item in enumerate(items) if index != (place or 0)]
    return _called(node, "sequence_erase", items, position, like=rest, is_known=place is not None) if rest else []


@rule("ConcatFromSequence")
def concat(node: Builder) -> Value:
    """Orion refuses a single tensor, and counts a negative new axis in its own way."""
    terms, is_new = [Term(node, item) for item in _items(node)], node.flag("new_axis")
    if not terms:
        raise Unsupported("it is not valid: the sequence is empty")
    first, given = terms[0], node.attribute("axis")
    axis = range(first.rank + 1 if is_new else first.rank)[given]
    length = len(terms) if is_new else sum(term.shape[axis] for term in terms)
    shape = (*first.shape[:axis], length, *first.shape[axis if is_new else axis + 1 :])
    if len(terms) == 1:
        return first.reshaped(shape).value
    return first.made("sequence.concat_from_sequence", terms, axis, int(is_new), shape=shape).value
