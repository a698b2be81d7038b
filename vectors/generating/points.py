"""The inputs of an operator that takes only numbers and vectors of them, as one code for each."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from math import ceil, floor
from typing import Any

from fixedpoint import Format
from fixedpoint.formats import FixedFormat
from ops.core.kinds import CountKind, ElementKind
from ops.cubit.vecs import VecKind
from ops.registry import Operator
from vectors.support.ranges import Range, Ranges, split_ends, with_ranges


def whole_ranges(operator: Operator, dtype: Format) -> list[Range]:
    """The whole type of each input. There are none if the operator also takes a tensor or the like."""
    found = []
    for parameter in operator.signature.parameters:
        name, kind = parameter.name, parameter.kind
        if isinstance(kind, VecKind):
            found += [(f"{name}.{axis}", dtype) for axis in "xyzw"[: len(kind.items)]]
        elif isinstance(kind, ElementKind | CountKind):
            found.append((name, kind.resolve(dtype)))
        else:
            return []
    return [Range(name, f, f.low, f.high, is_given=False) for name, f in found]


def narrowed(whole: Sequence[Range], given: Ranges, owner: str) -> list[Range]:
    """A range may be for many operators, so an integer, such as that of `fp.from_u8`, takes the part that it holds."""
    given = dict(given)
    for name, f, *_ in whole:
        if name in given and not isinstance(f, FixedFormat):
            with suppress(ArithmeticError, ValueError):  # `with_ranges` refuses what is no number.
                first, last = split_ends(given[name])
                low, high = max(Decimal(first or f.low), Decimal(f.low)), min(Decimal(last or f.high), Decimal(f.high))
                if low <= high:
                    given[name] = ceil(low), floor(high)
    return with_ranges(whole, given, owner)


def point_of(ranges: Sequence[Range], arguments: Iterable[Any]) -> tuple[int, ...]:
    numbers = [number for value in arguments for number in (value if isinstance(value, tuple | list) else [value])]
    return tuple(each.format.code(number) for each, number in zip(ranges, numbers, strict=True))


def arguments_at(operator: Operator, dtype: Format, ranges: Sequence[Range], point: Sequence[int]) -> list[Any]:
    numbers = (each.format.element(code) for each, code in zip(ranges, point, strict=True))
    kinds = [parameter.kind for parameter in operator.signature.parameters]
    return [k.accept(islice(numbers, len(k.items)), dtype) if isinstance(k, VecKind) else next(numbers) for k in kinds]
