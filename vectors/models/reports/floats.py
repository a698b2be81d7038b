"""A plan's values as ONNX defines them, in float64: what a report measures Orion against."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fixedpoint import Unsupported
from ops.core.tensor import Tensor
from vectors.models import meaning
from vectors.models.graph import Array
from vectors.models.ml_meaning import BY_ROW
from vectors.models.model import Group
from vectors.models.plan import Plan
from vectors.models.stacking import can_stack
from vectors.models.steps import Layer


class FloatModel:
    def __init__(self) -> None:
        self._evaluator = cache(meaning.evaluator)

    def values(self, plan: Plan, group: Group) -> dict[str, Array]:
        """Each value by name, for every input along a new first axis. One whose shape depends on the data is absent."""
        count, known = len(group.samples), dict[str, Array]()
        for index, (value, shape) in enumerate(zip(plan.inputs, group.shapes, strict=True)):
            parts = [sample.parts[index] for sample in group.samples]
            column = np.array([part.to_float() if isinstance(part, Tensor) else part for part in parts])
            with np.errstate(invalid="ignore"):  # such an input does not fit its type, and is counted as that
                known[value.name] = column.astype(np.float64 if value.is_real else value.element).reshape(count, *shape)
        for layer in plan.layers:
            is_ready = all(not value or value.constant is not None or value.name in known for value in layer.inputs)
            if is_ready and all(value.size is not None for value in layer.outputs):
                try:
                    columns = self._layer(layer, known, count)
                except Unsupported:
                    continue
                known.update(zip((value.name for value in layer.outputs), columns, strict=False))
        return known

    def _layer(self, layer: Layer, known: dict[str, Array], count: int) -> list[Array]:
        evaluate = self._evaluator(layer.node)
        varying = {index: known[value.name] for index, value in enumerate(layer.inputs) if value and value.varies}
        shared = [
            value and _widened(known[value.name][0] if value.constant is None else value.constant)
            for value in layer.inputs
        ]

        def run(parts: Sequence[Array]) -> list[Array]:
            given = dict(zip(varying, parts, strict=True))
            return evaluate([_widened(given[index]) if index in given else item for index, item in enumerate(shared)])

        if not varying:
            return [np.broadcast_to(output, (count, *output.shape)) for output in run([])]
        if can_stack(layer) or (layer.node.op in BY_ROW and varying[0].ndim > 2):
            outputs = run([column.reshape(-1, *column.shape[2:]) for column in varying.values()])
            pairs = list(zip(outputs, layer.outputs, strict=True))
            if any(output.size != count * (value.size or 0) for output, value in pairs):
                raise Unsupported("ONNX's reference and its inference disagree on the shape")
            return [output.reshape(count, *value.shape or ()) for output, value in pairs]
        rows = [run([column[row, ...] for column in varying.values()]) for row in range(count)]
        return list(map(np.stack, zip(*rows, strict=True)))


def _widened(array: Array) -> Array:
    return np.asarray(array, np.float64 if array.dtype.kind == "f" else None)
