"""Faults in the functions of a number: their rules, constants and tables."""

from typing import Any

from fixedpoint.formats import FixedFormat, magnitude, tables, with_sign
from vectors.faults.alterations import Arguments, Changes
from vectors.faults.arithmetic import half_even
from vectors.faults.fault import Fault, RealOperator

_CIRCULAR = ("fp.sin", "fp.cos", "fp.tan", "fp.asin", "fp.acos", "fp.atan")
SINES = ("fp.sin_fast", "fp.cos_fast")


def _slot_tables(f: FixedFormat) -> dict[str, tables.Slots]:
    return {"sine_table": f.sine_table, "atan_table": f.atan_table}


@Fault(["fp.floor", "fp.rem"]).altering
def FloorTruncates(f: FixedFormat) -> Changes:
    """`floor` drops the fraction of the magnitude, so it rounds a negative number up."""
    return {"floor": lambda a: with_sign(magnitude(a) & -f.one, a < 0)}


@Fault(["fp.rem"]).altering
def ExactRemainder(f: FixedFormat) -> Changes:
    """The remainder is that of the raw values, where Orion truncates a quotient and a product on the way."""

    def rem(a: int, b: int) -> int:
        f.rem(a, b)  # This raises its panics.
        return f.code_of_raw(f.raw_value(a) % f.raw_value(b))

    return {"rem": rem}


@Fault(["fp.round"]).wrapping
def RoundTiesToEven(call: RealOperator, arguments: Arguments, f: FixedFormat) -> Any:
    """`round` takes halves to the even neighbour, as ONNX does, where Orion takes them away from zero."""
    return f.element(f.from_whole(half_even(arguments["a"].mag, f.one), arguments["a"].sign))


@Fault(_CIRCULAR, everywhere=True, lenient=True).altering
def SeriesInPlaceOfTable(f: FixedFormat) -> Changes:
    """A circular function is the series of `trig.cairo`, where this type takes the `_fast` form, by a table."""
    return {"always_by_table": False} if f.always_by_table else {}


@Fault(_CIRCULAR, everywhere=True, lenient=True).altering
def TableInPlaceOfSeries(f: FixedFormat) -> Changes:
    """A circular function is its `_fast` form, by a table, where this type takes the series of `trig.cairo`."""
    return {} if f.always_by_table else {"always_by_table": True}


@Fault(SINES, everywhere=True, lenient=True).altering
def RestoresSineSlot(f: FixedFormat) -> Changes:
    """The sine table has the slot that Orion's forgets."""
    restored = tables.sine_slots(f.fraction_bits, f.constants.sine_start_errors, ())
    return {} if f.sine_repaired else {"sine_table": restored}


@Fault(SINES, everywhere=True, lenient=True).altering
def RepairsSine(f: FixedFormat) -> Changes:
    """An angle before the start of its slot is served, as in later cubit, where Orion panics."""
    return {} if f.sine_repaired else {"sine_table": f.sine_table, "sine_repaired": True}


@Fault(["fp.atan_fast"], everywhere=True, lenient=True).altering
def RecomputesSlotStarts(f: FixedFormat) -> Changes:
    """The starts of the arctangent's slots follow their formula, which a few of Orion's do not."""
    return {"atan_table": tables.arctangent_slots(f.fraction_bits, {})} if f.constants.atan_start_errors else {}


@Fault(["fp.sin_fast", "fp.atan_fast"], everywhere=True).altering
def MisplacesSlot(f: FixedFormat, slot: int = 77) -> Changes:
    """One slot of the sine and arctangent tables, number 77, holds the values of the next."""

    def misplaced(column: tuple[int, ...]) -> tuple[int, ...]:
        return (*column[:slot], column[(slot + 1) % len(column)], *column[slot + 1 :])

    return {name: t._replace(lows=misplaced(t.lows), highs=misplaced(t.highs)) for name, t in _slot_tables(f).items()}


@Fault((*SINES, "fp.atan_fast"), everywhere=True).altering
def DropsLastSlot(f: FixedFormat) -> Changes:
    """The sine and arctangent tables end one slot early."""
    return {name: table._replace(starts=table.starts[:-1]) for name, table in _slot_tables(f).items()}


@Fault(["fp.erf"], everywhere=True).altering
def MisplacesErfValues(f: FixedFormat) -> Changes:
    """Each step of `erf` has the value of the step below."""
    return {"erf_table": f.erf_table._replace(values=(0, *f.erf_table.values[:-1]))}


@Fault(["fp.erf"], everywhere=True).altering
def ExcludesErfBounds(f: FixedFormat) -> Changes:
    """The steps of `erf` are chosen by `<`, where Orion has `<=`."""
    return {"erf_table": f.erf_table._replace(bounds=tuple(bound - 1 for bound in f.erf_table.bounds))}


@Fault(SINES, everywhere=True).altering
def DoublesPi(f: FixedFormat) -> Changes:
    """A full turn is twice the constant for pi, where Orion has a constant of its own."""
    return {} if f.constants.two_pi == 2 * f.pi else {"constants": f.constants._replace(two_pi=2 * f.pi)}


@Fault(["fp.exp2", "fp.exp"], everywhere=True).altering
def DropsExpTerm(f: FixedFormat) -> Changes:
    """The polynomial of `exp2` lacks its highest term."""
    terms = f.constants.exp2_polynomial
    # A coefficient of one raw unit, times a fraction, truncates to zero anyway.
    return {"constants": f.constants._replace(exp2_polynomial=terms[1:])} if terms[0] > 1 else {}


@Fault(["fp.log2"], everywhere=True).altering
def SwapsLog2Shortcut(f: FixedFormat) -> Changes:
    """The logarithm of a power of two is exact where Orion uses the polynomial, or the reverse."""
    return {"exact_log2": not f.exact_log2}


@Fault(["fp.sqrt"], everywhere=True).altering
def KeepsRootBits(f: FixedFormat) -> Changes:
    """A square root has the low bits that the 128-bit types lose by scaling it afterwards."""
    return {"sqrt_lost_bits": 0} if f.sqrt_lost_bits else {}
