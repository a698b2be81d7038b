"""Faults in the functions of a number: their rules, constants and tables."""

from typing import Any

from fixedpoint.formats import magnitude, tables, with_sign
from vectors.faults import rounding
from vectors.faults.ports import Arguments, Call, FixedVariant

SINES = ("fp.sin_fast", "fp.cos_fast")


class FloorTruncates(FixedVariant):
    """`floor` drops the fraction of the magnitude, so it rounds a negative number up."""

    operators = ("fp.floor", "fp.rem")

    def floor(self, a: int) -> int:
        return with_sign(magnitude(a) & -self.one, a < 0)


class ExactRemainder(FixedVariant):
    """The remainder is that of the raw values, where Orion truncates a quotient and a product on the way."""

    operators = ("fp.rem",)

    def rem(self, a: int, b: int) -> int:
        super().rem(a, b)  # for its panics
        rest = self.raw_value(a) % self.raw_value(b)
        return with_sign(abs(rest), rest < 0)


class RoundTiesToEven(FixedVariant):
    """`round` takes halves to the even neighbour, as ONNX does, where Orion takes them away from zero."""

    operators = ("fp.round",)

    @classmethod
    def run(cls, call: Call, arguments: Arguments, f: Any) -> Any:
        number = arguments["a"]
        return f.element(f.from_whole(rounding.half_even(number.mag, f.one), number.sign))


class RestoresSineSlot(FixedVariant):
    """The sine table has the slot that Orion's forgets."""

    operators = SINES
    everywhere = lenient = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return not f.sine_repaired

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"sine_table": tables.sine_slots(f.fraction_bits, f.constants.sine_start_errors, ())}


class RepairsSine(RestoresSineSlot):
    """An angle before the start of its slot is served, as in later cubit, where Orion panics."""

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"sine_table": f.sine_table, "sine_repaired": True}


class RecomputesSlotStarts(FixedVariant):
    """The starts of the arctangent's slots follow their formula, which a few of Orion's do not."""

    operators = ("fp.atan_fast",)
    everywhere = lenient = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.constants.atan_start_errors)

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"atan_table": tables.arctangent_slots(f.fraction_bits, {})}


class MisplacesSlot(FixedVariant):
    """One slot of the sine and arctangent tables, number 77, holds the values of the next."""

    operators = ("fp.sin_fast", "fp.atan_fast")
    everywhere = True
    slot = 77

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        def misplaced(column: tuple[int, ...]) -> tuple[int, ...]:
            return (*column[: cls.slot], column[(cls.slot + 1) % len(column)], *column[cls.slot + 1 :])

        whole = {name: getattr(f, name) for name in ("sine_table", "atan_table")}
        return {name: t._replace(lows=misplaced(t.lows), highs=misplaced(t.highs)) for name, t in whole.items()}


class DropsLastSlot(FixedVariant):
    """The sine and arctangent tables end one slot early."""

    operators = (*SINES, "fp.atan_fast")
    everywhere = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        whole = {name: getattr(f, name) for name in ("sine_table", "atan_table")}
        return {name: table._replace(starts=table.starts[:-1]) for name, table in whole.items()}


class MisplacesErfValues(FixedVariant):
    """Each step of `erf` has the value of the step below."""

    operators = ("fp.erf",)
    everywhere = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"erf_table": f.erf_table._replace(values=(0, *f.erf_table.values[:-1]))}


class ExcludesErfBounds(MisplacesErfValues):
    """The steps of `erf` are chosen by `<`, where Orion has `<=`."""

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"erf_table": f.erf_table._replace(bounds=tuple(bound - 1 for bound in f.erf_table.bounds))}


class DoublesPi(FixedVariant):
    """A full turn is twice the constant for pi, where Orion has a constant of its own."""

    operators = SINES
    everywhere = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.constants.two_pi != 2 * f.pi)

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"constants": f.constants._replace(two_pi=2 * f.pi)}


class DropsExpTerm(FixedVariant):
    """The polynomial of `exp2` lacks its highest term."""

    operators = ("fp.exp2", "fp.exp")
    everywhere = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.constants.exp2_polynomial[0] > 1)  # one raw unit times a fraction vanishes anyway

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"constants": f.constants._replace(exp2_polynomial=f.constants.exp2_polynomial[1:])}


class SwapsLog2Shortcut(FixedVariant):
    """The logarithm of a power of two is exact where Orion uses the polynomial, or the reverse."""

    operators = ("fp.log2",)
    everywhere = True

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"exact_log2": not f.exact_log2}


class KeepsRootBits(FixedVariant):
    """A square root has the low bits that the 128-bit types lose by scaling it afterwards."""

    operators = ("fp.sqrt",)
    everywhere = True

    @classmethod
    def affects(cls, op: str, f: Any) -> bool:
        return bool(f.sqrt_lost_bits)

    @classmethod
    def changes(cls, f: Any) -> dict[str, Any]:
        return {"sqrt_lost_bits": 0}
