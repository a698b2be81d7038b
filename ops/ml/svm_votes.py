"""The score of each pair of classes and the votes that follow, after `run_svm` in Orion's `svm_classifier.cairo`."""

from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from fixedpoint.execution.matrices import matrix_product
from fixedpoint.formats import Codes, Stored, as_fixed_format, stored_alike
from ops.core.checks import out_of_bounds
from ops.core.tensor import Tensor, wrap
from ops.maths.arithmetic import arithmetic
from ops.ml.attributes import Packed
from ops.ml.labels import at_least
from ops.ml.svm_kernels import item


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
        item(self.rho, count - 1, "rho")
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
