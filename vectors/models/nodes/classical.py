"""The linear models, support vector machines and tree ensembles of `ai.onnx.ml`."""

from typing import Any

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import FP16X16, I32, NEGATIVE_ZERO, FixedFormat
from ops.ml.attributes import NUMBERS, USIZES, Packed
from ops.ml.ensembles import MODE_LIST
from ops.ml.trees import MODES, node_keys
from ops.registry import OPERATORS
from vectors.models.nodes.symptoms import EXPONENTIAL, SIGNED_ZERO
from vectors.models.onnx.graph import Array
from vectors.models.onnx.inference import class_labels
from vectors.models.onnx.reference import is_unusual_binary
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch

NO_PROBIT = Departure("Orion has no PROBIT, and panics")

_OPERATORS = [name for name in OPERATORS if name.startswith("ml.") and name != "ml.normalizer"]

LABEL_TWICE = Departure("Orion's SVC looks its label up twice, which is right only for the labels 0, 1, 2 and so on")
MISREAD_COEFFICIENTS = Departure("Orion's SVC misreads the coefficients of three classes or more")
PROBABILITIES = Departure("Orion's search for an SVC's probabilities can run away, and then panics")

AVERAGE = Departure("Orion's average of trees is right only in FP16x16")
BINARY_COLUMN = Departure(
    "where trees weigh one class, Orion reads the first of two, and takes a score with no transform for a probability"
)
EMPTY_LEAF = Departure("Orion panics on a leaf that has no weight")
ZERO_THRESHOLD = Departure("a tiny threshold becomes zero in this type, so a feature of zero takes the other branch")

TREE_OPERATORS = ("ml.tree_ensemble_classifier", "ml.tree_ensemble_regressor")

_OPEN_END = 1e30  # A split that only sets missing values apart has a threshold of infinity, or nearly.


def reals(node: Builder, name: str) -> Array:
    """A list of real numbers, which from opset 3 may be a tensor of doubles. It is empty if it is not given."""
    lists = node.attribute(f"{name}_as_tensor"), node.attribute(name), ()
    return np.ravel(np.asarray(next(listed for listed in lists if listed is not None), np.float64))


def numbers(node: Builder, name: str, array: Array | None = None) -> Packed:
    """An attribute, or an array in its place, in the model's type. It is packed once, and not for each input."""
    f, constant = node.conversion.dtype, node.conversion.constant(reals(node, name) if array is None else array, name)
    return NUMBERS.accept(node.conversion.tensor(constant, f), f)


def usizes(node: Builder, name: str) -> Packed:
    return USIZES.accept(node.attribute(name) or (), node.conversion.dtype)


def predict(node: Builder, name: str, **arguments: Any) -> list[Value]:
    """Call a model on the node's input, which Orion needs as a matrix, and with its `post_transform`."""
    transform = node.attribute("post_transform")
    node.note(NO_PROBIT, transform == "PROBIT")
    arguments["post_transform"] = "SOFTMAXZERO" if transform == "SOFTMAX_ZERO" else transform
    arguments["X"] = node[0] if node.rank(node[0]) == 2 else node.reshaped(node[0], (1, *node.shape(node[0])))
    ordered = (arguments[parameter] for parameter in OPERATORS[name].parameter_names)
    return node.call_many(name, *ordered, dtype=node.conversion.dtype)


def classify(node: Builder, name: str, **arguments: Any) -> list[Value]:
    """Orion's labels have no sign. If one is negative, Orion gets their positions, and a `gather` follows."""
    node.ignore("classlabels_ints", "classlabels_int64s")
    labels = class_labels(node.node)
    if not I32.low <= min(labels) <= max(labels) <= I32.high:
        raise Unsupported("a label does not fit i32")
    is_signed = min(labels) < 0
    given = USIZES.accept(range(len(labels)) if is_signed else labels, node.conversion.dtype)
    chosen, scores = predict(node, name, classlabels=given, **arguments)
    if is_signed:
        chosen = node.call("tensor.gather", node.conversion.constant(labels), chosen, 0)
    return [chosen, scores]


def succeeds_with(call: Outcome, **changes: Any) -> bool:
    """Whether a call that panicked would succeed with other arguments. Those that it does not have are left out."""
    pairs = zip(call.operator.parameter_names, call.arguments, strict=True)
    return not Outcome.of(call.operator, call.dtype, [changes.get(name, given) for name, given in pairs]).panic


@watch(EXPONENTIAL, *_OPERATORS)
def _panics_only_with_exponentials(call: Outcome) -> object:
    """The transforms take `exp`, and so do two of the kernels."""
    given = dict(zip(call.operator.parameter_names, call.arguments, strict=True))
    if not call.panic or given["post_transform"] == "PROBIT" or succeeds_with(call, prob_a=()):
        return False
    kernel = "POLY" if given.get("kernel_type") == "POLY" else "LINEAR"
    return succeeds_with(call, post_transform="NONE", kernel_type=kernel, prob_a=())


def _line(node: Builder) -> dict[str, Any]:
    return {"coefficients": numbers(node, "coefficients"), "intercepts": numbers(node, "intercepts") or None}


@rule("ai.onnx.ml.LinearRegressor")
def linear_regressor(node: Builder) -> list[Value]:
    return predict(node, "ml.linear_regressor", **_line(node), target=node.attribute("targets"))


@rule("ai.onnx.ml.LinearClassifier")
def linear_classifier(node: Builder) -> list[Value]:
    return classify(node, "ml.linear_classifier", **_line(node), multi_class=node.attribute("multi_class"))


def _machine(node: Builder, *more: str) -> dict[str, Any]:
    names = "coefficients", "kernel_params", "rho", "support_vectors", *more
    return {name: numbers(node, name) for name in names} | {"kernel_type": node.attribute("kernel_type")}


@rule("ai.onnx.ml.SVMRegressor")
def svm_regressor(node: Builder) -> Value:
    """Orion gives a vector, and ONNX a column."""
    counts = {name: node.attribute(name) for name in ("n_supports", "one_class")}
    (scores,) = predict(node, "ml.svm_regressor", **_machine(node), **counts)
    return node.reshaped(scores, node.shape(node.outputs[0]))


@rule("ai.onnx.ml.SVMClassifier")
def svm_classifier(node: Builder) -> list[Value]:
    labels, sizes = class_labels(node.node), usizes(node, "vectors_per_class")
    node.note(MISREAD_COEFFICIENTS, sizes.codes.any() and len(labels) > 2)
    node.note(LABEL_TWICE, min(labels) >= 0 and labels != list(range(len(labels))))
    return classify(node, "ml.svm_classifier", **_machine(node, "prob_a", "prob_b"), vectors_per_class=sizes or None)


@watch(PROBABILITIES, "ml.svm_classifier")
def _panics_only_with_probabilities(call: Outcome) -> object:
    return call.panic and succeeds_with(call, prob_a=())


def _ensemble(node: Builder, prefix: str) -> dict[str, Any]:
    """The arguments of both kinds. The lists of the leaves' weights start with `prefix`."""
    f = node.conversion.dtype
    if not isinstance(f, FixedFormat):
        raise Unsupported(f"Orion has trees only in fixed point, not {f}")
    node.ignore("nodes_hitrates", "nodes_hitrates_as_tensor")
    names = [f"nodes_{name}ids" for name in ("falsenode", "feature", "node", "tree", "truenode")]
    lists = {name: usizes(node, name) for name in [*names, f"{prefix}_ids", f"{prefix}_nodeids", f"{prefix}_treeids"]}
    modes = MODE_LIST.accept([mode.decode() for mode in node.attribute("nodes_modes") or ()], f)
    tracks = usizes(node, "nodes_missing_value_tracks_true") or USIZES.accept([0] * len(modes), f)
    leaves = node_keys(lists["nodes_treeids"].codes, lists["nodes_nodeids"].codes)[modes.codes == MODES.index("LEAF")]
    weighed = node_keys(lists[f"{prefix}_treeids"].codes, lists[f"{prefix}_nodeids"].codes)
    node.note(EMPTY_LEAF, not np.isin(leaves, weighed).all())
    return lists | {
        "nodes_modes": modes,
        "nodes_missing_value_tracks_true": tracks,
        "nodes_values": _thresholds(node, modes, f),
        f"{prefix}_weights": numbers(node, f"{prefix}_weights"),
        "base_values": _base_values(node),
    }


def _thresholds(node: Builder, modes: Packed, f: FixedFormat) -> Packed:
    true = reals(node, "nodes_values")
    largest = np.nextafter(f.max_magnitude / f.one, 0)
    thresholds = numbers(node, "nodes_values", np.where(np.abs(true) > _OPEN_END, np.sign(true) * largest, true))
    # Zero is then equal to the threshold, which matters unless the mode takes equal values the way that zero went.
    for sign, harmless in ((1, ("BRANCH_LEQ", "BRANCH_GT")), (-1, ("BRANCH_LT", "BRANCH_GTE"))):
        matters = ~np.isin(modes.codes, [MODES.index(mode) for mode in (*harmless, "LEAF")])
        node.note(ZERO_THRESHOLD, (matters & (np.sign(true) == sign) & (thresholds.codes == 0)).any())
    return thresholds


def _base_values(node: Builder) -> Packed | None:
    """Orion consumes one for each cell, so they are padded with zeros to a row, and repeated for each row."""
    base, (rows, columns) = reals(node, "base_values"), node.shape(node.outputs[-1])
    if base.size > columns:
        raise Unsupported(f"it is not valid: it has {base.size} base values for {columns} scores")
    return numbers(node, "base_values", np.tile(np.pad(base, (0, columns - base.size)), rows)) if base.size else None


@rule("ai.onnx.ml.TreeEnsembleRegressor")
def regressor(node: Builder) -> list[Value]:
    aggregate, targets = node.attribute("aggregate_function"), node.attribute("n_targets") or 1
    node.note(AVERAGE, aggregate == "AVERAGE" and node.conversion.dtype is not FP16X16)
    arguments = _ensemble(node, "target")
    return predict(node, "ml.tree_ensemble_regressor", **arguments, n_targets=targets, aggregate_function=aggregate)


@rule("ai.onnx.ml.TreeEnsembleClassifier")
def classifier(node: Builder) -> list[Value]:
    node.note(BINARY_COLUMN, is_unusual_binary(node.node))
    return classify(node, "ml.tree_ensemble_classifier", **_ensemble(node, "class"))


@watch(SIGNED_ZERO, *TREE_OPERATORS)
def _takes_zero_for_missing(call: Outcome) -> object:
    return (call.arguments[0].codes == NEGATIVE_ZERO).any()
