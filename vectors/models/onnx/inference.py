"""The types and shapes of a node's outputs, from ONNX's inference and, where that leaves them open, from our own."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Unsupported
from ops.limits import MAX_RANK
from vectors.models.onnx.graph import Array, Dimensions, Node, dimensions_of, element_of, onnx
from vectors.models.onnx.quantization import ON_REALS, on_reals, quantized_parts
from vectors.models.onnx.trees import as_regressor
from vectors.models.onnx.values import Value
from vectors.support.errors import BadInput

Typed: TypeAlias = tuple[np.dtype[Any], Dimensions | None]

SMALL = 4096
"""Constants up to this size can be shapes, axes and the like."""

QUANTIZE_PAIR = ("QuantizeLinear", "DequantizeLinear")
_SHAPE_INPUT = {"ConstantOfShape": 0, "Reshape": 1, "Expand": 1}
MAKE_SEQUENCES = ("SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence")
TAKE_SEQUENCES = ("ConcatFromSequence", "SequenceAt", "SequenceErase", "SequenceInsert", "SequenceLength")
"""These take a sequence as their first input."""
_AS_IN_OPSET_11 = ("Concat", "Equal", "Flatten", "Slice", "Squeeze", "Unsqueeze")
"""Exporters gave these negative axes, and Equal floats, before opset 11 allowed it."""

CLASSIFIERS = ("ai.onnx.ml.LinearClassifier", "ai.onnx.ml.SVMClassifier", "ai.onnx.ml.TreeEnsembleClassifier")
TREE_ENSEMBLE = "ai.onnx.ml.TreeEnsemble"
_REGRESSORS = (TREE_ENSEMBLE, *(f"ai.onnx.ml.{kind}Regressor" for kind in ("Linear", "SVM", "TreeEnsemble")))
PREDICTORS = (*CLASSIFIERS, *_REGRESSORS)
BY_ROW = (*PREDICTORS, *(f"ai.onnx.ml.{op}" for op in ("Imputer", "Normalizer", "OneHotEncoder", "Scaler", "ZipMap")))
"""Each takes one tensor, and works on each of its rows alone."""


def standard(node: Node) -> Node:
    """The node whose attributes and shapes stand for this one's. For most that is the node itself."""
    if node.op == TREE_ENSEMBLE and node.schema:
        return as_regressor(node)
    if node.op in ON_REALS:
        return on_reals(node)
    if node.domain == "com.microsoft" and node.proto.op_type in QUANTIZE_PAIR:
        return rebuilt(node, node.proto.op_type, node.proto.input, 21)
    return node


def rebuilt(node: Node, op: str, inputs: Sequence[str], opset: int) -> Node:
    proto = onnx().helper.make_node(op, inputs, node.proto.output, node.name)
    proto.attribute.extend(node.proto.attribute)
    return Node(proto, {"": opset})


def _inferable(node: Node) -> tuple[Node, dict[str, Array]]:
    """An equivalent node on which ONNX's shape inference works, and the constants that it takes as extra inputs."""
    if node.op in ("GreaterOrEqual", "LessOrEqual"):  # Some of their versions have no inference.
        return rebuilt(node, "Greater", node.proto.input, max(node.opset, 13)), {}
    if node.op == "Slice" and node.opset < 10:
        lists = {f"{node.name} {name}": node.attributes.get(name) for name in ("starts", "ends", "axes")}
        given = {name: np.array(items) for name, items in lists.items() if items is not None}
        if any(array.dtype != np.int64 or array.ndim != 1 for array in given.values()):
            raise Unsupported("it is not valid: its bounds and axes are lists of integers")
        return Node(onnx().helper.make_node("Slice", [*node.proto.input, *given], node.proto.output), {"": 11}), given
    return Node(node.proto, {"": 11}) if node.op in _AS_IN_OPSET_11 and node.opset < 11 else node, {}


def infer(node: Node, inputs: Sequence[Value | None]) -> dict[str, Typed]:
    """The type and shape of each output that ONNX can tell. Raises `Unsupported` for a node that is not valid."""
    library, onnx_node = onnx(), standard(node)
    if onnx_node.schema is None:
        raise Unsupported(f"it is not in opset {node.opset}")
    if node.op in BY_ROW:
        return dict(zip(node.proto.output, ml_outputs(node, inputs), strict=False))
    if node.op == "ai.onnx.ml.FeatureVectorizer" and inputs and inputs[0] and inputs[0].shape:  # ONNX infers nothing.
        shape = inputs[0].shape[0], sum(node.attributes.get("inputdimensions", ()))
        return dict.fromkeys(node.proto.output, (np.dtype(np.float32), shape))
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
        element = np.dtype(np.float32) if node.op in ON_REALS and value.element != np.bool_ else value.element
        types[name] = library.helper.make_tensor_type_proto(
            library.helper.np_dtype_to_tensor_dtype(element), value.shape
        )
        if value.constant is not None and value.constant.size <= SMALL and node.op not in ON_REALS:
            data[name] = library.numpy_helper.from_array(value.constant)
    opsets = [library.helper.make_opsetid(*entry) for entry in onnx_node.opsets.items()]
    try:
        found = library.shape_inference.infer_node_outputs(onnx_node.schema, onnx_node.proto, types, data, None, opsets)
        typed = {name: _typed(kind) for name, kind in found.items() if kind.WhichOneof("value")}
    except BadInput as error:
        raise Unsupported(error.problem) from None
    except Exception as error:  # The C++ code of onnx raises many unrelated classes.
        raise Unsupported(f"it is not valid: {' '.join(str(error).split()):.200}") from None
    if node.op in ON_REALS:
        operands, (scale, zero_point) = quantized_parts(node, inputs)
        element = (zero_point or next(x for x, step, _ in operands if step)).element if scale else np.dtype(np.float32)
        return {name: (element, shape) for name, (_, shape) in typed.items()}
    if node.op == "ai.onnx.ml.ArrayFeatureExtractor":
        return {name: (element, _feature_shape(*inputs)) for name, (element, _) in typed.items()}
    if node.op in ("GatherND", "Transpose") and all(value.size is not None for value in given.values()):
        return {name: (element, shape or ()) for name, (element, shape) in typed.items()}  # ONNX omits a scalar's.
    return typed


def _feature_shape(x: Value | None, indices: Value | None) -> Dimensions | None:
    """ONNX's inference misses that features of a vector come as a matrix of one row."""
    return (*(x.shape[:-1] or (1,)), indices.size) if x and x.shape and indices else None


def _typed(kind: Any) -> Typed:
    """A sequence or an optional has its elements' type."""
    if (field := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        return _typed(getattr(kind, field).elem_type)
    return element_of(kind.tensor_type.elem_type), dimensions_of(kind.tensor_type)


def class_labels(node: Node) -> list[int]:
    if labels := node.attributes.get("classlabels_ints") or node.attributes.get("classlabels_int64s"):
        return list(labels)
    if node.attributes.get("classlabels_strings"):
        raise Unsupported("its labels are text, on which a later node computes, and Orion has no text")
    raise Unsupported("it is not valid: it has no labels")


def ml_outputs(node: Node, inputs: Sequence[Value | None]) -> list[Typed]:
    """The type and shape of each output. A ZipMap stands for the tensor that it is given."""
    if len(inputs) != 1 or (x := inputs[0]) is None or x.element is None:
        raise Unsupported("it is not valid: it takes one tensor")
    real = np.dtype(np.float32)
    match node.proto.op_type:
        case "Imputer" | "ZipMap":
            return [(x.element, x.shape)]
        case "Normalizer" | "Scaler":
            return [(real, x.shape)]
        case "OneHotEncoder":
            return [(real, None if x.shape is None else (*x.shape, len(node.attributes.get("cats_int64s", ()))))]
    if x.shape is None or len(x.shape) not in (1, 2) or not x.shape[-1]:
        raise Unsupported("it takes a vector or a matrix, with a known number of features")
    rows = x.shape[0] if len(x.shape) == 2 else 1
    scores = x.element if node.op == TREE_ENSEMBLE else real, (rows, _columns(node, x.shape[-1]))
    return [(np.dtype(np.int64), (rows,)), scores] if node.op in CLASSIFIERS else [scores]


def _columns(node: Node, features: int) -> int:
    """The number of scores in a row. A binary model's lone score gains that of the other class."""
    given = node.attributes
    if node.op not in CLASSIFIERS:
        return int(given.get("targets") or given.get("n_targets") or 1)
    count = classes = len(class_labels(node))
    if node.proto.op_type == "LinearClassifier":
        count = len(given.get("coefficients", ())) // features
    elif sum(given.get("vectors_per_class", ())) and not given.get("prob_a"):
        count = classes * (classes - 1) // 2
    return 2 if (count, classes) == (1, 2) else count
