"""The ranges of the `sweep.*` cases."""

from collections.abc import Iterator
from itertools import pairwise

from fixedpoint.formats import as_fixed_format
from ops.sweeps import MAX_COUNT, SWEPT
from vectors.generating.draw import Draw
from vectors.generating.recipes.declaring import BOUNDARY, Arguments, Edge, edges, flag, random_inputs

EVERY_INPUT = flag("EveryInput", "Together, the sweeps with this flag hold each input of the type once.")

_SHORT_BITS = 10
# The short ones come first and suit Cairo or a slow port. None takes the twin more than a few seconds.
_ENDS = (0, 2**8, 2**12, *(2**bits for bits in range(18, 30, 2)), *range(2**29, MAX_COUNT + 1, 2**29))


@edges(*SWEPT)
def _ranges(draw: Draw) -> Iterator[Edge]:
    """All of a 32-bit type. Of a wider one, its ends and the inputs around every fourth power of two."""
    f, width = as_fixed_format(draw.dtype), 1 << _SHORT_BITS
    if f.max_magnitude < MAX_COUNT:
        reason, ranges = EVERY_INPUT, list(pairwise(_ENDS))
    else:
        powers = [1 << bits for bits in range(_SHORT_BITS, f.magnitude_bits) if (bits - f.fraction_bits) % 4 == 0]
        starts = [0, *(power - width // 2 for power in powers), f.max_magnitude + 1 - width]
        reason, ranges = BOUNDARY, [(start, start + width) for start in starts]
    for start, stop in ranges:
        for sign in (False, True):
            yield reason, [f.number(start, sign), stop - start]


@random_inputs(*SWEPT)
def _short_range(draw: Draw) -> Arguments:
    """Every order of magnitude is as likely as any other."""
    f, count = as_fixed_format(draw.dtype), 1 + draw.below(1 << _SHORT_BITS)
    start = draw.below(2 << draw.below(f.magnitude_bits))
    return [f.number(min(start, f.max_magnitude + 1 - count), bool(draw.below(2))), count]
