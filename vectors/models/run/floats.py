"""A plan's values as ONNX defines them, in float64, and the list of nodes that ONNX applies to each row on its own."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from operator import itemgetter

import numpy as np

from fixedpoint import Unsupported
from vectors.models.nodes.elementwise import ELEMENTWISE
from vectors.models.nodes.quantized import DEQUANTIZE, QUANTIZE
from vectors.models.onnx.graph import Array
from vectors.models.onnx.inference import BY_ROW
from vectors.models.onnx.quantization import ON_REALS, on_reals, quantized_parts
from vectors.models.onnx.reference import evaluator
from vectors.models.onnx.values import Value
from vectors.models.plan.masks import SURE_MASK
from vectors.models.plan.plan import Plan
from vectors.models.plan.steps import Layer

_BY_ELEMENT = {*ELEMENTWISE, "Cast", "Celu", "Elu", "Gelu", "HardSwish"}
_BY_ELEMENT |= {"Identity", "ai.onnx.ml.Binarizer", "ai.onnx.ml.LabelEncoder"}
_ON_IMAGES = ("AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "GlobalAveragePool", "MaxPool")
_ALONG_AN_AXIS = ("ArgMax", "ArgMin", "Gather", "LogSoftmax", "Softmax")


def keeps_rows_apart(layer: Layer) -> bool:
    """Whether a node is known to treat each index of the first axis alike and on its own, however many there are."""
    varying = [value for value in layer.inputs if value and value.varies]
    shapes = [value.shape or () for value in (*varying, *layer.outputs)]
    if not varying or not all(shape and shape[0] == shapes[0][0] for shape in shapes):
        return False
    node, inputs = layer.node, layer.inputs
    if node.op in ON_REALS:  # It is judged as the node that it applies, unless its scales vary or go with the rows.
        operands = quantized_parts(node, inputs)[0]
        node, inputs = on_reals(node), [operand[0] for operand in operands]
        grids = [part for x, *parts in operands for part in parts if part and x.varies]
        if not set(varying) <= set(inputs) or any(part.size != 1 for part in grids):
            return False
    op, attributes, rank = node.op, node.attributes, len(shapes[0])
    shared = [(value.shape or ()) if value and not value.varies else () for value in inputs]
    is_broadcast = [len(shape) < rank or shape[0] == 1 for shape in shared]
    if op in _BY_ELEMENT:
        return all(is_broadcast) and all(len(shape) == rank for shape in shapes)
    if op == "Concat":
        return bool(attributes["axis"] % rank) and all(len(shape) < rank for shape in shared)
    if op == "ai.onnx.ml.FeatureVectorizer":
        return varying == inputs
    if varying != inputs[:1]:
        return False
    if op in (*QUANTIZE, *DEQUANTIZE):
        return prod(filter(None, shared[1])) == 1 or bool(attributes.get("axis", 1) % rank)
    if op in ("MatMul", "Gemm"):
        return rank > 1 and len(shared[1]) <= 2 and not attributes.get("transA") and all(is_broadcast[2:])
    if op in _ALONG_AN_AXIS:
        return bool(attributes["axis"] % rank)
    if op == "Flatten":
        return bool(attributes["axis"] == 1)
    if op == "Reshape" and (target := layer.inputs[1]) and target.constant is not None:
        return target.constant[0] in (0, -1) and not attributes.get("allowzero") and bool(varying[0].size)
    return op in _ON_IMAGES or (op in (*BY_ROW, "ai.onnx.ml.ArrayFeatureExtractor") and rank > 1)


class FloatModel:
    """Each method gives the values by name, and leaves out those for which ONNX's reference has no answer."""

    def __init__(self) -> None:
        self._evaluator = cache(evaluator)

    def values(self, plan: Plan, columns: Sequence[Array]) -> dict[str, Array]:
        """For many inputs, which lie along a new first axis. A value whose shape depends on the data is left out."""
        known = {value.name: column for value, column in zip(plan.inputs, columns, strict=True)}
        layers = [layer for layer in plan.layers if all(value.size is not None for value in layer.outputs)]
        return _computed(layers, known, lambda layer, operands: self._columns(layer, operands, len(columns[0])))

    def values_of_one(self, plan: Plan, arrays: Sequence[Array]) -> dict[str, Array]:
        """For one input. With no `arrays`, these are the values that do not depend on the input."""
        known = {value.name: array for value, array in zip(plan.inputs, arrays, strict=False)}
        return _computed(plan.layers, known, self._evaluate)

    def _evaluate(self, layer: Layer, operands: Sequence[Array | None]) -> list[Array]:
        widened = [np.asarray(x, np.float64) if x is not None and x.dtype.kind == "f" else x for x in operands]
        outputs = self._evaluator(layer.node)(widened)
        if layer.node.op == "Add" and layer.outputs[0].mask and layer.outputs[0].element == np.float32:
            with np.errstate(over="ignore"):  # The model counts on float32 to round a masked score away.
                return [np.where(outputs[0] < SURE_MASK / 2, outputs[0].astype(np.float32), outputs[0])]
        return outputs

    def _columns(self, layer: Layer, operands: list[Array | None], count: int) -> list[Array]:
        def evaluate(part_of: Callable[[Array], Array]) -> list[Array]:
            parts = list(operands)
            for index, (value, column) in enumerate(zip(layer.inputs, operands, strict=True)):
                if value and value.constant is None and column is not None:
                    parts[index] = part_of(column) if value.varies else column[0, ...]
            return self._evaluate(layer, parts)

        if not any(value and value.varies for value in layer.inputs):
            return [np.broadcast_to(output, (count, *output.shape)) for output in evaluate(np.asarray)]
        if not keeps_rows_apart(layer):
            rows = [evaluate(itemgetter((row, ...))) for row in range(count)]
            return list(map(np.stack, zip(*rows, strict=True)))
        outputs = evaluate(lambda column: column.reshape(count * column.shape[1], *column.shape[2:]))
        pairs = list(zip(outputs, layer.outputs, strict=True))
        if any(output.size != count * (value.size or 0) for output, value in pairs):
            raise Unsupported("ONNX's reference and its inference disagree on the shape")
        return [output.reshape(count, *value.shape or ()) for output, value in pairs]


class BlendingModel(FloatModel):
    """Each elementwise node blends its varying operands, in place of its own work.

    A threshold can give one value for all random rows, and so hide that a later node mixes them. A blend cannot.
    """

    def _evaluate(self, layer: Layer, operands: Sequence[Array | None]) -> list[Array]:
        outputs = super()._evaluate(layer, operands)
        varying = [x for x, value in zip(operands, layer.inputs, strict=True) if value and value.varies]
        if not varying or layer.node.op not in _BY_ELEMENT or outputs[0].dtype.kind not in "fb":  # Indices stay valid.
            return outputs
        blend = np.arcsinh(sum((np.asarray(x, np.float64) for x in varying), np.zeros(outputs[0].shape)))
        return [np.asarray(blend if outputs[0].dtype.kind == "f" else np.sin(3 * blend) > 0)]


def _computed(
    layers: Iterable[Layer], known: dict[str, Array], compute: Callable[[Layer, list[Array | None]], list[Array]]
) -> dict[str, Array]:
    """Add the outputs of each layer whose operands are known."""
    for layer in layers:
        with suppress(Unsupported):
            operands = [None if value is None else array_for(value, known) for value in layer.inputs]
            known.update(zip((value.name for value in layer.outputs), compute(layer, operands), strict=False))
    return known


def array_for(value: Value, known: dict[str, Array]) -> Array:
    if (array := known.get(value.name) if value.constant is None else value.constant) is None:
        raise Unsupported("ONNX's reference has no answer")
    return array
