"""Small forests, and the plainest way to score them."""

import numpy as np

from fixedpoint import as_format
from ops import Tensor
from ops.ml.trees import MODES

HOLDS = dict(zip(MODES, ("__le__", "__lt__", "__ge__", "__gt__", "__eq__", "__ne__"), strict=False))
NODE_LISTS = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"


def few_values(rng, shape, dtype, shift=0):
    """Few enough that ties and both zeros are common."""
    magnitudes = rng.integers(4, size=shape).astype(object) << shift
    return Tensor.from_mag_sign(magnitudes, rng.integers(2, size=shape), dtype)


def lists(prefix, names, records):
    return {f"{prefix}_{name}": [record[place] for record in records] for place, name in enumerate(names.split())}


def random_forest(rng, dtype, trees, depth, columns, shift=0, prefix="target"):
    nodes, terms = [], []

    def grow(tree, levels):
        nodes.append(node := [tree, len(nodes), "LEAF", 0, as_format(dtype).element(0), 0, 0, 0])
        if levels and rng.random() < 0.8:
            node[2:5] = MODES[rng.integers(6)], int(rng.integers(3)), few_values(rng, 1, dtype)[0]
            node[5:] = grow(tree, levels - 1), grow(tree, levels // 2), int(rng.integers(2))
        else:
            weights = few_values(rng, rng.integers(1, 3), dtype, shift)
            terms.extend((tree, node[1], int(rng.integers(columns)), weight) for weight in weights)
        return node[1]

    for tree in range(trees):
        grow(tree, depth)
    return lists("nodes", NODE_LISTS, nodes) | lists(prefix, "treeids nodeids ids weights", terms)


def sums(x, forest, columns):
    """A regressor's sums for a forest of `random_forest`, whose node ids are positions."""
    zero, rows = x.dtype.element(0), []
    terms = list(zip(*(forest[f"target_{name}"] for name in ("nodeids", "ids", "weights")), strict=True))
    for row in x:
        cells = []
        for node in np.unique(forest["nodes_treeids"], return_index=True)[1]:
            while (mode := forest["nodes_modes"][node]) != "LEAF":
                value = row[forest["nodes_featureids"][node]]
                holds = getattr(value, HOLDS[mode])(forest["nodes_values"][node])
                holds = forest["nodes_missing_value_tracks_true"][node] if value.is_nan() else holds
                node = forest["nodes_truenodeids" if holds else "nodes_falsenodeids"][node]
            for _, column, weight in (term for term in terms if term[0] == node):
                if column < len(cells):
                    cells[column] += weight
                else:
                    cells += [zero] * (column - len(cells)) + [weight]
        rows += cells + [zero] * (columns - len(cells))
    return Tensor((len(x), columns), rows, x.dtype)


def chain(length, last_child, dtype="fp16x16"):
    """A tree whose branches lead one to the next on a positive feature, and otherwise to its only leaf."""
    zero, one = map(as_format(dtype).element, (0, 1))
    children = [*range(1, length), last_child]
    nodes = [(0, node, "BRANCH_GT", 0, zero, child, length, 0) for node, child in enumerate(children)]
    nodes.append((0, length, "LEAF", 0, zero, 0, 0, 0))
    return lists("nodes", NODE_LISTS, nodes) | lists("target", "treeids nodeids ids weights", [(0, length, 0, one)])
