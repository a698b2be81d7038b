"""The forms of tree ensemble that ONNX's reference does not read as onnxruntime does."""

from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from fixedpoint import Unsupported
from vectors.models.onnx.graph import Node, onnx

_MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_SIDES = ("nodes_true", "nodes_false")
_MOST_NODES = 1 << 22


def is_unusual_binary(node: Node) -> bool:
    """Whether trees weigh one class in a way that Orion and ONNX's reference read otherwise than onnxruntime."""
    given = node.attributes
    if len(set(ids := given.get("class_ids", ()))) != 1:
        return False
    weights = given.get("class_weights_as_tensor", given.get("class_weights", ()))
    is_margin = given["post_transform"] == "NONE" and np.min(weights, initial=0) < 0
    labels = given.get("classlabels_int64s") or given.get("classlabels_strings", ())
    return bool(ids[0] or len(ids) == 1 or len(labels) != 2 or is_margin)


@lru_cache(4)
def as_regressor(node: Node) -> Node:
    """The TreeEnsembleRegressor that means the same as a TreeEnsemble, which took its place in opset 5."""
    try:
        attributes = _listed(node.attributes)
    except (LookupError, TypeError, ValueError) as error:
        raise Unsupported(f"it is not valid: its lists do not make trees ({error})") from None
    return node.changed("ai.onnx.ml.TreeEnsembleRegressor", 3, **dict.fromkeys(node.attributes) | attributes)


def _listed(given: dict[str, Any]) -> dict[str, Any]:
    """Trees may share nodes, so each is walked. A test of membership becomes a chain of tests for equality."""
    members, modes = iter(given.get("membership_values", ())), [_MODES[mode] for mode in given["nodes_modes"]]
    thresholds = [
        (list(takewhile(lambda member: not np.isnan(member), members)) if mode == "BRANCH_MEMBER" else [split])
        for mode, split in zip(modes, given["nodes_splits"], strict=True)
    ]
    tracks = given.get("nodes_missing_value_tracks_true") or [0] * len(modes)
    nodes, leaves = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for tree, root in enumerate(given["tree_roots"]):
        # A place is whether it is a leaf, its index, and how many of its thresholds were tried before.
        places, ids = [(0, root, 0)], {(0, root, 0): 0}
        for number, (is_leaf, index, tried) in enumerate(places):
            if len(nodes) == _MOST_NODES:
                raise Unsupported(f"its trees are past the limit of {_MOST_NODES:,} nodes")
            if is_leaf:
                nodes.append((tree, number, "LEAF", 0, 0, 0, 0, 0.0))
                leaves.append((tree, number, given["leaf_targetids"][index], given["leaf_weights"][index]))
                continue
            yes, no = ((given[f"{side}leafs"][index], given[f"{side}nodeids"][index], 0) for side in _SIDES)
            no = (0, index, tried + 1) if tried + 1 < len(thresholds[index]) else no
            for place in (yes, no):
                if ids.setdefault(place, len(places)) == len(places):
                    places.append(place)
            mode, feature = modes[index].replace("MEMBER", "EQ"), given["nodes_featureids"][index]
            nodes.append((tree, number, mode, feature, ids[yes], ids[no], tracks[index], thresholds[index][tried]))
    *node_lists, splits = zip(*nodes, strict=True)
    *leaf_lists, weights = zip(*leaves, strict=True)
    names = [f"nodes_{name}" for name in ("treeids", "nodeids", "modes", "featureids", "truenodeids", "falsenodeids")]
    names += ["nodes_missing_value_tracks_true", "target_treeids", "target_nodeids", "target_ids"]
    is_double = given["nodes_splits"].dtype == np.float64
    suffix, listed = ("_as_tensor", onnx().numpy_helper.from_array) if is_double else ("", list)
    return dict(zip(names, node_lists + leaf_lists, strict=True)) | {
        f"nodes_values{suffix}": listed(np.array(splits, float)),
        f"target_weights{suffix}": listed(np.array(weights, float)),
        "n_targets": given.get("n_targets", 1),
        "aggregate_function": _AGGREGATES[given["aggregate_function"]],
        "post_transform": _TRANSFORMS[given["post_transform"]],
    }
