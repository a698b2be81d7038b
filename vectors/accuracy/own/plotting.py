"""A user's function's measurements as a picture: a column for each input, and a row for each output and the panics."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vectors.accuracy.own.measuring import OwnAccuracy, Sample
from vectors.accuracy.own.reporting import percent
from vectors.support.errors import BadInput
from vectors.support.pictures import BLUE, RED, check_picture, new_figure, save_picture
from vectors.support.text import printable

MAX_PANELS = 200

_BINS = 40
_COLOURS = (RED, "#ff9f1c", "#7b3294", "#1a9850", "#8c564b", "#e377c2", "#17becf", "#7f7f7f")


def _inputs(result: OwnAccuracy, samples: Sequence[Sample], index: int) -> list[float]:
    each = result.ranges[index]
    return [each.format.raw_value(sample.point[index]) / each.one for sample in samples]


def _draw_errors(axes: Any, result: OwnAccuracy, index: int, output: int) -> None:
    one, worst = getattr([*result.function.outputs.values()][output], "one", 1), result.worst(output)
    for samples, style in (
        ([s for s in result.even if s.errors], {"marker": ".", "markersize": 1.5, "color": BLUE}),
        ([worst] if worst else [], {"marker": "o", "fillstyle": "none", "color": "black", "label": "the worst error"}),
    ):
        errors = [s.errors[output] / one for s in samples if s.errors]
        axes.plot(_inputs(result, samples, index), errors, linestyle="", **style)


def _draw_panics(axes: Any, result: OwnAccuracy, index: int) -> None:
    everything, bins = np.histogram(_inputs(result, result.even, index), _BINS)
    floor = np.zeros(_BINS)
    for number, panic in enumerate(result.panics):
        colour, cause = _COLOURS[number % len(_COLOURS)], panic.cause
        even, others = ([s for s in samples if s.outcome == cause] for samples in (result.even, result.others))
        top = floor + 100 * np.histogram(_inputs(result, even, index), bins)[0] / np.maximum(everything, 1)
        label = printable(f"'{cause.panic[:60]}' on {cause.line[-60:]}: {percent(result, panic.share)}").replace(
            "$", r"\$"
        )
        axes.stairs(top, bins, baseline=floor, fill=True, color=colour, label=label)
        if not even:  # too rare for a bar
            marks = _inputs(result, others, index)
            axes.plot(
                marks, [0.95 - 0.08 * number] * len(marks), "|", color=colour, transform=axes.get_xaxis_transform()
            )
        floor = top


def plot(result: OwnAccuracy, path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a PNG of the errors, and of the share that panics, against each input that varies. Needs matplotlib."""
    check_picture(Path(path))
    function = result.function
    columns = [index for index, each in enumerate(result.ranges) if each.low < each.high] or [0]
    outputs = [*function.outputs] if result.truth else []
    if len(columns) * (len(outputs) + 1) > MAX_PANELS:
        raise BadInput(f"a plot holds {MAX_PANELS} panels; fix some inputs with --range NAME=VALUE")
    height = 1 + 2.6 * (len(outputs) + 1) + 0.12 * len(result.panics)
    figure = new_figure(max(9, 4 * len(columns)), height)
    grid = figure.subplots(len(outputs) + 1, len(columns), squeeze=False, sharex="col", sharey="row")
    for column, index in zip(grid.T, columns, strict=True):
        for output in range(len(outputs)):
            _draw_errors(column[output], result, index, output)
        _draw_panics(column[-1], result, index)
        column[-1].set_xlabel(result.ranges[index].name)
    for axes, label in zip(grid[:, 0], [*(f"{name} less the truth" for name in outputs), "panics, %"], strict=True):
        axes.set_ylabel(label)
    grid[-1, 0].set_ylim(0, None if result.panic_share else 100)
    keys = dict[str, Any]()
    for axes in grid.flat:
        axes.grid(alpha=0.25)
        handles, labels = axes.get_legend_handles_labels()
        keys.update(zip(labels, handles, strict=True))
    figure.suptitle(f"{function.name}, {function.dtype}")
    if keys:
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=2, frameon=False)
    save_picture(figure, Path(path), "fpvec accuracy", force=force)
