"""Tree ensembles."""

from collections import Counter
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import FP16X16, NEGATIVE_ZERO, FixedFormat
from ops.ml.attributes import USIZES, Packed
from ops.ml.ensembles import MODE_LIST
from ops.ml.trees import MODES, node_keys
from vectors.models.nodes.classical import (
    best_labels,
    classify,
    fixed_format,
    labels_at,
    numbers,
    predict,
    transformed,
    usizes,
)
from vectors.models.nodes.symptoms import EXPONENTIAL, SIGNED_ZERO
from vectors.models.nodes.terms import Term
from vectors.models.onnx.graph import Array
from vectors.models.onnx.inference import class_labels
from vectors.models.onnx.trees import is_unusual_binary
from vectors.models.onnx.values import Value
from vectors.models.plan.builder import Builder, rule
from vectors.models.plan.departures import Departure, Outcome, watch

AVERAGE = Departure("Orion's average of trees is right only in FP16x16")
BINARY_COLUMN = Departure(
    "where trees weigh one class, Orion reads the first of two, and takes a score with no transform for a probability"
)
EMPTY_LEAF = Departure("Orion panics on a leaf that has no weight")
UNSET_SCORE = Departure("Orion does not take a target that no leaf has weighed for zero")
ZERO_THRESHOLD = Departure("a tiny threshold becomes zero in this type, so a feature of zero takes the other branch")

_NODE_PARTS = ("falsenode", "feature", "node", "tree", "truenode")
_OPEN_END = 1e30  # A split that only sets missing values apart has a threshold of infinity, or nearly.


def _ensemble(node: Builder, prefix: str, weights: Array) -> dict[str, Any]:
    """The arguments of both kinds, but for the base values. The lists of the leaves' weights start with `prefix`."""
    f = fixed_format(node)
    lists = {name: usizes(node, name) for name in (f"nodes_{part}ids" for part in _NODE_PARTS)}
    modes = MODE_LIST.accept([mode.decode() for mode in node.attribute("nodes_modes") or ()], f)
    tracks = usizes(node, "nodes_missing_value_tracks_true") or USIZES.accept([0] * len(modes), f)
    trees, nodes = (lists[f"nodes_{part}ids"].codes for part in ("tree", "node"))
    weighed = [usizes(node, f"{prefix}_{part}").codes for part in ("treeids", "nodeids", "ids")]
    is_empty = (modes.codes == MODES.index("LEAF")) & ~np.isin(node_keys(trees, nodes), node_keys(*weighed[:2]))
    if node.repairs(EMPTY_LEAF, count := int(is_empty.sum())):
        # A weight of zero could be the least or the greatest, but Orion drops one for a column that is not there.
        is_sum = node.attribute("aggregate_function") not in ("MIN", "MAX")
        column = weighed[2].min() if is_sum else node.result_shape[1]
        weighed = list(map(np.append, weighed, (trees[is_empty], nodes[is_empty], [column] * count)))
        weights = np.append(weights, np.zeros(count))
    for part, ids in zip(("treeids", "nodeids", "ids"), weighed, strict=True):
        lists[f"class_{part}"] = lists[f"target_{part}"] = USIZES.accept(ids, f)
    lists["class_weights"] = lists["target_weights"] = numbers(node, f"{prefix}_weights", weights)
    node.inputs = [node.without_negative_zero(node[0])]  # Orion would take it for a missing value.
    thresholds = _thresholds(node, modes, f)
    return lists | {"nodes_modes": modes, "nodes_missing_value_tracks_true": tracks, "nodes_values": thresholds}


def _thresholds(node: Builder, modes: Packed, f: FixedFormat) -> Packed:
    true = node.reals("nodes_values")
    largest = np.nextafter(f.max_magnitude / f.one, 0)
    fitted = np.where(np.abs(true) > _OPEN_END, np.sign(true) * largest, true)
    thresholds = numbers(node, "nodes_values", fitted)
    # A feature of zero then equals the threshold, which is harmless if the mode takes equal values the way zero went.
    takes_below = np.isin(modes.codes, [MODES.index("BRANCH_LEQ"), MODES.index("BRANCH_GT")])
    takes_above = np.isin(modes.codes, [MODES.index("BRANCH_LT"), MODES.index("BRANCH_GTE")])
    matters = ((true > 0) & ~takes_below) | ((true < 0) & ~takes_above)
    is_lost = matters & (thresholds.codes == 0) & (modes.codes != MODES.index("LEAF"))
    if node.repairs(ZERO_THRESHOLD, is_lost.any()):
        return numbers(node, "nodes_values", np.where(is_lost, np.sign(true) / f.one, fitted))
    return thresholds


def _base_values(node: Builder, base: Array) -> Packed | None:
    """Orion consumes one for each cell, so they are padded with zeros to a row, and repeated for each row."""
    rows, columns = node.shape(node.outputs[-1])
    if base.size > columns:
        raise Unsupported(f"it is not valid: it has {base.size} base values for {columns} scores")
    return numbers(node, "base_values", np.tile(np.pad(base, (0, columns - base.size)), rows)) if base.size else None


def _may_leave_unset(node: Builder, targets: int) -> bool:
    """A target is sure to get a weight only if some tree has one for it in every leaf."""
    nodes = zip(node.attribute("nodes_treeids"), node.attribute("nodes_modes"), strict=True)
    leaves = Counter(tree for tree, mode in nodes if mode == b"LEAF")
    weighed = set(zip(*(node.attribute(f"target_{part}") for part in ("treeids", "nodeids", "ids")), strict=True))
    counts = Counter((tree, target) for tree, _, target in weighed)
    return len({target for (tree, target), count in counts.items() if count >= leaves[tree]}) < targets


def _raw_scores(node: Builder, arguments: dict[str, Any]) -> Term:
    return Term(node, predict(node, "ml.tree_ensemble_regressor", **arguments, post_transform="NONE")[0])


@rule("ai.onnx.ml.TreeEnsemble", "ai.onnx.ml.TreeEnsembleRegressor")
def regressor(node: Builder) -> list[Value]:
    aggregate, targets = node.attribute("aggregate_function"), node.attribute("n_targets") or 1
    weights, base = node.reals("target_weights"), node.reals("base_values")
    if node.repairs(AVERAGE, aggregate == "AVERAGE" and node.conversion.dtype is not FP16X16):
        aggregate, weights = "SUM", weights / len(set(node.attribute("nodes_treeids")))
    arguments = _ensemble(node, "target", weights) | {"n_targets": targets, "aggregate_function": aggregate}
    is_extreme = aggregate in ("MIN", "MAX")
    unset_matters = is_extreme or (node.attribute("post_transform") != "NONE" and not base.size)
    if node.repairs(UNSET_SCORE, unset_matters and _may_leave_unset(node, targets)):
        y = _raw_scores(node, arguments | {"base_values": None})
        if is_extreme:  # Orion leaves the type's limit in such a cell.
            y = y * y.apply("tensor.abs").paired("tensor.less", np.abs(weights).max() + 1).as_real()
        return [transformed(y + np.pad(base, (0, targets - base.size)) if base.size else y).value]
    return predict(node, "ml.tree_ensemble_regressor", **arguments, base_values=_base_values(node, base))


@rule("ai.onnx.ml.TreeEnsembleClassifier")
def classifier(node: Builder) -> list[Value]:
    is_unusual, weights = node.repairs(BINARY_COLUMN, is_unusual_binary(node.node)), node.reals("class_weights")
    arguments = _ensemble(node, "class", weights) | {"base_values": _base_values(node, node.reals("base_values"))}
    classes, ids = len(class_labels(node.node)), set(node.attribute("class_ids"))
    is_margin = node.attribute("post_transform") not in ("NONE", "PROBIT")
    # Without its transform, Orion would take a lone margin for a probability.
    if not is_unusual and not (len(ids) == 1 and is_margin and node.guards(EXPONENTIAL)):
        return classify(node, "ml.tree_ensemble_classifier", by_position=False, **arguments)
    scores = _raw_scores(node, arguments | {"n_targets": classes, "aggregate_function": "SUM"})
    if classes != 2:
        return [best_labels(scores), transformed(scores).value]
    is_margin, lone = is_margin or weights.min() < 0, scores.taken(np.array([*ids]), 1)
    if ids == {0}:
        scores = lone * np.array([[-1.0, 1.0]]) + np.array([[0.0 if is_margin else 1.0, 0.0]])
    is_second = lone.paired("tensor.greater", 0 if is_margin else 0.5).reshaped(lone.shape[:1])
    is_second.value.is_whole = True
    return [labels_at(node, is_second.value), transformed(scores).value]


@watch(SIGNED_ZERO, "ml.tree_ensemble_classifier", "ml.tree_ensemble_regressor")
def _takes_zero_for_missing(call: Outcome) -> object:
    return (call.arguments[0].codes == NEGATIVE_ZERO).any()
