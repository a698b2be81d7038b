"""Inputs for the `fp.*` functions of one number: their working ranges, their panics, and every slot of their tables."""

from collections.abc import Iterator
from functools import partial

from fixedpoint.formats import with_sign
from fixedpoint.formats.tables import Slots
from vectors.generating.draw import Draw
from vectors.generating.recipes.declaring import BOUNDARY, TRUNCATION, Arguments, Edge, edges, flag, random_inputs
from vectors.generating.recipes.numbers import (
    any_number,
    around,
    boundaries,
    fixed_format,
    fp_names,
    panic_border,
    signed,
    singles,
)
from vectors.generating.truths import TRUTHS

TABLE_SLOT = flag("TableSlot", "The input is in one slot of a lookup table; together these cases read every slot.")
TABLE_JOINT = flag("TableJoint", "The input is where two slots of a lookup table meet, or where the table has a flaw.")
PANIC_BORDER = flag("PanicBorder", "One of two neighbouring inputs, of which just one panics.")

_FUNCTIONS = tuple(name for name in TRUTHS if name != "pow")


def _working_input(name: str, draw: Draw) -> Arguments:
    f, truth = fixed_format(draw), TRUTHS[name]
    if draw.chance(15):
        return any_number(draw)
    raw = draw.between(int(truth.low * f.one), int(truth.high * f.one))
    return [f.element(with_sign(abs(raw), raw < 0))]


def _panic_borders(name: str, draw: Draw) -> Iterator[Edge]:
    f, truth = fixed_format(draw), TRUTHS[name]
    inside = int((truth.low + 3 * truth.high) / 4 * f.one)
    for outside in (f.high, f.low, 0):
        yield from singles(f, PANIC_BORDER, panic_border(partial(truth.algorithm, f), inside, outside))


for _name in _FUNCTIONS:
    edges(f"fp.{_name}")(boundaries)
    random_inputs(f"fp.{_name}")(partial(_working_input, _name))
    edges(f"fp.{_name}")(partial(_panic_borders, _name))


@edges(*fp_names("floor", "ceil", "round"))
def _halves(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TRUNCATION, signed(*around(*(n * f.one // 2 for n in (1, 2, 3, 5)))))


@edges(*fp_names("sqrt", "ln", "log2", "log10"))
def _powers_of_two(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    table_end = f.one << f.largest_log2
    sizes = around(2, f.one // 2, f.one, 2 * f.one, 4 * f.one, table_end // 2, table_end, 2 * table_end)
    return singles(f, BOUNDARY, sizes)


@edges("fp.log2")
def _every_highest_bit(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TABLE_SLOT, (3 * f.one << bit >> 1 for bit in range(f.largest_log2 + 2)))


@edges("fp.exp2")
def _every_whole_power(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield from singles(f, TABLE_SLOT, (whole * f.one for whole in range(f.fraction_bits + 2)))
    yield from singles(f, BOUNDARY, signed(*around(f.one, f.fraction_bits * f.one)))


def _inside_slots(table: Slots) -> list[int]:
    """Points whose results depend on all three entries of their slot."""
    return [slot * table.step + 5 * table.step // 8 for slot in range(len(table.starts))]


def _joints(table: Slots) -> Iterator[int]:
    """Around the first two slots that start late, the one that starts latest, and the last."""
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
    yield from singles(f, BOUNDARY, around(half_pi, ~half_pi, f.pi, ~f.pi, f.pi + half_pi, f.constants.two_pi))
    yield from singles(f, TABLE_JOINT, _joints(f.sine_table))


@edges("fp.atan_fast")
def _every_arctangent_slot(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, TABLE_SLOT, _inside_slots(f.atan_table))


@edges("fp.atan", "fp.atan_fast")
def _reductions(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    yield from singles(f, BOUNDARY, around(f.constants.seven_tenths, f.div(f.one, f.constants.seven_tenths)))
    yield from singles(f, TABLE_JOINT, _joints(f.atan_table))


@edges(*fp_names("asin", "asin_fast", "acos", "acos_fast", "atan", "atan_fast", "acosh", "atanh"))
def _near_one(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    return singles(f, BOUNDARY, signed(*around(f.one), 2 * f.one))


@edges("fp.erf")
def _every_stair(draw: Draw) -> Iterator[Edge]:
    f = fixed_format(draw)
    bounds = sorted(set(f.erf_table.bounds))
    yield from singles(f, TABLE_SLOT, bounds)
    yield from singles(f, TABLE_JOINT, [*(bound + 1 for bound in bounds[::20]), bounds[-1] + 1])
    yield from singles(f, BOUNDARY, signed(*around(7 * f.one // 2)))
