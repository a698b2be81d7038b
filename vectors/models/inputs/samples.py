"""One input for a model, and fitting it to the shapes that the model declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ops.core.tensor import Shape, Tensor
from vectors.models.onnx.graph import Array, DeclaredInput, Dimensions, size_of
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural

Part: TypeAlias = Tensor | Array
"""Elements in their Orion type, or real numbers that are still to be converted."""


@dataclass(frozen=True)
class Sample:
    """What one run of the model takes: a part for each of its inputs. `place` is where it was read."""

    parts: tuple[Part, ...]
    place: str = ""
    unused: tuple[str, ...] = ()
    """The other fields of the object that it was read from."""

    @property
    def layout(self) -> list[tuple[type, Any, Shape]]:
        """What samples must share to run together."""
        return [(type(part), part.dtype, part.shape) for part in self.parts]


def sample_of(given: Any, ports: Sequence[DeclaredInput], place: str) -> Sample:
    """`given` is a tensor or an array. For several inputs, it is a mapping by name or a sequence in order."""
    if isinstance(given, Sample):
        return given
    names = [port.name for port in ports]
    if isinstance(given, Mapping):
        parts = [given[name] for name in names] if set(given) == set(names) else []
    else:
        parts = [given] if len(ports) == 1 else list(given) if isinstance(given, list | tuple) else []
    if len(parts) != len(ports):
        raise BadInput(f"expected a value for each of the model's inputs: {', '.join(map(brief, names))}", place=place)
    try:
        return Sample(tuple(part if isinstance(part, Tensor) else numbers(part) for part in parts), place)
    except BadInput as error:
        raise error.at(place) from None


def of_tensors(tensors: Sequence[Tensor], ports: Sequence[DeclaredInput], place: str) -> Sample:
    if len(tensors) != len(ports):
        raise BadInput(f"the model has {plural(len(ports), 'input')}, and this has {len(tensors)}", place=place)
    return Sample(tuple(tensors), place)


def numbers(given: Any) -> Array:
    """An array, from one or from nested lists of numbers."""
    if isinstance(given, np.ndarray | np.generic):
        if given.dtype.kind not in "fiub":
            raise BadInput(f"expected real numbers, got an array of {given.dtype}")
        return np.asarray(given)
    try:
        # Left to itself, NumPy would read text as numbers.
        items = np.array(given, object)
        if all(issubclass(kind, int | float | np.floating | np.integer) for kind in set(map(type, items.ravel()))):
            return items.astype(np.float64)
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"expected real numbers in rows of equal length, got {brief(given)}")


def matches(shape: Shape, declared: Dimensions) -> bool:
    return len(shape) == len(declared) and all(d is None or d == n for n, d in zip(shape, declared, strict=True))


def without_batch(port: DeclaredInput) -> Dimensions | None:
    """The declared shape after its batch dimension, if it has one: a first that is 1 or open."""
    return port.shape[1:] if port.shape and len(port.shape) > 1 and port.shape[0] in (None, 1) else None


def fitted(shape: Shape, port: DeclaredInput) -> tuple[Shape, bool] | None:
    """The shape in which an input enters the model and whether it left out the batch, or `None` if it does not fit."""
    if port.shape is None or matches(shape, port.shape):
        return shape, False
    rest = without_batch(port)
    if rest is not None and matches(shape, rest):
        return (1, *shape), True
    # A flat row, as from a CSV file, fills a shape in which nothing else is open.
    whole = tuple(d for d in (port.shape if rest is None else (1, *rest)) if d is not None)
    if len(shape) <= 1 and len(whole) == len(port.shape) and prod(shape) == prod(whole):
        return whole, rest is not None
    return None


def row_width(port: DeclaredInput) -> int | None:
    """How many numbers make one input, unless that is left open."""
    return size_of(without_batch(port) or port.shape)


def wrong_shape_message(shape: Shape, port: DeclaredInput) -> str:
    declared = ", ".join("any" if d is None else str(d) for d in port.shape or ())
    return f"the model's input {brief(port.name)} has shape [{declared}], and this has {list(shape)}"
