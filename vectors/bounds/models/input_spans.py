"""The box of a model's inputs, from ranges or from rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fixedpoint import Format
from fixedpoint.formats import computable
from ops.core.tensor import wrap
from vectors.bounds.models.calls import Span, filled_with
from vectors.models.inputs.cells import UNKNOWN
from vectors.models.model import Model
from vectors.models.onnx.graph import DeclaredInput
from vectors.models.onnx.values import Value
from vectors.models.run.batch import InputFailure
from vectors.models.run.conversion import converted
from vectors.support.errors import BadInput
from vectors.support.ranges import Range, Ranges, with_ranges
from vectors.support.text import brief


def spans_of_inputs(model: Model, ranges: Ranges | None, rows: Iterable[Any] | None) -> list[Span]:
    """For each input, its range, or else the box that holds the rows. One with neither spans its type."""
    held: list[Span] = []
    for group in model.groups(() if rows is None else rows):
        plan, failures = model.plan(group.shapes), dict[int, InputFailure]()
        columns = [converted(group.samples, plan, index, failures) for index in range(len(model.inputs))]
        if failures:
            raise failures[min(failures)].error
        if held and group.shapes != tuple(span.low.shape for span in held):
            raise BadInput("the rows of one box must all have the same shape", place=group.samples.place(0))
        for index, (value, column, shape) in enumerate(zip(plan.inputs, columns, group.shapes, strict=True)):
            ends = [end.codes for span in held[index : index + 1] for end in (span.low, span.high)]
            stack = np.stack([*ends, *computable(column).reshape(-1, *shape)])
            held[index : index + 1] = [Span.of(format_of(value), stack.min(0), stack.max(0))]
    if rows is not None and not held:
        raise BadInput("there is no row to make a box of", "--input")
    spans, given_ranges = [], with_ranges(map(_every_value, model.inputs), ranges, "the model")
    for index, (port, given) in enumerate(zip(model.inputs, given_ranges, strict=True)):
        declared: Any = port.shape and (port.shape[0] or 1, *port.shape[1:])  # An open batch has one row.
        if not held and (declared is None or None in declared):
            raise BadInput(f"the model leaves the shape of {brief(port.name)} open; give a row with --input")
        like = held[index].low if held else wrap(np.zeros(declared, given.format.storage), given.format)
        spans.append(held[index] if held and not given.is_given else filled_with(like, given.low, given.high))
    return spans


def _every_value(port: DeclaredInput) -> Range:
    f = format_of(port)
    low, high = (f.low, f.high) if port.categories is None else (UNKNOWN, len(port.categories) - 1)
    return Range(port.name, f, low, high, is_given=False)


def format_of(value: Value | DeclaredInput) -> Format:
    assert value.format
    return value.format
