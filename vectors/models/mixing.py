"""Whether a model's open first axis is a batch of independent rows, or one that it works along, as on a sequence."""

from collections.abc import Callable
from math import prod

import numpy as np

from fixedpoint import Unsupported
from vectors.models.graph import Graph
from vectors.models.plan import Plan
from vectors.models.stacking import can_stack
from vectors.models.steps import Layer
from vectors.models.values import Value
from vectors.support.errors import BadInput

_MANY = 10_007  # rows: more than a Slice is likely to keep
_RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
_ON_IMAGES = ("Conv", "ConvTranspose", "DepthToSpace", "GridSample", "InstanceNormalization", "SpaceToDepth")
_TAKING_SHAPES = ("Reshape", "Slice", "ConstantOfShape", "Expand", "Resize")


def mixes_rows(graph: Graph, planned: Callable[[int], Plan]) -> bool:
    """Whether a row's result may depend on the others, or on its position. `planned` takes a number of rows."""
    one = _valid_plan(planned, 1)
    if one and all(map(can_stack, one.layers)) and not any(node.op in ("Shape", "Size") for node in graph.nodes):
        return False  # the usual case, which needs no more plans
    if few := _valid_plan(planned, 2):
        for count in (_MANY, 3):
            if many := _valid_plan(planned, count):
                return _mixes(few, many, count)
    # The model does not take any number of rows after all. It may be written for one.
    return not (one and all(value.shape is not None and value.shape[:1] in ((), (1,)) for value in one.outputs))


def _mixes(few: Plan, many: Plan, count: int) -> bool:
    """Compare the plans for 2 and for `count` rows. In each value, the rows lie along the axis that grows."""
    if [layer.node for layer in few.layers] != [layer.node for layer in many.layers]:
        return True
    axes = {value: 0 for value, other in zip(few.inputs, many.inputs, strict=True) if value.shape != other.shape}
    for layer, larger in zip(few.layers, many.layers, strict=True):
        if layer.node.op not in _TAKING_SHAPES and any(map(_depends_on_row_count, layer.inputs, larger.inputs)):
            return True
        if not any(value in axes for value in layer.inputs):
            continue
        for value, other in zip(layer.outputs, larger.outputs, strict=False):
            if (axis := _axis_of_rows(value, other, count)) is None:
                return True
            axes[value] = axis
        if (first := layer.inputs[0]) and first in axes and _works_along(layer, first, axes):
            return True
    return any(axes.get(value) for value in few.outputs) or any(map(_depends_on_row_count, few.outputs, many.outputs))


def _valid_plan(planned: Callable[[int], Plan], rows: int) -> Plan | None:
    try:
        plan = planned(rows)
    except (Unsupported, BadInput):
        return None
    reshaped = ((layer.inputs[0], layer.outputs[0]) for layer in plan.layers if layer.node.op == "Reshape")
    is_valid = all(before is None or before.size in (None, after.size) for before, after in reshaped)
    return plan if is_valid else None  # ONNX's inference accepts a Reshape that changes the size


def _depends_on_row_count(value: Value | None, other: Value | None) -> bool:
    """Whether a constant, such as a Shape node's result, changes with the number of rows."""
    if not (value and other) or value.constant is None or other.constant is None or value.constant is other.constant:
        return False
    return np.unique(value.constant).tobytes() != np.unique(other.constant).tobytes()


def _axis_of_rows(value: Value, other: Value, count: int) -> int | None:
    """The one axis that grows in step with the rows, from 2 of them to `count`."""
    if value.size is None or other.size is None or not value.shape or len(value.shape) != len(other.shape or ()):
        return None
    grown = [axis for axis, sizes in enumerate(zip(value.shape, other.shape or (), strict=True)) if len({*sizes}) > 1]
    return grown[0] if len(grown) == 1 and value.size * count == other.size * 2 else None


def _works_along(layer: Layer, first: Value, axes: dict[Value, int]) -> bool:
    """Whether a layer mixes the rows of its first operand, though its result has as many rows."""
    node, shape, rows = layer.node, first.shape or (), axes[first]
    axis = node.attributes.get("axis")
    match node.op:
        case op if op in _RESHAPING:
            result = layer.outputs[0]
            return prod(filter(None, shape[:rows])) != prod(filter(None, (result.shape or ())[: axes[result]]))
        case "Softmax" | "LogSoftmax" | "LayerNormalization" if node.op == "LayerNormalization" or node.opset < 13:
            return int(node.attributes["axis"]) % len(shape) <= rows
        case "CumSum" if layer.inputs[1] and layer.inputs[1].constant is not None:
            axis = layer.inputs[1].constant.item()
        case "ReverseSequence":
            axis = node.attributes["time_axis"]
        case "Trilu":
            return rows >= len(shape) - 2
        case op if op in _ON_IMAGES or op.endswith("Pool"):
            return rows != 0
        case "GRU" | "LSTM" | "RNN":
            return bool(rows != 1 - node.attributes.get("layout", 0))
        case "Pad":  # it can cut at one end what it adds at the other
            return any(step.varies and step.template[-1] == rows for step in layer.steps)
        case "GatherND":
            return bool(rows >= node.attributes.get("batch_dims", 0))
        case "RandomUniformLike" | "ScatterND":
            return True
        case "OneHot":  # its axis is a new one
            return False
    return axis in (rows, rows - len(shape))
