"""The ways in which a computation can end without a value."""

from collections.abc import Callable, Iterable
from typing import Any, Self

UNWRAP_FAILED = "Option::unwrap failed."
DIVISION_BY_ZERO = "Division by 0"
INDEX_OUT_OF_BOUNDS = "Index out of bounds"
NOT_SUPPORTED = "not supported!"
OUT_OF_GAS = "Out of gas"


class CairoPanic(Exception):
    """Cairo would panic here.

    `message` is Cairo's own text. `str()` adds what Cairo never tells, as far as it is known:
    the `operator`, the `element`, its `operands`, and the `step` that failed.
    In a vectorized function, `line` is the file and line at which it arose.
    """

    step = operator = line = ""
    element: tuple[int, ...] | None = None
    operands: tuple[str, ...] = ()

    def __init__(self, message: str, step: str = "") -> None:
        self.message, self.step = message, step
        super().__init__(self.message, step)

    @property
    def message(self) -> str:
        return self._message

    @message.setter
    def message(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a panic's message is a text, such as CairoPanic('too large'), not {text!r:.60}")
        # A vector file must be able to hold it. So a lone surrogate raises here, and a subclass becomes a plain `str`.
        self._message = text.encode().decode()

    def renumbered(self, place_of: Callable[[int], Iterable[Any]]) -> Self:
        """This panic, with the number of the failed item turned into that item's place in a larger result."""
        (index,) = self.element or (0,)
        self.element = tuple(map(int, place_of(index)))
        return self

    def __str__(self) -> str:
        text = f"'{self.message}'"
        if self.operator:
            text += f" in {self.operator}"
        if self.line:
            text += f" on {self.line}"
        if self.element is not None:
            text += f" at element {list(self.element)}"
        if self.operands:
            text += f" with raw operands {', '.join(self.operands)}"
        return f"{text}: {self.step}" if self.step else text


class TooManySteps(ValueError):
    """A call of a user's function did not end within the limit on steps. `line` is the file and line of its loop."""

    def __init__(self, limit: int, line: str) -> None:
        super().__init__(limit, line)
        self.limit, self.line = limit, line
        self.arguments: tuple[Any, ...] = ()

    def __str__(self) -> str:
        text = f"{self.line}: the function has not ended after {self.limit:,} steps"
        return f"{text} for {', '.join(map(repr, self.arguments))}" if self.arguments else text


class Unsupported(Exception):
    """There is no answer to give: Orion or this library lacks the operation, or Orion's result is malformed."""
