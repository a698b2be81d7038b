"""Indexing a tuple or a list of a user's function, and what its loops go over."""

import operator
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fixedpoint.compiled.users.arithmetic import bits_of, on_ints, require_within, whole_value
from fixedpoint.compiled.users.emitter import Emitter, Junction
from fixedpoint.compiled.users.values import (
    LONG_INTEGER,
    Items,
    Refusal,
    Variable,
    as_variable,
    described,
    shape_of,
    with_leaves,
)

_POSITION = ir.IntType(64)
_LARGEST_IN_RANGE = 1 << 100  # No sum of such ends, steps and positions can overflow.


def item(emitter: Emitter, sequence: Any, index: Any) -> Any:
    """`sequence[index]`, which may be a `Fork`."""
    if not isinstance(sequence, tuple | list):
        raise Refusal(f"it indexes {described(sequence)}")
    if type(index) is slice and index.step != 0:
        return sequence[index]
    builder, index, count = emitter.builder, whole_value(emitter, index), len(sequence)
    if not sequence or not (isinstance(index, Variable) or -count <= index < count):
        return emitter.leave_to_python()
    if not isinstance(index, Variable):
        return sequence[index]
    require_within(emitter, index, -count, count - 1)
    is_negative = builder.icmp_signed("<", index.bits, LONG_INTEGER(0))
    position = builder.select(is_negative, builder.add(index.bits, LONG_INTEGER(count)), index.bits)
    return _chosen(emitter, sequence, position)


def _chosen(emitter: Emitter, sequence: Any, position: Any) -> Any:
    """The item at a position, or the first one if there is none."""
    builder, junction = emitter.builder, Junction(emitter.builder)
    cases = [builder.append_basic_block() for _ in sequence]
    switch = builder.switch(builder.trunc(position, _POSITION), cases[0])
    for place, (case, value) in enumerate(zip(cases, sequence, strict=True)):
        switch.add_case(place, case)
        builder.position_at_end(case)
        junction.arrive(with_leaves(as_variable, value))
    return junction.result()


class Loop:
    """Python's iterator in a `for`."""

    def __init__(self, emitter: Emitter, value: Any) -> None:
        self.builder, self.items = emitter.builder, _items_of(emitter, value)
        self.position = cgutils.alloca_once_value(self.builder, LONG_INTEGER(0))

    def advance(self) -> tuple[Any, Variable]:
        """The next item, and whether there is one."""
        position = self.builder.load(self.position)
        self.builder.store(self.builder.add(position, LONG_INTEGER(1)), self.position)
        return self.items.at(position), Variable(bool, self.builder.icmp_signed("<", position, self.items.count))


def _items_of(emitter: Emitter, value: Any) -> Items:
    if isinstance(value, Items):
        return value
    if type(value) is range:
        return range_of(emitter, value.start, value.stop, value.step)
    if not isinstance(value, tuple | list):
        raise Refusal(f"it loops over {described(value)}")
    if len({shape_of(with_leaves(as_variable, each)) for each in value}) > 1:
        raise Refusal("it loops over values that are not of one type")
    # `at` must give an item even where there is none.
    return Items(LONG_INTEGER(len(value)), partial(_chosen, emitter, value or [None]))


def length(emitter: Emitter, value: Any) -> Any:
    if isinstance(value, tuple | list):
        return len(value)
    if (items := _items_of(emitter, value)).is_iterator:
        raise Refusal("it takes the length of an iterator")
    return Variable(int, items.count)


def range_of(emitter: Emitter, *arguments: Any) -> Items:
    builder, given = emitter.builder, [whole_value(emitter, each) for each in arguments]
    start, stop = given[:2] if len(given) > 1 else (0, given[0])
    step = given[2] if len(given) == 3 else 1
    for each in (start, stop, step):
        require_within(emitter, each, -_LARGEST_IN_RANGE, _LARGEST_IN_RANGE)
    count, first, stride = map(bits_of, (emitter.inline(_length_of_range, start, stop, step), start, step))
    return Items(count, lambda position: Variable(int, builder.add(first, builder.mul(position, stride))))


def _length_of_range(start: int, stop: int, step: int) -> int:
    """This is compiled as a user's function is."""
    if step < 0:
        return max(0, -((stop - start) // -step))
    return max(0, -((start - stop) // step))


def zipped(emitter: Emitter, *values: Any) -> Items:
    builder, parts = emitter.builder, [_items_of(emitter, value) for value in values]
    count = reduce(lambda a, b: builder.select(builder.icmp_signed("<", a, b), a, b), [part.count for part in parts])
    return Items(count, lambda position: tuple(part.at(position) for part in parts), is_iterator=True)


def enumerated(emitter: Emitter, value: Any, start: Any = 0) -> Items:
    items, first = _items_of(emitter, value), whole_value(emitter, start)

    def at(position: Any) -> tuple[Any, Any]:
        return on_ints(emitter, operator.add, first, Variable(int, position)), items.at(position)

    return Items(items.count, at, is_iterator=True)


def backwards(emitter: Emitter, value: Any) -> Items:
    if (items := _items_of(emitter, value)).is_iterator:
        raise Refusal("it reverses an iterator")
    last = emitter.builder.sub(items.count, LONG_INTEGER(1))
    return Items(items.count, lambda position: items.at(emitter.builder.sub(last, position)), is_iterator=True)
