"""What a node means in ONNX: the types and shapes of its outputs, and their values in floating point."""

import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from math import prod
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Unsupported
from ops.limits import MAX_RANK
from vectors.models.graph import MAX_ELEMENTS, Array, Dimensions, Node, dimensions_of, element_of, onnx
from vectors.models.ml_meaning import BY_ROW, ml_evaluator, ml_outputs
from vectors.models.references import REFERENCES, inserted
from vectors.models.values import Value
from vectors.support.errors import BadInput

Evaluator: TypeAlias = Callable[[Sequence[Any]], list[Array]]
"""From a node's inputs, with `None` for one that is left out, to its outputs."""
Typed: TypeAlias = tuple[np.dtype[Any], Dimensions | None]

SMALL = 4096
"""Constants up to this size can be shapes, axes and the like."""

_ON_REALS = {f"com.microsoft.QLinear{op}": op for op in ("Add", "Mul", "LeakyRelu", "Concat")}
"""onnxruntime's quantized operators. Each dequantizes, does what one of ONNX's does, and quantizes."""
_BY_NUMPY: dict[str, Callable[..., Array]] = {"Squeeze": np.squeeze, "Unsqueeze": np.expand_dims}
"""Before opset 13, ONNX's reference applies their axes one at a time, which wrongly shifts the later ones."""
_QUANTIZE_PAIR = ("QuantizeLinear", "DequantizeLinear")
_SHAPE_INPUT = {"ConstantOfShape": 0, "Reshape": 1, "Expand": 1}
MAKE_SEQUENCES = ("SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence")
TAKE_SEQUENCES = ("ConcatFromSequence", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength")
"""The sequence is their first input."""
_NEGATIVE_AXES = ("Concat", "Flatten", "Slice", "Squeeze", "Unsqueeze")
"""Exporters gave these negative axes before opset 11 allowed it, so their shapes are inferred as in opset 11."""


def quantized_parts(node: Node, inputs: Sequence[Any]) -> tuple[list[list[Any]], list[Any]]:
    """A quantized node's operands, each a tensor, a scale and a zero point; and the result's scale and zero point."""
    if node.op.endswith("Concat"):
        operands, result = inputs[2:], inputs[:2]
    else:
        count = 3 if node.op.endswith("LeakyRelu") else 6
        operands, result = inputs[:count], inputs[count:]
    triples = [[*operands[start : start + 3], None][:3] for start in range(0, len(operands), 3)]
    needed = [*(part for triple in triples for part in triple[:2]), *[*result, None][:1]]
    if not triples or len(result) > 2 or any(part is None for part in needed):
        raise Unsupported("it is not valid: each operand needs a scale, and so does the result")
    return triples, [*result, None][:2]


def standard(node: Node) -> Node:
    """For a `com.microsoft` node, the standard one that has the same attributes and shapes. Otherwise the node."""
    if node.op in _ON_REALS:
        names = [triple[0] for triple in quantized_parts(node, [name or None for name in node.proto.input])[0]]
        return _rebuilt(node, _ON_REALS[node.op], names, 16)
    if node.domain == "com.microsoft" and node.proto.op_type in _QUANTIZE_PAIR:
        return _rebuilt(node, node.proto.op_type, node.proto.input, 21)
    return node


def _rebuilt(node: Node, op: str, inputs: Sequence[str], opset: int) -> Node:
    proto = onnx().helper.make_node(op, inputs, node.proto.output, node.name)
    proto.attribute.extend(node.proto.attribute)
    return Node(proto, {"": opset})


def _inferable(node: Node) -> tuple[Node, dict[str, Array]]:
    """An equivalent node on which ONNX's shape inference works, and the constants that it takes as extra inputs."""
    if node.op in ("GreaterOrEqual", "LessOrEqual"):  # some of their versions have no inference
        return _rebuilt(node, "Greater", node.proto.input, max(node.opset, 13)), {}
    if node.op == "Equal" and node.opset < 11:  # exporters gave it floats before that was allowed
        return Node(node.proto, {"": 11}), {}
    if node.op == "Slice" and node.opset < 10:
        lists = {f"{node.name} {name}": node.attributes.get(name) for name in ("starts", "ends", "axes")}
        given = {name: np.array(items) for name, items in lists.items() if items is not None}
        if any(array.dtype != np.int64 or array.ndim != 1 for array in given.values()):
            raise Unsupported("it is not valid: its bounds and axes are lists of integers")
        return Node(onnx().helper.make_node("Slice", [*node.proto.input, *given], node.proto.output), {"": 11}), given
    return Node(node.proto, {"": 11}) if node.op in _NEGATIVE_AXES and node.opset < 11 else node, {}


def infer(node: Node, inputs: Sequence[Value | None]) -> dict[str, Typed]:
    """The type and shape of each output that ONNX can tell. Raises `Unsupported` for a node that is not valid."""
    library, onnx_node = onnx(), standard(node)
    if onnx_node.schema is None:
        raise Unsupported(f"it is not in opset {node.opset}")
    if node.op in BY_ROW:
        return dict(zip(node.proto.output, ml_outputs(node, inputs), strict=False))
    given = {name: value for name, value in zip(node.proto.input, inputs, strict=True) if value}
    onnx_node, constants = _inferable(onnx_node)
    given |= {name: Value(None, array.dtype, array.shape, name, array) for name, array in constants.items()}
    if node.op in _SHAPE_INPUT and any(v and (v.size or 0) > MAX_RANK for v in inputs[_SHAPE_INPUT[node.op] :]):
        raise Unsupported(f"a tensor has at most {MAX_RANK} dimensions")
    if node.op == "MatMul" and given and all(value.element == np.int8 for value in given.values()):
        # sk2torch's trees multiply int8, which ONNX does not define and Orion does.
        wider = [value and Value(None, np.dtype(np.int32), value.shape) for value in inputs]
        return {name: (np.dtype(np.int8), shape) for name, (_, shape) in infer(node, wider).items()}
    types, data = {}, {}
    for name, value in given.items():
        element = np.dtype(np.float32) if node.op in _ON_REALS else value.element
        types[name] = library.helper.make_tensor_type_proto(
            library.helper.np_dtype_to_tensor_dtype(element), value.shape
        )
        if value.constant is not None and value.constant.size <= SMALL and node.op not in _ON_REALS:
            data[name] = library.numpy_helper.from_array(value.constant)
    opsets = [library.helper.make_opsetid(*entry) for entry in onnx_node.opsets.items()]
    try:
        found = library.shape_inference.infer_node_outputs(onnx_node.schema, onnx_node.proto, types, data, None, opsets)
        typed = {name: _typed(kind) for name, kind in found.items() if kind.WhichOneof("value")}
    except BadInput as error:
        raise Unsupported(error.problem) from None
    except Exception as error:  # onnx's C++ raises many unrelated classes
        raise Unsupported(f"it is not valid: {' '.join(str(error).split()):.200}") from None
    if node.op in _ON_REALS:
        return {name: (np.dtype(given[onnx_node.proto.input[0]].element), shape) for name, (_, shape) in typed.items()}
    if node.op == "ai.onnx.ml.ArrayFeatureExtractor":
        return {name: (element, _feature_shape(*inputs)) for name, (element, _) in typed.items()}
    if node.op in ("GatherND", "Transpose") and all(value.size is not None for value in given.values()):
        return {name: (element, shape or ()) for name, (element, shape) in typed.items()}  # a scalar gets no shape
    return typed


def _feature_shape(x: Value | None, indices: Value | None) -> Dimensions | None:
    """ONNX's inference misses that features of a vector come as a matrix of one row."""
    return (*(x.shape[:-1] or (1,)), indices.size) if x and x.shape and indices else None


def _typed(kind: Any) -> Typed:
    """A sequence or an optional has its elements' type."""
    if (field := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        return _typed(getattr(kind, field).elem_type)
    return element_of(kind.tensor_type.elem_type), dimensions_of(kind.tensor_type)


def evaluator(node: Node) -> Evaluator:
    """The node in ONNX's reference implementation. The evaluator raises `Unsupported` where that has no answer."""
    compute: Evaluator | None = None

    def evaluate(inputs: Sequence[Any]) -> list[Array]:
        nonlocal compute
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                compute = compute or _evaluator(node)
                return compute(inputs)
        except Exception as error:  # it checks little, so whatever NumPy raises comes through
            raise Unsupported(f"ONNX's reference cannot compute it: {' '.join(str(error).split()):.200}") from None

    return evaluate


def _evaluator(node: Node) -> Evaluator:
    onnx_node = standard(node)
    if node.op in _ON_REALS:
        on_reals = _reference(onnx_node)
        return lambda inputs: _through_reals(node, on_reals, inputs)
    if onnx_node.op in _QUANTIZE_PAIR:  # the reference lacks the early opsets, whose meaning the later ones keep
        return _reference(Node(onnx_node.proto, {"": max(onnx_node.opset, 21)}))
    if node.op in REFERENCES:
        return lambda inputs: [REFERENCES[node.op](node, *inputs)]
    if node.op in _BY_NUMPY and (axes := node.attributes.get("axes")):
        return lambda inputs: [_BY_NUMPY[node.op](inputs[0], tuple(axes))]
    if node.op in BY_ROW:
        return ml_evaluator(node, _reference)
    if node.op == "Scatter":  # the reference has only its later name
        return _reference(_rebuilt(node, "ScatterElements", node.proto.input, 11))
    if node.op == "SequenceInsert":
        return lambda inputs: inserted(*_with_sequence(node, inputs))
    if node.op in ("Resize", "Upsample") and node.opset < 11:  # the reference knows only the later inputs
        scales = node.attributes.get("scales")
        return lambda inputs: [resized(inputs[0], resize_attributes(node), None, np.asarray(scales or inputs[1]))]
    reference = _reference(node)
    if node.op in TAKE_SEQUENCES:
        return lambda inputs: reference(_with_sequence(node, inputs))
    return (lambda inputs: reference(_bounded_conv(node, inputs))) if node.op == "Conv" else reference


def _reference(node: Node) -> Evaluator:
    helper, names = onnx().helper, [name for name in node.proto.output if name]
    ends = [[helper.make_empty_tensor_value_info(name) for name in part if name] for part in (node.proto.input, names)]
    graph = helper.make_graph([node.proto], "node", *ends)
    session = import_module("onnx.reference").ReferenceEvaluator(graph, opsets=node.opsets)

    def compute(inputs: Sequence[Any]) -> list[Array]:
        feeds = {name: array for name, array in zip(node.proto.input, inputs, strict=True) if name}
        outputs = session.run(names, feeds)
        return [np.asarray(item) for output in outputs for item in (output if isinstance(output, list) else [output])]

    return compute


def _with_sequence(node: Node, inputs: Sequence[Any]) -> list[Any]:
    """The inputs, with the tensors of the sequence gathered into the first."""
    count = len(inputs) - len(node.proto.input) + 1
    return [list(inputs[:count]), *inputs[count:]]


def resize_attributes(node: Node) -> dict[str, Any]:
    """Those that say how a Resize or an Upsample interpolates, as the newest Resize would have them."""
    newest = Node(onnx().helper.make_node("Resize", [], []), {"": 19}).defaults
    del newest["keep_aspect_ratio_policy"]
    early = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"} if node.opset < 11 else {}
    return {name: node.attributes.get(name, usual) for name, usual in (newest | early).items()}


def resized(x: Array, attributes: dict[str, Any], roi: Array | None, scales: Array) -> Array:
    """The newest Resize, with these attributes."""
    proto = onnx().helper.make_node("Resize", ["x", "roi" * (roi is not None), "scales"], ["y"], **attributes)
    return evaluator(Node(proto, {"": 19}))([x, None if roi is None else roi.ravel(), scales])[0]


def _through_reals(node: Node, on_reals: Evaluator, inputs: Sequence[Any]) -> list[Array]:
    def number(array: Array | None) -> float:
        return 0.0 if array is None else float(array.item())

    operands, (scale, zero_point) = quantized_parts(node, inputs)
    (real,) = on_reals([(x - number(zero)) * number(step) for x, step, zero in operands])
    limits = np.iinfo(operands[0][0].dtype)
    quantized = np.rint(real / number(scale)) + number(zero_point)
    return [np.clip(quantized, limits.min, limits.max).astype(limits.dtype)]


def _bounded_conv(node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
    """Refuse a Conv that is too large for ONNX's reference, which copies every window before it applies strides."""
    x, weights = inputs[:2]
    rank = x.ndim - 2
    pads, dilations = node.attributes.get("pads", [0] * 2 * rank), node.attributes.get("dilations", [1] * rank)
    window = [(size - 1) * dilation + 1 for size, dilation in zip(weights.shape[2:], dilations, strict=True)]
    padded = [size + pads[axis] + pads[axis + rank] for axis, size in enumerate(x.shape[2:])]
    if prod(window) * (prod(x.shape[:2]) * prod(padded) + prod(weights.shape[:2])) > MAX_ELEMENTS:
        raise MemoryError("its windows are too large")
    return inputs
