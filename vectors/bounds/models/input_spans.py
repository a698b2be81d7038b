"""The box of a model's inputs, from ranges or from rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fixedpoint import as_format
from fixedpoint.formats import computable
from ops.core.tensor import Shape, Tensor
from vectors.bounds.models.calls import Span, hulls
from vectors.models.inputs.cells import UNKNOWN
from vectors.models.model import Model
from vectors.models.onnx.graph import DeclaredInput
from vectors.models.run.batch import InputFailure
from vectors.models.run.conversion import converted
from vectors.support.errors import BadInput
from vectors.support.ranges import Range, Ranges, with_ranges
from vectors.support.text import brief


def spans_of_inputs(model: Model, ranges: Ranges | None, rows: Iterable[Any] | None) -> list[Span]:
    """For each input, its range, or else the box that holds the rows. One with neither spans its type."""
    held, spans = [] if rows is None else _spans_of_rows(model, rows), []
    for index, given in enumerate(with_ranges(map(_every_value, model.inputs), ranges, "the model")):
        shape = held[index].low.shape if held else _declared_shape(model.inputs[index])
        of_range = Span.of(given.format, np.full(shape, given.low, object), np.full(shape, given.high, object))
        spans.append(held[index] if held and not given.is_given else of_range)
    return spans


def _spans_of_rows(model: Model, rows: Iterable[Any]) -> list[Span]:
    extremes: list[list[Tensor]] = []
    for group in model.groups(rows):
        if extremes and group.shapes != tuple(tensor.shape for tensor in extremes[0]):
            raise BadInput("the rows of one box must all have the same shape", place=group.samples.place(0))
        plan, failures, spans = model.plan(group.shapes), dict[int, InputFailure](), []
        for index, (port, shape) in enumerate(zip(model.inputs, group.shapes, strict=True)):
            column = computable(converted(group.samples, plan, index, failures)).reshape(-1, *shape)
            spans.append(Span.of(as_format(port.format), column.min(0), column.max(0)))
        if failures:
            raise failures[min(failures)].error
        extremes += [span.low for span in spans], [span.high for span in spans]
    if not extremes:
        raise BadInput("there is no row to make a box of", "--input")
    return hulls(extremes)


def _declared_shape(port: DeclaredInput) -> Shape:
    shape: Any = port.shape and (port.shape[0] or 1, *port.shape[1:])  # An open batch has one row.
    if shape is None or None in shape:
        raise BadInput(f"the model leaves the shape of {brief(port.name)} open; give a row with --input")
    return tuple(shape)


def _every_value(port: DeclaredInput) -> Range:
    f = as_format(port.format)
    low, high = (f.low, f.high) if port.categories is None else (UNKNOWN, len(port.categories) - 1)
    return Range(port.name, f, low, high, is_given=False)
