"""What `ai.onnx.ml` nodes mean. ONNX's own inference leaves most of their shapes open."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np

from fixedpoint import Unsupported
from vectors.models.graph import Array, Dimensions, Node, onnx
from vectors.models.values import Value

_Evaluator: TypeAlias = Callable[[Sequence[Any]], list[Array]]


def ml_names(names: str) -> tuple[str, ...]:
    return tuple(f"ai.onnx.ml.{name}" for name in names.split())


CLASSIFIERS = ml_names("LinearClassifier SVMClassifier TreeEnsembleClassifier")
PREDICTORS = CLASSIFIERS + ml_names("LinearRegressor SVMRegressor TreeEnsembleRegressor")
BY_ROW = PREDICTORS + ml_names("Imputer Normalizer OneHotEncoder Scaler ZipMap")
"""Each takes one tensor, and works on each of its rows alone."""


def class_labels(node: Node) -> list[int]:
    if labels := node.attributes.get("classlabels_ints") or node.attributes.get("classlabels_int64s"):
        return list(labels)
    if node.attributes.get("classlabels_strings"):
        raise Unsupported("its labels are text, on which a later node computes, and Orion has no text")
    raise Unsupported("it is not valid: it has no labels")


def is_unusual_binary(node: Node) -> bool:
    """Whether trees weigh one class in a way that Orion and ONNX's reference read otherwise than onnxruntime."""
    given = node.attributes
    if len(ids := given.get("class_ids", ())) < 2 or len(set(ids)) > 1:
        return False
    is_margin = given["post_transform"] == "NONE" and min(given.get("class_weights", ()), default=0) < 0
    return bool(ids[0] or len(class_labels(node)) != 2 or is_margin)


def ml_outputs(node: Node, inputs: Sequence[Value | None]) -> list[tuple[np.dtype[Any], Dimensions | None]]:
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
    scores = real, (rows, _columns(node, x.shape[-1]))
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


def ml_evaluator(node: Node, reference: Callable[[Node], _Evaluator]) -> _Evaluator:
    """The node in ONNX's reference, given what makes an evaluator of that."""
    if node.proto.op_type == "ZipMap":
        return list
    if is_unusual_binary(node):
        raise Unsupported("it misreads these trees, as Orion does")
    if node.proto.op_type.startswith("Linear") and "intercepts" not in node.attributes:  # the reference would add NaN
        node = Node(deepcopy(node.proto), node.opsets)
        node.proto.attribute.append(onnx().helper.make_attribute("intercepts", [0.0]))
    compute = reference(node)
    if node.proto.op_type in ("Normalizer", "Scaler"):  # the reference would give integers for integers
        return lambda inputs: compute([inputs[0].astype(np.float64)])
    if node.op not in PREDICTORS:
        return compute
    # A threshold is often a feature's own value as a float32, which the same feature as a float64 would miss.
    element = np.float32 if node.attributes.get("nodes_values") else np.float64
    return lambda inputs: compute([np.atleast_2d(inputs[0]).astype(element)])
