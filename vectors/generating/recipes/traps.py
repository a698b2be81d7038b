"""Cases aimed at the porting faults of `vectors.faults` that the other recipes would catch only by luck."""

from collections.abc import Iterator

from fixedpoint.formats import I8, FixedFormat
from vectors.generating.draw import Draw
from vectors.generating.recipes.declaring import Edge, edges, flag
from vectors.generating.recipes.number_functions import TABLE_JOINT
from vectors.generating.recipes.numbers import fixed_format, singles

EACH_TERM = flag("EachTerm", "Each product is truncated before it is added, so truncating the sum gives other bits.")


@edges("tensor.qlinear_matmul")
def _vanishing_terms(draw: Draw) -> Iterator[Edge]:
    """Each term is half a raw unit, and an output scale of one raw unit lets their sum show in an i8."""
    if isinstance(f := draw.dtype, FixedFormat):
        unit, half, zero = (draw.of_codes([code]) for code in (1, f.one // 2, 0))
        a, b = draw.of_codes([1] * 5 + [-1] * 5, (2, 5), I8), draw.of_codes([1] * 5, (5, 1), I8)
        yield EACH_TERM, (a, unit, zero, b, half, zero, unit, zero)


@edges("fp.cos", "fp.cos_fast")
def _flaws_of_the_sine_table(draw: Draw) -> Iterator[Edge]:
    """A cosine reads the sine table backwards, so the sine's own edges miss its flaws."""
    f = fixed_format(draw)
    step, starts = f.sine_table.step, f.sine_table.starts
    # The two slots that start furthest past their place. The first is the one that Orion's table leaves out.
    latest = sorted(range(len(starts)), key=lambda slot: slot * step - starts[slot])[:2]
    angles = (latest[0] * step + step // 2, latest[1] * step)
    return singles(f, TABLE_JOINT, (f.constants.half_pi - angle for angle in angles))
