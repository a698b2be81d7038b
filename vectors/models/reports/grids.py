"""The real numbers that a quantized node's int8 values stand for."""

import numpy as np

from vectors.models.meaning import quantized_parts
from vectors.models.nodes.quantized import QUANTIZE
from vectors.models.plan import Plan
from vectors.models.reports.figures import Grid
from vectors.models.values import Value


def grids_of(plan: Plan) -> dict[Value, Grid]:
    """For each int8 value that has one constant scale. A node that only moves elements keeps its input's."""
    grids: dict[Value, Grid] = {}
    for layer in plan.layers:
        if layer.node.op in QUANTIZE:
            grid = _grid(*[*layer.inputs, None][1:3])
        elif layer.node.proto.op_type.startswith("QLinear"):
            grid = _grid(*quantized_parts(layer.node, layer.inputs)[1])
        else:
            grid = next((grids[value] for value in layer.inputs[:1] if value in grids), None)
        grids |= {value: grid for value in layer.outputs if grid and value.element == np.int8}
    return grids


def _grid(scale: Value | None, zero_point: Value | None) -> Grid | None:
    step, zero = scale.constant if scale else None, zero_point.constant if zero_point else np.zeros(1)
    if step is None or zero is None or not step.size == zero.size == 1:
        return None
    return Grid(float(step.item()), int(zero.item()))
