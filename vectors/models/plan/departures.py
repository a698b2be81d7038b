"""The ways in which Orion's operator departs from the ONNX node of the same name.

Where a node's shapes, attributes and type show a departure, its rule makes other calls, or gives a note if the calls
are to be literal. Where only some values bring it about, the calls are watched, and the note comes with the first one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from fixedpoint import CairoPanic, Format
from fixedpoint.formats import I32
from ops.core.tensor import Tensor, wrap
from ops.registry import Operator

Calls: TypeAlias = Literal["default", "guard", "literal"]
"""Which calls a model makes: those that mean what ONNX means, those with guards too, or those of the same names."""

DEPARTURES: list["Departure"] = []


@dataclass(frozen=True)
class Departure:
    """One way in which Orion panics, or gives another shape or value, where ONNX has an answer."""

    text: str
    advice: str = ""
    """What the note adds where it also names `--guard`."""
    literal_advice: str = ""
    """What it adds elsewhere."""

    def __post_init__(self) -> None:
        DEPARTURES.append(self)


@dataclass
class Outcome:
    """A call that Orion has made. If it panicked there are no results."""

    operator: Operator
    dtype: Format
    arguments: list[Any]
    results: list[Tensor] = field(default_factory=list)
    panic: CairoPanic | None = None
    is_literal: bool = False

    @classmethod
    def of(cls, operator: Operator, dtype: Format, arguments: list[Any]) -> "Outcome":
        try:
            result = operator(dtype, arguments)
        except CairoPanic as panic:
            return cls(operator, dtype, arguments, panic=panic)
        parts = [result] if isinstance(result, Tensor) else result
        # A classifier's labels are a list of numbers.
        tensors = [part if isinstance(part, Tensor) else wrap(np.array(part, I32.storage), I32) for part in parts]
        return cls(operator, dtype, arguments, tensors)

    @property
    def tensors(self) -> Iterator[Tensor]:
        """The tensors among the arguments."""
        for argument in self.arguments:
            yield from (item for item in (argument if type(argument) is list else [argument]) if type(item) is Tensor)


Symptom: TypeAlias = Callable[[Outcome], object]
"""A test of a finished call: whether its values made Orion depart from ONNX."""

_WATCHES: dict[str, list[tuple[Departure, Symptom]]] = {}


def watch(departure: Departure, *operators: str) -> Callable[[Symptom], Symptom]:
    """Apply the decorated test to each call of these operators. Where it holds, the call's node gets the note."""

    def enter(symptom: Symptom) -> Symptom:
        for name in operators:
            _WATCHES.setdefault(name, []).append((departure, symptom))
        return symptom

    return enter


def note_symptoms(call: Outcome, notes: list[Departure], own_watches: list[tuple[Departure, Symptom]]) -> None:
    for departure, symptom in (*_WATCHES.get(call.operator.name, ()), *own_watches):
        if departure not in notes and symptom(call):
            notes.append(departure)
