"""What a cell of a table stands for: a number, a missing value, or a category's position."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isnan, nan
from typing import Any

from vectors.support.errors import BadInput
from vectors.support.text import brief

UNKNOWN = -1
"""The position of a text that the model does not list."""

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(("", "na", "n/a", "#n/a", "<na>", "null", "none"), nan)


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
