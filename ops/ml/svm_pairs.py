"""The score of each pair of classes, and the votes and probabilities that follow, after `svm_classifier.cairo`.

The probabilities are libsvm's: Platt's sigmoid for each pair, and then the iteration of Wu, Lin and Weng on a matrix Q.
Orion gives all of a row of Q that lies right of the diagonal one value, the sum of what should stand there.
"""

from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from fixedpoint.execution.arrays import Rows
from fixedpoint.execution.matrices import matrix_product
from fixedpoint.formats import Codes, FixedFormat, Stored, as_fixed_format, magnitude, stored_alike
from fixedpoint.formats.primitives import require
from fixedpoint.functions import exp
from fixedpoint.panics import INDEX_OUT_OF_BOUNDS
from ops.core.checks import entry, out_of_bounds
from ops.core.tensor import Tensor, wrap
from ops.elementwise import arithmetic
from ops.ml.attributes import Packed
from ops.ml.scores import at_least

_LEAST_ROUNDS = 100
_STEPS_PER_CELL = 32


class Pairs(NamedTuple):
    """What decides between each pair of classes."""

    classes: int
    sizes: Codes
    """The number of support vectors of each class. Those of one class stand together."""
    coefficients: Packed
    rho: Packed

    def scores(self, values: Tensor, count: int) -> tuple[Tensor, Codes]:
        """From the rows' kernels, the scores of the first so many pairs, and each class's votes."""
        f, pairs = as_fixed_format(values.dtype), np.array([*islice(combinations(range(self.classes), 2), count)], int)
        if not count:
            return values[:, :0], np.zeros((len(values), 1), int)
        if pairs.max() >= len(self.sizes):
            raise out_of_bounds(f"there are {self.classes} classes, and vectors_per_class has {len(self.sizes)}")
        # A pair has two sums, one over each class's vectors. The other class picks the row of coefficients.
        owners, rows = pairs.ravel(), (pairs[:, ::-1] - [1, 0]).ravel()
        places = [np.flatnonzero(owners == owner) for owner in np.unique(owners)]
        sums = [self._sums(values, owners[some[0]], rows[some]) for some in places]
        halves = np.concatenate(stored_alike(sums), 1)[:, np.argsort(np.concatenate(places))]
        entry(self.rho, count - 1, "rho")
        scores = wrap(self.rho.stored[None, :count], f)
        for half in (0, 1):
            scores = arithmetic("add", scores, wrap(halves[:, half::2], f))
        winners = np.where(at_least(scores, 1), *pairs.T) + self.classes * np.arange(len(values))[:, None]
        votes = np.bincount(winners.ravel(), minlength=len(values) * self.classes).reshape(-1, self.classes)
        f.add((int(votes.max()) - 1) * f.one, f.one)  # Orion counts the votes in the element type
        return scores, votes

    def _sums(self, values: Tensor, owner: int, rows: Codes) -> Stored:
        first, size = int(self.sizes[:owner].sum()), int(self.sizes[owner])
        # Orion steps from row to row by the number of rows, where it means the length of one.
        starts = rows * (len(self.coefficients) // values.shape[1]) + first
        readable = max(min(size, len(self.coefficients) - int(starts.max())), 0)
        weights = self.coefficients.stored[starts + np.arange(readable)[:, None]]
        sums = matrix_product(values.dtype, values.stored[:, first : first + readable], weights)
        if readable < size:
            raise out_of_bounds(f"there are too few coefficients for {self.classes} classes")
        return sums


def _pair_probability(f: FixedFormat, score: int, slope: int, offset: int) -> int:
    logit = f.add(f.mul(score, slope), offset)
    larger = f.div(f.one, f.add(f.one, exp(f, f.neg(magnitude(logit)))))
    return larger if logit < 0 else f.sub(f.one, larger)


def _q(work: Any, classes: int, row: int, column: int) -> Any:
    return work[2 * classes + row] if row == column else work[3 * classes + min(row, column)]


def _probabilities(f: FixedFormat, index: int, work: Any, scores: Any, slopes: Any, offsets: Any) -> None:
    """`work` has four parts, each with a cell for each class: P, Q times P, Q's diagonal, and the rest of Q's rows."""
    classes, pair = len(work) // 4, 0
    for first in range(classes):
        for second in range(first + 1, classes):
            if pair >= min(slopes.shape[0], offsets.shape[0]):
                require(f, False, INDEX_OUT_OF_BOUNDS, "prob_a and prob_b need a value for each pair of classes")
                return
            wins = _pair_probability(f, scores[index, pair], slopes[pair], offsets[pair])
            loses, pair = f.sub(f.one, wins), pair + 1
            # Each term is at most one, so these sums are within the count of classes, which has to fit below.
            work[2 * classes + first] += f.mul(loses, loses)
            work[2 * classes + second] += f.mul(wins, wins)
            work[3 * classes + first] += f.mul(loses, wins)
    count = f.from_whole(classes, False)
    tolerance = f.div(f.div(f.one >> 1, f.from_whole(100, False)), count)
    for t in range(classes):
        work[t], work[3 * classes + t] = f.div(f.one, count), f.neg(work[3 * classes + t])
    for _ in range(max(_LEAST_ROUNDS, classes)):
        if _improve(f, work, classes, tolerance):
            break


def _improve(f: FixedFormat, work: Any, classes: int, tolerance: int) -> bool:
    """One round of the iteration. It tells whether P was already good enough."""
    for t in range(classes):
        work[classes + t] = 0
        for other in range(classes):
            work[classes + t] = f.add(work[classes + t], f.mul(_q(work, classes, t, other), work[other]))
    objective = error = 0
    for t in range(classes):
        objective = f.add(objective, f.mul(work[t], work[classes + t]))
    for t in range(classes):
        error = max(error, magnitude(f.sub(work[classes + t], objective)))
    if error < tolerance:
        return True
    for t in range(classes):
        slope, curvature = work[classes + t], work[2 * classes + t]
        step = f.div(f.add(f.neg(slope), objective), curvature)
        work[t] = f.add(work[t], step)
        objective = f.add(objective, f.mul(step, f.add(f.mul(step, curvature), f.mul(2 * f.one, slope))))
        total = f.add(f.one, step)
        objective = f.div(objective, f.mul(total, total))
        for other in range(classes):
            work[other] = f.div(work[other], total)
        for other in range(classes):
            work[classes + other] = f.div(f.add(work[classes + other], f.mul(step, _q(work, classes, t, other))), total)
    return False


def probabilities(scores: Tensor, classes: int, prob_a: Packed, prob_b: Packed) -> Tensor:
    f, operands = as_fixed_format(scores.dtype), (scores.stored, prob_a.stored, prob_b.stored)
    work = Rows(_probabilities, f, operands, f, (len(scores), 4 * classes), _STEPS_PER_CELL * classes**2).run()
    return wrap(work[:, :classes], f)
