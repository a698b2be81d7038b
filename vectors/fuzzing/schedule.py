"""The order in which cases are asked. It follows from the seed alone, so a longer run starts as a shorter one does."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from itertools import count as counting

from vectors.cases.case import Case
from vectors.fuzzing import sweeps
from vectors.generating.draw import Draw
from vectors.generating.generator import Suite

_CASES_IN_A_TURN = 64
_PIECES_IN_A_TURN = 2
_MOST_DOUBLINGS = 6


def turns(suite: Suite) -> Iterator[Iterator[Case]]:
    """The cases of an operator and type, in turns that grow longer. They end only if its inputs do."""
    in_pieces = sweeps.is_sweep(suite.operator.name) and suite.dtype not in suite.operator.refused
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


def replayed(cases: Iterable[Case]) -> Iterator[Case]:
    """Given cases with the twin's answers, and long sweeps in pieces."""
    for case in cases:
        yield from sweeps.pieces(case) if sweeps.is_sweep(case.op) else [case.answered()]
