"""Preparing a call once for each operator, type and shape, so that later calls skip the checks and the choices.

To prepare, the operator runs on *blank* tensors, which have a type and a shape but no data. If its whole work is one
step that knows blanks, such as `map_elements`, that step answers with a function of the real tensors. Any look at the
data ends the attempt. A prepared call gives `None` where it cannot answer, as on a panic, and the operator then runs.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from operator import attrgetter, call, itemgetter
from typing import Any, NoReturn, TypeAlias

from fixedpoint import CairoPanic, Format
from ops.core.kinds import CountKind, ElementKind, Kind, ListKind, OptionKind, TensorKind
from ops.core.signatures import Signature
from ops.core.tensor import Shape, Tensor

Run: TypeAlias = Callable[[Sequence[Tensor]], Tensor | None]
"""A prepared call, as a function of the operator's tensors."""

_MOST_CALLS = 256
_LARGE = 256  # elements. A smaller call is prepared only when it comes again.


class NeedsData(Exception):
    """This call cannot be prepared."""


class Blank(Tensor):
    """An operand that has no data yet, or the result of a step on such operands."""

    operands: Sequence[Tensor] = ()
    run: Run | None = None

    @classmethod
    def of(cls, shape: Shape, dtype: Format, operands: Sequence[Tensor] = (), run: Run | None = None) -> "Blank":
        blank = object.__new__(cls)
        for name, value in {"shape": shape, "dtype": dtype, "operands": operands, "run": run}.items():
            object.__setattr__(blank, name, value)
        return blank

    @property
    def stored(self) -> NoReturn:  # type: ignore[override]
        raise NeedsData

    @property
    def size(self) -> int:
        return prod(self.shape)


def _is_operand(kind: Kind) -> bool:
    """Whether a prepared call takes any data here. Scales, numbers and axes are fixed when it is prepared."""
    return _is_operand(kind.item) if isinstance(kind, ListKind) else isinstance(kind, TensorKind) and not kind.or_number


def _scale_key(value: Any) -> tuple[object, Any]:
    return (value.dtype.token, value.stored.item()) if type(value) is Tensor else (value.format.token, value._code)


def _tensors_key(tensors: Sequence[Any]) -> tuple[Any, ...]:
    """For the many operators that take one tensor or two and nothing else. It is four times as quick as a loop."""
    first, last = tensors[0], tensors[-1]
    return first.dtype.token, first.shape, last.dtype.token, last.shape


def _value_key(value: Any) -> tuple[type, Any]:
    return type(value), value  # or 1.0 and True would pass for 1


def _list_key(item_key: Callable[[Any], Any], values: Any) -> tuple[Any, ...]:
    if type(values) not in (list, tuple):
        raise TypeError
    return tuple(map(item_key, values))


def _key_function(kind: Kind) -> Callable[[Any], Any] | None:
    """What tells two arguments apart. On one that the operator would refuse, it raises or gives a key of its own."""
    if isinstance(kind, TensorKind):
        return _scale_key if kind.or_number else attrgetter("dtype.token", "shape")
    if isinstance(kind, ListKind) and isinstance(kind.item, TensorKind) and (item_key := _key_function(kind.item)):
        return partial(_list_key, item_key)
    return (
        _value_key if isinstance(kind.item if isinstance(kind, OptionKind) else kind, ElementKind | CountKind) else None
    )


class PreparedCalls:
    """Those of one operator."""

    def __init__(self, signature: Signature) -> None:
        kinds = [parameter.kind for parameter in signature.parameters]
        self._signature, keys = signature, [key for kind in kinds if (key := _key_function(kind))]
        self._places = [place for place, kind in enumerate(kinds) if _is_operand(kind)]
        self._is_listed = any(isinstance(kinds[place], ListKind) for place in self._places)
        self.is_possible = len(keys) == len(kinds) and 0 < len(self._places) <= (1 if self._is_listed else 2)
        self._runs: dict[tuple[Any, ...], Run | bool] = {}
        """`True` for a call that was seen once, and `False` for one that cannot be prepared."""
        is_only_tensors = len(self._places) == len(kinds) and not self._is_listed
        self._key = _tensors_key if is_only_tensors else lambda arguments: tuple(map(call, keys, arguments))
        if self.is_possible:
            first = self._places[0]
            is_lone = len(self._places) == 1 and not self._is_listed
            self._operands = itemgetter(slice(first, first + 1)) if is_lone else itemgetter(*self._places)

    def replay(self, arguments: Sequence[Any]) -> Tensor | None:
        """Serve unchecked arguments, one for each parameter, if a call just like them has passed the checks before."""
        try:
            run = self._runs[self._key(arguments)]
        except (KeyError, AttributeError, TypeError, ValueError):
            return None
        return None if run is True or run is False else run(self._operands(arguments))

    def serve(self, dtype: Format, arguments: Sequence[Any]) -> Tensor | None:
        """Serve checked arguments, and prepare the call if it is worth that."""
        try:
            run = self._runs.get(key := self._key(arguments))
        except (ValueError, NeedsData):  # a scale for each index of an axis
            return None
        operands = self._operands(arguments)
        if any(type(x) is Blank for x in operands):  # one operator that is being prepared has called another
            return None
        if run is None and len(self._runs) >= _MOST_CALLS:
            self._runs.clear()
        if run is True or run is None:
            is_due = run or sum(x.size for x in operands) >= _LARGE
            run = self._runs[key] = self._prepare(dtype, arguments) if is_due else True
        return run(operands) if type(run) is not bool else None

    def _prepare(self, dtype: Format, arguments: Sequence[Any]) -> Run | bool:
        blanks = [Blank.of(x.shape, x.dtype) for x in self._operands(arguments)]
        replaced = dict(zip(self._places, [blanks] if self._is_listed else blanks, strict=True))
        try:
            result = self._signature.run(dtype, [replaced.get(place, value) for place, value in enumerate(arguments)])
        except (NeedsData, CairoPanic):
            return False
        is_one_step = type(result) is Blank and list(map(id, result.operands)) == list(map(id, blanks))
        return (is_one_step and result.run) or False
