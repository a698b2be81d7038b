"""Measuring a function of a 32-bit type on every input.

The truth here is NumPy's, in float64, which has 20 bits to spare. The worst input is then measured against mpmath.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixedpoint.execution import sweeps
from fixedpoint.formats import FP8X23, FP16X16
from vectors.accuracy.measuring import FAR_OFF, Accuracy, Stretch, Study
from vectors.generating.truths import TRUTHS
from vectors.support.errors import BadInput
from vectors.support.workers import Advance, no_progress

TYPES = (FP16X16, FP8X23)

_STRIDE = 1024
_CHUNK = 1 << 15  # NumPy is quickest on arrays that stay in the processor's cache
_GOOD, _FAR_OFF = 0, 1  # any other state is the cause of a panic
_NUMPY = SimpleNamespace(
    **vars(np) | {"ln": np.log, "log": lambda x, base: np.log(x) / np.log(base), "erf": np.vectorize(math.erf)}
)


@dataclass(frozen=True)
class Exhaustive(Accuracy):
    """Its figures and its stretches of panics hold for every input. Its samples serve the plot."""

    error_sum: float
    measured: int
    panicking: int

    @property
    def inputs(self) -> int:
        return self.study.high - self.study.low + 1

    @property
    def mean(self) -> float | None:
        return self.error_sum / self.measured if self.measured else None

    @property
    def panic_share(self) -> float:
        return self.panicking / self.inputs


class _Judged(NamedTuple):
    errors: NDArray[np.float64]
    """Their sizes, and -1 where the input panics or the truth does not fit."""
    states: NDArray[np.uint32]


def inputs_of(study: Study) -> int:
    """How many inputs `run` tries."""
    return sum(map(len, _searched(study)))


def run(study: Study, advance: Advance = no_progress) -> Exhaustive:
    """As `study.run()`, on every input."""
    error_sum, measured, panicking, worst = 0.0, 0, 0, (-1.0, study.low)
    stretches: list[tuple[int, int, int]] = []
    for raws, terms, causes in _chunks(study, advance):
        is_in_range = study.low <= raws[0] <= study.high
        if not is_in_range and (state := _common_state(study, raws, terms, causes)) is not None:
            stretches += [(min(raws[0], raws[-1]), max(raws[0], raws[-1]), state)] * (state != _GOOD)
            continue
        errors, states = _judge(study, np.arange(raws.start, raws.stop, raws.step), terms, causes)
        stretches += _runs(raws, states)
        if is_in_range:
            count = int(np.count_nonzero(errors >= 0))
            worst = max(worst, (errors.item(place := int(errors.argmax())), raws[place]))
            error_sum += float(errors.sum()) + len(errors) - count
            measured, panicking = measured + count, panicking + int(np.count_nonzero(states > _FAR_OFF))
    sampled, found = study.run(), list(_joined(study, stretches))
    return Exhaustive(
        study, sampled.even, [*sampled.others, study.sample(worst[1])], found, error_sum, measured, panicking
    )


def _searched(study: Study) -> list[range]:
    """The raw inputs, in ranges that lead away from zero. None crosses zero or an end of the study's range."""
    if study.dtype not in TYPES:
        raise BadInput(f"{study.dtype} has too many inputs; it serves {' and '.join(map(str, TYPES))}", "--exhaustive")
    widest = study.dtype.max_magnitude
    is_whole = study.whole_format and not TRUTHS[study.function].periodic
    low, high = (-widest, widest) if is_whole else (study.low, study.high)
    cuts = sorted(cut for cut in {low, study.low, 0, study.high + 1, high + 1} if low <= cut <= high + 1)
    return [range(start, stop)[:: -1 if start < 0 else 1] for start, stop in pairwise(cuts)]


def _chunks(study: Study, advance: Advance) -> Iterator[tuple[range, Any, Any]]:
    """Raw inputs with their terms and causes. Those outside the study's range are seldom judged, so they come whole."""
    for raws in _searched(study):
        is_negative, size = raws[0] < 0, _CHUNK if study.low <= raws[0] <= study.high else len(raws)
        for codes in sweeps.pieces(raws[0] - is_negative, len(raws)):
            terms, causes, _ = sweeps.results(TRUTHS[study.function].algorithm, study.dtype, codes)
            piece = range(codes.start + is_negative, codes.stop + is_negative, codes.step)
            for start in range(0, len(piece), size):
                yield piece[(part := slice(start, start + size))], terms[part], causes[part]
            advance(len(piece))


def _judge(study: Study, raws: Any, terms: Any, causes: Any) -> _Judged:
    f = study.dtype
    with np.errstate(all="ignore"):
        exact = TRUTHS[study.function].exact(_NUMPY, raws / f.one) * f.one
        magnitudes, size = terms - 1 >> 1, np.abs(exact)
        errors = np.abs(np.where(terms & 1, magnitudes, -magnitudes) - exact)
        fits, panics = size <= f.max_magnitude, causes != 0
        is_far_off = ~fits | (errors > FAR_OFF * np.maximum(size, f.one))
    errors[panics | ~fits] = -1
    return _Judged(errors, np.where(panics, causes * fits, is_far_off))


def _common_state(study: Study, raws: range, terms: Any, causes: Any) -> int | None:
    """The one state of inputs that all end alike, if the truth at every `_STRIDE`th and the last shows no other."""
    if causes.min() != causes.max():
        return None
    places = np.append(np.arange(0, len(raws), _STRIDE), len(raws) - 1)
    states = _judge(study, raws.start + raws.step * places, terms[places], causes[places]).states
    return int(states[0]) if states.min() == states.max() else None


def _runs(raws: range, states: NDArray[np.uint32]) -> Iterator[tuple[int, int, int]]:
    """The least input, the greatest and the state of each run that is not good."""
    starts = [0, *(np.flatnonzero(states[1:] != states[:-1]) + 1).tolist()]
    for start, stop in zip(starts, [*starts[1:], len(raws)], strict=True):
        if (state := states.item(start)) != _GOOD:
            yield min(raws[start], raws[stop - 1]), max(raws[start], raws[stop - 1]), state


def _joined(study: Study, runs: list[tuple[int, int, int]]) -> Iterator[Stretch]:
    joined: list[tuple[int, int, int]] = []
    for low, high, state in sorted(runs):
        touches = joined and joined[-1][1:] == (low - 1, state)
        joined.append((joined.pop()[0] if touches else low, high, state))
    first_of = {state: low for low, _, state in reversed(joined) if state != _FAR_OFF}
    texts = {state: study.sample(raw).panic for state, raw in first_of.items()}
    return (Stretch(low, high, texts.get(state)) for low, high, state in joined)
