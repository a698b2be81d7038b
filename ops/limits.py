"""Limits on size, set well above real use, so that a short request cannot exhaust the machine."""

from collections.abc import Sequence
from contextvars import ContextVar
from math import prod

MAX_RANK = 32
MAX_DIMENSION = 2**32 - 1  # Cairo's usize

max_elements: ContextVar[int] = ContextVar("max_elements", default=2**28)
"""The most elements that an operator may make. `vectors` lowers it, since an element in JSON costs far more."""


class TooLarge(ValueError):
    """A tensor or a job is past a stated limit."""


def check_rank(shape: Sequence[int]) -> None:
    if len(shape) > MAX_RANK:
        raise TooLarge(f"a tensor has at most {MAX_RANK} dimensions, not {len(shape)}")


def check_size(shape: Sequence[int]) -> int:
    """The number of elements in a shape. Call it before making anything larger than the inputs."""
    check_rank(shape)
    size = prod(shape)
    if size == 0 and prod(filter(None, shape)) > 2**56:  # NumPy would refuse it too
        raise TooLarge(f"the other dimensions of the empty shape {list(shape)} multiply past the limit of 2^56")
    if size > max_elements.get():
        raise TooLarge(f"a tensor of shape {list(shape)} is past the limit of {max_elements.get():,} elements")
    return size
