"""Measurements as a picture: a row for each output of each function, and a column for each input that varies."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from vectors.accuracy.number_functions import NumberStudy
from vectors.accuracy.report import label, percent
from vectors.accuracy.study import Measurement, Sample, Study
from vectors.support.errors import BadInput
from vectors.support.pictures import BLUE, RED, check_picture, new_figure, save_picture
from vectors.support.text import printable

MAX_ROWS = 40
MAX_PANELS = 200

_BINS = 40
_COLOURS = (RED, "#ff9f1c", "#7b3294", "#1a9850", "#8c564b", "#e377c2", "#17becf", "#7f7f7f")


def check_plot(path: Path, studies: Sequence[Study]) -> None:
    """Refuse what cannot be drawn, before the time goes into measuring it."""
    if not 1 <= len(studies) <= MAX_ROWS:
        raise BadInput(f"a plot holds 1 to {MAX_ROWS} pairs of a function and a type, not {len(studies)}; name fewer")
    if sum(len(_columns(study)) * len(study.outputs) for study in studies) > MAX_PANELS:
        raise BadInput(f"a plot holds {MAX_PANELS} panels; fix some inputs with --range NAME=VALUE")
    check_picture(path)


def plot(results: Measurement | Sequence[Measurement], path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a PNG of the errors, and of the share that panics, against each input. Needs matplotlib."""
    results = [results] if isinstance(results, Measurement) else results
    check_plot(Path(path), [result.study for result in results])
    heights = [0.8 + 2.6 * len(result.study.outputs) + 0.12 * len(result.panics) for result in results]
    figure = new_figure(max(12, *(4.5 * len(_columns(result.study)) for result in results)), sum(heights))
    parts = figure.subfigures(len(results), squeeze=False, height_ratios=heights).flat
    for part, result in zip(parts, results, strict=True):
        _draw(part, result)
    save_picture(figure, Path(path), "fpvec accuracy", force=force)


def _columns(study: Study) -> list[int]:
    return [index for index, each in enumerate(study.ranges) if each.low < each.high] or [0]


def _draw(part: Any, result: Measurement) -> None:
    study, columns, keys = result.study, _columns(result.study), dict[str, Any]()
    has_whole_type = isinstance(study, NumberStudy) and study.whole_format
    grid = part.subplots(len(study.outputs), 2 if has_whole_type else len(columns), squeeze=False)
    for output, row in enumerate(grid):
        for axes, index in zip(row, columns, strict=False):
            _draw_errors(axes, result, index, output)
            keys |= _draw_panics(axes, result, index)
    if has_whole_type:
        _draw_whole_type(grid[0, 1], result)
    part.suptitle(f"{label(study)}, {study.dtype}")
    if keys:
        part.legend(keys.values(), keys, loc="outside lower center", ncols=2, frameon=False)


def _inputs(result: Measurement, samples: Iterable[Sample], index: int) -> list[float]:
    each = result.study.ranges[index]
    return [each.format.raw_value(sample.point[index]) / each.one for sample in samples]


def _mark(axes: Any, inputs: list[float], height: float, colour: str) -> None:
    axes.plot(inputs, [height] * len(inputs), "|", color=colour, transform=axes.get_xaxis_transform())


def _draw_errors(axes: Any, result: Measurement, index: int, output: int) -> None:
    name, f = list(result.study.outputs.items())[output]
    measured, worst, one = [s for s in result.even if s.errors], result.worst_of(output), getattr(f, "one", 1)
    axes.plot(_inputs(result, measured, index), [s.errors[output] / one for s in measured], ".", ms=1.5, color=BLUE)
    if worst:
        axes.plot(_inputs(result, [worst], index), [worst.errors[output] / one], "ko", fillstyle="none")
    axes.set(xlabel=result.study.ranges[index].name, ylabel=f"{name} less the truth", ymargin=0.2)
    axes.grid(alpha=0.25)


def _draw_panics(error_axes: Any, result: Measurement, index: int) -> dict[str, Any]:
    """Stack the share of each panic on a second scale, and return the legend's entries."""
    if not (panics := result.panics):
        return {}
    everything, bins = np.histogram(_inputs(result, result.even, index), _BINS)
    axes, floor, keys = error_axes.twinx(), np.zeros(_BINS), {}
    for number, (cause, share, _, _) in enumerate(panics):
        colour, hits = _COLOURS[number % len(_COLOURS)], [s for s in result.even if s.cause == cause]
        top = floor + 100 * np.histogram(_inputs(result, hits, index), bins)[0] / np.maximum(everything, 1)
        name = " on ".join(filter(None, (f"'{cause.panic[:60]}'", cause.line[-60:])))
        key = printable(f"{name}: {percent(result, share)}").replace("$", r"\$")
        keys[key] = axes.stairs(top, bins, baseline=floor, fill=True, color=colour, alpha=0.4)
        floor = top
        # A panic may be too narrow for a bar, so each one that was aimed at gets a mark.
        aimed = [s for s in result.others if s.cause == cause and result.study.covers(s)]
        _mark(axes, _inputs(result, aimed, index), 0.97 - 0.06 * number, colour)
    axes.set(ylabel="panics, %", ylim=(0, min(100, 2 * floor.max()) or 100))
    return keys


def _draw_whole_type(axes: Any, result: Measurement) -> None:
    span, samples = result.study.ranges[0], result.even + result.others
    measured, limit = [s for s in samples if s.errors], span.format.high / span.one
    axes.plot(_inputs(result, measured, 0), [abs(s.errors[0]) for s in measured], ".", ms=2, color=BLUE)
    _mark(axes, _inputs(result, [s for s in samples if s.cause and s.truth_fits], 0), 0.95, RED)
    axes.set_xscale("symlog", linthresh=1, linscale=np.log2(limit) / 12)
    axes.set_yscale("symlog", linthresh=1)
    axes.xaxis.get_major_locator().set_params(numticks=7)
    axes.yaxis.get_major_locator().set_params(numticks=6)
    axes.margins(y=0.2)
    axes.set(xlim=(-limit, limit), ylim=(0, None), ylabel="size of error, raw units")
    axes.set_xlabel("x over the whole type; red marks panic although the true result fits")
    axes.grid(alpha=0.25)
