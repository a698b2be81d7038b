"""Fitting inputs to the shapes that the model declares, and telling one input from rows of them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import prod

import numpy as np

from ops.core.tensor import Shape
from vectors.models.inputs.blocks import Block, joined
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, DeclaredInput, Dimensions, size_of
from vectors.support.errors import BadInput
from vectors.support.text import brief, plural


def _matches(shape: Shape, declared: Dimensions) -> bool:
    return len(shape) == len(declared) and all(d is None or d == n for n, d in zip(shape, declared, strict=True))


def without_batch(port: DeclaredInput) -> Dimensions | None:
    """The declared shape after its batch dimension, if it has one: a first that is 1 or open."""
    return port.shape[1:] if port.shape and len(port.shape) > 1 and port.shape[0] in (None, 1) else None


def is_open_vector(port: DeclaredInput) -> bool:
    """Such an input may be one list of any length, or one number for each row, as a user's id is."""
    return port.shape == (None,)


def fitted(shape: Shape, port: DeclaredInput) -> tuple[Shape, bool] | None:
    """The shape in which an input enters the model and whether it left out the batch, or `None` if it does not fit."""
    if port.shape is None or _matches(shape, port.shape):
        return shape, False
    if not shape and is_open_vector(port):
        return (1,), False
    rest = without_batch(port)
    if rest is not None and _matches(shape, rest):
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


def has_rows(array: Array, port: DeclaredInput) -> bool:
    """A vector has rows if the model takes one number, as it does from a frame's column."""
    return bool(array.ndim and array.size and fitted(array.shape[1:], port))


def split(array: Array, port: DeclaredInput, place: str, *, is_column: bool = False) -> Block:
    """An array is one input if it fits with no more than one in its batch, or else each of its rows is.

    `is_column` says that the array stands beside others of its length.
    """
    if is_column and array.ndim == 1 and is_open_vector(port) and port.has_separate_rows(()):
        array = array[:, None]
    if (fit := fitted(array.shape, port)) and (without_batch(port) is None or fit[0][0] == 1):
        return Block.of_one([array], place)
    if not has_rows(array, port):
        raise BadInput(wrong_shape_message(array.shape, port), place=place)
    if shape := _joined_shape(array.shape[1:], port):
        return Block.of_one([array.reshape(shape)], place)
    return Block((array,), lambda row: f"{place}, row {row + 1}")


def joined_if_mixed(blocks: Iterator[Block], ports: Sequence[DeclaredInput]) -> Iterator[Block]:
    """Each row of a table is an input, unless the model mixes rows: then together they are one."""
    if not (first := next(blocks, None)):
        return blocks
    pairs = zip(first.parts, ports, strict=True)
    shapes = [shape for part, port in pairs if (shape := _joined_shape(part.shape[1:], port))]
    if len(shapes) < len(ports):
        return chain([first], blocks)
    if first.targets is not None:
        raise BadInput("the model takes all the rows as one input, so a row has no answer of its own", "--target")
    held, width, elements = [], first.parts[0].shape[1], 0
    for block in chain([first], blocks):
        if (count := block.parts[0].shape[1]) != width:
            raise BadInput(f"this row has {plural(count, 'number')}, and the first has {width}", place=block.place(0))
        elements += sum(part.size for part in block.parts)
        if elements > MAX_ELEMENTS:
            raise BadInput(f"one input is past the limit of {MAX_ELEMENTS:,} elements", place=block.place(0))
        held.append(block)
    return iter([Block.of_one(map(np.reshape, joined(held).parts, shapes), first.place(0), first.unused)])


def _joined_shape(row: Shape, port: DeclaredInput) -> Shape | None:
    """If the model mixes rows of this shape: the shape of the one input that they make, with -1 for their number."""
    if not (port.shape and port.shape[0] is None and (fit := fitted(row, port))):
        return None
    (count, *rest), left_out = fit
    is_row = count == 1 and (left_out or len(row) == 1)
    return (-1, *rest) if is_row and not port.has_separate_rows(tuple(rest)) else None
