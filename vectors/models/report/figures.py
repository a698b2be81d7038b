"""What a report on a model holds, and its text."""

from msgspec import Struct

from vectors.models.gas.estimate import COVERS
from vectors.models.report.scores import TargetFigures
from vectors.support.text import aligned, brief, printable

_LAYER_HEADINGS = "node, operator, lowest, highest, headroom, margin, panics at, max error, mean error, panics, gas"
_TYPE_HEADINGS = "type, inputs, panics, refused, headroom, max error, mean error, same argmax, gas"


class Grid(Struct, frozen=True):
    """What an int8 value stands for."""

    scale: float
    zero_point: int

    def real(self, value: float) -> float:
        return (value - self.zero_point) * self.scale


class LayerFigures(Struct):
    """One node, or one of the model's inputs. A figure is `None` if no input reached it, or it has no meaning."""

    node: str
    op: str
    dtype: str
    low: float | None = None
    high: float | None = None
    headroom_bits: float | None = None
    """How often the largest magnitude could double and still fit. Where the node panics, the float model's counts.
    It gives way to the margin if the node panics well before its output outgrows the type."""
    max_error: float | None = None
    mean_error: float | None = None
    panics: int = 0
    margin_bits: float | None = None
    """How often the node's input could double before it panics. It is negative where that must halve."""
    panics_at: float | None = None
    """The input's element of the largest magnitude, at that margin."""
    float_low: float | None = None
    float_high: float | None = None
    """The range in the float model, over every input."""
    saturated: float | None = None
    """For quantized values, the share whose magnitude is 127 or more. A stopped input adds the float model's."""
    grid: Grid | None = None
    gas: int | None = None
    """The estimate for the node's calls and constants."""


class FirstPanic(Struct):
    input: int
    """The input's number, counted from 1."""
    place: str
    node: str
    op: str
    element: tuple[int, ...] | None
    message: str
    explanation: str


class TypeFigures(Struct):
    """The whole model in one type. The errors cover its outputs other than labels, on inputs that ran to the end."""

    dtype: str
    inputs: int = 0
    panics: int = 0
    refused: int = 0
    """Inputs that do not fit the type, or for which Orion's result is malformed."""
    headroom_bits: float | None = None
    max_error: float | None = None
    mean_error: float | None = None
    same_argmax: float | None = None
    """The share of all inputs that run to the float model's largest score, labels, indices and truth values."""
    unsupported: str | None = None
    gas: int | None = None
    """The estimate for a whole test of `fpvec cairo`, with the shapes of the first input."""


class ModelReport(Struct):
    dtype: str
    rounding: str
    inputs: int
    panics: int
    refused: int
    layers: list[LayerFigures]
    first_panic: FirstPanic | None
    types: list[TypeFigures]
    departures: list[str]
    """These are the notes of `Model.departures`."""
    calls: str = "default"
    """This is `guard` or `literal` if the model was given that option."""
    target: TargetFigures | None = None

    @property
    def headline(self) -> str:
        option = "" if self.calls == "default" else f", with --{self.calls}"
        text = f"{self.dtype}, rounding {self.rounding}{option}: {self.panics} of {self.inputs} inputs panic"
        return f"{text}, and {self.refused} of {self.inputs} are refused" if self.refused else text

    def __str__(self) -> str:
        lines = [self.headline, "", *aligned([_LAYER_HEADINGS.split(", "), *map(_layer_row, self.layers)], 2), ""]
        if first := self.first_panic:
            heading = printable(f"First panic: {first.place}, at node {brief(first.node)}")
            lines += [heading, f"  {first.explanation}", ""]
        lines += aligned([_TYPE_HEADINGS.split(", "), *(_type_row(row) for row in self.types if not row.unsupported)])
        lines += [f"{row.dtype}: {row.unsupported}" for row in self.types if row.unsupported]
        lines.append(COVERS)
        if not self.panics:
            lines.append("None of these inputs panics. For a proof over their whole range, use fpvec bounds.")
        return "\n".join([*lines, "", str(self.target)] if self.target else lines)


def _layer_row(layer: LayerFigures) -> list[str]:
    names = f"{printable(layer.node):.60}", layer.op.rpartition(".")[2]
    headroom, *errors = _headroom_and_errors(layer)
    room = headroom, _bits(layer.margin_bits), _real(layer.panics_at, 4 if abs(layer.panics_at or 0) < 1e4 else 5)
    return [*names, _real(layer.low, 5), _real(layer.high, 5), *room, *errors, str(layer.panics), _gas(layer.gas)]


def _type_row(figures: TypeFigures) -> list[str]:
    counts = map(str, (figures.inputs, figures.panics, figures.refused))
    same_argmax = "-" if figures.same_argmax is None else f"{figures.same_argmax:.2%}"
    return [figures.dtype, *counts, *_headroom_and_errors(figures), same_argmax, _gas(figures.gas)]


def _gas(gas: int | None) -> str:
    return "-" if gas is None else f"{gas:,}"


def _real(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _bits(bits: float | None) -> str:
    return "-" if bits is None else f"{bits:.1f} bits"


def _headroom_and_errors(figures: LayerFigures | TypeFigures) -> list[str]:
    return [_bits(figures.headroom_bits), _real(figures.max_error, 2), _real(figures.mean_error, 2)]
