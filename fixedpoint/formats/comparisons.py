"""NumPy's comparisons and choices, for codes in any storage. Long codes are compared a word at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fixedpoint.formats.storage import LOW_WORD, Stored, is_long, stored_alike


def compare(relation: np.ufunc, a: Stored, b: Stored) -> NDArray[np.bool_]:
    """`relation` is `np.less` or one of its five siblings."""
    a, b = stored_alike([a, b])
    if is_long(a):
        return np.where(a["high"] == b["high"], compare(relation, a["low"], b["low"]), relation(a["high"], b["high"]))
    return np.asarray(relation(a, b), bool)


def choose(condition: NDArray[np.bool_], a: Stored, b: Stored) -> Stored:
    return np.where(condition, *stored_alike([a, b]))


def greater_of(a: Stored, b: Stored) -> Stored:
    return choose(compare(np.greater, a, b), a, b) if is_long(a) or is_long(b) else np.maximum(a, b)


def lesser_of(a: Stored, b: Stored) -> Stored:
    return choose(compare(np.less, a, b), a, b) if is_long(a) or is_long(b) else np.minimum(a, b)


def index_of_extreme(codes: Stored, axis: int, greatest: bool) -> NDArray[np.intp]:
    """The first place of the greatest or least code along an axis, which is kept."""
    keys: Any = codes
    if is_long(codes):
        high, low = (codes["high"], codes["low"]) if greatest else (~codes["high"], codes["low"] ^ np.uint64(LOW_WORD))
        leads = high == high.max(axis, keepdims=True)
        keys, greatest = leads & (low == (low * leads).max(axis, keepdims=True)), True
    found: NDArray[np.intp] = keys.argmax(axis, keepdims=True) if greatest else keys.argmin(axis, keepdims=True)
    return found


def extreme(codes: Stored, axis: int, greatest: bool) -> Stored:
    """The greatest or least code along an axis, which is kept."""
    if is_long(codes):
        return np.take_along_axis(codes, index_of_extreme(codes, axis, greatest), axis)
    found: Stored = codes.max(axis, keepdims=True) if greatest else codes.min(axis, keepdims=True)
    return found
