"""From scores to labels."""

import numpy as np

from fixedpoint.execution.arrays import Mask
from fixedpoint.formats import Codes
from fixedpoint.formats.ordering import compare
from ops.core.checks import out_of_bounds
from ops.core.tensor import Tensor
from ops.ml.attributes import Packed


def at_least(scores: Tensor, code: int) -> Mask:
    return compare(np.greater_equal, scores.stored, scores.dtype.pack([code]))


def labels_at(classlabels: Packed, places: Codes) -> list[int]:
    if places.max(initial=-1) >= len(classlabels):
        raise out_of_bounds(f"class {places.max()} is chosen, and there are {len(classlabels)} labels")
    labels: list[int] = classlabels.codes[places.ravel()].tolist()
    return labels
