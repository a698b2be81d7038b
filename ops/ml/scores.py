"""What becomes of a model's scores: `post_transform`, and then the labels.

Trees take the transform from Orion's `matrix.cairo`, and the other models from NNTrait.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np

from fixedpoint import CairoPanic
from fixedpoint.execution.arrays import Mask, Rows
from fixedpoint.formats import Codes, FixedFormat, as_fixed_format, stored_alike
from fixedpoint.formats.comparisons import compare
from fixedpoint.formats.primitives import require
from fixedpoint.functions import exp
from fixedpoint.panics import UNWRAP_FAILED
from ops.core.checks import out_of_bounds
from ops.core.kinds import TextKind
from ops.core.tensor import Tensor, wrap
from ops.elementwise import map_elements
from ops.ml.attributes import Packed
from ops.nn.activations import sigmoid
from ops.nn.normalization import softmax, softmax_zero

TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAXZERO", "PROBIT")
PostTransform: TypeAlias = Annotated[str, TextKind("orion::operators::ml::POST_TRANSFORM", TRANSFORMS)]

_STEPS_PER_SHARE = 24


def transformed(scores: Tensor, transform: str) -> Tensor:
    """Apply the transform along axis 1, as NNTrait does."""
    match transform:
        case "NONE":
            return scores
        case "SOFTMAX":
            return softmax(scores, 1)
        case "LOGISTIC":
            return sigmoid(scores)
        case "SOFTMAXZERO":
            return softmax_zero(scores, 1)
    raise CairoPanic("Probit not supported yet", "Orion has no PROBIT")


def _matrix_softmax(f: FixedFormat, index: int, row: Any, scores: Any, length: int, keeps_zeros: int) -> None:
    """Unlike NNTrait's, it stays in the narrow type, and finishes a row before it starts the next."""
    total = 0
    for column in range(len(row)):
        require(f, index * len(row) + column < length, UNWRAP_FAILED, "the softmax reads a cell that was never set")
        if scores[index, column] != 0 or keeps_zeros == 0:
            row[column] = exp(f, scores[index, column])
            total = f.add(total, row[column])
    for column in range(len(row)):
        if scores[index, column] != 0 or keeps_zeros == 0:
            row[column] = f.div(row[column], total)


def matrix_transformed(scores: Tensor, length: int, transform: str) -> Tensor:
    """By MutMatrix. Its cells past the first `length` were never set, and are zero here."""
    f, (rows, columns) = as_fixed_format(scores.dtype), scores.shape
    if transform.startswith("SOFTMAX"):
        operands = scores.stored, length, int(transform == "SOFTMAXZERO")
        return wrap(Rows(_matrix_softmax, f, operands, f, (rows, columns), _STEPS_PER_SHARE * columns).run(), f)
    if transform != "LOGISTIC" or length == scores.size:
        return transformed(scores, transform)
    cells = scores.stored.ravel()
    parts = stored_alike([sigmoid(wrap(cells[:length], f)).stored, cells[length:]])
    return wrap(np.concatenate(parts).reshape(scores.shape), f)


def _complement(f: FixedFormat, score: int) -> int:
    return f.sub(f.one, score)


def with_other_class(scores: Tensor, *, is_probability: bool) -> Tensor:
    """A binary model's scores as the second column. The first is one minus each, or else its negative."""
    f = as_fixed_format(scores.dtype)
    others = map_elements(_complement if is_probability else type(f).neg, scores)
    return wrap(np.stack(stored_alike([others.stored.ravel(), scores.stored.ravel()]), 1), f)


def at_least(scores: Tensor, code: int) -> Mask:
    return compare(np.greater_equal, scores.stored, scores.dtype.pack([code]))


def labels_at(classlabels: Packed, places: Codes) -> list[int]:
    if places.max(initial=-1) >= len(classlabels):
        raise out_of_bounds(f"class {places.max()} is chosen, and there are {len(classlabels)} labels")
    labels: list[int] = classlabels.codes[places.ravel()].tolist()
    return labels
