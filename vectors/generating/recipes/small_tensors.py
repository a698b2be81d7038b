"""Small tensors and choices that the recipes of several families share."""

from collections.abc import Sequence
from math import prod

from fixedpoint import Format
from fixedpoint.formats import NEGATIVE_ZERO, U32, FixedFormat
from ops.core.tensor import Tensor
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags
from vectors.generating.recipes.registry import boundary_codes


def boundary_flag(f: Format, *codes: int) -> str:
    """The reason for a case that is made of these boundary codes."""
    return flags.NEGATIVE_ZERO if isinstance(f, FixedFormat) and NEGATIVE_ZERO in codes else flags.BOUNDARY


def any_axis(draw: Draw, x: Tensor) -> int:
    return draw.below(x.ndim or 1)


def usizes(draw: Draw, values: Sequence[int], shape: Sequence[int] | None = None) -> Tensor:
    return draw.of_codes(values, shape, U32)


def distinguishable(draw: Draw, *shape: int) -> Tensor:
    """A small tensor that shows where each element went: they all differ, as far as the type allows."""
    return draw.of_codes([(place + 1) % (draw.dtype.high + 1) for place in range(prod(shape))], shape)


def extremes(draw: Draw) -> Tensor:
    """A matrix of one row, with both zeros and the limits of the type."""
    codes = boundary_codes(draw.dtype)
    return draw.of_codes(codes, (1, len(codes)))


def counting(draw: Draw, *shape: int) -> Tensor:
    """Small whole numbers with no symmetry."""
    return draw.of_codes([draw.code(index % 5 + 1) for index in range(prod(shape))], shape)


def picks(draw: Draw, codes: Sequence[int], shape: Sequence[int], dtype: Format | None = None) -> Tensor:
    """A tensor with each element chosen from these codes."""
    return draw.of_codes([draw.choice(codes) for _ in range(prod(shape))], shape, dtype)
