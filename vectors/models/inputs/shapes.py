"""Fitting an input to the shape that the model declares."""

from math import prod

from ops.core.tensor import Shape
from vectors.models.onnx.graph import DeclaredInput, Dimensions, size_of
from vectors.support.text import brief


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
