"""A report on a model as a picture."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from vectors.errors import printable
from vectors.files.pictures import BLUE, RED, check_picture, new_figure, save_picture
from vectors.models.reports.figures import LayerFigures, ModelReport, TypeFigures

_PALE = "#9cc2e8"
_MAX_LABELS = 60


def plot_report(report: ModelReport, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a PNG of each layer's range, headroom and error, and below them each type's. Needs matplotlib."""
    check_picture(Path(path))
    layers, types = report.layers, [figures for figures in report.types if not figures.unsupported]
    heights = [1.2 + 0.28 * min(len(rows), _MAX_LABELS) for rows in (layers, types)]
    figure = new_figure(13, sum(heights) + 0.6)
    figure.suptitle(report.headline)
    above, below = figure.subplots(2, 3, sharey="row", height_ratios=heights)
    _draw_ranges(above[0], layers)
    _draw_failures(below[0], types)
    for row, figures in ((above, layers), (below, types)):
        _draw_headroom(row[1], figures)
        _draw_errors(row[2], figures)
    _name_rows(above[0], list(map(_label, layers)))
    _name_rows(below[0], [figures.dtype for figures in types])
    for axes in (*above, *below):
        axes.grid(axis="x", alpha=0.25)
        axes.set_axisbelow(True)
    save_picture(figure, Path(path), "fpvec run", force=force)


def _label(layer: LayerFigures) -> str:
    name, op = printable(layer.node)[-36:], layer.op.rpartition(".")[2]
    return name if op in name else f"{name} ({op})"


def _name_rows(axes: Any, names: list[str]) -> None:
    step = -(-len(names) // _MAX_LABELS) or 1
    # Escaped, so that a name is never read as mathematics or needs a font that is not there.
    labels = [name.encode("ascii", "backslashreplace").decode() for name in names[::step]]
    axes.set_yticks(range(0, len(names), step), labels, parse_math=False)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def _note(axes: Any, row: int, text: str, colour: str) -> None:
    style = {"color": colour, "bbox": {"facecolor": "white", "edgecolor": "none", "pad": 1.5}}
    axes.text(0.99, row, text, transform=axes.get_yaxis_transform(), ha="right", va="center", **style)


def _draw_ranges(axes: Any, layers: Sequence[LayerFigures]) -> None:
    for row, layer in enumerate(layers):
        if layer.low is not None:
            axes.plot([layer.low, layer.high], [row, row], "|-", color=BLUE, linewidth=3, markersize=9)
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.get_major_locator().set_params(numticks=4)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("range of values")


def _draw_failures(axes: Any, types: Sequence[TypeFigures]) -> None:
    for row, figures in enumerate(types):
        failed = figures.panics + figures.refused
        axes.barh(row, 100 * failed / max(figures.inputs, 1), 0.6, color=RED)
        _note(axes, row, f"{failed} of {figures.inputs}", RED if failed else "black")
    axes.set_xlim(0, 100)
    axes.set_xlabel("inputs that panic or are refused, %")


def _draw_headroom(axes: Any, rows: Sequence[LayerFigures | TypeFigures]) -> None:
    for row, figures in enumerate(rows):
        bits = figures.headroom_bits or 0
        axes.barh(row, bits, 0.6, color=RED if figures.panics or bits < 0 else BLUE)
        if figures.panics and isinstance(figures, LayerFigures):
            _note(axes, row, f"panics: {figures.panics}", RED)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("headroom, bits")


def _draw_errors(axes: Any, rows: Sequence[LayerFigures | TypeFigures]) -> None:
    measured = [(row, figures) for row, figures in enumerate(rows) if figures.max_error]
    for row, figures in enumerate(rows):
        if figures.max_error == 0:
            _note(axes, row, "exact", "black")
    places = [row for row, _ in measured]
    axes.plot([figures.mean_error for _, figures in measured], places, "o", color=_PALE, label="mean")
    axes.plot([figures.max_error for _, figures in measured], places, "D", color=BLUE, label="max", markersize=5)
    if measured:
        axes.set_xscale("log")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    axes.set_xlabel("error against the float model")
