"""What a model does with a missing number. No type of Orion's holds NaN, so that is settled before the conversion."""

from contextlib import suppress
from functools import lru_cache
from math import inf, isnan, nan

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.symptoms import SIGNED_ZERO
from vectors.models.onnx.graph import Array
from vectors.models.onnx.reference import evaluator
from vectors.models.onnx.texts import MOVERS
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Layer

TRACKED = inf
"""This stands for negative zero, which Orion's trees take for a missing value."""


@lru_cache(8)
def substitutes(plan: Plan) -> list[Array]:
    """For each element of each input, flat, what takes its place when it is missing, or NaN if nothing can.

    The elements are numbered, and the numbers follow the nodes that only move them. Those that read one must agree.
    """
    ends = np.cumsum([0, *(value.size or 0 for value in plan.inputs)])
    numbers = np.split(np.arange(ends[-1], dtype=float), ends[1:-1])
    traced = {value.name: part.reshape(value.shape) for value, part in zip(plan.inputs, numbers, strict=True)}
    # The last entry is for the number -1, which marks an element that is not the input's own.
    least, most = np.full(ends[-1] + 1, inf), np.full(ends[-1] + 1, -inf)

    def read(name: str, substitute: Array | float) -> None:
        with np.errstate(invalid="ignore"):
            np.minimum.at(least, traced[name].astype(int), np.broadcast_to(substitute, traced[name].shape))
            np.maximum.at(most, traced[name].astype(int), np.broadcast_to(substitute, traced[name].shape))

    for layer in plan.layers:
        names = [value.name for value in layer.inputs if value and value.name in traced]
        if names and (moved := _moved(layer, traced)):
            traced.update(zip((value.name for value in layer.outputs), moved, strict=False))
        else:
            for name in names:
                read(name, _substitute(layer))
    for value in plan.outputs:
        if value.name in traced:
            read(value.name, nan)
    is_unread = least > most
    return np.split(np.select([is_unread, least == most], [0, least], nan)[:-1], ends[1:-1])


def forget_notes_on_missing(plan: Plan) -> None:
    """After a run on real numbers: a negative zero that these trees met was a missing value, and is no departure."""
    for layer in plan.layers:
        if SIGNED_ZERO in layer.departures and _substitute(layer) is TRACKED:
            layer.departures.remove(SIGNED_ZERO)


def _moved(layer: Layer, traced: dict[str, Array]) -> list[Array] | None:
    """The numbers in a node's outputs, if all that it does is to move elements."""
    op, first = layer.node.proto.op_type, layer.inputs[0]
    if op == "Cast" and first and first.is_real and layer.outputs[0].is_real:
        return [traced[first.name]]
    count = len(layer.inputs) if op in ("Concat", "FeatureVectorizer") else 1
    data, others = list(filter(None, layer.inputs[:count])), layer.inputs[count:]
    is_fixed = all(value.size for value in data) and all(v is None or v.constant is not None for v in others)
    if op in MOVERS and op != "Where" and is_fixed:
        operands = [traced.get(value.name, np.full([d or 0 for d in value.shape or ()], -1.0)) for value in data]
        with suppress(Unsupported):
            return evaluator(layer.node)([*operands, *(value and value.constant for value in others)])
    return None


def _substitute(layer: Layer) -> Array | float:
    attributes, first = layer.node.attributes, layer.inputs[0]
    if not (first and first.is_real and first.shape):
        return nan
    if layer.node.op == "ai.onnx.ml.Imputer" and isnan(attributes["replaced_value_float"]):
        values = np.array(attributes.get("imputed_value_floats", ()))
        return values if values.size in (1, first.shape[-1]) and np.isfinite(values).all() else nan
    if first.may_be_negative_zero:  # The trees get it with the sign of each zero cleared.
        return nan
    return TRACKED if any(attributes.get("nodes_missing_value_tracks_true", ())) else nan
