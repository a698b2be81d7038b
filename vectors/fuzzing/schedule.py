"""The order in which cases are asked. It follows from the seed alone, so a longer run starts as a shorter one does."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from itertools import count as counting

from ops.sweeps import SWEPT
from vectors.cases.case import Case, OwnCase
from vectors.cases.own import OwnOperator
from vectors.fuzzing import sweeps
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite
from vectors.support.errors import BadInput

_CASES_IN_A_TURN = 64
_PIECES_IN_A_TURN = 2
_MOST_DOUBLINGS = 6


def turns(suite: Suite) -> Iterator[Iterator[Case]]:
    """The cases of an operator and type, in turns that grow longer. They end only if its inputs do."""
    in_pieces = suite.operator.name in SWEPT and suite.dtype not in suite.operator.refused
    for turn in _sweep_turns(suite) if in_pieces else _drawn_turns(suite):
        if (first := next(turn, None)) is None:
            return
        yield chain([first], turn)


def _lengths(first: int) -> Iterator[int]:
    return (first << min(doublings, _MOST_DOUBLINGS) for doublings in counting())


def _sweep_turns(suite: Suite) -> Iterator[Iterator[Case]]:
    pieces = sweeps.outward(suite)
    return (islice(pieces, length) for length in _lengths(_PIECES_IN_A_TURN))


def _drawn_turns(suite: Suite) -> Iterator[Iterator[Case]]:
    """Level 1, and then the cases of other seeds. One long suite for each operator would hold too much memory."""
    level_1: set[str] = set()
    yield _noted(suite, level_1)
    for number, length in enumerate(_lengths(_CASES_IN_A_TURN)):
        seed = Draw(suite.seed, "fuzz", suite.dtype, number).below(2**53)
        # Every seed starts with the same edges.
        yield (case for case in replace(suite, seed=seed, count=len(level_1) + length) if case.id not in level_1)


def _noted(cases: Iterable[Case], ids: set[str]) -> Iterator[Case]:
    for case in cases:
        ids.add(case.id)
        yield case


def replayed(cases: Iterable[Case], suites: list[Suite]) -> Iterator[Case]:
    """Given cases with the twin's answers, and long sweeps in pieces. A user's function answers its own cases."""
    functions = {(s.operator.name, s.dtype.name): s.operator for s in suites if isinstance(s.operator, OwnOperator)}
    for case in cases:
        if isinstance(case, OwnCase) and any(name == case.op for name, _ in functions):
            if (case.op, case.dtype) not in functions:
                raise BadInput(f"this case of {case.op} is in {case.dtype}; name that type too", "dtype", case.place)
            case.bind(functions[case.op, case.dtype])
        yield from sweeps.pieces(case) if case.op in SWEPT else [case.answered()]
