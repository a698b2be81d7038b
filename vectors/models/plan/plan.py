"""A whole model as calls of Orion's operators, for inputs of given shapes."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from fixedpoint import Format, Unsupported
from fixedpoint.formats.reals import Rounding
from ops.core.tensor import Shape, Tensor
from ops.ml.attributes import Packed
from vectors.models.onnx.graph import MAX_ELEMENTS, Array, Graph, Node
from vectors.models.onnx.inference import CLASSIFIERS, MAKE_SEQUENCES, SMALL, TAKE_SEQUENCES, infer
from vectors.models.onnx.reference import evaluator
from vectors.models.onnx.values import Value, format_for
from vectors.models.plan import UnsupportedNodes
from vectors.models.plan.builder import RULES, Builder, Conversion
from vectors.models.plan.departures import Calls
from vectors.models.plan.masks import mask_after, mask_takers
from vectors.models.plan.steps import Layer
from vectors.support.errors import BadInput
from vectors.support.text import brief, printable

RUN_TOO_LARGE = f"one run of the model is past the limit of {MAX_ELEMENTS:,} elements"

_LABEL_MAKERS = ("ArgMax", "ArgMin", "NonZero", "Unique", "ai.onnx.ml.LabelEncoder", *CLASSIFIERS)
_LAYERS = ("Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "LayerNormalization", "MatMul", "RNN")

_ONLY_FOLDED = ("Constant", "Shape", "Size")
"""Orion has none of these nodes, and a transpiler works them out where they are constant."""


class Plan:
    """The calls for each node, in order. Making it raises `UnsupportedNodes` before anything runs."""

    def __init__(self, graph: Graph, shapes: Sequence[Shape], dtype: Format, rounding: Rounding, calls: Calls) -> None:
        self.conversion, self.calls = Conversion(dtype, rounding), calls
        weights = {name: self.conversion.constant(array, name) for name, array in graph.weights.items()}
        self.inputs = [
            Value(format_for(port.element, dtype), port.element, shape, port.name, varies=True)
            for port, shape in zip(graph.inputs, shapes, strict=True)
        ]
        self.layers: list[Layer] = []
        self.elements = 0
        """How many there are in all the values of one run, as far as that does not depend on the data."""
        self.shared: dict[Value, Tensor] = {}
        """The values that are the same for every input, once they have been computed."""
        self._values: dict[str, Value | None] = {**weights, **{value.name: value for value in self.inputs}}
        self._count(self.inputs)
        self._mask_takers = {} if calls == "literal" else mask_takers(graph)

        problems = []
        for node in graph.nodes:
            try:
                self._add(node)
            except Unsupported as reason:
                problems.append((node.op, node.name, str(reason)))
        if problems:
            raise UnsupportedNodes(problems)
        self.outputs = [value for name in graph.outputs for value in self._output(name)]
        self._count(self.outputs[1:])
        self.is_single = len(graph.outputs) == 1 and self.outputs == [self._values[graph.outputs[0]]]

    @property
    def departures(self) -> list[str]:
        """A sentence for each way in which a node leaves ONNX: on ordinary values, or on those run so far."""
        return [printable(note) for layer in self.layers for note in layer.notes]

    @property
    def rewrites(self) -> list[str]:
        """A sentence for each node that other operators stand in for, with their names."""
        return [printable(layer.rewrite_note) for layer in self.layers if layer.is_rewritten]

    @property
    def elements_with_weights(self) -> int:
        """About how many elements the calls for one input take and give."""
        arguments = [argument for layer in self.layers for step in layer.steps for argument in step.items]
        tensors = sum(argument.size for argument in arguments if isinstance(argument, Tensor))
        return self.elements + tensors + sum(len(argument) for argument in arguments if isinstance(argument, Packed))

    def _count(self, values: Sequence[Value]) -> None:
        self.elements += sum(prod(filter(None, value.shape or ())) for value in values)
        if self.elements > MAX_ELEMENTS:
            raise BadInput(RUN_TOO_LARGE)

    def _output(self, name: str) -> list[Value]:
        value = self._values.get(name)
        if value and value.items is not None:
            return value.items
        if value is None or value.format is None:
            raise BadInput(f"no node makes the output {brief(name)} in a type that Orion has")
        if value.constant is not None:
            self.shared[value.source or value] = self.conversion.tensor(value, value.format)
        return [value]

    def _add(self, node: Node) -> None:
        for name in node.proto.input:
            if name and name not in self._values:
                raise BadInput(f"{node} takes {brief(name)}, which nothing before it makes")
        inputs = [self._values[name] if name else None for name in node.proto.input]
        is_typed = all(value or not name for name, value in zip(node.proto.input, inputs, strict=True))
        # Outputs whose types stay unknown are None. The nodes after them can be judged by their operators alone.
        self._values.update(dict.fromkeys(node.proto.output))
        if node.op not in RULES and node.op not in _ONLY_FOLDED:
            if is_typed:
                self._infer_unsupported(node, inputs)
            raise Unsupported("Orion has no such operator")
        if not is_typed:
            return
        for index, value in enumerate(inputs):
            takes_sequence = index == 0 and node.op in TAKE_SEQUENCES
            if value and takes_sequence != (value.items is not None):
                raise Unsupported(f"{brief(value.name)} is not a {'sequence' if takes_sequence else 'tensor'}")
        if node.op in TAKE_SEQUENCES or node.op in MAKE_SEQUENCES:
            self._build_sequence(node, inputs)
            return
        outputs = self._infer(node, inputs)
        self._count(outputs)
        if (arrays := _folded(node, inputs, outputs)) is not None:
            for output, array in zip(outputs, arrays, strict=False):
                self._values[output.name] = self.conversion.constant(array, output.name)
        elif node.op in RULES:
            self._build(node, inputs, outputs)
        else:
            raise Unsupported("Orion has no such operator, and it is not a small constant")

    def _infer_unsupported(self, node: Node, inputs: list[Value | None]) -> None:
        """Learn what ONNX can tell of an unsupported node's outputs, so that the nodes after it can be judged too."""
        has_sequence = any(value and value.items is not None for value in inputs)
        if node.schema and not has_sequence and not any(attribute.HasField("g") for attribute in node.proto.attribute):
            with suppress(Unsupported):
                self._values.update((value.name, None) for value in self._infer(node, inputs) if value.size is None)

    def _infer(self, node: Node, inputs: list[Value | None]) -> list[Value]:
        typed = infer(node, inputs)
        is_embedding = node.op == "Gather" and inputs[0] is not None and not inputs[0].varies
        outputs = []
        for name in filter(None, node.proto.output):
            if name not in typed:
                raise Unsupported(f"ONNX cannot tell the type of {brief(name)}")
            element, shape = typed[name]
            f, is_label = format_for(element, self.conversion.dtype), _makes_labels(node, inputs, element)
            outputs.append(Value(f, element, shape, name, varies=True, is_label=is_label))
            outputs[-1].is_whole = _is_whole(node, inputs)
            outputs[-1].is_small = node.op in ("Sigmoid", "Softmax", "Tanh")
            outputs[-1].is_hidden = is_embedding or node.op in _LAYERS or any(x and x.is_hidden for x in inputs)
        self._values.update((value.name, value) for value in outputs)
        return outputs

    def _build(self, node: Node, inputs: list[Value | None], outputs: list[Value]) -> None:
        layer = Layer(node, inputs, outputs)
        builder = Builder(layer, inputs, self.conversion, self.calls)
        builder.takes_masks, builder.is_before_softmax = node in self._mask_takers, self._mask_takers.get(node, False)
        named = [result for name, result in zip(node.proto.output, builder.build(), strict=False) if name]
        if self.calls != "literal" and all(output.size == 0 for output in outputs):  # Orion often panics on these.
            named = [self.conversion.constant(np.zeros(builder.shape(output), output.element)) for output in outputs]
            layer.steps, layer.departures = [], []
        if len(named) != len(outputs):
            raise Unsupported(f"it is not valid: it has {len(named)} outputs, not {len(outputs)}")
        for output, result in zip(outputs, named, strict=True):
            output.stand_for(result)
            if builder.takes_masks:
                output.mask = mask_after(node.op, inputs, builder.masks, self.conversion.dtype)
        self.layers.append(layer)

    def _build_sequence(self, node: Node, inputs: list[Value | None]) -> None:
        """ONNX infers one shape for a whole sequence, so here the rule gives each tensor's."""
        if node.schema is None or len(node.proto.output) != 1 or len(inputs) > node.schema.max_input:
            raise Unsupported(f"it is not valid in opset {node.opset}")
        spread = [item for value in inputs for item in (value.items if value and value.items is not None else [value])]
        layer, name, is_sequence = Layer(node, spread, []), node.proto.output[0], node.op in MAKE_SEQUENCES
        for index, result in enumerate(Builder(layer, inputs, self.conversion, self.calls).build()):
            output = Value(None, result.element, name=f"{name}[{index}]" if is_sequence else name)
            output.is_label = _makes_labels(node, spread, np.dtype(result.element))
            output.stand_for(result)
            layer.outputs.append(output)
        self._count(layer.outputs)
        self._values[name] = Value(None, name=name, items=layer.outputs) if is_sequence else layer.outputs[0]
        self.layers.append(layer)


def _is_whole(node: Node, inputs: list[Value | None]) -> bool:
    """Whether a node's output is sure to hold whole numbers. Exporters cast some labels to floats and back."""
    if node.op in ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze") and (first := inputs[0]):
        return first.is_whole or not first.is_real
    return node.op in ("Ceil", "Floor", "Round", "Sign")


def _makes_labels(node: Node, inputs: list[Value | None], element: np.dtype[Any]) -> bool:
    """Whether an output holds labels, indices or truth values. 8-bit integers made from reals are quantized data."""
    given = [value for value in inputs if value]
    from_reals = element.itemsize > 1 and any(value.is_real for value in given)
    from_labels = node.op in _LABEL_MAKERS or any(value.is_label for value in given)
    return element.kind == "b" or (element.kind in "iu" and (from_reals or from_labels))


def _folded(node: Node, inputs: Sequence[Value | None], outputs: Sequence[Value]) -> list[Array] | None:
    """The node's outputs, or `None` if it is for Orion to compute them."""
    given = [value for value in inputs if value]
    if node.op == "Constant":
        if "sparse_value" in node.attributes:
            raise Unsupported("sparse weights cannot be read")
        return [np.asarray(value, outputs[0].element) for value in node.attributes.values()]
    if node.op in ("Shape", "Size") and given[0].size is not None:
        shape = np.array(given[0].shape, np.int64)
        cut = slice(node.attributes.get("start"), node.attributes.get("end"))
        return [shape[cut] if node.op == "Shape" else shape.prod()]
    if any(value.constant is None for value in given):
        return None
    if node.op == "Identity":
        return [np.asarray(given[0].constant)]
    if node.op in ("Cast", "CastLike") or all(_is_shape_like(value) for value in (*given, *outputs)):
        return evaluator(node)([value and value.constant for value in inputs])
    return None


def _is_shape_like(value: Value) -> bool:
    is_small = value.size is not None and value.size <= SMALL
    return is_small and value.element in (np.dtype(np.int64), np.dtype(np.int32), np.dtype(bool))
