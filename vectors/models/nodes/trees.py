"""Tree ensembles, from `ai.onnx.ml`."""

from typing import Any

import numpy as np

from fixedpoint import Unsupported
from fixedpoint.formats import FP16X16, NEGATIVE_ZERO, FixedFormat
from ops.ml.attributes import USIZES, Packed
from ops.ml.ensembles import MODE_LIST
from ops.ml.trees import MODES, node_keys
from vectors.models.departures import Call, Departure, watch
from vectors.models.lowering import Lowering
from vectors.models.ml_meaning import is_unusual_binary
from vectors.models.nodes.predicting import classify, numbers, predict, reals, usizes
from vectors.models.nodes.symptoms import SIGNED_ZERO
from vectors.models.nodes.table import rule
from vectors.models.values import Value

AVERAGE = Departure("Orion's average of trees is right only in FP16x16")
BINARY_COLUMN = Departure(
    "where trees weigh one class, Orion reads the first of two, and takes a score with no transform for a probability"
)
EMPTY_LEAF = Departure("Orion panics on a leaf that has no weight")
ZERO_THRESHOLD = Departure("a tiny threshold becomes zero in this type, so a feature of zero takes the other branch")

TREE_OPERATORS = ("ml.tree_ensemble_classifier", "ml.tree_ensemble_regressor")

_OPEN_END = 1e30  # a split that only sets missing values apart has a threshold of infinity, or nearly


def _ensemble(node: Lowering, prefix: str) -> dict[str, Any]:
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


def _thresholds(node: Lowering, modes: Packed, f: FixedFormat) -> Packed:
    true = reals(node, "nodes_values")
    largest = np.nextafter(f.max_magnitude / f.one, 0)
    thresholds = numbers(node, "nodes_values", np.where(np.abs(true) > _OPEN_END, np.sign(true) * largest, true))
    # Zero is then equal to the threshold, which matters unless the mode takes equal values the way that zero went.
    for sign, harmless in ((1, ("BRANCH_LEQ", "BRANCH_GT")), (-1, ("BRANCH_LT", "BRANCH_GTE"))):
        matters = ~np.isin(modes.codes, [MODES.index(mode) for mode in (*harmless, "LEAF")])
        node.note(ZERO_THRESHOLD, (matters & (np.sign(true) == sign) & (thresholds.codes == 0)).any())
    return thresholds


def _base_values(node: Lowering) -> Packed | None:
    """Orion consumes one for each cell, so they are padded with zeros to a row, and repeated for each row."""
    base, (rows, columns) = reals(node, "base_values"), node.shape(node.outputs[-1])
    if base.size > columns:
        raise Unsupported(f"it is not valid: it has {base.size} base values for {columns} scores")
    return numbers(node, "base_values", np.tile(np.pad(base, (0, columns - base.size)), rows)) if base.size else None


@rule("ai.onnx.ml.TreeEnsembleRegressor")
def regressor(node: Lowering) -> list[Value]:
    aggregate, targets = node.attribute("aggregate_function"), node.attribute("n_targets") or 1
    node.note(AVERAGE, aggregate == "AVERAGE" and node.conversion.dtype is not FP16X16)
    arguments = _ensemble(node, "target")
    return predict(node, "ml.tree_ensemble_regressor", **arguments, n_targets=targets, aggregate_function=aggregate)


@rule("ai.onnx.ml.TreeEnsembleClassifier")
def classifier(node: Lowering) -> list[Value]:
    node.note(BINARY_COLUMN, is_unusual_binary(node.node))
    return classify(node, "ml.tree_ensemble_classifier", **_ensemble(node, "class"))


@watch(SIGNED_ZERO, *TREE_OPERATORS)
def _takes_zero_for_missing(call: Call) -> object:
    return (call.arguments[0].codes == NEGATIVE_ZERO).any()
