"""What a report on a model holds, and its text."""

from msgspec import Struct

from vectors.models.gas.estimate import COVERS
from vectors.support.text import aligned, brief, plural, printable

_LAYER_HEADINGS = "node, operator, lowest, highest, headroom, margin, panics at, max error, mean error, panics, gas"
_TYPE_HEADINGS = "type, inputs, panics, refused, headroom, max error, mean error, same argmax, gas"
_BITS, _ERROR, _GAS = "{:.1f} bits", "{:.2g}", "{:,}"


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


class Score(Struct):
    dtype: str
    """It is `float` for the float model."""
    failed: int
    """The inputs that panic or are refused. Each counts as wrong, and has no error."""
    accuracy: float | None = None
    mean_error: float | None = None
    rms_error: float | None = None


class TargetFigures(Struct):
    """One of the model's outputs against the targets."""

    output: str
    inputs: int
    """The inputs that have a target."""
    without_target: int
    scores: list[Score]

    def __str__(self) -> str:
        heading = printable(f"{brief(self.output)} against the targets of {plural(self.inputs, 'input')}")
        if self.without_target:
            heading += f", leaving out {self.without_target} with no target"
        columns = [["type", *(s.dtype for s in self.scores)], ["failed", *(str(s.failed) for s in self.scores)]]
        for name, form in (("accuracy", "{:.2%}"), ("mean_error", "{:.6g}"), ("rms_error", "{:.6g}")):
            values = [getattr(score, name) for score in self.scores]
            if any(value is not None for value in values):
                columns.append([name.replace("_", " "), *(_cell(value, form) for value in values)])
        return "\n".join([heading, *aligned(list(zip(*columns, strict=True)))])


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
    ends = _cell(layer.low, "{:.5g}"), _cell(layer.high, "{:.5g}")
    limit = _cell(layer.panics_at, "{:.4g}" if abs(layer.panics_at or 0) < 1e4 else "{:.5g}")
    room = _cell(layer.headroom_bits, _BITS), _cell(layer.margin_bits, _BITS), limit
    errors = _cell(layer.max_error, _ERROR), _cell(layer.mean_error, _ERROR)
    return [*names, *ends, *room, *errors, str(layer.panics), _cell(layer.gas, _GAS)]


def _type_row(row: TypeFigures) -> list[str]:
    counts = map(str, (row.inputs, row.panics, row.refused))
    errors = _cell(row.max_error, _ERROR), _cell(row.mean_error, _ERROR), _cell(row.same_argmax, "{:.2%}")
    return [row.dtype, *counts, _cell(row.headroom_bits, _BITS), *errors, _cell(row.gas, _GAS)]


def _cell(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)
