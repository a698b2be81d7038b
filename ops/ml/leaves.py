"""From the leaves that a row reaches to its scores, after the loops of Orion's `ml/tree_ensemble` over the weights."""

from typing import Any, NamedTuple

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution import arrays
from fixedpoint.execution.arrays import Algorithm, ArrayOrCode
from fixedpoint.formats import I64, LONG_LIMIT, NEGATIVE_ZERO, U32, Codes, FixedFormat, Format, Stored, computable
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.ml.attributes import Packed, for_kernels
from ops.ml.trees import Nodes, Trees, node_keys, padded

ZEROS = np.empty(0, np.int64)
"""Given as the initial cells, this starts every cell at zero."""

_AVERAGE_UNIT = 1 << 16  # Orion's divisor is the number of trees times this, raw, in every type

# What can be wrong with a leaf. Orion looks for the first in all of a row's leaves before it reads any weight.
_NO_WEIGHT, _SHORT_LIST, _QUOTIENT_OVERFLOW, _DIVISOR_OVERFLOW = range(1, 5)


class Weights(NamedTuple):
    """The lists that start with `target_` or `class_`. Each position gives one leaf a weight for one column."""

    ids: Packed
    nodeids: Packed
    treeids: Packed
    weights: Packed


class Scores(NamedTuple):
    cells: Stored
    """A row for each row of the input. A cell that was never set is zero."""
    filled: Codes
    """For each row, the number of its cells up to the last one that was set."""


class Leaves:
    """For each leaf, a run of *terms*: a column and a weight, in Orion's order."""

    def __init__(
        self, f: FixedFormat, nodes: Nodes, trees: Trees, listed: Weights, columns: int, aggregate: str
    ) -> None:
        self._f, self._columns = f, columns
        keys = node_keys(listed.treeids.codes, listed.nodeids.codes)
        order = np.argsort(keys, kind="stable")
        ids, weights = padded(listed.ids, order), padded(listed.weights, order)
        faults = np.where(order < min(len(listed.ids), len(listed.weights)), 0, _SHORT_LIST)
        if aggregate == "AVERAGE" and len(trees) * _AVERAGE_UNIT > U32.high:
            faults[:] = _DIVISOR_OVERFLOW
        elif aggregate == "AVERAGE":
            quotients = arrays.attempt(type(f).div, f, weights, len(trees) * _AVERAGE_UNIT)
            weights = np.where(quotients.panicked, 0, quotients.codes)
            faults[quotients.panicked & (faults == 0)] = _QUOTIENT_OVERFLOW

        wanted = node_keys(nodes.treeids.codes, nodes.nodeids.codes)[trees.leaf_positions]
        starts, stops = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
        faulty = np.append(np.flatnonzero(faults), len(order))
        first_faulty = faulty[np.searchsorted(faulty, starts)]
        by_leaf = np.select([starts == stops, first_faulty < stops], [_NO_WEIGHT, np.append(faults, 0)[first_faulty]])
        # Here and in the runs, the first entry is for state 0, which is no leaf.
        self._faults = np.append(0, by_leaf).astype(np.uint8) if by_leaf.any() else None

        # A leaf's run ends at its first fault. Orion drops a weight for a column that is not there.
        kept = np.flatnonzero(ids < columns)
        starts, stops = np.insert(np.searchsorted(kept, [starts, np.minimum(stops, first_faulty)]), 0, 0, axis=1)
        self._runs = [part.astype(np.uint32) for part in (starts, stops, ids[kept])]
        self._longest_run, weights = int((stops - starts).max()), weights[kept]
        self._weights, self._raw_weights = for_kernels(weights), for_kernels(f.raw_value(weights))
        self._ranks = _ranked(f, weights, aggregate) if aggregate in ("MIN", "MAX") else None
        self._has_negative_zero = NEGATIVE_ZERO in weights
        self._largest_sum = len(trees) * self._longest_run * _largest(weights)

    def scores(self, reached: Codes, rows: int, initial: Codes | None) -> Scores:
        """The cells start from `initial`, which is flat, or else unset. With one row, panics are in Orion's order."""
        f, columns = self._f, self._columns
        self._check_faults(reached, rows, initial)
        if self._ranks is not None:
            ranks, codes = self._ranks
            return Scores(codes[self._run(keep_highest, U32, reached, columns, ranks)[:rows]], np.full(rows, columns))
        start = ZEROS if initial is None else initial
        room = min(f.high, LONG_LIMIT if f.exceeds_machine else I64.high)
        if f.plain_only or self._largest_sum + _largest(start) >= room:
            return self._checked_sums(reached, rows, initial)
        cells = self._run(add_raw, f, reached, columns, self._raw_weights, for_kernels(start))[:rows]
        filled, zero = np.full(rows, columns), np.zeros((), cells.dtype)
        # A raw sum of 0 may be negative zero or, at the end of the matrix, a cell that was never set.
        if initial is None:
            zeros_matter = self._has_negative_zero or (cells[-1, -1:] == zero).any()
        else:
            zeros_matter = NEGATIVE_ZERO in initial
        if zeros_matter and len(again := np.flatnonzero((cells == zero).any(1))):
            their_leaves = reached[again // reached.shape[2], :, again % reached.shape[2], None]
            their_start = None if initial is None else initial.reshape(rows, columns)[again].ravel()
            supplied, filled[again] = self._checked_sums(their_leaves, len(again), their_start)
            cells = arrays.with_supplied(cells, again, supplied)
        return Scores(cells, filled)

    def totals(self, leaves: list[int]) -> tuple[Codes, Codes] | None:
        """By leaf and column, the sums of the raw weights and of their magnitudes, or `None` if a leaf is faulty."""
        if self._faults is not None and self._faults[leaves].any():
            return None
        (starts, stops, ids), sums = self._runs, np.zeros((2, len(leaves), self._columns), object)
        for row, leaf in enumerate(leaves):
            terms = slice(starts[leaf], stops[leaf])
            for column, weight in zip(ids[terms].tolist(), computable(self._raw_weights[terms]).tolist(), strict=True):
                sums[0, row, column] += weight
                sums[1, row, column] += abs(weight)
        return sums[0], sums[1]

    def _check_faults(self, reached: Codes, rows: int, initial: Codes | None) -> None:
        if self._faults is not None and (faults := self._faults[reached[:, :-1]].ravel()).any():
            if _NO_WEIGHT in faults:
                raise _panic(self._f, _NO_WEIGHT)
            tree = int(np.argmax(faults != 0))
            if rows == 1 and self._ranks is None:
                self._checked_sums(reached[:, : tree + 2], rows, initial)  # the terms before it may overflow first
            raise _panic(self._f, faults[tree])

    def _checked_sums(self, reached: Codes, rows: int, initial: Codes | None) -> Scores:
        start = (ZEROS, 0) if initial is None else (for_kernels(initial), self._columns)
        table = self._run(add_terms, self._f, reached, self._columns + 1, self._weights, *start)[:rows]
        return Scores(table[:, :-1], computable(table[:, -1]).astype(np.int64))

    def _run(self, algorithm: Algorithm, f: Format, reached: Codes, width: int, *operands: ArrayOrCode) -> Stored:
        """The algorithm's result, with `width` cells for each row of each block."""
        blocks, trees, size = reached.shape
        shape, steps = (blocks, size * width), size * trees * self._longest_run
        out = arrays.Rows(algorithm, f, (reached, *self._runs, *operands), f, shape, steps).run()
        return out.reshape(blocks * size, width)


def _largest(codes: Codes) -> int:
    """A bound that no magnitude exceeds."""
    return max(int(codes.max()), -int(codes.min())) if len(codes) else 0


def _ranked(f: FixedFormat, weights: Codes, aggregate: str) -> tuple[Codes, Stored]:
    """Each weight's rank, and each rank's code. The search starts from rank 0, the type's nominal limit."""
    least, most = f.nominal_range
    limit = most if aggregate == "MIN" else least
    codes, ranks = np.unique(np.append(weights, f.pack([limit])), return_inverse=True)
    if aggregate == "MIN":
        codes, ranks = codes[::-1], len(codes) - 1 - ranks
    return np.maximum(ranks[:-1] - ranks[-1], 0).astype(np.uint32), codes[ranks[-1] :]


def _panic(f: FixedFormat, fault: int) -> CairoPanic:
    panics = {
        _NO_WEIGHT: ("Attempted to deref null value", "a leaf has no weight"),
        _SHORT_LIST: (INDEX_OUT_OF_BOUNDS, "a leaf's column or weight lies past the end of its list"),
        _QUOTIENT_OVERFLOW: (f.result_overflow, "a weight overflows when it is divided for the average"),
        _DIVISOR_OVERFLOW: ("u32_mul Overflow", "Orion multiplies the number of trees by 65536 in a usize"),
    }
    return CairoPanic(*panics[fault])


# The algorithms below combine the weights of the leaves that a block of rows has reached. `reached` comes from
# `Trees.leaves`. A leaf's terms run from `starts[leaf]` to `stops[leaf]`, with columns in `ids`. The algorithms go
# tree by tree, so their first panic is Orion's only for a block of one row.


def add_terms(
    f: FixedFormat,
    block: int,
    out: Any,
    reached: Any,
    starts: Any,
    stops: Any,
    ids: Any,
    weights: Any,
    initial: Any,
    filled: int,
) -> None:
    """Each row of the block has its cells in `out`, and then how many of them count as set.

    Setting a cell makes those before it count as zero. An unset one takes a weight as it is, even negative zero.
    """
    size = reached.shape[2]
    columns = len(out) // size - 1
    for row in range(size):
        top = (block * size + row) * columns
        for column in range(min(columns, initial.shape[0] - top)):
            out[row * (columns + 1) + column] = initial[top + column]
        out[row * (columns + 1) + columns] = filled
    for tree in range(reached.shape[1] - 1):
        for row in range(size):
            leaf, first = reached[block, tree, row], row * (columns + 1)
            for term in range(starts[leaf], stops[leaf]):
                if ids[term] < out[first + columns]:
                    out[first + ids[term]] = f.add(out[first + ids[term]], weights[term])
                else:
                    out[first + ids[term]], out[first + columns] = weights[term], ids[term] + 1


def add_raw(
    f: FixedFormat, block: int, out: Any, reached: Any, starts: Any, stops: Any, ids: Any, raw: Any, initial: Any
) -> None:
    """The same sums, where none can overflow. Plain integers add several times as fast, but have only one zero."""
    size, top = reached.shape[2], block * len(out)
    columns = max(len(out) // size, 0)
    for cell in range(min(len(out), initial.shape[0] - top)):
        out[cell] = f.raw_value(initial[top + cell])
    for tree in range(reached.shape[1] - 1):
        for row in range(size):
            leaf, first = reached[block, tree, row], row * columns
            for term in range(starts[leaf], stops[leaf]):
                out[first + ids[term]] += raw[term]
    for cell in range(len(out)):
        out[cell] = f.code_of_raw(out[cell])


def keep_highest(f: Format, block: int, out: Any, reached: Any, starts: Any, stops: Any, ids: Any, ranks: Any) -> None:
    size = reached.shape[2]
    columns = max(len(out) // size, 0)
    for tree in range(reached.shape[1] - 1):
        for row in range(size):
            leaf, first = reached[block, tree, row], row * columns
            for term in range(starts[leaf], stops[leaf]):
                out[first + ids[term]] = max(out[first + ids[term]], ranks[term])
