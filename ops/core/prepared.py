"""Preparing a call once for each operator, type and shape, so that later calls skip the checks and the choices.

To prepare, the operator runs on *blank* tensors, which have a type and a shape but no data. If its whole work is one
step that knows blanks, such as `map_elements`, that step answers with a function of the real tensors. Any look at the
data ends the attempt. A prepared call gives `None` where it cannot answer, as on a panic, and the operator then runs.

Of scales and zero points only the type is fixed, since they may be new on every call. An operator that takes them
answers with a function from their codes to such a call.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import LONG, code_of
from ops.core.call_keys import Reader, reader, role_of
from ops.core.kinds import ListKind
from ops.core.signatures import Signature
from ops.core.tensor import Shape, Tensor

Run: TypeAlias = Callable[[Sequence[Tensor]], Tensor | None]
"""A prepared call, as a function of the operator's tensors."""
Rescale: TypeAlias = Callable[[tuple[int, ...]], Run]
"""Gives the call for the codes of the scales and zero points, in the order of the arguments."""

_MOST_RESCALINGS = 512
_MOST_CALLS = 256
_LARGE = 256  # elements. A smaller call is prepared only when it comes again.


class NeedsData(Exception):
    """This call cannot be prepared."""


class Blank(Tensor):
    """An operand that has no data yet, or the result of a step on such operands."""

    operands: Sequence[Tensor] = ()
    run: Any = None
    """A `Run`, or a `Rescale` if this is `Rescalable`."""

    @classmethod
    def of(cls, shape: Shape, dtype: Format, operands: Sequence[Tensor] = (), run: Run | Rescale | None = None) -> Self:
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


class Rescalable(Blank):
    """The result of a step that takes any scales and zero points."""


@lru_cache(maxsize=_MOST_RESCALINGS)
def _rescaled(rescale: Rescale, codes: tuple[Any, ...]) -> Run:
    if tuple in map(type, codes):  # the two words of a long code
        codes = tuple(code if type(code) is int else code_of(np.array(code, LONG)[()]) for code in codes)
    return rescale(codes)


class PreparedCalls:
    """Those of one operator."""

    def __init__(self, signature: Signature) -> None:
        kinds = [parameter.kind for parameter in signature.parameters]
        self._signature, self._roles = signature, tuple(map(role_of, kinds))
        self._places = [place for place, role in enumerate(self._roles) if role == "operand"]
        self._listed = tuple(place for place, kind in enumerate(kinds) if isinstance(kind, ListKind))
        is_plain_join = self._listed and "scale" not in self._roles  # of the steps on lists, only tables know blanks
        self.is_possible = None not in self._roles and 0 < len(self._places) <= 2 and not is_plain_join
        self._runs: dict[tuple[Any, ...], Any] = {}
        """What `Blank.run` holds, or `None` for a call that was seen once, or `False` if it cannot be prepared."""
        self._readers: dict[int, Reader] = {}
        """By the length of the call's lists."""
        self.replay = self._reader(0).replay if self.is_possible and not self._listed else self._replay_lists
        """Serve unchecked arguments, one for each parameter, if a call just like them has passed the checks before."""

    def _reader(self, length: int) -> Reader:
        if (found := self._readers.get(length)) is None:
            if len(self._readers) >= _MOST_CALLS:
                self._readers.clear()
            found = self._readers[length] = reader(self._roles, self._listed, length, self._runs, _rescaled)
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
        if self._runs.get(key) is None:
            is_due = key in self._runs or sum(x.size for x in operands) >= _LARGE
            if len(self._runs) >= _MOST_CALLS:
                self._runs.clear()
            self._runs[key] = self._prepare(dtype, arguments) if is_due else None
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
            result = self._signature.run(dtype, emptied)
        except (NeedsData, CairoPanic):
            return False
        wanted = Rescalable if "scale" in self._roles else Blank
        is_one_step = type(result) is wanted and list(map(id, result.operands)) == list(map(id, blanks))
        return (is_one_step and result.run) or False
