"""The algorithms that combine the weights of the leaves which a block of rows has reached.

`reached` comes from `Trees.leaves`. A leaf's terms run from `starts[leaf]` to `stops[leaf]`, with columns in `ids`.
The algorithms go tree by tree, so their first panic is Orion's only for a block of one row.
"""

from typing import Any

from fixedpoint.formats import FixedFormat, Format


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
