"""Following both ways where a comparison is open. Python cannot fork a call, so it is run again for each way."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from fixedpoint import CairoPanic

T = TypeVar("T")

MOST_PATHS = 1024
_MOST_CHOICES = 512
_MOST_WORK = 10_000


class Doubt(BaseException):
    """A panic could not be ruled out. It is no `Exception`, so that a user's `except` clause lets it through."""


class Impossible(BaseException):
    """No input takes this path, since its choices contradict one another."""


def problem_of(error: BaseException) -> str:
    return f"'{error.message}' may be raised" if isinstance(error, CairoPanic) else str(error)


class Path:
    """One way through the code, with what has been learned on it."""

    def __init__(self, choices: list[bool], untried: list[list[bool]]) -> None:
        self._choices, self._untried, self._made = choices, untried, 0
        self.facts: list[Any] = []
        """Linear forms that are not negative on this path."""
        self.results: dict[Any, Any] = {}
        """What each operation gave, so that repeating it gives the very same interval."""
        self.work = 0
        """How many operations have been enclosed."""
        self.is_over = False

    def choose(self) -> bool:
        """The outcome of an open comparison. At a new one, the other outcome is left for a later run."""
        if self._made == len(self._choices):
            if self._made == _MOST_CHOICES:
                raise Doubt("a loop may go on for too long")
            self._untried.append([*self._choices, True])
            self._choices.append(False)
        self._made += 1
        return self._choices[self._made - 1]


def each_path(run: Callable[[Path], T]) -> list[T]:
    """What `run` gives on every possible path. It must make the same comparisons when it gets the same outcomes."""
    untried: list[list[bool]] = [[]]
    results, paths, work = [], 0, 0
    while untried:
        if paths == MOST_PATHS or work > _MOST_WORK:
            raise Doubt("there are too many ways through the code")
        path = Path(untried.pop(), untried)
        try:
            with suppress(Impossible):
                results.append(run(path))
        finally:
            path.is_over = True
        paths, work = paths + 1, work + path.work
    if not results:
        raise Doubt("no way through the code fits its inputs")
    return results
