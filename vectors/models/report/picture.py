"""A report on a model as a picture."""

from collections.abc import Sequence
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

from vectors.models.report.figures import LayerFigures, ModelReport, TypeFigures
from vectors.support.pictures import BLUE, RED, check_picture, new_figure, save_picture
from vectors.support.text import brief, printable

_PALE, _GREY, _GREEN, _PALE_GREEN = "#9cc2e8", "#8a8a8a", "#1b7f4b", "#cfe9da"
_MAX_LABELS = 60
_LINEAR_RANGE = 30  # Values larger than this get a logarithmic axis.
_LITTLE_ROOM = 1  # A headroom of fewer bits is drawn red.
_NEAR = 6  # A margin of fewer bits has its limit spelled out.


def plot_report(report: ModelReport, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a PNG of each layer's range, headroom and error, and below them each type's. Needs matplotlib."""
    check_picture(Path(path))
    layers, types = report.layers, [figures for figures in report.types if not figures.unsupported]
    heights = [1.2 + 0.28 * min(len(rows), _MAX_LABELS) for rows in (layers, types)]
    figure = new_figure(13, sum(heights) + 0.6)
    first = report.first_panic
    where = f"; the first with {brief(first.message)} at node {brief(first.node)}" if first else ""
    figure.suptitle(_plain(report.headline + where), parse_math=False)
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


def _plain(text: str) -> str:
    """The text is escaped, so that a name never needs a font that is not there."""
    return printable(text).encode("ascii", "backslashreplace").decode()


def _name_rows(axes: Any, names: list[str]) -> None:
    step = max(1, ceil(len(names) / _MAX_LABELS))
    axes.set_yticks(range(0, len(names), step), list(map(_plain, names[::step])), parse_math=False)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)


def _note(axes: Any, row: int, text: str, colour: str) -> None:
    style = {"color": colour, "bbox": {"facecolor": "white", "edgecolor": "none", "pad": 1.5}}
    axes.text(0.99, row, text, transform=axes.get_yaxis_transform(), ha="right", va="center", size=9, **style)


def _legend(axes: Any) -> None:
    """Draw a legend that shows each label once."""
    handles, labels = axes.get_legend_handles_labels()
    if named := dict(zip(labels, handles, strict=True)):
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0, "columnspacing": 1}
        axes.legend(named.values(), named, ncols=4, frameon=False, fontsize=9, handlelength=1.2, **place)


def _draw_ranges(axes: Any, layers: Sequence[LayerFigures]) -> None:
    """Quantized values are drawn as the real numbers that they stand for, within all that int8 can hold."""
    for row, layer in enumerate(layers):
        real = layer.grid.real if layer.grid else float
        if layer.grid:
            axes.barh(row, real(127) - real(-128), 0.8, real(-128), color=_PALE_GREEN, label="int8 holds")
        if layer.float_low is not None and layer.float_high is not None:
            ends = [real(layer.float_low), real(layer.float_high)]
            axes.plot(ends, [row + 0.25] * 2, "|-", color=_GREY, linewidth=1.2, markersize=4, label="float model")
        if layer.low is not None and layer.high is not None:
            style = {"color": _GREEN, "label": "int8"} if layer.grid else {"color": BLUE, "label": "Orion"}
            axes.plot([real(layer.low), real(layer.high)], [row - 0.08] * 2, "|-", linewidth=3, markersize=7, **style)
    axes.use_sticky_edges = False
    if max(map(abs, axes.get_xlim())) > _LINEAR_RANGE:
        axes.set_xscale("symlog", linthresh=1)
        axes.xaxis.get_major_locator().set_params(numticks=4)
        axes.autoscale(axis="x")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("range of values")
    _legend(axes)


def _draw_failures(axes: Any, types: Sequence[TypeFigures]) -> None:
    for row, figures in enumerate(types):
        failed = figures.panics + figures.refused
        axes.barh(row, 100 * failed / max(figures.inputs, 1), 0.6, color=RED)
        _note(axes, row, f"{failed} of {figures.inputs}", RED if failed else "black")
    axes.set_xlim(0, 100)
    axes.set_xlabel("inputs that panic or are refused, %")


def _draw_headroom(axes: Any, rows: Sequence[LayerFigures | TypeFigures]) -> None:
    for row, figures in enumerate(rows):
        bits = figures.headroom_bits
        if isinstance(figures, LayerFigures):
            if text := _remark(figures):
                _note(axes, row, text, RED if figures.panics else _GREEN if figures.saturated is not None else "black")
        elif figures.panics and bits is None:
            _note(axes, row, "panics", RED)
        if bits is not None:
            colour = RED if figures.panics or bits < _LITTLE_ROOM else BLUE
            axes.barh(row, bits, 0.6, color=colour, edgecolor=colour, linewidth=1.5, zorder=2.5)
    axes.axvline(0, color="black", linewidth=0.8)
    low, high = axes.get_xlim()
    axes.set_xlim(min(low, 0) - 0.5, max(high, -low, 4))
    axes.set_xlabel("headroom, bits")


def _remark(layer: LayerFigures) -> str:
    is_near = layer.margin_bits is not None and layer.margin_bits < _NEAR
    parts = {
        f"panics: {layer.panics}": layer.panics,
        f"{layer.saturated or 0:.1%} saturated": layer.saturated is not None and not layer.panics,
        "reaches -128": layer.grid and layer.low == -128,
        f"input limit {layer.panics_at or 0:.4g}": is_near,
    }
    return ", ".join(text for text, applies in parts.items() if applies)


def _draw_errors(axes: Any, rows: Sequence[LayerFigures | TypeFigures]) -> None:
    for row, figures in enumerate(rows):
        grid = figures.grid if isinstance(figures, LayerFigures) else None
        if figures.max_error and figures.mean_error:
            scale = abs(grid.scale) if grid else 1
            axes.plot(figures.mean_error * scale, row, "o", color=_PALE, label="mean")
            axes.plot(figures.max_error * scale, row, "D", color=BLUE, label="max", markersize=5)
            if grid:
                axes.plot(scale, row, "|", color=_GREEN, markersize=13, markeredgewidth=2, label="one int8 step")
        elif figures.max_error == 0:
            _note(axes, row, "exact", "black")
        elif _has_no_values(figures):
            _note(axes, row, "every input has stopped", _GREY)
    if axes.lines:
        axes.set_xscale("log")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, high / 30), high * 1.5)
    else:
        axes.set_xticks([])
    _legend(axes)
    axes.set_xlabel("error against the float model")


def _has_no_values(figures: LayerFigures | TypeFigures) -> bool:
    if isinstance(figures, TypeFigures):
        return figures.panics + figures.refused == figures.inputs
    return figures.low is None
