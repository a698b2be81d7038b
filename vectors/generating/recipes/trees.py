"""Inputs for the tree ensembles. The weights' lists are drawn as `target_*`, and renamed for the classifier."""

from collections.abc import Iterator, Sequence
from typing import Any

from fixedpoint.formats import NEGATIVE_ZERO
from ops.ml.ensembles import AGGREGATES
from ops.ml.trees import MODES
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags, model_fields
from vectors.generating.recipes.model_fields import Change, Fields, halves, matrix, numbers, small_numbers
from vectors.generating.recipes.registry import Arguments, Edge, edges, flag, random_inputs

BAD_TREE = flag("BadTree", "A child is missing or stands twice, a leaf has no weight, or the nodes form a cycle.")
UNSET_CELL = flag("UnsetCell", "No weight reaches a cell. Whether it then counts as zero depends on the later cells.")
BASE_VALUES = flag("BaseValues", "Orion takes one of base_values for each cell, where ONNX has one for each column.")
AGGREGATE = flag("Aggregate", "MIN and MAX start from a nominal limit, and AVERAGE's divisor suits only FP16x16.")

_REGRESSOR, _CLASSIFIER = "ml.tree_ensemble_regressor", "ml.tree_ensemble_classifier"
_NODE_LISTS = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"
_WEIGHT_LISTS = "treeids nodeids ids weights"


def _lists(prefix: str, names: str, records: Sequence[Sequence[Any]]) -> Fields:
    return {f"{prefix}_{name}": [record[place] for record in records] for place, name in enumerate(names.split())}


def _leaf(draw: Draw, tree: int, node: int) -> tuple[Any, ...]:
    return tree, node, "LEAF", 0, draw.number(0), 0, 0, 0


def _random_nodes(draw: Draw, tree: int, x_codes: Sequence[int], width: int) -> list[tuple[Any, ...]]:
    """The root comes first, and the others in any order. Half of the thresholds are values of the rows."""
    ids, leaves, nodes = draw.shuffled(range(9)), [0], []
    for child in range(1, 2 * draw.between(0, 4), 2):
        threshold = draw.choice(x_codes) if x_codes and draw.chance() else draw.codes(1, -1, 1)[0]
        node, mode, feature = leaves.pop(draw.below(len(leaves))), draw.choice(MODES[:-1]), draw.below(width)
        children = ids[child : child + 2]
        nodes.append((tree, ids[node], mode, feature, *numbers(draw, threshold), *children, draw.below(2)))
        leaves += [child, child + 1]
    root, *others = nodes + [_leaf(draw, tree, ids[node]) for node in leaves]
    return [root, *draw.shuffled(others)]


@random_inputs(_REGRESSOR, _CLASSIFIER)
def _random(draw: Draw) -> Arguments:
    x, columns = model_fields.some_rows(draw), draw.between(2 if draw.op == _CLASSIFIER else 1, 3)
    codes, trees = x.codes.ravel().tolist(), draw.shuffled(range(5))[: draw.between(1, 3)]
    nodes = [node for tree in trees for node in _random_nodes(draw, tree, codes, x.shape[1])]
    ids = [0] if columns == 2 and draw.op == _CLASSIFIER and draw.chance() else range(columns)
    per_leaf = len(ids) if draw.chance(70) else 1
    leaves = [node[:2] for node in nodes if node[2] == "LEAF"]
    weights = [(*leaf, id, *small_numbers(draw, 1)) for leaf in leaves for id in draw.shuffled(ids)[:per_leaf]]
    fields = {
        "X": x,
        **_lists("nodes", _NODE_LISTS, nodes),
        **_lists("target", _WEIGHT_LISTS, draw.shuffled(weights)),
        "base_values": small_numbers(draw, len(x) * columns) if draw.chance() else None,
        "n_targets": columns,
        "aggregate_function": draw.choice(("SUM", *AGGREGATES)),
        "classlabels": draw.shuffled(range(6))[:columns],
    }
    # In other types than FP16x16, an average is too far off for any transform.
    fields["post_transform"] = model_fields.any_transform(draw) if fields["aggregate_function"] == "SUM" else "NONE"
    return model_fields.random_case(draw, fields)


def _stump(draw: Draw, tree: int, mode: str = "BRANCH_LEQ", missing: int = 0) -> list[tuple[Any, ...]]:
    """Feature 1 against zero leads to leaf 1 or leaf 2."""
    return [(tree, 0, mode, 1, draw.number(0), 1, 2, missing), _leaf(draw, tree, 1), _leaf(draw, tree, 2)]


def _constant(draw: Draw, *trees: Sequence[tuple[int, int]]) -> Fields:
    """Trees of one leaf each, which has these columns and weights."""
    weights = [(tree, 0, id, *numbers(draw, code)) for tree, terms in enumerate(trees) for id, code in terms]
    nodes = [_leaf(draw, tree, 0) for tree in range(len(trees))]
    return _lists("nodes", _NODE_LISTS, nodes) | _lists("target", _WEIGHT_LISTS, weights)


def _walks(draw: Draw) -> Iterator[Change]:
    near_zero = matrix(draw, *([0, code] for code in (~1, NEGATIVE_ZERO, 0, 1)))
    for number, mode in enumerate(MODES[:-1]):
        nodes = _stump(draw, 0, mode, number % 3) + _stump(draw, 1, mode, 1 - number % 2)
        yield flags.NEGATIVE_ZERO, {"X": near_zero, **_lists("nodes", _NODE_LISTS, nodes)}
    yield flags.NEGATIVE_ZERO, {"X": near_zero, "nodes_missing_value_tracks_true": []}
    yield flags.NEGATIVE_ZERO, {"X": near_zero[1:2], "nodes_values": []}
    yield BAD_TREE, {"nodes_truenodeids": [0, 0, 0, 1, 0, 0]}
    yield BAD_TREE, {"nodes_truenodeids": [1, 0, 0, 9, 0, 0]}
    # A chain of branches ends in a cycle, far from the root.
    chain = [(0, node, "BRANCH_LEQ", 1, draw.number(0), *[min(node + 1, 8)] * 2, 0) for node in range(9)]
    yield BAD_TREE, _lists("nodes", _NODE_LISTS, chain)
    yield BAD_TREE, {"nodes_nodeids": [0, 1, 2, 0, 1, 1]}
    yield BAD_TREE, {"nodes_treeids": [1, 0, 1, 0, 1, 0], "nodes_nodeids": [0, 1, 2, 0, 1, 2]}
    yield BAD_TREE, {"target_nodeids": [1, 1, 2, 2, 1, 1, 9, 9]}
    # The first row goes round a cycle and the second reads past a list, and then the reverse.
    yield flags.CHECK_ORDER, {"nodes_truenodeids": [1, 0, 0, 0, 0, 0], "nodes_falsenodeids": []}
    yield flags.CHECK_ORDER, {"nodes_truenodeids": [1], "nodes_falsenodeids": [0] * 6}
    yield flags.CHECK_ORDER, {"nodes_falsenodeids": [], "target_nodeids": [9] * 8}


def _sums(draw: Draw) -> Iterator[Change]:
    high, one, minus_one = draw.dtype.high, draw.code(1), draw.code(-1)
    yield flags.BOUNDARY, _constant(draw, [(0, high - 1), (1, one)], [(0, 1)])
    yield flags.PARTIAL_SUM, _constant(draw, [(0, high), (1, one)], [(0, one)], [(0, minus_one)])
    yield flags.PARTIAL_SUM, _constant(draw, [(0, high), (1, one)], [(0, minus_one)], [(0, one)])
    yield flags.CHECK_ORDER, _constant(draw, [(0, high), (0, one)], [])
    for kept in (1, 2):
        short = _constant(draw, [(0, high), (0, one)], [(1, one)])
        yield flags.CHECK_ORDER, short | {"target_weights": short["target_weights"][:kept]}
    for terms in ([(0, NEGATIVE_ZERO), (1, NEGATIVE_ZERO)], [(1, NEGATIVE_ZERO), (0, NEGATIVE_ZERO)]):
        yield flags.NEGATIVE_ZERO, _constant(draw, terms)
    for base in (halves(draw, 1, 2), halves(draw, 1, 2, 3, 4), halves(draw, 1, 2, 3, 4, 5), numbers(draw, high)):
        yield BASE_VALUES, {"base_values": base}
    yield BASE_VALUES, _constant(draw, [(0, NEGATIVE_ZERO)]) | {"base_values": numbers(draw, *[NEGATIVE_ZERO] * 4)}
    yield flags.CHECK_ORDER, {"base_values": [], "target_nodeids": []}
    for transform in ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAXZERO"):
        for column in (0, 1, 2):
            yield UNSET_CELL, _constant(draw, [(column, one)]) | {"post_transform": transform}
        for code in (0, NEGATIVE_ZERO, draw.code(50), draw.code(-50), high):
            yield flags.TRANSFORM, _constant(draw, [(0, code), (1, 0)]) | {"post_transform": transform}


def _regressions(draw: Draw) -> Iterator[Change]:
    f = draw.dtype
    for aggregate in AGGREGATES:
        for change in ({}, _constant(draw, [(0, f.high), (2, f.low)]), _constant(draw, [(0, f.low)]), _constant(draw)):
            yield AGGREGATE, change | {"aggregate_function": aggregate}
    yield flags.TRUNCATION, _constant(draw, [(0, ~1), (1, 1)], [(1, 1)]) | {"aggregate_function": "AVERAGE"}
    yield flags.EMPTY, {"n_targets": 0}


def _classifications(draw: Draw) -> Iterator[Change]:
    for transform in ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAXZERO", "PROBIT"):
        for labels in ([4], [4, 2], [4, 2, 7]):
            yield flags.LABEL, {"target_ids": [0] * 8, "classlabels": labels, "post_transform": transform}
    yield flags.LABEL, {"target_ids": [1] * 8}
    yield flags.LABEL, _constant(draw, [(0, draw.code(1, 4))], [(0, draw.code(1, 4))])
    yield flags.CHECK_ORDER, _constant(draw, [(0, draw.dtype.low), (0, 0)]) | {"post_transform": "PROBIT"}


@edges(_REGRESSOR, _CLASSIFIER)
def _edges(draw: Draw) -> Iterator[Edge]:
    places = [(tree, leaf, column) for tree in (0, 1) for leaf in (1, 2) for column in (0, 1)]
    sevenths = (1, -2, 4, 8, -3, 9, 5, -6)
    weights = [(*place, draw.number(count, 7)) for place, count in zip(places, sevenths, strict=True)]
    plain: Fields = {
        "X": matrix(draw, [0, draw.code(-1)], [0, draw.code(1)]),
        **_lists("nodes", _NODE_LISTS, _stump(draw, 0) + _stump(draw, 1)),
        **_lists("target", _WEIGHT_LISTS, weights),
        "base_values": None,
        "n_targets": 2,
        "aggregate_function": "SUM",
        "classlabels": [4, 2],
        "post_transform": "NONE",
    }
    own = _regressions if draw.op == _REGRESSOR else _classifications
    return model_fields.edge_cases(draw, plain, _walks(draw), _sums(draw), own(draw))
