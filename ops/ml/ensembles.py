"""Tree ensembles, after Orion's `ml/tree_ensemble`."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fixedpoint import CairoPanic
from fixedpoint.formats import Codes, FixedFormat, Stored, as_fixed_format
from fixedpoint.formats.comparisons import index_of_extreme
from fixedpoint.panics import OUT_OF_GAS, UNWRAP_FAILED
from ops.core.checks import out_of_bounds
from ops.core.kinds import Matrix, TextKind, Usize
from ops.core.tensor import Tensor, wrap
from ops.core.traits import NOT_WIDE
from ops.elementwise import apply_shaped
from ops.limits import check_size
from ops.ml.attributes import NUMBERS, USIZES, AttributeKind, Numbers, Packed, Usizes
from ops.ml.leaves import ZEROS, Leaves, Scores, Weights
from ops.ml.panic_order import by_rows, joined, row_count
from ops.ml.scores import PostTransform, labels_at, matrix_transformed, with_other_class
from ops.ml.trees import BLOCK, MODES, Nodes, Trees
from ops.registry import operator

__all__ = ["tree_ensemble_classifier", "tree_ensemble_regressor"]

MODE_LIST = AttributeKind(TextKind("orion::operators::ml::NODE_MODES", MODES))
AGGREGATES = ("SUM", "AVERAGE", "MIN", "MAX")
Modes: TypeAlias = Annotated[Sequence[str] | NDArray[Any], MODE_LIST]
Aggregate: TypeAlias = Annotated[str, TextKind("orion::operators::ml::AGGREGATE_FUNCTION", AGGREGATES)]

_LIST_KINDS = (USIZES, USIZES, USIZES, MODE_LIST, USIZES, USIZES, USIZES, NUMBERS, USIZES, USIZES, USIZES, NUMBERS)
_LEAVES_PER_BAND = 1 << 22


def analysed(f: FixedFormat, width: int, columns: int, aggregate: str, *lists: Any) -> tuple[Trees, Leaves | None]:
    """The tables of a forest with these lists of nodes and weights, for rows of `width` features."""
    packed = [kind.accept(listed, f) for kind, listed in zip(_LIST_KINDS, lists, strict=True)]
    return _analysed(f, width, columns, aggregate, *packed)


@lru_cache(maxsize=64)
def _analysed(f: FixedFormat, width: int, columns: int, aggregate: str, *lists: Packed) -> tuple[Trees, Leaves | None]:
    """There are no leaves if Orion cannot index their weights."""
    nodes, weights = Nodes(*lists[:8]), Weights(*lists[8:])
    if len(nodes.nodeids) < len(nodes.treeids):
        raise out_of_bounds("the dictionary of nodes needs one of nodes_nodeids for each of nodes_treeids")
    trees = Trees(nodes, width)
    if len(weights.nodeids) < len(weights.treeids):
        return trees, None
    return trees, Leaves(f, nodes, trees, weights, columns, aggregate)


def _scores(x: Tensor, lists: Sequence[Any], columns: int, aggregate: str, initial: Codes | None) -> tuple[Stored, int]:
    """The cells, flat, and their number up to the last one that was set. They start from `initial`, or else unset."""
    f = as_fixed_format(x.dtype)
    trees, leaves = analysed(f, x.shape[-1] if x.shape else 0, columns, aggregate, *lists)
    count = row_count(x)
    band = BLOCK * max(_LEAVES_PER_BAND // BLOCK // (len(trees) + 1), 1)
    check_size((count, columns))

    def score(leaves: Leaves, rows: slice) -> Scores:
        start = None if initial is None else initial[rows.start * columns : rows.stop * columns]
        return leaves.scores(trees.leaves(f, x.stored[rows]), rows.stop - rows.start, start)

    try:
        if initial is not None and initial is not ZEROS and len(initial) < count * columns:
            raise _too_few(len(initial), count * columns)
        if leaves is None:
            raise out_of_bounds("the weights have fewer node ids than tree ids")
        bands = by_rows(partial(score, leaves), count, band)
    except CairoPanic:
        by_rows(lambda rows: trees.leaves(f, x.stored[rows]).size, count, band)  # Orion finds all leaves first
        raise
    if not bands:
        return np.empty(0, f.storage), 0
    filled = joined([scores.filled for scores in bands])
    last = count - 1 - int(np.argmax(filled[::-1] > 0))
    return joined([scores.cells for scores in bands]).ravel(), last * columns + int(filled[last]) if filled[last] else 0


def _too_few(values: int, cells: int) -> CairoPanic:
    step = f"Orion takes one of base_values for each of the {cells} cells, and there are {values}"
    return CairoPanic(UNWRAP_FAILED, step)


@operator("ml", NOT_WIDE, by_value=("X",))
def tree_ensemble_regressor(
    X: Tensor,
    nodes_falsenodeids: Usizes,
    nodes_featureids: Usizes,
    nodes_missing_value_tracks_true: Usizes,
    nodes_modes: Modes,
    nodes_nodeids: Usizes,
    nodes_treeids: Usizes,
    nodes_truenodeids: Usizes,
    nodes_values: Numbers,
    target_ids: Usizes,
    target_nodeids: Usizes,
    target_treeids: Usizes,
    target_weights: Numbers,
    base_values: Numbers | None = None,
    n_targets: Usize = 1,
    aggregate_function: Aggregate = "SUM",
    post_transform: PostTransform = "NONE",
) -> Matrix:
    """For each row and target, the weights of the leaves that the row reaches, aggregated.

    A tree's root is its first node, and negative zero is the missing value. A row that goes round a cycle panics with
    `Out of gas`. Unlike ONNX, `base_values` needs a value for each target of each row. `AVERAGE` is right only in
    FP16x16, since its divisor has 16 fraction bits in every type.
    """
    nodes = nodes_falsenodeids, nodes_featureids, nodes_missing_value_tracks_true, nodes_modes, nodes_nodeids
    lists = *nodes, nodes_treeids, nodes_truenodeids, nodes_values, target_ids, target_nodeids, target_treeids
    f = as_fixed_format(X.dtype)
    cells, length = _scores(X, (*lists, target_weights), n_targets, aggregate_function, None)
    if base_values is not None:
        base = NUMBERS.accept(base_values, f)
        both = min(length, len(base))
        sums = apply_shaped(type(f).add, f, (both,), [cells[:both], base.stored[:both]], f)
        if len(base) < len(cells):
            raise _too_few(len(base), len(cells))
        cells, length = joined([sums.stored, base.stored[both : len(cells)]]), len(cells)
    return matrix_transformed(wrap(cells.reshape(len(X), n_targets), f), length, post_transform)


@operator("ml", NOT_WIDE, by_value=("X",))
def tree_ensemble_classifier(
    X: Tensor,
    nodes_falsenodeids: Usizes,
    nodes_featureids: Usizes,
    nodes_missing_value_tracks_true: Usizes,
    nodes_modes: Modes,
    nodes_nodeids: Usizes,
    nodes_treeids: Usizes,
    nodes_truenodeids: Usizes,
    nodes_values: Numbers,
    class_ids: Usizes,
    class_nodeids: Usizes,
    class_treeids: Usizes,
    class_weights: Numbers,
    classlabels: Usizes,
    base_values: Numbers | None = None,
    post_transform: PostTransform = "NONE",
) -> tuple[Sequence[Usize], Matrix]:
    """The label of each row's greatest score, and the scores, which are sums as in `tree_ensemble_regressor`.

    If `class_ids` repeats one id, the model is binary: column 0 becomes the second score, whichever that id is.
    The first is then one minus it or, before a transform, its negative.
    """
    nodes = nodes_falsenodeids, nodes_featureids, nodes_missing_value_tracks_true, nodes_modes, nodes_nodeids
    lists = *nodes, nodes_treeids, nodes_truenodeids, nodes_values, class_ids, class_nodeids, class_treeids
    f = as_fixed_format(X.dtype)
    labels, ids = USIZES.accept(classlabels, f), USIZES.accept(class_ids, f).codes
    base = ZEROS if base_values is None else NUMBERS.accept(base_values, f).codes
    cells, length = _scores(X, (*lists, class_weights), len(labels), "SUM", base)
    scores = wrap(cells.reshape(len(X), len(labels)), f)
    if scores.size and len(ids) > 1 and not (ids != ids[0]).any():
        scores, length = _binary(scores, post_transform)
    scores = matrix_transformed(scores, length, post_transform)
    if len(X) and not len(labels):
        raise CairoPanic(OUT_OF_GAS, "there is no label, and Orion's search for the greatest score runs past the end")
    return labels_at(labels, index_of_extreme(scores.stored, 1, greatest=True)) if len(X) else [], scores


def _binary(scores: Tensor, post_transform: str) -> tuple[Tensor, int]:
    """The scores of a binary model, and how many cells count as set. Only a row's first two ever are."""
    if (columns := scores.shape[1]) == 1:
        return wrap(np.zeros_like(scores.stored), scores.dtype), scores.size
    pairs = with_other_class(scores[:, 0], is_probability=post_transform in ("NONE", "PROBIT")).stored
    rest = np.zeros((len(pairs), columns - 2), pairs.dtype)
    return wrap(np.concatenate([pairs, rest], 1), scores.dtype), scores.size - columns + 2
