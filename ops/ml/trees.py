"""From a row to the leaf that it reaches in each tree, after Orion's `ml/tree_ensemble/core.cairo`.

The nodes become a table of *states*. Each has a feature, a threshold and four exits: for a value that is less, equal,
greater or NaN. State 0 stands for any read past the end of a list, the leaves come next, and the branches last.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fixedpoint.execution.arrays import Rows
from fixedpoint.formats import NEGATIVE_ZERO, U32, Codes, FixedFormat, Stored, computable
from fixedpoint.formats.primitives import require
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS, OUT_OF_GAS
from ops.ml.attributes import Packed, for_kernels

MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF")
_LEAF = MODES.index("LEAF")
# For each mode, whether it holds for a value that is less than the threshold, equal to it, or greater.
_HOLDS = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1], [0, 1, 0], [1, 0, 1], [0, 0, 0]], bool)

BLOCK = 128
"""The rows that go down a tree together. Their steps do not depend on each other, so the processor overlaps them."""
_MOST_SHARED_LEVELS = 16
_STEPS_PER_TREE = 6


class Nodes(NamedTuple):
    """Orion's `TreeEnsembleAttributes`."""

    falsenodeids: Packed
    featureids: Packed
    missing_value_tracks_true: Packed
    modes: Packed
    nodeids: Packed
    treeids: Packed
    truenodeids: Packed
    values: Packed


def padded(listed: Packed, positions: Codes) -> Codes:
    """The items at these positions, with zero for one past the end."""
    items: Codes = np.append(listed.codes, 0).take(positions, mode="clip")
    return items


def node_keys(treeids: Codes, nodeids: Codes) -> Codes:
    """One number for each pair, in place of Orion's hash of the two. Spare node ids are ignored."""
    keys: Codes = treeids << 32 | nodeids[: len(treeids)]
    return keys


class Trees:
    """The table of states for rows of `width` features."""

    def __init__(self, nodes: Nodes, width: int) -> None:
        treeids = nodes.treeids.codes
        roots = np.sort(np.unique(treeids, return_index=True)[1])
        # Orion's dictionary gives position 0 for a child that is not there, and then goes on with the same tree's id.
        # So after the nodes themselves comes a copy of the very first node for each tree.
        positions = np.concatenate([np.arange(len(treeids)), np.zeros_like(roots)])
        owners = np.concatenate([treeids, np.sort(treeids[roots])])
        modes, features = padded(nodes.modes, positions), padded(nodes.featureids, positions)
        has_mode, has_feature = positions < len(nodes.modes), (positions < len(nodes.featureids)) & (features < width)
        leaves = np.flatnonzero(has_mode & (modes == _LEAF))
        branches = np.flatnonzero(has_mode & (modes != _LEAF) & has_feature)
        self._first_branch = 1 + len(leaves)
        states = np.zeros(len(positions), np.uint32)
        states[np.concatenate([leaves, branches])] = 1 + np.arange(len(leaves) + len(branches))

        places = positions[branches]
        if_true, if_false = (
            states[_children(nodes, owners, owners[branches], padded(ids, places))] * (places < len(ids))
            for ids in (nodes.truenodeids, nodes.falsenodeids)
        )
        holds = np.column_stack([_HOLDS[modes[branches]], padded(nodes.missing_value_tracks_true, places) > 0])
        exits = np.where(holds, if_true[:, None], if_false[:, None])
        exits[places >= len(nodes.values), :3] = 0
        exits[places >= len(nodes.missing_value_tracks_true), 3] = 0

        self.leaf_positions = positions[leaves]
        """For each leaf, where its node stands in the lists."""
        self._roots = states[roots]
        self._exits = np.concatenate([np.arange(self._first_branch, dtype=np.uint32).repeat(4), exits.ravel()])
        unused = np.zeros(self._first_branch, np.uint32)
        self._features = np.concatenate([unused, features[branches].astype(np.uint32)])
        self._thresholds = for_kernels(np.concatenate([unused, padded(nodes.values, places)]))

    def __len__(self) -> int:
        return len(self._roots)

    def leaves(self, f: FixedFormat, x: Stored) -> Codes:
        """The state that each row ends in, by block, tree and row within the block.

        The last block is padded with state 0. After its trees each block has a line that was only room to work in.
        """
        trees, size = len(self), min(len(x), BLOCK)
        operands = x, size, self._roots, self._first_branch, self._features, self._thresholds, self._exits
        shape = -(-len(x) // size), (trees + 1) * size
        found = Rows(_walk, f, operands, U32, shape, trees * size * _STEPS_PER_TREE).run()
        return found.reshape(-1, trees + 1, size)

    def reachable(self, low: Sequence[int], high: Sequence[int]) -> Iterator[list[int] | None]:
        """For each tree, the leaves that rows between two others may reach, or `None` if one of them may panic."""
        exits, features = self._exits.reshape(-1, 4).tolist(), self._features.tolist()
        thresholds = computable(self._thresholds).tolist()
        for root in self._roots.tolist():
            level, leaves = {root}, set[int]()
            for _ in exits:  # A way that is longer than this has a cycle.
                leaves |= {state for state in level if state < self._first_branch}
                branches, level = level - leaves, set()
                for state in branches:
                    least, most, threshold = low[features[state]], high[features[state]], thresholds[state]
                    may_be_missing = least <= NEGATIVE_ZERO <= most
                    is_open = least < threshold, least <= threshold <= most, most > threshold, may_be_missing
                    level.update(compress(exits[state], is_open))
                if not level:
                    break
            yield None if level or 0 in leaves else sorted(leaves)


def _children(nodes: Nodes, owners: Codes, treeids: Codes, nodeids: Codes) -> Codes:
    """The position of the last node with each pair of ids or, if there is none, of that tree's copy of node 0."""
    keys, wanted = node_keys(nodes.treeids.codes, nodes.nodeids.codes), node_keys(treeids, nodeids)
    copies = len(nodes.treeids) + np.searchsorted(owners[len(nodes.treeids) :], treeids)
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted, "right") - 1]
    return np.where(keys[found] == wanted, found, copies)


def _next_state(x: Any, row: int, state: int, features: Any, thresholds: Any, exits: Any) -> Any:
    value, threshold = x[row, features[state]], thresholds[state]
    return exits[4 * state + (3 if value == NEGATIVE_ZERO else (value >= threshold) + (value > threshold))]


def _walk(
    f: FixedFormat,
    block: int,
    out: Any,
    x: Any,
    size: int,
    roots: Any,
    first_branch: int,
    features: Any,
    thresholds: Any,
    exits: Any,
) -> None:
    """Take a block of rows down each tree, a level at a time. The end of `out` is room to list the unfinished rows."""
    # Each `max` shows the compiler that an index is not negative, which saves a check at every step.
    top, listed = max(block * size, 0), max(len(roots) * size, 0)
    count = min(size, x.shape[0] - top)
    for tree in range(len(roots)):
        start = max(tree * size, 0)
        for row in range(count):
            out[start + row] = roots[tree]
        # While most rows are unfinished it is quickest to move them all, since a leaf leads to itself.
        unfinished = count if roots[tree] >= first_branch else 0
        for _ in range(_MOST_SHARED_LEVELS):
            if 2 * unfinished <= count:
                break
            unfinished = 0
            for row in range(count):
                out[start + row] = state = _next_state(x, top + row, out[start + row], features, thresholds, exits)
                unfinished += state >= first_branch
        if unfinished:
            unfinished = 0
            for row in range(count):
                out[listed + unfinished] = row
                unfinished += out[start + row] >= first_branch
        level, earlier = 0, -1
        while unfinished:
            # Brent's test for a cycle, on the first unfinished row: is it where it was at the last power of two?
            whereabouts = out[start + out[listed]] * size + out[listed]
            if whereabouts == earlier:
                require(f, False, OUT_OF_GAS, "the row goes round a cycle in a tree, and never reaches a leaf")
                return
            level += 1
            earlier = whereabouts if level & (level - 1) == 0 else earlier
            moving, unfinished = unfinished, 0
            for place in range(moving):
                row = out[listed + unfinished] = out[listed + place]
                out[start + row] = state = _next_state(x, top + row, out[start + row], features, thresholds, exits)
                unfinished += state >= first_branch
        for row in range(count):
            require(f, out[start + row] != 0, INDEX_OUT_OF_BOUNDS, "a node reads past the end of a list or of the row")
