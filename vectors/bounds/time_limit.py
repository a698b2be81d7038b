"""The time that a search may take. Any long step checks it, however deep that step lies."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(BaseException):
    """It is no `Exception`, so that the code which it interrupts lets it through."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    earlier = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(earlier)


def check_time() -> None:
    if time.monotonic() > _deadline.get():
        raise OutOfTime
