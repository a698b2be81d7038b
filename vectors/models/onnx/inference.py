"""The types and shapes of a node's outputs, from ONNX's inference and, where that leaves them open, from our own."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Unsupported
from ops.limits import MAX_RANK
from vectors.models.onnx.graph import Dimensions, Node, dimensions_of, element_of, onnx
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
_INFERRED_FROM_OPSET = dict.fromkeys(("Concat", "Equal", "Flatten", "Slice", "Squeeze", "Unsqueeze"), 11)
"""Exporters gave these negative axes, and Equal floats, before opset 11 allowed it."""
_INFERRED_FROM_OPSET |= {"GreaterOrEqual": 16, "LessOrEqual": 16}  # Their earlier versions have no inference.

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
        return node.changed(node.proto.op_type, 21)
    return node


def infer(node: Node, inputs: Sequence[Value | None]) -> dict[str, Typed]:
    """The type and shape of each output that ONNX can tell. Raises `Unsupported` for a node that is not valid."""
    if standard(node).schema is None:
        raise Unsupported(f"it is not in opset {node.opset}")
    real, given = np.dtype(np.float32), [value for value in inputs if value]
    if node.op in BY_ROW:
        return dict(zip(node.proto.output, _ml_outputs(node, inputs), strict=False))
    if node.op == "ai.onnx.ml.FeatureVectorizer" and given and given[0].shape:  # ONNX infers nothing.
        shape = given[0].shape[0], sum(node.attributes.get("inputdimensions", ()))
        return dict.fromkeys(node.proto.output, (real, shape))
    if node.op in _SHAPE_INPUT and any((value.size or 0) > MAX_RANK for value in given[_SHAPE_INPUT[node.op] :]):
        raise Unsupported(f"a tensor has at most {MAX_RANK} dimensions")
    if node.op == "MatMul" and given and all(value.element == np.int8 for value in given):
        return _on_reals(node, inputs, np.int8)  # sk2torch's trees multiply int8, which only Orion defines.
    if node.op in ON_REALS:
        operands, (scale, zero_point) = quantized_parts(node, inputs)
        element = (zero_point or next(x for x, step, _ in operands if step)).element if scale else real
        return _on_reals(on_reals(node), [x for x, _, _ in operands], element)
    if node.op == "Slice" and node.opset < 10:  # Its bounds were attributes then.
        lists = {name: node.attributes[name] for name in ("starts", "ends", "axes") if name in node.attributes}
        if any(x.dtype != np.int64 or x.ndim != 1 for x in map(np.array, lists.values())):
            raise Unsupported("it is not valid: its bounds and axes are lists of integers")
        bounds = [Value(None, x.dtype, x.shape, constant=x) for x in map(np.array, lists.values())]
        names = [*node.proto.input, *(f"{node.name} {name}" for name in lists)]
        return infer(node.changed("Slice", 11, names, **dict.fromkeys(lists)), [*inputs, *bounds])
    typed = _inferred_by_onnx(standard(node), inputs)
    if node.op == "ai.onnx.ml.ArrayFeatureExtractor":  # ONNX misses that a vector's features are a matrix of one row.
        x, indices = given
        features = (*(x.shape[:-1] or (1,)), indices.size) if x.shape else None
        return {name: (element, features) for name, (element, _) in typed.items()}
    if node.op in ("GatherND", "Transpose") and all(value.size is not None for value in given):
        return {name: (element, shape or ()) for name, (element, shape) in typed.items()}  # ONNX omits a scalar's.
    return typed


def _on_reals(node: Node, inputs: Sequence[Value | None], element: Any) -> dict[str, Typed]:
    """The shapes that the node gives if its numbers are floats, with this type."""
    reals = [Value(None, np.dtype(np.float32), x.shape) if x and x.element != np.bool_ else x for x in inputs]
    return {name: (np.dtype(element), shape) for name, (_, shape) in _inferred_by_onnx(node, reals).items()}


def _inferred_by_onnx(node: Node, inputs: Sequence[Value | None]) -> dict[str, Typed]:
    if node.opset < _INFERRED_FROM_OPSET.get(node.op, 0):
        node = node.changed(node.op, _INFERRED_FROM_OPSET[node.op])
    library, helper, types, data = onnx(), onnx().helper, {}, {}
    for name, value in zip(node.proto.input, inputs, strict=True):
        if value:
            types[name] = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.element), value.shape)
        if value and value.constant is not None and value.constant.size <= SMALL:
            data[name] = library.numpy_helper.from_array(value.constant)
    opsets = [helper.make_opsetid(*entry) for entry in node.opsets.items()]
    try:
        found = library.shape_inference.infer_node_outputs(node.schema, node.proto, types, data, None, opsets)
        return {name: _typed(kind) for name, kind in found.items() if kind.WhichOneof("value")}
    except BadInput as error:
        raise Unsupported(error.problem) from None
    except Exception as error:  # The C++ code of onnx raises many unrelated classes.
        raise Unsupported(f"it is not valid: {' '.join(str(error).split()):.200}") from None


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


def _ml_outputs(node: Node, inputs: Sequence[Value | None]) -> list[Typed]:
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
