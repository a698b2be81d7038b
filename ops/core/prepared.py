"""Preparing a call once for each operator, type and shape, so that later calls skip the checks and the choices.

An operator's *shortcut* does the preparing. It is given `T` and the operator's arguments, in which the tensors are
*blank*: they have a type and a shape but no data. It returns a function of the real data, or `None` if it has none
for these arguments. That function gives `None` where it cannot answer, as on a panic, and the operator then runs.

Of scales and zero points only the type is fixed, since they may be new on every call. So the shortcut of an operator
that takes them returns a function from their codes to a prepared call.

An operator whose whole work is one `map_elements` or `map_pairs` needs to declare no shortcut: see `single_step`.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import LONG, Stored, code_of
from ops.core.call_keys import Reader, reader, role_of
from ops.core.kinds import ListKind, Signature
from ops.core.tensor import Shape, Tensor

PreparedCall: TypeAlias = Callable[[tuple[Stored, ...]], Tensor | None]
"""It takes the stored codes of the operator's tensors."""
ForScales: TypeAlias = Callable[[tuple[int, ...]], PreparedCall]
"""It takes the codes of the scales and zero points, in the order of the arguments."""
Shortcut: TypeAlias = Callable[..., PreparedCall | ForScales | None]

_MOST_CALLS = 512
_LARGE = 256  # A call on fewer elements is prepared only when it comes again.


class _NeedsData(Exception):
    """Something has looked at the data of a blank tensor."""


class Blank(Tensor):
    """An operand that has no data yet, or the result of an elementwise step on such operands."""

    operands: Sequence[Tensor]
    call: PreparedCall | None
    """The step that gives this result from the real operands."""

    @classmethod
    def of(cls, shape: Shape, dtype: Format, operands: Sequence[Tensor] = (), call: PreparedCall | None = None) -> Self:
        blank = object.__new__(cls)
        for name, value in {"shape": shape, "dtype": dtype, "operands": operands, "call": call}.items():
            object.__setattr__(blank, name, value)
        return blank

    @property
    def stored(self) -> NoReturn:  # type: ignore[override]
        raise _NeedsData

    @property
    def size(self) -> int:
        return prod(self.shape)


def single_step(result: Any, blanks: Sequence[Tensor]) -> PreparedCall | None:
    """The prepared call of some work that ran on blanks, if it was one elementwise step on just those, in order."""
    if type(result) is Blank and list(map(id, result.operands)) == list(map(id, blanks)):
        return result.call
    return None


class _CallsByScales(dict[tuple[Any, ...], PreparedCall]):
    """The calls for one shape, by the stored items of their scales. A missing one is made when it is asked for."""

    _filled: ClassVar[list["_CallsByScales"]] = []
    """Each is listed once for every call that it holds, so that one limit bounds the memory of all their tables."""

    def __init__(self, for_scales: ForScales) -> None:
        self._for_scales = for_scales

    def __missing__(self, items: tuple[Any, ...]) -> PreparedCall:
        codes = items
        if tuple in map(type, items):  # A long code comes as its two words.
            codes = tuple(item if type(item) is int else code_of(np.array(item, LONG)[()]) for item in items)
        if len(self._filled) >= _MOST_CALLS:
            for calls in self._filled:
                calls.clear()
            self._filled.clear()
        self._filled.append(self)
        call = self[items] = self._for_scales(codes)
        return call


class PreparedCalls:
    """The prepared calls of one operator."""

    def __init__(self, signature: Signature, shortcut: Shortcut | None) -> None:
        kinds = [parameter.kind for parameter in signature.parameters]
        self._signature, self._shortcut, self._roles = signature, shortcut, tuple(map(role_of, kinds))
        self._places = [place for place, role in enumerate(self._roles) if role == "operand"]
        self._listed = tuple(place for place, kind in enumerate(kinds) if isinstance(kind, ListKind))
        may_be_one_step = 0 < len(self._places) <= 2 and not self._listed and "scale" not in self._roles
        self.is_possible = None not in self._roles and (shortcut is not None or may_be_one_step)
        self._calls: dict[tuple[Any, ...], Any] = {}
        """What the shortcut gave, or `None` for a call that was seen once, or `False` if it cannot be prepared."""
        self._readers: dict[int, Reader] = {}
        """There is a reader for each length of the call's lists."""
        self.replay = self._reader(0).replay if self.is_possible and not self._listed else self._replay_lists
        """Serve unchecked arguments, one for each parameter, if a call just like them has passed the checks before."""

    def _reader(self, length: int) -> Reader:
        if (found := self._readers.get(length)) is None:
            if len(self._readers) >= _MOST_CALLS:
                self._readers.clear()
            found = self._readers[length] = reader(self._roles, self._listed, length, self._calls)
        return found

    def _replay_lists(self, arguments: Sequence[Any]) -> Tensor | None:
        try:
            found = self._readers[len(arguments[self._listed[0]])]
        except (LookupError, TypeError):
            return None
        return found.replay(arguments)

    def serve(self, dtype: Format, arguments: Sequence[Any]) -> Tensor | None:
        """Serve checked arguments, and prepare the call if it is worth that."""
        key_of, replay = self._reader(len(arguments[self._listed[0]]) if self._listed else 0)
        operands = [x for place in self._places for x in self._at(place, arguments)]
        # A blank operand means that an operator which is being prepared has called this one.
        if Blank in map(type, operands) or (key := key_of(arguments)) is None:
            return None
        if self._calls.get(key) is None:
            is_due = key in self._calls or sum(x.size for x in operands) >= _LARGE
            if len(self._calls) >= _MOST_CALLS:
                self._calls.clear()
            self._calls[key] = self._prepare(dtype, arguments) if is_due else None
        return replay(arguments)

    def _at(self, place: int, arguments: Sequence[Any]) -> Sequence[Tensor]:
        tensors: Sequence[Tensor] = arguments[place] if place in self._listed else [arguments[place]]
        return tensors

    def _prepare(self, dtype: Format, arguments: Sequence[Any]) -> Any:
        emptied, blanks = list(arguments), list[Tensor]()
        for place in self._places:
            some = [Blank.of(x.shape, x.dtype) for x in self._at(place, arguments)]
            emptied[place] = some if place in self._listed else some[0]
            blanks += some
        try:
            if self._shortcut:
                found: Any = self._shortcut(dtype, *emptied)
            else:
                found = single_step(self._signature.run(dtype, emptied), blanks)
        except (_NeedsData, CairoPanic):
            return False
        if found is None:
            return False
        return _CallsByScales(found) if "scale" in self._roles else found
