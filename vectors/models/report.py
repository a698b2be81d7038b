"""What a report on a model holds, and its text."""

from collections.abc import Sequence

from msgspec import Struct

from vectors.errors import brief, printable


class LayerFigures(Struct):
    """One node, or one of the model's inputs. A figure is `None` where no input came so far, or it has no meaning."""

    node: str
    op: str
    dtype: str
    low: float | None
    high: float | None
    headroom_bits: float | None
    """How often the largest magnitude could double and still fit. Where the node panics, the float model's counts."""
    max_error: float | None
    mean_error: float | None
    panics: int


class FirstPanic(Struct):
    input: int
    """Counted from 1."""
    place: str
    node: str
    op: str
    element: tuple[int, ...] | None
    message: str
    explanation: str


class TypeFigures(Struct):
    """The whole model in one type. The errors are those of its outputs, on the inputs that ran to the end."""

    dtype: str
    inputs: int = 0
    panics: int = 0
    refused: int = 0
    """Inputs that do not fit the type, or for which Orion's result is malformed."""
    headroom_bits: float | None = None
    max_error: float | None = None
    mean_error: float | None = None
    same_argmax: float | None = None
    """The share of those inputs whose largest output is the float model's largest."""
    unsupported: str | None = None


class ModelReport(Struct):
    dtype: str
    rounding: str
    inputs: int
    panics: int
    layers: list[LayerFigures]
    first_panic: FirstPanic | None
    types: list[TypeFigures]

    def __str__(self) -> str:
        lines = [f"{self.dtype}, rounding {self.rounding}: {self.panics} of {self.inputs} inputs panic", ""]
        lines += _table(
            ["node", "operator", "lowest", "highest", "headroom", "max error", "mean error", "panics"],
            [
                [
                    f"{printable(x.node):.60}",
                    x.op.rpartition(".")[2],
                    _real(x.low, 5),
                    _real(x.high, 5),
                    *_tail(x),
                    str(x.panics),
                ]
                for x in self.layers
            ],
            2,
        )
        if first := self.first_panic:
            lines += [
                "",
                printable(f"First panic: {first.place}, at node {brief(first.node)}"),
                f"  {first.explanation}",
            ]
        lines += [""]
        lines += _table(
            ["type", "inputs", "panics", "refused", "headroom", "max error", "mean error", "same argmax"],
            [
                [x.dtype, *map(str, (x.inputs, x.panics, x.refused)), *_tail(x), _share(x.same_argmax)]
                for x in self.types
                if not x.unsupported
            ],
            1,
        )
        return "\n".join(lines + [f"{x.dtype}: {x.unsupported}" for x in self.types if x.unsupported])


def _real(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _tail(figures: LayerFigures | TypeFigures) -> list[str]:
    bits = "-" if figures.headroom_bits is None else f"{figures.headroom_bits:.1f} bits"
    return [bits, _real(figures.max_error, 2), _real(figures.mean_error, 2)]


def _table(heads: list[str], rows: Sequence[list[str]], names: int) -> list[str]:
    """The first `names` columns are set left, and the figures right."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    return [
        "  ".join(f"{cell:{'<' if n < names else '>'}{widths[n]}}" for n, cell in enumerate(row))
        for row in (heads, *rows)
    ]
