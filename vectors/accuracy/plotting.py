"""Measurements as a picture."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from vectors.accuracy.measuring import Accuracy, Sample
from vectors.accuracy.reporting import label, panic_share
from vectors.support.errors import BadInput, import_extra
from vectors.support.pictures import BLUE, RED, check_picture, new_figure, save_picture

MAX_ROWS = 40


def check_plot(path: Path, rows: int) -> None:
    """Refuse what cannot be drawn, before the time goes into measuring it."""
    if not 1 <= rows <= MAX_ROWS:
        raise BadInput(f"a plot holds 1 to {MAX_ROWS} pairs of a function and a type, not {rows}; name fewer")
    check_picture(path)


def _mark_panics(axes: Any, samples: Iterable[Sample], one: int, height: float, size: int) -> None:
    inputs = [sample.raw / one for sample in samples if sample.panic]
    style = {"markersize": size, "markeredgewidth": 0.7, "color": RED}
    axes.plot(inputs, [height] * len(inputs), "|", transform=axes.get_xaxis_transform(), **style)


def _draw_errors(axes: Any, samples: Iterable[Sample], one: int, *, sizes: bool) -> None:
    measured = [(s.raw / one, abs(s.error) if sizes else s.error) for s in samples if s.error is not None]
    axes.plot([x for x, _ in measured], [y for _, y in measured], ".", markersize=2, color=BLUE)
    axes.set_ymargin(0.2)
    axes.set_xlabel("input")
    axes.grid(alpha=0.25)


def _draw_range(axes: Any, result: Accuracy) -> None:
    study, one = result.study, result.study.dtype.one
    _draw_errors(axes, filter(study.covers, result.even + result.others), one, sizes=False)
    _mark_panics(axes, result.even, one, 0.95, 9)
    # The panics at table slots are only a few inputs wide, and full-size marks for them would fill the axis.
    _mark_panics(axes, filter(study.covers, result.others), one, 0.995, 2)
    axes.set_ylabel("error, raw units")
    axes.set_title(f"{label(study)}, {study.dtype} (panics: {panic_share(result)})")


def _draw_whole_format(axes: Any, result: Accuracy) -> None:
    f = result.study.dtype
    _draw_errors(axes, result.even + result.others, f.one, sizes=True)
    _mark_panics(axes, result.even + result.others, f.one, 0.95, 9)
    axes.set_xscale("symlog", linthresh=1, linscale=(f.magnitude_bits - f.fraction_bits) / 12)
    axes.xaxis.get_major_locator().set_params(numticks=7)
    axes.set_xlim(-f.max_magnitude / f.one, f.max_magnitude / f.one)
    axes.set_yscale("symlog", linthresh=1)
    axes.yaxis.get_major_locator().set_params(numticks=6)
    axes.autoscale(axis="y")
    axes.set_ylim(bottom=0)
    axes.set_ylabel("size of error, raw units")
    axes.set_title(f"{label(result.study)}, {f}: the whole type")


def plot(results: Sequence[Accuracy], path: str | PathLike[str], *, force: bool = False) -> None:
    """Write a PNG of error against input, a row for each measurement, with the panics marked. Needs matplotlib."""
    check_plot(Path(path), len(results))
    columns = 1 + any(result.study.whole_format for result in results)
    figure = new_figure(12, 0.4 + 2.6 * len(results))
    for result, row in zip(results, figure.subplots(len(results), columns, squeeze=False), strict=True):
        _draw_range(row[0], result)
        if columns > 1:
            _draw_whole_format(row[1], result)
    line = import_extra("matplotlib.lines").Line2D
    keys = [line([], [], linestyle="", marker=m, color=c) for m, c in ((".", BLUE), ("|", RED))]
    names = ["result less the true value", "panics although the true result fits"]
    figure.legend(keys, names, loc="outside upper center", ncols=2, frameon=False)
    save_picture(figure, Path(path), "fpvec accuracy", force=force)
