"""What a cell of a table, or an element of an array, stands for: a number, a missing value or a category's position."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isnan, nan
from types import NoneType
from typing import Any

import numpy as np

from vectors.models.onnx.graph import Array, DeclaredInput
from vectors.support.errors import BadInput
from vectors.support.text import brief

UNKNOWN = -1
"""The position of a text that the model does not list."""

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(("", "na", "n/a", "#n/a", "<na>", "null", "none"), nan)
_NUMBERS = (int, float, np.floating, np.integer, np.bool_, NoneType)


def array_for(given: Any, port: DeclaredInput) -> Array:
    """Real numbers or, for an input that is text, positions."""
    if port.categories is None:
        return numbers(given)
    cells = np.array(given, object)
    if any(isinstance(cell, list | dict) for cell in cells.ravel()):
        raise BadInput(f"expected text in rows of equal length, got {brief(given)}")
    return np.fromiter(map(position_finder(port.categories), cells.ravel()), float).reshape(cells.shape)


def numbers(given: Any) -> Array:
    """An array, from one or from nested lists of numbers. `None` is a missing number, and so is a masked one."""
    if isinstance(given, np.ndarray | np.generic) and not given.dtype.hasobject:
        if given.dtype.kind not in "fiub":
            raise BadInput(f"expected real numbers, got an array of {given.dtype}")
        return np.where(given.mask, nan, given) if hasattr(given, "mask") else np.asarray(given)
    try:
        # Left to itself, NumPy would read text as numbers.
        items = np.array(given, object)
        if all(issubclass(kind, _NUMBERS) for kind in set(map(type, items.ravel()))):
            return items.astype(np.float64)
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"expected real numbers in rows of equal length, got {brief(given)}")


def number_of(cell: Any) -> float:
    """A missing value is NaN."""
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        if isinstance(meaning := _meaning(cell), str):
            raise BadInput(f"expected a number, got {brief(meaning)}") from None
        return meaning


@lru_cache(1024)
def position_finder(categories: Sequence[str]) -> Callable[[Any], float]:
    """A function that gives a cell's position, or NaN if it is missing and the model has no category for that."""
    exact = {text: float(position) for position, text in enumerate(categories)}
    # pandas reads the category "7" as a number, and "True" as a truth value.
    by_meaning = {_meaning(text): position for text, position in exact.items()}
    missing = exact.get("", exact.get("nan", nan))

    def position(cell: Any) -> float:
        if isinstance(cell, str) and (text := cell if cell in exact else cell.strip()) in exact:
            return exact[text]
        meaning = _meaning(cell)
        return missing if isinstance(meaning, float) and isnan(meaning) else by_meaning.get(meaning, UNKNOWN)

    return position


def _meaning(cell: Any) -> float | str:
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text)
