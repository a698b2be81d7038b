"""Measuring a function of a 32-bit type on every input.

The truth here is NumPy's, in float64, which has 20 bits to spare. The worst input is then measured against mpmath.
"""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixedpoint.execution import sweeps
from fixedpoint.formats import FP8X23, FP16X16
from vectors.accuracy.number_functions import FAR_OFF, Accuracy, NumberStudy, Stretch
from vectors.accuracy.study import Tally
from vectors.generating.truths import TRUTHS
from vectors.support.errors import BadInput
from vectors.support.workers import Advance, no_progress

TYPES = (FP16X16, FP8X23)

_STRIDE = 1024
_CHUNK = 1 << 15  # NumPy is quickest on arrays that stay in the processor's cache.
_GOOD, _FAR_OFF = 0, 1  # Any other state is the cause of a panic.
_NUMPY = SimpleNamespace(
    **vars(np) | {"ln": np.log, "log": lambda x, base: np.log(x) / np.log(base), "erf": np.vectorize(math.erf)}
)


class _Judged(NamedTuple):
    errors: NDArray[np.float64]
    """An error's size is -1 where the input panics or the truth has no real value."""
    states: NDArray[np.uint32]


def inputs_of(study: NumberStudy) -> int:
    """How many inputs `exhaust` tries."""
    return sum(map(len, _searched(study)))


def exhaust(study: NumberStudy, advance: Advance = no_progress) -> Accuracy:
    """As `study.run()`, but the figures and the stretches of panics hold for every input. Samples serve the plot."""
    error_sum, measured, panics, needless, worst = 0.0, 0, 0, 0, (-1.0, study.low)
    runs: list[tuple[int, int, int]] = []
    for raws, terms, causes in _chunks(study, advance):
        is_in_range = study.low <= raws[0] <= study.high
        if not is_in_range and (state := _common_state(study, raws, terms, causes)) is not None:
            runs.append((min(raws[0], raws[-1]), max(raws[0], raws[-1]), state))
            continue
        errors, states = _judge(study, np.arange(raws.start, raws.stop, raws.step), terms, causes)
        runs += _runs(raws, states)
        if is_in_range:
            worst = max(worst, (float(errors.max()), raws[errors.argmax()]))
            error_sum += float(np.maximum(errors, 0).sum())
            measured += int(np.count_nonzero(errors >= 0))
            panics += int(np.count_nonzero(causes))
            needless += int(np.count_nonzero(states > _FAR_OFF))
    sampled, tally = study.run(), Tally(study.high - study.low + 1, panics, needless, measured, error_sum)
    return Accuracy(study, sampled.even, [*sampled.others, study.at(worst[1])], tally, _stretches(study, runs))


def _searched(study: NumberStudy) -> list[range]:
    """The raw inputs, in ranges that lead away from zero. None crosses zero or an end of the study's range."""
    if study.dtype not in TYPES:
        raise BadInput(f"{study.dtype} has too many inputs; it serves {' and '.join(map(str, TYPES))}", "--exhaustive")
    widest = study.dtype.max_magnitude
    is_whole = study.whole_format and not TRUTHS[study.name].periodic
    low, high = (-widest, widest) if is_whole else (study.low, study.high)
    cuts = sorted(cut for cut in {low, study.low, 0, study.high + 1, high + 1} if low <= cut <= high + 1)
    return [range(start, stop)[:: -1 if start < 0 else 1] for start, stop in pairwise(cuts)]


def _chunks(study: NumberStudy, advance: Advance) -> Iterator[tuple[range, Any, Any]]:
    """Raw inputs with their results. Those outside the study's range are seldom judged, so they come whole."""
    for raws in _searched(study):
        first, size = study.dtype.code_of_raw(raws[0]), _CHUNK if study.low <= raws[0] <= study.high else len(raws)
        for codes in sweeps.pieces(first, len(raws)):
            terms, causes, _ = sweeps.results(TRUTHS[study.name].algorithm, study.dtype, codes)
            piece = range(codes.start + raws[0] - first, codes.stop + raws[0] - first, codes.step)
            for start in range(0, len(piece), size):
                yield piece[(part := slice(start, start + size))], terms[part], causes[part]
            advance(len(piece))


def _judge(study: NumberStudy, raws: Any, terms: Any, causes: Any) -> _Judged:
    f = study.dtype
    with np.errstate(all="ignore"):
        exact = TRUTHS[study.name].exact(_NUMPY, raws / f.one) * f.one
        magnitudes, size = terms - 1 >> 1, np.abs(exact)
        errors = np.abs(np.where(terms & 1, magnitudes, -magnitudes) - exact)
        fits, panics = size <= f.max_magnitude, causes != 0
        is_far_off = ~fits | (errors > FAR_OFF * np.maximum(size, f.one))
    errors[panics | ~np.isfinite(exact)] = -1
    return _Judged(errors, np.where(panics, np.where(fits, causes, _GOOD), is_far_off))


def _common_state(study: NumberStudy, raws: range, terms: Any, causes: Any) -> int | None:
    """The one state of inputs that all end alike, if the truth at every `_STRIDE`th and the last shows no other."""
    if causes.min() != causes.max():
        return None
    places = np.append(np.arange(0, len(raws), _STRIDE), len(raws) - 1)
    states = _judge(study, raws.start + raws.step * places, terms[places], causes[places]).states
    return int(states[0]) if states.min() == states.max() else None


def _runs(raws: range, states: NDArray[np.uint32]) -> Iterator[tuple[int, int, int]]:
    """The least input, the greatest and the state of each run of one state."""
    starts = [0, *(np.flatnonzero(states[1:] != states[:-1]) + 1).tolist()]
    for start, stop in pairwise([*starts, len(raws)]):
        yield min(raws[start], raws[stop - 1]), max(raws[start], raws[stop - 1]), states.item(start)


def _stretches(study: NumberStudy, runs: list[tuple[int, int, int]]) -> list[Stretch]:
    """The runs hold each input once, so those of one state that follow each other make one stretch."""
    found, texts = [], dict[int, str | None]({_FAR_OFF: None})
    for state, group in groupby(sorted(runs), lambda run: run[2]):
        if state != _GOOD:
            alike = list(group)
            if state not in texts:
                texts[state] = study.fault(study.at(alike[0][0]))[0]
            found.append(Stretch(alike[0][0], alike[-1][1], texts[state]))
    return found
