"""Inputs for the `fp.*` functions of one number, and for their sweeps."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from fixedpoint.formats import as_fixed_format, with_sign
from fixedpoint.formats.tables import Slots
from ops.sweeps import MAX_COUNT, SWEPT
from vectors.generating.draw import Draw
from vectors.generating.recipes import flags, numbers
from vectors.generating.recipes.flags import flag
from vectors.generating.recipes.numbers import around, fixed_format, fp_names, panic_border, signed, singles
from vectors.generating.recipes.registry import Arguments, Edge, edges, random_inputs
from vectors.generating.truths import TRUTHS

TABLE_SLOT = flag("TableSlot", "The input is in one slot of a lookup table; together these cases read every slot.")
TABLE_JOINT = flag("TableJoint", "The input is where two slots of a lookup table meet, or where the table has a flaw.")
PANIC_BORDER = flag("PanicBorder", "One of two neighbouring inputs, of which just one panics.")

_FUNCTIONS = {f"fp.{name}": truth for name, truth in TRUTHS.items() if name != "pow"}

edges(*_FUNCTIONS)(numbers.boundaries)


@random_inputs(*_FUNCTIONS)
def _working_input(draw: Draw) -> Arguments:
    f, truth = fixed_format(draw), _FUNCTIONS[draw.op]
    if draw.chance(15):
        return numbers.any_number(draw)
    raw = draw.between(int(truth.low * f.one), int(truth.high * f.one))
    return [f.element(with_sign(abs(raw), raw < 0))]


@edges(*_FUNCTIONS)
def _panic_borders(draw: Draw) -> Iterator[Edge]:
    f, truth = fixed_format(draw), _FUNCTIONS[draw.op]
    inside = int((truth.low + 3 * truth.high) / 4 * f.one)
    for outside in (f.high, f.low, 0):
        yield from singles(f, PANIC_BORDER, panic_border(partial(truth.algorithm, f), inside, outside))


@edges(*fp_names("floor", "ceil", "round"))
def _halves(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, flags.TRUNCATION, signed(*around(*(n * f.one // 2 for n in (1, 2, 3, 5)))))


@edges(*fp_names("sqrt", "ln", "log2", "log10"))
def _powers_of_two(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    table_end = f.one << f.largest_log2
    sizes = around(2, f.one // 2, f.one, 2 * f.one, 4 * f.one, table_end // 2, table_end, 2 * table_end)
    return singles(f, flags.BOUNDARY, sizes)


@edges("fp.log2")
def _every_highest_bit(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TABLE_SLOT, (3 * f.one << bit >> 1 for bit in range(f.largest_log2 + 2)))


@edges("fp.exp2")
def _every_whole_power(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield from singles(f, TABLE_SLOT, (whole * f.one for whole in range(f.fraction_bits + 2)))
    yield from singles(f, flags.BOUNDARY, signed(*around(f.one, f.fraction_bits * f.one)))


def _inside_slots(table: Slots) -> list[int]:
    """Points whose results depend on all three entries of their slot."""
    return [slot * table.step + 5 * table.step // 8 for slot in range(len(table.starts))]


def _joints(table: Slots) -> Iterator[int]:
    """Inputs around the first two slots that start late, the one that starts latest, and the last."""
    lateness = {slot: start - slot * table.step for slot, start in enumerate(table.starts)}
    late = [slot for slot, delay in lateness.items() if delay > 0]
    for slot in (1, *late[:2], max(lateness, key=lateness.__getitem__), len(lateness) - 1):
        yield from (slot * table.step - 1, slot * table.step, table.starts[slot] - 1, table.starts[slot])


@edges("fp.sin_fast")
def _every_sine_slot(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TABLE_SLOT, _inside_slots(f.sine_table))


@edges(*fp_names("sin", "sin_fast", "cos", "cos_fast", "tan", "tan_fast"))
def _quadrants(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    half_pi = f.constants.half_pi
    yield from singles(f, flags.BOUNDARY, around(half_pi, ~half_pi, f.pi, ~f.pi, f.pi + half_pi, f.constants.two_pi))
    yield from singles(f, TABLE_JOINT, _joints(f.sine_table))


@edges("fp.atan_fast")
def _every_arctangent_slot(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TABLE_SLOT, _inside_slots(f.atan_table))


@edges("fp.atan", "fp.atan_fast")
def _reductions(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield from singles(f, flags.BOUNDARY, around(f.constants.seven_tenths, f.div(f.one, f.constants.seven_tenths)))
    yield from singles(f, TABLE_JOINT, _joints(f.atan_table))


@edges(*fp_names("asin", "asin_fast", "acos", "acos_fast", "atan", "atan_fast", "acosh", "atanh"))
def _near_one(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, flags.BOUNDARY, signed(*around(f.one), 2 * f.one))


@edges("fp.erf")
def _every_stair(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    bounds = sorted(set(f.erf_table.bounds))
    yield from singles(f, TABLE_SLOT, bounds)
    yield from singles(f, TABLE_JOINT, [*(bound + 1 for bound in bounds[::20]), bounds[-1] + 1])
    yield from singles(f, flags.BOUNDARY, signed(*around(7 * f.one // 2)))


@edges("fp.cos", "fp.cos_fast")
def _flaws_of_the_sine_table(draw: Draw) -> Iterator[Edge]:
    """A cosine reads the sine table backwards, so the sine's own edges miss its flaws."""
    f = fixed_format(draw)
    step, starts = f.sine_table.step, f.sine_table.starts
    # These two slots start furthest past their place. The first is the one that Orion's table leaves out.
    latest = sorted(range(len(starts)), key=lambda slot: slot * step - starts[slot])[:2]
    angles = (latest[0] * step + step // 2, latest[1] * step)
    return singles(f, TABLE_JOINT, (f.constants.half_pi - angle for angle in angles))


# Sweeps

EVERY_INPUT = flag("EveryInput", "Together, the sweeps with this flag hold each input of the type once.")

_SHORT_BITS = 10
# The short ones come first and suit Cairo or a slow port. None takes the twin more than a few seconds.
_ENDS = (0, 2**8, 2**12, *(2**bits for bits in range(18, 30, 2)), *range(2**29, MAX_COUNT + 1, 2**29))


@edges(*SWEPT)
def _ranges(draw: Draw) -> Iterator[Edge]:
    """A 32-bit type is swept whole. A wider one is swept at its ends, and around every fourth power of two."""
    f, width = as_fixed_format(draw.dtype), 1 << _SHORT_BITS
    if f.max_magnitude < MAX_COUNT:
        reason, ranges = EVERY_INPUT, list(pairwise(_ENDS))
    else:
        powers = [1 << bits for bits in range(_SHORT_BITS, f.magnitude_bits) if (bits - f.fraction_bits) % 4 == 0]
        starts = [0, *(power - width // 2 for power in powers), f.max_magnitude + 1 - width]
        reason, ranges = flags.BOUNDARY, [(start, start + width) for start in starts]
    for start, stop in ranges:
        for sign in (False, True):
            yield reason, [f.number(start, sign), stop - start]


@random_inputs(*SWEPT)
def _short_range(draw: Draw) -> Arguments:
    """Every order of magnitude is as likely as any other."""
    f, count = as_fixed_format(draw.dtype), 1 + draw.below(1 << _SHORT_BITS)
    start = draw.below(2 << draw.below(f.magnitude_bits))
    return [f.number(min(start, f.max_magnitude + 1 - count), bool(draw.below(2))), count]
