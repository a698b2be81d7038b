"""Quantized calls as tables.

An i8 has 256 values, so with one scale per tensor an operator is a table. Its entries come from the same algorithms
as any other result. A table that meets a poisoned entry gives `None`, and the operator then runs stage by stage,
which is where the order of panics is written.
"""

from collections.abc import Sequence

from fixedpoint import Format
from fixedpoint.execution.arrays import Algorithm
from fixedpoint.execution.byte_joins import ByteJoin, JoinTables
from fixedpoint.execution.byte_tables import PLAIN_SECONDS_PER_ENTRY, Tabulating
from fixedpoint.formats import I8, Stored
from ops.core.prepared import ForScales, PreparedCall
from ops.core.tensor import Tensor, adopt

# A call that runs stage by stage takes as long as making this many entries of a table, and one more for each element.
_PLAIN_CALL_COST, _COMPILED_CALL_COST = 64, 10_000


def by_table(inputs: Sequence[Tensor], make: ForScales, tabulating: Tabulating | None = None) -> ForScales:
    """Make the tables for some scales once the calls with those scales have taken as long as that would.

    `tabulating` is what `make` uses, unless it makes one table in another way.
    """
    size, entries = sum(x.size for x in inputs), 256 * (tabulating.count if tabulating else 1)

    def cost() -> int:
        return size + (_COMPILED_CALL_COST if tabulating and tabulating.kernel.entry() else _PLAIN_CALL_COST)

    def for_scales(codes: tuple[int, ...]) -> PreparedCall:
        if size >= entries or cost() >= entries:
            return make(codes)
        table: PreparedCall | None = None
        spent = 0

        def run(arrays: tuple[Stored, ...]) -> Tensor | None:
            nonlocal table, spent
            if table is None:
                if (spent := spent + cost()) < entries:
                    if tabulating:
                        tabulating.kernel.ran_plain((size + _PLAIN_CALL_COST) * PLAIN_SECONDS_PER_ENTRY)
                    return None
                table = make(codes)
            return table(arrays)

        return run

    return for_scales


def by_byte_tables(algorithm: Algorithm, f: Format, inputs: Sequence[Tensor], axis: int, *constants: int) -> ForScales:
    """A prepared join. The codes that `algorithm` gets are the call's, and then `constants`."""
    join, tabulating = ByteJoin([x.shape for x in inputs], axis, I8.storage), Tabulating(algorithm, f, len(inputs))

    def make(codes: tuple[int, ...]) -> PreparedCall:
        tables = JoinTables(tabulating.tables(codes + constants), True)

        def run(arrays: tuple[Stored, ...]) -> Tensor | None:
            result = join.run(tables, arrays)
            return None if result is None else adopt(result, join.shape, I8)

        return run

    return by_table(inputs, make, tabulating)
